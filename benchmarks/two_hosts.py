"""Times training on two hosts of one core each beside PyTorch DDP on Gloo, and sums on two and three hosts."""

import argparse
import contextlib
import statistics
import subprocess
import sys
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, override

from arguments import positive
from contenders import Contender, Job, PyTorch, try_modes
from hosts import Cluster
from pinned_hosts import PORTS, bench_on, joined_hosts, torch_ranks
from program import convoy

NETS = ("resnet50", "vgg16")
MIN_STEPS = 5  # The hosts' speeds drift apart from step to step, which a median of two would not show.


class Connected(Contender):
    def __init__(self, job: Job, hosts: Cluster, compression: str) -> None:
        self._hosts = hosts
        self._compression = compression
        super().__init__("Convoy" if compression == "none" else f"Convoy, --compress {compression}", job)

    @override
    def run(self, steps: int) -> dict[str, Any]:
        steps = max(steps, MIN_STEPS)
        before = self._hosts[0].sent()
        result = bench_on(self._hosts, *self.job.flags(), "--steps", steps, "--compress", self._compression)
        # Shared memory would leave the link all but idle. Wide layers send their factors, and so far fewer bytes.
        sent = self._hosts[0].sent() - before
        if sent < steps * result["parameters"] / 20:
            sys.exit("the gradients did not cross the link")
        self.bytes_per_sample = sent / (steps + max(2, steps // 10)) / result["global_batch"]  # With the warm-up.
        return result


class Unconnected(Contender):
    """A run of one rank on each host, at the same time. Their speeds are added."""

    def __init__(self, job: Job, hosts: Cluster, name: str = "Convoy, unconnected") -> None:
        self._hosts = hosts
        super().__init__(name, job)

    @override
    def run(self, steps: int) -> dict[str, Any]:
        words = ["bench", *self.job.flags(), "--steps", max(steps, MIN_STEPS)]
        with ThreadPoolExecutor() as pool:
            results = list(pool.map(lambda host: convoy(*words, under=host.prefix), self._hosts))
        return results[0] | {"samples_per_s": sum(result["samples_per_s"] for result in results)}


class BesideAStream(Unconnected):
    """The same, while plain TCP carries the gradients' bytes at the pace of `connected`: the kernel's own cost."""

    def __init__(self, job: Job, hosts: Cluster, connected: Connected) -> None:
        self._connected = connected
        super().__init__(job, hosts, "Convoy, unconnected beside a TCP stream")

    @override
    def run(self, steps: int) -> dict[str, Any]:
        rate = self._connected.bytes_per_sample * self._connected.speeds[-1]
        words = [sys.executable, Path(__file__).with_name("plain_stream.py"), self._hosts[0].address, next(PORTS), rate]
        with contextlib.ExitStack() as stack:
            for host, flags in zip(self._hosts, (["--listen"], []), strict=True):
                stream = subprocess.Popen([*host.prefix, *map(str, words), *flags], stderr=subprocess.DEVNULL)
                stack.enter_context(stream)
                stack.callback(stream.kill)
            before = self._hosts[0].sent()
            result = super().run(steps)
        timed_seconds = max(steps, MIN_STEPS) * result["step_ms"] / 1000
        if self._hosts[0].sent() - before < rate * timed_seconds / 2:
            sys.exit("the stream did not cross the link")
        return result


def race(job: Job, hosts: Cluster, rounds: int) -> Iterator[str]:
    free, connected = Unconnected(job, hosts), Connected(job, hosts, "none")
    ours = [free, connected, Connected(job, hosts, "fp16"), BesideAStream(job, hosts, connected)]
    with contextlib.ExitStack() as stack:
        peers, running = try_modes(free, stack, lambda: torch_ranks(hosts))
        best, *others = sorted(running, key=lambda peer: peer.speed, reverse=True)
        for other in others:
            other.close()  # With VGG-16 each holds up to 7 GB, and all of them would not fit beside Convoy.
        flags = [*best.flags, "--fp16"]
        hooked = PyTorch("fastest, fp16 hook", job, flags, keep_heap=best.keeps_heap, ranks=torch_ranks(hosts))
        stack.callback(hooked.close)
        for _ in range(rounds - 1):
            for contender in (best, hooked, *ours):
                contender.take_turn()

    fastest = max(peer.speed for peer in peers)
    for contender in (*ours, *peers, hooked):
        name = contender.name if contender in ours else f"DDP, {contender.name}"
        of_unconnected = statistics.median(
            own / alone for own, alone in zip(contender.speeds, free.speeds, strict=False)
        )
        each = ", ".join(f"{speed:.3g}" for speed in contender.speeds)
        ratios = f"{contender.speed / fastest:.2f} | {of_unconnected:.0%}"
        yield f"| {job.net} | {name} | {contender.speed:.3g} | {each} | {ratios} |"


def time_sums(count: int, gbps: float) -> str:
    with joined_hosts(count, gbps) as hosts:
        smallest, *_, largest = bench_on(hosts, "--allreduce")["allreduce"]
    speed = largest["bus_gbps"]
    return f"| {count} | {smallest['latency_us']:.0f} | {largest['bytes'] >> 20} | {speed:.3f} | {speed / gbps:.1%} |"


def main() -> None:
    parser = argparse.ArgumentParser(prog="benchmarks/two-hosts", description=__doc__)
    parser.add_argument("nets", nargs="*", metavar="NET", help=f"default: {' '.join(NETS)}")
    parser.add_argument("--batch", type=positive, default=8, help="on each host (default: %(default)s)")
    parser.add_argument("--gbps", type=float, default=1, help="the link's rate (default: %(default)s)")
    parser.add_argument("--rounds", type=positive, default=3, help="default: %(default)s")
    args = parser.parse_args()

    print("| Hosts | 4 bytes, µs | MiB | Bus Gbit/s | Of the link |\n|---:|---:|---:|---:|---:|")
    for count in 2, 3:
        print(time_sums(count, args.gbps), flush=True)
    print("\n| Net | Contender | Samples/s | By round | Against DDP | Of unconnected |\n|---|---|---:|---|---:|---:|")
    with joined_hosts(2, args.gbps) as hosts:
        for net in args.nets or NETS:
            print(*race(Job(net, args.batch, threads=1), hosts, args.rounds), sep="\n", flush=True)


if __name__ == "__main__":
    main()
