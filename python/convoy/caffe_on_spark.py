"""CaffeOnSpark's command line, for spark-submit. The engine reads the net's sources itself, on every executor."""

from __future__ import annotations

import argparse
import re
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from pyspark import SparkConf, SparkContext, SparkFiles
from pyspark.sql import Column, SparkSession, functions
from pyspark.sql.types import ArrayType, DataType

from convoy import Error, InputError, RunError
from convoy.spark import run_job
from convoy.spark.hadoop import has_scheme
from convoy.spark.hadoop_files import HadoopFiles

TRANSPORTS = {"ethernet": "tcp", "infiniband": "rdma"}
SNAPSHOT_PREFIX = re.compile(r"""^[^#\n]*\bsnapshot_prefix\s*:\s*(["'])(.*?)\1""", re.MULTILINE)
MAX_SOLVER_BYTES = 1 << 26


def note(text: str) -> None:
    print(f"note: {text}", file=sys.stderr, flush=True)


def count(text: str) -> int:
    if not re.fullmatch("[1-9][0-9]{0,5}", text):
        raise argparse.ArgumentTypeError(f"takes a whole number from 1 to 999999, not {text!r}")
    return int(text)


def parse(words: Sequence[str] | None) -> argparse.Namespace:
    """Exits with status 2 if the flags are wrong, and tells of those that have no effect."""
    parser = argparse.ArgumentParser("convoy_on_spark.py", description=__doc__, add_help=False, allow_abbrev=False)
    flag = parser.add_argument
    flag("-help", "--help", "-h", action="help", help="show this")
    flag("-conf", metavar="SOLVER", required=True, help="the solver file; ship it and its net with --files")
    flag("-model", metavar="PATH", required=True, help="the final weights: written by -train, else read")
    flag("-train", action="store_true", help="train; the default without -test and -features")
    flag("-test", action="store_true", help="score the test data, and write a line for each output to -output")
    flag("-features", metavar="A,B", help="write these blobs of the test data to the DataFrame -output")
    flag("-label", metavar="BLOB", help="one more blob for -features")
    flag("-input", metavar="URI", help="replaces the training data or, without training, the test data")
    flag("-output", metavar="PATH", help="for -test and -features (default: output)")
    flag("-outputFormat", type=str.lower, choices=("json", "parquet"), help="of -features (default: json)")
    flag("-devices", metavar="N", type=count, default=1, help="ranks in each executor, each with a GPU if it has them")
    flag("-clusterSize", metavar="N", type=count, help="executors (default: spark.executor.instances, or 1)")
    flag("-weights", metavar="FILE", help="weights to start from")
    flag("-snapshot", metavar="FILE", help="a .solverstate file to resume from")
    flag("-connection", type=str.lower, choices=TRANSPORTS, help="between ranks (default: the fastest that there is)")
    flag("-resize", action="store_true", help="stretch encoded images to the data layer's size")
    flag("-persistent", action="store_true", help="has no effect")
    flag("-lmdb_partitions", metavar="N", help="has no effect")
    flag("--set", metavar="FIELD=VALUE", action="append", default=[], help="a field of the solver, for training")
    flag("--skip-bad", metavar="N", help="pass over up to N unreadable samples")
    flag("--device", choices=("cpu", "gpu"), help="default: gpu if Spark gives the executors GPUs")
    flag("--precision", metavar="fp32|bf16|fp16|tf32", help="of convolutions and products")
    flags = parser.parse_args(words)

    evaluates = flags.test or flags.features is not None
    flags.train = flags.train or not evaluates
    if flags.features is not None and "" in flags.features.split(","):
        parser.error(f"-features takes the names of blobs, with commas between, not {flags.features!r}")
    for name, is_idle, reason in (
        ("persistent", True, "remote data are always cached on the executors' disks"),
        ("lmdb_partitions", True, "rows are dealt to the ranks one by one"),
        ("test", flags.features, "-output takes the features, as in CaffeOnSpark"),
        ("label", not flags.features, "it is for -features"),
        ("outputFormat", not flags.features, "it is for -features"),
        ("output", not evaluates, "it is for -test and -features"),
        ("weights", not flags.train, "it is for -train; the weights to evaluate are -model"),
        ("weights", flags.train and flags.snapshot, "a snapshot's weights are the file that it names, beside it"),
        ("snapshot", not flags.train, "it is for -train"),
        ("set", not flags.train, "it is for -train"),
    ):
        if is_idle and getattr(flags, name):
            note(f"{'--' if name == 'set' else '-'}{name} has no effect: {reason}")
    return flags


def fit_executors(conf: SparkConf, flags: argparse.Namespace) -> int:
    """Makes each executor hold -devices tasks, which share its cores. Returns the number of ranks."""
    on_yarn = (conf.get("spark.master") or "").startswith("yarn")
    instances = int(conf.get("spark.executor.instances") or 0)
    executors = (instances if on_yarn else 0) or flags.clusterSize or instances or 1
    if flags.clusterSize not in (None, executors):
        note(f"-clusterSize has no effect: as in CaffeOnSpark, YARN's {executors} executors count")
    if on_yarn:
        conf.set("spark.executor.instances", str(executors))
    if (conf.get("spark.dynamicAllocation.enabled") or "").lower() == "true":
        note("dynamic allocation is turned off, since all ranks must run at once")
        conf.set("spark.dynamicAllocation.enabled", "false")

    cores = int(conf.get("spark.executor.cores") or (1 if on_yarn else 0))
    if 0 < cores < flags.devices:
        note(f"spark.executor.cores is raised to {flags.devices}, one for each of -devices")
        conf.set("spark.executor.cores", str(flags.devices))
    elif cores > 0 and not conf.contains("spark.task.cpus"):
        conf.set("spark.task.cpus", str(cores // flags.devices))
    gpus = int(conf.get("spark.executor.resource.gpu.amount") or 0)
    if gpus > 0 and flags.device != "cpu" and not conf.contains("spark.task.resource.gpu.amount"):
        conf.set("spark.task.resource.gpu.amount", "1")
    return int(executors * flags.devices)


def as_floats(column: Column, kind: DataType) -> Column:
    """One flat array, whatever the blob's shape."""
    if not isinstance(kind, ArrayType):
        return functions.array(column)
    return as_floats(functions.flatten(column), kind.elementType) if isinstance(kind.elementType, ArrayType) else column


class Job:
    def __init__(self, spark: SparkSession, flags: argparse.Namespace, ranks: int) -> None:
        self.spark, self.flags, self.ranks = spark, flags, ranks
        self.files = HadoopFiles(spark)
        self.application = spark.sparkContext.applicationId
        self.model = self.files.qualified(flags.model)
        self.output = self.files.qualified(flags.output or "output")
        # Only local mode leaves what --files brought outside the working directory.
        shipped = Path(SparkFiles.get(flags.conf))
        is_local = re.match(r"local(\[|$)", spark.sparkContext.master)
        self.solver = str(shipped) if is_local and shipped.is_file() else flags.conf

    def run(self) -> None:
        """What can be told to fail later fails before training."""
        flags = self.flags
        if flags.features and self.files.exists(self.output):
            raise InputError(f"-output {self.output} exists already; remove it, or name another")
        for flag, path, is_written in (("-model", self.model, flags.train), ("-output", self.output, flags.test)):
            if is_written and self.files.is_folder(path):
                raise InputError(f"{flag} {path} is a folder; name a file")
        if flags.train:
            self.train()
        if flags.features:
            self.write_features()
        elif flags.test:
            self.write_scores()

    def engine(self, command: str, *arguments: str) -> dict[str, Any]:
        flags = self.flags
        words = [command, self.solver, *arguments]
        if flags.input and (command == "train" or not flags.train):
            words += ["--data", self.source(flags.input)]
        if flags.resize:
            words += ["--resize", "stretch"]
        if flags.connection:
            words += ["--transport", TRANSPORTS[flags.connection]]
        for flag, value in ("--skip-bad", flags.skip_bad), ("--device", flags.device), ("--precision", flags.precision):
            if value:
                words += [flag, value]
        return run_job(self.spark, words, workers=self.ranks)

    def source(self, path: str) -> str:
        """A file that --files has put into every container goes by its bare name."""
        in_container = self.spark.conf.get("spark.submit.deployMode", "client") == "cluster"
        is_shipped = in_container and "/" not in path and Path(path).exists()
        return path if is_shipped else self.files.qualified(path)

    def snapshot_prefix(self, run: str) -> str:
        """Beside the model, as in CaffeOnSpark: a container's own folder ends with it."""
        solver = self.solver if has_scheme(self.solver) else f"file:{self.solver}"
        text = self.files.read(self.files.qualified(solver), MAX_SOLVER_BYTES).replace(b"\0", b"")  # UTF-16 has those.
        prefixes = [prefix for _, prefix in SNAPSHOT_PREFIX.findall(text.decode(errors="replace"))]
        prefixes += [field.partition("=")[2] for field in self.flags.set if field.startswith("snapshot_prefix=")]
        if not prefixes or not prefixes[-1]:
            return f"{run}/snapshot"
        if "://" in prefixes[-1] and not prefixes[-1].endswith("/"):
            return str(prefixes[-1])
        return f"{self.model.rpartition('/')[0]}/{Path(prefixes[-1]).name}"

    def train(self) -> None:
        """YARN's second attempt at an application has the same id, and so resumes."""
        flags = self.flags
        run = f"{self.model}.runs/{self.application}"
        prefix = self.snapshot_prefix(run)
        own = [f"snapshot_prefix={prefix}", "snapshot_after_train=true"]
        given = [field for field in flags.set if not field.startswith(("snapshot_prefix=", "snapshot_after_train="))]
        words = ["--out", run, *(word for field in given + own for word in ("--set", field))]
        if flags.snapshot:
            words += ["--snapshot", self.source(flags.snapshot)]
        elif flags.weights:
            words += ["--weights", ",".join(map(self.source, flags.weights.split(",")))]
        result = self.engine("train", *words)

        # Other jobs may share the prefix, so the last snapshot serves only where the run has no such file of its own.
        snapshot = f"{prefix}_iter_{result['iterations']}.caffemodel"
        choices = [f"{snapshot}.h5"] if self.model.endswith(".h5") else []
        choices += [f"{run}/model.caffemodel", snapshot, f"{snapshot}.h5"]
        weights = next(filter(self.files.exists, choices), None)
        if weights is None:
            raise RunError(f"the driver does not see {run}; -model must be on a file system that all hosts share")
        self.files.copy(weights, self.model)
        scores = "".join(f", {name} {value}" for name, value in result["test"].items())
        ranks = "1 rank" if self.ranks == 1 else f"{self.ranks} ranks"
        print(f"{self.model}: {result['iterations']} iterations on {ranks}{scores}")

    def write_scores(self) -> None:
        result = self.engine("test", "--weights", self.model)
        means = {name: [value] for name, value in result["test"].items()} | result["means"]
        texts = {name: ["NaN" if value is None else str(value) for value in values] for name, values in means.items()}
        lines = "".join(f"{name}: {','.join(values)}\n" for name, values in texts.items())
        print(lines, end="")
        self.files.write(self.output, lines.encode())

    def predict(self, blobs: list[str], file: str) -> list[str]:
        """Returns the file's columns, of which the first has the ids."""
        features = ["--features", ",".join(blobs)] if blobs else []
        return list(self.engine("predict", "--weights", self.model, "--output", file, *features)["columns"])

    def write_features(self) -> None:
        flags = self.flags
        blobs = list(dict.fromkeys([*flags.features.split(","), *filter(None, [flags.label])]))
        file = f"{self.output}.{self.application}.parquet"
        scores: dict[str, float | None] = {}
        try:
            try:
                columns = self.predict(blobs, file)
            except InputError:
                # A loss or an accuracy has no row for each sample. CaffeOnSpark repeats that of the sample's batch.
                test = self.engine("test", "--weights", self.model)["test"]
                scores = {name: value for name, value in test.items() if name in blobs}
                if not scores:
                    raise
                note(f"going on: each row gets the {' and the '.join(scores)} of all the samples")
                columns = self.predict([blob for blob in blobs if blob not in scores], file)

            table = self.spark.read.parquet(file)
            table = table.toDF(*(f"c{i}" for i in range(len(columns))))  # A blob's name may have dots in it.
            arrays = {name: as_floats(table[i], table.schema[i].dataType) for i, name in enumerate(columns)}
            arrays |= {name: functions.array(functions.lit(value).cast("float")) for name, value in scores.items()}
            features = table.select(table[0].alias("SampleID"), *(arrays[blob].alias(blob) for blob in blobs))
            features.write.format(flags.outputFormat or "json").save(self.output)
        finally:
            self.files.remove(file)
        print(f"{self.output}: {', '.join(features.columns)}")


def main(words: Sequence[str] | None = None) -> int:
    """Returns the exit status: 1 if the run failed, and 2 if the input was wrong."""
    flags = parse(words)
    SparkContext._ensure_initialized()  # Without the JVM, a SparkConf lacks what spark-submit was given.
    conf = SparkConf()
    ranks = fit_executors(conf, flags)
    spark = SparkSession.builder.config(conf=conf).getOrCreate()
    try:
        Job(spark, flags, ranks).run()
    except Error as error:
        # The session is left to the JVM's exit: YARN takes an application that has stopped its own for a success.
        print(f"error: {error}", file=sys.stderr)
        if "is not in the working directory" in str(error):
            note("spark-submit's --files puts the net and its mean file into each executor's working directory")
        return error.status
    spark.stop()
    return 0
