"""A connection between a task and the driver. A message is a line of JSON, which a file's bytes may follow."""

import contextlib
import json
import os
import select
import socket
import threading
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import IO, Any

from convoy.errors import RunError

PROTOCOL = 1
_MAX_LINE = 256 << 20  # A report lists up to a million classes.
_CHUNK = 1 << 20
_CONNECT_SECONDS = 30


class Closed(Exception):  # noqa: N818
    """The other end has gone, or has called the job off."""


@dataclass(frozen=True)
class Address:
    """Where the driver listens, and the secret that admits a task. Tasks get it through Spark."""

    host: str
    port: int
    token: str


class Link:
    """One thread may receive while any others send."""

    def __init__(self, connection: socket.socket) -> None:
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        connection.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
        self.socket = connection
        self.stream = connection.makefile("rwb")
        self._sending = threading.RLock()

    @classmethod
    def connect(cls, address: Address, rank: int, role: str) -> "Link":
        try:
            link = cls(socket.create_connection((address.host, address.port), _CONNECT_SECONDS))
        except OSError as error:
            raise RunError(
                f"rank {rank} on {socket.gethostname()} cannot reach the driver at {address.host}:{address.port}: "
                f"{error}. Behind a firewall, set spark.convoy.driver.port to a port that is open"
            ) from None
        link.socket.settimeout(None)
        link.send({"token": address.token, "protocol": PROTOCOL, "rank": rank, "role": role})
        return link

    def send(self, message: dict[str, Any]) -> None:
        with self._sending:
            try:
                self.socket.sendall(json.dumps(message).encode() + b"\n", socket.MSG_NOSIGNAL)
            except OSError as error:
                raise Closed from error

    def receive(self, most_bytes: int = _MAX_LINE) -> dict[str, Any]:
        try:
            return dict(json.loads(self.stream.readline(most_bytes)))
        except (OSError, ValueError, TypeError) as error:
            raise Closed from error

    def send_file(self, name: str, file: IO[bytes]) -> None:
        size = os.fstat(file.fileno()).st_size
        with self._sending:
            self.send({"file": name, "size": size})
            try:
                whole = size == 0 or self.socket.sendfile(file, 0, size) == size
            except OSError as error:
                raise Closed from error
        if not whole:
            raise RunError(f"{name} was cut short while it was being sent")

    def receive_file(self, message: dict[str, Any], folder: Path) -> None:
        """Takes the bytes that follow the message. The file appears only when it is whole."""
        path = inside(folder, message["file"])
        path.parent.mkdir(parents=True, exist_ok=True)
        partial = path.with_name(path.name + ".convoy-partial")
        try:
            with partial.open("wb") as file:
                for done in range(0, message["size"], _CHUNK):
                    file.write(self._read(min(_CHUNK, message["size"] - done)))
                file.flush()
                os.fsync(file.fileno())
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)

    def expect_open(self) -> None:
        """For a time in which nothing is to come."""
        poller = select.poll()
        poller.register(self.socket, select.POLLIN)
        if poller.poll(0):
            raise Closed

    def hang_up(self) -> None:
        """Wakes whoever waits at either end."""
        with contextlib.suppress(OSError):
            self.socket.shutdown(socket.SHUT_RDWR)

    def close(self) -> None:
        with contextlib.suppress(OSError):
            self.stream.close()
        self.socket.close()

    def _read(self, count: int) -> bytes:
        with contextlib.suppress(OSError):
            if len(chunk := self.stream.read(count)) == count:
                return chunk
        raise Closed


def inside(folder: Path, name: str) -> Path:
    path = PurePosixPath(name)
    if path.is_absolute() or ".." in path.parts or not path.parts:
        raise RunError(f"{name!r} is no file within {folder}")
    return folder / path
