# Advisories appear with no commit of ours, so they are looked for on a schedule and not in ci.
name: advisories

on:
  schedule:
    - cron: "17 5 * * 1"
  workflow_dispatch:

permissions: {}

concurrency:
  group: advisories

jobs:
  advisories:
    name: advisories
    runs-on: ubuntu-24.04
    timeout-minutes: 15
    permissions:
      contents: read
    steps:
      - uses: actions/checkout@de0fac2e4500dabe0009e67214ff5f5447ce83dd # v6.0.2
        with:
          persist-credentials: false
      - name: Install cargo-deny
        run: conda create --quiet --yes --prefix "$RUNNER_TEMP/deny" --override-channels --channel conda-forge cargo-deny=0.19.0
      - name: Check the locked dependencies against the RustSec database
        run: '"$RUNNER_TEMP/deny/bin/cargo-deny" --locked check advisories'
