"""Hosts of one core each on links of a given rate, and how Convoy's and PyTorch's jobs start on them."""

import itertools
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from hosts import Cluster, cluster
from program import convoy

PORTS = itertools.count(29500)  # In namespaces of our own, all are free.


@contextmanager
def joined_hosts(count: int, gbps: float | None = None) -> Iterator[Cluster]:
    """Without a rate, the links have no limit.

    A real link lets no burst pass, so the shaper's is kept to 2 ms of the rate. But it must hold TCP's segments of
    64 kB, or the host's one core would do the work of a NIC and of the switch for each packet.
    """
    with cluster(count, pinned=True) as hosts:
        for host in hosts:
            if gbps:
                host.limit(f"{round(1000 * gbps)}mbit", burst_kb=min(256, max(72, round(256 * gbps))))
        yield hosts


def bench_on(hosts: Cluster, *arguments: object) -> dict[str, Any]:
    variables = [f"{name}={value}" for name, value in hosts.env.items()]
    return convoy("bench", *arguments, "--hosts", hosts.names, under=["env", *variables, *hosts[0].prefix])


def torch_ranks(hosts: Cluster) -> list[list[str]]:
    """For each host, the words that make a command its rank in a new job of torch.distributed."""
    job = [f"WORLD_SIZE={len(hosts)}", f"MASTER_ADDR={hosts[0].address}", f"MASTER_PORT={next(PORTS)}"]
    return [
        [*host.prefix, "env", *job, f"RANK={i}", f"GLOO_SOCKET_IFNAME={host.interface}"] for i, host in enumerate(hosts)
    ]
