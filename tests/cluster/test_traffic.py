"""What crosses the link between hosts, by the link's own counters."""

import pytest

from small_job import assert_close, train, write_job

STEPS = 10
WARM_UP = 2


def bytes_per_parameter(convoy, hosts, *flags):
    """What the first host sends in a step of `bench`."""
    before = hosts[0].sent()
    result = convoy("bench", "--steps", STEPS, "--threads", 1, "--hosts", hosts.names, *flags, under=hosts[0].prefix)
    return (hosts[0].sent() - before) / (STEPS + WARM_UP) / result["parameters"]


@pytest.mark.parametrize(
    ("count", "workers", "compression", "least"),
    [(2, 2, "none", 4), (2, 2, "fp16", 2), (3, 3, "bf16", 2 * 4 / 3), (2, 4, "none", 4), (2, 3, "fp16", 2)],
)
def test_each_gradient_leaves_a_host_once_however_many_ranks_it_has(
    convoy, make_hosts, count, workers, compression, least
):
    flags = ["--net", "lenet", "--batch", 4, "--workers", workers, "--compress", compression]
    assert least <= bytes_per_parameter(convoy, make_hosts(count), *flags) < 1.08 * least


def test_wide_layers_send_their_factors(convoy, make_hosts):
    """AlexNet has 96% of its parameters in three inner products."""
    assert 0.15 < bytes_per_parameter(convoy, make_hosts(2), "--net", "alexnet", "--batch", 1) < 0.2


def test_uneven_hosts_match_one_rank(convoy, tmp_path, make_hosts):
    hosts = make_hosts(3)
    write_job(tmp_path)
    convoy(*train("one"), "--global-batch", 12)
    convoy(*train("many"), "--global-batch", 12, "--hosts", "node0:1,node1:3,node2:2", under=hosts[0].prefix)
    assert_close(tmp_path / "many", tmp_path / "one")


def test_scaling_fills_the_hosts_in_order(convoy, make_hosts):
    hosts = make_hosts(2)
    flags = ["--net", "lenet", "--batch", 2, "--steps", 1, "--scaling", "2,4", "--hosts", hosts.names]
    assert [row["workers"] for row in convoy("bench", *flags, under=hosts[0].prefix)["scaling"]] == [2, 4]
    assert 1 < hosts[1].sent() / (3 * 4 * 431080) < 1.5  # The three steps of the larger job alone.
