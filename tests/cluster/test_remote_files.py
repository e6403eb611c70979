"""Whatever is read from or written to HDFS and S3 gives what it gives locally."""

import gzip
import io
import struct

import h5py
import lmdb
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from PIL import Image

from small_job import edit, write_job

ROWS = 12
ODD_NAME = "é +%20;&=#?[x]"


def crc32c(data):
    crc = 0xFFFFFFFF
    for byte in data:
        crc ^= byte
        for _ in range(8):
            crc = crc >> 1 ^ (0x82F63B78 if crc & 1 else 0)
    return crc ^ 0xFFFFFFFF


def tf_record(image, label):
    def field(number, body):
        size = bytes([len(body)]) if len(body) < 128 else bytes([len(body) & 127 | 128, len(body) >> 7])
        return bytes([number << 3 | 2]) + size + body

    def checked(data):
        crc = crc32c(data)
        return data + struct.pack("<I", ((crc >> 15 | crc << 17) + 0xA282EAD8) & 0xFFFFFFFF)

    features = {b"image": field(1, field(1, image)), b"label": field(3, field(1, bytes([label])))}
    example = field(1, b"".join(field(1, field(1, name) + field(2, value)) for name, value in features.items()))
    return checked(struct.pack("<Q", len(example))) + checked(example)


def write_formats(convoy, folder):
    """The same samples in every format. Returns how each is named, with {} for the folder."""
    pixels = np.random.default_rng(0).integers(0, 256, (ROWS, 1, 6, 6), np.uint8)
    labels = np.arange(ROWS) // 3
    names = [f"photos/{label}/{row:02} {ODD_NAME}.png" for row, label in enumerate(labels)]
    for name, image in zip(names, pixels, strict=True):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(image[0]).save(folder / name)
    files = [(folder / name).read_bytes() for name in names]
    (folder / "lists").mkdir()
    (folder / "lists/images.txt").write_text("".join(f"{n}\t{y}\n" for n, y in zip(names, labels, strict=True)))

    np.save(folder / "x.npy", pixels)
    np.save(folder / "y.npy", labels)
    images_header, labels_header = struct.pack(">4I", 0x803, ROWS, 6, 6), struct.pack(">2I", 0x801, ROWS)
    (folder / "a-images-idx3-ubyte.gz").write_bytes(gzip.compress(images_header + pixels.tobytes()))
    (folder / "a-labels-idx1-ubyte").write_bytes(labels_header + labels.astype("u1").tobytes())
    for name, rows, compression in ("0.h5", slice(5), "gzip"), ("1.h5", slice(5, None), None):
        with h5py.File(folder / name, "w") as file:
            file.create_dataset("data", data=pixels[rows], compression=compression)
            file.create_dataset("label", data=labels[rows])
    (folder / "h5.txt").write_text("0.h5\n1.h5\n")
    with lmdb.open(str(folder / "lmdb"), lock=False) as database, database.begin(write=True) as records:
        for row in range(ROWS):
            records.put(b"%08d" % row, b"\x08\1\x10\6\x18\6\x22\x24" + pixels[row].tobytes() + bytes([40, labels[row]]))
    (folder / "a.tfrecord").write_bytes(b"".join(map(tf_record, files, labels)))
    table = pa.table({"image": files, "label": labels})
    for name, start in ("a.arrow", pa.ipc.new_file), ("a.arrows", pa.ipc.new_stream):
        with start(folder / name, table.schema) as writer:
            writer.write_table(table, max_chunksize=5)
    convoy("data", "convert", folder / "photos", "--output", folder / "many.parquet", "--shards", 3)
    convoy("data", "convert", folder / "photos", "--output", folder / "a.tar")
    alone = "photos lists/images.txt a-images-idx3-ubyte.gz h5.txt [01].h5 lmdb a.tfrecord a.arrow a.arrows a.tar"
    shards = "many.parquet m*/part-*.parquet many.parquet/part-{00000..00002}.parquet many.parquet#image+label"
    return ["{}/x.npy,{}/y.npy", *("{}/" + name for name in f"{alone} {shards}".split())]


def test_every_format_scores_as_it_does_locally(convoy, remote, tmp_path):
    write_job(tmp_path)
    convoy("train", "solver.prototxt", "--out", "run", "--threads", 1)
    sources = write_formats(convoy, tmp_path / "data")
    remote.put(tmp_path / "data")

    def score(data):
        result = convoy("test", "--model", "run", "--data", data, "--threads", 1)
        return result["samples"], result["test"]

    expected = score("data/x.npy,data/y.npy")
    assert expected[0] == ROWS
    for source in sources:
        assert score(source.replace("{}", f"{remote.uri}/data")) == expected, source
    (tmp_path / "full.txt").write_text(f"{remote.uri}/data/0.h5\n{remote.uri}/data/1.h5\n")
    assert score("full.txt") == expected
    rows = (tmp_path / "data/lists/images.txt").read_text().splitlines(keepends=True)
    (tmp_path / "full.txt").write_text("".join(f"{remote.uri}/data/{row}" for row in rows))
    assert score("full.txt") == expected


def test_a_solver_finds_its_net_data_mean_and_weights_beside_it(convoy, remote, tmp_path):
    job = tmp_path / "job"
    write_job(job, transform='transform_param { mean_file: "mean.binaryproto" }')
    convoy("data", "mean", "job/train.h5", "--output", f"{remote.uri}/job/mean.binaryproto")
    (job / "mean.binaryproto").write_bytes(remote.read("job/mean.binaryproto"))
    snapshots = ["--set", "snapshot_prefix=job/first", "--set", "snapshot_format=HDF5"]
    convoy("train", "job/solver.prototxt", *snapshots, "--threads", 1)
    (job / "solvers").mkdir()
    (job / "solver.prototxt").rename(job / "solvers/solver.prototxt")
    edit(job / "solvers/solver.prototxt", "max_iter", 'weights: "first_iter_12.caffemodel.h5" max_iter')
    remote.put(job)

    expected = convoy("train", "job/solvers/solver.prototxt", "--threads", 1, "--shuffle", "shard")
    job.rename(tmp_path / "moved")
    result = convoy("train", f"{remote.uri}/job/solvers/solver.prototxt", "--threads", 1, "--out", "run")
    assert (result["loss"], result["test"]) == (expected["loss"], expected["test"])
    assert '"shard"' in (tmp_path / "run/run.json").read_text()


def test_outputs_arrive_and_serve_as_inputs(convoy, remote, tmp_path):
    write_job(tmp_path)
    convoy("train", "solver.prototxt", "--out", "run", "--threads", 1)
    remote.put(tmp_path / "run")
    expected = convoy("test", "--model", "run", "--data", "test.h5")["test"]
    for name in "p.npy", "p.parquet", f"{ODD_NAME}.jsonl":
        convoy("predict", "--model", "run", "--data", "test.h5", "--output", name)
        convoy("predict", "--model", f"{remote.uri}/run", "--data", "test.h5", "--output", f"{remote.uri}/new/{name}")
    assert remote.read("new/p.npy") == (tmp_path / "p.npy").read_bytes()
    assert (
        pq.ParquetFile(io.BytesIO(remote.read("new/p.parquet"))).read() == pq.ParquetFile(tmp_path / "p.parquet").read()
    )
    assert remote.names("new") == sorted(["p.npy", "p.parquet", f"{ODD_NAME}.jsonl"])

    convoy("export", "--model", "run", "--output", f"{remote.uri}/m.onnx")
    convoy("data", "convert", "test.h5", "--output", f"{remote.uri}/test.parquet", "--shards", 2)
    assert remote.names("test.parquet") == ["part-00000.parquet", "part-00001.parquet"]
    result = convoy("test", "--model", f"{remote.uri}/m.onnx", "--data", f"{remote.uri}/test.parquet")
    assert result["test"]["loss"] == pytest.approx(expected["loss"])

    assert "exists" in convoy.fails("data", "convert", "test.h5", "--output", f"{remote.uri}/test.parquet")
    model = f"{remote.uri}/run/model.safetensors"
    assert "also an input" in convoy.fails("export", "--model", f"{remote.uri}/run/", "--output", model)
    assert "not a folder" in convoy.fails("export", "--model", "run", "--output", f"{model}/m.onnx")


def test_what_is_missing_or_unfinished_is_named(convoy, remote, tmp_path):
    write_job(tmp_path)
    uri = f"{remote.uri}/absent"
    for arguments in ["--data", uri], ["--data", f"{uri}/*.h5"], ["--weights", uri], ["--net", uri]:
        assert uri in convoy.fails("train", "solver.prototxt", *arguments)
    assert uri in convoy.fails("train", uri)

    (tmp_path / "shards").mkdir()
    (tmp_path / "train.h5").rename(tmp_path / "shards/0.h5")
    (tmp_path / "test.h5").rename(tmp_path / "shards/1.h5._COPYING_")
    remote.put(tmp_path / "shards")
    for data in "shards", "shards/*":
        assert "still being written" in convoy.fails("data", "inspect", f"{remote.uri}/{data}")


def test_a_long_folder_is_listed_in_pages(convoy, remote, tmp_path):
    """The NameNode gives 100 names at a time, and S3 1,000."""
    count = 105 if remote.uri.startswith("hdfs") else 1005
    (tmp_path / "photos").mkdir()
    for number in range(count):
        (tmp_path / f"photos/{number:04} +%.png").touch()
    Image.new("L", (6, 6)).save(tmp_path / "photos/0000 +%.png")
    remote.put(tmp_path / "photos")
    assert convoy("data", "inspect", f"{remote.uri}/photos", status=2)["samples"] == count
