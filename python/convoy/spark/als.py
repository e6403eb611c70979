"""The Estimator that stands in for pyspark.ml.recommendation.ALS."""

from typing import Any

from pyspark import StorageLevel
from pyspark.ml import Estimator
from pyspark.ml.param import TypeConverters
from pyspark.ml.recommendation import _ALSParams
from pyspark.ml.util import DefaultParamsWritable, MLReadable, MLReader
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as sql
from pyspark.sql import types as t

from convoy.errors import InputError
from convoy.spark import hadoop
from convoy.spark.als_factors import read_model
from convoy.spark.als_model import ALSModel, drops_unknown, metadata_of
from convoy.spark.columns import column_of, type_of
from convoy.spark.dealing import Rows
from convoy.spark.hadoop_files import HadoopFiles
from convoy.spark.job import Argument, run_directory, run_job
from convoy.spark.params import Configurable, param, with_accessors
from convoy.spark.saving import MODEL_FILE, restore

_LEAST = {"rank": 1, "maxIter": 0, "regParam": 0, "alpha": 0, "numUserBlocks": 1, "numItemBlocks": 1, "blockSize": 1}


@with_accessors
class ALS(Estimator[ALSModel], Configurable, _ALSParams, MLReadable["ALS"], DefaultParamsWritable):
    """Spark's ALS, with its Params and its equations, and one rank of the engine in each task of a barrier stage.

        model = ALS(rank=64, regParam=0.05, coldStartStrategy="drop").fit(ratings)

    Ids may also be 64-bit integers or strings. The Params that only tune Spark's own algorithm have no effect: the
    numbers of blocks, blockSize, checkpointInterval and intermediateStorageLevel.
    """

    method = param("method", 'How each row is solved: "exact", or "cg" for a few conjugate-gradient steps')
    numWorkers = param("numWorkers", "The ranks; by default one for each task slot", TypeConverters.toInt)
    maxRestarts = param("maxRestarts", "How often the job is submitted again after a fault", TypeConverters.toInt)
    out = param("out", "The run directory, on the driver or at a URI. A fit with the same one resumes")

    def __init__(self, **params: Any) -> None:
        super().__init__()
        self._setDefault(seed=0, method="exact", maxRestarts=3)  # PySpark's own seed differs in each process.
        self.setParams(**params)

    def setNumBlocks(self, value: int) -> "ALS":
        return self.setParams(numUserBlocks=value, numItemBlocks=value)

    def _fit(self, dataset: DataFrame) -> ALSModel:
        self._check()
        spark, workers, restarts = dataset.sparkSession, self.value_of("numWorkers"), self.value_of("maxRestarts")
        arguments: list[Argument] = ["als", "train", "--data", Rows(self._ratings(dataset), anywhere=True)]
        arguments += self._flags()
        with run_directory(self.value_of("out")) as (flags, mirror):
            report = run_job(spark, [*arguments, *flags], workers=workers, max_restarts=restarts, mirror=mirror)
            if mirror:
                users, items = read_model(mirror / MODEL_FILE)
            else:
                with HadoopFiles(spark).downloaded(hadoop.hadoop_form(report["model"])) as file:
                    users, items = read_model(file)
        model = ALSModel(users, items, self._level("finalStorageLevel"))
        model.summary = report
        self._copyValues(model._resetUid(self.uid))  # As in Spark, so that a grid's Params reach the model too.
        return model

    def _check(self) -> None:
        """Refuses what Spark would, before any work."""
        for name, least in _LEAST.items():
            if not self.value_of(name) >= least:
                raise InputError(f"{name} is {self.value_of(name)}, but must be at least {least}")
        if (method := self.value_of("method")) not in ("exact", "cg"):
            raise InputError(f'method is "exact" or "cg", not {method!r}')
        drops_unknown(self)
        self._level("intermediateStorageLevel")
        self._level("finalStorageLevel")

    def _level(self, name: str) -> StorageLevel:
        """Python has no levels of its own for serialized data."""
        level = getattr(StorageLevel, self.value_of(name).replace("_SER", ""), None)
        if not isinstance(level, StorageLevel):
            raise InputError(f"{name} is {self.value_of(name)!r}, which is no storage level")
        return level

    def _flags(self) -> list[str]:
        flags = [f"--factors={self.value_of('rank')}", f"--iterations={self.value_of('maxIter')}"]
        flags += [f"--reg={self.value_of('regParam')}", f"--seed={self.value_of('seed') % 2**64}"]
        flags.append(f"--method={self.value_of('method')}")
        if self.value_of("implicitPrefs"):
            flags += ["--implicit", f"--alpha={self.value_of('alpha')}"]
        if self.value_of("nonnegative"):
            flags.append("--nonnegative")
        return flags

    def _ratings(self, dataset: DataFrame) -> DataFrame:
        def column(param_name: str, *kinds: type) -> Column:
            found = column_of(dataset, self.value_of(param_name))
            if not isinstance(kind := type_of(dataset, found), kinds):
                raise InputError(
                    f"{param_name} must hold numbers{' or strings' if t.StringType in kinds else ''}, but column "
                    f"{self.value_of(param_name)!r} holds {kind.simpleString()}"
                )
            return found

        rating = column("ratingCol", t.NumericType) if self.value_of("ratingCol") else sql.lit(1)
        return dataset.select(
            column("userCol", t.NumericType, t.StringType).alias("user"),
            column("itemCol", t.NumericType, t.StringType).alias("item"),
            rating.cast("float").alias("rating"),
        )

    @classmethod
    def read(cls) -> "MLReader[ALS]":
        return _Reader()


class _Reader(MLReader[ALS]):
    def load(self, path: str) -> ALS:
        return restore(ALS(), metadata_of(ALS, self.sparkSession, path))
