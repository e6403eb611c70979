"""`report` on runs, on watched commands and on event logs. tests/cluster has logs that Spark wrote."""

import gzip
import json
import shutil

import pyarrow as pa
import pytest

from small_job import train, write_job

START = 1_700_000_000_000


def task(stage, launch, length, *, gc=0, size=100, error=None):
    return {
        "Event": "SparkListenerTaskEnd",
        "Stage ID": stage,
        "Stage Attempt ID": 0,
        "Task End Reason": {"Reason": "ExceptionFailure", "Class Name": error} if error else {"Reason": "Success"},
        "Task Info": {
            "Launch Time": START + launch,
            "Finish Time": START + launch + length,
            "Host": "h",
            "Failed": bool(error),
        },
        "Task Metrics": {
            "Executor Run Time": length,
            "Executor CPU Time": (length - gc) * 10**6,
            "JVM GC Time": gc,
            "Input Metrics": {"Bytes Read": size},
        },
    }


def log_of(tasks):
    end = max(event["Task Info"]["Finish Time"] for event in tasks)
    stage = {"Stage ID": 0, "Stage Attempt ID": 0, "Stage Name": "count\x1b[2J", "Submission Time": START}
    settings = {"spark.executor.memory": "512m", "spark.hadoop.fs.s3a.secret.key": "hush"}
    events = [
        {"Event": "SparkListenerLogStart", "Spark Version": "4.0.0"},
        {"Event": "SparkListenerEnvironmentUpdate", "Spark Properties": settings},
        {"Event": "SparkListenerApplicationStart", "App Name": "made up", "Timestamp": START},
        {"Event": "SparkListenerStageSubmitted", "Stage Info": stage},
        *tasks,
        {"Event": "SparkListenerStageCompleted", "Stage Info": stage | {"Completion Time": end}},
        {"Event": "SparkListenerApplicationEnd", "Timestamp": end},
    ]
    return "".join(json.dumps(event, separators=(",", ":")) + "\n" for event in events).encode()


EVEN = [task(0, 0, 1000)] * 4


def test_train_ends_with_the_verdict_that_report_begins_with(convoy, tmp_path):
    write_job(tmp_path)
    last = convoy.run(*train()).stdout.splitlines()[-1]
    assert last.startswith("why    " + convoy.run("report", "run").stdout.splitlines()[0])
    report = convoy("report", "run")
    assert (report["bottleneck"], report["straggler"]) == (report["findings"][0]["kind"], None)


def test_a_sleeping_program_is_idle(convoy):
    convoy.run("watch", "--out", "long", "--", "sleep", 1)
    assert convoy("report", "long")["bottleneck"] == "idle"


@pytest.mark.parametrize(
    ("tasks", "bottleneck", "cause", "remedy"),
    [
        (EVEN, "compute", "compute", ""),
        ([task(0, 0, 1000, gc=400)] * 4, "memory", "gc", "--executor-memory from 512m"),
        ([*EVEN, task(0, 0, 9000, size=900)], "straggler", "skew", "repartition"),
        ([*EVEN, task(0, 0, 9000)], "straggler", "skew", "spark.speculation"),
        ([*EVEN, task(0, 0, 10, error="java.lang.OutOfMemoryError")], "memory", "out-of-memory", "--executor-memory"),
    ],
)
def test_verdicts_on_event_logs(convoy, tmp_path, tasks, bottleneck, cause, remedy):
    (tmp_path / "app").write_bytes(log_of(tasks))
    report = convoy("report", "app")
    assert (report["bottleneck"], report["findings"][0]["cause"]) == (bottleneck, cause)
    assert remedy in report["findings"][0]["remedy"]


def test_a_logs_names_and_secrets_do_not_reach_the_terminal(convoy, tmp_path):
    (tmp_path / "app.gz").write_bytes(gzip.compress(log_of(EVEN)))
    text = convoy.run("report", "app.gz").stdout
    assert ("count" in text, "\x1b" in text, "hush" in text) == (True, False, False)
    assert "4 tasks in 1 stage on" in text


def test_rolled_parts_go_by_number_and_a_compacted_one_replaces_those_before(convoy, tmp_path):
    (folder := tmp_path / "eventlog_v2_app").mkdir()
    lines = log_of([task(0, 0, 1000)] * 6).splitlines(keepends=True)
    for number, line in enumerate(lines, 1):
        (folder / f"events_{number}_app").write_bytes(line)
    assert convoy("report", ".")["spark"]["stages"][0]["tasks"] == 6
    (folder / "events_2_app").unlink()
    assert "part 2 of this rolled event log is missing" in convoy.fails("report", folder)
    (folder / "events_6_app.compact").write_bytes(b"".join(lines[:4]))
    assert convoy("report", folder)["spark"]["stages"][0]["tasks"] == 4


@pytest.mark.parametrize(
    ("tail", "message"),
    [
        (b"{oops\n", "app:11: it is not JSON"),
        (b"[" * 100_000 + b"]" * 100_000 + b"\n", "app:11: it is not one of Spark's events"),
        (b'{"Event":"SparkListenerTaskEnd","Task Info":{"Launch Time":"soon"}}\n', "app:11: it is not one of Spark's"),
    ],
    ids=["syntax", "nesting", "type"],
)
def test_a_damaged_line_is_named(convoy, tmp_path, tail, message):
    (tmp_path / "app").write_bytes(log_of(EVEN) + tail)
    assert message in convoy.fails("report", "app")


def test_what_is_no_record_is_refused(convoy, tmp_path):
    assert "no such file" in convoy.fails("report", "nothing")
    assert "give the folder" in convoy.fails("report")
    assert "neither the folder of a run" in convoy.fails("report", ".")
    (tmp_path / "a").write_bytes(bytes(pa.compress(log_of(EVEN), "zstd")) + b"rubbish, not a frame")
    assert "zstd stream is damaged" in convoy.fails("report", "a")
    shutil.copy(tmp_path / "a", tmp_path / "b")
    assert "holds 2 event logs" in convoy.fails("report", ".")
