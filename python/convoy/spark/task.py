"""What a barrier task does: it spools its rows, runs one rank of the engine, and keeps the driver informed."""

import contextlib
import json
import os
import re
import select
import shutil
import socket
import subprocess
import tempfile
from collections import deque
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, Any

from convoy import _engine
from convoy.errors import Error, RunError
from convoy.spark import hadoop
from convoy.spark.link import Address, Closed, Link
from convoy.spark.mirror import Mirror
from convoy.spark.spool import Table, spool

_POLL_MILLISECONDS = 200
_COPIES = 2  # The engine unpacks the spool beside it, for random access.


@dataclass(frozen=True)
class Shipped:
    """An argument that names files of the driver's, which each task has a copy of."""

    names: Sequence[str]


@dataclass(frozen=True)
class Plan:
    """One attempt at a job, as every task gets it."""

    address: Address
    size: int
    arguments: Sequence[str | Shipped | Table]
    variables: dict[str, str] = field(default_factory=dict)
    mirror: str | None = None  # The driver's path, for messages.
    storage: dict[str, str] = field(default_factory=dict, repr=False)  # Hadoop's settings, with any secrets.


def run_task(plan: Plan, rank: int, gpus: Sequence[str] = (), batches: Iterable[Any] = ()) -> None:
    """Failures go to the driver, and are not raised: Spark would bury them in a stack trace."""
    with contextlib.suppress(Closed), contextlib.closing(Link.connect(plan.address, rank, "task")) as link:
        try:
            with tempfile.TemporaryDirectory(prefix="convoy-", dir=_roomiest_folder()) as folder:
                ending = _Task(plan, rank, link, Path(folder).absolute()).run(gpus, batches)
        except Closed:
            raise
        except Exception as error:
            message = f"rank {rank} on {socket.gethostname()}: {error if isinstance(error, Error) else repr(error)}"
            verdict = {"error": {"kind": "run", "message": message, "final": True}}
            ending = {"status": RunError.status, "output": json.dumps(verdict)}
        link.send(ending)


def _local_folders() -> list[Path]:
    named = os.environ.get("SPARK_LOCAL_DIRS", "").split(",")
    return [Path(folder).absolute() for folder in named if os.access(folder, os.W_OK)] or [Path(tempfile.gettempdir())]


def _roomiest_folder() -> Path:
    return max(_local_folders(), key=lambda folder: shutil.disk_usage(folder).free)


def stage_folder() -> Path:
    """For the cache of remote data. All of the application's tasks on this host choose the same, however full it is."""
    # An executor's own folders lie in the application's.
    shared = [folder.parent if folder.name.startswith("blockmgr-") else folder for folder in _local_folders()]
    return max(shared, key=lambda folder: (shutil.disk_usage(folder).total, folder))


class _Task:
    def __init__(self, plan: Plan, rank: int, link: Link, folder: Path) -> None:
        self._plan = plan
        self._rank = rank
        self._link = link
        self._folder = folder
        self._tables = [argument for argument in plan.arguments if isinstance(argument, Table)]
        host = socket.gethostname()
        link.send({"host": host})
        while message := link.receive():
            link.receive_file(message, folder)
        places = self._gather([host, folder.stat().st_dev, str(folder)])
        self._ranks_on_host = sum(place[0] == host for place in places)
        self._ranks_on_disk = [other for other, place in enumerate(places) if place[:2] == places[rank][:2]]
        self._out = f"{places[0][2]}/run"  # Only rank 0 uses it, but all must name the same.

    def run(self, gpus: Sequence[str], batches: Iterable[Any]) -> dict[str, Any]:
        self._expect_space()
        self._gather()
        with contextlib.ExitStack() as stack:
            # They have no names, so they vanish however this process ends.
            spools = [stack.enter_context(tempfile.TemporaryFile(dir=self._folder)) for _ in self._tables]
            spool(batches, self._tables, spools, self._link.expect_open)
            self._gather()  # MPI does not wait long for a rank to start.
            output = stack.enter_context(tempfile.TemporaryFile(dir=self._folder))
            mirror = Mirror(Path(self._out), self._link) if self._plan.mirror and self._rank == 0 else None
            process = stack.enter_context(self._start(spools, gpus, output))
            stack.callback(_engine.kill, process)
            tail = self._watch(process, mirror)
            if mirror:
                mirror.send()
            output.seek(0)
            printed = self._as_driver_knows(output.read().decode(errors="replace"), in_json=True)
            return {"status": process.returncode, "output": printed, "tail": tail}

    def _gather(self, value: object = None) -> list[Any]:
        self._link.send({"gather": value})
        return list(self._link.receive()["gathered"])

    def _expect_space(self) -> None:
        needed = _COPIES * sum(table.bytes[rank] for table in self._tables for rank in self._ranks_on_disk)
        if needed > (free := shutil.disk_usage(self._folder).free):
            raise RunError(
                f"the rows of {len(self._ranks_on_disk)} rank(s) need {needed / 2**20:.0f} MiB in "
                f"{self._folder.parent}, which has {free / 2**20:.0f} MiB free. Use more hosts, or put spark.local.dir "
                "(on YARN, yarn.nodemanager.local-dirs) on a larger disk"
            )

    def _start(self, spools: Sequence[IO[bytes]], gpus: Sequence[str], output: IO[bytes]) -> "subprocess.Popen[bytes]":
        words = []
        for argument in self._plan.arguments:
            if isinstance(argument, Table):
                words.append(f"share:/proc/self/fd/{spools[argument.index].fileno()}")
            elif isinstance(argument, Shipped):
                words.append(",".join(str(self._folder / "files" / name) for name in argument.names))
            else:
                words.append(argument)
        if self._plan.mirror:
            words.append(f"--out={self._out}")
        variables = self._plan.variables | {"TMPDIR": str(self._folder)}
        variables["CONVOY_STAGE_DIR"] = os.environ.get("CONVOY_STAGE_DIR") or str(stage_folder())
        variables |= hadoop.configure(self._plan.storage, self._folder / "hadoop")
        if gpus:
            variables["CUDA_VISIBLE_DEVICES"] = ",".join(gpus)
        with contextlib.closing(Link.connect(self._plan.address, self._rank, "pmi")) as pmi:
            place = {"PMI_FD": pmi.socket.fileno(), "PMI_RANK": self._rank, "PMI_SIZE": self._plan.size}
            place["MPI_LOCALNRANKS"] = self._ranks_on_host
            return _engine.start(
                words,
                variables | {name: str(number) for name, number in place.items()},
                stdout=output,
                stderr=subprocess.PIPE,
                pass_fds=[pmi.socket.fileno(), *(file.fileno() for file in spools)],
            )

    def _watch(self, process: "subprocess.Popen[bytes]", mirror: Mirror | None) -> list[str]:
        """Passes on what the engine says until it ends, and returns the last of that."""
        assert process.stderr
        poller = select.poll()
        poller.register(process.stderr, select.POLLIN)
        poller.register(self._link.socket, select.POLLIN)
        tail: deque[str] = deque(maxlen=_engine.TAIL_LINES)
        rest = b""
        while True:
            has_news = poller.poll(_POLL_MILLISECONDS)
            self._link.expect_open()
            if mirror:
                mirror.follow()
            if not has_news:
                continue
            chunk = os.read(process.stderr.fileno(), 1 << 16)
            *lines, rest = (rest + (chunk or b"\n")).split(b"\n")
            for line in filter(None, lines):
                tail.append(self._as_driver_knows(line.decode(errors="replace")))
                self._link.send({"log": tail[-1]})
            if not chunk:
                process.wait()
                return list(tail)

    def _as_driver_knows(self, text: str, in_json: bool = False) -> str:
        """Paths in the tasks' folders mean nothing to the user."""
        if mirror := self._plan.mirror:
            text = text.replace(self._out, json.dumps(mirror)[1:-1] if in_json else mirror)
        text = text.replace(f"{self._folder}/hadoop", "Spark's configuration")
        return re.sub(r"(share:)?/proc/self/fd/\d+", "DataFrame", text.replace(f"{self._folder}/files/", ""))
