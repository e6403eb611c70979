"""The peak resident memory of `convoy train` for one shuffled epoch, on each format at two sizes."""

import argparse
import gzip
import json
import struct
import subprocess
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

import h5py
import lmdb
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from data_files import datum, encoded, npy, tfrecord, write_tar
from program import ROOT

SIDE = 64
BATCH = 50
DISTINCT = 50
PIXELS = np.random.default_rng(0).integers(0, 256, (DISTINCT, SIDE, SIDE, 3), np.uint8)
ARRAYS = PIXELS.transpose(0, 3, 1, 2).copy()
IMAGES = [encoded(pixels) for pixels in PIXELS]
NET = f"""
layer {{ name: "in" type: "Data" top: "data" top: "label" data_param {{ batch_size: {BATCH} }} }}
layer {{ name: "score" type: "InnerProduct" bottom: "data" top: "score" inner_product_param {{ num_output: 2 }} }}
layer {{ name: "loss" type: "SoftmaxWithLoss" bottom: "score" bottom: "label" top: "loss" }}
"""
# The peak that Linux reports of a child starts at its parent's, so a small process stands between.
METER = """
import os, sys
_, status, usage = os.wait4(os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ), 0)
print([usage.ru_maxrss, usage.ru_utime + usage.ru_stime])
sys.exit(status != 0)
"""

# Each writes so many rows into a folder, and returns what --data is given there.
type Writer = Callable[[Path, int], str]


def files(ending: str, folder: Path, rows: int) -> str:
    for label in "01":
        (folder / "set" / label).mkdir(parents=True)
    for row in range(rows):
        content = IMAGES[row % DISTINCT] if ending == "png" else npy(ARRAYS[row % DISTINCT])
        (folder / f"set/{row % 2}/{row}.{ending}").write_bytes(content)
    return "set"


def image_list(folder: Path, rows: int) -> str:
    files("png", folder, rows)
    (folder / "list.txt").write_text("".join(f"set/{row % 2}/{row}.png {row % 2}\n" for row in range(rows)))
    return "list.txt"


def table(kind: str, folder: Path, rows: int) -> str:
    """With pyarrow's defaults, which make one row group or one record batch of all rows."""
    if kind == "arrays":
        data = pa.FixedShapeTensorArray.from_numpy_ndarray(ARRAYS[np.arange(rows) % DISTINCT])
    else:  # Bytes after the end of a PNG keep Parquet's dictionary from finding repeats.
        data = pa.array([IMAGES[row % DISTINCT] + b"%d" % row for row in range(rows)])
    whole = pa.table({"data": data, "label": np.arange(rows) % 2})
    if kind in ("images", "arrays"):
        pq.write_table(whole, folder / "table")
        return "table"
    options = pa.ipc.IpcWriteOptions(compression="lz4" if kind == "lz4" else None)
    start = pa.ipc.new_stream if kind == "stream" else pa.ipc.new_file
    with start(folder / "table", whole.schema, options=options) as file:
        file.write_table(whole, 1000 if kind == "lz4" else None)
    return "table"


def records(packed: bool, folder: Path, rows: int) -> str:
    block = tfrecord({"image": image, "label": [row % 2]} for row, image in enumerate(IMAGES))
    (folder / "records").write_bytes((gzip.compress(block, 1) if packed else block) * (rows // DISTINCT))
    return "records"


def tar(folder: Path, rows: int) -> str:
    samples = (((f"{row}.png", IMAGES[row % DISTINCT]), (f"{row}.cls", b"%d" % (row % 2))) for row in range(rows))
    write_tar(folder / "set.tar", (member for sample in samples for member in sample))
    return "set.tar"


def database(folder: Path, rows: int) -> str:
    with lmdb.open(str(folder / "db"), map_size=1 << 36, sync=False) as db, db.begin(write=True) as txn:
        for row in range(rows):
            txn.put(b"%08d" % row, datum(ARRAYS[row % DISTINCT], row % 2))
    return "db"


def arrays(kind: str, folder: Path, rows: int) -> str:
    data, labels = ARRAYS[np.arange(rows) % DISTINCT], np.arange(rows) % 2
    np.save(folder / "y.npy", labels)
    if kind == "npy":
        (folder / "x").write_bytes(npy(data))
    elif kind.startswith("idx"):
        content = struct.pack(">4B4I", 0, 0, 8, 4, *data.shape) + data.tobytes()
        (folder / "x").write_bytes(gzip.compress(content, 0) if kind == "idx-gzip" else content)
    else:
        options = {"chunks": (DISTINCT, 3, SIDE, SIDE), "compression": 1} if kind == "hdf5-gzip" else {}
        with h5py.File(folder / "x", "w") as file:
            file.create_dataset("data", data=data, **options)
    return "x,y.npy"


FORMATS: dict[str, Writer] = {
    "image-folder": partial(files, "png"),
    "image-list": image_list,
    "npy-folder": partial(files, "npy"),
    "parquet-images": partial(table, "images"),
    "parquet-arrays": partial(table, "arrays"),
    "arrow-file": partial(table, "file"),
    "arrow-stream": partial(table, "stream"),
    "arrow-lz4": partial(table, "lz4"),
    "tfrecord": partial(records, False),
    "tfrecord-gzip": partial(records, True),
    "tar": tar,
    "lmdb": database,
    **{kind: partial(arrays, kind) for kind in ("hdf5", "hdf5-gzip", "npy", "idx", "idx-gzip")},
}


def measure(name: str, rows: int) -> tuple[float, float]:
    """The peak in MiB, and the seconds of CPU time."""
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        data = FORMATS[name](folder, rows)
        (folder / "net.prototxt").write_text(NET)
        (folder / "solver.prototxt").write_text('net: "net.prototxt" base_lr: 0 lr_policy: "fixed"')
        program = ROOT / "build/release/bin/convoy"
        words = ["train", "solver.prototxt", "--data", data, "--epochs", "1", "--threads", "1", "--json"]
        command = [sys.executable, "-S", "-c", METER, str(program), *words]
        done = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
        if done.returncode != 0:
            sys.exit(done.stderr)
        result, (kibibytes, seconds) = map(json.loads, done.stdout.splitlines())
        assert result["iterations"] == rows // BATCH
        return kibibytes / 1024, seconds


def main() -> None:
    parser = argparse.ArgumentParser(prog="benchmarks/data_memory", description=__doc__)
    parser.add_argument("formats", nargs="*", choices=FORMATS, metavar="FORMAT", help=", ".join(FORMATS))
    parser.add_argument("--thousands", type=int, default=2, help="of samples of 12 KiB, at the smaller size")
    arguments = parser.parse_args()
    sizes = arguments.thousands * 1000, arguments.thousands * 10_000
    print(f"| Format | MiB at {sizes[0]:,} | MiB at {sizes[1]:,} | CPU seconds at each |\n|---|--:|--:|--:|")
    for name in arguments.formats or FORMATS:
        (small, short), (large, long) = (measure(name, rows) for rows in sizes)
        print(f"| {name} | {small:.0f} | {large:.0f} | {short:.1f}, {long:.1f} |", flush=True)


if __name__ == "__main__":
    main()
