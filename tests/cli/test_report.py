"""The files that `report` writes, two runs side by side, and a switch's counters. tests/cluster has the page."""

import json
import shutil
from collections import defaultdict
from itertools import pairwise

import pytest

from runner import Convoy
from small_job import metrics, train, write_job
from switch_logs import INTERVALS, MARKS, as_csv, as_gnmi

STEPS = 40


@pytest.fixture(scope="module")
def trained(program, tmp_path_factory):
    folder = tmp_path_factory.mktemp("runs")
    write_job(folder)
    Convoy(program, folder)(*train("slow", max_iter=STEPS, base_lr=0.002))
    Convoy(program, folder)(*train("fast", max_iter=STEPS), "--workers", 2)
    return folder


@pytest.fixture(autouse=True)
def runs(trained, tmp_path):
    shutil.copytree(trained, tmp_path, dirs_exist_ok=True)


def read_trace(convoy, *arguments):
    return json.loads((convoy.folder / convoy("report", *arguments)["trace"]).read_text())


def accuracies(run):
    return {line["iteration"]: line["test"]["accuracy"] for line in metrics(run) if "test" in line}


def test_the_trace_has_every_iteration_of_every_rank_and_no_slices_that_overlap(convoy):
    events = read_trace(convoy, "fast")["traceEvents"]
    processes = {event["pid"]: event["args"]["name"] for event in events if event["name"] == "process_name"}
    threads = defaultdict(list)
    for event in events:
        if event["ph"] == "X":
            threads[event["pid"], event["tid"]].append(event)
    for slices in threads.values():
        assert all(a["ts"] + a["dur"] <= b["ts"] + 1e-6 for a, b in pairwise(slices))
    for rank in 0, 1:
        own = [event for event in events if processes[event["pid"]].startswith(f"rank {rank} on ")]
        assert [event["args"]["first"] for event in own if event["name"] == "iteration"] == list(range(1, STEPS + 1))
        assert {"compute", "test", "bucket travels"} <= {event["name"] for event in own}


def test_files_go_beside_the_record_or_into_out(convoy, tmp_path):
    for _ in "first", "over its own files":
        report = convoy("report", "fast")
        assert (report["page"], report["trace"]) == ("fast/report.html", "fast/trace.json")
    convoy("report", "fast", "--out", "new/folder")
    assert (tmp_path / "new/folder/report.html").read_bytes() == (tmp_path / "fast/report.html").read_bytes()
    assert "solver.prototxt" in convoy.fails("report", "fast", "--out", "solver.prototxt")


def test_another_programs_trace_is_left_alone(convoy, tmp_path):
    (theirs := tmp_path / "fast/trace.json").write_text('{"traceEvents": []}')
    done = convoy.run("report", "fast")
    assert (done.returncode, "fast/report.html" in done.stdout, "is left alone" in done.stderr) == (0, True, True)
    assert "is left alone" in convoy.fails("report", "fast", "--out", "fast")
    assert theirs.read_text() == '{"traceEvents": []}'


def test_two_runs_race_to_the_best_accuracy_of_the_worse(convoy, tmp_path):
    logged = [accuracies(tmp_path / name) for name in ("slow", "fast")]
    target = min(max(curve.values()) for curve in logged)
    report = convoy("report", "slow", "fast")
    assert report["target"] == {"score": "accuracy", "value": pytest.approx(target)}
    assert report["speedup"] == pytest.approx(report["runs"][1]["samples_per_s"] / report["runs"][0]["samples_per_s"])
    for run, curve in zip(report["runs"], logged, strict=True):
        assert {point["iteration"]: point["value"] for point in run["curve"]} == pytest.approx(curve)
        seconds = {point["iteration"]: point["seconds"] for point in run["curve"]}
        assert all(0 <= a < b <= run["seconds"] for a, b in pairwise(seconds.values()))
        assert run["seconds_to_target"] == seconds[min(at for at, value in curve.items() if value >= target)]


def test_two_runs_differ_in_each_setting_once(convoy):
    rows = [line.split() for line in convoy.run("report", "slow", "fast").stdout.splitlines() if line]
    assert [row for row in rows if row[0].startswith(("global", "out"))] == [["global-batch", "6", "12"]]


def test_targets_as_people_type_them(convoy, tmp_path):
    def target(text):
        return tuple(convoy("report", "slow", "fast", "--target", text)["target"].values())

    assert {target(text) for text in ("accuracy=0.75", "accuracy = 75%", "0.75", "Accuracy=0,75")} == {
        ("accuracy", 0.75)
    }
    losses = [[line["test"]["loss"] for line in metrics(tmp_path / run) if "test" in line] for run in ("slow", "fast")]
    assert target("loss") == ("loss", pytest.approx(max(map(min, losses))))
    only_fast = convoy("report", "slow", "fast", "--target", f"loss={min(losses[1])}")["runs"]
    assert [run["seconds_to_target"] is None for run in only_fast] == [True, False]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["slow", "fast", "--target", "auc=0.5"], "name a score that both runs have"),
        (["slow", "fast", "--target", "accuracy=high"], "--target is SCORE=VALUE"),
        (["slow", "fast", "--target", "accuracy=88"], "write 0.88 or 88%"),
        (["slow", "--target", "0.5"], "compares two runs"),
        (["slow", "fast", "slow"], "write A,B,C"),
        (["slow", "--switch", "absent.csv"], "absent.csv"),
        (["slow", "--switch", "train.h5"], "train.h5: it is not text"),
    ],
)
def test_wrong_flags_are_named(convoy, tmp_path, arguments, message):
    assert message in convoy.fails("report", *arguments)
    assert not list(tmp_path.glob("*/report.html"))


@pytest.mark.parametrize("form", [as_csv, as_gnmi])
def test_the_congested_port_is_named_and_laid_on_the_trace(convoy, tmp_path, form):
    start = read_trace(convoy, "fast")["otherData"]["start"]
    seconds = convoy("report", "slow", "fast")["runs"][1]["seconds"]
    (tmp_path / "log").write_text(form(start, seconds, "Eth\x1b(2J7/1"))
    switch = convoy("report", "fast", "--switch", "log")["switch"]
    assert (switch["congested_port"], switch["during_run"]) == ("Eth\x1b(2J7/1", True)
    worst = switch["ports"][0]
    assert [worst["ecn_marks"], worst["peak_gbps"]] == pytest.approx([MARKS * INTERVALS / 2, 9.6], rel=0.01)
    assert worst["drops"] is None
    assert "The congested switch port is Eth?(2J7/1" in convoy.run("report", "fast", "--switch", "log").stdout

    events = read_trace(convoy, "fast", "--switch", "log")["traceEvents"]
    marks = [event for event in events if event["name"].endswith("7/1 marked a second") and event["args"]["value"]]
    assert marks[0]["ts"] == pytest.approx(1e6 * seconds / 2, abs=2)
