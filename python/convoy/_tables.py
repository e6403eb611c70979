"""Turns what a caller has into Arrow, and Arrow into NumPy."""

import math
import os
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Protocol

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from convoy.errors import InputError, RunError
from convoy.options import PathLike


class ArrowStream(Protocol):
    """An Arrow table, batch or reader, or a data frame of pandas or Polars."""

    def __arrow_c_stream__(self, requested_schema: Any = None) -> Any: ...


Column = NDArray[Any] | Sequence[Any] | ArrowStream
Samples = Column | tuple[Column, ...] | Mapping[str, Column]
Data = PathLike | Samples

_BATCH_BYTES = 16 << 20


def _to_column(values: Any) -> Any:
    if isinstance(values, pa.Array | pa.ChunkedArray):
        return values
    if isinstance(values, bytes | str):
        raise InputError("give a list of samples, even if there is only one")
    if isinstance(values, Sequence):
        if len(values) > 0 and isinstance(values[0], os.PathLike):
            raise InputError("a list holds samples, not their paths; give each file's read_bytes(), or their folder")
        if not any(isinstance(value, np.ndarray) for value in values):
            return pa.array(values)
        if len({np.shape(value) for value in values}) > 1:
            return pa.array([None if value is None else np.asarray(value).tolist() for value in values])
    array = np.asarray(values)
    if array.ndim == 0 and array.dtype == object:
        raise InputError(f"give the samples as an array, a list or a table, not as a {type(values).__name__}")
    if array.ndim == 0 or 0 in array.shape[1:]:
        raise InputError(f"an array of shape {array.shape} holds no samples; its first axis must count them")
    if array.dtype == object:
        return _to_column(list(array))
    flat = pa.array(np.ascontiguousarray(array, array.dtype.newbyteorder("=")).reshape(-1))
    if array.ndim == 1:
        return flat
    rows = pa.FixedSizeListArray.from_arrays(flat, math.prod(array.shape[1:]))
    return pa.ExtensionArray.from_storage(pa.fixed_shape_tensor(flat.type, array.shape[1:]), rows)


def to_batches(samples: Samples) -> Any:
    """A RecordBatchReader. One array is the column "data", and a pair is "data" and "label"."""
    if isinstance(samples, tuple):
        if len(samples) not in (1, 2):
            raise InputError("a tuple is (samples, labels); for more inputs, give a dict with the name of each")
        samples = dict(zip(("data", "label"), samples, strict=False))
    try:
        if isinstance(samples, pa.RecordBatchReader):
            return samples
        if hasattr(samples, "__arrow_c_stream__") and hasattr(samples, "columns"):
            return pa.table(samples).to_reader()
        columns = samples if isinstance(samples, Mapping) else {"data": samples}
        return pa.table({name: _to_column(values) for name, values in columns.items()}).to_reader()
    except pa.ArrowException as error:
        raise InputError(f"the data do not make a table: {error}") from error


def in_pieces(batches: Any, most_rows: int) -> Iterator[Any]:
    """The rows in batches of some megabytes, of which none is empty."""
    for batch in batches:
        step = max(1, min(most_rows, _BATCH_BYTES * len(batch) // max(1, batch.nbytes)))
        for first in range(0, len(batch), step):
            yield batch.slice(first, step)


@contextmanager
def as_uri(data: Data, name: str) -> Iterator[str]:
    """A path as it is, and samples as a temporary file of this name."""
    if isinstance(data, str | os.PathLike):
        yield os.fspath(data)
        return
    batches = to_batches(data)
    with tempfile.TemporaryDirectory(prefix="convoy-") as folder:
        path = Path(folder, f"{name}.arrow")
        try:
            # Unlike a file, a stream lets each batch have its own dictionary.
            with pa.ipc.new_stream(str(path), batches.schema) as writer:
                for batch in in_pieces(batches, 1 << 16):
                    writer.write_batch(batch)
        except OSError as error:
            raise RunError(f"cannot write {path}: {error}; TMPDIR chooses another folder") from error
        yield str(path)


def to_array(column: Any) -> NDArray[Any]:
    """Takes a column of the engine's: numbers, or lists or tensors of one shape."""
    if isinstance(column.type, pa.FixedShapeTensorType):
        return np.asarray(column.storage.values).reshape(len(column), *column.type.shape)
    if pa.types.is_fixed_size_list(column.type):
        return np.asarray(column.values).reshape(len(column), -1)
    return np.asarray(column)
