"""Training and testing on image files."""

import shutil

import lmdb
import numpy as np
import pytest
from PIL import Image

from small_job import assert_close, edit, weights

NET = """
layer {{ name: "in" type: "Data" top: "data" top: "label"
        transform_param {{ crop_size: 12 mirror: true scale: 0.01 {transform} }}
        data_param {{ batch_size: 4 {data} }} }}
layer {{ name: "fc" type: "InnerProduct" bottom: "data" top: "fc"
        inner_product_param {{ num_output: 2 weight_filler {{ type: "xavier" }} }} }}
layer {{ name: "loss" type: "SoftmaxWithLoss" bottom: "fc" bottom: "label" top: "loss" }}
"""

ADVICE = ". --skip-bad N passes over up to N such samples"


def write_folder(folder, count=8, size=None):
    """Reddish and bluish noise, as JPEG and PNG, each of another size unless one is given."""
    rng = np.random.default_rng(0)
    for row in range(count):
        name, tint = (("blue", (0, 0, 100)), ("red", (100, 0, 0)))[row % 2]
        pixels = rng.integers(0, 156, (*(size or rng.integers(20, 600, 2)), 3)) + tint
        (folder / name).mkdir(parents=True, exist_ok=True)
        Image.fromarray(pixels.astype("u1")).save(folder / name / f"{row}.{'jpg' if row % 3 else 'png'}")
    return sorted(folder.glob("*/*"))


def varint(n):
    return bytes([n]) if n < 128 else bytes([n & 127 | 128]) + varint(n >> 7)


def write_lmdb(path, files, encoded, mode="BGR"):
    """Datums that hold the files themselves, or their pixels as OpenCV would give them to Caffe."""
    with lmdb.open(str(path), map_size=1 << 24) as db, db.begin(write=True) as txn:
        for row, file in enumerate(files):
            if encoded:
                content, fields = file.read_bytes(), b"\x38\x01"
            else:
                image = Image.open(file)
                image.draft("L" if mode == "L" else "RGB", None)
                pixels = np.atleast_3d(image.convert("L") if mode == "L" else image).transpose(2, 0, 1)[::-1]
                content = pixels.tobytes()
                fields = b"".join(varint(field << 3) + varint(n) for field, n in enumerate(pixels.shape, 1))
            label = b"\x28" + varint(int(file.parent.name == "red"))
            txn.put(b"%08d" % row, fields + b"\x22" + varint(len(content)) + content + label)


def small_net(folder, transform="", data=""):
    (folder / "net.prototxt").write_text(NET.format(transform=transform, data=data))
    return "train", "--net", "net.prototxt", "--epochs", 2, "--threads", 1


def test_two_ranks_match_one_on_a_folder(convoy, tmp_path):
    """GoogLeNet has no batch normalization, whose statistics would be each rank's own."""
    write_folder(tmp_path / "photos", count=4)
    job = "train", "--net", "googlenet", "--data", "photos", "--val", "photos", "--global-batch", 2, "--epochs", 1
    one = convoy(*job, "--threads", 1, "--out", "one")
    two = convoy(*job, "--threads", 1, "--out", "two", "--workers", 2)
    assert two["loss"] == pytest.approx(one["loss"], rel=1e-5)
    assert two["test"] == pytest.approx(one["test"], rel=1e-4)


def test_two_ranks_learn_the_weights_of_one_from_crops(convoy, tmp_path):
    write_folder(tmp_path / "photos")
    job = *small_net(tmp_path), "--data", "photos", "--global-batch", 5
    convoy(*job, "--out", "one")
    convoy(*job, "--out", "two", "--workers", 2)
    assert_close(tmp_path / "two", tmp_path / "one")


def test_a_model_keeps_its_preprocessing_and_prints_it(convoy, tmp_path):
    files = write_folder(tmp_path / "photos", count=2)
    write_lmdb(tmp_path / "db", files, encoded=True)
    job = "--net", "resnet18", "--data", "photos", "--val", "photos", "--batch", 2, "--epochs", 1, "--threads", 1
    trained = convoy("train", *job, "--out", "run")
    assert convoy("test", "--model", "run", "--data", "db", "--threads", 1)["test"] == pytest.approx(trained["test"])

    done = convoy.run("test", "--model", "run", "--data", "photos", "--threads", 1)
    assert "takes images as RGB" in done.stderr
    assert "the central 224×224 after resizing the shorter side to 256; minus [114, 114, 114]" in done.stderr


def test_a_model_that_learned_from_small_arrays_resizes_nothing(convoy, tmp_path):
    write_folder(tmp_path / "photos", count=2, size=(40, 50))
    np.save(tmp_path / "x.npy", np.random.default_rng(0).integers(0, 256, (2, 3, 32, 32)))
    np.save(tmp_path / "y.npy", [0, 1])
    convoy("train", "--net", "resnet18", "--data", "x.npy,y.npy", "--batch", 2, "--epochs", 1, "--out", "run")
    assert "it is 50×40 pixels, but the net takes 32×32" in convoy.fails("test", "--model", "run", "--data", "photos")


@pytest.mark.parametrize(("transform", "mode"), [("mean_value: [104, 117, 123]", "BGR"), ("force_gray: true", "L")])
def test_encoded_records_train_as_their_pixels_do(convoy, tmp_path, transform, mode):
    files = write_folder(tmp_path / "photos", size=(30, 40))
    write_lmdb(tmp_path / "encoded", files, encoded=True)
    write_lmdb(tmp_path / "raw", files, encoded=False, mode=mode)
    for source in "raw", "encoded", "photos":
        convoy(*small_net(tmp_path, transform), "--data", source, "--out", f"{source}-run")
        assert_close(tmp_path / f"{source}-run", tmp_path / "raw-run", tolerance=0)


def test_a_model_keeps_the_channels_that_its_first_image_chose(convoy, tmp_path):
    first = write_folder(tmp_path / "photos")[0]
    convoy(*small_net(tmp_path), "--data", "photos", "--out", "run")
    Image.open(first).convert("L").save(first)
    assert convoy("test", "--model", "run", "--data", "photos")["samples"] == 8


@pytest.mark.parametrize("fields", [{"transform": "force_color: true"}, {"data": "force_encoded_color: true"}])
def test_colour_can_be_forced(convoy, tmp_path, fields):
    first = write_folder(tmp_path / "photos")[0]
    Image.open(first).convert("L").save(first)
    assert "set force_color or force_gray" in convoy.fails(*small_net(tmp_path), "--data", "photos")
    convoy(*small_net(tmp_path, **fields), "--data", "photos", "--out", "run")
    assert [values.shape for values in weights(tmp_path / "run").values() if values.ndim == 2] == [(2, 3 * 12 * 12)]
    edit(tmp_path / "net.prototxt", "mirror", "force_gray: true mirror")
    assert "forces both color and gray" in convoy.fails("train", "--net", "net.prototxt", "--data", "photos")


def test_a_run_resumes_on_a_moved_folder(convoy, tmp_path):
    write_folder(tmp_path / "photos")
    job = *small_net(tmp_path)[:3], "--threads", 1, "--set", "lr_policy=fixed"
    convoy(*job, "--data", "photos", "--epochs", 3, "--out", "whole")
    convoy(*job, "--data", "photos", "--epochs", 1, "--out", "parts")
    shutil.move(tmp_path / "photos", tmp_path / "moved")
    assert convoy(*job, "--data", "moved", "--epochs", 3, "--out", "parts")["first_iteration"] == 2
    assert_close(tmp_path / "parts", tmp_path / "whole", tolerance=0)
    small_net(tmp_path, "force_color: true")
    assert "transform_param" in convoy.fails(*job, "--data", "moved", "--epochs", 4, "--out", "parts")


def test_a_damaged_image_is_named(convoy, tmp_path):
    files = write_folder(tmp_path / "photos")
    files[5].write_bytes(files[5].read_bytes()[:-100])
    write_lmdb(tmp_path / "db", files, encoded=True)
    for source, place in ("photos", str(files[5].relative_to(tmp_path))), ("db", 'db: record 5 (key "00000005")'):
        message = convoy.fails(*small_net(tmp_path), "--data", source)
        assert message.startswith(place)
        assert message.endswith(f"it is cut short{ADVICE}")
        assert convoy("check", "net.prototxt", "--data", source, status=2)["problems"] == [message.removesuffix(ADVICE)]


def test_validation_needs_the_classes_of_training(convoy, tmp_path):
    write_folder(tmp_path / "train")
    write_folder(tmp_path / "val")
    (tmp_path / "val/red").rename(tmp_path / "val/Red")
    assert 'has the class "Red"' in convoy.fails(*small_net(tmp_path), "--data", "train", "--val", "val")
