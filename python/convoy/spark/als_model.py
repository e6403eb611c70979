"""The Transformer that ALS makes, and how it is saved."""

from collections.abc import Iterator
from typing import Any

import pandas as pd
import pyarrow.parquet
import pyspark.ml
from pyspark import StorageLevel
from pyspark.ml.recommendation import _ALSModelParams
from pyspark.ml.util import DefaultParamsWriter, MLReadable, MLReader, MLWritable, MLWriter
from pyspark.sql import Column, DataFrame, SparkSession
from pyspark.sql import functions as sql
from pyspark.sql import types as t

from convoy.errors import InputError
from convoy.spark import als_factors
from convoy.spark.als_factors import Factors
from convoy.spark.broadcasts import Broadcasts
from convoy.spark.columns import column_of, type_of
from convoy.spark.hadoop_files import HadoopFiles
from convoy.spark.params import Configurable, with_accessors
from convoy.spark.saving import VERSION_KEY, read_metadata, refuse_existing, restore

FORMAT_VERSION = 1
SPARK_PACKAGE = "org.apache.spark.ml.recommendation"


class _Side:
    """The users or the items, and what each application has been given of them. Copies of a model share it."""

    def __init__(self, factors: Factors, level: StorageLevel) -> None:
        self.factors = factors
        self.broadcasts = Broadcasts(factors)
        self._level = level
        self._frames: dict[SparkSession, DataFrame] = {}

    def places(self, spark: SparkSession) -> DataFrame:
        return spark.range(len(self.factors.ids))

    def frame(self, spark: SparkSession) -> DataFrame:
        if spark not in self._frames:
            shared = self.broadcasts.to(spark)

            def rows(batches: Iterator[Any]) -> Iterator[Any]:
                for batch in batches:
                    yield from shared.value.rows(batch[0].to_numpy())

            schema = f"id {self.factors.id_type}, features array<float>"
            self._frames[spark] = self.places(spark).mapInArrow(rows, schema).persist(self._level)
        return self._frames[spark]

    def key(self, frame: DataFrame, name: str) -> Column:
        """A column as ids of this side: null where it has none, or a number that is no integer."""
        column = column_of(frame, name)
        kind = type_of(frame, column)
        is_text = self.factors.id_type == "string"
        if not isinstance(kind, t.StringType if is_text else t.NumericType):
            wanted = "strings" if is_text else "numbers"
            raise InputError(f"column {name!r} holds {kind.simpleString()}, but the model's ids are {wanted}")
        if is_text:
            return column
        if isinstance(kind, t.IntegralType):
            return column.cast("bigint")
        whole = sql.when(column.between(-(2**63), 2**63 - 1), column.cast("bigint"))
        return sql.when(whole == column, whole)


def drops_unknown(params: Configurable) -> bool:
    strategy: str = params.value_of("coldStartStrategy")
    if strategy.lower() not in ("nan", "drop"):
        raise InputError(f'coldStartStrategy is "nan" or "drop", not {strategy!r}')
    return strategy.lower() == "drop"


@with_accessors
class ALSModel(pyspark.ml.Model, Configurable, _ALSModelParams, MLReadable["ALSModel"], MLWritable):
    """What pyspark.ml.recommendation.ALSModel is, also for 64-bit and string ids. The driver holds the factors, and
    tasks get them by broadcast, so `transform` needs no join."""

    def __init__(self, users: Factors, items: Factors, level: StorageLevel = StorageLevel.MEMORY_AND_DISK) -> None:
        super().__init__()
        self._setDefault(userCol="user", itemCol="item", coldStartStrategy="nan")
        self._users, self._items = _Side(users, level), _Side(items, level)
        self.summary: dict[str, Any] | None = None
        """What `convoy als train --json` printed, unless the model was loaded."""

    def __repr__(self) -> str:
        return f"ALSModel: uid={self.uid}, rank={self.rank}"

    @property
    def rank(self) -> int:
        return int(self._users.factors.matrix.shape[1])

    @property
    def userFactors(self) -> DataFrame:
        """The columns id and features."""
        return self._users.frame(SparkSession.active())

    @property
    def itemFactors(self) -> DataFrame:
        """Likewise."""
        return self._items.frame(SparkSession.active())

    def recommendForAllUsers(self, numItems: int) -> DataFrame:
        """The columns userCol and recommendations: an array of (itemCol, rating), the best first."""
        return self._recommend(None, numItems, to_users=True)

    def recommendForAllItems(self, numUsers: int) -> DataFrame:
        return self._recommend(None, numUsers, to_users=False)

    def recommendForUserSubset(self, dataset: DataFrame, numItems: int) -> DataFrame:
        """A row for each different user of the DataFrame whom the model knows."""
        return self._recommend(dataset, numItems, to_users=True)

    def recommendForItemSubset(self, dataset: DataFrame, numUsers: int) -> DataFrame:
        return self._recommend(dataset, numUsers, to_users=False)

    def _recommend(self, subset: DataFrame | None, count: int, to_users: bool) -> DataFrame:
        if count < 1:
            raise InputError(f"the number of recommendations is {count}, but must be at least 1")
        sides = [(self._users, self.value_of("userCol")), (self._items, self.value_of("itemCol"))]
        (audience, name), (offers, offer_name) = sides if to_users else reversed(sides)
        spark = SparkSession.active() if subset is None else subset.sparkSession
        own, offered = audience.broadcasts.to(spark), offers.broadcasts.to(spark)
        if subset is None:
            wanted = audience.places(spark)
        else:  # Spark would join the few bytes of distinct ids into one task.
            ids = subset.select(audience.key(subset, name).alias("id")).dropna()
            wanted = ids.repartition(spark.sparkContext.defaultParallelism, "id").distinct()
        has_places = subset is None

        def recommend(batches: Iterator[Any]) -> Iterator[Any]:
            for batch in batches:
                keys = batch[0].to_numpy(zero_copy_only=False)
                places = keys if has_places else own.value.find(keys)
                yield from als_factors.recommend(
                    own.value, places[places >= 0], offered.value, count, (name, offer_name)
                )

        types = {"int": t.IntegerType(), "bigint": t.LongType(), "string": t.StringType()}
        offer = t.StructType().add(offer_name, types[offers.factors.id_type]).add("rating", t.FloatType())
        schema = t.StructType().add(name, types[audience.factors.id_type]).add("recommendations", t.ArrayType(offer))
        return wanted.mapInArrow(recommend, schema)

    def _transform(self, dataset: DataFrame) -> DataFrame:
        name, drops = self.value_of("predictionCol"), drops_unknown(self)
        if name.lower() in map(str.lower, dataset.columns):
            raise InputError(f"the column {name!r} exists already; drop it, or set predictionCol")
        users, items = (side.broadcasts.to(dataset.sparkSession) for side in (self._users, self._items))

        def predict(user_ids: pd.Series, item_ids: pd.Series) -> pd.Series:
            return pd.Series(als_factors.predict(users.value, items.value, user_ids, item_ids))

        user, item = (
            self._users.key(dataset, self.value_of("userCol")),
            self._items.key(dataset, self.value_of("itemCol")),
        )
        # A null among integers would make pandas round them all to doubles.
        filled = [sql.coalesce(key, sql.lit(0).cast(type_of(dataset, key))) for key in (user, item)]
        udf: Any = sql.pandas_udf
        scorer = udf(predict, "float")
        # Else the filter would get a copy of its own, and all would be scored twice.
        score = sql.when(
            user.isNotNull() & item.isNotNull(), (scorer.asNondeterministic() if drops else scorer)(*filled)
        )
        scored = dataset.withColumn(name, sql.coalesce(score, sql.lit(float("nan")).cast("float")))
        return scored.where(~sql.isnan(column_of(scored, name))) if drops else scored

    def write(self) -> MLWriter:
        return _Writer(self)

    @classmethod
    def read(cls) -> "MLReader[ALSModel]":
        return _Reader()


class _Writer(MLWriter):
    """In Spark's layout. The model calls itself Spark's if Spark can use it, which takes 32-bit ids."""

    def __init__(self, model: ALSModel) -> None:
        super().__init__()
        self._model = model

    def saveImpl(self, path: str) -> None:
        refuse_existing(self.sparkSession, path)
        model = self._model
        model.userFactors.write.parquet(f"{path}/userFactors")
        model.itemFactors.write.parquet(f"{path}/itemFactors")
        extra: dict[str, Any] = {"rank": model.rank, VERSION_KEY: FORMAT_VERSION}
        if model._users.factors.id_type == model._items.factors.id_type == "int":
            extra["class"] = f"{SPARK_PACKAGE}.ALSModel"
        DefaultParamsWriter.saveMetadata(model, path, self.sc, extra)  # Last, so that half a model is never found.


def metadata_of(kind: type, spark: SparkSession, path: str) -> dict[str, Any]:
    """Of a saved instance of this class, or of Spark's class of the same name."""
    metadata = read_metadata(spark, path, FORMAT_VERSION)
    if metadata["class"] not in (f"{kind.__module__}.{kind.__name__}", f"{SPARK_PACKAGE}.{kind.__name__}"):
        raise InputError(f"{path} holds a {metadata['class']}, not an {kind.__name__}")
    return metadata


class _Reader(MLReader[ALSModel]):
    def load(self, path: str) -> ALSModel:
        metadata = metadata_of(ALSModel, self.sparkSession, path)
        users, items = (self._factors(f"{path}/{side}Factors", metadata["rank"]) for side in ("user", "item"))
        return restore(ALSModel(users, items), metadata)

    def _factors(self, path: str, rank: int) -> Factors:
        """Collecting them would be subject to spark.driver.maxResultSize."""
        with HadoopFiles(self.sparkSession).downloaded(path) as folder:
            return Factors.of_table(pyarrow.parquet.read_table(folder), rank)
