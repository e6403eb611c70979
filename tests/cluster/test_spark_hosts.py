"""The ranks of a Spark job on separate hosts. Plain processes stand in for the tasks."""

import json
import os
import subprocess
import sys

from runner import DEADLINE, ROOT, parse

TASK = "import pickle, sys; from convoy.spark.task import run_task; run_task(*pickle.load(sys.stdin.buffer))"
DRIVER = """
import json, pickle, subprocess, sys
from convoy.spark.hub import Hub
from convoy.spark.task import Plan
from convoy.spark.verdict import judge

commands, arguments = json.loads(sys.argv[1])
hub = Hub(len(commands), ("10.77.0.1", 0), "10.77.0.1", {}, None, lambda line: print(line, file=sys.stderr))
tasks = [subprocess.Popen(command, stdin=subprocess.PIPE) for command in commands]
for rank, task in enumerate(tasks):
    with task.stdin:
        pickle.dump((Plan(hub.address, len(tasks), arguments), rank), task.stdin)
assert all(task.wait() == 0 for task in tasks)
hub.close(patience=60)
print(json.dumps(judge(hub.endings)))
"""


def test_ranks_that_spark_scatters_find_each_other(convoy, program, make_hosts):
    hosts = make_hosts(3)  # The first is the driver's.
    bench = ["bench", "--net=lenet", "--batch=2", "--steps=3", "--threads=1"]
    commands = [[*map(str, hosts[host].prefix), sys.executable, "-c", TASK] for host in (2, 1, 2)]
    done = subprocess.run(
        [*map(str, hosts[0].prefix), sys.executable, "-c", DRIVER, json.dumps([commands, bench])],
        env=os.environ | {"PYTHONPATH": str(ROOT / "python"), "CONVOY_PROGRAM": str(program)},
        stdout=subprocess.PIPE,
        text=True,
        timeout=DEADLINE,
        check=True,
    )
    result = parse(done.stdout)
    assert (result["workers"], result["transport"]) == (3, "tcp")
    assert abs(result["loss"] - convoy(*bench, "--workers", 3)["loss"]) < 1e-5
    assert hosts[1].sent() > 3 * 4 * result["parameters"]
