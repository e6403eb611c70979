"""convoy.load, against NumPy and the command line."""

import os
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest

import convoy
from arrays import png, read
from processes import descendants, is_alive, variables_of
from runner import ROOT, wait_until
from small_job import expected_scores, weights

DEPLOY_NET = """input: "data" input_shape { dim: 1 dim: 1 dim: 6 dim: 6 }
layer { name: "score" type: "InnerProduct" bottom: "data" top: "score" inner_product_param { num_output: 4 } }"""


@pytest.fixture
def model():
    with convoy.load(convoy.train("solver.prototxt", out="run", threads=1), threads=1, batch=8) as loaded:
        yield loaded


def reference(images):
    """The features and the probabilities, in float64."""
    stored = {name: values.astype("f8") for name, values in weights(Path("run")).items()}
    patches = np.lib.stride_tricks.sliding_window_view(images[:, 0], (3, 3), axis=(1, 2))
    sums = np.einsum("nyxij,cij->ncyx", patches, stored["conv.weight"][:, 0]) + stored["conv.bias"][:, None, None]
    powers = np.exp(np.tanh(sums).reshape(len(sums), -1) @ stored["score.weight"].T + stored["score.bias"])
    return np.tanh(sums), powers / powers.sum(axis=1, keepdims=True)


def close_to(expected):
    return pytest.approx(expected, abs=1e-5, nan_ok=True)


def engines(parent):
    return [pid for pid in descendants(parent) if "CONVOY_CHANNEL" in variables_of(pid)]


def test_predictions_and_features_are_the_nets(model):
    images, labels = read("test.h5")
    features, probabilities = reference(images)
    assert (model.task, model.outputs) == ("classes", {"prob": (4,)})
    assert model.predict(images) == close_to(probabilities)
    assert model.features(images, "conv") == close_to(features)
    assert model.predict(images[:1].reshape(1, 36)) == close_to(probabilities[:1])
    assert model.predict(pa.table({"label": labels, "image": images.tolist()}).slice(3)) == close_to(probabilities[3:])
    assert model.predict("test.h5") == close_to(probabilities)
    assert model.predict(images[:0]).shape == (0, 4)
    assert model.predict(np.tile(images, (50, 1, 1, 1))) == close_to(np.tile(probabilities, (50, 1)))
    with ThreadPoolExecutor(4) as threads:
        assert np.concatenate(list(threads.map(model.predict, images[:, None]))) == close_to(probabilities)
    assert len(engines(os.getpid())) == 1


def test_images_are_decoded_and_those_that_cannot_be_are_marked(model):
    pixels = np.random.default_rng(0).integers(3, size=(2, 1, 6, 6), dtype="u1")
    first, second = png(np.dstack([pixels[0, 0]] * 3)), png(pixels[1, 0])
    files = [b"text", None, png(np.zeros((7, 7), "u1")), first, first[:50], second]
    scores = model.score(files)
    expected = np.full((6, 4), np.nan)
    expected[[3, 5]] = reference(pixels)[1]
    assert scores.probabilities == close_to(expected)
    assert scores.classes.tolist() == [-1, -1, -1, expected[3].argmax(), -1, expected[5].argmax()]
    assert [error is None for error in scores.errors] == [False, False, False, True, False, True]
    assert "neither a JPEG" in scores.errors[0]
    assert "it is null" in scores.errors[1]
    assert 'layer "score"' in scores.errors[2]
    assert np.isnan(model.score(files[:2]).blobs["prob"]).tolist() == [[True] * 4] * 2
    with pytest.raises(convoy.InputError, match=r"sample 1: .*neither a JPEG"):
        model.predict([first, b"text"])


def test_an_array_of_another_shape_spoils_no_other(model):
    images, _ = read("test.h5")
    scores = model.score([np.zeros(35), images[0].ravel(), np.zeros(37)])
    assert scores.probabilities[1] == close_to(reference(images)[1][0])
    assert "[35]" in scores.errors[0]
    assert "[37]" in scores.errors[2]


def test_a_model_goes_on_after_bad_input_and_after_its_engine_died(model):
    images, _ = read("test.h5")
    with pytest.raises(convoy.InputError, match="fc7"):
        model.features(images, "fc7")
    with pytest.raises(convoy.InputError, match="neither images nor numbers"):
        model.predict(["a.jpg"])
    with pytest.raises(convoy.InputError, match="give a list"):
        model.predict(b"bytes")
    (engine,) = engines(os.getpid())
    os.kill(engine, signal.SIGKILL)
    with pytest.raises(convoy.RunError, match="was killed"):
        model.predict(images)
    assert model.predict(images) == close_to(reference(images)[1])
    with pytest.raises(convoy.InputError, match="nowhere"):
        convoy.load("nowhere")


def test_paths_and_generators_are_refused_with_what_to_give_instead(model):
    with pytest.raises(convoy.InputError, match="read_bytes"):
        model.predict([Path("a.png")])
    with pytest.raises(convoy.InputError, match="not as a generator"):
        model.predict(image for image in read("test.h5")[0])
    with pytest.raises(convoy.InputError, match="in memory"):
        model.score("test.h5")
    with pytest.raises(TypeError, match="list of words"):
        convoy.run_command("check solver.prototxt")


def test_export_records_the_preprocessing_that_a_net_was_loaded_with():
    images, labels = read("test.h5")
    Path("deploy.prototxt").write_text(DEPLOY_NET)
    np.save("x.npy", images)
    convoy.train(net="deploy.prototxt", data=(images, labels), classes=4, epochs=1, threads=1, out="run")
    with convoy.load("deploy.prototxt", weights="run/model.caffemodel", mean=3, std=2, threads=1) as published:
        published.export("net.onnx", data="x.npy")
        with convoy.load("net.onnx", threads=1) as exported:
            assert exported.predict(images) == close_to(published.predict(images))


def test_test_and_export(model):
    images, labels = read("test.h5")
    assert model.test((images, labels))["test"] == close_to(expected_scores(Path("run"), Path("test.h5")))
    model.export("net.onnx")
    with convoy.load("net.onnx", threads=1) as exported:
        assert exported.predict(images) == close_to(reference(images)[1])


@pytest.mark.parametrize("task", ["classes", "tags", "regression"])
def test_scores_suit_the_task(task):
    images, labels = read("train.h5")
    names = np.array(["d", "c", "b", "a"])[labels].tolist()
    targets = {"classes": names, "tags": [[name, "z"] for name in names], "regression": labels / 3}[task]
    Path("deploy.prototxt").write_text(DEPLOY_NET)
    convoy.train(
        net="deploy.prototxt",
        set={"base_lr": 0.05},
        batch=10,
        data=(images, targets),
        task=task,
        epochs=30,
        threads=1,
        out="run",
    )
    with convoy.load("run", threads=1) as model:
        scores = model.score(images)
    assert model.task == task
    if task == "regression":
        assert scores.classes is scores.probabilities is None
        assert np.abs(next(iter(scores.blobs.values()))[:, 0] - targets).mean() < 0.1
    else:
        assert [model.classes[best] for best in scores.probabilities[:, :4].argmax(axis=1)] == names
        assert scores.probabilities.sum(axis=1).mean() == pytest.approx(1 if task == "classes" else 2, abs=0.2)


def test_the_engine_ends_with_its_model_or_with_python(model):
    model.close()
    convoy.load("run", threads=1)
    assert engines(os.getpid()) == []
    script = "import convoy; model = convoy.load('run', threads=1); print(flush=True); input()"
    variables = os.environ | {"PYTHONPATH": str(ROOT / "python")}
    with subprocess.Popen(
        [sys.executable, "-c", script], env=variables, stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as python:
        python.stdout.readline()
        (engine,) = engines(python.pid)
        python.kill()
    wait_until(lambda: not is_alive(engine))


def test_an_engine_of_another_release_is_refused(model, monkeypatch):
    monkeypatch.setattr("convoy._channel.PROTOCOL", 0)
    with pytest.raises(convoy.RunError, match="speaks protocol 1, and this package 0"):
        convoy.load("run")
