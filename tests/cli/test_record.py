"""What `train`, `bench` and `als` record."""

import json
import os
import signal
from itertools import pairwise

import pytest

import als_job
from runner import wait_until
from small_job import train, write_job
from traces import median_step_ms, rows, steps_of, traces_of

ACTIVITIES = "input", "compute", "peers", "transfer", "update", "test", "checkpoint", "other"


@pytest.mark.parametrize(
    "command",
    [train(), ["bench", "--net", "lenet", "--batch", 2, "--steps", 3, "--out", "run"], als_job.train()],
    ids=["train", "bench", "als"],
)
def test_each_moment_of_each_rank_has_one_activity(convoy, tmp_path, command):
    write_job(tmp_path)
    als_job.make_ratings().write(tmp_path / "train.csv")
    convoy(*command, "--workers", 2)
    traces = traces_of(tmp_path / "run")
    assert [(trace["rank"]["number"], trace["complete"], bool(trace["host"])) for trace in traces] == [
        (0, True, True),
        (1, True, False),
    ]
    for trace in traces:
        windows = rows(trace["rank"]["windows"])
        assert all(a["end"] == b["begin"] for a, b in pairwise(windows))
        for window in windows:
            assert sum(map(window.get, ACTIVITIES)) == pytest.approx(window["end"] - window["begin"], 1e-3, 1e-5)
            assert window["compute"] > 0


def test_a_short_run_keeps_each_step_and_its_checkpoint(convoy, tmp_path):
    write_job(tmp_path)
    convoy(*train(max_iter=8, snapshot=3))
    steps = steps_of(tmp_path / "run")
    assert [step["first_iteration"] for step in steps] == list(range(8))
    assert min(step["checkpoint"] for step in steps[3::3]) > 0
    assert 0 < median_step_ms(steps) < 1000 * (steps[-1]["end"] - steps[0]["begin"])


def test_buckets_wait_and_then_travel_and_the_loader_is_timed(convoy, tmp_path):
    write_job(tmp_path)
    iterations = convoy(*train(), "--workers", 2)["iterations"]
    for trace in traces_of(tmp_path / "run"):
        buckets = rows(trace["rank"]["buckets"])
        assert {bucket["iteration"] for bucket in buckets} == set(range(iterations))
        assert all(b["ready"] <= b["agreed"] <= b["started"] <= b["finished"] for b in buckets)
        assert trace["rank"]["total"]["decode"] > 0


def test_profile_times_the_ops_and_changes_no_result(convoy, tmp_path):
    write_job(tmp_path)
    convoy(*train("plain"))
    convoy(*train(), "--profile")
    assert (tmp_path / "run/model.safetensors").read_bytes() == (tmp_path / "plain/model.safetensors").read_bytes()
    (trace,) = traces_of(tmp_path / "run")
    assert "conv" in {op["layer"] for op in trace["ops"]}
    assert trace["peak_flops"] > 0


def test_a_run_is_explained_while_it_runs_and_after_a_kill(convoy, tmp_path):
    write_job(tmp_path)
    with convoy.started(*train(max_iter=10**9, snapshot=0, test_interval=0), "--workers", 2) as job:
        wait_until(lambda: len(traces := traces_of(tmp_path / "run")) == 2 and traces[1]["end"] > 0.5)
        during = convoy("report", "run")
        os.killpg(job.pid, signal.SIGKILL)
    for report in during, convoy("report", "run"):
        assert report["findings"][0]["cause"] != "too-short"
        assert any("has no end" in note for note in report["notes"])


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda text: text[:500], "is damaged"),
        (lambda text: "[" * 100_000, "is damaged"),
        (lambda text: json.dumps(json.loads(text) | {"version": 99}), "format version 99"),
    ],
    ids=["cut", "nested", "later"],
)
def test_an_unreadable_trace_is_named_and_the_others_serve(convoy, tmp_path, damage, message):
    write_job(tmp_path)
    convoy(*train(), "--workers", 2)
    file = tmp_path / "run/traces/from-0-rank-1.json"
    file.write_text(damage(file.read_text()))
    notes = " ".join(convoy("report", "run")["notes"])
    assert (file.name in notes, message in notes, "left no record: 1" in notes) == (True, True, True)


def test_no_run_ends_for_want_of_its_record(convoy, tmp_path):
    write_job(tmp_path)
    convoy(*train(max_iter=4))
    (tmp_path / "run/traces/from-4-rank-0.json").mkdir()
    done = convoy.run(*train())
    assert (done.returncode, "the record was not saved" in done.stderr) == (0, True)
