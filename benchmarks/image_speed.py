"""Times Convoy's image loader beside PyTorch's, and ResNet-50 on JPEG files beside synthetic data, all in turn."""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from importlib import metadata
from pathlib import Path

import report
import torch_images
from arguments import positive
from contenders import Job
from photos import write_photos
from program import ROOT, convoy
from traces import median_step_ms, steps_of

NET = "resnet50"
BATCH = 16
LOADER_ROUNDS = 5
WARM_UP_STEPS = 2  # As in `convoy bench`.


def loader_ms(folder: Path, phase: str, seed: int) -> float:
    command = [ROOT / "build/release/bin/loader_benchmark", NET, folder, phase, BATCH, seed]
    return float(subprocess.run(list(map(str, command)), stdout=subprocess.PIPE, check=True).stdout)


def synthetic_step_ms(job: Job, steps: int, seed: int) -> float:
    return float(convoy("bench", *job.flags(), "--steps", steps, "--seed", seed)["step_ms"])


def real_step_ms(job: Job, steps: int, folder: Path, seed: int) -> float:
    """The median step after the warm-up, from the trace of a run."""
    with tempfile.TemporaryDirectory() as out:
        length = f"max_iter={WARM_UP_STEPS + steps}"
        convoy("train", *job.flags(), "--data", folder, "--set", length, "--seed", seed, "--out", out)
        return median_step_ms(steps_of(Path(out))[WARM_UP_STEPS:])


def race(name: str, rounds: int, ours: Callable[[int], float], theirs: Callable[[int], float]) -> report.Record:
    """Each contender takes the round's number as its seed, and gives milliseconds."""
    turns = []
    for seed in range(rounds):
        turns.append((ours(seed), theirs(seed)))
        print(f"{name}: {turns[-1][0]:.4g} ms against {turns[-1][1]:.4g} ms", file=sys.stderr)
    first, second = map(statistics.median, zip(*turns, strict=True))
    return {"name": name, "ms": first, "against_ms": second, "ratio": first / second, "rounds": turns}


def table(heads: str, races: list[report.Record]) -> str:
    rows = [f"| {race['name']} | {race['ms']:.4g} | {race['against_ms']:.4g} | {race['ratio']:.2f} |" for race in races]
    return "\n".join([f"| {heads} | Ratio |", "| --- | ---: | ---: | ---: |", *rows])


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="benchmarks/images", description=__doc__)
    parser.add_argument("--images", type=positive, default=256, help="default: %(default)s")
    parser.add_argument("--threads", type=positive, default=os.process_cpu_count(), help="to train on (default: all)")
    parser.add_argument("--rounds", type=positive, default=2, help="of training (default: %(default)s)")
    parser.add_argument("--steps", type=positive, default=3, help="timed in each round (default: %(default)s)")
    parser.add_argument(
        "--output",
        type=Path,
        default=ROOT / "runs" / "images.json",
        help="where every round's figures go, as JSON (default: runs/images.json)",
    )
    return parser.parse_args()


def main() -> None:
    args = parse_arguments()
    job = Job(NET, BATCH, args.threads)
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        kilobytes = statistics.mean(file.stat().st_size for file in write_photos(folder, args.images)) / 1000
        loading = [
            race(
                phase,
                LOADER_ROUNDS,
                partial(loader_ms, folder, phase),
                partial(torch_images.milliseconds_per_image, folder, phase, BATCH),
            )
            for phase in ("train", "test")
        ]
        training = race(
            f"{NET}, batch {BATCH}",
            args.rounds,
            partial(real_step_ms, job, args.steps, folder),
            partial(synthetic_step_ms, job, args.steps),
        )

    setup = report.describe_setup(args.threads) | {"pillow": metadata.version("pillow"), "image_kb": kilobytes}
    args.output.parent.mkdir(parents=True, exist_ok=True)
    args.output.write_text(
        json.dumps({"version": 1, **setup, "loading": loading, "training": training}, indent=2) + "\n"
    )
    print(f"{setup['cpu']}; Convoy {setup['convoy']}, PyTorch {setup['pytorch']}, Pillow {setup['pillow']}.")
    print(f"{args.images} JPEG files of {kilobytes:.0f} KB on average. Median milliseconds.\n")
    print(table("CPU time for an image | Convoy | DataLoader and Pillow", loading), end="\n\n")
    print(table(f"A step on {args.threads} thread(s) | JPEG files | Synthetic data", [training]))


if __name__ == "__main__":
    main()
