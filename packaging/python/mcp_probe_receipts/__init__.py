"""For hosts: asks the mcp-probe binary about a server. Every rule is the binary's."""

import json
import os
import re
import subprocess
from collections.abc import Mapping, Sequence
from importlib import metadata
from typing import Literal, TypedDict, cast

__all__ = [
    "Launch",
    "Reason",
    "Receipt",
    "Refused",
    "RefusedError",
    "Subject",
    "UndecidedError",
    "Verdict",
    "Verified",
    "launch",
    "verify",
]

# What the official SDKs pass to any server, and what tells mcp-probe where its state is.
_INHERITED = re.compile(
    "HOME|LOGNAME|PATH|SHELL|TERM|USER|APPDATA|COMSPEC|HOMEDRIVE|HOMEPATH|LOCALAPPDATA|PATHEXT"
    "|PROCESSOR_ARCHITECTURE|PROGRAMDATA|PROGRAMFILES|SYSTEMDRIVE|SYSTEMROOT|TEMP|USERNAME"
    "|USERPROFILE|XDG_(CONFIG|DATA)_HOME|MCP_PROBE_(HOME|SYSTEM_POLICY|KEYRING|INSTALL_TIMEOUT)"
)

_Path = str | os.PathLike[str]


class Reason(TypedDict):
    code: str
    message: str
    hint: str


class Subject(TypedDict):
    name: str
    digest: dict[Literal["sha256", "sha512"], str]
    binding: Literal["closure", "image", "tree", "file", "endpoint"]


class Receipt(TypedDict):
    id: str
    signer: str
    probedAt: str
    expiresAt: str


class _Details(TypedDict, total=False):
    # For showing only: secrets in it are redacted, and nothing would guard it.
    launch: list[str]
    notBound: list[str]


class Verified(_Details):
    verified: Literal[True]
    reasons: list[Reason]
    subject: Subject
    receipt: Receipt


class Refused(TypedDict):
    verified: Literal[False]
    reasons: list[Reason]
    subject: Subject | None


Verdict = Verified | Refused


class Launch(TypedDict):
    """The keywords of the official SDK's StdioServerParameters."""

    command: str
    args: list[str]
    env: dict[str, str]
    cwd: str


class RefusedError(Exception):
    """The server has no fresh, valid receipt."""

    def __init__(self, verdict: Refused) -> None:
        super().__init__(verdict)
        self.verdict = verdict

    def __str__(self) -> str:
        reasons = self.verdict["reasons"]
        return "; ".join(f"{it['code']}: {it['message']} (fix: {it['hint']})" for it in reasons)


class UndecidedError(Exception):
    """Nothing was decided, so the server must not start."""


def verify(
    command: str,
    args: Sequence[str] = (),
    *,
    env: Mapping[str, str] | None = None,
    cwd: _Path | None = None,
    flags: Sequence[str] = (),
    binary: _Path | None = None,
    timeout: float | None = None,
) -> Verdict:
    """Whether the server may start. A refusal is a value; only UndecidedError is raised.

    For a remote server, `command` is its URL. `flags` are those that `verify` and `exec` share.
    """
    asked = _invocation(["verify", "-o", "json", *flags, "--", command, *args], env, cwd, binary)
    try:
        done = subprocess.run(
            [asked["command"], *asked["args"]],
            env=asked["env"],
            cwd=asked["cwd"],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=timeout,
            check=False,
        )
    except subprocess.TimeoutExpired:
        # Python's own error is left out, since it quotes the arguments, which may hold a secret.
        raise UndecidedError(f"mcp-probe gave no verdict in {timeout} s") from None
    except OSError as error:
        raise UndecidedError(f"mcp-probe gave no verdict: {error}") from None
    try:
        verdict = json.loads(done.stdout)
    except ValueError:
        verdict = None
    is_verdict = done.returncode in (0, 1) and isinstance(verdict, dict)
    if is_verdict and verdict.get("verified") is (done.returncode == 0):
        return cast(Verdict, verdict)
    said = done.stderr.decode(errors="replace").strip()
    raise UndecidedError(said or f"{asked['command']} gave no verdict ({done.returncode})")


def launch(
    command: str,
    args: Sequence[str] = (),
    *,
    env: Mapping[str, str] | None = None,
    cwd: _Path | None = None,
    flags: Sequence[str] = (),
    exec_flags: Sequence[str] = (),
    binary: _Path | None = None,
    timeout: float | None = None,
) -> Launch:
    """Verifies the server, and gives the launch that starts it behind `mcp-probe exec`.

    Raises RefusedError or UndecidedError.
    """
    verdict = verify(command, args, env=env, cwd=cwd, flags=flags, binary=binary, timeout=timeout)
    if verdict["verified"] is False:
        raise RefusedError(verdict)
    return _invocation(["exec", *exec_flags, *flags, "--", command, *args], env, cwd, binary)


def _invocation(
    args: list[str], env: Mapping[str, str] | None, cwd: _Path | None, binary: _Path | None
) -> Launch:
    """`verify` and `exec` get the same directory and variables, and so see the same launch."""
    inherited = {name: value for name, value in os.environ.items() if _INHERITED.fullmatch(name)}
    return {
        "command": os.path.abspath(binary or _own_binary()),
        "args": args,
        "env": {**inherited, **(env or {})},
        "cwd": os.path.abspath(cwd or "."),
    }


def _own_binary() -> str:
    """The one installed with this module. One on the PATH could be another project's."""
    for package in metadata.distributions(name="mcp-probe-receipts"):
        for file in package.files or []:
            is_program = file.name in ("mcp-probe", "mcp-probe.exe") and "share" not in file.parts
            if is_program and os.path.isfile(path := str(file.locate())):
                return path
    raise UndecidedError("this package's binary was not found; install it again, or pass binary=")
