// The notes server behind oidc-provider: node oidc-site.mjs PROVIDER_MODULE. The files are as for site.mjs.
import { once } from 'node:events';
import { appendFileSync, existsSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { notes } from './notes.mjs';

const { Provider } = await import(process.argv[2]);
const [front, back] = [0, 1].map(() => createServer().listen(0, '127.0.0.1'));
await Promise.all([front, back].map((server) => once(server, 'listening')));
const [origin, issuer] = [front, back].map((server) => `http://127.0.0.1:${server.address().port}`);

const provider = new Provider(issuer, {
  scopes: ['openid', 'offline_access', 'read', 'write'],
  features: {
    registration: { enabled: true },
    revocation: { enabled: true },
    resourceIndicators: { enabled: true, getResourceServerInfo: (_, audience) => ({ scope: 'read write', audience }) },
  },
});
provider.on('grant.success', ({ oidc }) => appendFileSync('log', `${oidc.params.grant_type}\n`));
provider.on('grant.revoked', () => appendFileSync('log', 'revoked\n'));
back.on('request', provider.callback());

async function scopesOf(value) {
  const token = await provider.AccessToken.find(value);
  if (existsSync('expire')) return rmSync('expire'), token?.destroy();
  return token?.aud === `${origin}/mcp` ? token.scope.split(' ') : undefined;
}
front.on('request', (request, response) => notes({ request, response, origin, issuer, scopesOf }));
writeFileSync('url.new', `${origin}/mcp`);
renameSync('url.new', 'url');
