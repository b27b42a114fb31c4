"""A scratch directory with its own mcp-probe state, and the programs that run in it."""

import json
import os
import subprocess
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from timing import Trial

BINARY = os.environ["MCP_PROBE_BINARY"]
OUTSIDE = Path(os.environ["OUTSIDE"])
REPOSITORY = Path(__file__).resolve().parent.parent
FILESYSTEM = "@modelcontextprotocol/server-filesystem@2026.8.31"

Command = Sequence[str | Path]


class Place:
    def __init__(self, root: Path) -> None:
        self.root = root
        self.work = root / "work"
        self.work.mkdir(parents=True)
        # A peer must not be slowed by a setting of this machine.
        self.env = {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"}
        self.env |= {
            "MCP_PROBE_HOME": str(root / "state"),
            "PATH": f"{OUTSIDE / 'bin'}:{os.environ['PATH']}",
            "npm_config_cache": str(OUTSIDE / "offline/npm"),
            "npm_config_offline": "true",
            "UV_DEFAULT_INDEX": str(OUTSIDE / "offline/index"),
            "UV_CACHE_DIR": str(OUTSIDE / "cache/uv"),
            "UV_PYTHON_DOWNLOADS": "never",
            "DO_NOT_TRACK": "1",
        }

    def use_node_22(self) -> None:
        self.env["PATH"] = f"{OUTSIDE / 'node22/bin'}:{self.env['PATH']}"

    def run(self, command: Command, status: int = 0) -> str:
        done = subprocess.run(command, cwd=self.work, env=self.env, capture_output=True, text=True, check=False)
        if done.returncode != status:
            raise RuntimeError(f"{command[:8]} exited {done.returncode}\n{done.stdout[-2000:]}{done.stderr[-2000:]}")
        return done.stdout

    def probe(self, *arguments: str | Path) -> str:
        return self.run([BINARY, *arguments])

    def attested_launch(self, command: Command) -> list[str]:
        """Attests `command`, and gives the command that starts the store's copy directly."""
        self.probe("attest", "--", *command)
        verdict: dict[str, Any] = json.loads(self.probe("verify", "--offline", "-o", "json", "--", *command))
        return list(verdict["launch"])

    def timed(self, command: Command, status: int = 0) -> Trial:
        """Milliseconds for the whole process, which must end with `status`."""

        def trial() -> float:
            start = time.perf_counter()
            self.run(command, status)
            return (time.perf_counter() - start) * 1000

        return trial

    @contextmanager
    def started(self, command: Command) -> Iterator["subprocess.Popen[bytes]"]:
        """A process with pipes, in a group of its own that ends on leaving."""
        pipe, nowhere = subprocess.PIPE, subprocess.DEVNULL
        with subprocess.Popen(
            command, cwd=self.work, env=self.env, stdin=pipe, stdout=pipe, stderr=nowhere, start_new_session=True
        ) as process:
            try:
                yield process
            finally:
                if process.poll() is None:
                    os.killpg(process.pid, 15)

    def peak_megabytes(self, command: Command) -> float:
        """The peak resident size of the process itself, without its children, polled until it exits."""
        nowhere, peak = subprocess.DEVNULL, 0.0
        with subprocess.Popen(command, cwd=self.work, env=self.env, stdout=nowhere, stderr=nowhere) as process:
            while process.poll() is None:
                peak = max(peak, resident_peak(process.pid))
                time.sleep(0.001)
        if process.returncode != 0:
            raise RuntimeError(f"{command} exited {process.returncode}")
        return peak


def resident_peak(pid: int) -> float:
    """In MB; zero once the process has exited."""
    try:
        lines = Path(f"/proc/{pid}/status").read_text().splitlines()
    except OSError:
        return 0.0
    return next((int(line.split()[1]) * 1024 / 1e6 for line in lines if line.startswith("VmHWM:")), 0.0)
