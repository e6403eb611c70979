"""Whether a cluster can run all tasks of a barrier stage at once. Spark itself would take ten minutes to say no."""

import re
import time
from typing import Any

import numpy as np
from pyspark import SparkContext

from convoy._engine import Log
from convoy.errors import InputError, RunError

_TIMEOUT = "spark.convoy.slotTimeout"
_SETTLING_SECONDS = 5


def jvm_context(context: SparkContext) -> Any:
    return context._jsc.sc()


def task_cpus(context: SparkContext) -> int:
    return int(context.getConf().get("spark.task.cpus") or 1)


def task_gpus(context: SparkContext) -> float:
    return float(context.getConf().get("spark.task.resource.gpu.amount") or 0)


def _slots(context: SparkContext) -> int:
    jvm = jvm_context(context)
    return int(jvm.maxNumConcurrentTasks(jvm.resourceProfileManager().defaultResourceProfile()))


def _most_slots(context: SparkContext) -> tuple[int | None, str]:
    """What there will be once all executors have come, if the settings tell, and the settings that decide it."""
    setting = context.getConf().get
    cpus = task_cpus(context)
    if cluster := re.fullmatch(r"local-cluster\[\s*(\d+)\s*,\s*(\d+)\s*,.*", context.master):
        return int(cluster[1]) * (int(cluster[2]) // cpus), f"the master {context.master}"
    if context.master.startswith("local"):
        return _slots(context), f"the master {context.master}"
    if context.master.startswith("spark://"):
        cores = setting("spark.cores.max")
        return int(cores) // cpus if cores else None, "spark.cores.max and the workers' cores"
    executors = int(setting("spark.executor.instances") or 2)
    each = int(setting("spark.executor.cores") or 1) // cpus
    if gpus := task_gpus(context):
        held = int(setting("spark.executor.resource.gpu.amount") or 0)
        each = min(each, held * int(1 / gpus) if gpus < 1 else held // int(gpus))
    return executors * each, "spark.executor.instances (--num-executors) and spark.executor.cores"


def _settled_slots(context: SparkContext, seconds: float) -> int:
    """Where no setting tells how many executors will come: waits for a lull, within the application's first seconds."""
    slots, changed = _slots(context), time.monotonic()
    while time.monotonic() - changed < _SETTLING_SECONDS and time.time() - context.startTime / 1000 < seconds:
        time.sleep(0.1)
        if (now := _slots(context)) != slots:
            slots, changed = now, time.monotonic()
    return slots


def await_slots(context: SparkContext, workers: int | None, log: Log) -> int:
    """Waits for executors that are still starting, and returns the number of workers: by default, one for each slot."""
    setting = context.getConf().get
    if (setting("spark.dynamicAllocation.enabled") or "").lower() == "true" and not jvm_context(context).isLocal():
        raise InputError(
            "Spark runs no barrier stage with dynamic allocation. Start the application with "
            "spark.dynamicAllocation.enabled=false, and as many executors as it needs"
        )
    if workers is not None and not isinstance(workers, int | np.integer):
        raise InputError(f"the number of workers is {workers!r}, but must be an integer")
    if workers is not None and workers < 1:
        raise InputError(f"the number of workers is {workers}, but must be at least 1")
    most, source = _most_slots(context)
    wanted = workers or most or 1
    advice = (
        f"Slots follow from {source}, divided by spark.task.cpus ({task_cpus(context)}), and from any "
        "spark.task.resource.gpu.amount. Change those, or use fewer workers"
    )
    if most is not None and most < wanted:
        raise InputError(
            f"{wanted} workers must all run at once, but the application has {most} task slot(s). {advice}"
        )

    seconds = jvm_context(context).conf().getTimeAsSeconds(_TIMEOUT, "60s")
    deadline = time.monotonic() + seconds
    if (slots := _slots(context)) < wanted:
        log(f"note: waiting for executors, which have {slots} of the {wanted} task slots that are needed")
    while (slots := _slots(context)) < wanted:
        if time.monotonic() > deadline:
            raise RunError(
                f"{wanted} workers must all run at once, but after {seconds} s ({_TIMEOUT}) the executors have {slots} "
                f"task slot(s). The cluster or its queue may be full. {advice}"
            )
        time.sleep(0.1)
    if workers is None and most is None:
        slots = max(1, _settled_slots(context, seconds))
        log(f"note: using the {slots} task slot(s) that have come; numWorkers or spark.cores.max would fix the number")
    return workers or slots
