"""A net, a solver and data that train in milliseconds, and the same net in NumPy."""

import json
from pathlib import Path

import h5py
import numpy as np
from safetensors.numpy import load_file

CLASSES = 4
SOLVER = """
net: "net.prototxt"
base_lr: 0.05 momentum: 0.9 weight_decay: 0.001 lr_policy: "inv" gamma: 0.01 power: 0.75
max_iter: 12 display: 2 test_iter: 100 test_interval: 4
"""
BATCH_NORM = 'layer { name: "norm" type: "BatchNorm" bottom: "conv" top: "conv" }'
DROPOUT = 'layer { name: "drop" type: "Dropout" bottom: "conv" top: "conv" }'
AUGMENTATION = "transform_param { crop_size: 5 mirror: true }"


def write_data(path: Path, rows: int, seed: int) -> None:
    """Noisy images, with a row that is brighter at the height of the label."""
    random = np.random.default_rng(seed)
    labels = random.integers(CLASSES, size=rows)
    data = random.normal(size=(rows, 1, 6, 6))
    data[np.arange(rows), 0, labels + 1] += 2
    with h5py.File(path, "w") as file:
        file["data"], file["label"] = data.astype("f4"), labels.astype("f4")


def write_job(folder: Path, middle: str = "", transform: str = "", ignore_label: int | None = None) -> None:
    """Writes solver.prototxt, net.prototxt, train.h5 and test.h5."""
    folder.mkdir(exist_ok=True)
    write_data(folder / "train.h5", 50, seed=1)
    write_data(folder / "test.h5", 23, seed=2)
    ignore = "" if ignore_label is None else f"ignore_label: {ignore_label}"
    (folder / "solver.prototxt").write_text(SOLVER)
    (folder / "net.prototxt").write_text(f"""name: "small"
layer {{ name: "in" type: "Data" top: "data" top: "label" include {{ phase: TRAIN }} {transform}
         data_param {{ source: "train.h5" batch_size: 6 }} }}
layer {{ name: "in" type: "Data" top: "data" top: "label" include {{ phase: TEST }} {transform}
         data_param {{ source: "test.h5" batch_size: 7 }} }}
layer {{ name: "conv" type: "Convolution" bottom: "data" top: "conv"
         convolution_param {{ num_output: 3 kernel_size: 3 weight_filler {{ type: "xavier" }} }} }}
{middle}
layer {{ name: "tanh" type: "TanH" bottom: "conv" top: "conv" }}
layer {{ name: "score" type: "InnerProduct" bottom: "conv" top: "score"
         inner_product_param {{ num_output: {CLASSES} weight_filler {{ type: "xavier" }} }} }}
layer {{ name: "accuracy" type: "Accuracy" bottom: "score" bottom: "label" top: "accuracy" include {{ phase: TEST }}
         accuracy_param {{ {ignore} }} }}
layer {{ name: "loss" type: "SoftmaxWithLoss" bottom: "score" bottom: "label" top: "loss" loss_param {{ {ignore} }} }}
""")


def edit(file: Path, old: str, new: str) -> None:
    text = file.read_text()
    assert old in text
    file.write_text(text.replace(old, new))


def train(out: str = "run", **fields: object) -> list[object]:
    """The arguments that train the job, with these solver fields."""
    settings = [word for name, value in fields.items() for word in ("--set", f"{name}={value}")]
    return ["train", "solver.prototxt", "--out", out, "--threads", 1, *settings]


def weights(run: Path) -> dict[str, np.ndarray]:
    return load_file(run / "model.safetensors")


def metrics(run: Path) -> list[dict]:
    return [json.loads(line) for line in (run / "metrics.jsonl").read_text().splitlines()]


def contents(folder: Path) -> dict[Path, bytes]:
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def assert_close(run: Path, expected: Path, tolerance: float = 1e-4) -> None:
    ours, theirs = weights(run), weights(expected)
    assert ours.keys() == theirs.keys()
    for name, values in theirs.items():
        assert np.abs(ours[name] - values).max() <= tolerance * np.abs(values).max(), name


def assert_identical(run: Path, expected: Path) -> None:
    assert_close(run, expected, tolerance=0)


def expected_scores(run: Path, data: Path, rows: int | None = None, ignore_label: int | None = None) -> dict:
    """The loss and the accuracy of the run's model, in float64."""
    model = {name: values.astype("f8") for name, values in weights(run).items()}
    with h5py.File(data) as file:
        images, labels = file["data"][:rows, 0], file["label"][:rows].astype(int)
    patches = np.lib.stride_tricks.sliding_window_view(images, (3, 3), axis=(1, 2))
    x = np.einsum("nyxij,cij->nyxc", patches, model["conv.weight"][:, 0]) + model["conv.bias"]
    if (count := model.get("norm.running_count")) is not None:
        x = (x - model["norm.running_mean"] / count) / np.sqrt(model["norm.running_var"] / count + 1e-5)
    scores = np.tanh(x).transpose(0, 3, 1, 2).reshape(len(x), -1) @ model["score.weight"].T + model["score.bias"]
    losses = np.log(np.exp(scores).sum(axis=1)) - scores[np.arange(len(x)), labels]
    counted = labels != ignore_label
    return {"loss": losses[counted].mean(), "accuracy": (scores.argmax(axis=1) == labels)[counted].mean()}
