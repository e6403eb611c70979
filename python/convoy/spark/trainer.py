"""The Estimator."""

from pathlib import Path
from typing import Any

from pyspark.ml import Estimator
from pyspark.ml.param import TypeConverters
from pyspark.ml.util import DefaultParamsReadable, DefaultParamsWritable
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as sql

from convoy._engine import to_stderr
from convoy.errors import InputError
from convoy.options import flag_of, to_flags
from convoy.spark import hadoop
from convoy.spark.columns import named, readable, type_of
from convoy.spark.dealing import Rows
from convoy.spark.job import Argument, run_directory, run_job
from convoy.spark.model import Model
from convoy.spark.params import OPTIONS, ModelParams, param, with_accessors, with_train_options
from convoy.spark.saving import MODEL_FILE
from convoy.training import Run

_FILE_OPTIONS = ("solver", "net", "model", "weights", "val")
_ID_COLUMNS = ("id", "path")


def _file_argument(value: str | list[str]) -> Argument:
    """What the driver has is shipped. Anything else is a built-in net, a URI, or a file that executors have."""
    names = value if isinstance(value, list) else [value] if Path(value).exists() else value.split(",")
    paths = [Path(name) for name in names]
    # A run directory has far more than is needed, and a folder may well be called after a built-in net.
    paths = [path / MODEL_FILE if (path / "run.json").exists() else path for path in paths]
    return paths if all(name and Path(name).exists() for name in names) else ",".join(names)


def _metrics_log(spark: SparkSession, out: str) -> str:
    if not hadoop.has_scheme(out):
        return Path(out, "metrics.jsonl").read_text("utf-8")
    try:
        lines = spark.read.text(f"{hadoop.hadoop_form(out)}/metrics.jsonl", wholetext=True).collect()
    except Exception as error:  # Whatever Hadoop lacks, the model has been trained.
        to_stderr(f"note: the summary has no history, since Spark cannot read {out}: {str(error).splitlines()[0]}")
        return ""
    return "".join(line.value for line in lines)


@with_accessors
@with_train_options
class Trainer(Estimator[Model], ModelParams, DefaultParamsReadable["Trainer"], DefaultParamsWritable):
    """Trains a net on a DataFrame, with one rank in each task of a barrier stage.

        model = Trainer(net="resnet18", epochs=3, numWorkers=8, inputCol="content", labelCol="label").fit(frame)

    Beside the Params below and those of the Model, it takes every flag of `convoy train` in camel case. --workers is
    `numWorkers`, and --set is the dict `solverFields`. A path without a scheme is on the driver.
    """

    labelCol = param("labelCol", "Numbers, names, or arrays of either; or masks. Empty for a net without labels")
    validationIndicatorCol = param("validationIndicatorCol", "True in the rows that are tested on, and not trained on")
    handleInvalid = param("handleInvalid", 'For rows with a null: "error", or "skip" to leave them out and count them')
    files = param("files", "Files on the driver that the solver or the net names", TypeConverters.toListString)

    def __init__(self, **params: Any) -> None:
        super().__init__()
        self._setDefault(labelCol="label", handleInvalid="error", files=[], maxRestarts=3)
        self.setParams(**params)

    def _fit(self, dataset: DataFrame) -> Model:
        options = {option: value for name, option in OPTIONS.items() if (value := self.value_of(name)) is not None}
        workers, restarts, out = (options.pop(name, None) for name in ("workers", "max_restarts", "out"))
        if options.get("time_limit") and not out:
            raise InputError("a run that timeLimit stops can only be resumed from `out`; give one")
        arguments: list[Argument] = ["train", *self._data_arguments(dataset)]
        for name in _FILE_OPTIONS:
            if name in options:
                is_built_in = name == "net" and not Path(options[name]).is_file()
                arguments += [flag_of(name), options.pop(name) if is_built_in else _file_argument(options.pop(name))]
        arguments += to_flags(options)

        spark, files = dataset.sparkSession, self.value_of("files")
        with run_directory(out) as (flags, mirror):
            arguments += flags
            report = run_job(spark, arguments, workers=workers, files=files, max_restarts=restarts, mirror=mirror)
            model = Model.of(report["model"])
            model.summary = Run.of(report, _metrics_log(spark, report["out"]))
        self._copyValues(model)
        return model

    def _data_arguments(self, dataset: DataFrame) -> list[Argument]:
        if (policy := self.value_of("handleInvalid")) not in ("error", "skip"):
            raise InputError(f'handleInvalid is "error" or "skip", not {policy!r}')
        shape = self.value_of("inputShape")
        names = {"data": self.value_of("inputCol"), "label": self.value_of("labelCol")}
        if names["data"] and type_of(dataset, readable(dataset, names["data"])).simpleString() == "string":
            to_stderr(
                f"note: column {names['data']!r} holds text, which is taken as names and never as paths; for images, "
                'read the files with spark.read.format("binaryFile"), and give inputCol="content"'
            )
        columns = [
            readable(dataset, name, shape if alias == "data" else None).alias(alias)
            for alias, name in names.items()
            if name
        ]
        ids = [name for name in _ID_COLUMNS if name in dataset.columns]
        columns += [named(name).cast("string").alias("id") for name in ids[:1]]

        def rows(frame: DataFrame) -> Rows:
            return Rows(frame.select(*columns), policy == "skip", {"data": shape} if shape else {}, names)

        if not (indicator := self.value_of("validationIndicatorCol")):
            return ["--data", rows(dataset)]
        if self.value_of("val") is not None:
            raise InputError("give val or validationIndicatorCol, not both")
        if (kind := type_of(dataset, readable(dataset, indicator)).simpleString()) != "boolean":
            raise InputError(f"validationIndicatorCol must be boolean, but column {indicator!r} holds {kind}")
        is_held_out = sql.coalesce(readable(dataset, indicator), sql.lit(False))
        return ["--data", rows(dataset.where(~is_held_out)), "--val", rows(dataset.where(is_held_out))]
