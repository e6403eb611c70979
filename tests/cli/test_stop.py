"""Signals, the time limit and checkpoints by the clock: a run that is stopped and run again is the unbroken run."""

import os
import signal
import time
from pathlib import Path

import pytest

from processes import await_training, find_rank
from runner import DEADLINE, mpiexec, parse, wait_until
from small_job import AUGMENTATION, BATCH_NORM, DROPOUT, metrics, train, write_data, write_job

ENDLESS = train(max_iter=10**9)


def results(run):
    return {name: (run / name).read_bytes() for name in ("model.safetensors", "best.safetensors", "metrics.jsonl")}


def committed(run):
    return sorted(int(file.stem.split("-")[1]) for file in run.glob("checkpoints/*.json"))


def stop_of(job):
    output, errors = job.communicate(timeout=DEADLINE)
    assert job.returncode == 75, errors
    return parse(output)


@pytest.mark.parametrize(("number", "workers"), [(signal.SIGTERM, 1), (signal.SIGINT, 2)])
def test_a_signal_saves_the_run(convoy, tmp_path, number, workers):
    write_job(tmp_path, middle=BATCH_NORM + DROPOUT, transform=AUGMENTATION)
    with convoy.started(*ENDLESS, "--workers", workers, "--json") as job:
        await_training(job)
        os.killpg(job.pid, number)
        stopped = stop_of(job)
    made = stopped["stopped"]["iteration"]
    assert (stopped["stopped"]["reason"], stopped["model"]) == ("signal", None)
    assert committed(tmp_path / "run") == [made]

    resumed = convoy(*train(max_iter=made + 5), "--workers", workers)
    assert (resumed["first_iteration"], resumed["stopped"]) == (made, None)
    convoy(*train("whole", max_iter=made + 5), "--workers", workers)
    assert results(tmp_path / "run") == results(tmp_path / "whole")


def test_a_signal_to_one_rank_stops_all(convoy, tmp_path):
    write_job(tmp_path)
    with convoy.started(*ENDLESS, "--json", under=mpiexec(2)) as job:
        await_training(job)
        os.kill(find_rank(job.pid, 1), signal.SIGTERM)
        assert [stop_of(job)["stopped"]["iteration"]] == committed(tmp_path / "run")


def test_a_signal_during_start_up_still_gets_a_step_saved(convoy, tmp_path):
    write_job(tmp_path)
    with convoy.started(*train(max_iter=10**9, test_interval=0)) as first:
        await_training(first)
        first.send_signal(signal.SIGSTOP)  # The second job cannot get past its start while this one has the folder.
        with convoy.started(*train(), "--json") as second:
            wait_until(lambda: catches(second.pid, signal.SIGTERM))
            second.terminate()
            first.kill()
            assert stop_of(second)["stopped"] == {"iteration": 1, "reason": "signal"}
    assert committed(tmp_path / "run") == [1]


def catches(pid, number):
    status = dict(line.split(":", 1) for line in Path(f"/proc/{pid}/status").read_text().splitlines())
    return int(status["SigCgt"], 16) >> (number - 1) & 1


def test_a_signal_gives_up_a_long_test(convoy, tmp_path):
    write_job(tmp_path)
    write_data(tmp_path / "long.h5", 50_000, seed=3)
    arguments = [*train(max_iter=1, test_interval=0), "--val", "long.h5", "--batch", 1]
    with convoy.started(*arguments, "--json") as job:
        wait_until((tmp_path / "run/deploy.prototxt").exists)
        job.terminate()
        while job.poll() is None:  # Slows it a hundredfold, so that the final test outlasts its grace.
            time.sleep(0.002)
            job.send_signal(signal.SIGSTOP)
            time.sleep(0.2)
            job.send_signal(signal.SIGCONT)
        stopped = stop_of(job)
    assert (stopped["stopped"]["iteration"], stopped["model"], stopped["test"]) == (1, "run/model.safetensors", {})
    assert convoy(*arguments)["test"]
    assert ["test" in line for line in metrics(tmp_path / "run")] == [False, True]


def test_any_time_limit_gets_to_the_end(convoy, tmp_path):
    write_job(tmp_path, middle=BATCH_NORM + DROPOUT, transform=AUGMENTATION)
    fields = {"max_iter": 3, "test_interval": 2, "average_loss": 3}
    whole = convoy(*train("whole", **fields), "--workers", 2)
    limited = [*train(**fields), "--workers", 2, "--time-limit", 0.001]
    for iteration in 1, 2, 3:  # The last is cut short before its test.
        assert convoy(*limited, status=75)["stopped"] == {"iteration": iteration, "reason": "time-limit"}
    last = convoy(*limited)
    assert (last["loss"], last["test"], last["stopped"]) == (whole["loss"], whole["test"], None)
    assert results(tmp_path / "run") == results(tmp_path / "whole")


def test_the_time_limit_counts_from_the_start_of_the_job(convoy, tmp_path):
    write_job(tmp_path)
    limited = [*train(), "--time-limit", "1-02:00"]
    late = convoy.run(*limited, under=["env", f"CONVOY_ELAPSED={26 * 3600}"])
    assert (late.returncode, "stopped by the time limit after iteration 1 of 12" in late.stdout) == (75, True)
    assert convoy(*limited, under=["env", f"CONVOY_ELAPSED={25 * 3600}"])["stopped"] is None
    assert "1:30:00" in convoy.fails(*train(), "--time-limit", "2h")


def test_slurms_end_time_is_the_default_limit(convoy, tmp_path):
    write_job(tmp_path)
    ending = ["env", f"SLURM_JOB_END_TIME={int(time.time())}"]
    assert convoy(*train(), under=ending, status=75)["stopped"]["reason"] == "time-limit"
    assert convoy(*train(), "--time-limit", 0, under=ending)["stopped"] is None
    unknown = convoy.run(*train(), under=["env", "SLURM_JOB_ID=7", f"PATH={tmp_path}"])
    assert (unknown.returncode, "give --time-limit" in unknown.stderr) == (0, True)


def test_checkpoints_come_by_the_clock_and_change_nothing(convoy, tmp_path):
    write_job(tmp_path, middle=BATCH_NORM)
    run = tmp_path / "run"
    with convoy.started(*ENDLESS, "--workers", 2, "--checkpoint-seconds", 0.01) as job:
        wait_until(lambda: len(committed(run)) >= 3 or job.poll() is not None)
        job.kill()
        job.communicate(timeout=DEADLINE)
    length = metrics(run)[-1]["iteration"] + 10
    assert convoy(*train(max_iter=length), "--workers", 2)["first_iteration"] >= 3
    convoy(*train("whole", max_iter=length), "--workers", 2, "--checkpoint-seconds", 0)
    assert committed(tmp_path / "whole") == [length]
    assert results(run) == results(tmp_path / "whole")
