#!/usr/bin/env bash
# A program written against the released crates must still compile. The check goes crate by crate,
# because --workspace skips unpublished ones and passes. tests/tests/layout/released.rs has the
# items that moved to another crate, which this check cannot follow.
set -euo pipefail
.ci/describe-api . "$OUTSIDE/api/current"

# check BASELINE CURRENT
check() { cargo semver-checks --release-type minor --baseline-rustdoc "$1" --current-rustdoc "$2"; }

for released in "$OUTSIDE"/api/released/*.json; do
  check "$released" "$OUTSIDE/api/current/$(basename "$released")"
done

# The check must be able to fail: take an item away, and expect to hear of it.
files=mcp_probe_files.json
sed 's/"create_new"/"renamed"/g' "$OUTSIDE/api/current/$files" > "$OUTSIDE/api/without-an-item.json"
if report=$(check "$OUTSIDE/api/released/$files" "$OUTSIDE/api/without-an-item.json" 2>&1) ||
  [[ $report != *create_new* ]]; then
  echo "cargo-semver-checks did not notice a missing function" >&2
  exit 1
fi
