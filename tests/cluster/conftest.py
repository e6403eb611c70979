"""Fixtures for tests on several hosts."""

import os
from collections.abc import Callable, Iterator
from contextlib import ExitStack

import pytest

from hadoop import hdfs, yarn  # noqa: F401  (Fixtures.)
from hosts import Cluster, cluster, why_unavailable
from packages import dist  # noqa: F401
from slurm import Slurm, find_daemon, slurm_cluster
from stores import in_hdfs, in_s3, proxy, remote, seaweed, stage  # noqa: F401

collect_ignore = ["on_spark"]  # test_spark.py runs those, with a Python that has Spark.


def unavailable(reason: str) -> None:
    """Skips the test, but fails it in CI, where nobody would notice a skip."""
    (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(reason)


@pytest.fixture(scope="session")
def namespaces() -> None:
    if reason := why_unavailable():
        unavailable(reason)


@pytest.fixture
def make_hosts(namespaces: None, monkeypatch: pytest.MonkeyPatch) -> Iterator[Callable[..., Cluster]]:
    """Takes the arguments of `cluster`. Then `convoy(..., "--hosts", hosts.names, under=hosts[0].prefix)` works."""
    with ExitStack() as stack:

        def make(count: int, rate: str | None = None, pinned: bool = False) -> Cluster:
            hosts = stack.enter_context(cluster(count, rate, pinned))
            for name, value in hosts.env.items():
                monkeypatch.setenv(name, value)
            return hosts

        yield make


@pytest.fixture(scope="session")
def slurm(namespaces: None, tmp_path_factory: pytest.TempPathFactory) -> Iterator[Slurm]:
    """`convoy(..., under=slurm.srun(nodes=1, ranks=2))`, or `slurm("sbatch", script)`."""
    if not (find_daemon("slurmctld") and find_daemon("slurmd")):
        unavailable("Slurm is not installed; Debian's package is slurm-wlm")
    with slurm_cluster(tmp_path_factory.mktemp("slurm")) as running:
        yield running
