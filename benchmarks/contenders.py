"""The programs that are timed, behind one interface.

This process must not import PyTorch: on Linux a child's peak memory starts from its parent's.
"""

import contextlib
import json
import os
import statistics
import subprocess
import sys
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, override

from program import convoy

TORCH_MODES = {
    "eager": [],
    "channels_last": ["--channels-last"],
    "compile": ["--compile"],
    "compile+channels_last": ["--compile", "--channels-last"],
}
TURN_SECONDS = 2.0
MIN_STEPS = 2
BEHIND = 0.85  # A mode below this share of the best one's speed in the first round takes no more turns.
# PyTorch allocates its tensors anew in each step. Without huge pages, a third of its time can go to page faults.
TORCH_HUGE_PAGES = os.environ.get("THP_MEM_ALLOC_ENABLE", "1")
# A heap that never shrinks has no page faults at all, but takes more memory. The fastest mode is tried with it too.
KEPT_HEAP = "fastest, kept heap"
KEPT_HEAP_SETTINGS = {
    "THP_MEM_ALLOC_ENABLE": "0",
    "GLIBC_TUNABLES": "glibc.malloc.mmap_max=0:glibc.malloc.trim_threshold=68719476736:glibc.malloc.hugetlb=1",
}


def torch_environment(threads: int) -> dict[str, str]:
    prefix = Path(sys.prefix)
    return os.environ | {
        "PATH": f"{prefix / 'bin'}{os.pathsep}{os.environ['PATH']}",
        "CXX": str(prefix / "bin" / "g++"),
        "OMP_NUM_THREADS": str(threads),
        "THP_MEM_ALLOC_ENABLE": TORCH_HUGE_PAGES,
        "TORCHINDUCTOR_CACHE_DIR": str(prefix.parent / "torch-compile"),
    }


@dataclass(frozen=True)
class Job:
    net: str
    batch: int
    threads: int
    precision: str = "fp32"

    def flags(self) -> list[str]:
        sizes = ["--batch", str(self.batch), "--threads", str(self.threads)]
        return ["--net", self.net, *sizes, "--precision", self.precision]


class Contender(ABC):
    """One way to train one net, and its speed in each round so far. It takes its first turn when it is made."""

    def __init__(self, name: str, job: Job) -> None:
        self.name = name
        self.job = job
        self.speeds: list[float] = []
        self.peak_rss_mb = 0.0

        first = self.run(MIN_STEPS)
        self.parameters: int = first["parameters"]
        self._steps = max(MIN_STEPS, round(1000 * TURN_SECONDS / first["step_ms"]))
        self._note(first if self._steps == MIN_STEPS else self.run(self._steps))

    @abstractmethod
    def run(self, steps: int) -> dict[str, Any]:
        """Times whole training steps after a warm-up, and returns what `convoy bench` does: the median step."""

    def take_turn(self) -> None:
        self._note(self.run(self._steps))

    def _note(self, result: dict[str, Any]) -> None:
        self.speeds.append(result["samples_per_s"])
        self.peak_rss_mb = max(self.peak_rss_mb, result["peak_rss_mb"])
        print(f"{self.job.net}: {self.name}: {self.speeds[-1]:.4g} samples/s", file=sys.stderr)

    @property
    def speed(self) -> float:
        return statistics.median(self.speeds)


class Convoy(Contender):
    """A new process for each turn."""

    def __init__(self, name: str, job: Job) -> None:
        self.first_steps: list[float] = []  # Seconds from each process's start to the end of its first step.
        super().__init__(name, job)

    @override
    def run(self, steps: int) -> dict[str, Any]:
        result = convoy("bench", *self.job.flags(), "--steps", steps)
        self.first_steps.append(result["first_step_s"])
        return result


class PyTorch(Contender):
    """Processes that sleep between their turns, and so compile only once. `ranks` has the words that start each."""

    def __init__(
        self, name: str, job: Job, flags: Sequence[str], *, keep_heap: bool, ranks: Sequence[Sequence[str]]
    ) -> None:
        self.flags = flags
        self.keeps_heap = keep_heap
        environment = torch_environment(job.threads) | (KEPT_HEAP_SETTINGS if keep_heap else {})
        command = [sys.executable, str(Path(__file__).with_name("torch_worker.py")), *job.flags(), *flags]
        self._workers = [
            subprocess.Popen(
                [*words, *command], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, env=environment
            )
            for words in ranks
        ]
        super().__init__(name, job)

    @override
    def run(self, steps: int) -> dict[str, Any]:
        for worker in self._workers:
            with contextlib.suppress(BrokenPipeError):  # A worker that has died gives no answer either.
                print(steps, file=worker.stdin, flush=True)
        answers: list[dict[str, Any]] = []
        for worker in self._workers:
            if not (answer := worker.stdout and worker.stdout.readline()):
                sys.exit(f"{self.job.net}: PyTorch's {self.name} mode ended with status {worker.wait()}")
            answers.append(json.loads(answer))
        return answers[0]

    def close(self) -> None:
        for worker in self._workers:
            if worker.stdin:
                with contextlib.suppress(BrokenPipeError):
                    worker.stdin.close()
        for worker in self._workers:
            worker.wait()


def try_modes(
    ours: Contender, stack: contextlib.ExitStack, ranks: Callable[[], Sequence[Sequence[str]]] = lambda: [[]]
) -> tuple[list[PyTorch], list[PyTorch]]:
    """Gives each of PyTorch's modes its first turn. Returns them all, and those that are fast enough for more."""
    job = ours.job
    peers: list[PyTorch] = []
    running: list[PyTorch] = []
    for mode in (*TORCH_MODES, KEPT_HEAP):
        flags = max(peers, key=lambda other: other.speed).flags if mode == KEPT_HEAP else TORCH_MODES[mode]
        peer = PyTorch(mode, job, flags, keep_heap=mode == KEPT_HEAP, ranks=ranks())
        stack.callback(peer.close)
        if peer.parameters != ours.parameters:
            sys.exit(f"{job.net} has {ours.parameters} parameters in Convoy, but {peer.parameters} in PyTorch")
        peers.append(peer)
        running.append(peer)
        best = max(other.speed for other in running)
        for slow in [other for other in running if other.speed < BEHIND * best]:
            slow.close()  # At once, since each holds gigabytes.
            running.remove(slow)
    return peers, running
