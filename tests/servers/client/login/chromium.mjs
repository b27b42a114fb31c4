// Logs in on oidc-provider's pages in headless Chromium, by the DevTools protocol.
import { spawn } from 'node:child_process';
import { setTimeout as sleep } from 'node:timers/promises';

const flags = ['--headless', '--disable-gpu', '--disable-dev-shm-usage', '--disable-background-networking', '--no-first-run',
  '--no-proxy-server', '--password-store=basic', '--remote-debugging-pipe', `--user-data-dir=${process.env.HOME}/chromium`,
  '--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1', ...(process.getuid() ? [] : ['--no-sandbox'])];
const browser = spawn('chromium', flags, { stdio: ['ignore', 'ignore', 'ignore', 'pipe', 'pipe'] });
const waiting = new Map();
let [unread, lastId] = ['', 0];
browser.stdio[4].on('data', (chunk) => {
  const messages = (unread + chunk).split('\0');
  unread = messages.pop();
  messages.map((text) => JSON.parse(text)).forEach(({ id, result }) => waiting.get(id)?.(result));
});
const ask = (method, params, sessionId) => new Promise((resolve) => {
  waiting.set(++lastId, resolve);
  browser.stdio[3].write(`${JSON.stringify({ id: lastId, method, params, sessionId })}\0`);
});

const { targetId } = await ask('Target.createTarget', { url: process.argv[2] });
const { sessionId } = await ask('Target.attachToTarget', { targetId, flatten: true });
const expression = `(() => {
  const form = document.forms[0];
  if (document.readyState === 'complete' && form && !window.isSent) {
    window.isSent = true;
    form.querySelectorAll('input:not([type=hidden])').forEach((input) => (input.value = 'tester'));
    form.querySelector('[type=submit]').click();
  }
  return location.pathname === '/callback';
})()`;
for (let tries = 0; tries < 600; tries++) {
  if ((await ask('Runtime.evaluate', { expression }, sessionId))?.result?.value) break;
  await sleep(200);
}
ask('Browser.close');
