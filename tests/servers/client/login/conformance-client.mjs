// What the conformance suite runs as the client: node conformance-client.mjs MCP_PROBE URL.
// It acts as a user does, who logs in, uses the server, and logs in once more if told to.
import { spawnSync } from 'node:child_process';

const [binary, url] = process.argv.slice(2);
const context = JSON.parse(process.env.MCP_CONFORMANCE_CONTEXT ?? '{}');
const flags = context.client_id ? ['--client-id', context.client_id, '--client-secret-env', 'SECRET'] : [];
if (process.env.MCP_CONFORMANCE_SCENARIO === 'auth/basic-cimd') {
  flags.push('--client-metadata', 'https://conformance-test.local/client-metadata.json');
}
function run(...words) {
  const env = { ...process.env, SECRET: context.client_secret };
  const { status, stdout, stderr } = spawnSync(binary, [...words, '--timeout', '60000'], { env, encoding: 'utf8' });
  console.error(stdout + stderr);
  return { status, output: stdout + stderr };
}
function use() {
  if (run('login', url, ...flags).status !== 0) process.exit(1);
  return run(url, '--probe-tools', '--call-all');
}
const first = use();
process.exit((first.output.includes('mcp-probe login') ? use() : first).status);
