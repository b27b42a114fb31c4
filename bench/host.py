"""The least that a host does over stdio, so that its own cost hides little."""

import json
import subprocess
import time
from typing import Any

from place import Command, Place
from timing import Trial

HELLO = {"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": {"name": "bench", "version": "1"}}


class Session:
    def __init__(self, process: "subprocess.Popen[bytes]") -> None:
        if process.stdin is None or process.stdout is None:
            raise ValueError("the process has no pipes")
        self.to_server, self.from_server, self.last_id = process.stdin, process.stdout, 0
        self.ask("initialize", HELLO)
        self.to_server.write(b'{"jsonrpc":"2.0","method":"notifications/initialized"}\n')
        if not self.ask("tools/list", {})[0]["tools"]:
            raise RuntimeError("the server listed no tool")

    def ask(self, method: str, params: dict[str, Any]) -> tuple[dict[str, Any], float]:
        """The result, and the milliseconds from writing the request to reading the answer."""
        self.last_id += 1
        request = json.dumps({"jsonrpc": "2.0", "id": self.last_id, "method": method, "params": params})
        start = time.perf_counter()
        self.to_server.write(request.encode() + b"\n")
        self.to_server.flush()
        while True:
            line = self.from_server.readline()
            elapsed = (time.perf_counter() - start) * 1000
            answer = json.loads(line)
            if answer.get("id") == self.last_id and "method" not in answer:
                return answer["result"], elapsed


def to_first_list(place: Place, command: Command) -> Trial:
    """Milliseconds from the start of `command` to its answer to `tools/list`."""

    def trial() -> float:
        start = time.perf_counter()
        with place.started(command) as process:
            session = Session(process)
            elapsed = (time.perf_counter() - start) * 1000
            session.to_server.close()
            process.wait(timeout=30)
        return elapsed

    return trial


def have_compiled(place: Place, command: Command) -> None:
    """A first session, long enough for the gate to make its compile cache."""
    with place.started(command) as process:
        session = Session(process)
        time.sleep(6)
        session.to_server.close()
        process.wait(timeout=30)
