"""Times an iteration of the exact solver, and a whole fit of convoy.spark.ALS, against Spark's ALS on the same cores.

Each fit is the first in a new application, starts from a cached DataFrame, and must reach the same held-out error.
Spark's iterations are timed by its own stages, so that its reading and blocking of the ratings do not count.
"""

import argparse
import collections
import io
import multiprocessing
import os
import statistics
import sys
import tempfile
import time
from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import redirect_stderr
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from application import Application
from pyspark.ml import recommendation
from pyspark.ml.evaluation import RegressionEvaluator

from convoy.spark import ALS
from program import convoy

REG = 0.05
MOST_ERROR_DIFFERENCE = 0.02
LEAST_TO_INSTALLED, LEAST_TO_BEST, LEAST_OF_PEAK, LEAST_END_TO_END = 20, 10, 0.45, 8


@dataclass(frozen=True)
class Setting:
    """Of Spark's ALS. The defaults are its own."""

    blocks: int = 10
    is_native: bool = False

    @staticmethod
    def parse(text: str) -> "Setting":
        return Setting(int(text.removesuffix("+openblas")), text.endswith("+openblas"))

    def jvm_options(self) -> str:
        """Spark brings no native BLAS, but would find the one that this environment has for NumPy."""
        folder = f"{sys.prefix}/{'lib' if self.is_native else 'absent'}"
        return " ".join(
            f"-Ddev.ludovic.netlib.{name}.nativeLibPath={folder}/lib{name}.so.3" for name in ("blas", "lapack")
        )


@dataclass(frozen=True)
class Fit:
    seconds: float
    iteration_seconds: float
    rmse: float
    blas: str


def iteration_seconds(context: Any) -> float:
    """Each half-step is a stage, and all have one name. The first has nothing to solve."""
    tracker, store = context.statusTracker(), context._jsc.sc().statusStore()
    numbers = {stage for job in tracker.getJobIdsForGroup("fit") for stage in tracker.getJobInfo(job).stageIds}
    starts: dict[str, list[float]] = collections.defaultdict(list)
    for stage in map(store.lastStageAttempt, numbers):
        if stage.status().toString() == "COMPLETE":
            starts[stage.name()].append(stage.submissionTime().get().getTime() / 1000)
    commonest = max(starts.values(), key=len)
    halves = sorted(commonest)[1:]
    return statistics.median(later - earlier for earlier, later in zip(halves, halves[2:], strict=False))


def fit(folder: Path, args: argparse.Namespace, setting: Setting | None) -> Fit:
    """Spark's ALS with a setting, or else Convoy's."""
    os.environ["OPENBLAS_NUM_THREADS"] = "1"
    application = Application(Path(tempfile.mkdtemp(dir=folder)))
    settings = {"spark.master": f"local[{args.cores}]", "spark.driver.memory": "6g"}
    spark = application.session(settings | {"spark.driver.extraJavaOptions": (setting or Setting()).jvm_options()})
    try:
        context = spark.sparkContext
        blas = context._jvm.dev.ludovic.netlib.blas.BLAS.getInstance().getClass().getSimpleName()
        if setting and setting.is_native != (blas == "JNIBLAS"):
            raise RuntimeError(f"Spark has loaded {blas} for {setting}")
        ratings = spark.read.parquet((folder / "ratings.parquet").as_uri()).cache()
        ratings.count()
        als = recommendation.ALS().setNumBlocks(setting.blocks) if setting else ALS()
        als.setParams(rank=args.rank, regParam=REG, maxIter=args.iterations, seed=0, coldStartStrategy="drop")
        context.setJobGroup("fit", "fit")
        began = time.perf_counter()
        with redirect_stderr(io.StringIO()):
            model = als.fit(ratings)
        seconds = time.perf_counter() - began
        each = iteration_seconds(context) if setting else model.summary["seconds_per_iteration"]
        scored = model.transform(spark.read.parquet((folder / "held_out.parquet").as_uri()))
        return Fit(seconds, each, RegressionEvaluator(labelCol="rating").evaluate(scored), blas)
    finally:
        application.stop()


def fit_apart(folder: Path, args: argparse.Namespace, setting: Setting | None) -> Fit:
    """A Python process starts only one JVM."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        result = process.submit(fit, folder, args, setting).result()
    print(f"{setting or 'Convoy'}: {result}", file=sys.stderr)
    return result


def flops_of(run: dict[str, Any], rank: int) -> float:
    """Of an iteration: for each rating twice a triangle and a right side, and for each row Cholesky and two solves."""
    return float(2 * run["ratings"] * rank * (rank + 3) + (run["users"] + run["items"]) * (rank**3 / 3 + 2 * rank**2))


def report(iteration: float, of_peak: float, ours: Sequence[Fit], theirs: dict[Setting, Fit]) -> list[str]:
    """Prints the table, and returns the targets that are missed."""
    whole, rmse = statistics.median(one.seconds for one in ours), ours[0].rmse
    print("| | An iteration, s | Ratio | `fit`, s | Ratio | Held-out RMSE |\n|---|--:|--:|--:|--:|--:|")
    print(f"| Convoy | {iteration:.3f} | | {whole:.1f} | | {rmse:.4f} |")
    for setting, one in theirs.items():
        print(
            f"| Spark{' as installed' if setting == Setting() else ''}: {setting.blocks} blocks, {one.blas} "
            f"| {one.iteration_seconds:.2f} | {one.iteration_seconds / iteration:.1f} "
            f"| {one.seconds:.1f} | {one.seconds / whole:.1f} | {one.rmse:.4f} |"
        )
    targets = {}
    if theirs:
        best = min(one.iteration_seconds for one in theirs.values())
        targets[f"{LEAST_TO_BEST} times Spark's best, or {LEAST_OF_PEAK:.0%} of the peak"] = (
            best >= LEAST_TO_BEST * iteration or of_peak >= LEAST_OF_PEAK
        )
        targets[f"Spark's error within {MOST_ERROR_DIFFERENCE:.0%}, without which the times mean nothing"] = all(
            abs(rmse / one.rmse - 1) < MOST_ERROR_DIFFERENCE for one in theirs.values()
        )
    if installed := theirs.get(Setting()):
        targets[f"{LEAST_TO_INSTALLED} times Spark as installed"] = (
            installed.iteration_seconds >= LEAST_TO_INSTALLED * iteration
        )
        targets[f"{LEAST_END_TO_END} times end to end"] = installed.seconds >= LEAST_END_TO_END * whole
    return [target for target, is_met in targets.items() if not is_met]


def main() -> None:
    parser = argparse.ArgumentParser(prog="benchmarks/spark-als", description=__doc__)
    parser.add_argument("--size", type=int, default=62_000, help="users, and items (default: 62,000)")
    parser.add_argument("--ratings", type=float, default=5e6, help="to train on (default: 5 million)")
    parser.add_argument("--rank", type=int, default=64)
    parser.add_argument("--iterations", type=int, default=10, help="of each fit; at least 2")
    parser.add_argument("--cores", type=int, default=2)
    parser.add_argument(
        "--spark",
        type=Setting.parse,
        nargs="*",
        default=[Setting(), Setting(2, is_native=True)],
        metavar="BLOCKS[+openblas]",
        help="Spark's settings to time (default: 10 2+openblas). With none, only Convoy runs",
    )
    args = parser.parse_args()

    runs: list[dict[str, Any]] = []
    ours, theirs = [], {}
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        sizes = "--users", args.size, "--items", args.size, "--density", args.ratings / 0.9 / args.size**2
        convoy("als", "generate", *sizes, "--output", folder / "ratings.parquet", "--val", folder / "held_out.parquet")
        flags = "--factors", args.rank, "--reg", REG, "--iterations", args.iterations, "--threads", args.cores
        for setting in [*args.spark, None]:  # Convoy runs before, between and after Spark's fits.
            out = folder / f"run{len(runs)}"
            runs.append(convoy("als", "train", "--data", folder / "ratings.parquet", *flags, "--out", out))
            ours.append(fit_apart(folder, args, None))
            if setting:
                theirs[setting] = fit_apart(folder, args, setting)
    roofline = convoy("bench", "--net=lenet", "--batch=8", "--steps=2", "--layers", "--threads", args.cores)["roofline"]

    iteration = statistics.median(run["seconds_per_iteration"] for run in runs)
    of_peak = flops_of(runs[0], args.rank) / iteration / 1e9 / roofline["gflop_per_s"]
    missed = report(iteration, of_peak, ours, theirs)
    print(f"\n{runs[0]['ratings']} ratings. Convoy sustains {of_peak:.0%} of {roofline['gflop_per_s']:.0f} GFLOP/s.")
    if missed:
        sys.exit(f"missed: {'; '.join(missed)}")


if __name__ == "__main__":
    main()
