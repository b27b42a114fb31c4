"""The service's two widest pages, beside the same with a tenth as much."""

import base64
import hashlib
import json
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from datetime import UTC, datetime
from http.client import HTTPConnection
from typing import Any

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat
from place import BINARY, Place, resident_peak
from receipts import SERVER, Mint, signed
from service import request
from timing import Row, medians

READERS = 8


def growing(place: Place) -> Iterator[Row]:
    mint = Mint(place)
    report = own_report(place)
    large, small = (machines(place, report, count) for count in (1000, 100))
    yield Row(f"Machines for {READERS} readers at once, at 1,000 machines, against 100", large[0], small[0], 2)
    yield Row("the same in memory", large[1], small[1], 2, "MB")
    yield Row("the same just after a machine has reported, when all are judged again", large[2], small[2], None)
    ours, peer = (cold_overview(place, mint, count) for count in (5000, 500))
    yield Row("A cold Overview at 5,000 receipts, against 500", ours, peer, 2)


@contextmanager
def serving(place: Place, *flags: str) -> Iterator[tuple[str, int]]:
    """Its address, and its process."""
    with place.started([BINARY, "serve", *flags, "--listen", "127.0.0.1:0", "--rate-limit", "0"]) as process:
        yield next(iter(process.stdout or [])).decode().strip().split("//")[1], process.pid


def view(address: str, path: str) -> bytes:
    return request(HTTPConnection(address), "GET", path, None, 200)[0]


def own_report(place: Place) -> Any:
    (place.root / "mcp.json").write_text(json.dumps({"mcpServers": {"it": {"command": SERVER[1], "args": SERVER[2:]}}}))
    file = ["--file", str(place.root / "mcp.json")]
    place.probe("host", "protect", "--yes", *file)
    (place.root / "own.toml").write_text('reporters = [{ key = "state/keys/local.pub" }]')
    with serving(place, "--policy", "../own.toml", "--database", "own.db") as (address, _):
        place.probe("host", "status", *file, "--push", f"http://{address}")
        slot = json.loads(view(address, "/v1/reports"))["reports"][0]["slot"]
        return json.loads(view(address, f"/v1/reports/{slot}"))


def machines(place: Place, bundle: Any, count: int) -> tuple[float, float, float]:
    """The milliseconds until every reader has the page, the service's peak size, and the time after a push.

    Each machine has ten servers.
    """
    statement = json.loads(base64.b64decode(bundle["dsseEnvelope"]["payload"]))
    packages = [{"purl": f"pkg:npm/p{it}@1.0.0", "archives": [{"sha512": f"{it:0128x}"}]} for it in range(100)]
    server = statement["predicate"]["servers"][0] | {"dependencies": packages}
    statement["predicate"]["servers"] = [server | {"name": f"s{index}"} for index in range(10)]
    keys = [Ed25519PrivateKey.generate() for _ in range(count)]
    for index, key in enumerate(keys):
        (place.work / f"m{index}.pub").write_bytes(key.public_key().public_bytes(Encoding.PEM, PublicFormat.SubjectPublicKeyInfo))
    (place.work / "fleet.toml").write_text("".join(f'[[reporters]]\nkey = "m{index}.pub"\n' for index in range(count)))
    with serving(place, "--policy", "fleet.toml", "--database", f"fleet-{count}.db") as (address, pid):

        def push(key: Ed25519PrivateKey) -> None:
            statement["predicate"]["generatedAt"] = datetime.now(UTC).isoformat(timespec="milliseconds")
            digest = hashlib.sha256(key.public_key().public_bytes(Encoding.DER, PublicFormat.SubjectPublicKeyInfo)).digest()
            material = {"verificationMaterial": {"publicKey": {"hint": base64.b64encode(digest).decode()}}}
            request(HTTPConnection(address), "POST", "/v1/reports", signed(bundle | material, statement, key), 201)

        def read_together() -> float:
            start = time.perf_counter()
            with ThreadPoolExecutor(READERS) as readers:
                list(readers.map(lambda _: view(address, "/machines"), range(READERS)))
            return (time.perf_counter() - start) * 1000

        def read_news() -> float:
            push(keys[0])
            return read_together()

        for key in keys:
            push(key)
        return medians(9, read_together)[0], resident_peak(pid), medians(3, read_news)[0]


def cold_overview(place: Place, mint: Mint, count: int) -> float:
    (place.work / "many.jsonl").write_text(mint.others(count))
    flags = ["--key", "ci.pub", "--database", f"overview-{count}.db"]
    place.probe("serve", *flags, "--import", "many.jsonl")

    def first_view() -> float:
        with serving(place, *flags) as (address, _):
            return request(HTTPConnection(address), "GET", "/", None, 200)[1]

    return medians(3, first_view)[0]
