"""Times whole training steps of Convoy and of PyTorch in each of its modes, in turn, and prints a Markdown table."""

import argparse
import contextlib
import dataclasses
import json
import os
import subprocess
import sys
from pathlib import Path

import report
from arguments import positive
from contenders import Convoy, Job, try_modes
from program import PRECISIONS, ROOT

BATCHES = {
    "lenet": 64,
    "googlenet": 16,
    "resnet50": 16,
    "vgg16": 8,
    "cosmoflow": 1,
    "mobilenet-v2": 16,
    "cosmoflow-sc18": 1,
}


def race(job: Job, rounds: int, *, one_thread: bool) -> report.Record:
    ours = Convoy("Convoy", job)
    single = Convoy("Convoy on one thread", dataclasses.replace(job, threads=1)) if one_thread else None
    in_fp32 = Convoy("Convoy in fp32", dataclasses.replace(job, precision="fp32")) if job.precision != "fp32" else None
    with contextlib.ExitStack() as stack:
        peers, running = try_modes(ours, stack)
        for _ in range(rounds - 1):
            for contender in (*running, ours, in_fp32, single):
                if contender:
                    contender.take_turn()
    return report.describe_net(ours, peers, single, in_fp32)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="benchmarks/pytorch", description=__doc__)
    parser.add_argument("nets", nargs="*", choices=BATCHES, metavar="NET", help=f"default: {' '.join(BATCHES)}")
    parser.add_argument("--threads", type=positive, default=os.process_cpu_count(), help="default: %(default)s")
    parser.add_argument("--rounds", type=positive, default=3, help="default: %(default)s")
    parser.add_argument(
        "--precision", choices=PRECISIONS, default="fp32", help="bf16 races PyTorch's autocast, and Convoy in fp32"
    )
    parser.add_argument("--one-thread", action="store_true", help="also time Convoy on one thread")
    parser.add_argument(
        "--output",
        type=Path,
        default=ROOT / "runs" / "pytorch.json",
        help="where every round's figures go, as JSON (default: runs/pytorch.json)",
    )
    return parser.parse_args()


def main() -> None:
    args = parse_arguments()
    names = args.nets or list(BATCHES)
    check = [sys.executable, str(Path(__file__).with_name("agreement.py")), *names, f"--threads={args.threads}"]
    if subprocess.run([*check, f"--precision={args.precision}"], stdout=sys.stderr, check=False).returncode != 0:
        sys.exit("Convoy and PyTorch were not shown to compute the same, so nothing was timed")

    args.output.parent.mkdir(parents=True, exist_ok=True)
    setup = report.describe_setup(args.threads) | {"precision": args.precision}
    nets = []
    for name in names:
        job = Job(name, BATCHES[name], args.threads, args.precision)
        nets.append(race(job, args.rounds, one_thread=args.one_thread))
        args.output.write_text(json.dumps({"version": 1, **setup, "nets": nets}, indent=2) + "\n")
    print(report.markdown(setup, nets))


if __name__ == "__main__":
    main()
