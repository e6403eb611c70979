"""What all of Convoy's classes do alike as Spark saves and loads them."""

import os
from typing import Any, TypeVar

from pyspark.ml.util import DefaultParamsReader
from pyspark.sql import SparkSession

from convoy.errors import InputError
from convoy.spark.hadoop_files import HadoopFiles
from convoy.spark.params import Configurable

MODEL_FILE = "model.safetensors"
VERSION_KEY = "convoyVersion"

_Loaded = TypeVar("_Loaded", bound=Configurable)


def refuse_existing(spark: SparkSession, path: str) -> None:
    if HadoopFiles(spark).exists(path):
        raise InputError(f"{path} exists already; write().overwrite().save() replaces it")


def read_metadata(spark: SparkSession, path: str, newest_version: int) -> dict[str, Any]:
    """What Spark's own classes have saved has no version."""
    metadata: dict[str, Any] = DefaultParamsReader.loadMetadata(os.fspath(path), spark.sparkContext)
    if (version := metadata.get(VERSION_KEY, 0)) > newest_version:
        raise InputError(f"{path} is of version {version}, and this release reads up to {newest_version}")
    return metadata


def restore(instance: _Loaded, metadata: dict[str, Any]) -> _Loaded:
    instance._resetUid(metadata["uid"])
    DefaultParamsReader.getAndSetParams(instance, metadata)
    return instance
