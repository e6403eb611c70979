"""Snapshots in Caffe's formats, and nets whose data layers Convoy does not have."""

import shutil

import h5py
import pytest

from small_job import BATCH_NORM, DROPOUT, assert_close, assert_identical, edit, train, write_job

RESUME = ("train", "-solver", "solver.prototxt", "--threads", 1, "--out", "resumed", "-snapshot")


def names(folder):
    return sorted(path.name for path in folder.iterdir())


@pytest.mark.parametrize(("snapshot_format", "suffix"), [("BINARYPROTO", ""), ("HDF5", ".h5")])
def test_a_snapshot_resumes_bit_for_bit_wherever_it_has_moved(convoy, tmp_path, snapshot_format, suffix):
    write_job(tmp_path, middle=BATCH_NORM + DROPOUT)
    edit(tmp_path / "solver.prototxt", "max_iter", "type: 'Adam' max_iter")
    convoy(*train(snapshot=5, snapshot_prefix="saved/a", snapshot_format=snapshot_format))
    kinds = ("caffemodel", "solverstate")
    assert names(tmp_path / "saved") == [f"a_iter_{i}.{kind}{suffix}" for i in (10, 12, 5) for kind in kinds]

    shutil.move(tmp_path / "saved", tmp_path / "moved")
    assert convoy(*RESUME, f"moved/a_iter_5.solverstate{suffix}")["first_iteration"] == 5
    assert_identical(tmp_path / "resumed", tmp_path / "run")
    assert convoy(*RESUME, f"moved/a_iter_5.solverstate{suffix}")["first_iteration"] == 12

    scores = convoy("test", "--net", "net.prototxt", "--weights", f"moved/a_iter_12.caffemodel{suffix}")["test"]
    assert scores == pytest.approx(convoy("test", "--model", "run", "--data", "test.h5")["test"])


def test_two_ranks_write_a_snapshot_that_one_resumes(convoy, tmp_path):
    write_job(tmp_path)
    convoy(*train(snapshot=5, snapshot_prefix="saved/", snapshot_after_train="false"), "--workers", 2, "--batch", 3)
    assert names(tmp_path / "saved")[::2] == ["solver_iter_10.caffemodel", "solver_iter_5.caffemodel"]
    convoy(*RESUME, "saved/solver_iter_5.solverstate")
    assert_close(tmp_path / "resumed", tmp_path / "run")


def test_a_snapshot_that_does_not_fit_is_refused(convoy, tmp_path):
    write_job(tmp_path)
    convoy(*train(snapshot=5, snapshot_prefix="a"))
    state = tmp_path / "a_iter_5.solverstate"
    assert "4 histories, but adam on this net has 8" in convoy.fails(*RESUME, state, "--set", "type=Adam")
    assert "raise max_iter" in convoy.fails(*RESUME, "a_iter_12.solverstate")
    assert "not both" in convoy.fails(*RESUME, state, "--weights", "run")
    assert "not a .solverstate" in convoy.fails(*RESUME, "a_iter_5.caffemodel")
    assert "no solver's state" in convoy.fails(*RESUME, "train.h5")
    assert "not Caffe's weights" in convoy.fails(*train("resumed"), "--weights", "train.h5")
    assert "snapshot_prefix" in convoy.fails(*train("resumed", snapshot_prefix="train.h5/a"))

    (tmp_path / "cut.solverstate").write_bytes(state.read_bytes()[:-3])
    assert "cut short" in convoy.fails(*RESUME, "cut.solverstate")
    edit(tmp_path / "net.prototxt", 'name: "score"', 'name: "renamed"')
    assert 'lack "renamed.weight"' in convoy.fails(*RESUME, state)
    (tmp_path / "a_iter_5.caffemodel").unlink()
    assert "neither there nor beside it" in convoy.fails(*RESUME, state)
    assert not (tmp_path / "resumed").exists()


def test_hdf5_weights_that_were_never_written_are_refused(convoy, tmp_path):
    write_job(tmp_path)
    with h5py.File(tmp_path / "w.h5", "w") as file:
        file.create_dataset("data/conv/0", (1 << 30,), "f4")
    assert "never written" in convoy.fails(*train(), "--weights", "w.h5")


def test_data_take_the_place_of_a_python_layer(convoy, tmp_path):
    write_job(tmp_path)
    convoy(*train("stock"))
    edit(tmp_path / "net.prototxt", 'type: "Data"', 'type: "Python"')
    for source, batch in (("train.h5", 6), ("test.h5", 7)):
        old = f'data_param {{ source: "{source}" batch_size: {batch} }}'
        edit(tmp_path / "net.prototxt", old, 'python_param { module: "feeds" layer: "Rows" }')

    refusal = 'layer "in": the layer type "Python" (feeds.Rows) is not supported, but --data can take its place'
    assert refusal in convoy.fails(*train())
    assert refusal in convoy("check", "net.prototxt", status=2)["problems"][0]
    convoy(*train(), "--data", "train.h5", "--batch", 6)
    assert_identical(tmp_path / "run", tmp_path / "stock")
