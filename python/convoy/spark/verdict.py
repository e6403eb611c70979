"""What became of an attempt, judging by how its tasks ended."""

import signal
from collections.abc import Sequence
from typing import Any

from convoy import _engine
from convoy.errors import RunError
from convoy.spark.hub import Ending

_MEMORY = (
    "The engine's memory is outside the JVM's heap, and its need is printed at the start: raise "
    "spark.executor.memoryOverhead to that for each task of an executor, or use a smaller batch"
)


class Fault(RunError):  # noqa: N818
    """A failure that another attempt may not meet."""


def lost_executor(reason: str, endings: Sequence[Ending]) -> Fault:
    """Takes what Spark has to say, if anything."""
    lost = next((f"rank {one.rank} on {one.host}" for one in endings if one.status is None), "a task")
    return Fault(
        f"{lost} was lost with its executor or its Python worker{f' ({reason})' if reason else ''}. If the cluster "
        f"reports exit code 137, it was killed, most likely for want of memory. {_MEMORY}"
    )


def judge(endings: Sequence[Ending]) -> dict[str, Any]:
    """The command's report, or else an exception for the first cause. A rank that dies takes others with it, so a death
    comes before any error, and one from outside before a crash."""
    for ending in sorted(endings, key=lambda ending: ending.status not in (None, -signal.SIGKILL)):
        if ending.status is None:
            raise lost_executor("", endings)
        if ending.status < 0:
            advice = f". {_MEMORY}" if ending.status == -signal.SIGKILL else ""
            raise Fault(f"rank {ending.rank} on {ending.host} {_engine.describe_exit(ending.status)}{advice}")

    failed = [ending for ending in endings if ending.status != 0]
    for ending in failed or endings:
        if (report := _engine.parse_report(ending.output)) is None:
            continue
        error = report.get("error", {})
        if error.get("kind") == "run" and not error.get("final") and not error.get("diverged"):
            raise Fault(error["message"])
        return _engine.conclude(ending.status or 0, ending.output)
    if not failed:
        raise RunError("the tasks ended without a result")
    first = failed[0]
    raise Fault(
        "\n".join([f"rank {first.rank} on {first.host} {_engine.describe_exit(first.status or 0)}", *first.tail])
    )
