"""convoy.train, against the command line."""

import os
import pickle
import re
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest

import convoy
from arrays import read
from convoy._engine import conclude
from convoy.options import LoadOptions, TrainOptions, flag_of, to_flags
from convoy.options import TestOptions as ScoringOptions
from processes import await_training, descendants, is_alive
from runner import DEADLINE, ROOT, wait_until
from small_job import assert_identical, metrics, train


@pytest.mark.parametrize(
    ("command", "options", "others"),
    [
        ("train", TrainOptions, ["solver", "data", "val"]),
        ("test", ScoringOptions, ["solver", "model", "net", "data", "iterations"]),
        ("serve", LoadOptions, ["model", "net"]),
    ],
)
def test_every_flag_is_a_keyword(command, options, others):
    flags = set(re.findall(r"^\s+(?:-\w,\s*)?(--[a-z0-9-]+)", convoy.run_command([command, "--help"])["help"], re.M))
    assert flags - {"--help", "--json"} == {flag_of(name) for name in [*options.__annotations__, *others]}


def test_values_are_written_as_the_flags_take_them():
    options = {
        "size": (64, 48),
        "mean": np.array([0.5, 1]),
        "log1p": True,
        "seed": None,
        "net": Path("-a b;$(c)"),
        "class_weights": {"cat": 5},
        "set": {"stepvalue": [1, 2], "test_initialization": False},
    }
    assert to_flags(options) == [
        "--size=64x48",
        "--mean=0.5,1.0",
        "--log1p",
        "--net=-a b;$(c)",
        "--class-weights=cat=5",
        "--set=stepvalue=1,2",
        "--set=test_initialization=false",
    ]


@pytest.mark.parametrize("form", ["pair", "table", "dict"])
def test_arrays_train_the_model_that_their_file_does(form):
    expected = convoy.run_command([*map(str, train("file", base_lr=0.02)), "--val", "test.h5"])

    def given(name):
        data, labels = read(name)
        return {
            "pair": (np.asfortranarray(data).astype(">f8"), labels),
            "table": pa.table({"y": labels, "x": data.tolist()}),
            "dict": {"label": labels.tolist(), "data": list(data)},
        }[form]

    lines = []
    data, val = given("train.h5"), given("test.h5")
    run = convoy.train(
        "solver.prototxt", data=data, val=val, out="a", threads=1, set={"base_lr": 0.02}, log=lines.append
    )
    assert_identical(Path(run), Path("file"))
    assert (run.iterations, run.loss, run.test) == (12, expected["loss"], expected["test"])
    assert run.history == metrics(Path("file"))
    assert any(line.startswith("iteration 12/12") for line in lines)


def test_failures_are_exceptions_that_name_the_cause():
    data, labels = read("train.h5")
    with pytest.raises(TypeError, match="no option 'epoch'; did you mean 'epochs'"):
        convoy.train("solver.prototxt", epoch=1)
    with pytest.raises(convoy.InputError, match="out is empty"):
        convoy.train("solver.prototxt", out="")
    with pytest.raises(convoy.InputError, match="--batch takes a whole number"):
        convoy.train("solver.prototxt", batch=0)
    with pytest.raises(convoy.InputError, match="expected length 50 but got length 49"):
        convoy.train("solver.prototxt", data=(data, labels[1:]))
    with pytest.raises(convoy.InputError, match=r"row \d+, column \"label\": label 4 is not valid"):
        convoy.train("solver.prototxt", data=(data, labels + 1))
    with pytest.raises(convoy.RunError, match="iteration"):
        convoy.train("solver.prototxt", data=(data * np.inf, labels))


def test_a_missing_engine_is_named(monkeypatch):
    monkeypatch.setenv("CONVOY_PROGRAM", "/no/engine")
    with pytest.raises(convoy.RunError, match="cannot start the engine /no/engine"):
        convoy.train("solver.prototxt")


def test_a_run_that_stops_early_says_so_and_resumes():
    with pytest.raises(convoy.Stopped, match="resume with out='run'") as stopped:
        convoy.train("solver.prototxt", out="run", threads=1, set={"max_iter": 10**9}, time_limit=0.3)
    done = pickle.loads(pickle.dumps(stopped.value)).report["stopped"]["iteration"]
    run = convoy.train("solver.prototxt", out="run", threads=1, set={"max_iter": done + 1})
    assert run.report["first_iteration"] == done > 0


def test_a_watched_command_gets_only_its_own_words_and_keeps_its_status():
    counting = ["sh", "-c", "exit $((74 + $#))", "sh", "one"]
    assert convoy.run_command(["watch", "--out", "record", "--", *counting])["exit_status"] == 75


def test_a_sweep_that_is_stopped_says_where_to_resume():
    with pytest.raises(convoy.Stopped, match=r"^stopped; resume with out='sweep'$"):
        conclude(75, '{"trials": 2, "out": "sweep"}')


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL])
def test_no_process_outlives_python(ending):
    data = "arrays.read('train.h5')" if ending == signal.SIGINT else "None"  # SIGKILL leaves temporary files.
    script = f"""import arrays, convoy
convoy.train("solver.prototxt", data={data}, out="run", workers=2, threads=1, set={{"max_iter": 10**9}})"""
    paths = {"PYTHONPATH": f"{ROOT}/python:{ROOT}/tests/python"}
    with subprocess.Popen(
        [sys.executable, "-c", script], env=os.environ | paths, stderr=subprocess.PIPE, text=True
    ) as python:
        try:
            await_training(python)
            family = descendants(python.pid)
            python.send_signal(ending)
            _, said = python.communicate(timeout=DEADLINE)
        finally:
            python.kill()
    assert len(family) >= 3
    wait_until(lambda: not any(map(is_alive, family)))
    if ending == signal.SIGINT:
        assert "KeyboardInterrupt" in said
        assert list(Path("run/checkpoints").glob("*.json"))
