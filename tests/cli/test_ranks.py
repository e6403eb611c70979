"""The number of ranks does not change the answer, and a job ends cleanly whatever happens to one of them."""

import os
import pty
import re
import signal
from contextlib import suppress
from pathlib import Path

import h5py
import pytest
from safetensors.numpy import load_file

from runner import DEADLINE, mpiexec, parse, wait_until
from small_job import AUGMENTATION, BATCH_NORM, DROPOUT, assert_close, expected_scores, train, weights, write_job

ENDLESS = train(max_iter=10**9)


@pytest.mark.parametrize(
    ("job", "fields", "global_batch"),
    [
        pytest.param({}, {}, 12, id="plain"),
        pytest.param({"middle": DROPOUT, "transform": AUGMENTATION}, {"iter_size": 2}, 12, id="random-accumulated"),
        pytest.param({"ignore_label": 1}, {"clip_gradients": 0.5}, 7, id="ignored-clipped-uneven"),
    ],
)
def test_ranks_match_one_rank(convoy, tmp_path, job, fields, global_batch):
    write_job(tmp_path, **job)
    batch = ("--global-batch", global_batch)
    one = convoy(*train("one", **fields), *batch)
    two = convoy(*train("two", **fields), *batch, "--workers", 2)
    three = convoy(*train("three", **fields), *batch, under=mpiexec(3))

    assert (one["workers"], two["workers"], three["workers"]) == (1, 2, 3)
    for name, result in ("two", two), ("three", three):
        assert_close(tmp_path / name, tmp_path / "one")
        assert result["loss"] == pytest.approx(one["loss"], rel=1e-4)
        assert result["test"] == pytest.approx(one["test"], rel=1e-4)


def test_each_rank_adds_a_batch(convoy, tmp_path):
    write_job(tmp_path)
    assert convoy(*train("two"), "--workers", 2)["global_batch"] == 12
    convoy(*train("one"), "--batch", 12)
    assert_close(tmp_path / "two", tmp_path / "one")


@pytest.mark.parametrize(("workers", "batch"), [(1, 5), (2, 100), (3, 1), (3, 7)])
def test_each_sample_is_scored_once(convoy, tmp_path, workers, batch):
    """With 23 rows on three ranks, the last batch has two samples, and one rank none."""
    write_job(tmp_path, ignore_label=2)
    convoy(*train())
    result = convoy("test", "--model", "run", "--data", "test.h5", "--workers", workers, "--batch", batch)
    assert result["samples"] == 23
    assert result["test"] == pytest.approx(
        expected_scores(tmp_path / "run", tmp_path / "test.h5", ignore_label=2), 1e-5
    )


def test_statistics_are_averaged_without_changing_the_training(convoy, tmp_path):
    write_job(tmp_path, middle=BATCH_NORM)
    result = convoy(*train("often", test_interval=1), "--workers", 2)
    convoy(*train("never", test_interval=0), "--workers", 2)

    often, never = (load_file(next((tmp_path / run).glob("checkpoints/*.safetensors"))) for run in ("often", "never"))
    assert all((often[name] == never[name]).all() for name in never)
    own = often["norm.running_mean"]
    assert (own[0] != own[1]).all()
    assert weights(tmp_path / "often")["norm.running_mean"] == pytest.approx(own.mean(axis=0), rel=1e-5)
    assert result["test"] == pytest.approx(expected_scores(tmp_path / "often", tmp_path / "test.h5"), rel=1e-4)


@pytest.fixture(params=["workers", "mpiexec"])
def launch(request):
    """The flags and the prefix that start three ranks."""
    return (["--workers", 3], []) if request.param == "workers" else ([], mpiexec(3))


def test_an_error_on_all_ranks_is_told_once(convoy, launch):
    flags, under = launch
    assert convoy.fails("train", "absent.prototxt", *flags, under=under).startswith("absent.prototxt")
    assert "--bogus" in convoy.fails("train", "--bogus", *flags, under=under)


def test_an_error_on_one_rank_names_it(convoy, tmp_path, launch):
    write_job(tmp_path)
    with h5py.File(tmp_path / "train.h5", "r+") as file:
        file["label"][18 + 13] = 9  # In the second batch, in the third rank's share.
    flags, under = launch
    message = convoy.fails(*train(), "--shuffle", "none", *flags, under=under)
    assert message.startswith(f"rank 2 on {os.uname().nodename}: ")
    assert "31" in message


def test_ranks_that_would_not_work_together_are_refused(convoy):
    assert "started 4 ranks" in convoy.fails("bench", "--net", "lenet", under=["env", "SLURM_STEP_NUM_TASKS=4"])
    assert "started 2 ranks" in convoy.fails("bench", "--net", "lenet", "--workers", 3, under=mpiexec(2))
    assert "without a sample" in convoy.fails("bench", "--net", "lenet", "--workers", 3, "--global-batch", 2)


def test_workers_get_any_arguments_and_environment(convoy, tmp_path):
    write_job(tmp_path)
    awkward = 'it\'s "$HOME" `id` \\\n*'
    variables = [*(f"MODULE_{i}=1" for i in range(500)), "not a name=1", "UID=7", "PMI_FD=99", f"LAST={awkward}"]
    flags = [":", "--workers", 2, *["--set", "max_iter=1000000000"] * 200, "--out", awkward]
    (tmp_path / "solver.prototxt").rename(tmp_path / ":")
    with convoy.started("train", *flags, under=["env", *variables]) as job:
        await_training(job)
        assert f"LAST={awkward}\0".encode() in Path(f"/proc/{descendants(job.pid)[-1]}/environ").read_bytes()
    assert (tmp_path / awkward / "run.json").exists()


def descendants(pid: int) -> list[int]:
    parents = {}
    for stat in Path("/proc").glob("[0-9]*/stat"):
        with suppress(OSError):
            parents[int(stat.parent.name)] = int(stat.read_text().rpartition(")")[2].split()[1])
    family = [pid]
    for member in family:
        family += [child for child, parent in parents.items() if parent == member]
    return family[1:]


def is_alive(pid: int) -> bool:
    with suppress(OSError):
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    return False


def open_files(pid: int) -> set[str]:
    files = set()
    for descriptor in Path(f"/proc/{pid}/fd").iterdir():
        with suppress(FileNotFoundError):
            files.add(str(descriptor.readlink()))
    return files


def await_training(job) -> None:
    assert any(line.startswith("iteration") for line in job.stderr)


@pytest.mark.parametrize("victim", ["rank", "mpiexec", "supervisor", "ctrl-c"])
def test_no_process_is_left_behind(convoy, tmp_path, victim):
    write_job(tmp_path)
    with convoy.started(*ENDLESS, "--workers", 2, "--json") as job:
        await_training(job)
        launcher, *ranks = descendants(job.pid)
        second = next(pid for pid in ranks if b"PMI_RANK=1\0" in Path(f"/proc/{pid}/environ").read_bytes())
        shared_memory = [Path(file) for file in open_files(second) if file.startswith("/dev/shm/")]
        if victim == "ctrl-c":
            os.killpg(job.pid, signal.SIGINT)
        else:
            os.kill({"rank": second, "mpiexec": launcher, "supervisor": job.pid}[victim], signal.SIGKILL)
        output, _ = job.communicate(timeout=DEADLINE)

    wait_until(lambda: not any(map(is_alive, [launcher, *ranks])))
    assert not any(file.exists() for file in shared_memory)
    assert job.returncode != 0
    if victim in ("rank", "mpiexec"):
        assert job.returncode == 1
        assert ("rank 1 on" if victim == "rank" else "stopped") in parse(output)["error"]["message"]


@pytest.mark.parametrize("workers", [1, 2])
def test_a_local_job_opens_no_port(convoy, tmp_path, workers):
    write_job(tmp_path)
    with convoy.started(*ENDLESS, "--workers", workers) as job:
        await_training(job)
        files = set().union(*map(open_files, [job.pid, *descendants(job.pid)]))
        tables = [table for name in ("tcp", "tcp6", "udp", "udp6") if (table := Path("/proc/net", name)).exists()]
        inodes = [line.split()[9] for table in tables for line in table.read_text().splitlines()[1:]]
        assert not files & {f"socket:[{inode}]" for inode in inodes}
        assert "libmpi" not in Path(f"/proc/{job.pid}/maps").read_text()


def test_a_terminal_gets_a_bar_from_rank_zero(convoy, tmp_path):
    write_job(tmp_path)
    ours, theirs = pty.openpty()
    with convoy.started(*train(), "--workers", 2, under=["env", "TERM=xterm"], stderr=theirs) as job:
        os.close(theirs)
        screen = b""
        with suppress(OSError):  # So a terminal says that its other end is closed.
            while chunk := os.read(ours, 4096):
                screen += chunk
        assert job.wait(DEADLINE) == 0
    os.close(ours)
    assert re.search(rb"\[=*> *\] 1/12, loss", screen)
    assert "\033" not in convoy.run(*train("logged"), "--workers", 2).stderr
