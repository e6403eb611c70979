"""AdamW, the schedules, label smoothing and synchronized BatchNorm, beside PyTorch's in float64."""

from pathlib import Path

import h5py
import numpy as np
import pytest

from small_job import BATCH_NORM, edit, metrics, train, weights, write_job

ADAMW_COSINE = {"type": "AdamW", "delta": 1e-3, "weight_decay": 0.5, "label_smoothing": 0.1}
ADAMW_COSINE |= {"lr_policy": "cosine", "min_lr": 0.005, "warmup_iter": 3, "warmup_start_lr": 0.01}
SGD_POLY = {"momentum": 0, "base_lr": 0.3, "lr_policy": "poly", "power": 2, "label_smoothing": 0.2}
SGD_POLY |= {"sync_batch_norm": True, "moving_average_fraction": 0.75}


def test_recipes_train_as_pytorchs_do(convoy, peer, tmp_path):
    def run(name, middle, fields, *flags):
        write_job(tmp_path, middle=middle, ignore_label=1)
        edit(tmp_path / "net.prototxt", "kernel_size: 3", "kernel_size: 3 bias_term: false")
        convoy(*train(name, **fields, display=1), "--shuffle", "none", "--global-batch", 7, *flags)

    run("start", "", {"base_lr": 0})
    run("adamw_cosine", "", ADAMW_COSINE)
    run("sgd_poly", BATCH_NORM, SGD_POLY, "--class-weights", "0.5,1,3,0", "--workers", 3)
    with h5py.File(tmp_path / "train.h5") as file:
        np.savez(tmp_path / "start.npz", data=file["data"], label=file["label"], **weights(tmp_path / "start"))
    peer(Path(__file__).with_name("torch_recipes.py"), tmp_path)

    for name in "adamw_cosine", "sgd_poly":
        expected = dict(np.load(tmp_path / f"{name}.npz"))
        steps = [line for line in metrics(tmp_path / name) if "rate" in line]
        for key in "rate", "loss":
            assert [step[key] for step in steps] == pytest.approx(expected.pop(key), rel=1e-4), (name, key)
        model = weights(tmp_path / name)
        for key, values in expected.items():
            ours = model[key] * 0.25 if "running" in key else model[key]  # Caffe stores sums, and PyTorch their means.
            assert np.abs(ours - values).max() <= 1e-4 * np.abs(values).max(), (name, key)
