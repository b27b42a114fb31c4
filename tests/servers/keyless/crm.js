#!/usr/bin/env node
// An MCP server that starts only with --read-only, and says on stderr which release it is.
const VERSION = "1.0.0";
const TOOLS = ["get_status"];

if (!process.execArgv.concat(process.argv).includes("--read-only")) process.exit(3);
console.error(`crm ${VERSION} runs`);
const tools = TOOLS.map((name) => ({
  name,
  description: "Reads something.",
  inputSchema: { type: "object", properties: {} },
  annotations: { readOnlyHint: true },
}));
const results = {
  initialize: { protocolVersion: "2025-11-25", capabilities: { tools: {} }, serverInfo: { name: "crm", version: VERSION } },
  "tools/list": { tools },
  "tools/call": { content: [{ type: "text", text: "all is well" }] },
};
const lines = require("node:readline").createInterface({ input: process.stdin });
lines.on("line", (line) => {
  const { id, method } = JSON.parse(line);
  const answer = results[method] ? { result: results[method] } : { error: { code: -32601, message: "unknown method" } };
  if (id !== undefined) console.log(JSON.stringify({ jsonrpc: "2.0", id, ...answer }));
});
