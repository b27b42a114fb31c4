"""Runs the groups named on the command line, or all, and prints a Markdown table."""

import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

import growth
import hosting
import lazily
import pages
import probing
import sandboxed
import service
import starting
import verifying
import working
from place import Place
from timing import Row

GROUPS: dict[str, Callable[[Place], Iterator[Row]]] = {
    "node": starting.node_server,
    "python": starting.python_server,
    "lazy": lazily.lazy_server,
    "sandbox": sandboxed.starting,
    "download": sandboxed.downloading,
    "work": working.files_and_sockets,
    "keys": working.keyed_request,
    "browser": working.browsing,
    "renewal": lazily.renewing,
    "protect": hosting.protecting,
    "config": hosting.large_config,
    "tarball": verifying.tarball,
    "deep": verifying.deep,
    "store": verifying.full_store,
    "probe": probing.listing,
    "scale": probing.scaling,
    "service": service.both_databases,
    "pages": pages.growing,
    "commands": growth.commands,
    "modules": growth.modules,
    "api": growth.api,
}


def main(names: list[str]) -> None:
    if unknown := set(names) - set(GROUPS):
        sys.exit(f"no such group: {', '.join(unknown)}; there are {', '.join(GROUPS)}")
    print("| Work | mcp-probe | Peer | Ratio | Goal | |\n|---|---|---|---|---|---|", flush=True)
    for name in names or GROUPS:
        with tempfile.TemporaryDirectory(prefix="mcp-probe-bench-") as directory:
            for row in GROUPS[name](Place(Path(directory))):
                print(row, flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
