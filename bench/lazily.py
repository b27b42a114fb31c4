"""`exec --lazy` beside `node`, and a start with a renewal beside one with none."""

import statistics
import time
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path

from host import Session, have_compiled, to_first_list
from place import BINARY, FILESYSTEM, Command, Place
from starting import small_call
from timing import Row, Trial, medians

SERVERS = 8


def lazy_server(place: Place) -> Iterator[Row]:
    place.use_node_22()
    npx = ["npx", "-y", FILESYSTEM, "."]
    direct, lazy = place.attested_launch(npx), [BINARY, "exec", "--lazy", "--", *npx]
    have_compiled(place, [BINARY, "exec", "--", *npx])
    ours, node = medians(21, to_first_list(place, lazy), to_first_list(place, direct))
    yield Row("`exec --lazy` to the first list, server-filesystem, against Node 22", ours, node, 0.03)
    ours, node = medians(31, to_first_call(place, lazy), to_first_call(place, direct))
    yield Row("the same to the first call's answer", ours, node, 1.0)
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


def renewing(place: Place) -> Iterator[Row]:
    npx = ["npx", "-y", FILESYSTEM, "."]
    # With so short a life, a receipt is due after 12 seconds and too old after 16.
    for work, flags, age in [("a renewal due", [], 12.5), ("a renewal overdue, lazily", ["--lazy"], 16.5)]:
        usual = [BINARY, "exec", "--renew", *flags]
        pairs = []
        for _ in range(3):
            place.probe("attest", "--", *npx)
            attested = time.monotonic()
            fresh = medians(5, to_first_list(place, [*usual, "--", *npx]))[0]
            time.sleep(max(0, attested + age - time.monotonic()))
            pairs.append((to_first_list(place, [*usual, "--max-age", "16s", "--", *npx])(), fresh))
            time.sleep(5)
        ours, fresh = (statistics.median(times) for times in zip(*pairs, strict=True))
        yield Row(f"A start with {work}, against one with none", ours, fresh, 1.1)
