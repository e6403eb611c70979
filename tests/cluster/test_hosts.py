"""`--hosts` on separate hosts: the link is really used, the right network is chosen, and faults are named."""

import json
import os
import signal
import time
from pathlib import Path

import pytest

from hosts import SUBNET
from processes import (
    await_line,
    await_training,
    bound_addresses,
    is_alive,
    is_stopped,
    open_files,
    stat_of,
    variables_of,
)
from runner import DEADLINE, error_of, parse, wait_until
from small_job import assert_close, train, write_job

ENDLESS = [*train(max_iter=10**9, test_interval=0, display=0), "--json"]
STEPS = 3
BENCH = ["bench", "--net", "lenet", "--batch", 2, "--steps", STEPS]


@pytest.fixture(autouse=True)
def _small_job(tmp_path):
    write_job(tmp_path)


def least_bytes(result) -> int:
    """Each of two hosts must send as much as the gradients in every step."""
    return STEPS * 4 * result["parameters"]


def add_second_network(hosts, subnet: str) -> None:
    hosts[0].configure(f"ip link add left type veth peer name right netns {hosts[1].pid}")
    for number, (host, name) in enumerate(zip(hosts, ["left", "right"], strict=True), 1):
        host.configure(f"ip address add {subnet.format(number)} dev {name}", f"ip link set {name} up")
    hosts[0].await_up("left")
    hosts[1].await_up("right")


def test_ranks_on_three_hosts_match_one_rank(convoy, tmp_path, make_hosts):
    hosts = make_hosts(3)
    convoy(*train("one"), "--global-batch", 12)
    result = convoy(*train(), "--global-batch", 12, "--hosts", "node0,node1:2,10.77.0.3", under=hosts[0].prefix)
    assert (result["workers"], result["transport"]) == (4, "tcp")
    assert json.loads((tmp_path / "run/run.json").read_text())["hosts"] == ["node0", "node1", "node1", "10.77.0.3"]
    assert_close(tmp_path / "run", tmp_path / "one")
    assert hosts.processes() == []


@pytest.mark.parametrize("launcher", ["--hosts", "mpiexec"])
def test_gradients_cross_the_link_and_not_a_bridge_for_containers(convoy, make_hosts, launcher):
    hosts = make_hosts(2, rate="1gbit")
    for number, host in enumerate(hosts, 1):
        host.configure(
            "ip link add docker0 type veth peer name container",
            f"ip address add 10.1.0.{number}/16 dev docker0",
            "ip link set docker0 up",
            "ip link set container up",
        )
        host.await_up("docker0")
    flags = ["--hosts", hosts.names] if launcher == "--hosts" else []
    under = [] if flags else hosts.mpiexec()
    done = convoy.run(*BENCH, *flags, "--json", under=[*hosts[0].prefix, *under])
    assert "link   tcp over eth0 10.77.0.1 on node0, eth1 10.77.0.2 on node1\n" in done.stderr
    result = parse(done.stdout)
    assert all(host.sent() > least_bytes(result) for host in hosts)
    assert result["threads"] == convoy(*BENCH, under=hosts[0].prefix)["threads"]  # Each host has its own budget.


@pytest.mark.parametrize(
    ("address", "network"), [("10.88.0.{}/24", "10.88.0.0/16"), ("fd77::{}/64 nodad", "fd77::/16")]
)
def test_a_subnet_chooses_the_network(convoy, make_hosts, address, network):
    hosts = make_hosts(2)
    add_second_network(hosts, address)
    result = convoy(*BENCH, "--hosts", hosts.names, "--network", network)
    assert hosts[0].sent("left") > least_bytes(result) > 100 * hosts[0].sent()


@pytest.mark.parametrize("transport", ["auto", "tcp"])
def test_one_host_keeps_to_itself(convoy, make_hosts, transport):
    (host,) = make_hosts(1)
    result = convoy(*BENCH, "--hosts", "node0:2", "--transport", transport)
    assert (host.sent("lo") > 2 * least_bytes(result)) == (transport == "tcp")
    assert host.sent() < 10_000


def test_only_the_chosen_network_has_ports(convoy, make_hosts):
    hosts = make_hosts(2)
    add_second_network(hosts, "10.88.0.{}/24")
    with convoy.started(*ENDLESS, "--hosts", hosts.names, "--network", SUBNET, under=hosts[0].prefix) as job:
        await_training(job)
        assert set().union(*map(bound_addresses, hosts.processes())) == {host.address for host in hosts}


def test_hosts_that_will_not_do_are_named(convoy, tmp_path, make_hosts, monkeypatch):
    hosts = make_hosts(2)
    message = convoy.fails(*train(), "--hosts", hosts.names, "--network", "eth0")
    assert message.startswith("node1 has no interface for --network eth0; it has lo 127.0.0.1/8, eth1 10.77.0.2/24")
    message = convoy.fails(*train(), "--hosts", "node1,node7", status=1, under=hosts[0].prefix)
    assert message.startswith("cannot start ranks on node7 from node0: ssh: Could not resolve hostname node7")
    monkeypatch.setenv("CONVOY_SSH", str(tmp_path / "absent"))
    assert "absent: No such file" in convoy.fails(*train(), "--hosts", "node1", status=1)
    (tmp_path / "mute").write_text("echo Connecting >&2; exec cat 3>&1 >/dev/null")
    monkeypatch.setenv("CONVOY_SSH", "sh mute")
    assert "no answer for 5 s, after: Connecting" in convoy.fails(
        *train(), "--hosts", "node1", "--timeout", 1, status=1
    )
    wait_until(lambda: not hosts.processes())


def test_an_ssh_that_is_killed_at_the_first_start_is_tried_again(convoy, tmp_path, make_hosts, monkeypatch):
    hosts = make_hosts(1)
    (tmp_path / "once").write_text(f'mkdir tried 2>/dev/null && kill -9 $$; exec {hosts.ssh} "$@"')
    monkeypatch.setenv("CONVOY_SSH", "sh once")
    assert convoy(*train(), "--hosts", "node0")["restarts"] == 1


def test_arguments_and_variables_arrive_as_they_are(convoy, tmp_path, make_hosts):
    hosts = make_hosts(1)
    awkward = 'it\'s "$HOME" `id` \\\n*\udcff'
    variables = ["env", "AWS_PROFILE=a b;c", "EDITOR=ours"]
    arguments = ["train", "solver.prototxt", "--out", awkward, "--set", "max_iter=1000000000", "--hosts", "node0"]
    with convoy.started(*arguments, under=variables) as job:
        await_training(job)
        given = variables_of(hosts.rank(0))
    assert (given["AWS_PROFILE"], given.get("EDITOR")) == ("a b;c", None)
    assert (tmp_path / awkward / "run.json").exists()
    wait_until(lambda: not hosts.processes())


@pytest.mark.parametrize(
    ("rank", "number", "timeout", "words"),
    [
        (1, signal.SIGKILL, 10 * DEADLINE, "rank 1 on node1 died of signal 9"),
        (0, signal.SIGSTOP, 2, "nothing has come from rank 0 on node0 for 2 s"),
    ],
)
def test_a_dead_or_frozen_rank_is_named(convoy, make_hosts, rank, number, timeout, words):
    hosts = make_hosts(2)
    with convoy.started(*ENDLESS, "--hosts", hosts.names, "--max-restarts", 0, "--timeout", timeout) as job:
        await_training(job)
        os.kill(hosts.rank(rank), number)
        assert error_of(job).startswith(words)
    assert hosts.processes() == []


@pytest.mark.parametrize(
    ("count", "cut", "words"),
    [
        (2, 1, "between node0 (eth0 10.77.0.1) and node1 (eth1 10.77.0.2)"),
        (3, 0, "has cut off rank 0 on node0"),
        (3, 2, "has cut off rank 2 on node2"),
    ],
)
def test_a_partition_is_named_and_outlived(convoy, make_hosts, count, cut, words):
    hosts = make_hosts(count)
    with convoy.started(*ENDLESS, "--hosts", hosts.names, "--timeout", 2) as job:
        await_training(job)
        hosts[cut].partition()
        assert words in await_line(job, "note: the network")
        hosts[cut].heal()
        await_training(job)
        job.terminate()
        assert job.wait(DEADLINE) == 75
    assert hosts.processes() == []


def test_hosts_that_cannot_connect_are_both_named(convoy, make_hosts):
    hosts = make_hosts(2)
    hosts[1].partition()
    with convoy.started(*BENCH, "--hosts", hosts.names, "--timeout", 2, "--json") as job:

        def shared_memory() -> list[Path]:
            return [Path(file) for pid in hosts.processes() for file in open_files(pid) if "/mpich_shm_" in file]

        wait_until(lambda: len(shared_memory()) == 2)
        files = shared_memory()
        assert "cannot connect between node0 (eth0 10.77.0.1) and node1 (eth1 10.77.0.2)" in error_of(job)
    assert not any(file.exists() for file in files)


def test_ctrl_z_suspends_other_hosts_too(convoy, make_hosts):
    hosts = make_hosts(2)
    arguments = [*ENDLESS, "--hosts", hosts.names, "--timeout", 1]
    with convoy.started(*arguments, process_group=0) as job:
        await_training(job)
        os.killpg(job.pid, signal.SIGTSTP)
        wait_until(lambda: all(map(is_stopped, [job.pid, hosts.rank(0), hosts.rank(1)])))
        time.sleep(5)  # Longer than an agent waits for a silent supervisor.
        os.killpg(job.pid, signal.SIGCONT)
        wait_until(lambda: not is_stopped(hosts.rank(1)))
        os.killpg(job.pid, signal.SIGINT)
        assert parse(job.communicate(timeout=DEADLINE)[0])["restarts"] == 0


def test_a_frozen_agent_and_its_ranks_are_gone_before_a_restart(convoy, tmp_path, make_hosts, monkeypatch):
    """As with a shared ssh connection, the end of this ssh means nothing to the agent."""
    hosts = make_hosts(1)
    (tmp_path / "ssh").write_text(f'exec 3<&0\n({hosts.ssh} "$@" <&3; :) &\nwait\n')
    monkeypatch.setenv("CONVOY_SSH", f"sh {tmp_path / 'ssh'}")
    with convoy.started(*ENDLESS, "--hosts", "node0:2", "--timeout", 1) as job:
        await_training(job)
        old = hosts.processes()
        os.kill(int(stat_of(hosts.rank(0))[1]), signal.SIGSTOP)
        assert "the host is frozen" in await_line(job, "note: nothing has come from ranks 0, 1 on node0")
        await_line(job, "link")
        assert not any(map(is_alive, old))


def test_ranks_do_not_outlive_a_frozen_supervisor(convoy, make_hosts):
    hosts = make_hosts(2)
    with convoy.started(*ENDLESS, "--hosts", hosts.names, "--timeout", 1) as job:
        await_training(job)
        os.kill(hosts.rank(1), signal.SIGSTOP)
        job.send_signal(signal.SIGSTOP)
        wait_until(lambda: not hosts.processes())
