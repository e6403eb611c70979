"""--skip-bad, on folders of images of which some are damaged."""

import shutil
import tarfile

import numpy as np
import pytest

from small_job import assert_close, assert_identical, edit
from test_images import small_net, write_folder
from test_predict import read_table

BAD = (0, 4, 5, 11)  # The first, two that are one rank's whole share of a batch, and the last.


@pytest.fixture
def files(tmp_path):
    """Writes photos/, with damaged files, and clean/, without them. Returns all the former."""
    files = write_folder(tmp_path / "photos", count=12, size=(14, 14))
    shutil.copytree(tmp_path / "photos", tmp_path / "clean")
    for row in BAD:
        (tmp_path / "clean" / files[row].relative_to(tmp_path / "photos")).unlink()
        content = files[row].read_bytes()
        files[row].write_bytes(content[: len(content) * 3 // 4 if row % 2 else 20])
    return files


def test_training_skips_alike_on_any_ranks_and_after_resuming(convoy, tmp_path, files):
    words = (*small_net(tmp_path)[:3], "--data", "photos", "--val", "photos", "--global-batch", 6, "--threads", 1)
    one = convoy(*words, "--epochs", 3, "--skip-bad", 4, "--out", "one")
    done = convoy.run(*words, "--epochs", 3, "--skip-bad", 4, "--out", "three", "--workers", 3)
    assert one["skipped"] == 4
    assert all(done.stderr.count(f"{files[row].parent.name}/{files[row].name}") == 1 for row in BAD)
    assert_close(tmp_path / "three", tmp_path / "one")

    for epochs in (1, 3):
        assert convoy(*words, "--epochs", epochs, "--skip-bad", 4, "--out", "resumed")["skipped"] == 4
    assert_identical(tmp_path / "resumed", tmp_path / "one")

    too_many = convoy.fails(*words, "--epochs", 3, "--skip-bad", 3)
    assert "makes 4 unreadable samples, and --skip-bad is 3" in too_many
    assert convoy.fails(*words, "--epochs", 3, "--skip-bad", 3, "--workers", 3) == too_many


def test_labels_stay_with_their_images(convoy, tmp_path, files):
    """Only the right labels can bring the loss to nothing."""
    words = (*small_net(tmp_path, "mean_value: 110")[:3], "--data", "photos", "--threads", 1)
    assert convoy(*words, "--epochs", 30, "--skip-bad", 4, "--set", "average_loss=30")["loss"] < 0.01


def test_scores_and_predictions_are_those_of_the_readable_samples(convoy, tmp_path, files):
    words = small_net(tmp_path)
    edit(tmp_path / "net.prototxt", "mirror: true", "")
    convoy(*words, "--data", "clean", "--out", "run")
    damaged = "--model", "run", "--data", "photos", "--skip-bad", 9, "--workers", 3, "--batch", 2
    clean, scored = convoy("test", "--model", "run", "--data", "clean"), convoy("test", *damaged)
    assert (scored["samples"], scored["skipped"]) == (8, 4)
    for key in ("test", "metrics"):
        assert scored[key] == pytest.approx(clean[key], rel=1e-4)

    convoy("predict", "--model", "run", "--data", "clean", "--output", "clean.jsonl")
    for output in ("p.jsonl", "p.npy"):
        result = convoy("predict", *damaged, "--output", output)
        assert (result["samples"], result["skipped"]) == (8, 4)
    expected, table, array = (
        read_table(tmp_path / "clean.jsonl"),
        read_table(tmp_path / "p.jsonl"),
        np.load(tmp_path / "p.npy"),
    )
    assert table["id"] == expected["id"]
    np.testing.assert_allclose(table["prob"], expected["prob"], rtol=1e-4)
    np.testing.assert_allclose(np.delete(array, BAD, axis=0), expected["prob"], rtol=1e-4)
    assert np.isnan(array[list(BAD)]).all()

    message = convoy.fails("predict", "--model", "run", "--data", "photos", "--output", "none.npy", "--workers", 2)
    assert files[0].name in message
    assert "--skip-bad" in message
    assert not list(tmp_path.glob("none*"))


def test_data_of_which_nothing_can_be_read(convoy, tmp_path):
    for file in write_folder(tmp_path / "photos", count=4, size=(40, 40)):
        file.write_bytes(file.read_bytes()[:-300])
    assert "no sample can be read" in convoy.fails(*small_net(tmp_path), "--data", "photos", "--skip-bad", 100)


def test_a_shard_that_is_cut_short_gives_its_whole_records(convoy, tmp_path):
    write_folder(tmp_path / "photos", count=12, size=(14, 14))
    convoy("data", "convert", "photos", "--output", "whole.tar")
    with tarfile.open(tmp_path / "whole.tar") as archive:
        cut = archive.getmember("000000007.cls").offset_data
    (tmp_path / "cut.tar").write_bytes((tmp_path / "whole.tar").read_bytes()[:cut])
    job = *small_net(tmp_path), "--data", "cut.tar"
    assert "cut.tar: record 7: from here on, the file is lost: is cut short" in convoy.fails(*job)
    assert convoy(*job, "--skip-bad", 1)["skipped"] == 1
    found = convoy("data", "inspect", "cut.tar", status=2)
    assert (found["samples"], found["damaged"]) == (8, 1)
