"""`convoy tune`, on real commands."""

import json
import signal
import sys
from pathlib import Path

import pytest

from processes import is_alive
from runner import DEADLINE, parse, wait_until
from small_job import contents, train, write_job

PRINTS = ["--minimize", "cost", "--"]


def tune(convoy, *words, status=0):
    """--json must come before the command."""
    done = convoy.run("tune", "--json", *words)
    assert done.returncode == status, done.stderr
    return parse(done.stdout)


def outcomes(sweep):
    return {",".join(result["setting"].values()): result["outcome"] for result in sweep["results"]}


def pids(folder):
    return [int(word) for word in (folder / "pids").read_text().split()] if (folder / "pids").exists() else []


def test_a_grid_tries_every_setting_and_tells_each_effect(convoy):
    words = "--param", "a=2,1,4", "--param", "b=10,3", "--out", "sweep", *PRINTS
    sweep = tune(convoy, *words, "sh", "-c", "echo cost 99; echo cost: $(({a} * {b})) >&2")
    assert (sweep["best"], sweep["default"], sweep["trials"]) == ({"a": "1", "b": "3"}, {"a": "2", "b": "10"}, 6)
    assert (sweep["best_figure"], sweep["gain"]) == pytest.approx((3, 20 / 3))
    assert sweep["effects"]["a"] == pytest.approx({"1": 3, "2": 6, "4": 12})
    assert not sweep["within_noise"]
    assert convoy("report", "sweep")["sweep"]["results"] == sweep["results"]


def test_close_calls_are_repeated_and_a_gain_within_noise_is_called_that(convoy):
    script = "echo >>count; echo cost $((100 + $(wc -l <count) * 7 % 5 - {a}))"
    done = convoy.run("tune", "--param", "a=0,2,-50", *PRINTS, "sh", "-c", script)
    assert "within the noise" in done.stdout
    assert [done.stderr.count(f"a={value}:") for value in (0, 2, -50)] == [3, 3, 1]


def test_values_never_meet_a_shell(convoy, tmp_path):
    values = ["$(touch x); *", 'a "b", c', "", "{v}", "--json"]
    (tmp_path / "space.toml").write_text(f"[parameters]\nv = {json.dumps(values)}\n")
    script = "import sys; print(repr(sys.argv[1:]), file=open('seen', 'a')); print('score', -len(sys.argv[1]))"
    sweep = tune(convoy, "--space", "space.toml", "--maximize", "score", "--", sys.executable, "-c", script, "{v}")
    assert sorted((tmp_path / "seen").read_text().splitlines()) == sorted(repr([value]) for value in values)
    assert sweep["best"] == {"v": ""}


def test_crashes_kills_and_silence_are_results(convoy):
    script = (
        "case {how} in crash) exit 3;; killed) kill -9 $$;; heap) echo OutOfMemoryError; exit 1;; ok) echo cost 1; esac"
    )
    sweep = tune(convoy, "--param", "how=crash,killed,heap,mute,ok", *PRINTS, "sh", "-c", script)
    memory = "out-of-memory"
    assert outcomes(sweep) == {"crash": "crashed", "killed": memory, "heap": memory, "mute": "silent", "ok": "done"}
    assert (sweep["best"], sweep["default_figure"], sweep["gain"]) == ({"how": "ok"}, None, None)

    error = tune(convoy, "--param", "a=1,2", "--", "sh", "-c", "echo no {a}; exit 3", status=1)["error"]
    assert "crashed with status 3: no 1" in error["message"]


def test_a_figure_that_ends_as_no_number_does_not_count_with_its_earlier_values(convoy):
    sweep = tune(convoy, "--param", "last=5,nan,-nan,-inf,Infinity", *PRINTS, "echo", "cost 1, cost {last}")
    assert outcomes(sweep) == {"5": "done"} | dict.fromkeys(["nan", "-nan", "-inf", "Infinity"], "silent")


def test_a_hopeless_trial_ends_with_all_that_it_started(convoy, tmp_path):
    daemon = "(setsid env -i sh -c 'trap \"\" TERM; echo $$ >>pids; exec sleep 9999' &)"
    script = f"[ {{t}} = 0 ] && exit; {daemon}; sleep 9999 & echo $! >>pids; wait"
    sweep = tune(convoy, "--param", "t=0,1", "--", "sh", "-c", script)
    assert outcomes(sweep) == {"0": "done", "1": "hopeless"}
    assert len(pids(tmp_path)) == 2
    assert not any(map(is_alive, pids(tmp_path)))


def test_budgets_hold(convoy):
    values = "a=" + ",".join(map(str, range(50)))
    assert tune(convoy, "--param", values, "--trials", 7, *PRINTS, "echo", "cost", "{a}")["trials"] == 7
    hangs = "--param", "t=0,9999", *PRINTS, "sh", "-c", "sleep {t}; echo cost 1"
    assert outcomes(tune(convoy, "--seconds", 2, *hangs)) == {"0": "done"}
    assert outcomes(tune(convoy, "--trial-seconds", 2, *hangs)) == {"0": "done", "9999": "timed-out"}


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
def test_a_sweep_resumes(convoy, tmp_path, stop):
    script = "echo {a} >>runs; if [ {a} = 30 -a ! -e pids ]; then sleep 9999 & echo $! >pids; wait; fi; echo cost {a}"
    words = "--param", "a=20,10,30,40", "--out", "sweep", *PRINTS, "sh", "-c", script
    with convoy.started("tune", *words) as job:
        wait_until(lambda: pids(tmp_path))
        job.send_signal(stop)
        assert job.wait(DEADLINE) == (75 if stop == signal.SIGINT else -stop)
    assert tune(convoy, *words)["best"] == {"a": "10"}
    assert sorted((tmp_path / "runs").read_text().split()) == ["10", "20", "30", "30", "40"]
    assert not is_alive(pids(tmp_path)[0])

    before = contents(tmp_path / "sweep")
    assert "another command" in tune(convoy, *words, "more", status=2)["error"]["message"]
    assert contents(tmp_path / "sweep") == before


def test_a_sweep_that_only_failed_starts_anew(convoy, tmp_path):
    words = "--param", "a=20,10", "--out", "sweep", *PRINTS, "sh", "job.sh", "{a}"
    tune(convoy, *words, status=1)
    (tmp_path / "job.sh").write_text("echo cost $1\n")
    sweep = tune(convoy, *words)
    assert (outcomes(sweep), sweep["trials"]) == ({"20": "done", "10": "done"}, 2)


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("--param a=1,2", "after --"),
        ("-- true", "--param"),
        ("--param a -- echo {a}", "NAME=a,b,c"),
        ("--param a= -- echo {a}", "no values"),
        ("--param a=1,1 -- echo {a}", "twice"),
        ("--param a=1 --param a=2 -- echo {a}", "twice"),
        ("--param a=1,2 -- echo {b}", "no {a}"),
        ("--param a=1,2 -- no-such-program {a}", "no-such-program"),
        ("--param a=1,2 -- A={a} true", "env NAME=VALUE COMMAND"),
        ("--preset spark -- true", "spark-submit"),
        (" ".join(f"--param {name}=0,1,2,3,4,5,6" for name in "abcde") + " -- echo {a}{b}{c}{d}{e}", "--trials"),
    ],
)
def test_misuse_runs_and_leaves_nothing(convoy, tmp_path, words, cause):
    assert cause in tune(convoy, *words.split(), status=2)["error"]["message"]
    assert not list(tmp_path.iterdir())


def test_other_files_and_later_formats_are_left_alone(convoy, tmp_path):
    words = "--param", "a=1", "--out", "sweep", "--", "echo", "{a}", "--password", "hunter2"
    tune(convoy, *words)
    state = tmp_path / "sweep/sweep.json"
    assert "hunter2" not in state.read_text()
    state.write_text(state.read_text().replace('"version":1', '"version":2'))
    assert "version 2" in tune(convoy, *words, status=2)["error"]["message"]
    state.unlink()
    assert "other files" in tune(convoy, *words, status=2)["error"]["message"]


def test_sparks_preset_shapes_executors_to_the_cluster(convoy, tmp_path):
    submit = tmp_path / "spark-submit"
    submit.write_text(
        '#!/bin/sh\necho "$@" >>seen\ncase "$*" in *cores=8*memory=*) echo cost 1;; *) echo cost 2; esac\n'
    )
    submit.chmod(0o755)
    (tmp_path / "cluster.toml").write_text('nodes = 6\n[node]\ncores = 32\nmemory_gb = 100\ndisks = ["/a", "/b"]\n')
    names = "cores", "partitions", "compression", "collector", "gc_threads"
    fixed = [word for name in names for word in ("--param", f"{name}=default")]
    more = "--param", "executors=default,4", "--param", "memory=default,64g", "--param", "disks=2"
    command = submit, "--master", "yarn", "--conf", "spark.serializer=mine", "job.py"
    sweep = tune(convoy, "--preset", "spark", "--cluster", "cluster.toml", *fixed, *more, *PRINTS, *command)
    assert "serializer" not in sweep["best"]
    assert "executor" not in (tmp_path / "seen").read_text().splitlines()[0].replace(str(tmp_path), "")
    assert Path(tmp_path, sweep["out"], "spark-defaults.conf").read_text() == sweep["advice"]
    assert dict(map(str.split, sweep["advice"].splitlines())) == {
        "spark.cores.max": "192",
        "spark.executor.cores": "8",
        "spark.executor.instances": "24",
        "spark.executor.memory": "16384m",
        "spark.local.dir": "/a,/b",
    }


def test_trainings_preset_keeps_the_global_batch_and_the_users_run(convoy, tmp_path):
    write_job(tmp_path)
    command = convoy.program, *train("mine", max_iter=6), "--batch", 4, "--workers", 2
    sweep = tune(convoy, "--preset", "train", "--trials", 3, "--out", "sweep", "--", *command)
    assert set(outcomes(sweep).values()) <= {"done", "hopeless"}
    assert {"workers", "loader_threads", "bucket_mb"} <= sweep["best"].keys()
    assert sweep["results"][0]["roof_share"] > 0
    assert sweep["advice"].startswith("--global-batch 8 --workers")
    runs = [json.loads(file.read_text()) for file in tmp_path.glob("sweep/trials/*/run/run.json")]
    assert {run["global_batch"] for run in runs} == {8}
    assert not (tmp_path / "mine").exists()
    assert not list(tmp_path.glob("sweep/**/*.safetensors"))


def test_a_command_that_does_not_train_leaves_no_folder(convoy, tmp_path):
    error = tune(convoy, "--preset", "train", "--", convoy.program, "train", "absent.prototxt", status=2)["error"]
    assert error["message"].startswith("the command does not train as it is: absent.prototxt: ")
    assert not list(tmp_path.glob("runs/*"))


def test_trainings_default_is_the_command_as_it_was_given(convoy, tmp_path):
    write_job(tmp_path)
    command = convoy.program, *train(max_iter=6), "--batch", 4, "--workers", 2, "--loader-threads", 3
    sweep = tune(convoy, "--preset", "train", "--param", "workers=default", "--trials", 1, "--", *command)
    assert sweep["advice"] == "--global-batch 8 --workers 2 --loader-threads 3\n"
