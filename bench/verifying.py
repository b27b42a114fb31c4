"""`verify` beside cosign and OpenSSL, and beside itself with a full store."""

import time
from collections.abc import Iterator
from pathlib import Path

from place import BINARY, FILESYSTEM, OUTSIDE, REPOSITORY, Place
from receipts import SERVER, Mint
from timing import Row, medians

IDENTITY = [
    "--certificate-identity",
    "https://github.com/acme/mcp/.github/workflows/release.yml@refs/heads/main",
    "--certificate-oidc-issuer",
    "https://token.actions.githubusercontent.com",
]
ROOT = ["--trusted-root", "sigstore/trusted_root.json"]


def tarball(place: Place) -> Iterator[Row]:
    file = "./" + place.run(["npm", "pack", "--silent", FILESYSTEM]).strip()
    place.probe("attest", "--unsigned", "--out", "statement.json", file, ".")
    place.probe("keygen", "--out", "ci")
    place.probe("sign", "statement.json", "--key", "ci.key", "--out", "key.json")
    sign_keyless(place)
    # A host that has only the tarball and its receipt, as cosign has.
    place.env["MCP_PROBE_HOME"] = str(place.root / "fresh")
    cosign = ["cosign", "verify-blob-attestation", "--type", "urn:mcp-probe:readiness:v1", *ROOT, "--bundle"]
    for how, receipt, trust, more, goal in [
        ("by key", "key.json", ["--key", "ci.pub"], ["--insecure-ignore-tlog"], 0.1),
        ("keyless", "keyless.json", IDENTITY, [], 0.15),
    ]:
        root = ROOT if how == "keyless" else []
        verify = [BINARY, "verify", "--receipt", receipt, *trust, *root, file]
        ours, peer = medians(41, place.timed(verify), place.timed([*cosign, receipt, *trust, *more, file]))
        yield Row(f"`verify` of a tarball {how}, against cosign", ours, peer, goal)


def sign_keyless(place: Place) -> None:
    (place.work / "sigstore").mkdir()
    address = place.work / "sigstore/address"
    stand_in = REPOSITORY / "tests/servers/keyless/sigstore_stand_in.py"
    with place.started([OUTSIDE / "sigstore/bin/python", stand_in, "sigstore"]) as process:
        while not address.exists() and process.poll() is None:
            time.sleep(0.05)
        place.env["ACTIONS_ID_TOKEN_REQUEST_URL"] = f"{address.read_text()}/token?api-version=2.0"
        place.env["ACTIONS_ID_TOKEN_REQUEST_TOKEN"] = "stand-in-request-token"
        config = ["--signing-config", "sigstore/signing-v1.json"]
        place.probe("sign", "statement.json", "--keyless", *ROOT, *config, "--out", "keyless.json")


def deep(place: Place) -> Iterator[Row]:
    npx = ["npx", "-y", FILESYSTEM, "."]
    script = Path(place.attested_launch(npx)[-2])
    copy = next(parent for parent in reversed(script.parents) if parent.name == "node_modules")
    files = [str(path.relative_to(copy)) for path in copy.rglob("*") if path.is_file() and not path.is_symlink()]
    verify = place.timed([BINARY, "verify", "--deep", "--offline", "--", *npx])
    ours, peer = medians(21, verify, place.timed(["env", "-C", copy, "openssl", "dgst", "-sha256", *files]))
    yield Row(f"`verify --deep` of {len(files):,} files, against one `openssl dgst`", ours, peer, 0.7)


def full_store(place: Place) -> Iterator[Row]:
    mint = Mint(place)
    # Half are about other servers, and half are earlier probes of this one.
    lines = [mint.other(number) for number in range(5000)] + [mint.older(age) for age in range(4999, 0, -1)]
    (place.work / "many.jsonl").write_text("\n".join(lines))
    full = ["env", f"MCP_PROBE_HOME={place.root / 'full'}", BINARY]
    one = ["env", f"MCP_PROBE_HOME={place.root / 'one'}", BINARY]
    place.run([*full, "import", "--key", "ci.pub", "many.jsonl", "first.json"])
    place.run([*one, "import", "--key", "ci.pub", "first.json"])
    ours, peer = medians(101, *(place.timed([*home, "verify", "--key", "ci.pub", *SERVER]) for home in (full, one)))
    yield Row("`verify` with 10,000 receipts stored, against one", ours, peer, 1.2)
