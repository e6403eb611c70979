"""How a model's numbers reach the tasks that predict with it."""

from typing import Any

from pyspark.sql import SparkSession


class Broadcasts:
    """Of one value, which each application is given once. A model may outlive the application that made it."""

    def __init__(self, value: object) -> None:
        self._value = value
        self._by_application: dict[str, Any] = {}

    def to(self, spark: SparkSession) -> Any:
        context = spark.sparkContext
        if context.applicationId not in self._by_application:
            self._by_application[context.applicationId] = context.broadcast(self._value)
        return self._by_application[context.applicationId]
