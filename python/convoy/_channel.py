"""An engine that keeps a model loaded. src/cli/serve.cpp is the other end, and describes the messages."""

import json
import os
import socket
import struct
import subprocess
import weakref
from collections.abc import Sequence
from typing import Any

import pyarrow as pa

from convoy import _engine
from convoy.errors import InputError, RunError

PROTOCOL = 1
_LENGTHS = struct.Struct("=QQ")


def _end(process: "subprocess.Popen[bytes]", connection: socket.socket, owner: int) -> None:
    connection.close()
    if os.getpid() == owner:
        _engine.kill(process)
    if process.stdout:
        process.stdout.close()


class Channel:
    """The engine ends with close(), when this object is collected, or when this process dies."""

    def __init__(self, flags: Sequence[str]) -> None:
        self._owner = os.getpid()
        self._socket, theirs = socket.socketpair()
        with theirs:
            self._process = _engine.start(
                ["serve", *flags],
                {"CONVOY_CHANNEL": str(theirs.fileno())},
                outlives_thread=True,
                stdout=subprocess.PIPE,
                pass_fds=[theirs.fileno()],
            )
        self.close = weakref.finalize(self, _end, self._process, self._socket, self._owner)
        self.description, _ = self._exchange()
        if (version := self.description.get("protocol")) != PROTOCOL:
            self.close()
            raise RunError(
                f"the engine {_engine.program()} speaks protocol {version}, and this package {PROTOCOL}; "
                "install both from one release"
            )

    @property
    def is_open(self) -> bool:
        """In a forked child it is not, since parent and child would take each other's answers."""
        return self.close.alive and self._owner == os.getpid()

    def ask(self, samples: Any, blobs: Sequence[str], ranks: bool) -> Any:
        """Takes a record batch, and returns one: see Service::answer."""
        sink = pa.BufferOutputStream()
        with pa.ipc.new_stream(sink, samples.schema) as writer:
            writer.write_batch(samples)
        header = json.dumps({"blobs": list(blobs), "ranks": ranks}).encode()
        stream = sink.getvalue()
        answer, results = self._exchange(_LENGTHS.pack(len(header), stream.size) + header, stream)
        if "refusal" in answer:
            raise InputError(answer["refusal"])
        return pa.ipc.open_stream(results).read_next_batch()

    def _exchange(self, *request: Any) -> tuple[dict[str, Any], bytearray]:
        try:
            try:
                for part in request:
                    self._socket.sendall(part, socket.MSG_NOSIGNAL)
                header, stream = (self._receive(length) for length in _LENGTHS.unpack(self._receive(_LENGTHS.size)))
                return json.loads(header), stream
            except ConnectionError:
                output, _ = self._process.communicate()
            _engine.conclude(self._process.returncode, output.decode())
            raise RunError("the engine ended without an answer")
        except BaseException:
            self.close()  # Half a message may be under way.
            raise

    def _receive(self, length: int) -> bytearray:
        received = bytearray(length)
        rest = memoryview(received)
        while rest:
            count = self._socket.recv_into(rest)
            if count == 0:
                raise ConnectionResetError
            rest = rest[count:]
        return received
