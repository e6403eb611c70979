"""The time for which training stands still at a checkpoint of ResNet-50, as the run's trace has it."""

import os
import statistics
import tempfile
import time
from pathlib import Path

import h5py
import numpy as np

from program import convoy
from traces import steps_of

BATCH = 4
INTERVAL = 3  # Steps enough for a write to end before the next.
CHECKPOINTS = 6


def seconds_to_write(content: bytes, path: Path) -> float:
    began = time.perf_counter()
    with path.open("wb") as file:
        file.write(content)
        file.flush()
        os.fsync(file.fileno())
    return time.perf_counter() - began


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        with h5py.File(folder / "data.h5", "w") as file:
            file["data"] = np.random.default_rng(0).normal(size=(BATCH, 3, 224, 224)).astype("f4")
            file["label"] = np.arange(BATCH, dtype="f4")
        fields = ["base_lr=1e-6", f"snapshot={INTERVAL}", f"max_iter={INTERVAL * CHECKPOINTS + 1}"]
        flags = ["--classes", 1000, "--batch", BATCH, "--threads", 1, *(f"--set={field}" for field in fields)]
        convoy("train", "--net", "resnet50", "--data", folder / "data.h5", "--out", folder / "run", *flags)

        first, *later = (step["checkpoint"] for step in steps_of(folder / "run")[INTERVAL::INTERVAL])
        content = max(folder.glob("run/checkpoints/*.safetensors")).read_bytes()
        plain = statistics.median(seconds_to_write(content, folder / f"plain-{i}") for i in range(3))

    print(f"a checkpoint has {len(content) / 2**20:.0f} MiB; only to write and sync those takes {1000 * plain:.0f} ms")
    print(f"the first stalls the step for {1000 * first:.0f} ms, and later ones for", end=" ")
    print(f"{1000 * statistics.median(later):.0f} ms ({1000 * min(later):.0f} to {1000 * max(later):.0f})")


if __name__ == "__main__":
    main()
