"""Writes a task's rows to Arrow files, in a form that the engine reads."""

import io
import math
import struct
import zlib
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import IO, Any

import numpy as np
import pyarrow as pa

IMAGE_FIELDS = ("height", "width", "nChannels", "data")
TABLE_COLUMN = "table"


@dataclass(frozen=True)
class Table:
    """A DataFrame that has been dealt. Those of a job reach a task one after the other, in columns of their own."""

    index: int  # What TABLE_COLUMN says in its rows.
    columns: Sequence[str]
    bytes: Sequence[int]  # Of each rank's share.
    shapes: Mapping[str, Sequence[int]] = field(default_factory=dict)

    def carried_name(self, place: int) -> str:
        return f"t{self.index}c{place}"


def _png(image: dict[str, Any] | None) -> bytes | None:
    """Spark's image source gives pixels in OpenCV's order, and no size for a file that it could not read."""
    if image is None:
        return None
    height, width, channels, data = (image[name] for name in IMAGE_FIELDS)
    if channels not in (1, 3, 4) or min(height or 0, width or 0) < 1 or len(data or b"") != height * width * channels:
        return b""
    pixels = np.frombuffer(data, np.uint8).reshape(height, width, channels)
    rows = np.zeros((height, 1 + width * channels), np.uint8)  # Each starts with its filter, which is none.
    rows[:, 1:] = (pixels[..., [2, 1, 0, 3][:channels]] if channels > 1 else pixels).reshape(height, -1)
    header = struct.pack(">IIBBBBB", width, height, 8, {1: 0, 3: 2, 4: 6}[channels], 0, 0, 0)
    chunks = (b"IHDR" + header, b"IDAT" + zlib.compress(rows.tobytes(), level=0), b"IEND")
    framed = (struct.pack(">I", len(chunk) - 4) + chunk + struct.pack(">I", zlib.crc32(chunk)) for chunk in chunks)
    return b"\x89PNG\r\n\x1a\n" + b"".join(framed)


def _npy(values: Any, shape: Sequence[int]) -> bytes | None:
    """A row of another length keeps it, so that the engine's message says what it is."""
    if values is None or values.null_count > 0:
        return None
    array = values.to_numpy(zero_copy_only=False)
    file = io.BytesIO()
    np.save(file, array.reshape(shape) if len(array) == math.prod(shape) else array)
    return file.getvalue()


def for_engine(column: Any, shape: Sequence[int] | None) -> Any:
    """Spark's decoded images become PNG files, to be resized as any others. Flat arrays get the shape."""
    if pa.types.is_struct(column.type) and column.type.get_field_index("nChannels") >= 0:
        return pa.array(map(_png, column.to_pylist()), pa.large_binary())
    if shape:
        return pa.array((_npy(row.values, shape) for row in column), pa.large_binary())
    return column


def spool(
    batches: Iterable[Any], tables: Sequence[Table], files: Sequence[IO[bytes]], on_batch: Callable[[], object]
) -> None:
    """The file of a table without rows stays empty."""
    writers = {}
    for batch in batches:
        on_batch()
        bounds = np.searchsorted(batch[TABLE_COLUMN].to_numpy(), range(len(tables) + 1)).tolist()
        for table in tables:
            rows = batch[bounds[table.index] : bounds[table.index + 1]]
            if len(rows) == 0:
                continue
            columns = [
                for_engine(rows[table.carried_name(place)], table.shapes.get(name))
                for place, name in enumerate(table.columns)
            ]
            rows = pa.RecordBatch.from_arrays(columns, list(table.columns))
            if table.index not in writers:
                writers[table.index] = pa.ipc.new_file(files[table.index], rows.schema)
            writers[table.index].write_batch(rows)
    for index, writer in writers.items():
        writer.close()
        files[index].flush()
