"""Ranks that a real Slurm starts."""

import os
import signal

import pytest

from processes import await_line, await_training, bound_addresses, is_alive
from runner import DEADLINE, gpus_taken, wait_until
from small_job import assert_close, train, write_job

ENDLESS = train(max_iter=10**9, test_interval=0, display=0)


@pytest.fixture(autouse=True)
def _small_job(tmp_path):
    write_job(tmp_path)


@pytest.mark.parametrize(("nodes", "transport"), [(1, "shm"), (2, "tcp")])
def test_srun_trains_as_one_rank_does(convoy, tmp_path, slurm, nodes, transport):
    convoy(*train("one"), "--global-batch", 12)
    result = convoy(*train(), "--global-batch", 12, under=slurm.srun(nodes, 3))
    assert (result["workers"], result["transport"]) == (3, transport)
    assert_close(tmp_path / "run", tmp_path / "one")


@pytest.mark.usefixtures("fake_gpus")
def test_each_task_takes_one_of_the_gpus_that_slurm_gives(convoy, slurm):
    for request in "--gpus-per-task=1", "--gpus-per-node=2":
        done = convoy.run(
            *train(request[2:]), "--device", "gpu", under=[*slurm.srun(2, 4), "--ntasks-per-node=2", request]
        )
        assert done.returncode == 0, done.stderr
        assert gpus_taken(done.stderr) == [0, 1, 0, 1]
    assert "cannot each have a GPU" in convoy.fails(*train(), "--device", "gpu", under=[*slurm.srun(1, 2), "--gpus=1"])


def test_one_task_may_start_workers(convoy, slurm):
    assert convoy(*train(), "--workers", 2, under=slurm.srun(1, 1))["workers"] == 2


def test_tasks_without_pmi_are_refused(convoy, slurm):
    assert "srun --mpi=pmi2" in convoy.fails(*train(), under=[*slurm.prefix, "srun", "--mpi=none", "--ntasks=2"])


@pytest.mark.parametrize("nodes", [1, 2])
def test_a_killed_rank_ends_the_job_without_a_timeout(convoy, slurm, nodes):
    """Slurm itself would let the other rank wait."""
    with convoy.started(*ENDLESS, "--timeout", 10 * DEADLINE, under=slurm.srun(nodes, 2)) as job:
        await_training(job)
        first, second = slurm.hosts.rank(0), slurm.hosts.rank(1)
        assert bound_addresses(first) == ({"10.77.0.1"} if nodes == 2 else set())
        os.kill(second, signal.SIGKILL)
        errors = job.communicate(timeout=DEADLINE)[1]
    assert job.returncode != 0
    assert f"node{nodes - 1}: task 1: Killed" in errors
    assert nodes == 2 or "error: rank 1 on node0 died" in errors
    wait_until(lambda: not is_alive(first))


def test_a_partition_names_both_ends_and_ends_both_ranks(convoy, slurm):
    far = slurm.hosts[1]
    with convoy.started(*ENDLESS, "--timeout", 2, "--json", under=slurm.srun(2, 2)) as job:
        await_training(job)
        ranks = [slurm.hosts.rank(0), slurm.hosts.rank(1)]
        far.partition()
        try:
            message = await_line(job, "error: ")
            wait_until(lambda: not any(map(is_alive, ranks)))
        finally:
            far.heal()
    assert message == "error: rank 0 on node0 (eth0 10.77.0.1) has heard nothing from rank 1 on node1 for 2 s\n"
