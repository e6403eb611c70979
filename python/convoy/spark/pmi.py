"""The launcher's side of PMI-1, by which MPI's ranks find each other: a key-value store and a barrier.

A request and its answer are each one line of KEY=VALUE words.
"""

import threading
from io import BufferedIOBase

_MAX_LINE = 4096


class KeyValueSpace:
    """Of one job. Each rank is served by a thread of its own."""

    def __init__(self, name: str, size: int) -> None:
        self._name = name  # MPI names its shared memory after it.
        self._size = size
        self._values: dict[str, str] = {}
        self._barrier = threading.Barrier(size)

    def serve(self, stream: BufferedIOBase) -> str | None:
        """Answers one rank until it has gone. Returns a request that has no answer, as "abort" has none."""
        while line := stream.readline(_MAX_LINE):
            words = (word.partition("=") for word in line.decode("latin-1").split())
            if (answer := self._answer({key: value for key, _, value in words})) is None:
                return line.decode("latin-1").strip()
            stream.write(f"cmd={answer}\n".encode("latin-1"))
            stream.flush()
        return None

    def close(self) -> None:
        """Those who wait in the barrier get a BrokenBarrierError."""
        self._barrier.abort()

    def _answer(self, request: dict[str, str]) -> str | None:
        match request:
            case {"cmd": "init"}:
                return "response_to_init pmi_version=1 pmi_subversion=1 rc=0"
            case {"cmd": "get_maxes"}:
                return "maxes kvsname_max=256 keylen_max=64 vallen_max=1024 rc=0"
            case {"cmd": "get_appnum"}:
                return "appnum appnum=0 rc=0"
            case {"cmd": "get_universe_size"}:
                return f"universe_size size={self._size} rc=0"
            case {"cmd": "get_my_kvsname"}:
                return f"my_kvsname kvsname={self._name} rc=0"
            case {"cmd": "put", "key": key, "value": value}:
                self._values[key] = value
                return "put_result rc=0"
            case {"cmd": "get", "key": key} if key in self._values:
                return f"get_result rc=0 value={self._values[key]}"
            case {"cmd": "get"}:  # Without PMI_process_mapping, ranks compare the names of their hosts.
                return "get_result rc=-1 msg=no_such_key"
            case {"cmd": "barrier_in"}:
                self._barrier.wait()
                return "barrier_out rc=0"
            case {"cmd": "finalize"}:
                return "finalize_ack rc=0"
        return None
