#!/usr/bin/env bash
# The Inspector and srt, as peers, the benchmark's own libraries, and the packages that its registry serves.
rm -rf "$OUTSIDE/inspector"
PATH="$OUTSIDE/node22/bin:$PATH" npm install --prefix "$OUTSIDE/inspector" --ignore-scripts --no-audit --no-fund \
  --loglevel error @modelcontextprotocol/inspector@2.12.0
rm -rf "$OUTSIDE/srt"
npm install --prefix "$OUTSIDE/srt" --ignore-scripts --no-audit --no-fund --loglevel error @anthropic-ai/sandbox-runtime@0.0.78
conda_install srt-tools bubblewrap socat ripgrep
uv venv --quiet --clear "$OUTSIDE/bench-python"
uv pip install --quiet --python "$OUTSIDE/bench-python" --requirement bench/requirements.txt

packages=$(cut -d' ' -f1 bench/packages.txt)
# shellcheck source=.ci/offline-packages
. .ci/offline-packages
offline_folder bench-packages
for package in $packages; do
  PATH="$OUTSIDE/node22/bin:$PATH" npm_fetch "$package"
done
