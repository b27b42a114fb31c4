// Has Node's compile cache take in the modules that a server imports. None of them is run.
// Stdin gives the entry point, and the SHA-256 of each file that may be compiled.
"use strict";

const { createHash } = require("node:crypto");
const { readFileSync, realpathSync } = require("node:fs");
const { createRequire } = require("node:module");
const { fileURLToPath, pathToFileURL } = require("node:url");

/** Node has no public way to cache a module without running it. @param {string} name */
const internal = (name) => require(`internal/${name}`);
const { internalBinding } = internal("test/binding");
const { defaultResolve } = internal("modules/esm/resolve");
const { compileSourceTextModule } = internal("modules/esm/utils");

const { compileFunctionForCJSLoader } = internalBinding("contextify");
const NAMED_MODULE = /\b(require\s*\(|import\s*\(?|from)\s*["']([^"'\n]+)["']/g;

/** @type {[string, Record<string, string>]} */
const [entry, digests] = JSON.parse(readFileSync(0, "utf8"));
const files = new Set([realpathSync(entry)]);

/** @param {() => unknown} step */
function succeeds(step) {
  try {
    step();
    return true;
  } catch {
    return false;
  }
}

for (const file of files) {
  if (!Object.hasOwn(digests, file)) continue;
  const bytes = readFileSync(file);
  // A running server can write its copy, and Node would match the source by a CRC-32 alone.
  if (createHash("sha256").update(bytes).digest("hex") !== digests[file]) process.exit(1);
  const [source, url] = [bytes.toString(), pathToFileURL(file).href];
  if (!succeeds(() => compileFunctionForCJSLoader(source, file, false, false))) {
    succeeds(() => compileSourceTextModule(url, source, "user"));
  }
  for (const [, how = "", name = ""] of source.matchAll(NAMED_MODULE)) {
    const required = () => createRequire(file).resolve(name);
    const imported = () => fileURLToPath(defaultResolve(name, { parentURL: url }).url);
    succeeds(() => files.add(how.startsWith("require") ? required() : imported()));
  }
}
