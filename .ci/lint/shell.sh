#!/usr/bin/env bash
set -euo pipefail
git ls-files -z '*.sh' .ci/run .ci/install-all .ci/fetch-data bench/run tests/cut-network | xargs -0 shellcheck
