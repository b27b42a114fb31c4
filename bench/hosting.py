"""The `host` commands, beside the first starts of the same servers under `npx`."""

import json
import shutil
from collections.abc import Iterator

from host import to_first_list
from place import BINARY, REPOSITORY, Place
from registry import registry
from timing import Row, medians


def protecting(place: Place) -> Iterator[Row]:
    place.env["HOME"] = str(place.root)
    place.use_node_22()
    with registry(place) as server:
        tiny = [f"tiny-{index}" for index in range(10)]
        for name in tiny:
            server.publish(name, "1.0.0")
        yield from cold(place, "ten real packages", (REPOSITORY / "bench/packages.txt").read_text().splitlines())
        yield from cold(place, "ten packages of one file", tiny)


def cold(place: Place, what: str, packages: list[str]) -> Iterator[Row]:
    config, cache = place.root / "mcp.json", place.env["npm_config_cache"]
    launches = [["npx", "-y", *words.split()] for words in packages]
    entries = {f"s{index}": {"command": words[0], "args": words[1:]} for index, words in enumerate(launches)}

    def protect() -> float:
        for folder in (place.env["MCP_PROBE_HOME"], cache):
            shutil.rmtree(folder, ignore_errors=True)
        config.write_text(json.dumps({"mcpServers": entries}))
        return place.timed([BINARY, "host", "protect", "--yes", "--file", config])()

    def first_starts() -> float:
        shutil.rmtree(cache, ignore_errors=True)
        return sum(to_first_list(place, launch)() for launch in launches)

    npx, ours = first_starts(), protect()
    yield Row(f"`host protect` of {what}, cold, against their first starts under `npx`", ours, npx, 0.5)
    status = [BINARY, "host", "status", "--file", str(config)]
    plain, check = medians(5, place.timed(status), place.timed([*status, "--check"]))
    yield Row("`host status` of those, against the same", plain, npx, 0.02)
    yield Row("`host status --check`, against the same", check, npx, 0.02)


def large_config(place: Place) -> Iterator[Row]:
    history = [{"display": f"Tell me about order {number}, please. " * 4, "pastedContents": {}} for number in range(100)]
    entry = {"command": "node", "args": [str(shutil.copy(REPOSITORY / "bench/server.mjs", place.work))]}
    projects = {f"/code/{number}": {"history": history} for number in range(1500)}
    config = place.root / ".claude.json"
    config.write_text(json.dumps({"mcpServers": {"it": entry}, "projects": projects}, indent=1))
    place.env["HOME"] = str(place.root)
    size, peak = config.stat().st_size / 1e6, place.peak_megabytes([BINARY, "host", "protect", "--yes"])
    yield Row("Peak resident size of `host protect`, against its large `.claude.json`", peak, size, 4, "MB")
