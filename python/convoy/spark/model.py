"""The Transformer that a Trainer makes, and how it is saved."""

import itertools
import os
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
import pyspark.ml
from pyspark import SparkContext
from pyspark.ml.functions import array_to_vector
from pyspark.ml.util import DefaultParamsReader, DefaultParamsWriter, MLReadable, MLReader, MLWritable, MLWriter
from pyspark.sql import DataFrame
from pyspark.sql import functions as sql
from pyspark.sql.pandas.types import to_arrow_type

from convoy._engine import run_with
from convoy.errors import InputError
from convoy.options import PathLike, to_flags
from convoy.spark import hadoop, scoring
from convoy.spark.columns import named, readable, type_of
from convoy.spark.params import ModelParams
from convoy.spark.slots import task_cpus
from convoy.training import Run

FORMAT_VERSION = 1
_FILE_NAME = "model.safetensors"


class Model(pyspark.ml.Model, ModelParams, MLReadable["Model"], MLWritable):
    """A trained net. `transform` keeps a DataFrame's rows and columns, and adds the predictions.

    A row that cannot be read gets the reason in `errorCol`, and nulls in the other new columns.
    """

    def __init__(self, weights: bytes, **params: Any) -> None:
        """`weights` are the content of a model.safetensors. See `of`."""
        super().__init__()
        self._weights = weights
        self._broadcasts: dict[str, Any] = {}  # By application. Copies of this model share them.
        with scoring.loaded(weights, threads=1) as engine:
            self._results = scoring.standard_results(engine)
            self.classes: list[str] = engine.classes
            """The name of each class that `predictionCol` numbers, if the labels were names."""
        self.summary: Run | None = None
        """Of the training, unless the model was loaded."""
        self.setParams(**params)

    @classmethod
    def of(cls, path: PathLike, **params: Any) -> "Model":
        """The model of any run directory, model file or ONNX file, at a path on the driver or at a URI."""
        if Path(path).is_file() and Path(path).suffix == ".safetensors":
            return cls(Path(path).read_bytes(), **params)
        with tempfile.TemporaryDirectory(prefix="convoy-") as folder:
            _export(path, Path(folder, _FILE_NAME))
            return cls(Path(folder, _FILE_NAME).read_bytes(), **params)

    def export(self, output: PathLike) -> dict[str, Any]:
        """Writes .onnx, .prototxt, .caffemodel or .safetensors, to a path on the driver or to a URI."""
        with tempfile.NamedTemporaryFile(prefix="convoy-", suffix=".safetensors") as file:
            file.write(self._weights)
            file.flush()
            return _export(file.name, output)

    def _transform(self, dataset: DataFrame) -> DataFrame:
        wanted = [(self.value_of(name), result) for name, result in self._results.items() if self.value_of(name)]
        wanted += [(blob, scoring.blob_result(blob)) for blob in self.value_of("features")]
        error_column = self.value_of("errorCol")
        taken = [name.lower() for name in dataset.columns]
        for name in filter(None, [*(name for name, _ in wanted), error_column]):
            if name.lower() in taken:
                raise InputError(f"the column {name!r} exists already; drop it, or have the Model use another name")
            taken.append(name.lower())

        if blobs := self.value_of("features"):  # A wrong name is better refused here than in every task.
            with scoring.loaded(self._weights, threads=1) as engine:
                engine.score(pa.nulls(1, pa.binary()), blobs)

        shape = self.value_of("inputShape")
        samples = readable(dataset, self.value_of("inputCol"), shape)
        kind = to_arrow_type(type_of(dataset, samples))
        context = dataset.sparkSession.sparkContext
        weights, threads, results = self._broadcast(context), task_cpus(context), [result for _, result in wanted]

        def score(batches: Iterator[pd.Series]) -> Iterator[pd.DataFrame]:
            for first in batches:  # An empty partition needs no engine.
                with scoring.loaded(weights.value, threads=threads, **scoring.gpu_of_task()) as engine:
                    yield from scoring.score(itertools.chain([first], batches), kind, shape, engine, results)

        scores = sql.col(f"{self.uid}_scores")
        added = []
        for place, (name, result) in enumerate(wanted):
            column = scores[f"r{place}"]
            if result.type == "array<float>":
                column = sql.when(column.isNotNull(), array_to_vector(column))
            added.append(column.alias(name))
        added += [scores["error"].alias(error_column)] if error_column else []
        udf: Any = sql.pandas_udf
        scored = dataset.withColumn(f"{self.uid}_scores", udf(score, scoring.schema_of(results))(samples))
        return scored.select(*map(named, dataset.columns), *added)

    def _broadcast(self, context: SparkContext) -> Any:
        if context.applicationId not in self._broadcasts:
            self._broadcasts[context.applicationId] = context.broadcast(self._weights)
        return self._broadcasts[context.applicationId]

    def write(self) -> MLWriter:
        return _Writer(self)

    @classmethod
    def read(cls) -> "MLReader[Model]":
        return _Reader()


def _export(model: PathLike, output: PathLike) -> dict[str, Any]:
    context = SparkContext._active_spark_context
    with tempfile.TemporaryDirectory(prefix="convoy-") as folder:
        variables = hadoop.configure(hadoop.settings_of(context) if context else {}, Path(folder, "hadoop"))
        return run_with(variables, ["export", *to_flags({"model": model, "output": output})])


class _Writer(MLWriter):
    """The model's file lies beside Spark's metadata, where `convoy --model` can read it too."""

    def __init__(self, model: Model) -> None:
        super().__init__()
        self._model = model

    def saveImpl(self, path: str) -> None:  # noqa: N802
        if hadoop.exists(self.sc, path):
            raise InputError(f"{path} exists already; write().overwrite().save() replaces it")
        with tempfile.NamedTemporaryFile() as file:
            file.write(self._model._weights)
            file.flush()
            hadoop.upload(self.sc, Path(file.name), f"{path}/{_FILE_NAME}")
        # It comes last, so that a model without its weights is never found.
        DefaultParamsWriter.saveMetadata(self._model, path, self.sc, {"convoyVersion": FORMAT_VERSION})


class _Reader(MLReader[Model]):
    def load(self, path: str) -> Model:
        path = os.fspath(path)
        metadata = DefaultParamsReader.loadMetadata(path, self.sc)
        if (version := metadata.get("convoyVersion")) is None:
            raise InputError(f"{path} holds a {metadata['class']}, not a Model of Convoy's")
        if version > FORMAT_VERSION:
            raise InputError(f"{path} is of version {version}, and this release reads up to {FORMAT_VERSION}")
        with tempfile.TemporaryDirectory(prefix="convoy-") as folder:
            copy = Path(folder, _FILE_NAME)
            hadoop.download(self.sc, f"{path}/{_FILE_NAME}", copy)
            model = Model(copy.read_bytes())
        model._resetUid(metadata["uid"])
        DefaultParamsReader.getAndSetParams(model, metadata)
        return model
