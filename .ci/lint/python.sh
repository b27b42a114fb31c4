#!/usr/bin/env bash
set -euo pipefail
git ls-files -z '*.py' | xargs -0 --no-run-if-empty ruff check --no-cache
uv run --quiet --no-project --with-requirements bench/requirements.txt --with mypy==1.19.1 --with types-pexpect==4.9.0.20250916 \
  mypy --strict --cache-dir "$OUTSIDE/cache/mypy-bench" bench docs/images
