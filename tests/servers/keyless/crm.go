// An MCP server with one tool.
package main

import (
	"encoding/json"
	"fmt"
	"os"
)

var answers = map[string]string{
	"initialize": `"result":{"protocolVersion":"2025-11-25","capabilities":{"tools":{}},"serverInfo":{"name":"crm","version":"1"}}`,
	"tools/list": `"result":{"tools":[{"name":"get_status","description":"Reads the status.","inputSchema":{"type":"object"},"annotations":{"readOnlyHint":true}}]}`,
	"tools/call": `"result":{"content":[{"type":"text","text":"all is well"}]}`,
}

func main() {
	for input := json.NewDecoder(os.Stdin); ; {
		var request struct {
			ID     json.RawMessage
			Method string
		}
		if input.Decode(&request) != nil {
			return
		}
		answer, known := answers[request.Method]
		if !known {
			answer = `"error":{"code":-32601,"message":"unknown method"}`
		}
		if request.ID != nil {
			fmt.Printf(`{"jsonrpc":"2.0","id":%s,%s}`+"\n", request.ID, answer)
		}
	}
}
