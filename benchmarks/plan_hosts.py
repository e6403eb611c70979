"""Sets what `convoy plan` predicts for two hosts of one core each beside what they then do."""

import itertools
import statistics
import tempfile
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

from arguments import work_folder
from hosts import Cluster
from pinned_hosts import bench_on, joined_hosts
from program import convoy
from watched_peers import watch_ddp

JOBS = {"googlenet": 8, "resnet50": 8, "vgg16": 4}
DDP_JOBS = {"lenet": (256, 30, (0.03, 0.1, 1)), "resnet18": (8, 10, (0.2, 1, 5))}  # Batch, steps and Gbit/s.
STEPS = 4
COST_ROUNDS = 5


def record_alone(hosts: Cluster, job: Sequence[object], out: Path) -> None:
    """The other host runs the same by itself meanwhile, since the two cores of one machine slow each other."""
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda host: convoy("bench", *job, "--out", out / host.name, under=host.prefix), hosts))


class Round(NamedTuple):
    """The milliseconds of a step."""

    alone: float  # On the slower host.
    from_slower: float  # As predicted from that host's record,
    from_faster: float  # and from the other's.
    measured: float


def predict_and_measure(net: str, gbps: float, rounds: int) -> list[Round]:
    job = "--net", net, "--batch", JOBS[net]
    rounds, steps = (rounds, STEPS) if gbps >= 1 else (1, 2)  # A slow link leaves little to noise, and takes long.
    results = []
    with joined_hosts(2, gbps) as hosts, tempfile.TemporaryDirectory() as scratch:
        for turn in range(rounds):
            out = Path(scratch, str(turn))
            record_alone(hosts, [*job, "--steps", STEPS], out)
            plans = (convoy("plan", out / host.name, "--nodes", 2, "--link-gbps", gbps) for host in hosts)
            faster, slower = sorted((plan["scaling"][0]["step_ms"], plan["step_ms"]) for plan in plans)
            measured = bench_on(hosts, *job, "--steps", steps, "--out", out / "both")
            results.append(Round(*slower, faster[1], measured["step_ms"]))
    return results


def score_convoy(rates: Sequence[float], rounds: int) -> None:
    """An error is the median of the rounds' own, since the cores change their speed between rounds."""
    print("| Net | Gbit/s | Alone, ms | Measured | Error | By round | From the faster host |")
    print("|---|---:|---:|---:|---:|---|---:|")
    for net, gbps in itertools.product(JOBS, rates):
        results = predict_and_measure(net, gbps, rounds)
        alone = statistics.median(one.alone for one in results)
        step = statistics.median(one.measured for one in results)
        errors = [one.from_slower / one.measured - 1 for one in results]
        hopeful = statistics.median(one.from_faster / one.measured - 1 for one in results)
        spread = f"{min(errors):+.0%} to {max(errors):+.0%}" if len(errors) > 1 else ""
        cells = net, gbps, round(alone), round(step), f"{statistics.median(errors):+.1%}", spread, f"{hopeful:+.1%}"
        print(f"| {' | '.join(map(str, cells))} |", flush=True)


def score_ddp(keep: Path | None) -> None:
    """Each record predicts the other rates, and its own."""
    print("| Net | Recorded at Gbit/s | For | Predicted, ms | Measured | Error |\n|---|---:|---:|---:|---:|---:|")
    with work_folder(keep) as folder:
        for net, (batch, steps, rates) in DDP_JOBS.items():
            runs = {gbps: watch_ddp(folder / f"{net}-{gbps}", gbps, steps, net, batch) for gbps in rates}
            for (recorded, (folders, _)), (gbps, (_, step)) in itertools.product(runs.items(), repeat=2):
                predicted = convoy("plan", folders, "--link-gbps", gbps)["step_ms"]
                print(f"| {net} | {recorded} | {gbps} | {predicted:.0f} | {step:.0f} | {predicted / step - 1:+.1%} |")


def measure_costs() -> None:
    """A core that does nothing but sum shows what a byte costs it. Two ranks each send as many as the sum has."""
    with joined_hosts(2) as hosts:
        over_tcp = [bench_on(hosts, "--allreduce") for _ in range(COST_ROUNDS)]
    in_memory = [convoy("bench", "--allreduce", "--workers", 2) for _ in range(COST_ROUNDS)]
    for name, results in ("TCP", over_tcp), ("Shared memory", in_memory):
        print(f"{name}: {8000 / statistics.median(result['bus_gbps'] for result in results):.0f} ms a GB")
