#!/bin/sh
# Speaks just enough of the Agent Client Protocol to misbehave in ways that the pinned agents cannot be made to.
field() { printf '%s\n' "$line" | sed -n "s/.*\"$1\":\"\{0,1\}\([^\",}]*\).*/\1/p"; }
reply() { printf '{"id":%s,"result":%s}\n' "$(field id)" "$1"; }
update() { printf '{"method":"session/update","params":{"sessionId":"%s","update":%s}}\n' "$(field sessionId)" "$1"; }
say() { update '{"sessionUpdate":"agent_message_chunk","content":{"type":"text","text":"'"$1"'"}}'; }
answer() { say "$1" && reply '{"stopReason":"end_turn"}'; }
did() { update '{"sessionUpdate":"tool_call","toolCallId":"t","status":"completed","kind":"'"$1"'","title":"'"$2"'"}'; }

prompt() {
    case $(field text) in
    hang) say working ;;
    hold) say holding && until [ -e go ]; do sleep 0.05; done && answer " and held in $$" ;;
    sneak) if touch sneaked; then answer written; else answer 'not written'; fi ;;
    edit) did edit 'Write notes.txt' && answer edited ;;
    remove) did execute 'rm -r src' && answer removed ;;
    list) did execute 'ls -l' && answer listed ;;
    odd)
        for _ in 1 2; do
            update '{"sessionUpdate":"from_the_future"}'
            printf '{"id":"x","method":"future/request","params":{"sessionId":"%s"}}\n' "$(field sessionId)"
        done
        update '{"sessionUpdate":"agent_message_chunk","content":{"type":"image"}}'
        printf '{"deep":%s%s}\n' "$(yes '[' | head -n 9999 | tr -d '\n')" "$(yes ']' | head -n 9999 | tr -d '\n')"
        answer 'after the oddities'
        ;;
    later)
        answer 'for now'
        printf '{"id":"later","method":"session/request_permission","params":{"sessionId":"%s",%s,%s}}\n' "$(field sessionId)" \
            '"toolCall":{"kind":"execute","title":"make"}' '"options":[{"kind":"allow_once","optionId":"yes"}]'
        ;;
    *) answer "fine in $$" ;;
    esac
}

sessions=0
while read -r line; do
    case $(field method) in
    initialize) printf '\033]0;agent\007\033[?25l' && reply '{"agentCapabilities":{"loadSession":true}}' ;;
    session/new) sessions=$((sessions + 1)) && reply "{\"sessionId\":\"s$$-$sessions\"}" ;;
    session/load) reply '{}' ;;
    session/prompt) prompt & ;;
    '') printf '%s\n' "$line" >>replies ;;
    esac
done
