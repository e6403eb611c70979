"""CaffeOnSpark's data layers and sources. tests/cluster has files that Hadoop wrote, and the entry script."""

import re
import shutil
import struct
import subprocess
import sys
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from data_files import encoded, scala_tuple, sequence_file
from runner import ROOT, Convoy
from spark_files import IDS, LABELS, PIXELS, PLANES, blobs, fashion, memory_layer, refusal

RAW = [image.tobytes() for image in PIXELS]
FILES = [encoded(image[..., ::-1]) for image in PIXELS]
TEXTS = [str(label) for label in LABELS]
PAIRS = [(scala_tuple(name, text, 3, 4, 5, False), raw) for name, text, raw in zip(IDS, TEXTS, RAW, strict=True)]
EXPECTED = {"id": IDS, "data": PLANES, "label": LABELS}
SEQUENCE_NET = memory_layer("SeqImageDataSource", "file:parts/")


def write_frame(folder: Path, **columns: object) -> None:
    """In two parts, as Spark does."""
    folder.mkdir()
    table = pa.table(columns)
    pq.write_table(table[:3], folder / "part-00000.snappy.parquet")
    pq.write_table(table[3:], folder / "part-00001.snappy.parquet")
    (folder / "_SUCCESS").touch()


def write_parts(folder: Path, *parts: bytes) -> None:
    folder.mkdir()
    for number, part in enumerate(parts):
        (folder / f"part-{number:05}").write_bytes(part)


def frame_layer(**tops: str) -> str:
    names = " ".join(f'top: "{name}"' for name in tops)
    blocks = " ".join(f"top {{ {fields} }}" for fields in tops.values())
    return f"""layer {{ name: "in" type: "CoSData" {names} source_class: "com.yahoo.ml.caffe.DataFrameSource"
                        cos_data_param {{ source: "frame" batch_size: 2 {blocks} }} }}"""


@pytest.mark.parametrize(
    ("columns", "fields"),
    [
        ({"id": IDS, "data": RAW, "label": TEXTS}, ""),
        ({"id": IDS, "data": FILES, "label": LABELS}, "image_encoded: true"),
        (
            {"id": IDS, "data": RAW, "label": TEXTS, "encoded": [False] * 7, "height": [4, None, 0] * 2 + [4]},
            "image_encoded: true",
        ),
        (
            {"Key": IDS, "the image": FILES, "y": LABELS, "label": IDS},
            'dataframe_column_select: ["key as id", "`the image` data", "CAST(y AS STRING) AS label"]',
        ),
    ],
)
def test_an_image_data_frame_gives_its_pixels_and_labels(convoy: Convoy, tmp_path: Path, columns, fields) -> None:
    write_frame(tmp_path / "frame", **columns)
    assert blobs(convoy, memory_layer("ImageDataFrame", "frame/", fields=fields)) == EXPECTED


def test_rows_that_state_their_size_are_cropped_from_it(convoy: Convoy, tmp_path: Path) -> None:
    write_frame(tmp_path / "frame", data=RAW, label=TEXTS, channels=[3] * 7, height=[4] * 7, width=[5] * 7)
    net = memory_layer("ImageDataFrame", "frame", (3, 2, 2), outer="transform_param { crop_size: 2 }")
    assert blobs(convoy, net)["data"] == np.array(PLANES)[:, :, 1:3, 1:3].tolist()


def test_resizing_is_to_the_size_of_the_layer_and_comes_before_the_crop(convoy: Convoy, tmp_path: Path) -> None:
    doubled = PIXELS.repeat(2, axis=1).repeat(2, axis=2)
    write_frame(tmp_path / "frame", data=[encoded(image[..., ::-1]) for image in doubled], label=TEXTS)
    net = memory_layer("ImageDataFrame", "frame", outer="transform_param { crop_size: 2 }")
    assert blobs(convoy, net, "--resize", "stretch")["data"] == np.array(PLANES)[:, :, 1:3, 1:3].tolist()


@pytest.mark.parametrize(
    ("columns", "fields", "message"),
    [
        ({"image": RAW, "label": TEXTS}, "", r'part-00000.*has no column "data".*\["image", "label"\]'),
        ({"data": RAW, "label": [*TEXTS[:6], "cat"]}, "", r'part-00001.*row 3, column "label": "cat" is not a number'),
        ({"data": [*RAW[:6], b"12"], "label": TEXTS}, "", r"row 3.*its 2 bytes are not 5×4 raw pixels of 3"),
        ({"data": [*RAW[:6], None], "label": TEXTS}, "", r"row 3.*it is null"),
        ({"data": TEXTS, "label": TEXTS}, "", r'"data" has the type string, but the net reads images'),
        ({"data": RAW, "label": TEXTS, "width": TEXTS}, "", r'"width" has the type string'),
        ({"data": RAW, "label": TEXTS}, 'dataframe_column_select: "abs(h) as height"', r"net.prototxt:1.*computes"),
        ({"data": RAW, "label": TEXTS}, 'dataframe_column_select: "data"', r'gives no column "label"'),
    ],
)
def test_a_frame_that_does_not_fit_is_refused(convoy: Convoy, tmp_path: Path, columns, fields, message) -> None:
    write_frame(tmp_path / "frame", **columns)
    assert re.search(message, refusal(convoy, memory_layer("ImageDataFrame", "frame", fields=fields)))


def test_each_type_of_top_is_read_and_transformed(convoy: Convoy, tmp_path: Path) -> None:
    sized = pa.struct([("height", pa.int32()), ("width", pa.int32()), ("image", pa.list_(pa.int8()))])
    with_sizes = pa.array([(4, 5, np.frombuffer(file, np.int8).tolist()) for file in FILES], sized)
    lists = np.arange(42).reshape(7, 6)
    write_frame(
        tmp_path / "frame",
        id=IDS,
        s=TEXTS,
        i=LABELS,
        f=np.array(LABELS) / 4,
        ints=lists.tolist(),
        floats=(lists / 2).tolist(),
        raw=RAW,
        file=FILES,
        sized=with_sizes,
    )
    image = "channels: 3 height: 4 width: 5"
    tops = {
        "a": 'name: "s" type: STRING',
        "b": 'name: "i" type: INT sample_num_axes: 0',
        "c": 'name: "f" type: FLOAT sample_num_axes: 1',
        "d": 'name: "ints" type: INT_ARRAY channels: 2 height: 3 sample_num_axes: 2',
        "e": 'name: "floats" type: FLOAT_ARRAY channels: 6 sample_num_axes: 1 transform_param { scale: 2 }',
        "f": f'name: "raw" type: RAW_IMAGE {image} out_height: 2 out_width: 2 transform_param {{ crop_size: 2 }}',
        "g": f'name: "file" type: ENCODED_IMAGE {image} transform_param {{ mean_value: [1, 2, 3] }}',
        "h": f'name: "sized" type: ENCODED_IMAGE_WITH_DIM {image}',
    }
    planes = np.array(PLANES)
    assert blobs(convoy, frame_layer(**tops), names=",".join(tops)) == {
        "id": IDS,
        "a": np.reshape(LABELS, (7, 1, 1, 1)).tolist(),
        "b": LABELS,
        "c": [[label / 4] for label in LABELS],
        "d": lists.reshape(7, 2, 3).tolist(),
        "e": lists.tolist(),
        "f": planes[:, :, 1:3, 1:3].tolist(),
        "g": (planes - np.reshape([1, 2, 3], (3, 1, 1))).tolist(),
        "h": PLANES,
    }


def test_transposed_tops_feed_a_recurrent_net(convoy: Convoy, tmp_path: Path) -> None:
    """Each target is the word before, so only a net that takes the first axis for time can learn it."""
    words = np.random.default_rng(1).integers(1, 4, size=(200, 5))
    targets = np.pad(words, ((0, 0), (1, 0)))[:, :-1]
    write_frame(tmp_path / "frame", words=words.tolist(), targets=targets.tolist(), cont=[[0, 1, 1, 1, 1]] * 200)
    sentence = "type: INT_ARRAY channels: 5 sample_num_axes: 1 transpose: true"
    filler = 'weight_filler { type: "uniform" min: -0.5 max: 0.5 }'
    (tmp_path / "net.prototxt").write_text(
        frame_layer(**{name: f'name: "{name}" {sentence}' for name in ("cont", "words", "targets")})
        + f"""
        layer {{ name: "embed" type: "Embed" bottom: "words" top: "x"
                 embed_param {{ input_dim: 4 num_output: 8 {filler} }} }}
        layer {{ name: "lstm" type: "LSTM" bottom: "x" bottom: "cont" top: "h"
                 recurrent_param {{ num_output: 16 {filler} }} }}
        layer {{ name: "y" type: "InnerProduct" bottom: "h" top: "y"
                 inner_product_param {{ num_output: 4 axis: 2 {filler} }} }}
        layer {{ name: "loss" type: "SoftmaxWithLoss" bottom: "y" bottom: "targets" top: "loss"
                 softmax_param {{ axis: 2 }} }}"""
    )
    (tmp_path / "solver.prototxt").write_text(
        'net: "net.prototxt" type: "Adam" base_lr: 0.03 lr_policy: "fixed" max_iter: 150 momentum: 0.9'
    )
    alone = convoy("train", "solver.prototxt", "--batch", 8, "--threads", 1)
    assert alone["loss"] < 0.05
    assert convoy("train", "solver.prototxt", "--batch", 4, "--workers", 2)["loss"] == pytest.approx(
        alone["loss"], rel=0.05
    )


@pytest.mark.parametrize(
    ("top", "message"),
    [
        ("type: INT", "top 1 of its cos_data_param: it needs the name of a column"),
        ('name: "x" sample_num_axes: 4', "sample_num_axes is at most 3"),
        ('name: "x" transpose: true', "transpose needs a sample_num_axes of 1"),
        ('name: "x" } top { name: "y"', "it has 1 top(s), but its cos_data_param describes 2"),
    ],
)
def test_a_top_that_makes_no_sense_is_refused(convoy: Convoy, top: str, message: str) -> None:
    assert message in refusal(convoy, frame_layer(x=top), "x")


def test_zstandard_which_hadoop_writes_only_with_its_native_library(convoy: Convoy, tmp_path: Path) -> None:
    write_parts(
        tmp_path / "parts", sequence_file(PAIRS, "ZStandard", lambda x: pa.compress(x, "zstd", asbytes=True), 3)
    )
    assert blobs(convoy, SEQUENCE_NET) == EXPECTED


def test_labels_can_be_the_only_feature(convoy: Convoy, tmp_path: Path) -> None:
    write_parts(tmp_path / "parts", sequence_file(PAIRS))
    assert blobs(convoy, SEQUENCE_NET, names="label") == {"id": IDS, "label": LABELS}


@pytest.mark.parametrize(("block_rows", "kept"), [(0, [0, 1, 2, 4, 5, 6]), (2, [0, 1, 4, 5, 6])])
def test_parts_that_are_cut_short_lose_only_their_ends(convoy: Convoy, tmp_path: Path, block_rows: int, kept) -> None:
    first, last = (sequence_file(pairs, "Default", block_rows=block_rows) for pairs in (PAIRS[:4], PAIRS[4:]))
    write_parts(tmp_path / "parts", first[:-3], b"", last[:40], last)
    assert re.search("part-00000: record .*is cut short", refusal(convoy, SEQUENCE_NET))
    assert blobs(convoy, SEQUENCE_NET, "--skip-bad", 3) == {
        name: [rows[i] for i in kept] for name, rows in EXPECTED.items()
    }


@pytest.mark.parametrize(
    ("parts", "message"),
    [
        ([sequence_file(PAIRS), sequence_file(PAIRS, "Default")], "part-00001: is compressed in another way"),
        ([sequence_file(PAIRS, "Lzo")], 'its codec "org.apache.hadoop.io.compress.LzoCodec" is not supported'),
        ([sequence_file(PAIRS).replace(b"Bytes", b"Float", 1)], 'holds pairs of "org.apache.hadoop.io.FloatWritable"'),
        ([sequence_file([])], "has no samples"),
        (
            [sequence_file(PAIRS).replace(b"scala.Tuple6", b"evil.Gadget6")],
            '"evil.Gadget6", which is never deserialized',
        ),
        ([sequence_file([(b"a.png", FILES[0])])], "it is no serialized Java object"),
        ([sequence_file(PAIRS, "Lz4", lambda _: struct.pack(">i", 2**31 - 1))], "unpacked bytes; the limit is"),
    ],
    ids=range(7),
)
def test_other_sequence_files_are_refused(convoy: Convoy, tmp_path: Path, parts: list[bytes], message: str) -> None:
    write_parts(tmp_path / "parts", *parts)
    assert message in refusal(convoy, SEQUENCE_NET)


def test_the_three_lenets_train_alike_with_only_their_paths_changed(
    convoy: Convoy, corpus: Path, tmp_path: Path
) -> None:
    example = ROOT / "examples/fashion-mnist"
    subprocess.run([sys.executable, "-B", example / "make_lmdb.py", example / "data", tmp_path], check=True)
    for name, split in (("train", "train"), ("test", "t10k")):
        images, labels = fashion(split)
        write_frame(
            tmp_path / f"{name}_dataframe", data=[image.tobytes() for image in images], label=labels.astype(str)
        )

    losses = []
    for kind in ("memory", "dataframe", "cos"):
        solver = shutil.copy(corpus / f"yahoo+CaffeOnSpark/data/lenet_{kind}_solver.prototxt", tmp_path)
        net = (corpus / f"yahoo+CaffeOnSpark/data/lenet_{kind}_train_test.prototxt").read_text()
        (tmp_path / f"lenet_{kind}_train_test.prototxt").write_text(re.sub(r'source: ".*/mnist_', 'source: "', net))
        losses.append(convoy("train", solver, "--set", "max_iter=60", "--out", kind)["loss"])
        scores = convoy("test", solver, "--weights", "mnist_lenet_iter_60.caffemodel")
        assert (scores["samples"], scores["test"]["accuracy"] > 0.55) == (1000, True)
    assert losses == pytest.approx([losses[0]] * 3, rel=1e-5)
    # A model remembers how its data are stored.
    assert convoy("test", "--model", "cos", "--data", "test_dataframe")["test"] == scores["test"]


def test_a_test_gives_the_means_of_outputs_that_are_no_scalars(convoy: Convoy, tmp_path: Path) -> None:
    scores = np.eye(3)[[0, 1, 2, 0, 0, 1, 1]] + np.arange(7)[:, None]
    write_frame(tmp_path / "frame", x=scores.tolist(), y=[0, 1, 2, 0, 1, 1, 2])
    (tmp_path / "net.prototxt").write_text(
        frame_layer(x='name: "x" type: FLOAT_ARRAY channels: 3', y='name: "y" type: INT')
        + """layer { name: "score" type: "Accuracy" bottom: "x" bottom: "y" top: "all" top: "each" }
             layer { name: "twice" type: "Power" bottom: "x" top: "twice" power_param { scale: 2 } }"""
    )
    means = convoy("test", "--net", "net.prototxt", "--batch", 7)["means"]
    assert means == {"each": pytest.approx([1, 2 / 3, 1 / 2]), "twice": pytest.approx(2 * scores.mean(axis=0))}
    assert convoy("test", "--net", "net.prototxt", "--workers", 2)["means"]["twice"] == pytest.approx(means["twice"])
