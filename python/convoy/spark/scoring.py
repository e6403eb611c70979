"""What a task of `transform` does: it keeps one engine, and passes its rows through."""

import contextlib
import math
import os
import re
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import pandas as pd
import pyarrow as pa
from pyspark import TaskContext

from convoy.model import Model, Scores, load
from convoy.spark.spool import for_engine


@contextlib.contextmanager
def loaded(weights: bytes, **options: Any) -> Iterator[Model]:
    """The model's file has no name, so it vanishes however this process ends."""
    with tempfile.TemporaryFile() as file:
        file.write(weights)
        file.flush()
        with load(f"/proc/{os.getpid()}/fd/{file.fileno()}", **options) as model:
            yield model


def gpu_of_task() -> dict[str, Any]:
    """The options for the GPU that Spark has given this task, if any. A Python worker runs one task at a time."""
    task = TaskContext.get()
    gpus = task.resources().get("gpu") if task else None
    if not gpus or not gpus.addresses:
        return {}
    os.environ["CUDA_VISIBLE_DEVICES"] = ",".join(gpus.addresses)
    return {"device": "gpu"}


@dataclass(frozen=True)
class Result:
    """One column that `transform` can add."""

    source: Literal["class", "name", "tags", "tag numbers", "tag names", "map", "probability", "value", "blob"]
    type: str  # As Spark names it. Arrays of floats go on to become vectors.
    blob: str = ""


def standard_results(model: Model) -> dict[str, Result]:
    """By the Param that names the column."""
    output, shape = next(iter(model.outputs.items()))
    is_single = math.prod(shape) == 1
    if model.task in (None, "regression"):
        return {"predictionCol": Result("value", "double", output) if is_single else blob_result(output)}
    if model.task == "segmentation":
        return {"predictionCol": Result("map", "array<int>")}
    has_tags = model.task == "tags" and not is_single  # A single tag is a class against another.
    # The engine takes lists of integers for names, which it puts in byte order: 0, 1, 10, 2.
    are_numbers = model.classes and all(re.fullmatch(r"-?[0-9]+", name) for name in model.classes)
    tags = Result("tag numbers" if are_numbers else "tags", "array<double>")
    results = {
        "predictionCol": tags if has_tags else Result("class", "double"),
        "probabilityCol": Result("probability", "array<float>"),
    }
    if model.classes:
        results["predictedLabelCol"] = Result("tag names", "array<string>") if has_tags else Result("name", "string")
    return results


def blob_result(blob: str) -> Result:
    return Result("blob", "array<float>", blob)


def _tags(scores: Any, row: int) -> list[int]:
    return list(np.flatnonzero(scores.probabilities[row] > 0.5).tolist())


def _value(result: Result, scores: Any, row: int, names: Sequence[str]) -> Any:
    match result.source:
        case "class":
            return float(scores.classes[row])
        case "name":
            return names[scores.classes[row]]
        case "tags":
            return [float(tag) for tag in _tags(scores, row)]
        case "tag numbers":
            return sorted(float(names[tag]) for tag in _tags(scores, row))
        case "tag names":
            return [names[tag] for tag in _tags(scores, row)]
        case "map":
            return scores.classes[row].astype(np.int32).ravel()
        case "probability":
            return scores.probabilities[row]
        case "value":
            return scores.blobs[result.blob][row].item()
    return scores.blobs[result.blob][row].ravel()


def _frame(results: Sequence[Result], scores: Scores, names: Sequence[str]) -> Any:
    columns = {
        f"r{place}": [None if error else _value(result, scores, row, names) for row, error in enumerate(scores.errors)]
        for place, result in enumerate(results)
    }
    return pd.DataFrame({"error": scores.errors, **columns}, dtype=object)


def schema_of(results: Sequence[Result]) -> str:
    return ", ".join(["error string", *(f"r{place} {result.type}" for place, result in enumerate(results))])


def score(
    batches: Iterable[Any], kind: Any, shape: Sequence[int] | None, model: Model, results: Sequence[Result]
) -> Iterator[Any]:
    """Takes the input column as pandas has it, and its type in Arrow. Yields frames with the fields of `schema_of`."""
    blobs = list(dict.fromkeys(result.blob for result in results if result.blob))
    classify = any(not result.blob for result in results)
    for batch in batches:
        rows = batch.to_dict("records") if isinstance(batch, pd.DataFrame) else batch
        column = pa.array(rows, kind, from_pandas=True)
        pieces = column.chunks if isinstance(column, pa.ChunkedArray) else [column]
        samples = pa.chunked_array([for_engine(piece, shape) for piece in pieces])
        yield _frame(results, model.score(samples, blobs if results else None, classify=classify), model.classes)
