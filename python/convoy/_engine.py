"""Finds the engine, runs it as a child process, and reads its verdict."""

import contextlib
import ctypes
import json
import os
import signal
import subprocess
import sys
import tempfile
from collections import deque
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from convoy.errors import InputError, RunError, Stopped

Log = Callable[[str], object]

TAIL_LINES = 20  # Of standard error, to explain a crash.
_STOP_SECONDS = 60
_PR_SET_PDEATHSIG = 1
# If Python itself runs under mpiexec or srun, these would make the engine take itself for one of its ranks.
_LAUNCHER_VARIABLES = ("PMI_", "PMIX_", "OMPI_COMM_WORLD_", "SLURM_STEP_NUM_TASKS", "MPI_LOCALNRANKS")
# YARN need not tell a container where Hadoop's settings are, but Spark brings those of its client.
_HADOOP_IN_CONTAINER = Path("__spark_conf__/__hadoop_conf__")


def to_stderr(line: str) -> None:
    print(line, file=sys.stderr, flush=True)


def program() -> Path:
    """$CONVOY_PROGRAM, or else the engine of the wheel, the checkout or the archive that this package is in."""
    if chosen := os.environ.get("CONVOY_PROGRAM"):
        return Path(chosen)
    package = Path(__file__).resolve().parent
    places = [package / "_native/bin/convoy", package.parent.parent / "convoy", Path(sys.prefix) / "bin/convoy"]
    for place in places:
        if place.is_file():
            return place
    raise RunError(f"the engine is in none of {', '.join(map(str, places))}; set CONVOY_PROGRAM to its path")


def start(
    words: Sequence[str], variables: Mapping[str, str], *, outlives_thread: bool = False, **streams: Any
) -> "subprocess.Popen[bytes]":
    """Starts a command with --json, out of reach of the terminal's signals. Linux kills it when this thread ends."""
    if any("\0" in word for word in words):
        raise InputError("an argument holds a null character")
    own = words.index("--") if "--" in words else len(words)  # The rest is the command that `watch` or `tune` runs.
    prctl = ctypes.CDLL(None).prctl
    inherited = {name: value for name, value in os.environ.items() if not name.startswith(_LAUNCHER_VARIABLES)}
    if _HADOOP_IN_CONTAINER.is_dir() and not os.access(f"{os.environ.get('HADOOP_CONF_DIR')}/core-site.xml", os.R_OK):
        inherited["HADOOP_CONF_DIR"] = str(_HADOOP_IN_CONTAINER.absolute())
    try:
        return subprocess.Popen(
            [program(), *words[:own], "--json", *words[own:]],
            env=inherited | dict(variables),
            stdin=subprocess.DEVNULL,
            start_new_session=True,
            preexec_fn=None if outlives_thread else lambda: prctl(_PR_SET_PDEATHSIG, int(signal.SIGKILL)),  # noqa: PLW1509
            **streams,
        )
    except OSError as error:
        raise RunError(f"cannot start the engine {program()}: {error.strerror}") from error


def kill(process: "subprocess.Popen[bytes]") -> None:
    """Ends it, and all that it has started."""
    if process.poll() is None:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()


def describe_exit(status: int) -> str:
    if status == -signal.SIGKILL:
        return "was killed (SIGKILL, or exit code 137), as happens when the host or the container is out of memory"
    if status < 0:
        return f"was ended by signal {-status} ({signal.strsignal(-status)})"
    return f"ended with status {status}"


def parse_report(output: str) -> dict[str, Any] | None:
    try:
        report = json.loads(output)
    except ValueError:
        return None
    return report if isinstance(report, dict) else None


def conclude(status: int, output: str, tail: Sequence[str] = ()) -> dict[str, Any]:
    """The object that a command printed, or else the exception that it stands for."""
    report = parse_report(output)
    if report is None:
        raise RunError("\n".join([f"the engine {describe_exit(status)}", *tail]))
    if error := report.get("error"):
        raise (InputError if error["kind"] == "input" else RunError)(error["message"])
    if status == Stopped.status and "exit_status" not in report:  # `watch` ends with its command's status.
        stop = report.get("stopped")  # A sweep has no iterations to tell of.
        when = f" after iteration {stop['iteration']} ({stop['reason']})" if stop else ""
        raise Stopped(f"stopped{when}; resume with out={report['out']!r}", report)
    return report


def run_command(arguments: Sequence[str | os.PathLike[str]], *, log: Log = to_stderr) -> dict[str, Any]:
    """Runs any command, such as `["check", "net.prototxt"]`, and returns the object that it prints with --json.

    `log` takes each line of progress. Ctrl-C lets training save a checkpoint first, and a second one does not.
    """
    if isinstance(arguments, str):
        raise TypeError(f"give the command as a list of words, such as {arguments.split()}")
    return run_with({}, arguments, log)


def run_with(
    variables: Mapping[str, str], arguments: Sequence[str | os.PathLike[str]], log: Log = to_stderr
) -> dict[str, Any]:
    """Likewise, with more in the engine's environment."""
    tail: deque[str] = deque(maxlen=TAIL_LINES)
    with (
        tempfile.TemporaryFile() as output,
        start([os.fspath(word) for word in arguments], variables, stdout=output, stderr=subprocess.PIPE) as process,
    ):
        try:
            for line in process.stderr or ():
                tail.append(line.decode(errors="replace").rstrip("\n"))
                log(tail[-1])
            process.wait()
        except KeyboardInterrupt:
            process.send_signal(signal.SIGINT)
            with contextlib.suppress(subprocess.TimeoutExpired):
                process.communicate(timeout=_STOP_SECONDS)
            raise
        finally:
            kill(process)
        output.seek(0)
        return conclude(process.returncode, output.read().decode(), tail)
