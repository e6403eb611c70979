"""predict and export."""

import os

import h5py
import numpy as np
import pyarrow.parquet as pq
import pytest
from PIL import Image

from deploy_nets import bright_rows, write_net
from runner import Convoy, parse
from small_job import contents, train, weights, write_job
from test_images import small_net, write_folder

TWO_HEADS = """
input: "data" input_shape { dim: 1 dim: 1 dim: 6 dim: 6 }
layer { name: "conv" type: "Convolution" bottom: "data" top: "conv" convolution_param { num_output: 3 kernel_size: 3 } }
layer { name: "tanh" type: "TanH" bottom: "conv" top: "id" }
layer { name: "prob" type: "Softmax" bottom: "conv" top: "map" }
"""


@pytest.fixture(scope="module")
def job(program, tmp_path_factory):
    """A finished run of the small job, and its test images without labels."""
    folder = tmp_path_factory.mktemp("job")
    write_job(folder)
    Convoy(program, folder)(*train())
    with h5py.File(folder / "test.h5") as file:
        np.save(folder / "x.npy", file["data"])
        np.save(folder / "y.npy", file["label"])
    return folder


def convolve(job, images):
    model = weights(job / "run")
    patches = np.lib.stride_tricks.sliding_window_view(images[:, 0].astype("f8"), (3, 3), axis=(1, 2))
    return np.einsum("nyxij,cij->ncyx", patches, model["conv.weight"][:, 0]) + model["conv.bias"][:, None, None]


def forward(job):
    model, conv = weights(job / "run"), np.tanh(convolve(job, np.load(job / "x.npy")))
    score = conv.reshape(len(conv), -1) @ model["score.weight"].T + model["score.bias"]
    return {"conv": conv, "score": score, "prob": np.exp(score) / np.exp(score).sum(axis=1, keepdims=True)}


def read_table(path):
    if path.suffix == ".parquet":
        return pq.read_table(path).to_pydict()
    rows = [parse(line) for line in path.read_bytes().decode().split("\n")[:-1]]
    return {name: [row[name] for row in rows] for name in rows[0]}


def assert_near(ours, theirs):
    np.testing.assert_allclose(ours, theirs, rtol=1e-4, atol=1e-5)


def predict(job, output, *flags):
    return "predict", "--model", job / "run", "--data", job / "x.npy", "--output", output, "--threads", 1, *flags


@pytest.mark.parametrize(
    ("output", "flags"),
    [
        ("p.jsonl", ()),
        ("p.jsonl", ("--workers", 3, "--batch", 7)),
        ("new/p.parquet", ("--global-batch", 2, "--workers", 3)),
    ],
)
def test_a_table_has_every_sample_once_and_in_order(convoy, job, tmp_path, output, flags):
    result = convoy(*predict(job, output, "--top-k", 2, *flags))
    table, prob = read_table(tmp_path / output), forward(job)["prob"]
    assert (result["samples"], result["columns"]) == (23, list(table))
    assert table["id"] == [str(row) for row in range(23)]
    assert_near(table["prob"], prob)
    assert table["class"] == prob.argmax(axis=1).tolist()
    assert table["top_classes"] == np.argsort(-prob)[:, :2].tolist()
    assert_near(table["probability"], prob.max(axis=1))
    assert_near(table["top_probabilities"], -np.sort(-prob)[:, :2])


def test_more_ranks_than_samples(convoy, job, tmp_path):
    np.save(tmp_path / "x.npy", np.load(job / "x.npy")[:2])
    convoy("predict", "--model", job / "run", "--data", "x.npy", "--output", "p.npy", "--workers", 4)
    assert_near(np.load(tmp_path / "p.npy"), forward(job)["prob"][:2])


@pytest.mark.parametrize(
    "words",
    [
        "--model run",
        "--model run --data x.npy,y.npy",
        "--model run/best.safetensors --weights run --data test.h5",
        "--net net.prototxt --weights run/model.caffemodel --data x.npy",
        "--net run/deploy.prototxt --weights run/model.caffemodel --data x.npy",
    ],
)
def test_any_form_of_the_model_with_or_without_labels(program, job, tmp_path, words):
    Convoy(program, job)("predict", *words.split(), "--output", tmp_path / "p.npy", "--threads", 1)
    assert_near(np.load(tmp_path / "p.npy"), forward(job)["prob"])


def test_inner_blobs(convoy, job, tmp_path):
    convoy(*predict(job, "p.jsonl", "--features", "score,conv"))
    table = read_table(tmp_path / "p.jsonl")
    assert list(table) == ["id", "score", "conv"]
    for name in ("score", "conv"):
        assert_near(table[name], forward(job)[name])


def test_two_outputs_at_another_size_and_values_that_are_not_finite(convoy, job, tmp_path):
    (tmp_path / "net.prototxt").write_text(TWO_HEADS)
    images = np.random.default_rng(0).normal(size=(3, 1, 9, 11))
    images[2] = np.nan
    np.save(tmp_path / "x.npy", images)
    words = "predict", "--net", "net.prototxt", "--weights", job / "run", "--data", "x.npy", "--output"
    assert '["id", "map"]' in convoy.fails(*words, "p.npy")
    assert convoy(*words, "p.jsonl")["columns"] == ["_id", "id", "map"]
    table = read_table(tmp_path / "p.jsonl")
    assert_near(table["id"][:2], np.tanh(convolve(job, images[:2])))
    assert table["map"][2][0][0][0] is None


@pytest.mark.parametrize("output", ["p.jsonl", "p.parquet"])
def test_files_and_classes_go_by_their_names(convoy, tmp_path, output):
    files = write_folder(tmp_path / "photos", size=(12, 12))
    blue, red = Image.open(files[0]), Image.open(files[-1])
    (tmp_path / "photos/red").rename(tmp_path / "photos" / os.fsdecode(b"r\xe9d"))
    convoy(*small_net(tmp_path), "--data", "photos", "--out", "run", "--set", "base_lr=0.05")
    assert convoy("test", "--model", "run", "--data", "photos", "--threads", 1)["metrics"]["recall"] == 1
    names = {
        'a "quoted"\tname\n.png': 0,
        os.fsdecode(b"caf\xe8.png"): 0,
        os.fsdecode(b"caf\xe9.png"): -1,
        "zoë 猫.png": -1,
    }
    (tmp_path / "new").mkdir()
    for name, index in names.items():
        (blue, red)[index].save(tmp_path / "new" / name)
    convoy("predict", "--model", "run", "--data", "new", "--output", output)
    table = read_table(tmp_path / output)
    assert table["id"] == [os.fsencode(name).decode(errors="backslashreplace") for name in names]
    assert table["class_name"] == ["blue", "blue", r"r\xe9d", r"r\xe9d"]
    assert table["top_class_names"][0] == ["blue", r"r\xe9d"]


@pytest.mark.parametrize(
    ("output", "flags", "cause"),
    [
        ("p.csv", (), ".parquet, .jsonl, .npy"),
        ("file/p.npy", (), "file is not a folder"),
        ("folder.npy", (), "not a plain file"),
        ("link.npy", (), "is also an input"),
        ("p.npy", ("--features", "cnov"), 'no blob "cnov"; it has data, label, conv, score'),
        ("p.jsonl", ("--features", "conv,conv"), "named twice"),
        ("p.npy", ("--top-k", 2), "needs a table"),
    ],
)
def test_a_refusal_changes_nothing(convoy, job, tmp_path, output, flags, cause):
    (tmp_path / "file").touch()
    (tmp_path / "p.npy").write_text("earlier")
    (tmp_path / "folder.npy").mkdir()
    (tmp_path / "link.npy").symlink_to(job / "x.npy")
    before = contents(tmp_path)
    assert cause in convoy.fails(*predict(job, output, *flags))
    assert contents(tmp_path) == before


def test_a_full_disk_leaves_the_earlier_file(convoy, job, tmp_path):
    (tmp_path / "p.jsonl").write_text("earlier")
    before = contents(tmp_path)
    small_files = ["bash", "-c", 'ulimit -f 5 && exec "$0" "$@"']
    assert "p.jsonl" in convoy.fails(*predict(job, "p.jsonl", "--features", "conv"), under=small_files, status=1)
    assert contents(tmp_path) == before


def test_exported_files_predict_as_the_run_does(convoy, job, tmp_path):
    for name in ("m.prototxt", "m.caffemodel", "m.safetensors", "m.onnx"):
        result = convoy("export", "--model", job / "run", "--output", name)
        assert (list(result["inputs"]), result["outputs"]) == (["data"], {"prob": {"shape": [4]}})
    for model in ("--net m.prototxt --weights m.caffemodel", "--model m.safetensors", "--net m.onnx"):
        convoy("predict", *model.split(), "--data", job / "x.npy", "--output", "p.npy", "--threads", 1)
        assert_near(np.load(tmp_path / "p.npy"), forward(job)["prob"])
    convoy("train", "--model", "m.safetensors", "--data", job / "train.h5", "--epochs", 1, "--threads", 1)
    assert "is also an input" in convoy.fails("export", "--model", "m.safetensors", "--output", "m.safetensors")


def test_export_tells_the_preprocessing(convoy, tmp_path):
    write_folder(tmp_path / "photos", size=(14, 14))
    convoy(*small_net(tmp_path, "mean_value: 104 mean_value: 117 mean_value: 123"), "--data", "photos", "--out", "run")
    result = convoy("export", "--model", "run", "--output", "m.prototxt")
    assert result["classes"] == ["blue", "red"]
    for part in ("BGR", "central 12", "[104, 117, 123]", "0.01"):
        assert part in result["inputs"]["data"]["preprocessing"]


def test_a_class_for_each_pixel_at_another_size(convoy, tmp_path):
    (tmp_path / "net.prototxt").write_text("""input: "data" input_shape { dim: 1 dim: 2 dim: 4 dim: 4 }
layer { name: "map" type: "Convolution" bottom: "data" top: "map"
        convolution_param { num_output: 3 kernel_size: 1 } }""")
    random = np.random.default_rng(0)
    np.save(tmp_path / "x.npy", random.normal(size=(8, 2, 4, 4)))
    np.save(tmp_path / "y.npy", random.integers(3, size=(8, 4, 4)))
    np.save(tmp_path / "new.npy", random.normal(size=(3, 2, 5, 7)))
    convoy("train", "--net", "net.prototxt", "--data", "x.npy,y.npy", "--epochs", 1, "--out", "run", "--threads", 1)
    convoy("predict", "--model", "run", "--data", "new.npy", "--output", "p.parquet", "--threads", 1)
    table = pq.read_table(tmp_path / "p.parquet")
    classes, scores = (table[name].combine_chunks().to_numpy_ndarray() for name in ("class", "map"))
    assert scores.shape == (3, 3, 5, 7)
    assert np.array_equal(classes, scores.argmax(axis=1))


def test_a_run_from_onnx_leaves_onnx_with_the_nets_own_outputs(convoy, job, tmp_path):
    deploy = (job / "run/deploy.prototxt").read_text()
    (tmp_path / "logits.prototxt").write_text(deploy[: deploy.rindex("layer {")])
    convoy("export", "--net", "logits.prototxt", "--weights", job / "run", "--output", "net.onnx")
    convoy("train", "--net", "net.onnx", "--data", job / "train.h5", "--epochs", 1, "--out", "run", "--threads", 1)
    for model in ("run", "run/model.onnx"):
        convoy("predict", "--model", model, "--data", job / "x.npy", "--output", f"{model}.jsonl", "--threads", 1)
    ours, exported = read_table(tmp_path / "run.jsonl"), read_table(tmp_path / "run/model.onnx.jsonl")
    assert list(ours) == list(exported) == ["id", "class", "probability", "top_classes", "top_probabilities", "score"]
    assert_near(exported["score"], ours["score"])
    odds = np.exp(ours["score"])
    assert_near(ours["probability"], odds.max(axis=1) / odds.sum(axis=1))


def test_a_single_score_chooses_between_two_classes(convoy, tmp_path):
    data = bright_rows(tmp_path, np.arange(32) % 2)
    net = write_net(tmp_path, (1, 6, 6), "dense", outputs=1)
    convoy("train", "--net", net, "--data", data, "--epochs", 20, "--batch", 8, "--out", "run", "--threads", 1)
    done = convoy.run("predict", "--model", "run", "--data", "x.npy", "--output", "p.jsonl", "--threads", 1)
    table = read_table(tmp_path / "p.jsonl")
    yes = np.ravel(list(table.values())[-1])
    assert table["class"] == [0, 1] * 16
    assert table["top_classes"] == [[0, 1], [1, 0]] * 16
    assert_near(table["probability"], np.maximum(yes, 1 - yes))
    assert done.stdout.startswith("p.jsonl: 32 samples")
