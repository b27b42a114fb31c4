#!/usr/bin/env bash
# A program written against the released crates must still compile. The check goes crate by crate,
# because --workspace skips unpublished ones and passes. It takes an item that moved to another
# crate for a missing one: .ci/api/moved-items lists those, and tests/tests/layout/released.rs uses them.
set -euo pipefail
cd "$(dirname "$0")/../.."

export OUTSIDE="${OUTSIDE:-$PWD/target/outside}"
PATH="$OUTSIDE/bin:$PATH"
.ci/install-all .ci/api/install-checker.sh
.ci/api/describe . "$OUTSIDE/api/current"

# check BASELINE CURRENT: fails, and says why, unless every finding is a moved item.
check() {
  local report findings
  report=$(cargo semver-checks --color never --release-type minor --baseline-rustdoc "$1" --current-rustdoc "$2" 2>&1) && return
  findings=$(sed -n '/^Failed in:$/,/^$/ { s/, previously in file .*//; s/^  //p; }' <<<"$report")
  if [ -z "$findings" ] || grep -qvxFf .ci/api/moved-items <<<"$findings"; then
    echo "$report" >&2
    return 1
  fi
}

for released in "$OUTSIDE"/api/released/*.json; do
  check "$released" "$OUTSIDE/api/current/$(basename "$released")"
done

# The check must be able to fail, even beside moved items: take an item away, and expect to hear of it.
crate=mcp_probe_package.json
sed 's/"Packages"/"Renamed"/g' "$OUTSIDE/api/current/$crate" > "$OUTSIDE/api/without-an-item.json"
if report=$(check "$OUTSIDE/api/released/$crate" "$OUTSIDE/api/without-an-item.json" 2>&1) ||
  [[ $report != *::Packages* ]]; then
  echo "cargo-semver-checks did not notice a missing type" >&2
  exit 1
fi
