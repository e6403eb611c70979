"""Files as the driver's JVM sees them, with the cluster's own configuration and credentials."""

from __future__ import annotations

import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from py4j.protocol import Py4JJavaError
from pyspark.errors import PySparkException
from pyspark.sql import SparkSession

from convoy.errors import InputError, RunError


class HadoopFiles:
    def __init__(self, spark: SparkSession) -> None:
        context: Any = spark.sparkContext
        self._hadoop = context._jvm.org.apache.hadoop
        self._configuration = context._jsc.hadoopConfiguration()

    def qualified(self, path: str) -> str:
        """The URI of a path. One without a scheme is on the default file system, which is mostly HDFS."""
        if path.startswith("file:") and not path.startswith("file:/"):
            path = f"file:{Path(path.removeprefix('file:')).absolute()}"
        with self._open(path) as (system, name):
            return str(system.makeQualified(name).toString())

    def exists(self, uri: str) -> bool:
        with self._open(uri) as (system, name):
            return bool(system.exists(name))

    def is_folder(self, uri: str) -> bool:
        with self._open(uri) as (system, name):
            return bool(system.isDirectory(name))

    def remove(self, uri: str) -> None:
        with self._open(uri) as (system, name):
            system.delete(name, False)

    def read(self, uri: str, limit: int) -> bytes:
        with self._open(uri) as (system, name):
            if system.getFileStatus(name).getLen() > limit:
                raise InputError(f"{uri}: is beyond the limit of {limit} bytes")
            stream = system.open(name)
            try:
                return bytes(self._hadoop.io.IOUtils.readFullyToByteArray(stream))
            finally:
                stream.close()

    def write(self, uri: str, content: bytes) -> None:
        self._replace(uri, lambda stream: stream.write(content))

    def copy(self, source: str, target: str) -> None:
        with self._open(source) as (system, name):
            content = system.open(name)
            self._replace(target, lambda stream: self._hadoop.io.IOUtils.copyBytes(content, stream, 1 << 20, True))

    def upload(self, local: Path, uri: str) -> None:
        with self._open(uri) as (system, name):
            system.copyFromLocalFile(self._hadoop.fs.Path(f"file://{local}"), name)

    @contextmanager
    def downloaded(self, uri: str) -> Iterator[Path]:
        """A temporary copy of a file or a folder."""
        with tempfile.TemporaryDirectory(prefix="convoy-") as folder:
            local = Path(folder, "copy")
            with self._open(uri) as (system, name):
                system.copyToLocalFile(False, name, self._hadoop.fs.Path(f"file://{local}"), True)
            yield local

    def _replace(self, uri: str, fill: Callable[[Any], object]) -> None:
        """The name never stands for a part of the content."""
        with self._open(uri) as (system, name):
            partial = name.suffix(".partial")
            stream = system.create(partial, True)
            fill(stream)
            stream.close()
            system.delete(name, False)
            if not system.rename(partial, name):
                raise RunError(f"{uri}: cannot be replaced; its new content is in {partial.toString()}")

    @contextmanager
    def _open(self, uri: str) -> Iterator[tuple[Any, Any]]:
        try:
            name = self._hadoop.fs.Path(uri)
            system = name.getFileSystem(self._configuration)
            # Hadoop's local file system keeps checksums beside files, which the engine would leave stale.
            yield system.getRawFileSystem() if system.getUri().getScheme() == "file" else system, name
        except Py4JJavaError as error:
            raise InputError(f"{uri}: {error.java_exception.toString().splitlines()[0]}") from None
        except PySparkException as error:
            raise InputError(f"{uri!r} is no path: {error}") from None
