#!/usr/bin/env bash
# The checker of the released API. No registry has a build of it, and an unoptimised one is made soonest.
cargo install --quiet --locked --debug --config 'profile.dev.debug=false' --config 'profile.dev.package."*".opt-level=0' \
  --root "$OUTSIDE/semver-checks" cargo-semver-checks@0.51.0
expose "$OUTSIDE/semver-checks/bin/cargo-semver-checks"

released=$(mktemp -d)
git archive b46ed72 | tar -x -C "$released"
.ci/api/describe "$released" "$OUTSIDE/api/released"
rm -rf "$released" "$OUTSIDE/api/released/mcp_probe_tests.json"
