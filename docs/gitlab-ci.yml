# An example .gitlab-ci.yml. The job that runs the server gets no identity token.
stages: [probe, sign]

variables:
  MCP_PROBE_VERSION: "0.1.0"
  # Fill in the address of mcp-probe's releases, as in https://github.com/OWNER/REPO/releases.
  MCP_PROBE_RELEASES: ""
  # Fill in the SHA-256 of the archive below, from that release's SHA256SUMS.
  MCP_PROBE_SHA256: ""

default:
  image: node:24
  before_script:
    - |
      if [ -z "$MCP_PROBE_RELEASES" ] || [ -z "$MCP_PROBE_SHA256" ]; then
        echo "Fill in MCP_PROBE_RELEASES and MCP_PROBE_SHA256 at the top of this file."
        exit 1
      fi
      name="mcp-probe-$MCP_PROBE_VERSION-$(uname -m)-unknown-linux-gnu.tar.gz"
      prefix=$(mktemp -d)
      curl --fail --silent --show-error --location --retry 3 --output "$prefix/$name" --url "$MCP_PROBE_RELEASES/download/v$MCP_PROBE_VERSION/$name" || exit 1
      echo "$MCP_PROBE_SHA256  $prefix/$name" | sha256sum --check --strict || exit 1
      tar --strip-components=1 -C "$prefix" -xzf "$prefix/$name" || exit 1
      export PATH="$prefix/bin:$PATH"

probe:
  stage: probe
  script:
    - mcp-probe attest --config mcp-probe.config.json --fail-on-warn --junit-file mcp-probe.xml --unsigned --out statements.jsonl
  artifacts:
    when: always
    paths: [statements.jsonl]
    reports:
      junit: mcp-probe.xml

sign:
  stage: sign
  rules:
    # Never for a merge request. A failing probe gets a receipt too.
    - if: $CI_COMMIT_TAG || $CI_COMMIT_BRANCH == $CI_DEFAULT_BRANCH
      when: always
  variables:
    GIT_STRATEGY: none
  id_tokens:
    SIGSTORE_ID_TOKEN:
      aud: sigstore
  script:
    - mcp-probe sign statements.jsonl --keyless --out receipts.jsonl
    - echo "mcp-probe trust add PACKAGE --issuer $CI_SERVER_URL --repository $CI_PROJECT_PATH --workflow $CI_CONFIG_PATH"
  artifacts:
    when: always
    paths: [receipts.jsonl, receipts.jsonl.unsigned]
