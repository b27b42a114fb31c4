"""`exec --lazy` beside `node`, and `host protect` beside attesting in turn."""

import json
import shutil
import time
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path

from host import Session, to_first_list
from place import BINARY, FILESYSTEM, Command, Place
from starting import TIME, small_call
from timing import Row, Trial, medians

SERVERS = 8


def lazy_server(place: Place) -> Iterator[Row]:
    npx = ["npx", "-y", FILESYSTEM, "."]
    direct, lazy = place.attested_launch(npx), [BINARY, "exec", "--lazy", "--", *npx]
    ours, node = medians(21, to_first_list(place, lazy), to_first_list(place, direct))
    yield Row("`exec --lazy` to the first list, server-filesystem, against `node`", ours, node, 0.1)
    ours, node = medians(31, to_first_call(place, lazy), to_first_call(place, direct))
    yield Row("the same to the first call's answer", ours, node, 1.15)
    yield Row("Eight idle servers, proportional set size", idle(place, lazy), idle(place, direct), 0.15, "MB")


def to_first_call(place: Place, command: Command) -> Trial:
    def trial() -> float:
        start = time.perf_counter()
        with place.started(command) as process:
            small_call(Session(process))()
            return (time.perf_counter() - start) * 1000

    return trial


def idle(place: Place, command: Command) -> float:
    with ExitStack() as stack:
        processes = [stack.enter_context(place.started(command)) for _ in range(SERVERS)]
        for process in processes:
            Session(process)
        time.sleep(2)
        return sum(proportional_megabytes(process.pid) for process in processes)


def proportional_megabytes(pid: int) -> float:
    """Of a process and all below it."""
    lines = Path(f"/proc/{pid}/smaps_rollup").read_text().splitlines()
    own = next(int(line.split()[1]) for line in lines if line.startswith("Pss:")) * 1024 / 1e6
    children = [child for task in Path(f"/proc/{pid}/task").iterdir() for child in (task / "children").read_text().split()]
    return own + sum(proportional_megabytes(int(child)) for child in children)


def protecting(place: Place) -> Iterator[Row]:
    server = "@modelcontextprotocol/server-"
    launches = [
        *(["npx", "-y", f"{server}filesystem@{version}", "."] for version in ("2026.1.14", "2026.8.31")),
        *(["npx", "-y", f"{server}{name}@2026.8.31"] for name in ("memory", "everything", "sequential-thinking")),
        *(["uvx", TIME, "--local-timezone", zone] for zone in ("UTC", "Asia/Tokyo")),
        ["uvx", "--with", "mcp<2", "mcp-server-sqlite==2025.4.25", "--db-path", "./rows.db"],
    ]
    entries = {f"s{index}": {"command": words[0], "args": words[1:]} for index, words in enumerate(launches)}

    def cold(commands: list[list[str]]) -> Trial:
        def trial() -> float:
            shutil.rmtree(place.env["MCP_PROBE_HOME"], ignore_errors=True)
            (place.root / "mcp.json").write_text(json.dumps({"mcpServers": entries}))
            return sum(place.timed([BINARY, *command])() for command in commands)

        return trial

    protect = cold([["host", "protect", "--yes", "--file", str(place.root / "mcp.json")]])
    ours, in_turn = medians(1, protect, cold([["attest", "--", *words] for words in launches]))
    yield Row("`host protect` of eight servers, cold, against attesting them in turn", ours, in_turn, 0.7)
