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
    - |
      # A tag of an npm package is attested as the packed file. Publish that same file.
      mkdir packed
      if [ -f package.json ]; then
        if [ -f package-lock.json ]; then npm ci; else npm install; fi
        npm run build --if-present
        if [ -n "${CI_COMMIT_TAG:-}" ]; then npm pack --pack-destination packed; fi
      fi
      shopt -s nullglob
      mcp-probe attest packed/*.tgz --config mcp-probe.config.json --fail-on-warn --junit-file mcp-probe.xml --unsigned --out statements.jsonl
  artifacts:
    when: always
    paths: [statements.jsonl, packed]
    reports:
      junit: mcp-probe.xml

sign:
  stage: sign
  rules:
    # Never for a merge request. A failing probe gets a receipt too.
    - if: $CI_COMMIT_TAG
      when: always
  resource_group: receipts
  variables:
    GIT_STRATEGY: none
  id_tokens:
    SIGSTORE_ID_TOKEN:
      aud: sigstore
  script:
    - |
      mcp-probe sign statements.jsonl --keyless --out receipts.jsonl
      # Hosts read one file in the project's package registry. Each release is added to it.
      address="$CI_API_V4_URL/projects/$CI_PROJECT_ID/packages/generic/mcp-probe/receipts/receipts.jsonl"
      case $(curl --silent --show-error --location --header "JOB-TOKEN: $CI_JOB_TOKEN" --output all.jsonl --write-out '%{http_code}' "$address") in
        200) cat receipts.jsonl >> all.jsonl ;;
        404) cp receipts.jsonl all.jsonl ;;
        *) echo "The earlier receipts could not be read."; exit 1 ;;
      esac
      curl --fail --silent --show-error --header "JOB-TOKEN: $CI_JOB_TOKEN" --upload-file all.jsonl --output /dev/null "$address"
      subject=$(head -n 1 statements.jsonl | node -p 'JSON.parse(fs.readFileSync(0)).subject[0].name.replace(/^(pkg:.+)@[^@/]+$/, "$1")')
      echo "mcp-probe trust add $(printf %q "$subject") --issuer $CI_SERVER_URL --repository $CI_PROJECT_PATH --workflow $CI_CONFIG_PATH --source $address"
  artifacts:
    when: always
    paths: [receipts.jsonl, receipts.jsonl.unsigned]
