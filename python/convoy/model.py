"""A trained model, kept loaded in an engine of its own."""

from __future__ import annotations

import os
import tempfile
import threading
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from convoy._channel import Channel
from convoy._engine import Log, run_command, to_stderr
from convoy._tables import Data, Samples, as_uri, in_pieces, to_array, to_batches
from convoy.errors import InputError
from convoy.options import LoadOptions, NetOptions, PathLike, TestOptions, refuse_unknown, to_flags

if TYPE_CHECKING:
    from typing import Self, Unpack

_ROWS_IN_REQUEST = 1024


@dataclass(frozen=True)
class Scores:
    """What a model gave for some samples, with a row for each. One that cannot be read has NaN, and the class -1."""

    errors: list[str | None]
    """Why each sample could not be read, or None."""
    blobs: dict[str, NDArray[np.float32]]
    classes: NDArray[np.int64] | None
    """The likeliest class of each sample or, in segmentation, of each pixel. None if the model gives no classes."""
    probabilities: NDArray[np.float32] | None
    """Of every class or tag. None for segmentation too."""


def _joined(answers: Sequence[Any], name: str, unread: NDArray[np.bool_], shape: Sequence[int] = (0,)) -> NDArray[Any]:
    """One column of all answers. Those without a readable sample lack it, and `shape` serves if all do."""
    parts = [to_array(answer[name]) if name in answer.schema.names else None for answer in answers]
    shapes = {part.shape[1:] for part in parts if part is not None} or {tuple(shape)}
    if len(shapes) > 1:
        raise InputError(f"the samples give results of different shapes, {sorted(shapes)}; give one size at a time")
    dtype, missing = (np.int64, -1) if name == "class" else (np.float32, np.nan)
    joined = np.empty((len(unread), *shapes.pop()), dtype)
    first = 0
    for answer, part in zip(answers, parts, strict=True):
        if part is not None:
            joined[first : first + len(answer)] = part
        first += len(answer)
    joined[unread] = missing
    return joined


class Model:
    """What `load` returns. Threads may share it, and take turns. Its engine ends with `close`, or with the object."""

    def __init__(self, path: PathLike, options: LoadOptions) -> None:
        refuse_unknown(options, LoadOptions.__annotations__)
        self._options: dict[str, object] = {"model": path, **options}
        self._flags = to_flags(self._options)
        self._lock = threading.Lock()
        self._channel = Channel(self._flags)
        described = self._channel.description
        self.task: str | None = described["task"]
        """"classes", "tags", "regression" or "segmentation", if the net or its training tells."""
        self.classes: list[str] = described["classes"]
        """Their names, if the training data had any."""
        self.outputs: dict[str, tuple[int, ...]] = {name: tuple(dims) for name, dims in described["outputs"].items()}
        """The shape of each for one sample."""

    def predict(self, data: Data) -> NDArray[np.float32]:
        """The net's output for each sample: for a built-in classifier, the probabilities.

        Takes an array whose first axis counts the samples, a list of JPEG or PNG files as bytes, a dict of those for
        several inputs, an Arrow array or table, or a path. Raises InputError for a sample that cannot be read.
        """
        if len(self.outputs) != 1:
            raise InputError(f"the net has the outputs {list(self.outputs)}; choose among them with features()")
        return self.features(data, *self.outputs)

    def features(self, data: Data, blob: str) -> NDArray[np.float32]:
        """Likewise for any blob. Nothing beyond it is computed."""
        if isinstance(data, str | os.PathLike):
            with tempfile.TemporaryDirectory(prefix="convoy-") as folder:
                output = Path(folder, "blob.npy")
                run_command(["predict", *self._flags, *to_flags({"data": data, "features": blob, "output": output})])
                return np.asarray(np.load(output))
        scores = self.score(data, [blob], classify=False)
        for row, error in enumerate(scores.errors):
            if error is not None:
                raise InputError(f"sample {row}: {error}. score() marks such samples, and goes on")
        return scores.blobs[blob]

    def score(self, samples: Samples, features: Sequence[str] | None = None, *, classify: bool = True) -> Scores:
        """The classes, and the net's outputs or else these blobs. Samples that cannot be read are marked."""
        if isinstance(samples, str | os.PathLike):
            raise InputError("score() takes samples in memory; predict() and features() also take a path")
        blobs = list(self.outputs if features is None else [features] if isinstance(features, str) else features)
        ranks = classify and self.task not in (None, "regression")
        with self._lock:
            if not self._channel.is_open:
                self._channel = Channel(self._flags)
            pieces = in_pieces(to_batches(samples), _ROWS_IN_REQUEST)
            answers = [self._channel.ask(piece, blobs, ranks) for piece in pieces]
        errors = [error or None for answer in answers for error in answer["error"].to_pylist()]
        unread = np.array([error is not None for error in errors], bool)
        return Scores(
            errors,
            {name: _joined(answers, f"blob:{name}", unread, self.outputs.get(name, (0,))) for name in blobs},
            _joined(answers, "class", unread, ()) if ranks else None,
            _joined(answers, "probability", unread) if ranks and self.task != "segmentation" else None,
        )

    def test(self, data: Data, *, log: Log = to_stderr, **options: Unpack[TestOptions]) -> dict[str, Any]:
        """Scores labelled data, given as to `train`. Returns what `convoy test --json` prints."""
        refuse_unknown(options, TestOptions.__annotations__)
        with as_uri(data, "data") as uri:
            return run_command(["test", *to_flags({**self._options, **options, "data": uri})], log=log)

    def export(self, output: PathLike, *, data: PathLike | None = None, log: Log = to_stderr) -> dict[str, Any]:
        """Writes .onnx, .prototxt, .caffemodel or .safetensors. Returns what `convoy export --json` prints.

        For a net that Convoy did not train, `data` is the path of a sample: the file records what `predict` does to it.
        """
        given = {name: self._options.get(name) for name in ("model", *NetOptions.__annotations__)}
        return run_command(["export", *to_flags({**given, "data": data, "output": output})], log=log)

    def close(self) -> None:
        """Ends the engine. A later call starts another."""
        with self._lock:
            self._channel.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


def load(path: PathLike, **options: Unpack[LoadOptions]) -> Model:
    """Loads a run, a model file or an ONNX file; or a built-in net or a .prototxt file, with `weights`."""
    return Model(path, options)
