"""Trains LeNet on Fashion-MNIST at a small batch, and at 16 times that with warm-up and LARS, for the same epochs.

Exits with 1 if the large batch ends more than one point behind.
"""

import argparse
import math
import statistics
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

from arguments import fashion_mnist_flags
from program import convoy

MARGIN = 1.0  # Points of accuracy.
TUNING_SEED = 0  # The reported seeds follow it.
COMMON = ("lr_policy=cosine", "momentum=0.9", "weight_decay=0.0005", "test_interval=1000000000")


@dataclass(frozen=True)
class Recipe:
    name: str
    batch: int
    rate: float
    fields: tuple[str, ...] = ()


SMALL = Recipe("SGD", 64, 0.03, ("warmup_epochs=0.5",))
LARGE = Recipe("LARS, warm-up", 1024, 0.5, ("type=LARS", "trust_coefficient=0.02", "warmup_epochs=1"))


def accuracy(recipe: Recipe, rate: float, seed: int, args: argparse.Namespace) -> float:
    """On the test images after the last epoch, in percent; NaN if the run diverged."""
    job = ["--net", "lenet", "--mean", 73, "--std", 90, "--epochs", args.epochs, "--global-batch", recipe.batch]
    job += fashion_mnist_flags(args.folder)
    job += [f"--set={field}" for field in (*COMMON, *recipe.fields, f"base_lr={rate}")]
    with tempfile.TemporaryDirectory() as out:
        result = convoy("train", *job, "--seed", seed, "--threads", args.threads, "--out", out, may_diverge=True)
    return math.nan if "error" in result else 100 * float(result["test"]["accuracy"])


def tune(args: argparse.Namespace) -> None:
    print("| Recipe | Global batch | Rate | Accuracy, % |\n|---|---:|---:|---:|")
    for recipe in SMALL, LARGE:
        for rate in recipe.rate / 2, recipe.rate, recipe.rate * 2:
            score = accuracy(recipe, rate, TUNING_SEED, args)
            print(f"| {recipe.name} | {recipe.batch} | {rate} | {score:.2f} |", flush=True)


def compare(args: argparse.Namespace) -> None:
    print("| Recipe | Global batch | Rate | Accuracy by seed, % | Mean |\n|---|---:|---:|---|---:|")
    means = {}
    for recipe in SMALL, LARGE:
        scores = [accuracy(recipe, recipe.rate, TUNING_SEED + 1 + i, args) for i in range(args.seeds)]
        means[recipe] = statistics.mean(scores)
        by_seed = ", ".join(f"{score:.2f}" for score in scores)
        print(f"| {recipe.name} | {recipe.batch} | {recipe.rate} | {by_seed} | {means[recipe]:.2f} |", flush=True)
    gap = means[SMALL] - means[LARGE]
    if math.isnan(gap):
        sys.exit("a run diverged")
    if gap > MARGIN:
        sys.exit(f"the large batch is {gap:.2f} points behind")


def main() -> None:
    parser = argparse.ArgumentParser(prog="benchmarks/large-batch", description=__doc__)
    parser.add_argument(
        "folder",
        nargs="?",
        type=Path,
        default=Path("/usr/share/datasets/fashion-mnist"),
        help="where Fashion-MNIST's four gzipped IDX files are (default: Debian's dataset-fashion-mnist)",
    )
    parser.add_argument("--epochs", type=float, default=5, help="default: %(default)s")
    parser.add_argument("--seeds", type=int, default=2, help="default: %(default)s")
    parser.add_argument("--threads", type=int, default=1, help="default: %(default)s")
    parser.add_argument("--tune", action="store_true", help="try each recipe at half and twice its rate instead")
    args = parser.parse_args()
    (tune if args.tune else compare)(args)


if __name__ == "__main__":
    main()
