"""Times training under Spark against --workers on the same cores, and against TorchDistributor on the same DataFrame.

The rows are Fashion-MNIST as JPEG files. Every contender has one thread in each of its ranks, and must learn.
"""

import argparse
import io
import logging
import math
import os
import re
import statistics
import sys
import tempfile
from collections.abc import Callable
from contextlib import redirect_stderr
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from application import Application
from PIL import Image
from pyspark.ml.torch.distributor import TorchDistributor

import convoy
import idx
from contenders import torch_environment
from convoy.options import TrainOptions
from convoy.spark import Trainer
from program import ROOT

CLASSES = 10
RATE = 0.01
SPARK, WORKERS = "Spark", "--workers"
LEAST_SHARE_OF_WORKERS, LEAST_RATIO_TO_TORCH = 0.9, 1.5


@dataclass(frozen=True)
class Job:
    net: str
    mode: str  # Pillow's.
    size: int
    batch: int
    steps: int  # Convoy's. PyTorch makes half as many.
    compiles: bool  # Whether torch.compile makes it faster.


JOBS = {
    "lenet": Job("lenet", "L", size=28, batch=64, steps=600, compiles=False),
    "resnet18": Job("resnet18", "RGB", size=64, batch=32, steps=30, compiles=True),
}


def photographs(job: Job, count: int) -> tuple[list[bytes], list[int]]:
    images, labels = idx.read_split(ROOT / "examples/fashion-mnist/data", "train")
    files = []
    for pixels in images[:count]:
        file = io.BytesIO()
        Image.fromarray(pixels).resize((job.size, job.size)).convert(job.mode).save(file, "JPEG")
        files.append(file.getvalue())
    return files, labels[:count].tolist()


def torch_rank(*arguments: Any) -> dict[str, float]:
    from torch_distributor import train  # The driver has no need of PyTorch.

    return train(*arguments)


def contenders(spark: Any, job: Job, workers: int, rows: int) -> dict[str, Callable[[], dict[str, Any]]]:
    data = photographs(job, rows)
    frame = spark.createDataFrame(list(zip(*data, strict=True)), "content binary, label int").repartition(workers)
    fields = {"max_iter": job.steps, "base_lr": RATE, "lr_policy": "fixed", "average_loss": max(1, job.steps // 4)}
    shared: TrainOptions = {"net": job.net, "batch": job.batch, "classes": CLASSES, "shuffle": "shard"}
    shared |= {"size": job.size, "resize": "stretch", "augment": "none"}

    def with_parameters(train: Callable[[], convoy.Run | None]) -> dict[str, Any]:
        with redirect_stderr(io.StringIO()) as said:
            run = train()
        counted = re.search(r"(\d+) parameters", said.getvalue())
        assert run
        assert counted
        return run.report | {"parameters": int(counted[1])}

    def on_spark() -> convoy.Run | None:
        model = Trainer(inputCol="content", numWorkers=workers, solverFields=fields, **shared).fit(frame)
        return model.summary  # type: ignore[no-any-return]

    def on_workers() -> convoy.Run:
        with tempfile.TemporaryDirectory() as out:
            own: TrainOptions = {"workers": workers, "threads": 1, "set": fields, "out": out}
            return convoy.train(data=data, **(shared | own))

    def on_torch(compiled: bool) -> dict[str, Any]:
        distributor = TorchDistributor(num_processes=workers, local_mode=False, use_gpu=False)
        distributor.logger.setLevel(logging.WARNING)
        settings = job.net, CLASSES, job.batch, max(1, job.steps // 2), RATE, compiled
        return dict(distributor._train_on_dataframe(torch_rank, frame, *settings))

    return {
        SPARK: lambda: with_parameters(on_spark),
        WORKERS: lambda: with_parameters(on_workers),
        "TorchDistributor": lambda: on_torch(False),
    } | ({"TorchDistributor, compiled": lambda: on_torch(True)} if job.compiles else {})


def race(runners: dict[str, Callable[[], dict[str, Any]]], rounds: int) -> dict[str, float]:
    """The median speed of each. After the first round, only PyTorch's faster mode goes on."""
    speeds: dict[str, list[float]] = {name: [] for name in runners}
    parameters = set()
    for _ in range(rounds):
        for name in speeds:
            result = runners[name]()
            parameters.add(result["parameters"])
            print(f"  {name}: {result['samples_per_s']:.1f} samples/s, loss {result['loss']:.3f}", file=sys.stderr)
            if len(parameters) > 1:
                sys.exit(f"the nets differ: they have {sorted(parameters)} parameters")
            if not result["loss"] < 0.95 * math.log(CLASSES):
                sys.exit(f"{name} has learned nothing, so its speed means nothing")
            speeds[name].append(result["samples_per_s"])
        fastest = max(speeds.keys() - {SPARK, WORKERS}, key=lambda name: speeds[name])
        speeds = {name: speeds[name] for name in (SPARK, WORKERS, fastest)}
    return {name: statistics.median(values) for name, values in speeds.items()}


def main() -> None:
    parser = argparse.ArgumentParser(prog="benchmarks/spark", description=__doc__)
    parser.add_argument("nets", nargs="*", choices=JOBS, metavar="NET", help=f"of {', '.join(JOBS)} (default: all)")
    parser.add_argument("--workers", type=int, default=2, help="ranks, and executors (default: 2)")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--rows", type=int, default=2048)
    parser.add_argument("--steps", type=int, help="in place of each net's own")
    parser.add_argument("--size", type=int, help="likewise")
    args = parser.parse_args()

    lines = [
        "| Net | Spark | `--workers` | Ratio | TorchDistributor | Its mode | Ratio |",
        "|---|--:|--:|--:|--:|---|--:|",
    ]
    missed = False
    with tempfile.TemporaryDirectory() as folder:
        os.environ.update(torch_environment(threads=1), GLOO_SOCKET_IFNAME="lo")
        application = Application(Path(folder), args.workers)
        os.environ["PYTHONPATH"] += f"{os.pathsep}{ROOT / 'benchmarks'}"
        try:
            for name in args.nets or JOBS:
                job = replace(JOBS[name], steps=args.steps or JOBS[name].steps, size=args.size or JOBS[name].size)
                print(name, file=sys.stderr)
                speeds = race(contenders(application.session(), job, args.workers, args.rows), args.rounds)
                (_, spark), (_, workers), (mode, torch) = speeds.items()
                missed |= spark < LEAST_SHARE_OF_WORKERS * workers or spark < LEAST_RATIO_TO_TORCH * torch
                lines.append(
                    f"| `{name}` | {spark:.1f} | {workers:.1f} | {spark / workers:.2f} | {torch:.1f} | "
                    f"{mode.partition(', ')[2] or 'eager'} | {spark / torch:.2f} |"
                )
        finally:
            application.stop()
    print("\n".join(lines))
    if missed:
        sys.exit(f"the targets are ratios of {LEAST_SHARE_OF_WORKERS} and {LEAST_RATIO_TO_TORCH}, and one is missed")


if __name__ == "__main__":
    main()
