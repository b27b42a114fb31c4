#!/usr/bin/env bash
# pnpm, for the workflow of a pnpm project; and the two published files that the real provenance is about.
rm -rf "$OUTSIDE/publishing"
npm install --silent --ignore-scripts --no-audit --no-fund --prefix "$OUTSIDE/publishing" pnpm@10.34.9
cd "$OUTSIDE/publishing" || exit
npm pack --silent sigstore@0.4.0 > /dev/null
uv venv --quiet --seed pip
pip/bin/pip download --quiet --no-deps --no-binary pypi-attestations pypi-attestations==0.0.19
