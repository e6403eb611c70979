"""Training against what real Caffe did (see tests/formats/real_caffe/record.py), and Caffe on what Convoy writes."""

import json
import os
import shutil
import subprocess
from pathlib import Path
from typing import Any

import h5py
import numpy as np
import pytest
from PIL import Image
from safetensors.numpy import load_file

from runner import DEADLINE, ROOT, Convoy

REAL_CAFFE = ROOT / "tests/formats/real_caffe"
EXPECTED = ROOT / "tests/formats/expected"
START = json.loads((EXPECTED / "smooth_net.json").read_text())
RUNS = {run["name"]: run for run in map(json.loads, (EXPECTED / "solvers.jsonl").read_text().splitlines())}
PREDICTIONS = [json.loads(line) for line in (EXPECTED / "predictions.jsonl").read_text().splitlines()]
CORPUS = ROOT.parent / "shared/caffe/corpus"
FROM_THE_START = ("--weights", EXPECTED / "smooth_net.caffemodel")
# Caffe keeps moments for the running statistics and the frozen bias too, which move nothing. There are 15 blobs.
FROZEN_HISTORIES = [f"history/{first + blob}" for first in (0, 15) for blob in (1, 2, 3, 7)]
SNAPSHOTS = [("sgd_multistep_l1", "BINARYPROTO", ""), ("adam", "HDF5", ".h5")]
TOLERANCE = 1e-4

needs_caffe = pytest.mark.skipif(
    not os.environ.get("CONVOY_TEST_CAFFE"), reason="CONVOY_TEST_CAFFE=1 installs real Caffe and runs this"
)


def to_array(tensor: dict[str, Any]) -> np.ndarray:
    return np.array(tensor["values"], np.float32).reshape(tensor["shape"])


def distance(actual: np.ndarray, expected: np.ndarray) -> float:
    """The largest difference, as a part of the largest value."""
    assert actual.shape == expected.shape
    return float(np.abs(actual - expected).max() / np.abs(expected).max())


def write_data(folder: Path, columns: dict[str, np.ndarray]) -> None:
    with h5py.File(folder / "data.h5", "w") as file:
        for name, column in columns.items():
            file[name] = column
    (folder / "data.txt").write_text("data.h5\n")


def train_smooth_net(convoy: Convoy, run: dict[str, Any], *flags: object) -> dict[str, Any]:
    """From the recorded first weights, unless there are flags."""
    write_data(convoy.folder, {name: to_array(tensor) for name, tensor in START["data"].items()})
    shutil.copy(REAL_CAFFE / "smooth_net.prototxt", convoy.folder)
    (convoy.folder / "solver.prototxt").write_text("net: 'smooth_net.prototxt' " + run["solver"])
    return convoy("train", "solver.prototxt", *(flags or FROM_THE_START), "--out", "run")


def assert_ends_as_caffe(weights: dict[str, np.ndarray], name: str) -> None:
    for variable, tensor in RUNS[name]["variables"].items():
        assert distance(weights[variable], to_array(tensor)) <= TOLERANCE, variable


def run_caffe(folder: Path, script: str, *arguments: str) -> dict[str, np.ndarray]:
    subprocess.run([REAL_CAFFE / "python", REAL_CAFFE / script, *arguments], cwd=folder, check=True, timeout=DEADLINE)
    return dict(np.load(folder / "result.npz"))


def caffe_forward(folder: Path, net: str, phase: str, samples: np.ndarray | None = None) -> dict[str, np.ndarray]:
    arguments = [net, "run/model.caffemodel", phase, "result.npz"]
    if samples is not None:
        np.save(folder / "samples.npy", samples)
        arguments.append("samples.npy")
    return run_caffe(folder, "forward.py", *arguments)


def log_loss(probabilities: np.ndarray, labels: np.ndarray) -> float:
    return float(-np.log(probabilities[np.arange(len(labels)), labels.astype(int)]).mean())


@pytest.mark.parametrize("name", RUNS)
def test_ten_steps_end_where_caffes_do(convoy: Convoy, name: str) -> None:
    result = train_smooth_net(convoy, RUNS[name])

    trained = load_file(convoy.folder / "run/model.safetensors")
    assert trained.keys() == RUNS[name]["variables"].keys()
    for variable, tensor in RUNS[name]["variables"].items():
        expected = to_array(tensor)
        assert distance(trained[variable], expected) <= TOLERANCE, variable
        # Agreement would prove nothing if the weights had hardly moved.
        moved = distance(to_array(START["variables"][variable]), expected)
        assert moved == 0 if variable == "dense.bias" else moved > 10 * TOLERANCE, variable
    assert result["test"] == pytest.approx(RUNS[name]["test"], rel=TOLERANCE)


@pytest.mark.parametrize(("name", "suffix"), [(name, suffix) for name, _, suffix in SNAPSHOTS])
def test_caffes_snapshot_resumes_to_caffes_end(convoy: Convoy, name: str, suffix: str) -> None:
    result = train_smooth_net(convoy, RUNS[name], "-snapshot", EXPECTED / f"{name}_iter_5.solverstate{suffix}")
    assert result["first_iteration"] == 5
    assert_ends_as_caffe(load_file(convoy.folder / "run/model.safetensors"), name)


def test_an_hdf5_snapshot_holds_what_caffes_does(convoy: Convoy) -> None:
    fields = ["--set=snapshot=5", "--set=snapshot_prefix=adam", "--set=snapshot_format=HDF5"]
    train_smooth_net(convoy, RUNS["adam"], *FROM_THE_START, *fields)
    for name in ("adam_iter_5.caffemodel.h5", "adam_iter_5.solverstate.h5"):
        with h5py.File(convoy.folder / name) as ours, h5py.File(EXPECTED / name) as caffes:
            paths: list[str] = []
            caffes.visit(paths.append)
            datasets = {path: caffes[path][()] for path in paths if isinstance(caffes[path], h5py.Dataset)}
            assert len(datasets) > 10
            for path, values in datasets.items():
                if path == "learned_net" or not np.any(values):
                    assert np.array_equal(ours[path][()], values), path
                elif path not in FROZEN_HISTORIES:
                    assert distance(ours[path][()], values) <= TOLERANCE, path


@pytest.mark.skipif(not CORPUS.exists(), reason=f"{CORPUS} is not there")
@pytest.mark.parametrize("case", PREDICTIONS, ids=lambda case: f"{Path(case['net']).stem}-{case['shape'][-1]}")
def test_published_weights_predict_what_caffe_does(convoy: Convoy, case: dict[str, Any]) -> None:
    np.save(convoy.folder / "x.npy", np.random.RandomState(0).uniform(-1, 1, case["shape"]).astype(np.float32))
    files = ["--net", CORPUS / case["net"], "--weights", CORPUS / case["weights"], "--data", "x.npy"]
    for name, expected in case["outputs"].items():
        convoy("predict", *files, "--features", name, "--output", f"{name}.npy")
        assert distance(np.load(convoy.folder / f"{name}.npy"), to_array(expected)) <= TOLERANCE, name


@needs_caffe
@pytest.mark.parametrize(("name", "snapshot_format", "suffix"), SNAPSHOTS)
def test_caffe_resumes_from_a_snapshot(convoy: Convoy, name: str, snapshot_format: str, suffix: str) -> None:
    fields = ["--set=snapshot=5", "--set=snapshot_prefix=saved/a", f"--set=snapshot_format={snapshot_format}"]
    train_smooth_net(convoy, RUNS[name], *FROM_THE_START, *fields)
    # Caffe starts the data anew, so they are turned to where five batches of eight have left them.
    write_data(convoy.folder, {key: np.roll(to_array(tensor), -40, axis=0) for key, tensor in START["data"].items()})
    state = f"saved/a_iter_5.solverstate{suffix}"
    assert_ends_as_caffe(run_caffe(convoy.folder, "resume.py", "solver.prototxt", state, "result.npz"), name)


@needs_caffe
def test_caffe_runs_the_deploy_net_of_the_rarer_layers(convoy: Convoy) -> None:
    samples = np.random.default_rng(0).uniform(0, 2, (4, 2, 6, 6)).astype(np.float32)
    write_data(convoy.folder, {"data": samples, "label": np.arange(4, dtype=np.float32) % 3})
    net = REAL_CAFFE / "rare_net.prototxt"
    convoy("train", "--net", net, "--data", "data.h5", "--set=max_iter=2", "--out", "run")
    np.save(convoy.folder / "x.npy", samples)
    outputs = caffe_forward(convoy.folder, "run/deploy.prototxt", "TEST", samples)
    for name in ("scores", "best"):
        convoy("predict", "--model", "run", "--data", "x.npy", "--features", name, "--output", f"{name}.npy")
        assert distance(np.load(convoy.folder / f"{name}.npy"), outputs[name]) <= TOLERANCE, name


@needs_caffe
@pytest.mark.parametrize("fields", ["", "new_height: 10 new_width: 21", "is_color: false"])
def test_image_data_gives_the_pixels_that_caffe_sees(convoy: Convoy, fields: str) -> None:
    (convoy.folder / "images").mkdir()
    for i, pixels in enumerate(np.random.default_rng(0).integers(256, size=(2, 17, 14, 3), dtype=np.uint8)):
        Image.fromarray(pixels).save(convoy.folder / f"images/a {i}.png")
    (convoy.folder / "list.txt").write_text("a 0.png 1\na 1.png 0\n")
    (convoy.folder / "net.prototxt").write_text(f"""
        layer {{ name: "in" type: "ImageData" top: "data" top: "label" transform_param {{ crop_size: 8 mean_value: 9 }}
                 image_data_param {{ source: "list.txt" root_folder: "images/" batch_size: 2 {fields} }} }}
        layer {{ name: "seen" type: "Power" bottom: "data" top: "seen" }}
        layer {{ name: "dense" type: "InnerProduct" bottom: "data" top: "dense"
                 inner_product_param {{ num_output: 2 }} }}
        layer {{ name: "loss" type: "SoftmaxWithLoss" bottom: "dense" bottom: "label" top: "loss" }}""")
    convoy("train", "--net", "net.prototxt", "--set=max_iter=1", "--out", "run")
    (convoy.folder / "images/list.txt").write_text((convoy.folder / "list.txt").read_text())
    convoy("predict", "--model", "run", "--data", "images/list.txt", "--features", "seen", "--output", "seen.npy")
    expected = caffe_forward(convoy.folder, "net.prototxt", "TEST")["seen"]
    # Resizing and turning grey may round a level the other way.
    assert np.abs(np.load(convoy.folder / "seen.npy") - expected).max() <= (1 if fields else 0)


@needs_caffe
def test_caffe_loads_the_model_with_the_original_net_and_the_deploy_net(convoy: Convoy) -> None:
    scores = train_smooth_net(convoy, RUNS["adam"])["test"]

    tested = caffe_forward(convoy.folder, "smooth_net.prototxt", "TEST")
    assert {name: float(tested[name]) for name in scores} == pytest.approx(scores, rel=TOLERANCE)

    probabilities = caffe_forward(convoy.folder, "run/deploy.prototxt", "TEST", to_array(START["data"]["data"]))["prob"]
    assert log_loss(probabilities, to_array(START["data"]["label"])) == pytest.approx(scores["loss"], rel=TOLERANCE)

    only_in_training = caffe_forward(convoy.folder, "smooth_net.prototxt", "TRAIN")["guess/0"]
    assert np.array_equal(only_in_training, load_file(convoy.folder / "run/model.safetensors")["guess.weight"])


@needs_caffe
@pytest.mark.parametrize(("net", "steps"), [("lenet", 5), ("googlenet", 5), ("resnet18", 20), ("mobilenet-v2", 100)])
def test_caffe_predicts_what_a_built_in_net_does(convoy: Convoy, net: str, steps: int) -> None:
    sample, mean, deviation = ((1, 28, 28), 0, 256) if net == "lenet" else ((3, 224, 224), 114, 58)
    labels = np.arange(2, dtype=np.float32)
    pixels = np.random.default_rng(0).uniform(0, 255, (2, *sample)).astype(np.float32)
    pixels[1] /= 2
    write_data(convoy.folder, {"data": pixels, "label": labels})
    # Enough steps for the running statistics to settle, at a rate that leaves the loss far from zero.
    settings = ["--batch", 2, "--set", f"max_iter={steps}", "--set", "base_lr=1e-5", "--out", "run"]
    settings += ["--classes", 10 if net == "lenet" else 1000]
    loss = convoy("train", "--net", net, "--data", "data.h5", "--val", "data.h5", *settings)["test"]["loss"]

    probabilities = caffe_forward(convoy.folder, "run/deploy.prototxt", "TEST", (pixels - mean) / deviation)["prob"]
    assert log_loss(probabilities, labels) == pytest.approx(loss, rel=TOLERANCE)
    # The predictions do depend on the samples.
    assert log_loss(probabilities[::-1], labels) != pytest.approx(loss, rel=10 * TOLERANCE)
