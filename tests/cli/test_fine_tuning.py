"""Training that starts from weights."""

import shutil
import zipfile

import numpy as np
import pytest
from PIL import Image
from safetensors.numpy import save_file

from deploy_nets import TINTS, bright_rows, convolution, layer, write_arrays, write_net, write_photos
from small_job import assert_identical, edit, weights

TWO = {"ant": (100, 100, 0), "bee": (0, 100, 100)}


def train(out, *flags, data="photos", epochs=1):
    return "train", "--data", data, "--epochs", epochs, "--batch", 8, "--threads", 1, "--out", out, *flags


@pytest.fixture
def first(convoy, tmp_path):
    """A run on three classes, of a net whose BatchNorm is fixed."""
    write_photos(tmp_path / "photos")
    write_photos(tmp_path / "insects", TWO)
    net = write_net(tmp_path, (3, 8, 8), "dense", outputs=3, norm=True)
    assert "no trained statistics" in convoy.run(*train("first", "--net", net, epochs=10)).stderr
    return weights(tmp_path / "first")


@pytest.mark.parametrize(
    "start",
    [
        "--model first",
        "--net deploy.prototxt --weights first/model.caffemodel",
        "--net deploy.prototxt --weights first/model.safetensors",
    ],
)
def test_a_frozen_body_stays_as_it_was_under_a_new_head(convoy, tmp_path, first, start):
    done = convoy.run(*train("second", *start.split(), "--freeze", "body", data="insects", epochs=10))
    for note in "loaded conv, norm\n", "start fresh: score\n", "1026 of the 1250 parameters learn":
        assert note in done.stderr
    second = weights(tmp_path / "second")
    for name in "conv.weight", "conv.bias", "norm.running_mean", "norm.running_var":
        assert (second[name] == first[name]).all()
    assert convoy("test", "--model", "second", "--data", "insects")["test"]["accuracy"] == 1

    convoy(*train("third", "--model", "second", data="insects"))
    assert (weights(tmp_path / "third")["conv.weight"] != first["conv.weight"]).any()


def test_trained_statistics_stay_fixed_where_the_net_says_so(convoy, tmp_path, first):
    done = convoy.run(*train("second", "--net", "deploy.prototxt", "--weights", "first"))
    assert "takes images as RGB" in done.stderr, "A model says what pixels its weights were trained on"
    second = weights(tmp_path / "second")
    assert (first["norm.running_var"] > 0).all()
    assert (second["norm.running_var"] == first["norm.running_var"]).all()
    assert (second["conv.weight"] != first["conv.weight"]).any()


@pytest.mark.parametrize(("size", "rate"), [(0.001, "0.0001"), (0.03, "0.0003"), (0.25, "0.001")])
def test_the_rate_behind_a_batch_norm_follows_the_size_of_the_weights(convoy, tmp_path, size, rate):
    net, data = write_net(tmp_path, (1, 6, 6), "dense", norm=True), bright_rows(tmp_path, np.arange(14) % 7)
    edit(tmp_path / net, "use_global_stats: true", "")
    save_file({"conv.weight": np.full((8, 1, 3, 3), size, "f4")}, tmp_path / "given.safetensors")
    done = convoy.run(*train("run", "--net", net, "--weights", "given.safetensors", data=data))
    assert f"solver adam at a rate of {rate}," in done.stderr
    assert convoy(*train("run", "--net", net, data=data, epochs=2))["first_iteration"] == 2


def test_a_head_is_kept_for_its_own_classes_and_no_others(convoy, tmp_path, first):
    still = "--model", "first", "--set", "base_lr=0"
    shutil.rmtree(tmp_path / "photos/blue")
    convoy(*train("fewer", *still))
    assert (weights(tmp_path / "fewer")["score.weight"] == first["score.weight"]).all()
    assert convoy("test", "--model", "fewer", "--data", "photos")["test"]["accuracy"] == 1

    write_photos(tmp_path / "others", {name.upper(): tint for name, tint in TINTS.items()})
    convoy(*train("renamed", *still, data="others"))
    assert (weights(tmp_path / "renamed")["score.weight"] != first["score.weight"]).all()


def test_validation_may_lack_classes_but_have_no_others(convoy, tmp_path):
    write_photos(tmp_path / "photos")
    write_photos(tmp_path / "val", {"red": TINTS["red"]})
    job = "--net", write_net(tmp_path, (3, 8, 8), "dense"), "--val", "val"
    assert convoy(*train("run", *job, epochs=10))["test"]["accuracy"] == 1
    (tmp_path / "val/red").rename(tmp_path / "val/pink")
    assert '"pink"' in convoy.fails(*train("other", *job))
    assert '"pink"' in convoy.fails("test", "--model", "run", "--data", "val")


@pytest.mark.usefixtures("first")
def test_a_run_resumes_exactly_and_only_with_the_same_settings(convoy, tmp_path):
    job = "--net", "deploy.prototxt", "--set", "lr_policy=fixed", "--augment", "crop,flip"
    start = "--weights", "first/model.caffemodel"
    convoy(*train("whole", *job, *start, data="insects", epochs=2))
    convoy(*train("parts", *job, *start, data="insects"))
    again = train("parts", *job, *start, data="insects", epochs=2)
    for flags, cause in [
        (("--freeze", "conv"), "freeze was none and is now conv"),
        (("--class-weights", "ant=2"), "class-weights was none"),
        (("--std", 60), "other preprocessing"),
        (("--task", "regression"), "task was classes"),
    ]:
        assert cause in convoy.fails(*again, *flags)
        assert cause in convoy("check", *again[1:], *flags, status=2)["problems"][0]
    assert convoy(*train("parts", *job, data="insects", epochs=2))["first_iteration"] == 2
    assert_identical(tmp_path / "parts", tmp_path / "whole")


@pytest.mark.parametrize(
    ("flags", "expected"),
    [
        ("", lambda rgb: (rgb / 255 - (0.485, 0.456, 0.406)) / (0.229, 0.224, 0.225)),
        ("--color bgr --mean [1,2,3] --std 4,5,6", lambda rgb: (rgb[..., ::-1] - (1, 2, 3)) / (4, 5, 6)),
        ("--mean 0.5 --std 0.25", lambda rgb: (rgb / 255 - 0.5) / 0.25),
    ],
)
def test_a_model_keeps_its_preprocessing(convoy, tmp_path, flags, expected):
    write_photos(tmp_path / "photos", each=1)
    convoy(*train("run", "--net", write_net(tmp_path, (3, 8, 8), "pooled"), "--size", "12x10", *flags.split()))
    convoy("predict", "--model", "run", "--data", "photos", "--features", "image", "--output", "seen.npy")
    images = [Image.open(file).resize((12, 10), Image.BILINEAR) for file in sorted(tmp_path.glob("photos/*/*"))]
    pixels = np.array(images, "f8")
    one_level = (expected(pixels + 1) - expected(pixels)) * 1.01
    assert (np.abs(np.load(tmp_path / "seen.npy").transpose(0, 2, 3, 1) - expected(pixels)) <= one_level).all()


def test_a_built_in_net_takes_its_head_back_from_weights(convoy, tmp_path):
    data = write_arrays(tmp_path, np.random.default_rng(0).uniform(0, 255, (8, 1, 28, 28)), np.arange(8) % 3)
    trained = convoy(*train("run", "--net", "lenet", "--val", data, data=data))
    assert weights(tmp_path / "run")["ip2.bias"].shape == (3,)
    assert convoy("test", "--net", "lenet", "--weights", "run", "--data", data)["test"] == trained["test"]
    convoy(*train("again", "--net", "lenet", "--weights", "run", "--set", "base_lr=0", data=data))
    assert_identical(tmp_path / "again", tmp_path / "run")


def test_a_deploy_net_can_be_tested(convoy, tmp_path):
    data = bright_rows(tmp_path, np.arange(14) % 7)
    net = write_net(tmp_path, (1, 6, 6), "dense")
    trained = convoy(*train("run", "--net", net, "--val", data, data=data))
    scores = convoy("test", "--net", net, "--weights", "run/model.caffemodel", "--data", data)["test"]
    assert scores == pytest.approx(trained["test"], rel=1e-5)
    assert convoy("check", net, "--data", "x.npy")["blobs"]["prob"] == [1, 7]


def test_a_head_may_be_a_sum_of_upsampled_scores(convoy, tmp_path):
    """As in FCN, whose fixed deconvolutions are only of use if they interpolate."""
    sizes = "num_output: 7 kernel_size: 4 stride: 2 pad: 1 bias_term: false"
    (tmp_path / "fcn.prototxt").write_text(
        'input: "image" input_shape { dim: [1, 1, 8, 8] }'
        + convolution("conv", "image", 7)
        + layer("pool", "Pooling", "conv", "pooling_param { kernel_size: 2 stride: 2 }")
        + convolution("coarse", "pool", 7, kernel=1)
        + layer("up", "Deconvolution", "coarse", f"param {{ lr_mult: 0 }} convolution_param {{ {sizes} }}")
        + convolution("fine", "conv", 7, kernel=1)
        + layer("score", "Eltwise", "up", 'bottom: "fine"')
    )
    classes = np.arange(8 * 64).reshape(8, 8, 8) % 3
    convoy(*train("run", "--net", "fcn.prototxt", data=write_arrays(tmp_path, classes[:, None], classes)))
    trained = weights(tmp_path / "run")
    assert [len(trained[f"{name}.bias"]) for name in ("conv", "coarse", "fine")] == [7, 3, 3]
    line = np.array([0.25, 0.75, 0.75, 0.25])
    assert (trained["up.weight"] == np.broadcast_to(np.outer(line, line), (3, 1, 4, 4))).all()


@pytest.mark.parametrize(
    "net", ["forresti+SqueezeNet/SqueezeNet_v1.1/deploy.prototxt", "shicai+MobileNet-Caffe/mobilenet_deploy.prototxt"]
)
def test_published_nets_are_fitted_to_a_folder(convoy, tmp_path, corpus, net):
    write_photos(tmp_path / "photos", each=1)
    assert convoy("check", corpus / net, "--data", "photos", "--batch", 2)["blobs"]["loss"] == []
    assert np.prod(convoy("check", corpus / net, "--data", "photos", "--batch", 2)["blobs"]["prob"]) == 2 * 3


@pytest.mark.parametrize(
    "start", ["--net deploy.prototxt --weights first", "--net first/deploy.prototxt --weights first/model.caffemodel"]
)
def test_the_head_of_weights_is_kept_only_for_its_own_classes(convoy, tmp_path, first, start):
    write_photos(tmp_path / "others", {name.upper(): tint for name, tint in TINTS.items()})
    for data in "photos", "others":
        convoy(*train(f"on-{data}", *start.split(), "--set", "base_lr=0", data=data))
    assert (weights(tmp_path / "on-photos")["score.weight"] == first["score.weight"]).all()
    assert (weights(tmp_path / "on-others")["score.weight"] != first["score.weight"]).all()


@pytest.mark.usefixtures("first")
def test_a_written_deploy_net_keeps_the_preprocessing_and_the_classes(convoy, tmp_path):
    convoy("export", "--model", "first", "--output", "exported.prototxt")
    job = "--data", "photos", "--threads", 1
    convoy("predict", "--model", "first", *job, "--output", "expected.jsonl")
    for net in "first/deploy.prototxt", "exported.prototxt":
        files = "--net", net, "--weights", "first/model.caffemodel"
        convoy("predict", *files, *job, "--output", "p.jsonl")
        assert (tmp_path / "p.jsonl").read_text() == (tmp_path / "expected.jsonl").read_text()
        assert convoy("test", *files, *job)["test"] == convoy("test", "--model", "first", *job)["test"]


def test_a_file_of_torch_save_is_refused_with_what_to_give_instead(convoy, tmp_path):
    write_photos(tmp_path / "photos")
    net = write_net(tmp_path, (3, 8, 8), "dense")
    with zipfile.ZipFile(tmp_path / "model.pth", "w") as archive:
        archive.writestr("model/data.pkl", b"\x80\x02}.")
    for start in ("--net", "model.pth"), ("--net", net, "--weights", "model.pth"):
        assert "safetensors.torch.save_file" in convoy.fails(*train("run", *start))


@pytest.mark.usefixtures("first")
@pytest.mark.parametrize("flags", [(), ("--mean", 100, "--std", 50)])
def test_a_published_net_is_exported_with_the_preprocessing_that_predict_gives_it(convoy, tmp_path, flags):
    net = "--net", "deploy.prototxt", "--weights", "first/model.caffemodel"
    assert "note: the net does not say how" in convoy.run("export", *net, "--output", "m.onnx").stderr
    assert "--data" in convoy.fails("export", *net, "--mean", 100, "--output", "m.onnx")
    assert "keeps" in convoy.fails("export", "--model", "first", "--mean", 100, "--output", "m.onnx")
    convoy("export", *net, *flags, "--data", "photos", "--output", "m.onnx")
    convoy("predict", *net, *flags, "--data", "photos", "--output", "expected.npy", "--threads", 1)
    convoy("predict", "--model", "m.onnx", "--data", "photos", "--output", "p.npy", "--threads", 1)
    np.testing.assert_allclose(np.load(tmp_path / "p.npy"), np.load(tmp_path / "expected.npy"), atol=1e-3)


def test_images_without_labels_are_checked_as_for_prediction(convoy, tmp_path):
    write_photos(tmp_path / "photos")
    net = write_net(tmp_path, (3, 8, 8), "dense")
    assert convoy("check", net, "--data", "photos/red")["blobs"]["prob"] == [1, 7]
