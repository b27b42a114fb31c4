"""The service's look-ups as it fills, and its pushes beside bare inserts."""

import os
import random
import selectors
import socket
import sqlite3
import statistics
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from http.client import HTTPConnection
from pathlib import Path

import psycopg
from place import BINARY, OUTSIDE, Place
from receipts import Mint, digest_of
from timing import Row, Trial

SMALL, LARGE, LOOKUPS, PUSHES, CLIENTS = 10_000, 100_000, 5_000, 2_000, 16


def both_databases(place: Place) -> Iterator[Row]:
    mint = Mint(place)
    for count in (SMALL, LARGE):
        with (place.work / f"{count}.jsonl").open("w") as file:
            file.writelines(f"{mint.other(number)}\n" for number in range(count))

    sqlite = sqlite3.connect(place.work / "bare.db", isolation_level=None)
    sqlite.executescript("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; CREATE TABLE bare (bundle TEXT)")
    yield from one_database(
        place, mint, "SQLite", "{}.db", lambda line: sqlite.execute("INSERT INTO bare VALUES (?)", [line])
    )
    with postgres(place) as url, psycopg.connect(f"{url}/postgres", autocommit=True) as connection:
        for statement in [f"CREATE DATABASE n{SMALL}", f"CREATE DATABASE n{LARGE}", "CREATE TABLE bare (bundle TEXT)"]:
            connection.execute(statement)
        yield from one_database(
            place, mint, "PostgreSQL", url + "/n{}", lambda line: connection.execute("INSERT INTO bare VALUES (%s)", [line])
        )


def one_database(place: Place, mint: Mint, name: str, where: str, insert: Callable[[str], object]) -> Iterator[Row]:
    with serving(place, where, SMALL) as small, serving(place, where, LARGE) as large:
        few, many = lookup(small, SMALL), lookup(large, LARGE)
        pairs = [(many(), few()) for _ in range(LOOKUPS)]
        ours, peer = (statistics.quantiles(times, n=100)[98] for times in zip(*pairs, strict=True))
        yield Row(f"{name}: p99 of a look-up by digest at {LARGE:,} receipts, against {SMALL:,}", ours, peer, 1.5)

        lines = [mint.other(number) for number in range(LARGE, LARGE + PUSHES)]
        start = time.perf_counter()
        for line in lines:
            insert(line)
        inserting, start = time.perf_counter() - start, time.perf_counter()

        push_together(large, lines)
        pushing = time.perf_counter() - start
        yield Row(f"{name}: {PUSHES:,} pushes from {CLIENTS} clients, against bare inserts", pushing * 1000, inserting * 1000, 2)


def push_together(service: HTTPConnection, lines: list[str]) -> None:
    """From one thread: Python's own client, in 16, would take more of the machine than the service does."""
    head = "POST /v1/receipts HTTP/1.1\r\nhost: bench\r\ncontent-length: {}\r\n\r\n{}"
    waiting, answered = [head.format(len(line), line).encode() for line in lines], 0
    with selectors.DefaultSelector() as clients, ExitStack() as stack:
        for _ in range(CLIENTS):
            client = stack.enter_context(socket.create_connection((service.host, service.port)))
            clients.register(client, selectors.EVENT_READ, client)
            client.sendall(waiting.pop())
        while answered < len(lines):
            for key, _ in clients.select():
                answer = key.data.recv(4096)
                if not (answer.startswith(b"HTTP/1.1 201") and answer.endswith(b"}")):
                    raise RuntimeError(f"a push got {answer!r}")
                answered += 1
                if waiting:
                    key.data.sendall(waiting.pop())


def request(service: HTTPConnection, method: str, path: str, body: str | None, status: int) -> tuple[bytes, float]:
    start = time.perf_counter()
    service.request(method, path, body and body.encode(), {"content-type": "application/json"})
    response = service.getresponse()
    answer = response.read()
    if response.status != status:
        raise RuntimeError(f"{method} {path}: {response.status} {answer!r}")
    return answer, (time.perf_counter() - start) * 1000


def lookup(service: HTTPConnection, count: int) -> Trial:
    numbers = random.Random(count)

    def trial() -> float:
        digest = digest_of(numbers.randrange(count))
        answer, elapsed = request(service, "GET", f"/v1/receipts?digest=sha256:{digest}", None, 200)
        if digest.encode() not in answer:
            raise RuntimeError(f"{digest} was not found")
        return elapsed

    return trial


@contextmanager
def serving(place: Place, where: str, count: int) -> Iterator[HTTPConnection]:
    serve = [BINARY, "serve", "--key", "ci.pub", "--database", where.format(count)]
    place.run([*serve, "--import", f"{count}.jsonl"])
    with place.started([*serve, "--listen", "127.0.0.1:0", "--rate-limit", "0"]) as process:
        announced = process.stdout.readline().decode() if process.stdout else ""
        yield HTTPConnection(announced.strip().split("//")[1])


@contextmanager
def postgres(place: Place) -> Iterator[str]:
    """A new cluster with its default, durable settings."""
    data: Path = place.root / "postgres"
    data.mkdir()
    as_owner = []
    # PostgreSQL will not run as root.
    if os.geteuid() == 0:
        place.root.chmod(0o755)
        os.chown(data, 65534, 65534)
        as_owner = ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"]
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    programs = (OUTSIDE / "postgres/bin").resolve()
    control = [*as_owner, str(programs / "pg_ctl"), "-D", str(data)]
    place.run([*control, "init", "-o", "-U bench -A trust -E UTF8 --no-locale"])
    place.run([*control, "start", "-l", data / "log", "-o", f"-h 127.0.0.1 -p {port} -k ''"])
    try:
        yield f"postgres://bench@127.0.0.1:{port}"
    finally:
        place.run([*control, "stop", "-m", "immediate"])
