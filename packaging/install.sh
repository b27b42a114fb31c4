#!/usr/bin/env bash
# Installs a release in a GitHub Actions job. action.yml runs this, and `init` copies what follows the next line.
set -euo pipefail
if [ -z "$MCP_PROBE_RELEASES" ]; then
  echo "::error::Fill in MCP_PROBE_RELEASES (for the action, the input releases): the address of mcp-probe's releases, as in https://github.com/OWNER/REPO/releases."
  exit 1
fi
machine=$(uname -m | sed s/arm64/aarch64/)
case $(uname -s) in
  Linux) target=$machine-unknown-linux-gnu.tar.gz ;;
  Darwin) target=$machine-apple-darwin.tar.gz ;;
  *) target=$machine-pc-windows-msvc.zip ;;
esac
releases=${MCP_PROBE_RELEASES%/}
name=mcp-probe-$MCP_PROBE_VERSION-$target
cd "$(mktemp -d "$RUNNER_TEMP/install.XXXXXX")"
curl --fail --silent --show-error --location --retry 3 --output "$name" --url "$releases/download/v$MCP_PROBE_VERSION/$name"
# Nothing is unpacked before it is checked.
if [ -n "$MCP_PROBE_SHA256" ]; then
  digest=$(openssl dgst -sha256 -r "$name")
  if [ "${digest%% *}" != "$MCP_PROBE_SHA256" ]; then
    echo "::error::The download does not have the pinned SHA-256, and was not installed."
    exit 1
  fi
elif [[ $releases == "$GITHUB_SERVER_URL"/*/*/releases ]]; then
  project=${releases%/releases}
  gh attestation verify "$name" --repo "${project#"$GITHUB_SERVER_URL"/}" --deny-self-hosted-runners \
    --cert-identity "$project/.github/workflows/release.yml@refs/tags/v$MCP_PROBE_VERSION"
else
  echo "::error::That address has no provenance here. Fill in MCP_PROBE_SHA256 (for the action, the input sha256) from the release's SHA256SUMS."
  exit 1
fi
if [[ $name == *.zip ]]; then unzip -q "$name"; else tar -xzf "$name"; fi
cd ./*/bin
# On Windows the runner needs the path as Windows writes it.
{ pwd -W 2> /dev/null || pwd; } >> "$GITHUB_PATH"
