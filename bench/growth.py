"""Every other command, module and route, beside itself on an input a tenth as large."""

import json
import shutil
import sys
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from http.client import HTTPConnection

from host import to_first_list
from pages import serving
from place import BINARY, REPOSITORY, Place
from receipts import SERVER, Mint, digest_of
from registry import registry
from service import request
from timing import Row, Trial, medians

Trials = Iterator[dict[str, Trial]]
Scene = Callable[[Place, int], AbstractContextManager[dict[str, Trial]]]


def commands(place: Place) -> Iterator[Row]:
    scenes: list[tuple[Scene, int, str]] = [
        (with_tools, 2000, "tools"),
        (with_receipts, 2000, "receipts"),
        (with_servers, 40, "servers"),
        (with_rules, 2000, "rules"),
        (with_files, 3000, "files"),
    ]
    for scene, count, unit in scenes:
        yield from compared(place, scene, count, unit)
    keygen = ["sh", "-c", 'rm -f new.*; exec "$0" keygen --out new', BINARY]
    for work, command in [("`keygen`", keygen), ("`completions`", [BINARY, "completions", "bash"])]:
        yield Row(f"{work}, which has no input", medians(9, place.timed(command))[0], None, 50)


def modules(place: Place) -> Iterator[Row]:
    yield from compared(place, through_modules, 2000, "tools", rounds=9)


def api(place: Place) -> Iterator[Row]:
    yield from compared(place, over_http, 10_000, "receipts", rounds=21)


def compared(place: Place, scene: Scene, count: int, unit: str, rounds: int = 3) -> Iterator[Row]:
    places = (Place(place.root / f"{unit}-{size}") for size in (count, count // 10))
    with scene(next(places), count) as large, scene(next(places), count // 10) as small:
        for work in large:
            ours, peer = medians(rounds, large[work], small[work])
            yield Row(f"{work}: {count:,} {unit}, against {count // 10:,}", ours, peer, 11)


def running(place: Place, line: str, before: Callable[[], object] = lambda: None) -> Trial:
    def trial() -> float:
        before()
        return place.timed([BINARY, *line.split()])()

    return trial


def server_with(place: Place, tools: int) -> str:
    shutil.copy(REPOSITORY / "bench/server.mjs", place.work)
    return f"-- node server.mjs {tools}"


@contextmanager
def with_tools(place: Place, count: int) -> Trials:
    server = server_with(place, count)
    place.probe(*f"attest --out old.json {server_with(place, count // 2)}".split())
    place.probe(*f"attest --out new.json {server}".split())
    place.probe(*f"attest --unsigned --out statement.json {server}".split())
    yield {
        "`exec` to the first list": to_first_list(place, [BINARY, "exec", *server.split()]),
        "`renew`": running(place, f"renew {server}"),
        "`sign`": running(place, "sign statement.json"),
        "`show`": running(place, "show new.json"),
        "`diff`": place.timed([BINARY, "diff", "old.json", "new.json"], status=1),
        "`init --discover`": running(place, f"init --force --discover --lock-tools --github-actions {server}"),
        "`doctor`": running(place, "doctor"),
        "`revoke`": running(place, f"revoke {server}"),
    }


def many_receipts(place: Place, count: int) -> None:
    (place.work / "many.jsonl").write_text(Mint(place).others(count))


@contextmanager
def with_receipts(place: Place, count: int) -> Trials:
    many_receipts(place, count)

    def empty() -> None:
        place.env["MCP_PROBE_HOME"] += "-next"

    with serving(place, "--key", "ci.pub", "--database", "pushed.db") as (address, _):
        yield {
            "`import`": running(place, "import --key ci.pub many.jsonl", empty),
            "`gc`": running(place, "gc --key ci.pub"),
            "`audit`": running(place, "audit --offline --key ci.pub many.jsonl"),
            "`trends`": running(place, "trends many.jsonl"),
            "`push`": running(place, f"push --to http://{address} many.jsonl"),
            "`serve --export`": running(place, "serve --key ci.pub --database pushed.db --export all.jsonl"),
        }


@contextmanager
def with_servers(place: Place, count: int) -> Trials:
    server_with(place, 1)
    place.env |= {"HOME": str(place.root), "MCP_PROBE_KEYRING": "off"}
    entries = {f"s{it}": {"command": "node", "args": [str(place.work / "server.mjs"), "5", f"s{it}"]} for it in range(count)}
    (place.root / ".claude.json").write_text(json.dumps({"mcpServers": entries}))
    project = {name: entry | {"args": ["server.mjs", *entry["args"][1:]]} for name, entry in entries.items()}
    place.probe("host", "protect", "--yes")

    def lock() -> float:
        (place.work / "mcp-probe.lock").unlink(missing_ok=True)
        (place.work / ".mcp.json").write_text(json.dumps({"mcpServers": {f"p{name}": it for name, it in project.items()}}))
        return running(place, "host lock --yes --file .mcp.json")()

    yield {
        "`host status`": running(place, "host status"),
        "`host attest`": running(place, "host attest --yes"),
        "`host update`": running(place, "host update --yes"),
        "`host unwrap`": running(place, "host unwrap", lambda: place.probe("host", "wrap")),
        "`host wrap`": running(place, "host wrap", lambda: place.probe("host", "unwrap")),
        "`host log`": running(place, "host log --calls"),
        "`host allowlist`": running(place, "host allowlist claude-code"),
        "`secret list`": running(place, "secret list"),
        "`audit --hosts`": running(place, "audit --hosts --offline"),
        "`host lock`": lock,
        "`host lock --check`": running(place, "host lock --check --file .mcp.json"),
    }


@contextmanager
def with_rules(place: Place, count: int) -> Trials:
    place.probe("keygen", "--out", "ci")
    rules = "".join(f'[[trust]]\npackages = ["pkg:npm/p{it}"]\nsigners = [{{ key = "ci.pub" }}]\n' for it in range(count))

    def write() -> None:
        (place.work / "policy.toml").write_text(rules)

    lines = {"list": "", "add": "--key ci.pub pkg:npm/new", "remove": "pkg:npm/p1"}
    yield {f"`trust {verb}`": running(place, f"trust {verb} --policy policy.toml {rest}", write) for verb, rest in lines.items()}


@contextmanager
def with_files(place: Place, count: int) -> Trials:
    with registry(place) as server:
        for version in ("1.0.0", "1.0.1"):
            server.publish("notes", version, count)
        yield {"`review`": running(place, "review notes 1.0.0 1.0.1")}


@contextmanager
def through_modules(place: Place, count: int) -> Trials:
    """Each program prints the milliseconds of its one call."""
    server = server_with(place, count)
    place.probe(*f"attest {server}".split())
    arguments, binary = json.dumps(server.split()[2:]), json.dumps(BINARY)
    node = f"""const {{ launch }} = require({json.dumps(str(REPOSITORY / "packaging/npm/host.cjs"))}), start = performance.now();
        launch({{ command: "node", args: {arguments} }}, {{ binary: {binary} }}).then(() => console.log(performance.now() - start));"""
    python = f"""import time; from mcp_probe_receipts import launch; start = time.perf_counter(); \
        launch("node", {arguments}, binary={binary}); print((time.perf_counter() - start) * 1000)"""
    path = f"PYTHONPATH={REPOSITORY / 'packaging/python'}"
    yield {
        "`verify`": running(place, f"verify -o json {server}"),
        "the same through Node's `launch`": lambda: float(place.run(["node", "-e", node])),
        "the same through Python's `launch`": lambda: float(place.run(["env", path, sys.executable, "-B", "-c", python])),
    }


@contextmanager
def over_http(place: Place, count: int) -> Trials:
    many_receipts(place, count)
    place.probe("attest", "--key", "ci.key", "--out", "second.json", *SERVER)
    flags = ["--key", "ci.pub", "--database", "all.db"]
    for file in ("many.jsonl", "first.json", "second.json"):
        place.probe("serve", *flags, "--import", file)
    with serving(place, *flags) as (address, _):
        service = HTTPConnection(address)
        found = request(service, "GET", "/v1/receipts?limit=2", None, 200)[0]
        one, other = (it["id"] for it in json.loads(found)["receipts"])
        paths = {
            "/v1/receipts": "?tool=get_item_0",
            "/v1/receipts/ID": "",
            "/v1/receipts/ID/evidence": "",
            "/v1/status": "?purl=file:server-1",
            "/v1/badge": "?purl=file:server-1",
            "/metrics": "",
            "/": "",
            "/search": f"?q={digest_of(1)[:20]}",
            "/receipts": "",
            "/package": "?purl=file:server-1",
            "/receipt": f"?id={one}",
            "/diff": f"?from={one}&to={other}",
        }

        def get(path: str) -> Trial:
            return lambda: request(service, "GET", path, None, 200)[1]

        yield {f"`GET {path}`": get(path.replace("ID", one) + query) for path, query in paths.items()}
