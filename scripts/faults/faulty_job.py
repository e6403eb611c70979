"""The job that faults are injected into: how to start it, watch it and compare what it leaves."""

import json
import os
import struct
import subprocess
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from hosts import Cluster

DATA = Path(__file__).resolve().parents[2] / "examples/fashion-mnist/data"
RANKS = 3
ITERATIONS = 200
TIMEOUT = 3  # Convoy's --timeout.
DEADLINE = 120  # Seconds after which a wait counts as a hang.

SOLVER = f"""net: "net.prototxt" max_iter: {ITERATIONS} display: 1 average_loss: 7 test_interval: 25 test_iter: 4
base_lr: 0.02 lr_policy: "poly" power: 1 momentum: 0.9 weight_decay: 0.001 snapshot: 20 snapshot_prefix: "run/caffe"
"""
NET = """name: "faulty"
layer { name: "in" type: "Data" top: "data" top: "label" include { phase: TRAIN }
        data_param { source: "data/train-images-idx3-ubyte.gz" batch_size: 4 }
        transform_param { scale: 0.004 crop_size: 24 mirror: true } }
layer { name: "in" type: "Data" top: "data" top: "label" include { phase: TEST }
        data_param { source: "data/t10k-images-idx3-ubyte.gz" batch_size: 25 }
        transform_param { scale: 0.004 crop_size: 24 } }
layer { name: "conv" type: "Convolution" bottom: "data" top: "conv"
        convolution_param { num_output: 8 kernel_size: 4 stride: 2 weight_filler { type: "xavier" } } }
layer { name: "norm" type: "BatchNorm" bottom: "conv" top: "conv" }
layer { name: "relu" type: "ReLU" bottom: "conv" top: "conv" }
layer { name: "hidden" type: "InnerProduct" bottom: "conv" top: "hidden"
        inner_product_param { num_output: 32 weight_filler { type: "xavier" } } }
layer { name: "drop" type: "Dropout" bottom: "hidden" top: "hidden" dropout_param { dropout_ratio: 0.2 } }
layer { name: "score" type: "InnerProduct" bottom: "hidden" top: "score"
        inner_product_param { num_output: 10 weight_filler { type: "xavier" } } }
layer { name: "loss" type: "SoftmaxWithLoss" bottom: "score" bottom: "label" top: "loss" }
"""


class BrokenPromiseError(Exception):
    """Convoy did not do what docs/faults.md says."""


def expect(condition: object, otherwise: str) -> None:
    if not condition:
        raise BrokenPromiseError(otherwise)


def wait_until(condition: Callable[[], object], otherwise: str, pause: float = 0.01, limit: float = DEADLINE) -> None:
    deadline = time.monotonic() + limit
    while not condition():
        expect(time.monotonic() < deadline, otherwise)
        time.sleep(pause)


def states(pid: int) -> set[str]:
    """Of its living threads, as `ps` abbreviates them."""
    found = set()
    with suppress(OSError):
        for thread in Path(f"/proc/{pid}/task").iterdir():
            with suppress(OSError):
                found.add((thread / "stat").read_text().rpartition(")")[2].split()[0])
    return found - {"Z", "X"}


def timeless_events(data: bytes) -> list[bytes]:
    """TensorBoard's records, each without its frame and the wall time that it begins with."""
    records, start = [], 0
    while start < len(data):
        (length,) = struct.unpack_from("<Q", data, start)
        records.append(data[start + 21 : start + 12 + length])
        start += length + 16
    return records


class Job:
    """One run in `folder`/run, which may be started several times."""

    def __init__(self, folder: Path, hosts: Cluster) -> None:
        self.folder = folder
        self.hosts = hosts
        self.run = folder / "run"
        self.run.mkdir(parents=True)
        (folder / "solver.prototxt").write_text(SOLVER)
        (folder / "net.prototxt").write_text(NET)
        (folder / "data").symlink_to(DATA)
        self.launcher: subprocess.Popen[bytes]

    def start(self) -> None:
        words = [*self.hosts[0].prefix, os.environ["CONVOY_PROGRAM"], "train", "solver.prototxt", "--out", "run"]
        words += ["--hosts", self.hosts.names, "--workers", str(RANKS), "--threads", "1", "--timeout", str(TIMEOUT)]
        words += ["--checkpoint-seconds", "0.1", "--json"]
        with (self.folder / "result").open("wb") as result, (self.folder / "log").open("ab") as log:
            self.launcher = subprocess.Popen(
                words,
                cwd=self.folder,
                env=os.environ | self.hosts.env,
                stdin=subprocess.DEVNULL,
                stdout=result,
                stderr=log,
                start_new_session=True,
            )

    def has_ended(self) -> bool:
        return self.launcher.poll() is not None

    def wait(self) -> int:
        wait_until(self.has_ended, "the job hangs")
        return self.launcher.returncode

    def result(self) -> dict[str, Any]:
        return dict(json.loads((self.folder / "result").read_text()))

    def log(self) -> str:
        return (self.folder / "log").read_text(errors="replace")

    def rank(self, number: int) -> int | None:
        with suppress(LookupError):
            return self.hosts.rank(number)
        return None

    def ranks(self) -> list[int]:
        return [pid for number in range(RANKS) if (pid := self.rank(number))]

    def agent(self, host: int) -> int | None:
        for pid in self.hosts[host].processes():
            with suppress(OSError):
                if Path(f"/proc/{pid}/cmdline").read_bytes().split(b"\0")[1:2] == [b"agent"]:
                    return pid
        return None

    def iteration(self) -> int:
        """The last that was logged, or zero."""
        with suppress(OSError):
            return (self.run / "metrics.jsonl").read_bytes().count(b'"rate"')
        return 0

    def checkpoint_names(self) -> list[str]:
        with suppress(OSError):
            return [file.name for file in (self.run / "checkpoints").iterdir()]
        return []

    def committed(self) -> list[int]:
        """The steps of its checkpoints, in order."""
        return sorted(int(name[5:14]) for name in self.checkpoint_names() if name.endswith(".json"))

    def is_writing_checkpoint(self) -> bool:
        """Whether there is a file of a step beyond the last manifest."""
        names = [name for name in self.checkpoint_names() if name.startswith("step-")]
        return bool(names) and max(names)[:14] + ".json" not in names

    def outcome(self) -> dict[str, object]:
        """All that must not depend on faults."""
        patterns = ["model.*", "best.*", "deploy.*", "metrics.*", "caffe_*.caffemodel", "caffe_*.solverstate"]
        found: dict[str, object] = {file.name: file.read_bytes() for name in patterns for file in self.run.glob(name)}
        found["events"] = timeless_events((self.run / "events.out.tfevents.convoy").read_bytes())
        return found | {key: self.result()[key] for key in ("loss", "test", "metrics", "best")}
