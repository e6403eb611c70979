"""What the benchmarks' command lines share."""

import argparse
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


def positive(text: str) -> int:
    if (value := int(text)) < 1:
        raise argparse.ArgumentTypeError(f"{value} is not positive")
    return value


@contextmanager
def work_folder(keep: Path | None) -> Iterator[Path]:
    """That of --keep, or else a temporary one."""
    with tempfile.TemporaryDirectory() as scratch:
        folder = (keep or Path(scratch)).resolve()
        folder.mkdir(parents=True, exist_ok=True)
        yield folder


def fashion_mnist_flags(folder: Path) -> list[object]:
    """For `convoy train`, on the gzipped IDX files in the folder."""
    return ["--data", folder / "train-images-idx3-ubyte.gz", "--val", folder / "t10k-images-idx3-ubyte.gz"]
