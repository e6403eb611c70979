"""Real Spark on loopback: a master, workers and executor processes, which the driver's JVM starts."""

import os
import sys
from pathlib import Path

import pyspark
from pyspark.sql import SparkSession

ROOT = Path(__file__).resolve().parents[3]
QUICK_JVM = "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC"


class Application:
    """Keeps one session for as long as the same settings are asked for."""

    def __init__(self, folder: Path, executors: int = 2) -> None:
        self.local_folder = folder / "local"
        self._settings: dict[str, str] = {}
        self._session: SparkSession | None = None
        # Workers keep their executors' folders in Spark's home, so that is one of links.
        installed, home = Path(pyspark.__file__).parent, folder / "home"
        home.mkdir()
        for name in ("bin", "jars", "python"):
            (home / name).symlink_to(installed / name)
        (home / "RELEASE").touch()
        os.environ.setdefault("CONVOY_PROGRAM", str(ROOT / "build/release/bin/convoy"))
        os.environ.update(
            JAVA_HOME=f"{sys.prefix}/lib/jvm",
            SPARK_HOME=str(home),
            SPARK_SCALA_VERSION="2.12" if pyspark.__version__.startswith("3.") else "2.13",
            SPARK_LOCAL_IP="127.0.0.1",
            SPARK_LOCAL_HOSTNAME="localhost",
            SPARK_LOCAL_DIRS=str(self.local_folder),
            PYSPARK_PYTHON=sys.executable,
            PYTHONPATH=os.pathsep.join([str(ROOT / "python"), str(installed.parent)]),
        )
        self._defaults = {
            "spark.master": f"local-cluster[{executors},1,1024]",
            "spark.driver.memory": "1g",
            "spark.executor.memory": "768m",
            "spark.driver.extraJavaOptions": QUICK_JVM,
            "spark.executor.extraJavaOptions": QUICK_JVM,
            "spark.hadoop.fs.defaultFS": "hdfs://convoy" if "HADOOP_CONF_DIR" in os.environ else "file:///",
            "spark.sql.warehouse.dir": (folder / "warehouse").as_uri(),
            "spark.sql.shuffle.partitions": "2",
            "spark.locality.wait": "0",
            "spark.master.rest.enabled": "false",
            "spark.ui.enabled": "false",
            "spark.ui.showConsoleProgress": "false",
        }

    def session(self, settings: dict[str, str] | None = None) -> SparkSession:
        if self._session is None or (settings or {}) != self._settings:
            self.stop()
            builder = SparkSession.Builder().config(map=self._defaults | (settings or {}))
            self._session, self._settings = builder.getOrCreate(), settings or {}
        return self._session

    def stop(self) -> None:
        if self._session:
            self._session.stop()
            self._session = None
