"""An npm registry on loopback. It serves what npm has cached, and packages that the benchmark makes."""

import base64
import hashlib
import io
import json
import tarfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any
from urllib.parse import unquote, urlsplit

from place import OUTSIDE, REPOSITORY, Place

CACHE = OUTSIDE / "bench-packages/npm/_cacache"


class Registry(ThreadingHTTPServer):
    request_queue_size = 128

    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.pages: dict[str, bytes] = {}
        for index in (path for path in (CACHE / "index-v5").rglob("*") if path.is_file()):
            entry = json.loads(index.read_text().splitlines()[-1].split("\t")[1])
            digest = base64.b64decode(entry["integrity"].removeprefix("sha512-")).hex()
            path = unquote(urlsplit(entry["key"].split(":", 2)[2]).path)
            self.pages[path] = (CACHE / "content-v2/sha512" / digest[:2] / digest[2:4] / digest[4:]).read_bytes()

    def publish(self, name: str, version: str, more_files: int = 0) -> None:
        """The benchmark's own server, with no dependency."""
        manifest = {"name": name, "version": version, "bin": {name: "server.mjs"}}
        server = "#!/usr/bin/env node\n" + (REPOSITORY / "bench/server.mjs").read_text()
        files = {f"lib/{index}.js": f"export const value = '{version} {index}';\n" * 50 for index in range(more_files)}
        archive = io.BytesIO()
        with tarfile.open(fileobj=archive, mode="w:gz") as tar:
            for path, text in (files | {"package.json": json.dumps(manifest), "server.mjs": server}).items():
                member = tarfile.TarInfo(f"package/{path}")
                member.size = len(text.encode())
                tar.addfile(member, io.BytesIO(text.encode()))
        path = f"/{name}/-/{name}-{version}.tgz"
        self.pages[path] = archive.getvalue()
        integrity = f"sha512-{base64.b64encode(hashlib.sha512(self.pages[path]).digest()).decode()}"
        versions: dict[str, Any] = json.loads(self.pages.get(f"/{name}", b'{"versions": {}}'))["versions"]
        versions[version] = manifest | {"dist": {"tarball": self.url + path, "integrity": integrity}}
        page = {"name": name, "dist-tags": {"latest": version}, "versions": versions}
        self.pages[f"/{name}"] = json.dumps(page | {"time": dict.fromkeys(versions, "2026-01-01T00:00:00Z")}).encode()


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: Registry

    def do_GET(self) -> None:
        page = self.server.pages.get(unquote(self.path), b"")
        self.send_response_only(200 if page else 404)
        self.send_header("content-length", str(len(page)))
        self.end_headers()
        self.wfile.write(page)


@contextmanager
def registry(place: Place) -> Iterator[Registry]:
    """npm and mcp-probe use it from then on, with an empty cache."""
    with Registry() as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        del place.env["npm_config_offline"]
        place.env |= {"npm_config_registry": server.url, "npm_config_cache": str(place.root / "npm")}
        place.env |= {"npm_config_audit": "false", "npm_config_update_notifier": "false"}
        try:
            yield server
        finally:
            server.shutdown()
