"""Runs a command of the engine as a barrier stage, each of whose tasks is one rank."""

import contextlib
import fcntl
import os
import secrets
import tempfile
import time
from collections.abc import Iterator, Sequence
from itertools import pairwise
from pathlib import Path
from typing import Any, TypeAlias

from pyspark import SparkContext, TaskContext
from pyspark.sql import DataFrame, SparkSession

from convoy._engine import Log, to_stderr
from convoy.errors import InputError, RunError
from convoy.spark import hadoop
from convoy.spark.dealing import Deal, Rows, deal
from convoy.spark.hub import Hub
from convoy.spark.mirror import files_in
from convoy.spark.slots import await_slots, task_cpus, task_gpus
from convoy.spark.spool import Table
from convoy.spark.task import Plan, Shipped, run_task
from convoy.spark.verdict import Fault, judge, lost_executor

Argument: TypeAlias = str | int | float | Path | Sequence[Path] | DataFrame | Rows

_BARRIER_FAILURE = "Could not recover from a failed barrier ResultStage"
_BATCH_ROWS = "spark.sql.execution.arrow.maxRecordsPerBatch"
_BATCH_BYTES = 16 << 20
_LAST_WORDS_SECONDS = 10
_MOST_RANKS_ON_HOST = 256


def run_job(
    spark: SparkSession,
    arguments: Sequence[Argument],
    *,
    workers: int | None = None,
    files: Sequence[str | os.PathLike[str]] = (),
    max_restarts: int = 3,
    mirror: Path | None = None,
    log: Log = to_stderr,
) -> dict[str, Any]:
    """Runs a command on `workers` ranks, by default one for each task slot, and returns what it prints with --json.

        run_job(spark, ["train", "--net", Path("net.prototxt"), "--data", frame, "--epochs=3", "--out=hdfs:///run"])

    A string or a number among the arguments is passed as it is. A Path, or a list of them, is on the driver, and every
    task gets a copy, in one folder with those of `files`. The rows of a DataFrame are dealt to the ranks. `mirror`
    stands for --out: a folder on the driver that follows rank 0's. After a fault, the job is submitted up to
    `max_restarts` more times. `log` takes each line of progress, on any thread. Raises InputError, RunError or Stopped.
    """
    if not isinstance(spark, SparkSession) or "connect" in type(spark).__module__:
        raise InputError("Convoy needs a classic Spark session, not one of Spark Connect")
    context = spark.sparkContext
    shipped = _Shipment()
    for path in files:
        shipped.add(Path(path))
    words = [shipped.replace(word) for word in arguments]
    size = await_slots(context, workers, log)
    words += _resource_flags(context, [word for word in words if isinstance(word, str)], size)
    frames = [(str(words[place - 1]), word) for place, word in enumerate(words) if isinstance(word, Rows)]
    dealt = deal(spark, frames, size, log) if frames else None
    tables = iter(dealt.tables if dealt else ())
    planned: list[str | Shipped | Table] = [next(tables) if isinstance(word, Rows) else word for word in words]

    setting = context.getConf().get
    host = str(setting("spark.driver.host")).strip("[]")
    bind = (setting("spark.driver.bindAddress") or host).strip("[]"), int(setting("spark.convoy.driver.port") or 0)
    job, began, attempt = secrets.token_hex(16), time.monotonic(), 0
    storage = hadoop.settings_of(context)
    with _held(mirror):
        while True:
            variables = {"CONVOY_JOB": job, "CONVOY_ATTEMPT": str(attempt)}
            variables["CONVOY_ELAPSED"] = f"{time.monotonic() - began:.0f}"
            hub = Hub(size, bind, host, shipped.files, mirror, log)
            plan = Plan(hub.address, size, planned, variables, str(mirror) if mirror else None, storage)
            try:
                return _attempt(hub, spark, plan, dealt) | {"restarts": attempt}
            except Fault as fault:
                if attempt >= max_restarts:
                    raise RunError(f"{fault}" + (f" (after {attempt} restart(s))" if attempt else "")) from None
                attempt += 1
                log(f"note: {fault}\nnote: submitting the job again, {attempt} of at most {max_restarts} times")
            await_slots(context, size, log)


@contextlib.contextmanager
def run_directory(out: str | None) -> Iterator[tuple[list[str], Path | None]]:
    """The flags and the `mirror` that keep a job's run at a URI, on the driver, or else only until the block ends."""
    if out and hadoop.has_scheme(out):
        yield [f"--out={out}"], None
        return
    with tempfile.TemporaryDirectory(prefix="convoy-") as folder:
        yield [], Path(out or folder).absolute()


class _Shipment:
    """The driver's files that tasks need, by their names in the tasks' folder."""

    def __init__(self) -> None:
        self.files: dict[str, Path] = {}
        self._origins: dict[str, Path] = {}

    def add(self, path: Path) -> str:
        name = Path(os.path.normpath(path.absolute())).name
        if not path.exists():
            raise InputError(f"{path}: there is no such file on the driver")
        if not self._origins.setdefault(name, path).samefile(path):
            raise InputError(f"{self._origins[name]} and {path} would have one name on the executors; rename one")
        contents = files_in(path) if path.is_dir() else {"": path}
        self.files |= {str(Path(name, inner)): file for inner, file in contents.items()}
        return name

    def replace(self, word: Argument) -> str | Shipped | Rows:
        if isinstance(word, str | Rows):
            return word
        if isinstance(word, int | float):
            return str(word)
        if isinstance(word, DataFrame):
            return Rows(word)
        return Shipped([self.add(path) for path in ([word] if isinstance(word, Path) else word)])


def _resource_flags(context: SparkContext, words: Sequence[str], ranks: int) -> list[str]:
    """What a task's share of its executor means to the engine, unless the words say otherwise."""
    given = {word.partition("=")[0] for word in words}
    if "export" in given:
        return []
    flags = [] if "--threads" in given else [f"--threads={task_cpus(context)}"]
    if not task_gpus(context) or "--device=cpu" in words or ("--device", "cpu") in pairwise(words):
        return flags
    # Each task sees only the GPU that it was given, which may be another's as well if Spark deals fractions.
    return [*flags, "--gpu=" + ",".join("0" * min(ranks, _MOST_RANKS_ON_HOST))]


@contextlib.contextmanager
def _held(mirror: Path | None) -> Iterator[None]:
    """Takes the lock that the engine would. Rank 0 gets all that the folder holds, so that must be only a run."""
    with contextlib.ExitStack() as stack:
        try:
            if mirror:
                mirror.mkdir(parents=True, exist_ok=True)
                fcntl.flock(stack.enter_context((mirror / ".convoy-lock").open("a")), fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise InputError(f"{mirror}: another job is using this folder") from None
        except OSError as error:
            raise InputError(f"{mirror}: the driver cannot keep the run there: {error.strerror}") from None
        if mirror and not (mirror / "run.json").exists() and files_in(mirror):
            raise InputError(f"{mirror}: holds files, but no run; give an empty folder or a new one")
        yield


def _attempt(hub: Hub, spark: SparkSession, plan: Plan, dealt: Deal | None) -> dict[str, Any]:
    try:
        _submit(spark, plan, dealt)
    except BaseException as error:
        hub.close()
        text = str(error)
        if hub.failure:
            raise hub.failure from None
        if _BARRIER_FAILURE not in text:
            raise  # Cancelled, or the DataFrame itself failed.
        if "Traceback" in text:  # A task could not start, or could not reach the driver.
            if hub.endings:
                return judge(hub.endings)  # That was because another had failed already.
            raise RunError(_last_line_of_traceback(text)) from error
        reason = text.partition("finished unsuccessfully.")[2] or text.partition(_BARRIER_FAILURE)[2]
        raise lost_executor(reason.strip().split("\n\tat ")[0].replace("\n", " ")[:1000], hub.endings) from None
    hub.close(_LAST_WORDS_SECONDS)
    if hub.failure:
        raise hub.failure
    return judge(hub.endings)


def _last_line_of_traceback(text: str) -> str:
    lines = text.rpartition("Traceback")[2].splitlines()[1:]
    return "a task failed: " + next((line for line in lines if line and not line[0].isspace()), text)


def _submit(spark: SparkSession, plan: Plan, dealt: Deal | None) -> None:
    def run(batches: Any) -> Any:
        task = TaskContext.get()
        assert task
        gpus = task.resources().get("gpu")
        run_task(plan, task.partitionId(), gpus.addresses if gpus else (), batches)
        return iter(())

    if dealt is None:
        spark.sparkContext.parallelize([], plan.size).barrier().mapPartitions(run).collect()
        return
    # Spark 3.5 bounds a batch only by its rows, and 10,000 photographs would exhaust the executor's memory.
    before = str(spark.conf.get(_BATCH_ROWS))
    fitting = max(1, int(_BATCH_BYTES / dealt.row_bytes))
    lowers = not 0 < int(before) <= fitting
    if lowers:
        spark.conf.set(_BATCH_ROWS, str(fitting))
    try:
        dealt.frame.mapInArrow(run, "nothing int", barrier=True).collect()
    finally:
        if lowers:
            spark.conf.set(_BATCH_ROWS, before)
