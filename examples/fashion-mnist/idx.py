"""Reads and writes the IDX files of unsigned bytes that Fashion-MNIST comes in."""

import gzip
import struct
from pathlib import Path

import numpy as np

UNSIGNED_BYTES = b"\x00\x00\x08"


def read(path: Path) -> np.ndarray:
    content = path.read_bytes()
    if path.suffix == ".gz":
        content = gzip.decompress(content)
    if not content.startswith(UNSIGNED_BYTES):
        raise SystemExit(f"{path}: is not an IDX file of unsigned bytes")
    axes = content[3]
    shape = struct.unpack_from(f">{axes}I", content, 4)
    return np.frombuffer(content, np.uint8, offset=4 + 4 * axes).reshape(shape)


def read_split(folder: Path, split: str) -> tuple[np.ndarray, np.ndarray]:
    """The images and labels of "train" or "t10k", gzipped or not."""

    def find(name: str) -> Path:
        for path in (folder / name, folder / f"{name}.gz"):
            if path.exists():
                return path
        raise SystemExit(f"{folder}: has neither {name} nor {name}.gz")

    return read(find(f"{split}-images-idx3-ubyte")), read(find(f"{split}-labels-idx1-ubyte"))


def write_gzipped(path: Path, array: np.ndarray) -> None:
    header = UNSIGNED_BYTES + struct.pack(f">B{array.ndim}I", array.ndim, *array.shape)
    path.write_bytes(gzip.compress(header + array.tobytes(), compresslevel=9, mtime=0))
