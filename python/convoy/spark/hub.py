"""The driver's side of one attempt at a job. It introduces the ranks to each other, and hears how they fare."""

import contextlib
import hmac
import secrets
import socket
import threading
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from convoy._engine import Log
from convoy.errors import RunError, Stopped
from convoy.spark.link import PROTOCOL, Address, Closed, Link, inside
from convoy.spark.mirror import files_in
from convoy.spark.pmi import KeyValueSpace

_GREETING_BYTES = 1024
_GREETING_SECONDS = 10
_GRACE_SECONDS = 2  # For the rank that caused a failure to tell of it, before all are ended.
_PORTS_TRIED = 16  # As Spark does, so that jobs can run side by side.


@dataclass(frozen=True)
class Ending:
    """How one task ended."""

    rank: int
    host: str
    status: int | None = None  # The engine's. None if the task vanished.
    output: str = ""
    tail: list[str] = field(default_factory=list)


def _listen(host: str, port: int) -> socket.socket:
    ports = range(port, port + _PORTS_TRIED) if port else [0]
    for tried in ports:
        try:
            family = socket.getaddrinfo(host, tried, type=socket.SOCK_STREAM)[0][0]
            return socket.create_server((host, tried), family=family, backlog=socket.SOMAXCONN)
        except (OSError, OverflowError) as error:
            failure = error
    raise RunError(f"the driver cannot listen on {host}:{port}: {failure}. See spark.convoy.driver.port")


class Hub:
    """Each connection has a thread. Once a task has failed, all links are closed, which ends the other tasks."""

    def __init__(
        self, size: int, bind: tuple[str, int], host: str, files: Mapping[str, Path], mirror: Path | None, log: Log
    ) -> None:
        self._files = files
        self._mirror = mirror
        self._log = log
        self._listener = _listen(*bind)
        self.address = Address(host, self._listener.getsockname()[1], secrets.token_hex(16))
        self._space = KeyValueSpace(f"convoy_{secrets.token_hex(8)}", size)
        self._gathered: list[Any] = [None] * size
        self._barrier = threading.Barrier(size)
        self._lock = threading.Lock()  # For what follows.
        self._links: dict[Link, threading.Thread] = {}
        self._closed = threading.Event()
        self.endings: list[Ending] = []  # In the order in which they came, until the links were closed.
        self.failure: Exception | None = None  # Of the driver's own part.
        self._acceptor = threading.Thread(target=self._accept, daemon=True)
        self._acceptor.start()

    def close(self, patience: float = 0) -> None:
        """Waits so long for each task's last words, and ends those that are still there."""
        with self._lock:
            threads = list(self._links.values())
        for thread in threads:
            thread.join(patience)
        self._hang_up()
        self._acceptor.join()
        self._listener.close()
        for thread in self._links.values():
            thread.join()

    def _hang_up(self) -> None:
        with self._lock:
            self._closed.set()
            for link in self._links:
                link.hang_up()
        with contextlib.suppress(OSError):
            self._listener.shutdown(socket.SHUT_RDWR)
        self._barrier.abort()
        self._space.close()

    def _accept(self) -> None:
        while not self._closed.is_set():
            try:
                link = Link(self._listener.accept()[0])
            except OSError as error:
                return self._fail(RunError(f"the driver cannot accept a task: {error}"))
            with self._lock:
                if self._closed.is_set():
                    return link.close()
                self._links[link] = threading.Thread(target=self._serve, args=(link,), daemon=True)
                self._links[link].start()
        return None

    def _fail(self, error: Exception) -> None:
        if not self._closed.is_set():
            self.failure = error
            self._hang_up()

    def _serve(self, link: Link) -> None:
        with contextlib.closing(link), contextlib.suppress(Closed, ConnectionError, threading.BrokenBarrierError):
            link.socket.settimeout(_GREETING_SECONDS)
            greeting = link.receive(_GREETING_BYTES)
            if not hmac.compare_digest(ascii(greeting.get("token")), ascii(self.address.token)):
                return
            link.socket.settimeout(None)
            if greeting["protocol"] != PROTOCOL:
                self._fail(RunError("the executors have another release of Convoy than the driver"))
            elif greeting["role"] == "task":
                self._end(self._attend(link, greeting["rank"]))
            elif request := self._space.serve(link.stream):
                self._closed.wait(_GRACE_SECONDS)  # MPI leaves it to the launcher to end the rank, though most exit.
                self._end(Ending(greeting["rank"], "an executor", RunError.status, tail=[f"MPI said: {request}"]))

    def _attend(self, link: Link, rank: int) -> Ending:
        host = "an executor"
        try:
            while True:
                match link.receive():
                    case {"host": host}:
                        self._send_files(link, rank)
                    case {"gather": value}:
                        link.send({"gathered": self._gather(rank, value)})
                    case {"log": line}:
                        self._log(line if rank == 0 else f"rank {rank} on {host}: {line}")
                    case {"file": _} as message if self._mirror:
                        link.receive_file(message, self._mirror)
                    case {"removed": name} if self._mirror:
                        inside(self._mirror, name).unlink(missing_ok=True)
                    case {"status": _} as message:
                        return Ending(rank, host, **message)
        except (Closed, threading.BrokenBarrierError):
            pass
        except OSError as error:
            self._fail(RunError(f"on the driver: {error}"))
        except Exception as error:
            self._fail(error)
        return Ending(rank, host)

    def _send_files(self, link: Link, rank: int) -> None:
        files = {f"files/{name}": path for name, path in self._files.items()}
        if rank == 0 and self._mirror:
            files |= {f"run/{name}": path for name, path in files_in(self._mirror).items()}
        for name, path in files.items():
            with path.open("rb") as file:
                link.send_file(name, file)
        link.send({})

    def _gather(self, rank: int, value: Any) -> list[Any]:
        self._gathered[rank] = value
        self._barrier.wait()
        gathered = list(self._gathered)
        self._barrier.wait()
        return gathered

    def _end(self, ending: Ending) -> None:
        with self._lock:
            if self._closed.is_set():
                return
            self.endings.append(ending)
            is_last = len(self.endings) == len(self._gathered)
        if ending.status == 0 and not is_last:
            return
        if ending.status is not None and not is_last:
            # One that leaves in silence leaves the verdict to rank 0, which may first have a checkpoint to send.
            is_orderly = ending.status == Stopped.status or (
                ending.status > 0 and not ending.output and not ending.tail
            )
            self._closed.wait(None if is_orderly and ending.rank != 0 else _GRACE_SECONDS)
        self._hang_up()
