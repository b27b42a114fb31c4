#!/bin/sh
# A server whose tools differ from one start to the next. Files beside it steer it:
# `count`, `zone`, `directory` and `set` replace that part of a description, and `late` adds a tool after the handshake.
here=$(dirname "$0")
echo >>"$here/starts"
starts=$(($(wc -l <"$here/starts")))
set='a, b, c'
[ $((starts % 2)) = 0 ] && set='b, a, c'
part() { cat "$here/$1" 2>/dev/null || printf %s "$2"; }
tool() { printf '{"name":"get_%s","description":"Reads %s now.","inputSchema":{"type":"object"}}' "$1" "$(part "$1" "$2")"; }
tools="$(tool count "$starts"),$(tool directory "$(pwd -P)"),$(tool set "$set"),$(tool zone "${TZ:-}")"
while read -r line; do
  id=$(printf %s "$line" | sed -n 's/.*"id":\([0-9]*\).*/\1/p')
  case $line in
    *'"notifications/initialized"'*)
      [ -e "$here/late" ] || continue
      { sleep 0.1 && : >"$here/registered.$starts" && echo '{"jsonrpc":"2.0","method":"notifications/tools/list_changed"}'; } &
      continue ;;
    *'"notifications/'*) continue ;;
    *'"initialize"'*)
      answer='"result":{"protocolVersion":"2025-11-25","capabilities":{"tools":{"listChanged":true}},"serverInfo":{"name":"varying","version":"1"}}' ;;
    *'"tools/list"'*)
      late=
      [ -e "$here/registered.$starts" ] && late=",$(tool later notes)"
      answer="\"result\":{\"tools\":[$tools$late]}" ;;
    *'"tools/call"'*)
      echo "$starts" >>"$here/calls"
      answer='"result":{"content":[{"type":"text","text":"ok"}]}' ;;
    *) answer='"error":{"code":-32601,"message":"no such method"}' ;;
  esac
  printf '{"jsonrpc":"2.0","id":%s,%s}\n' "$id" "$answer"
done
