#!/usr/bin/env bash
# Four real agent hosts. Their own install steps only pick a binary, and run with no network.
export PATH="$OUTSIDE/node22/bin:$PATH"
rm -rf "$OUTSIDE/hosts"
npm install --prefix "$OUTSIDE/hosts" --ignore-scripts --no-audit --no-fund --loglevel error --save-exact \
  @anthropic-ai/claude-code@2.1.358 @openai/codex@0.177.3 @google/gemini-cli@0.72.0 opencode-ai@1.19.5

cut_network="$PWD/tests/cut-network"
(cd "$OUTSIDE/hosts/node_modules/@anthropic-ai/claude-code" && "$cut_network" node install.cjs)
(cd "$OUTSIDE/hosts/node_modules/opencode-ai" && "$cut_network" node postinstall.mjs)
