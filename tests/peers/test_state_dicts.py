"""Built-in nets load what torchvision and timm save."""

from pathlib import Path

import numpy as np
import pytest


@pytest.mark.parametrize(
    ("net", "scores", "library", "name"),
    [
        ("resnet18", "fc", "timm", "resnet18"),
        ("mobilenet-v2", "classifier.1", "torchvision", "mobilenet_v2"),
        ("mobilenet-v2", "classifier.1", "timm", "mobilenetv2_100"),
        ("alexnet", "fc8", "torchvision", "alexnet"),
    ],
)
def test_the_logits_of_a_photograph_are_pytorchs(convoy, peer, tmp_path, net, scores, library, name):
    peer(Path(__file__).with_name("state_dict_logits.py"), library, name, tmp_path)
    job = "--net", net, "--weights", "weights.safetensors", "--data", "photo.png", "--features", scores
    done = convoy.run("predict", *job, "--output", "logits.npy")
    (tmp_path / "weights.safetensors").unlink()
    assert done.returncode == 0, done.stderr
    assert "skipped" not in done.stderr
    assert "fresh" not in done.stderr
    expected = np.load(tmp_path / "expected.npy")
    assert np.abs(np.load(tmp_path / "logits.npy") - expected).max() <= 1e-4 * np.abs(expected).max()
