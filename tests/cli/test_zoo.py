"""The built-in nets, as `train` runs them."""

import numpy as np
import pytest


def write_two_classes(folder, sample):
    """Noise that is darker in class 0 than in class 1."""
    labels = np.arange(8) % 2
    noise = np.random.default_rng(0).integers(0, 128, (8, *sample))
    np.save(folder / "x.npy", (noise + 127 * labels.reshape(-1, *[1] * len(sample))).astype("u1"))
    np.save(folder / "y.npy", labels)
    return "x.npy,y.npy"


def test_a_net_takes_the_size_of_its_data_and_its_model_keeps_it(convoy, tmp_path):
    data = write_two_classes(tmp_path, (1, 20, 24))
    result = convoy("train", "--net", "lenet", "--data", data, "--val", data, "--batch", 8, "--epochs", 1)
    assert convoy("test", "--model", result["model"], "--data", data)["test"] == pytest.approx(result["test"], rel=1e-4)

    write_two_classes(tmp_path, (1, 28, 28))
    assert "takes samples of shape [1, 20, 24]" in convoy.fails("test", "--model", result["model"], "--data", data)


@pytest.mark.parametrize(
    ("sample", "message"),
    [
        ((32, 32, 3), "channels must come first"),
        ((1, 32, 32), "takes samples of shape [3, 224, 224]"),
        ((3, 1024), "takes samples of shape [3, 224, 224]"),
    ],
)
def test_a_net_keeps_its_channels_and_axes(convoy, tmp_path, sample, message):
    data = write_two_classes(tmp_path, sample)
    assert message in convoy.fails("train", "--net", "resnet18", "--data", data, "--epochs", 1)
