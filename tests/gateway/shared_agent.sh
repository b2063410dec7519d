#!/bin/sh
# Speaks just enough of the Agent Client Protocol to hold several sessions in one process. It answers with its pid.
field() { printf '%s\n' "$line" | sed -n "s/.*\"$1\":\"\{0,1\}\([^\",]*\).*/\1/p"; }
respond() { printf '{"jsonrpc":"2.0","id":%s,"result":%s}\n' "$(field id)" "$1"; }

while read -r line; do
    case $(field method) in
    initialize) respond '{}' ;;
    session/new) respond "{\"sessionId\":\"s$(field id)\"}" ;;
    session/prompt)
        update="{\"sessionUpdate\":\"agent_message_chunk\",\"content\":{\"type\":\"text\",\"text\":\"answered by $$\"}}"
        printf '{"method":"session/update","params":{"sessionId":"%s","update":%s}}\n' "$(field sessionId)" "$update"
        respond '{"stopReason":"end_turn"}'
        ;;
    esac
done
