"""The Transformer that a Trainer makes, and how it is saved."""

import contextlib
import itertools
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
import pyspark.ml
from pyspark import SparkContext
from pyspark.ml.functions import array_to_vector
from pyspark.ml.util import DefaultParamsWriter, MLReadable, MLReader, MLWritable, MLWriter
from pyspark.sql import DataFrame
from pyspark.sql import functions as sql
from pyspark.sql.pandas.types import to_arrow_type

from convoy._engine import run_with
from convoy.errors import InputError
from convoy.options import PathLike, to_flags
from convoy.spark import hadoop, scoring
from convoy.spark.broadcasts import Broadcasts
from convoy.spark.columns import named, readable, type_of
from convoy.spark.hadoop_files import HadoopFiles
from convoy.spark.params import ModelParams
from convoy.spark.saving import MODEL_FILE, VERSION_KEY, read_metadata, refuse_existing, restore
from convoy.spark.slots import task_cpus
from convoy.training import Run

FORMAT_VERSION = 1


class Model(pyspark.ml.Model, ModelParams, MLReadable["Model"], MLWritable):
    """A trained net. `transform` keeps a DataFrame's rows and columns, and adds the predictions.

    A row that cannot be read gets the reason in `errorCol`, and nulls in the other new columns.
    """

    def __init__(self, weights: bytes, **params: Any) -> None:
        """`weights` are the content of a model.safetensors. See `of`."""
        super().__init__()
        self._weights = weights
        self._broadcasts = Broadcasts(weights)  # Copies of this model share them.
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
            _export(path, Path(folder, MODEL_FILE))
            return cls(Path(folder, MODEL_FILE).read_bytes(), **params)

    def export(self, output: PathLike) -> dict[str, Any]:
        """Writes .onnx, .prototxt, .caffemodel or .safetensors, to a path on the driver or to a URI."""
        with self._as_file() as file:
            return _export(file, output)

    @contextlib.contextmanager
    def _as_file(self) -> Iterator[Path]:
        with tempfile.NamedTemporaryFile(prefix="convoy-", suffix=".safetensors") as file:
            file.write(self._weights)
            file.flush()
            yield Path(file.name)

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
        weights, threads = self._broadcasts.to(dataset.sparkSession), task_cpus(dataset.sparkSession.sparkContext)
        results = [result for _, result in wanted]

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
        refuse_existing(self.sparkSession, path)
        with self._model._as_file() as file:
            HadoopFiles(self.sparkSession).upload(file, f"{path}/{MODEL_FILE}")
        # It comes last, so that a model without its weights is never found.
        DefaultParamsWriter.saveMetadata(self._model, path, self.sc, {VERSION_KEY: FORMAT_VERSION})


class _Reader(MLReader[Model]):
    def load(self, path: str) -> Model:
        if HadoopFiles(self.sparkSession).exists(f"{path}/run.json"):
            raise InputError(f"{path} is a run directory, not a saved Model; Model.of reads it")
        metadata = read_metadata(self.sparkSession, path, FORMAT_VERSION)
        if VERSION_KEY not in metadata:
            raise InputError(f"{path} holds a {metadata['class']}, not a Model of Convoy's")
        with HadoopFiles(self.sparkSession).downloaded(f"{path}/{MODEL_FILE}") as file:
            return restore(Model(file.read_bytes()), metadata)
