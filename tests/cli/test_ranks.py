"""The number of ranks does not change the answer, and they work together whoever starts them."""

import os
import pty
import re
from contextlib import suppress
from pathlib import Path

import h5py
import pytest
from safetensors.numpy import load_file

from processes import await_line, await_training, bound_addresses, descendants
from runner import DEADLINE, mpiexec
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
    assert (one["transport"], two["transport"], three["transport"]) == ("none", "shm", "shm")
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
    assert "started 2 already" in convoy.fails("bench", "--net", "lenet", "--hosts", "localhost", under=mpiexec(2))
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


@pytest.mark.parametrize(("transport", "addresses"), [("auto", set()), ("tcp", {"127.0.0.1"})])
def test_a_local_job_opens_no_port_beyond_loopback(convoy, tmp_path, launch, transport, addresses):
    write_job(tmp_path)
    flags, under = launch
    with convoy.started(*ENDLESS, *flags, "--transport", transport, under=under) as job:
        assert await_line(job, "link").split()[1] == ("shm" if transport == "auto" else "tcp")
        await_training(job)
        assert set().union(*map(bound_addresses, [job.pid, *descendants(job.pid)])) == addresses
        assert "libmpi" not in Path(f"/proc/{job.pid}/maps").read_text()


def test_a_transport_or_network_that_is_not_there_is_refused(convoy, launch):
    flags, under = launch
    bench = ("bench", "--net", "lenet", *flags)
    assert "it has lo 127.0.0.1/8" in convoy.fails(*bench, "--network", "absent0", under=under)
    if not Path("/dev/infiniband").exists():
        assert "no active InfiniBand or RoCE port" in convoy.fails(*bench, "--transport", "rdma", under=under)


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
