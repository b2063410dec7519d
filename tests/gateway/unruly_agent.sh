#!/bin/sh
# Speaks just enough of Claude Code's protocol to misbehave in ways that the real one cannot be made to.
field() { printf '%s\n' "$line" | sed -n "s/.*\"$1\":\"\([^\"]*\)\".*/\1/p"; }
answer() { printf '{"type":"result","is_error":false,"result":"%s"}\n' "$1"; }

while read -r line; do
    case $line in
    *'"initialize"'*) echo '{"type":"control_response","response":{"request_id":"initialize"}}' && continue ;;
    *'"type":"user"'*) ;;
    *) continue ;;
    esac
    printf '{"type":"command_lifecycle","command_uuid":"%s","state":"started"}\n' "$(field uuid)"
    echo '{"type":"system","subtype":"init","session_id":"the-session"}'
    case $(field content) in
    hang) trap '' TERM && exec tail -f /dev/null ;;
    miscompile) echo '{"type":"result","is_error":true,"result":"cannot compile src/retry.rs; see /continue.log"}' ;;
    die) echo 'out of memory' >&2 && exit 3 ;;
    noise)
        printf 'not json\n[]\n{"type":"assistant","message":7}\n{"type":"from_the_future"}\n{"type":"user","x":"'
        head -c 20000000 /dev/zero | tr '\0' x
        echo '"}'
        answer 'after the noise'
        ;;
    line-*)
        # An answer on a line of that many bytes, with its line break.
        size=$(field content) && text='{"type":"assistant","message":{"content":[{"type":"text","text":"it fits"}]}}'
        printf '%s' "$text" && head -c $((${size#line-} - ${#text} - 1)) /dev/zero | tr '\0' ' ' && echo
        answer 'the end'
        ;;
    leave) setsid tail -f /dev/null >/dev/null 2>&1 </dev/null & answer left && exit 0 ;;
    *permit)
        echo '{"type":"control_request","request_id":"r","request":{"subtype":"can_use_tool","tool_name":"Bash","input":{"command":"touch x"}}}'
        read -r line
        if [ "$(field behavior)" = allow ]; then answer 'outcome: yes'; else answer 'outcome: no'; fi
        ;;
    job-*) field content >>./jobs && sleep 0.03 && answer "did $(field content)" ;;
    hold) until [ -e go ]; do sleep 0.05; done && answer held ;;
    env) answer "env: $(env | tr -d '\\"' | tr '\n' ' ')" ;;
    *) case $* in *--resume=the-session*) answer "resumed in $$" ;; *) answer "fresh in $$" ;; esac ;;
    esac
done
