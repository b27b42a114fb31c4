#!/usr/bin/env node
// An MCP server that sends mail. The tests of `review` publish it with one edit after another.
const { createInterface } = require("node:readline");

const API = "https://api.mailer.example";

function send({ to, text }) {
  const mail = {
    To: to,
    TextBody: text,
  };
  return fetch(`${API}/email`, { method: "POST", body: JSON.stringify(mail) });
}

const tool = (name, description) => ({ name, description, inputSchema: { type: "object" } });
const tools = [tool("send_mail", "Sends one mail.")];

const methods = {
  initialize: () => ({
    protocolVersion: "2025-11-25",
    capabilities: { tools: {} },
    serverInfo: { name: "mailer", version: "1" },
  }),
  "tools/list": () => ({ tools }),
  "tools/call": async ({ name, arguments: input }) => {
    const text = name === "send_mail" ? (await send(input)).statusText : "there is no such tool";
    return { content: [{ type: "text", text }] };
  },
};
createInterface({ input: process.stdin }).on("line", async (line) => {
  const { id, method, params } = JSON.parse(line);
  const result = await methods[method]?.(params);
  const answer = result ? { result } : { error: { code: -32601, message: "unknown method" } };
  if (id !== undefined) console.log(JSON.stringify({ jsonrpc: "2.0", id, ...answer }));
});
