"""On one host: whatever happens to a process, the job names it, starts again if it may, and leaves nothing behind."""

import os
import signal
import time
from pathlib import Path

import pytest

from processes import await_line, await_training, descendants, find_rank, is_alive, is_stopped, open_files
from runner import DEADLINE, error_of, mpiexec, parse, wait_until
from small_job import assert_identical, train, write_job

ENDLESS = [*train(max_iter=10**9, test_interval=0, display=0), "--json"]
HOST = os.uname().nodename


@pytest.fixture(autouse=True)
def _small_job(tmp_path):
    write_job(tmp_path)


@pytest.mark.parametrize(
    ("victim", "number", "words"),
    [
        ("rank", signal.SIGKILL, f"rank 1 on {HOST} died of signal 9"),
        ("agent", signal.SIGKILL, f"lost ranks 0, 1 on {HOST}"),
        ("all ranks", signal.SIGSTOP, f"nothing has come from ranks 0, 1 on {HOST} for 1 s"),
        ("supervisor", signal.SIGKILL, None),
    ],
)
def test_a_fault_is_named_and_nothing_is_left(convoy, victim, number, words):
    timeout = 1 if number == signal.SIGSTOP else 10 * DEADLINE
    with convoy.started(*ENDLESS, "--workers", 2, "--max-restarts", 0, "--timeout", timeout) as job:
        await_training(job)
        agent, *ranks = descendants(job.pid)
        second = find_rank(job.pid, 1)
        shared_memory = [Path(file) for file in open_files(second) if file.startswith("/dev/shm/")]
        for pid in {"rank": [second], "agent": [agent], "all ranks": ranks, "supervisor": [job.pid]}[victim]:
            os.kill(pid, number)
        if words:
            assert words in error_of(job)
            assert job.returncode == 1
    wait_until(lambda: not any(map(is_alive, [agent, *ranks])))
    assert not any(file.exists() for file in shared_memory)


def test_a_rank_that_freezes_as_it_starts_is_named(convoy):
    with convoy.started(*ENDLESS, "--workers", 2, "--max-restarts", 0, "--timeout", 1) as job:
        while not (first := find_rank(job.pid, 0)):
            assert job.poll() is None
        os.kill(first, signal.SIGSTOP)
        assert error_of(job).startswith(f"nothing has come from rank 0 on {HOST}")


@pytest.mark.parametrize("workers", [1, 2])
def test_a_restarted_run_ends_as_an_unbroken_one(convoy, tmp_path, workers):
    fields = {"max_iter": 10**9, "snapshot": 50, "test_interval": 0, "display": 0}
    with convoy.started(*train(**fields), "--workers", workers, "--json") as job:
        wait_until(lambda: list(tmp_path.glob("run/checkpoints/*.json")))
        old = descendants(job.pid)
        os.kill(find_rank(job.pid, 0), signal.SIGKILL)
        assert await_line(job, f"note: rank 0 on {HOST} died").endswith("Restarting (1 of 3)\n")
        await_training(job)
        assert not any(map(is_alive, old))
        job.terminate()
        result = parse(job.communicate(timeout=DEADLINE)[0])
    assert (job.returncode, result["restarts"]) == (75, 1)
    assert result["first_iteration"] > 0

    fields["max_iter"] = result["stopped"]["iteration"] + 1
    for out in "run", "unbroken":
        assert convoy(*train(out, **fields), "--workers", workers)["restarts"] == 0
    assert_identical(tmp_path / "run", tmp_path / "unbroken")


def test_restarts_stay_in_one_fresh_folder_and_come_to_an_end(convoy, tmp_path):
    with convoy.started("train", "solver.prototxt", "--epochs", 10**8, "--max-restarts", 1, "--json") as job:
        for _ in range(2):
            await_training(job)
            os.kill(find_rank(job.pid, 0), signal.SIGSEGV)
        assert "died" in error_of(job)
    assert len(list(tmp_path.glob("runs/*"))) == 1


def test_bad_input_and_a_nan_are_not_tried_again(convoy):
    for flags, status in (["--data", "absent.h5"], 2), (["--set", "base_lr=1e30"], 1):
        done = convoy.run(*train(), *flags, "--workers", 2, "--json")
        assert done.returncode == status
        assert "Restarting" not in done.stderr
        assert parse(done.stdout)["error"].get("diverged", False) == (status == 1)


def test_ctrl_c_stops_training_in_good_order_and_a_second_at_once(convoy):
    with convoy.started(*ENDLESS, "--workers", 2) as job:
        await_training(job)
        os.killpg(job.pid, signal.SIGINT)
        assert job.wait(DEADLINE) == 75
    with convoy.started(*ENDLESS, "--workers", 2, "--timeout", 10 * DEADLINE) as job:
        await_training(job)
        family = descendants(job.pid)
        os.kill(family[-1], signal.SIGSTOP)  # So the first cannot succeed.
        wait_until(lambda: job.poll() or os.killpg(job.pid, signal.SIGINT))
    assert job.returncode == -signal.SIGINT
    wait_until(lambda: not any(map(is_alive, family)))


def test_other_commands_just_end(convoy):
    with convoy.started("bench", "--net", "lenet", "--steps", 10**9, "--workers", 2) as job:
        await_line(job, "link")
        family = descendants(job.pid)
        job.terminate()
        assert job.wait(DEADLINE) == -signal.SIGTERM
    wait_until(lambda: not any(map(is_alive, family)))


def test_a_suspended_job_has_no_fault(convoy):
    with convoy.started(*ENDLESS, "--workers", 2, "--timeout", 1, process_group=0) as job:
        await_training(job)
        os.killpg(job.pid, signal.SIGSTOP)
        wait_until(lambda: all(map(is_stopped, [job.pid, *descendants(job.pid)])))
        time.sleep(1.5)
        os.killpg(job.pid, signal.SIGCONT)
        time.sleep(0.5)
        job.terminate()
        assert parse(job.communicate(timeout=DEADLINE)[0])["restarts"] == 0


def test_under_another_launcher_one_rank_tells_of_a_frozen_one(convoy):
    with convoy.started(*ENDLESS, "--timeout", 1, under=mpiexec(3)) as job:
        await_training(job)
        family = descendants(job.pid)
        os.kill(find_rank(job.pid, 0), signal.SIGSTOP)
        assert f"nothing from rank 0 on {HOST}" in error_of(job)
    wait_until(lambda: not any(map(is_alive, family)))


def test_a_requeued_supervisor_finds_the_folder_of_its_last_slot(convoy):
    command = ["train", "solver.prototxt", "--workers", 1, "--set"]
    first = convoy(*command, "max_iter=5", under=["env", "CONVOY_JOB=slurm-7", "CONVOY_ATTEMPT=0"])
    second = convoy(*command, "max_iter=9", under=["env", "CONVOY_JOB=slurm-7", "CONVOY_ATTEMPT=1"])
    assert (second["out"], second["first_iteration"], second["restarts"]) == (first["out"], 5, 0)


def test_a_later_attempt_resumes_the_run_of_a_snapshot_that_it_has_outgrown(convoy):
    convoy(*train(max_iter=8, snapshot=1))
    command = ["train", "solver.prototxt", "-snapshot", "run/checkpoints/step-2.safetensors"]
    convoy.fails(*command)
    assert convoy(*command, under=["env", "CONVOY_JOB=j", "CONVOY_ATTEMPT=1"])["first_iteration"] == 8
