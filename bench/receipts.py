"""Many signed receipts, made from one real statement."""

import base64
import hashlib
import json
from datetime import UTC, datetime, timedelta
from typing import Any

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from cryptography.hazmat.primitives.serialization import load_pem_private_key
from place import BINARY, REPOSITORY, Place

PAYLOAD_TYPE = "application/vnd.in-toto+json"
SERVER = ["--", "node", "server.mjs", "3"]


def digest_of(number: int) -> str:
    return hashlib.sha256(str(number).encode()).hexdigest()


class Mint:
    """Attests `SERVER` with the key pair `ci`, and then signs variations of that statement."""

    def __init__(self, place: Place) -> None:
        (place.work / "server.mjs").write_bytes((REPOSITORY / "bench/server.mjs").read_bytes())
        place.probe("keygen", "--out", "ci")
        place.run([BINARY, "attest", "--key", "ci.key", "--out", "first.json", *SERVER])
        key = load_pem_private_key((place.work / "ci.key").read_bytes(), None)
        if not isinstance(key, Ed25519PrivateKey):
            raise TypeError("keygen wrote another kind of key")
        self.key = key
        self.bundle: dict[str, Any] = json.loads((place.work / "first.json").read_text())
        self.statement: dict[str, Any] = json.loads(base64.b64decode(self.bundle["dsseEnvelope"]["payload"]))

    def older(self, minutes: int) -> str:
        probed_at = (datetime.now(UTC) - timedelta(minutes=minutes)).isoformat(timespec="milliseconds")
        return self.sign({"predicate": self.statement["predicate"] | {"probedAt": probed_at}})

    def other(self, number: int) -> str:
        return self.sign({"subject": [{"name": f"file:server-{number // 10}", "digest": {"sha256": digest_of(number)}}]})

    def others(self, count: int) -> str:
        return "\n".join(self.other(number) for number in range(count))

    def sign(self, changes: dict[str, Any]) -> str:
        return signed(self.bundle, self.statement | changes, self.key)


def signed(bundle: dict[str, Any], statement: dict[str, Any], key: Ed25519PrivateKey) -> str:
    payload = json.dumps(statement, separators=(",", ":")).encode()
    signature = key.sign(f"DSSEv1 {len(PAYLOAD_TYPE)} {PAYLOAD_TYPE} {len(payload)} ".encode() + payload)
    envelope = {
        "payload": base64.b64encode(payload).decode(),
        "payloadType": PAYLOAD_TYPE,
        "signatures": [{"sig": base64.b64encode(signature).decode()}],
    }
    return json.dumps(bundle | {"dsseEnvelope": envelope}, separators=(",", ":"))
