"""Hosts of one core each on links of a given rate, and how Convoy's and PyTorch's jobs start on them."""

import itertools
from contextlib import AbstractContextManager
from typing import Any

from hosts import Cluster, cluster
from program import convoy

PORTS = itertools.count(29500)  # In namespaces of our own, all are free.


def joined_hosts(count: int, gbps: float | None = None) -> AbstractContextManager[Cluster]:
    """Without a rate, the links have no limit."""
    return cluster(count, f"{round(1000 * gbps)}mbit" if gbps else None, pinned=True)


def bench_on(hosts: Cluster, *arguments: object) -> dict[str, Any]:
    variables = [f"{name}={value}" for name, value in hosts.env.items()]
    return convoy("bench", *arguments, "--hosts", hosts.names, under=["env", *variables, *hosts[0].prefix])


def torch_ranks(hosts: Cluster) -> list[list[str]]:
    """For each host, the words that make a command its rank in a new job of torch.distributed."""
    job = [f"WORLD_SIZE={len(hosts)}", f"MASTER_ADDR={hosts[0].address}", f"MASTER_PORT={next(PORTS)}"]
    return [
        [*host.prefix, "env", *job, f"RANK={i}", f"GLOO_SOCKET_IFNAME={host.interface}"] for i, host in enumerate(hosts)
    ]
