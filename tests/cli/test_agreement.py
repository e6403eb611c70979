"""Ranks that were given different things are refused before they start, and hosts need not share --out."""

import os
import shutil

import pytest

from runner import mpiexec
from small_job import BATCH_NORM, DROPOUT, edit, train, write_data, write_job

HOST = os.uname().nodename


def apart(ranks=2):
    """Starts rank R in the folder named R."""
    return [*mpiexec(ranks), "sh", "-c", 'cd "$PMI_RANK" && exec "$@"', "sh"]


def test_other_files_are_refused_by_name(convoy, tmp_path):
    for rank in "01":
        write_job(tmp_path / rank)
    write_job(tmp_path / "2", middle=DROPOUT)
    write_data(tmp_path / "1/train.h5", 50, seed=3)
    write_data(tmp_path / "1/test.h5", 30, seed=2)
    edit(tmp_path / "2/solver.prototxt", "base_lr: 0.05", "base_lr: 0.1")
    edit(tmp_path / "2/solver.prototxt", "max_iter: 12", "max_iter: 13 snapshot: 5")

    message = convoy.fails(*train(), under=apart(3))
    assert f"base_lr is 0.05 on ranks 0 ({HOST}), 1 ({HOST}), but 0.1 on rank 2 ({HOST})" in message
    for term in "the net is", "the data is", "the test is 23 samples", "the length is 12", "snapshot is 0":
        assert term in message
    assert "momentum" not in message
    assert not list(tmp_path.glob("*/run"))


@pytest.mark.parametrize(
    ("second", "difference"),
    [
        ([*train(), "--batch", 5], f'--batch is not given on rank 0 ({HOST}), but "5" on rank 1'),
        (train("other"), '--out is "run" on rank 0'),
        (["bench", "--net", "lenet"], f"the command is convoy train on rank 0 ({HOST}), but convoy bench on rank 1"),
    ],
)
def test_other_command_lines_are_refused(convoy, tmp_path, second, difference):
    write_job(tmp_path)
    first = [*mpiexec(1), convoy.program, *train(), "--json", ":", "-n", 1]
    assert difference in convoy.fails(*second, under=first)


def test_another_version_is_refused(convoy, tmp_path):
    version = convoy("--version")["version"].encode()
    other = tmp_path / "bin/convoy"
    other.parent.mkdir()
    other.write_bytes(convoy.program.read_bytes().replace(version + b"\0", b"9" + version[1:] + b"\0"))
    shutil.copymode(convoy.program, other)
    (tmp_path / "lib").symlink_to(convoy.program.parents[1] / "lib")
    message = convoy.fails(*train(), under=[*mpiexec(1), other, *train(), "--json", ":", "-n", 1])
    assert f"the version of Convoy is 9{version[1:].decode()} on rank 0" in message


@pytest.mark.parametrize("command", [["test"], ["predict", "--output", "p.npy"]])
def test_other_weights_are_refused(convoy, tmp_path, command):
    write_job(tmp_path)
    for rank in 0, 1:
        convoy(*train(f"{rank}/run", random_seed=rank))
    assert "of the weights is" in convoy.fails(*command, "--model", "run", "--data", "../test.h5", under=apart())


def test_only_rank_zero_needs_the_folder(convoy, tmp_path):
    for rank in "01":
        write_job(tmp_path / rank, middle=BATCH_NORM)
    (tmp_path / "1/run").write_text("Not even a folder.")
    fields = {"snapshot": 4, "snapshot_prefix": "run/caffe"}
    convoy(*train("whole"), under=apart())
    convoy(*train(max_iter=8, **fields), under=apart())
    assert convoy(*train(**fields), under=apart())["first_iteration"] == 8

    run, whole = tmp_path / "0/run", tmp_path / "0/whole"
    assert (run / "model.safetensors").read_bytes() == (whole / "model.safetensors").read_bytes()
    assert (run / "caffe_iter_12.caffemodel").read_bytes() == (whole / "model.caffemodel").read_bytes()
    assert {trace.name for trace in run.glob("traces/from-8-*")} == {"from-8-rank-0.json", "from-8-rank-1.json"}
