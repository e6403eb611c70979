"""`convoy data`, and training and prediction on what it writes."""

import io
import os
import tarfile

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from PIL import Image
from safetensors.numpy import load_file

CLASSES = ["cat", "dog", "empty", "é mu"]
NET = """
layer { name: "in" type: "Data" top: "data" top: "label" data_param { batch_size: 2 }
        transform_param { scale: 0.01 %s } }
layer { name: "score" type: "InnerProduct" bottom: "data" top: "score" inner_product_param { num_output: 4 } }
layer { name: "loss" type: "SoftmaxWithLoss" bottom: "score" bottom: "label" top: "loss" }
"""


@pytest.fixture
def photos(tmp_path):
    """Writes the folder photos/, and gives each image's pixels by its id, in order."""
    random = np.random.default_rng(0)
    pixels = {}
    for name, count in zip(CLASSES, (4, 2, 0, 1), strict=True):
        (tmp_path / "photos" / name).mkdir(parents=True)
        for number in range(count):
            path = f"{name}/no. {number}.png"
            pixels[path] = random.integers(0, (256, 128, 64), (12, 20, 3), np.uint8)
            Image.fromarray(pixels[path]).save(tmp_path / "photos" / path)
    (tmp_path / "net.prototxt").write_text(NET % "")
    (tmp_path / "solver.prototxt").write_text('net: "net.prototxt" base_lr: 0.01 lr_policy: "fixed" max_iter: 6')
    return pixels


def opened(content):
    return Image.open(io.BytesIO(content))


def state_of(folder):
    return {path: path.stat().st_mtime_ns for path in (folder, *folder.rglob("*"))}


def test_every_format_trains_alike_on_any_ranks_and_is_left_untouched(convoy, tmp_path, photos):
    convoy("data", "convert", "photos", "--output", "data/one.parquet")
    convoy("data", "convert", "data/one.parquet", "--output", "data/many.tar", "--shards", 2)
    for path in state_of(tmp_path / "data"):
        path.chmod(0o555)
    before = state_of(tmp_path / "data")
    assert pq.ParquetFile(tmp_path / "data/one.parquet").num_row_groups == 1

    weights = []
    for data, workers in ("photos", 1), ("data/one.parquet", 3), ("data/many.tar", 1):
        out = tmp_path / f"run{len(weights)}"
        convoy("train", "solver.prototxt", "--data", data, "--workers", workers, "--global-batch", 6, "--out", out)
        weights.append(load_file(out / "model.safetensors")["score.weight"])
        np.testing.assert_allclose(weights[-1], weights[0], atol=1e-6)
    assert weights[0].any()

    # The last batch has one sample for three ranks.
    convoy(
        "predict", "--model", out, "--data", "data/one.parquet", "--workers", 3, "--batch", 2, "--output", "p.parquet"
    )
    assert pq.ParquetFile(tmp_path / "p.parquet").read()["id"].to_pylist() == list(photos)
    convoy("train", "solver.prototxt", "--data", "data/one.parquet", "--workers", 2, "--shuffle", "shard")
    assert state_of(tmp_path / "data") == before
    for path in before:
        path.chmod(0o755)


def test_convert_writes_what_other_tools_read(convoy, tmp_path, photos):
    files = [(tmp_path / "photos" / path).read_bytes() for path in photos]
    assert convoy("data", "convert", "photos", "--output", "out.parquet")["samples"] == 7
    table = pq.ParquetFile(tmp_path / "out.parquet").read().to_pydict()
    assert table == {"id": list(photos), "image": files, "label": [0, 0, 0, 0, 1, 1, 3]}

    convoy("data", "convert", "photos", "--output", "out.tar")
    with tarfile.open(tmp_path / "out.tar") as archive:
        members = {member.name: archive.extractfile(member).read() for member in archive}
    assert (members["000000006.png"], members["000000006.cls"]) == (files[6], b"3")
    for output in "out.parquet", "out.tar":
        assert convoy("data", "inspect", output)["columns"][1]["classes"] == dict(
            zip(CLASSES, (4, 2, 0, 1), strict=True)
        )

    x, y = np.arange(-24, 24, dtype="i2").reshape(2, 2, 3, 4), np.array([[0.5, 1], [2, 3]], "f4")
    np.save(tmp_path / "x.npy", x)
    np.save(tmp_path / "y.npy", y)
    convoy("data", "convert", "x.npy,y.npy", "--output", "arrays.tar")
    with tarfile.open(tmp_path / "arrays.tar") as archive:
        np.testing.assert_array_equal(
            np.load(io.BytesIO(archive.extractfile("000000001.data.npy").read())), x[1], strict=True
        )
    convoy("data", "convert", "arrays.tar", "--output", "arrays.parquet")
    table = pq.ParquetFile(tmp_path / "arrays.parquet").read()
    np.testing.assert_array_equal(table["data"].combine_chunks().to_numpy_ndarray(), x, strict=True)
    assert table["label"].to_pylist() == y.tolist()


def test_convert_resizes_images_and_masks_as_pillow_does(convoy, tmp_path):
    ramp = np.indices((30, 45, 3)).T.dot([2, 3, 20]).T.astype(np.uint8)
    mask = Image.fromarray(np.random.default_rng(0).integers(0, 5, (30, 45), np.uint8))
    mask.putpalette(range(100, 115))
    for name, image in {
        "images/a.png": Image.fromarray(ramp),
        "images/b.jpg": Image.fromarray(ramp),
        "masks/a.png": mask,
        "masks/b.png": mask,
    }.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        image.save(tmp_path / name, quality=100)
    convoy("data", "convert", "images,masks", "--output", "out.parquet", "--shorter-side", 10)
    rows = pq.ParquetFile(tmp_path / "out.parquet").read().to_pylist()
    expected = np.array(Image.fromarray(ramp).resize((15, 10), Image.BILINEAR), int)
    for row, kind, tolerance in zip(rows, ("PNG", "JPEG"), (1, 6), strict=True):
        assert opened(row["image"]).format == kind
        assert np.abs(np.array(opened(row["image"])) - expected).max() <= tolerance
        np.testing.assert_array_equal(opened(row["mask"]), mask.resize((15, 10), Image.NEAREST))
    assert convoy("data", "inspect", "out.parquet")["columns"][1]["kind"] == "mask"


def test_damage_is_reported_and_leaves_no_output(convoy, tmp_path, photos):
    bad = tmp_path / "photos/dog/no. 1.png"
    bad.write_bytes(bad.read_bytes()[:100])
    Image.new("L", (5, 30)).save(tmp_path / "photos/cat/small.jpg")
    result = convoy("data", "inspect", "photos", status=2)
    assert (result["format"], result["samples"], result["damaged"]) == ("image folder", 8, 1)
    assert "dog/no. 1.png" in result["problems"][0]
    assert (result["columns"][0]["smallest"], result["columns"][0]["largest"]) == ([1, 12, 5], [3, 30, 20])

    before = set(tmp_path.iterdir())
    for flags in ("--output", "out.parquet"), ("--output", "out.tar", "--shards", 4):
        assert "dog/no. 1.png" in convoy.fails("data", "convert", "photos", *flags)
    assert set(tmp_path.iterdir()) == before
    assert convoy("data", "convert", "photos", "--output", "out.tar", "--skip-bad", 1)["samples"] == 7
    assert "note: skipping photos/dog/no. 1.png: " in convoy.run("data", "mean", "photos", "--skip-bad", 1).stderr
    assert "exists" in convoy.fails("data", "convert", "photos", "--output", "out.tar")
    assert "--size" in convoy.fails("data", "mean", "photos", "--output", "mean.binaryproto")
    assert "convert, mean or inspect" in convoy.fails("data")


def test_mean_agrees_with_numpy_and_serves_a_caffe_net(convoy, tmp_path, photos):
    pixels = np.array(list(photos.values()), float)
    result = convoy("data", "mean", "photos", "--output", "mean.binaryproto", "--threads", 2)
    np.testing.assert_allclose(result["mean"], pixels.mean((0, 1, 2)), rtol=1e-9)
    np.testing.assert_allclose(result["std"], pixels.std((0, 1, 2)), rtol=1e-9)

    (tmp_path / "net.prototxt").write_text(NET % 'mean_file: "mean.binaryproto"')
    convoy("train", "solver.prototxt", "--data", "photos", "--out", "run")
    convoy("predict", "--model", "run", "--data", "photos", "--features", "data", "--output", "seen.npy")
    expected = (pixels - pixels.mean(0))[..., ::-1].transpose(0, 3, 1, 2) * 0.01
    np.testing.assert_allclose(np.load(tmp_path / "seen.npy"), expected, atol=1e-5)


@pytest.mark.skipif("sanitize" in os.environ.get("CONVOY_PROGRAM", ""), reason="the sanitizers keep freed memory")
@pytest.mark.parametrize("kind", ["parquet", "arrow"])
def test_memory_does_not_follow_the_size_of_a_row_group(convoy, tmp_path, kind):
    peaks = []
    for rows in 4000, 40_000:
        table = pa.table({"data": pa.FixedSizeListArray.from_arrays(np.arange(rows * 256, dtype="f8"), 256)})
        if kind == "parquet":
            pq.write_table(table, tmp_path / "table", compression="none", use_dictionary=False)
        else:
            with pa.ipc.new_file(tmp_path / "table", table.schema) as file:
                file.write_table(table)
        peaks.append(convoy("data", "inspect", "table", "--threads", 1)["peak_rss_mb"])
    assert peaks[1] - peaks[0] < 20  # Of 70 MiB more data.
