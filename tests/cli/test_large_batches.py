"""The recipes for large batches, from a solver's fields to the weights."""

import json
import math
import shutil

import h5py
import numpy as np
import pytest

from runner import ROOT
from small_job import BATCH_NORM, assert_close, assert_identical, edit, metrics, train, weights, write_data, write_job

EXAMPLES = ROOT / "examples/large-batch"
RECIPES = {
    "lars": {
        "type": "LARS",
        "trust_coefficient": 0.1,
        "warmup_epochs": 1,
        "base_batch_size": 6,
        "label_smoothing": 0.1,
    },
    "adamw": {"type": "AdamW", "lr_policy": "cosine", "min_lr": 0.001, "sync_batch_norm": True},
    "chainermn": {"type": "RMSpropWarmup", "rms_center": 2, "rms_period": 1, "moving_average_fraction": 0},
}


def rates(run):
    return [line["rate"] for line in metrics(run) if "rate" in line]


def test_synchronized_ranks_match_one_rank(convoy, tmp_path):
    write_job(tmp_path, middle=BATCH_NORM, ignore_label=1)
    edit(
        tmp_path / "net.prototxt", "kernel_size: 3", "kernel_size: 3 bias_term: false"
    )  # Its gradient is only rounding.
    fields = RECIPES["lars"] | {"iter_size": 2}
    one = convoy(*train("one", **fields), "--global-batch", 7)
    three = convoy(*train("three", **fields, sync_batch_norm=True), "--global-batch", 7, "--workers", 3)
    apart = convoy(*train("apart", **fields), "--global-batch", 7, "--workers", 3)

    assert_close(tmp_path / "three", tmp_path / "one")
    assert three["test"] == pytest.approx(one["test"], rel=1e-4)
    assert three["loss"] == pytest.approx(one["loss"], rel=1e-4)
    assert apart["loss"] != pytest.approx(one["loss"], rel=1e-3)


def test_synchronized_ranks_name_the_layer_that_diverges(convoy, tmp_path):
    write_job(tmp_path, middle=BATCH_NORM)
    with h5py.File(tmp_path / "train.h5", "r+") as file:
        file["data"][12 + 8] = 3e38  # In the second batch, in the second rank's share.
    message = convoy.fails(*train(sync_batch_norm=True), "--workers", 2, "--shuffle", "none", status=1)
    assert "iteration 2" in message
    assert 'layer "conv"' in message or 'layer "norm"' in message


@pytest.mark.parametrize("recipe", RECIPES)
def test_a_recipe_resumes_bit_for_bit(convoy, tmp_path, recipe):
    write_job(tmp_path, middle=BATCH_NORM)
    job = [*train(**RECIPES[recipe], snapshot=7), "--workers", 2]
    convoy(*job)
    run, whole = tmp_path / "run", tmp_path / "whole"
    shutil.copytree(run, whole)
    for file in [*run.glob("model.*"), *run.glob("checkpoints/step-*12.*")]:
        file.unlink()
    assert convoy(*job)["first_iteration"] == 7
    assert_identical(run, whole)
    assert metrics(run) == metrics(whole)


def test_a_recipe_is_part_of_only_those_runs_that_use_it(convoy, tmp_path):
    write_job(tmp_path, middle=BATCH_NORM)
    fields = {"min_lr": 0.01, "base_batch_size": 3, "label_smoothing": 0.1, "sync_batch_norm": True}
    fields["moving_average_fraction"] = 0
    convoy(*train("plain", lr_policy="poly"))
    convoy(*train("large", lr_policy="poly", **fields))
    assert not fields.keys() & json.loads((tmp_path / "plain/run.json").read_text())["settings"].keys()
    added = convoy.fails(*train("plain", lr_policy="poly", **fields))
    dropped = convoy.fails(*train("large", lr_policy="poly"))
    for name in fields:
        assert f"{name} was" in added
        assert f"{name} was" in dropped


def test_settings_that_find_nothing_to_act_on_are_told(convoy, tmp_path):
    write_job(tmp_path)
    edit(tmp_path / "net.prototxt", '"SoftmaxWithLoss"', '"HingeLoss"')
    edit(tmp_path / "net.prototxt", "loss_param {  }", "")
    done = convoy.run(*train(label_smoothing=0.1, sync_batch_norm=True))
    assert done.returncode == 0, done.stderr
    assert done.stderr.count("label_smoothing has no effect") == 1
    assert done.stderr.count("sync_batch_norm has no effect") == 1


def test_a_built_in_net_takes_a_recipe_and_its_tests_are_not_smoothed(convoy, tmp_path):
    random = np.random.default_rng(0)
    np.save(tmp_path / "x.npy", random.integers(256, size=(40, 1, 16, 16), dtype="u1"))
    np.save(tmp_path / "y.npy", np.arange(40) % 10)
    fields = ["type=LARS", "base_lr=0.1", "base_batch_size=2", "warmup_epochs=0.4", "lr_policy=cosine", "display=1"]
    job = ["--net", "lenet", "--data", "x.npy,y.npy", "--val", "x.npy,y.npy", "--batch", 8, "--epochs", 2]
    result = convoy("train", *job, *(f"--set={field}" for field in [*fields, "label_smoothing=0.5"]), "--out", "run")
    assert rates(tmp_path / "run") == pytest.approx(
        [0, 0.2, *(0.2 + 0.2 * math.cos(math.pi * i / 8) for i in range(8))]
    )
    assert convoy("test", "--model", "run", "--data", "x.npy,y.npy")["test"] == pytest.approx(result["test"], rel=1e-5)


def test_chainermns_example_follows_the_published_recipe(convoy, tmp_path):
    """Beside its formulas in float64, on a net that is a normalization and a classifier. An update takes an epoch."""
    random = np.random.default_rng(0)
    x, labels = random.normal(2, 3, (8, 5)).astype("f4"), np.arange(8) % 3
    np.save(tmp_path / "x.npy", x)
    np.save(tmp_path / "y.npy", labels)
    (tmp_path / "net.prototxt").write_text("""
        layer { type: "Data" top: "data" top: "label" data_param { batch_size: 4 } }
        layer { name: "norm" type: "BatchNorm" bottom: "data" top: "norm" }
        layer { name: "score" type: "InnerProduct" bottom: "norm" top: "score"
                inner_product_param { num_output: 3 bias_term: false } }
        layer { type: "SoftmaxWithLoss" bottom: "score" bottom: "label" top: "loss" }""")
    job = ["--net", "net.prototxt", "--data", "x.npy,y.npy", "--shuffle", "none", "--workers", 2, "--out", "run"]
    convoy("train", EXAMPLES / "resnet50-chainermn.prototxt", *job, "--epochs", 90)

    shares = x.astype("f8").reshape(2, 4, 5)
    normal = ((shares - shares.mean(1, keepdims=True)) / np.sqrt(shares.var(1, keepdims=True) + 1e-5)).reshape(8, 5)
    w = m = d = np.zeros((3, 5))
    for epoch, factor in enumerate([0.5] * 40 + [0.075] * 30 + [0.01] * 15 + [0.001] * 5):
        p = np.exp(normal @ w.T)
        g = (p / p.sum(1, keepdims=True) - np.eye(3)[labels]).T @ normal / 8 + 1e-4 * w
        rate = 0.1 * 8 / 256 * factor
        a = math.exp(2 * (epoch - 10) / 5) / 2 if epoch < 10 else min(0.5 + (epoch - 10) / 5, 1)
        m = 0.99 * m + 0.01 * g**2
        d = 0.9 * d - (a + (1 - a) * 3e-4 / rate / (np.sqrt(m) + 1e-8)) * g
        w = w + rate * d
    model = weights(tmp_path / "run")
    assert np.abs(model["score.weight"] - w).max() <= 1e-4 * np.abs(w).max()
    assert model["norm.running_count"] == 1
    assert model["norm.running_mean"] == pytest.approx(x.mean(0), rel=1e-5)
    assert model["norm.running_var"] == pytest.approx(shares.var(1, ddof=1).mean(0), rel=1e-5)


@pytest.mark.parametrize(
    ("example", "epochs", "expected"),
    [
        ("cosmoflow-mlperf", 65, [0.001, 0.00125, 0.0015, 0.00175, *[0.002] * 28, *[0.0005] * 32, 0.00025]),
        ("cosmoflow-sc18", 9, [(10 - i) * 1e-4 for i in range(9)]),
    ],
)
def test_cosmoflows_examples_have_the_published_rates(convoy, tmp_path, example, epochs, expected):
    write_job(tmp_path)
    write_data(tmp_path / "train.h5", 128, seed=1)
    job = ["--net", "net.prototxt", "--batch", 128, "--epochs", epochs, "--set", "display=1", "--out", "run"]
    done = convoy.run("train", EXAMPLES / f"{example}.prototxt", *job)
    assert done.returncode == 0, done.stderr
    assert "no effect" not in done.stderr
    assert rates(tmp_path / "run") == pytest.approx(expected)
