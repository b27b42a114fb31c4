# The server runs only in the job `probe`, which cannot sign. No job that can sign runs the server.
name: mcp-probe

on:
  pull_request:
  push:
    branches: [main, master]
#if package
  release:
    types: [published]
#end
  schedule:
    - cron: "23 5 * * 1" # Hosts refuse a receipt after 30 days.
  workflow_dispatch:

permissions: {}

concurrency:
  group: ${{ github.workflow }}-${{ github.event_name }}-${{ github.ref }}
  cancel-in-progress: ${{ github.event_name == 'pull_request' }}

defaults:
  run:
    shell: bash

env:
  MCP_PROBE_VERSION: "@VERSION@"
  # Where mcp-probe is downloaded from, as in https://github.com/OWNER/REPO/releases.
  MCP_PROBE_RELEASES: @RELEASES@
  # The SHA-256 of that release's Linux archive. While it is empty, the release's provenance is checked.
  MCP_PROBE_SHA256: ""
  CONFIG_FILE: @CONFIG_FILE@
#if package
  RECEIPTS_ASSET: mcp-probe-receipts.jsonl
#end

jobs:
#if package
  pack:
    name: Pack the release, once
    if: github.event_name == 'release'
    runs-on: ubuntu-latest
    timeout-minutes: 15
    permissions:
      contents: read
    outputs:
      artifact: ${{ steps.upload.outputs.artifact-id }}
    steps:
      - @CHECKOUT@
#end
#if npm
      - @SETUP_NODE@
      - name: Pack
        run: |
          if [ -f package-lock.json ]; then npm ci; else npm install; fi
          npm run build --if-present
          mkdir "$RUNNER_TEMP/package"
          npm pack --pack-destination "$RUNNER_TEMP/package"
#end
#if python
      - @SETUP_UV@
      - name: Pack
        run: uv build --wheel --out-dir "$RUNNER_TEMP/package"
#end
#if package
      - id: upload
        uses: @UPLOAD@
        with:
          name: package
          path: ${{ runner.temp }}/package/*.@EXTENSION@
          if-no-files-found: error

#end
  probe:
    name: Probe
#if package
    needs: pack
    if: ${{ !cancelled() && needs.pack.result != 'failure' }}
#end
    runs-on: ubuntu-latest
    timeout-minutes: 30
#if secrets
    environment: mcp-probe # Keep the server's secrets in this environment, and no other job can read them.
#end
    permissions:
      contents: read
    outputs:
      statements: ${{ steps.statements.outputs.artifact-id }}
    steps:
      - @CHECKOUT@
      - @SETUP_NODE@
      - @SETUP_UV@
      - @INSTALL@
#if node
      - name: Build
        run: |
          if [ -f package-lock.json ]; then npm ci; else npm install; fi
          npm run build --if-present
#end
#if package
      - if: github.event_name == 'release'
        uses: @DOWNLOAD@
        with:
          artifact-ids: ${{ needs.pack.outputs.artifact }}
          path: ${{ runner.temp }}/package
      - name: Point the config's first server at the packed file
        if: github.event_name == 'release'
        run: |
          package=("$RUNNER_TEMP"/package/*.@EXTENSION@)
          config=$(jq --arg file "${package[0]}" '.servers |= [first | del(.command, .subject) | .target = $file]' "$CONFIG_FILE")
          printf '%s\n' "$config" > "$CONFIG_FILE"
#end
      - name: Probe
#if package
        if: github.event_name != 'schedule'
#end
        env:
          STATEMENTS: ${{ github.event.release.id || 'commit' }}
          @SECRETS@
        run: |
          mcp-probe attest --config "$CONFIG_FILE" --github-summary --fail-on-warn \
            --receipt-file "$RUNNER_TEMP/report/mcp-probe.receipt.json" \
            --unsigned --out "$RUNNER_TEMP/statements/$STATEMENTS.jsonl"
#if package
      - name: Fetch the receipts of the latest three releases
        if: github.event_name == 'schedule'
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          mkdir "$RUNNER_TEMP/earlier"
          gh api "repos/$GITHUB_REPOSITORY/releases" |
            jq -r '[.[] | select(.draft | not) | select(any(.assets[]; .name == env.RECEIPTS_ASSET))][:3][] | "\(.id) \(.tag_name)"' |
            while read -r id tag; do
              gh release download "$tag" --pattern "$RECEIPTS_ASSET" --output "$RUNNER_TEMP/earlier/$id.jsonl"
            done
      - name: Probe those releases again
        if: github.event_name == 'schedule'
        env:
          MCP_PROBE_HOME: ${{ runner.temp }}/state
          @SECRETS@
        run: |
          shopt -s nullglob
          workflow=${GITHUB_WORKFLOW_REF%%@*}
          status=0
          for receipts in "$RUNNER_TEMP"/earlier/*.jsonl; do
            rm -rf "$MCP_PROBE_HOME"
            mcp-probe trust add '*' --repository "$GITHUB_REPOSITORY" --workflow "${workflow##*/}"
            mcp-probe import "$receipts"
            mcp-probe renew --config "$CONFIG_FILE" --unsigned --out "$RUNNER_TEMP/statements/${receipts##*/}" || status=1
          done
          exit "$status"
#end
      - id: statements
        if: always()
        uses: @UPLOAD@
        with:
          name: mcp-probe-statements
          path: ${{ runner.temp }}/statements
          if-no-files-found: ignore
      - if: always()
        uses: @UPLOAD@
        with:
          name: mcp-probe-report
          path: ${{ runner.temp }}/report
          if-no-files-found: ignore

  sign:
    name: Sign
    needs: probe
    # A failing probe gets a receipt too.
    if: ${{ !cancelled() && github.event_name != 'pull_request' && needs.probe.outputs.statements != '' }}
    runs-on: ubuntu-latest
    timeout-minutes: 10
    permissions:
      id-token: write # Sigstore certifies this workflow's identity, and logs it in public.
    outputs:
      receipts: ${{ steps.receipts.outputs.artifact-id }}
    steps:
      - @INSTALL@
      - uses: @DOWNLOAD@
        with:
          artifact-ids: ${{ needs.probe.outputs.statements }}
          path: ${{ runner.temp }}/statements
      - name: Sign
        run: |
          for statements in "$RUNNER_TEMP"/statements/*.jsonl; do
            mcp-probe sign "$statements" --keyless --out "$RUNNER_TEMP/receipts/${statements##*/}"
          done
      - name: Tell users whom to trust
        run: |
          workflow=${GITHUB_WORKFLOW_REF%%@*}
          subject=$(jq -rs 'first.subject[0].name | if startswith("pkg:") then sub("@[^@/]*$"; "") else . end | gsub("[^ -~]"; "?") | @sh' "$RUNNER_TEMP"/statements/*.jsonl)
          echo "    mcp-probe trust add $subject --repository $GITHUB_REPOSITORY --workflow ${workflow##*/}" |
            tee -a "$GITHUB_STEP_SUMMARY"
      - id: receipts
        if: always()
        uses: @UPLOAD@
        with:
          name: mcp-probe-receipts
          path: ${{ runner.temp }}/receipts
#if package

  publish:
    name: Publish the file that was probed
    needs: [pack, probe, sign]
    runs-on: ubuntu-latest
    timeout-minutes: 10
    permissions:
      id-token: write # Name this workflow as the package's trusted publisher at the registry.
    steps:
#end
#if npm
      - @SETUP_NODE@
#end
#if python
      - @SETUP_UV@
#end
#if package
      - @INSTALL@
      - uses: @DOWNLOAD@
        with:
          artifact-ids: ${{ needs.pack.outputs.artifact }}
          path: ${{ runner.temp }}/package
      - uses: @DOWNLOAD@
        with:
          artifact-ids: ${{ needs.sign.outputs.receipts }}
          path: ${{ runner.temp }}/receipts
      - name: Check the file as a host would
        run: |
          mcp-probe verify --receipt "$RUNNER_TEMP"/receipts/*.jsonl \
            --certificate-identity "$GITHUB_SERVER_URL/$GITHUB_WORKFLOW_REF" \
            --certificate-oidc-issuer @ISSUER@ \
            "$RUNNER_TEMP"/package/*.@EXTENSION@
      - name: Publish
#end
#if npm
        env:
          TAG: ${{ github.event.release.prerelease && 'next' || 'latest' }}
        run: npm publish "$RUNNER_TEMP"/package/*.tgz --ignore-scripts --access public --tag "$TAG"
#end
#if python
        run: uv publish --trusted-publishing always "$RUNNER_TEMP"/package/*.whl
#end
#if package

  attach:
    name: Attach the receipts to their releases
    needs: sign
    if: ${{ !cancelled() && needs.sign.result == 'success' && (github.event_name == 'release' || github.event_name == 'schedule') }}
    runs-on: ubuntu-latest
    timeout-minutes: 10
    permissions:
      contents: write # Uploads a release asset.
    steps:
      - uses: @DOWNLOAD@
        with:
          artifact-ids: ${{ needs.sign.outputs.receipts }}
          path: ${{ runner.temp }}/receipts
      - name: Attach
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
        run: |
          # Each file is named after its release's id. Earlier receipts stay: one may be a revocation.
          for receipts in "$RUNNER_TEMP"/receipts/*.jsonl; do
            id=$(basename "$receipts" .jsonl)
            release=$(gh api "repos/$GH_REPO/releases/${id//[^0-9]/}")
            tag=$(jq -r .tag_name <<< "$release")
            asset="$(mktemp -d)/$RECEIPTS_ASSET"
            if jq -e 'any(.assets[]; .name == env.RECEIPTS_ASSET)' <<< "$release" > /dev/null; then
              gh release download "$tag" --pattern "$RECEIPTS_ASSET" --output "$asset"
            fi
            cat "$receipts" >> "$asset"
            gh release upload "$tag" "$asset" --clobber
          done
#end
