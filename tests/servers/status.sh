#!/bin/sh
# An MCP server with one tool. With the argument "down", that tool fails.
tool='{"name":"get_status","description":"Says how it is.","inputSchema":{"type":"object","required":[],"properties":{}},"annotations":{"readOnlyHint":true}}'
[ "${1:-}" = down ] && failed=true || failed=false
while IFS= read -r line; do
  id=$(printf '%s\n' "$line" | sed -n 's/.*"id":\([0-9][0-9]*\).*/\1/p')
  [ -n "$id" ] || continue
  case $line in
    *'"initialize"'*) answer='"result":{"protocolVersion":"2025-11-25","capabilities":{"tools":{}},"serverInfo":{"name":"example","version":"1"}}' ;;
    *'"tools/list"'*) answer='"result":{"tools":['$tool']}' ;;
    *'"tools/call"'*) answer='"result":{"content":[{"type":"text","text":"ok"}],"isError":'$failed'}' ;;
    *) answer='"error":{"code":-32601,"message":"no such method"}' ;;
  esac
  printf '{"jsonrpc":"2.0","id":%s,%s}\n' "$id" "$answer"
done
