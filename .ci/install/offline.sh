#!/usr/bin/env bash
# Packages that tests and the benchmark install once their network is cut. None of their code runs here.
offline="$OUTSIDE/offline"
rm -rf "$offline"
mkdir -p "$offline"/{npm,wheels,index}
cd "$offline" || exit

# A cache of its own: a later install with a network could list releases whose tarballs are not in it.
npm_fetch() {
  local project flags=(--cache "$offline/npm" --prefer-offline --ignore-scripts --no-audit --no-fund --loglevel error)
  project=$(mktemp -d)
  npm pack "${flags[@]}" --dry-run "$@" >/dev/null
  # A receipt's lock names no registry, so `npm ci` asks for documents that `npm install` does not.
  npm install "${flags[@]}" --prefix "$project" --package-lock-only --omit-lockfile-registry-resolved "$@"
  npm ci "${flags[@]}" --prefix "$project"
  rm -rf "$project"
}
for server in {everything,memory,sequential-thinking}@2026.8.31 filesystem@{2025.7.1,2026.1.14,2026.8.31}; do
  npm_fetch "@modelcontextprotocol/server-$server"
done
# What examples/crm-server/package.json depends on. It runs on Node 22, for which npm picks later releases.
PATH="$OUTSIDE/node22/bin:$PATH" npm_fetch @modelcontextprotocol/sdk@1.32.3 zod@4.6.7

# mcp-probe gives uv an empty cache for each install, so wheels go into an index on disk.
wheel_fetch() {
  local download=(uvx --quiet pip@25.3 download --quiet --no-deps --only-binary=:all: --dest wheels)
  printf '%s\n' "$@" | uv pip compile - --quiet --universal --only-binary=:all: --no-annotate >pins.txt
  "${download[@]}" --requirement pins.txt
  # A lock covers every platform, so uv also reads a wheel of each package that is for another.
  grep 'sys_platform ==' pins.txt | while read -r pin _; do
    "${download[@]}" --platform win_amd64 --ignore-requires-python "$pin"
  done
}
wheel_fetch mcp-server-time==2026.10.19 mcp-server-sqlite==2025.4.25
wheel_fetch mcp-server-sqlite==2025.4.25 'mcp<2'

for wheel in wheels/*.whl; do
  file=${wheel#wheels/}
  page="index/$(tr '[:upper:]' '[:lower:]' <<<"${file%%-*}" | tr _. -)"
  mkdir -p "$page"
  echo "<a href=\"../../$wheel#sha256=$(sha256sum "$wheel" | cut -d' ' -f1)\">$file</a>" >>"$page/index.html"
done
