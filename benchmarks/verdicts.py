"""Plants causes of slowness in real runs, and scores what `convoy report` says of them and promises."""

import argparse
import statistics
import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from arguments import work_folder
from pinned_hosts import joined_hosts
from plantings import Job
from program import convoy

type Plant = Callable[[Job], object]


@dataclass
class Case:
    name: str
    plant: Plant
    bottleneck: str
    cause: str
    straggler: int | None = None


def both(first: Plant, second: Plant) -> Plant:
    return lambda job: (first(job), second(job))


def link(mbit: int) -> Plant:
    return partial(Job.slow_link, mbit=mbit)


def causes() -> Iterator[Case]:
    for batch in 128, 256, 512:
        yield Case(f"none, batch {batch}", partial(Job.nothing, batch=batch), "compute", "compute")
    for mbit in 200, 100, 50:
        yield Case(f"link of {mbit} Mbit/s", link(mbit), "network", "link")
    for reads in 5000, 2500, 1000:
        yield Case(f"disk of {reads} reads/s", partial(Job.slow_storage, reads_a_second=reads), "storage", "read")
    for side in 128, 256, 512:
        yield Case(f"JPEGs of {side} pixels a side", partial(Job.heavy_decoding, side=side), "input", "decode")
    for rank, cores in (1, 0.6), (0, 0.4), (1, 0.2):
        plant = partial(Job.slow_rank, rank=rank, cores=cores)
        yield Case(f"rank {rank} on {cores} cores", plant, "straggler", "laggard", rank)
    for cores in 1.3, 0.8, 0.4:
        yield Case(f"quota of {cores} cores for both", partial(Job.cpu_quota, cores=cores), "compute", "quota")
    for mib in 32, 16, 6:
        yield Case(f"{mib} MiB of memory to spare", partial(Job.memory_pressure, spare_mib=mib), "memory", "paging")


def others() -> Iterator[Case]:
    yield Case("one host", Job.one_host, "compute", "compute")
    yield Case("one host, quota of 1.2 cores", both(Job.one_host, lambda job: job.cpu_quota(1.2)), "compute", "quota")
    yield Case("one host, 16 MiB to spare", both(Job.one_host, lambda job: job.memory_pressure(16)), "memory", "paging")
    yield Case("neighbours on both hosts", lambda job: job.neighbours(0, 1), "compute", "contention")
    yield Case("a neighbour on one host", lambda job: job.neighbours(1), "straggler", "laggard", 1)
    for seconds, every in (0.03, 0.04), (0.5, 0.5), (2, 2):
        plant = partial(Job.stopped_rank, rank=1, seconds=seconds, every=every)
        yield Case(f"rank 1 stopped for {seconds} s after each {every} s", plant, "straggler", "laggard", 1)
    yield Case("the disk stalls once for 1.5 s", lambda job: job.stalling_storage(1.5), "storage", "read")
    yield Case("checkpoints to a disk of 5 MiB/s", lambda job: job.slow_checkpoints(5), "storage", "checkpoints")
    yield Case("a test every 5 steps", lambda job: job.frequent_tests(5), "compute", "tests")
    yield Case("100 Mbit/s, and large JPEGs", both(link(100), lambda job: job.heavy_decoding(128)), "network", "link")
    yield Case(
        "1 Gbit/s, and a slow rank", both(link(1000), lambda job: job.slow_rank(0, 0.25)), "straggler", "laggard", 0
    )


def promising() -> Iterator[tuple[str, Plant]]:
    for mbit in 300, 150, 50:
        yield f"link of {mbit} Mbit/s", link(mbit)
    resnet = {"--net": "resnet18", "--batch": 2, "--size": 224}
    yield (
        "ResNet-18 at 500 Mbit/s",
        both(link(500), both(lambda job: job.heavy_decoding(256), lambda job: job.flags.update(resnet))),
    )
    yield "checkpoints to a disk of 5 MiB/s", lambda job: job.slow_checkpoints(5)
    yield "a test every 10 steps", lambda job: job.frequent_tests(10)


@dataclass
class Trials:
    folder: Path
    seconds: float
    only: str

    def run(self, name: str, plant: Plant, more: str = "") -> tuple[float, dict[str, Any]]:
        """The run's samples a second, and its report."""
        stem = "".join(letter if letter.isalnum() else "-" for letter in f"{name} {more}")
        out = Path(tempfile.mkdtemp(prefix=stem, dir=self.folder))
        with joined_hosts(2) as hosts, ExitStack() as stack:
            job = Job(hosts, self.folder, stack)
            plant(job)
            speed = job.run(out, self.seconds, more)
        return speed, convoy("report", out)

    def score(self, cases: Iterator[Case]) -> None:
        usual, _ = self.run("usual", lambda _job: None)
        print("| Planted | Slowdown | Verdict | Cause | Share | Straggler | Right |\n|---|---:|---|---|---:|---:|---|")
        marks = []
        for case in (case for case in cases if self.only in case.name):
            speed, report = self.run(case.name, case.plant)
            verdict, straggler = report["findings"][0], report["straggler"]
            marks.append(
                (report["bottleneck"], verdict["cause"], straggler) == (case.bottleneck, case.cause, case.straggler)
            )
            named = "" if straggler is None else straggler
            said = f"{report['bottleneck']} | {verdict['cause']} | {verdict['share']:.0%} | {named}"
            print(f"| {case.name} | {usual / speed:.2f} | {said} | {'yes' if marks[-1] else 'NO'} |", flush=True)
        print(f"\n{sum(marks)} of {len(marks)} are right.\n")

    def apply_promises(self, rounds: int) -> None:
        print("| Planted | Flag | Promised | Measured | Error |\n|---|---|---:|---:|---:|")
        for name, plant in (case for case in promising() if self.only in case[0]):
            promised, measured, flag = [], [], ""
            for _ in range(rounds):
                before, report = self.run(name, plant)
                if gain := next((finding["gain"] for finding in report["findings"] if finding["gain"]), None):
                    flag = gain["flag"]
                    promised.append(gain["speedup"])
                    measured.append(self.run(name, plant, flag)[0] / before)
            if not promised:
                print(f"| {name} | none was promised | | | |")
                continue
            said, found = statistics.median(promised), statistics.median(measured)
            print(f"| {name} | `{flag}` | {said:.2f} | {found:.2f} | {said / found - 1:+.0%} |", flush=True)


def main() -> None:
    parts = ("causes", "others", "gains")
    parser = argparse.ArgumentParser(prog="benchmarks/verdicts", description=__doc__)
    parser.add_argument("parts", nargs="*", choices=parts, metavar="PART", help=f"default: {' '.join(parts)}")
    parser.add_argument("--seconds", type=float, default=5, help="of a run; thrice for a gain (default: %(default)s)")
    parser.add_argument("--rounds", type=int, default=1, help="of each gain (default: %(default)s)")
    parser.add_argument("--only", default="", metavar="TEXT", help="only plantings whose names have this")
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="leave the runs there")
    args = parser.parse_args()

    with work_folder(args.keep) as folder:
        trials = Trials(folder, args.seconds, args.only)
        for part in args.parts or parts:
            if part == "gains":
                replace(trials, seconds=3 * args.seconds).apply_promises(args.rounds)
            else:
                trials.score(causes() if part == "causes" else others())


if __name__ == "__main__":
    main()
