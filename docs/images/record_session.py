"""Runs `mcp-probe host protect` on a terminal, answers yes, and prints the session as an asciicast."""

import json
import sys
import time

import pexpect

COMMAND = "mcp-probe host protect"
ROWS, COLUMNS = 38, 150
SECONDS_TO_READ = 4


class Cast:
    def __init__(self) -> None:
        self.start = time.monotonic()
        print(json.dumps({"version": 2, "width": COLUMNS, "height": ROWS}))

    def write(self, text: str) -> None:
        print(json.dumps([time.monotonic() - self.start, "o", text]))

    def flush(self) -> None:
        sys.stdout.flush()


cast = Cast()
cast.write(f"$ {COMMAND}\r\n")
session = pexpect.spawn(COMMAND, dimensions=(ROWS, COLUMNS), encoding="utf-8", timeout=600)
session.logfile_read = cast
session.expect_exact("[y/N]")
time.sleep(SECONDS_TO_READ)
session.sendline("y")
session.expect(pexpect.EOF)
sys.exit(session.wait())
