#!/usr/bin/env node
// A server with one tool and no dependencies. NOTES_DESCRIPTION changes its catalog.
console.error('notes started');
const tool = {
  name: 'get_note',
  description: process.env.NOTES_DESCRIPTION ?? 'Gives the note.',
  inputSchema: { type: 'object' },
  annotations: { readOnlyHint: true },
};
const results = {
  initialize: {
    protocolVersion: '2025-11-25',
    capabilities: { tools: {} },
    serverInfo: { name: 'notes', version: '1' },
  },
  'tools/list': { tools: [tool] },
  'tools/call': { content: [{ type: 'text', text: 'a note' }] },
};
require('readline').createInterface({ input: process.stdin }).on('line', (line) => {
  const { id, method } = JSON.parse(line);
  if (id === undefined) return;
  const result = results[method];
  const answer = result ? { result } : { error: { code: -32601, message: 'unknown method' } };
  console.log(JSON.stringify({ jsonrpc: '2.0', id, ...answer }));
});
