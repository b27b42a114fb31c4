"""`exec` beside no sandbox, and beside Anthropic's sandbox runtime, srt."""

import json
import shutil
import sys
from collections.abc import Iterator

from host import Session, have_compiled, to_first_list
from place import BINARY, FILESYSTEM, OUTSIDE, REPOSITORY, Command, Place
from starting import small_call
from timing import Row, Trial, medians

DOWNLOAD_BYTES = 100_000_000


def starting(place: Place) -> Iterator[Row]:
    place.use_node_22()
    npx = ["npx", "-y", FILESYSTEM, "."]
    direct = place.attested_launch(npx)
    gated, sandboxed = ([BINARY, "exec", *flags, "--", *npx] for flags in (["--no-sandbox"], []))
    have_compiled(place, sandboxed)
    settings = {
        "network": {"allowedDomains": [], "deniedDomains": []},
        "filesystem": {"denyRead": ["~/.ssh"], "allowWrite": ["."], "denyWrite": []},
    }
    (place.work / "srt.json").write_text(json.dumps(settings))
    path = f"PATH={OUTSIDE / 'srt-tools/bin'}:{place.env['PATH']}"
    srt: Command = ["env", path, OUTSIDE / "srt/node_modules/.bin/srt", "--settings", "srt.json", *direct]
    ours, node, peer, launcher = medians(21, *(to_first_list(place, command) for command in (sandboxed, direct, srt, npx)))
    yield Row("A sandboxed start to the first list, server-filesystem, against Node 22", ours, node, 0.95)
    yield Row("the same against `npx -y`", ours, launcher, None)
    yield Row("the same against srt", ours, peer, None)

    with place.started(sandboxed) as inside, place.started(gated) as outside, place.started(direct) as server:
        ours, guarded, bare = medians(3000, *(small_call(Session(it)) for it in (inside, outside, server)))
        yield Row("A small call in the sandbox, against a direct one", ours * 1000, bare * 1000, 1.25, "µs")
        yield Row("the same against the guard alone", ours * 1000, guarded * 1000, None, "µs")


def downloading(place: Place) -> Iterator[Row]:
    shutil.copy(REPOSITORY / "bench/server.mjs", place.work)
    (place.work / "large").write_bytes(bytes(DOWNLOAD_BYTES))
    direct = ["node", "server.mjs"]
    place.probe("attest", "--exclude", "large", "--", *direct)
    with place.started([sys.executable, "-u", "-m", "http.server", "--bind", "127.0.0.1", "0"]) as web:
        address = f"127.0.0.1:{int(next(iter(web.stdout or [])).split()[5])}"

        def download(session: Session) -> Trial:
            def trial() -> float:
                call = {"name": "get_item_0", "arguments": {"url": f"http://{address}/large"}}
                result, elapsed = session.ask("tools/call", call)
                if result["content"][0]["text"] != str(DOWNLOAD_BYTES):
                    raise RuntimeError(f"the download failed: {result}")
                return elapsed

            return trial

        sandboxed = [BINARY, "exec", "--allow-net", address, "--", *direct]
        with place.started(sandboxed) as inside, place.started(direct) as server:
            ours, bare = medians(31, download(Session(inside)), download(Session(server)))
    yield Row("A download of 100 MB in the sandbox, against a direct one", ours, bare, 1.05)
