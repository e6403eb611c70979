"""Scores `convoy plan` against published tables, against two hosts, and against PyTorch DDP on two hosts."""

import argparse
from collections.abc import Callable
from pathlib import Path

from arguments import positive
from plan_hosts import measure_costs, score_convoy, score_ddp
from plan_published import calibrate, score


def main() -> None:
    parts: dict[str, Callable[[], None]] = {
        "published": score,
        "hosts": lambda: score_convoy(args.gbps, args.rounds),
        "ddp": lambda: score_ddp(args.keep),
        "calibrate": calibrate,
        "costs": measure_costs,
    }
    parser = argparse.ArgumentParser(prog="benchmarks/planning", description=__doc__)
    parser.add_argument(
        "parts", nargs="*", choices=parts, help="default: the first three; the others give the constants"
    )
    parser.add_argument("--gbps", type=float, nargs="+", default=[0.1, 1, 5], help="default: %(default)s")
    parser.add_argument("--rounds", type=positive, default=5, help="default: %(default)s")
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="leave DDP's records there")
    args = parser.parse_args()
    for part in args.parts or list(parts)[:3]:
        parts[part]()
        print()


if __name__ == "__main__":
    main()
