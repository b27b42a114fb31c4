// For hosts: asks the binary about a server. Every rule is the binary's. index.d.cts has the types.
"use strict";

const { execFile } = require("node:child_process");
const { join, resolve } = require("node:path");

/** @typedef {import("./index.cjs").Server} Server */
/** @typedef {import("./index.cjs").Options} Options */

/** What the official SDKs pass to any server, and what tells mcp-probe where its state is. */
const INHERITED =
  /^(HOME|LOGNAME|PATH|SHELL|TERM|USER|APPDATA|COMSPEC|HOMEDRIVE|HOMEPATH|LOCALAPPDATA|PATHEXT|PROCESSOR_ARCHITECTURE|PROGRAMDATA|PROGRAMFILES|SYSTEMDRIVE|SYSTEMROOT|TEMP|USERNAME|USERPROFILE|XDG_(CONFIG|DATA)_HOME|MCP_PROBE_(HOME|SYSTEM_POLICY|KEYRING|INSTALL_TIMEOUT))$/i;

class RefusedError extends Error {
  /** @param {import("./index.cjs").Refused} verdict */
  constructor(verdict) {
    super(verdict.reasons.map((it) => `${it.code}: ${it.message} (fix: ${it.hint})`).join("; "));
    this.name = "RefusedError";
    this.verdict = verdict;
  }
}

class UndecidedError extends Error {
  name = "UndecidedError";
}

/**
 * `verify` and `exec` get the same directory and variables, so that they decide about the same launch.
 * @param {string[]} words
 * @param {Server} server
 * @param {Options} options
 * @returns {import("./index.cjs").Launch}
 */
function invocation(words, server, { binary, flags = [] }) {
  const name = process.platform === "win32" ? "mcp-probe.exe" : "mcp-probe";
  const inherited = Object.entries(process.env).flatMap(([key, value]) =>
    INHERITED.test(key) && value !== undefined ? [[key, value]] : [],
  );
  return {
    command: resolve(binary ?? join(__dirname, "native", `${process.platform}-${process.arch}`, name)),
    args: [...words, ...flags, "--", server.command, ...(server.args ?? [])],
    env: { ...Object.fromEntries(inherited), ...server.env },
    cwd: resolve(server.cwd ?? "."),
  };
}

/** @param {string} text */
function parsed(text) {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

/** @type {typeof import("./index.cjs").verify} */
function verify(server, options = {}) {
  const { command, args, env, cwd } = invocation(["verify", "-o", "json"], server, options);
  return new Promise((fulfil, reject) => {
    const child = execFile(command, args, { env, cwd, signal: options.signal }, (error, stdout, stderr) => {
      const [status, verdict] = [error ? error.code : 0, parsed(stdout)];
      if ((status === 0 || status === 1) && verdict?.verified === (status === 0)) return fulfil(verdict);
      // Node's own error is left out, since it quotes the arguments, which may hold a secret.
      reject(new UndecidedError(stderr.trim() || `${command} gave no verdict in ${cwd} (${status ?? error?.signal})`));
    });
    child.stdin?.end();
  });
}

/** @type {typeof import("./index.cjs").launch} */
async function launch(server, options = {}) {
  const verdict = await verify(server, options);
  if (!verdict.verified) throw new RefusedError(verdict);
  return invocation(["exec", ...(options.execFlags ?? [])], server, options);
}

module.exports = { verify, launch, RefusedError, UndecidedError };
