// The notes server and a strict provider on one port: a refresh token works once, and a second use ends the login.
// Files in the working directory steer it, and it appends what it does to `log`.
import { createHash, randomUUID } from 'node:crypto';
import { appendFileSync, existsSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { setTimeout as sleep } from 'node:timers/promises';
import { json, notes } from './notes.mjs';

const [codes, access, refresh] = [new Map(), new Map(), new Map()];
const log = (line) => appendFileSync('log', `${line}\n`);
const taken = (name) => existsSync(name) && (rmSync(name), true);
const endLogins = () => [access, refresh].forEach((tokens) => tokens.clear());

async function token(form, response) {
  const isRefresh = form.get('grant_type') === 'refresh_token';
  if (isRefresh && existsSync('outage')) return json(response, 503, { error: 'busy', error_description: form.get('refresh_token') });
  const [grants, key] = isRefresh ? [refresh, form.get('refresh_token')] : [codes, form.get('code')];
  const grant = grants.get(key);
  grants.delete(key);
  const proof = createHash('sha256').update(form.get('code_verifier') ?? '').digest('base64url');
  if (grant?.resource !== form.get('resource') || (!isRefresh && proof !== grant.code_challenge)) {
    endLogins();
    return json(response, 400, { error: 'invalid_grant' });
  }
  log(form.get('grant_type'));
  if (isRefresh) await sleep(500);
  const [access_token, refresh_token] = [0, 1].map(() => `plain-${randomUUID().slice(0, 8)}`);
  access.set(access_token, grant.scope.split(' '));
  refresh.set(refresh_token, grant);
  json(response, 200, { access_token, refresh_token, token_type: 'bearer', expires_in: taken('brief') ? 1 : 3600 });
}

const server = createServer(async (request, response) => {
  const origin = `http://${request.headers.host}`;
  const { pathname, searchParams } = new URL(request.url, origin);
  const form = async () => new URLSearchParams(String(Buffer.concat(await request.toArray())));
  if (taken('expire')) access.clear();
  if (taken('end')) endLogins();
  if (request.headers.authorization) log(`token sent to ${pathname}`);
  switch (pathname) {
    case '/.well-known/oauth-authorization-server':
      if (existsSync('no-provider')) return json(response, 503, {});
      return json(response, 200, {
        issuer: origin,
        ...Object.fromEntries(['authorization', 'token', 'registration', 'revocation'].map((name) => [`${name}_endpoint`, `${origin}/${name}`])),
        code_challenge_methods_supported: existsSync('no-pkce') ? ['plain'] : ['S256'],
      });
    case '/registration':
      return existsSync('closed') ? json(response, 403, { error: 'closed' }) : json(response, 201, { client_id: 'new' });
    case '/authorization': {
      const [asked, code] = [Object.fromEntries(searchParams), randomUUID()];
      codes.set(code, asked);
      const answer = new URLSearchParams({ state: asked.state, ...(existsSync('deny') ? { error: 'access_denied' } : { code }) });
      return response.writeHead(302, { location: `${asked.redirect_uri}?${answer}` }).end();
    }
    case '/token':
      return token(await form(), response);
    case '/revocation':
      if (refresh.has((await form()).get('token'))) log('revoked');
      return response.end();
    default:
      return notes({ request, response, origin, issuer: origin, scopesOf: (it) => access.get(it), isMixed: existsSync('mixed') });
  }
}).listen(0, '127.0.0.1', () => {
  writeFileSync('url.new', `http://127.0.0.1:${server.address().port}/mcp`);
  renameSync('url.new', 'url');
});
