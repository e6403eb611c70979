"""What scripts/dist makes, and SequenceFiles that Hadoop makes: the fixtures of the tests of packages and of YARN."""

import base64
import subprocess
from collections.abc import Iterable, Sequence
from pathlib import Path

import pytest

from hadoop import HERE, java_home, prefix
from runner import DEADLINE, ROOT


@pytest.fixture(scope="session")
def dist(tmp_path_factory: pytest.TempPathFactory) -> Path:
    """The folder with the wheel and the archive."""
    folder = tmp_path_factory.mktemp("dist")
    subprocess.run([ROOT / "scripts/dist", folder], check=True)
    return folder


def spark_home() -> Path:
    return next(prefix().glob("lib/python3.[0-9][0-9]/site-packages/pyspark"))


def write_sequence_files(scratch: Path, lines: Iterable[Sequence[object]]) -> None:
    """Takes the lines of CaffeOnSparkFiles.java, with images as bytes."""

    def spelt(word: object) -> str:
        return base64.b64encode(word).decode() if isinstance(word, bytes) else str(word)

    (scratch / "lines").write_text("".join("\t".join(map(spelt, line)) + "\n" for line in lines))
    jars = [
        jar
        for start in ("hadoop-client-", "scala-library", "snappy-", "lz4-", "slf4j-api", "commons-logging")
        for jar in spark_home().glob(f"jars/{start}*")
    ]
    java = [java_home() / "bin/java", "-Xmx512m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1"]
    command = [*java, "-cp", ":".join(map(str, jars)), HERE / "CaffeOnSparkFiles.java", scratch / "lines"]
    subprocess.run(command, check=True, timeout=DEADLINE)
