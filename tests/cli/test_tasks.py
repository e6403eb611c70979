"""A net without a loss gets the one that fits the labels, and learns."""

import numpy as np
import pytest

from deploy_nets import bright_rows, write_arrays, write_masked_photos, write_net, write_photos
from small_job import assert_close, weights

on_any_ranks = pytest.mark.parametrize("workers", [1, 2])


def train(net, data, val=None, epochs=20, workers=1):
    where = "--net", net, "--data", data, "--val", val or data, "--out", "run"
    return "train", *where, "--epochs", epochs, "--global-batch", 8, "--workers", workers, "--threads", 1


def predict(convoy, data):
    convoy("predict", "--model", "run", "--data", data, "--output", "out.npy")
    return np.load(convoy.folder / "out.npy")


@on_any_ranks
@pytest.mark.parametrize("head", ["dense", "pooled"])
def test_classes(convoy, tmp_path, head, workers):
    write_photos(tmp_path / "train")
    write_photos(tmp_path / "val")
    done = convoy.run(*train(write_net(tmp_path, (3, 8, 8), head), "train", "val", epochs=40, workers=workers))
    for note in "one of 3 classes for each sample", "the head (score) is replaced: it had 7 scores", "solver adam":
        assert note in done.stderr
    assert weights(tmp_path / "run")["score.bias"].shape == (3,)
    assert convoy("test", "--model", "run", "--data", "val")["test"]["accuracy"] == 1


@on_any_ranks
def test_tags(convoy, tmp_path, workers):
    rng = np.random.default_rng(0)
    tags = rng.integers(0, 2, (80, 4))
    data = write_arrays(tmp_path, rng.normal(size=(80, 1, 4, 6)) + 3 * tags[:, None, :, None], tags)
    loss = convoy(*train(write_net(tmp_path, (1, 4, 6), "dense"), data, workers=workers))["test"]["loss"]
    probabilities = predict(convoy, "x.npy").astype("f8")
    assert ((probabilities > 0.5) == tags).mean() > 0.97
    assert loss == pytest.approx(-np.log(np.where(tags, probabilities, 1 - probabilities)).mean(), rel=1e-4)


@on_any_ranks
def test_regression(convoy, tmp_path, workers):
    rng = np.random.default_rng(0)
    targets = rng.normal(size=(80, 2)).astype("f4")
    data = write_arrays(tmp_path, rng.normal(0, 0.1, (80, 2, 3, 3, 3)) + targets[..., None, None, None], targets)
    scores = convoy(*train(write_net(tmp_path, (2, 3, 3, 3), "dense"), data, workers=workers))["test"]
    errors = predict(convoy, "x.npy") - targets
    assert np.abs(errors).mean() < 0.1
    assert (scores["loss"], scores["mae"]) == pytest.approx(((errors**2).mean(), np.abs(errors).mean()), rel=1e-3)


@on_any_ranks
def test_voxels_keep_their_labels_under_augmentation(convoy, tmp_path, workers):
    """The labels are independent from voxel to voxel, so nothing is learned if they move otherwise than the counts."""
    classes = np.random.default_rng(0).integers(0, 3, (16, 6, 7, 8))
    data = write_arrays(tmp_path, np.expm1(3.0 * classes[:, None]), classes)
    flags = "--log1p", "--mean", 3, "--std", 2, "--size", 4, "--augment", "flip,rotate", "--set", "base_lr=0.03"
    result = convoy(*train(write_net(tmp_path, (1, 4, 4, 4), "map"), data, epochs=60, workers=workers), *flags)
    assert result["test"]["accuracy"] > 0.97
    assert (predict(convoy, "x.npy").argmax(axis=1) == classes).mean() == pytest.approx(result["test"]["accuracy"])


@pytest.mark.parametrize(
    ("levels", "outputs", "task", "workers"),
    [
        ((0, 1, 2, 255), 7, "one of 3 classes for each pixel or voxel, by softmax cross-entropy; the label 255 is", 1),
        ((0, 255), 7, "one of 2 classes for each pixel or voxel", 2),
        ((0, 255), 1, "1 tag(s) for each pixel or voxel", 1),
    ],
)
def test_masks(convoy, tmp_path, levels, outputs, task, workers):
    write_masked_photos(tmp_path / "set", levels)
    job = train(write_net(tmp_path, (3, 16, 16), "map", outputs), "set", epochs=60, workers=workers)
    assert task in convoy.run(*job, "--augment", "crop,flip,rotate", "--set", "base_lr=0.03").stderr
    assert convoy("test", "--model", "run", "--data", "set")["test"]["loss"] < 0.1


def test_two_ranks_match_one_with_class_weights_and_augmentation(convoy, tmp_path):
    write_masked_photos(tmp_path / "set", (0, 1, 2, 255))
    job = "train", "--net", write_net(tmp_path, (3, 16, 16), "map"), "--data", "set", "--global-batch", 5, "--epochs", 3
    flags = "--augment", "crop,mirror,rotate", "--class-weights", "1,5,0.2", "--set", "type=SGD", "--set", "base_lr=0.1"
    convoy(*job, *flags, "--out", "one")
    convoy(*job, *flags, "--out", "two", "--workers", 2)
    assert_close(tmp_path / "two", tmp_path / "one")


@pytest.mark.parametrize(
    ("given", "expected"), [("balanced", (0.5, 2, 2)), ("1, 3,0.5", (1, 3, 0.5)), ("2=4", (1, 1, 4))]
)
def test_class_weights_weigh_the_loss_of_training_only(convoy, tmp_path, given, expected):
    labels = np.array([0, 0, 1, 0, 2, 0])
    data = bright_rows(tmp_path, labels)
    job = "--net", write_net(tmp_path, (1, 6, 6), "dense"), "--data", data, "--val", data, "--batch", 6, "--epochs", 1
    result = convoy("train", *job, "--class-weights", given, "--set", "base_lr=0", "--out", "run")
    losses = -np.log(predict(convoy, "x.npy")[np.arange(6), labels])
    assert result["loss"] == pytest.approx(np.average(losses, weights=np.array(expected)[labels]), rel=1e-5)
    assert result["test"]["loss"] == pytest.approx(losses.mean(), rel=1e-5)


@pytest.mark.parametrize(
    ("labels", "flags", "scores"),
    [
        (np.arange(60) % 9, (), 9),
        (np.arange(60, dtype="f4") % 3, (), 3),
        (np.arange(60) % 2 * 5, (), 7),
        (np.arange(60) % 3, ("--classes", 5), 5),
        (np.arange(60) % 3, ("--task", "regression"), 1),
        (np.arange(60) % 4 - 1, ("--ignore-label", -1), 3),
    ],
)
def test_the_head_follows_labels_without_names(convoy, tmp_path, labels, flags, scores):
    net = write_net(tmp_path, (1, 6, 6), "dense")
    assert convoy("check", net, "--data", bright_rows(tmp_path, labels), *flags)["blobs"]["score"] == [32, scores]


@pytest.mark.parametrize(
    ("wrong", "cause"),
    [(7, "label 7 is not valid"), (99, "label 99"), (-1, "label -1"), (2.5, "label 2.5"), (None, "look 1-based")],
)
def test_a_label_out_of_range_is_named_and_never_becomes_a_class(convoy, tmp_path, wrong, cause):
    labels = np.arange(70, dtype="f4") % 7 + (wrong is None)
    labels[6] = wrong or 7
    net, data = write_net(tmp_path, (1, 6, 6), "dense"), bright_rows(tmp_path, labels)
    message = convoy.fails(*train(net, data), "--shuffle", "none")
    assert message.startswith("y.npy: row 6")
    assert cause in message
    assert convoy("check", net, "--data", data, status=2)["problems"][0] == message


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("--task segmentation", "cannot label each pixel"),
        ("--task tags", "tags are from 0 to 1"),
        ("--task regression --class-weights balanced", "no classes"),
        ("--task regression --classes 3", "--classes has no meaning"),
        ("--class-weights 1,2", "there are 2 for 3 classes"),
        ("--class-weights 1,-2,1", '"-2"'),
        ("--class-weights cat=2", 'no class "cat"'),
        ("--freeze conv9", "their names begin with conv, score"),
        ("--freeze *", "nothing to learn"),
        ("--augment shear", "--augment is none"),
        ("--augment crop", "give --size"),
        ("--size 0", "--size takes"),
        ("--size 9", "a crop of 9 does not fit"),
        ("--color rgb", "these are arrays"),
        ("--mean 1,2", "one for each channel"),
        ("--mean 1;2", "--mean takes"),
        ("--std 0", "not above zero"),
    ],
)
def test_what_cannot_be_done_is_refused(convoy, tmp_path, flags, cause):
    net, data = write_net(tmp_path, (1, 6, 6), "dense"), bright_rows(tmp_path, np.arange(9) % 3)
    assert cause in convoy.fails(*train(net, data), *flags.split())
    assert not (tmp_path / "run").exists()
