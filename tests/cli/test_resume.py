"""A resumed run is the unbroken run, and nothing in --out is ever lost."""

import shutil
import signal

import pytest

from runner import DEADLINE, wait_until
from small_job import (
    AUGMENTATION,
    BATCH_NORM,
    DROPOUT,
    assert_close,
    assert_identical,
    contents,
    edit,
    metrics,
    train,
    write_data,
    write_job,
)


def checkpoints(run):
    """Oldest first."""
    return sorted(run.glob("checkpoints/step-*.safetensors"), key=lambda path: int(path.stem.split("-")[1]))


@pytest.mark.parametrize(("workers", "fields"), [(1, {"iter_size": 2}), (2, {"type": "Adam", "average_loss": 9})])
def test_a_longer_run_goes_on_bit_for_bit(convoy, tmp_path, workers, fields):
    write_job(tmp_path, middle=BATCH_NORM + DROPOUT, transform=AUGMENTATION)
    whole = convoy(*train("whole", **fields), "--workers", workers)
    convoy(*train(**fields, max_iter=8), "--workers", workers)
    resumed = convoy(*train(**fields), "--workers", workers)
    again = convoy(*train(**fields), "--workers", workers)

    assert (resumed["first_iteration"], again["first_iteration"]) == (8, 12)
    assert_identical(tmp_path / "run", tmp_path / "whole")
    assert metrics(tmp_path / "run") == metrics(tmp_path / "whole")
    for result in resumed, again:
        assert (result["loss"], result["test"]) == (whole["loss"], whole["test"])


def test_a_killed_run_goes_on_bit_for_bit(convoy, tmp_path):
    write_job(tmp_path, middle=BATCH_NORM)
    run = tmp_path / "run"
    with convoy.started(*train(max_iter=10**9, snapshot=7), "--workers", 2) as job:
        wait_until(lambda: len(list(run.glob("checkpoints/step-*.json"))) >= 2 or job.poll() is not None)
        job.kill()
        job.communicate(timeout=DEADLINE)

    length = metrics(run)[-1]["iteration"] + 10
    assert convoy(*train(max_iter=length), "--workers", 2)["first_iteration"] >= 14
    convoy(*train("whole", max_iter=length), "--workers", 2)
    assert_identical(run, tmp_path / "whole")
    assert metrics(run) == metrics(tmp_path / "whole")


def damage(file):
    file.write_bytes(file.read_bytes()[:-4] + b"oops")


def test_a_damaged_checkpoint_is_passed_over(convoy, tmp_path):
    write_job(tmp_path)
    convoy(*train("whole"))
    convoy(*train(max_iter=8, snapshot=4))
    damage(checkpoints(tmp_path / "run")[-1])

    assert "has made 8 iterations" in convoy.fails(*train(max_iter=6))
    assert convoy(*train())["first_iteration"] == 4
    assert_identical(tmp_path / "run", tmp_path / "whole")
    assert metrics(tmp_path / "run") == metrics(tmp_path / "whole")


def test_a_best_model_from_after_the_checkpoint_is_kept(convoy, tmp_path):
    write_job(tmp_path)
    run = tmp_path / "run"
    assert convoy(*train(snapshot=4), "--best", "loss")["best"]["iteration"] == 12
    before = contents(run)
    for file in run.glob("checkpoints/step-*12.*"):
        file.unlink()
    assert "is of iteration 12, after the checkpoint" in convoy.run(*train(), "--best", "loss").stderr
    for name in "best.safetensors", "metrics.jsonl":
        assert (run / name).read_bytes() == before[run / name]


@pytest.mark.parametrize("removed", [[], ["model.*", "deploy.*"], ["model.*", "deploy.*", "run.json", "metrics.*"]])
def test_a_run_with_only_damaged_checkpoints_is_left_as_it_is(convoy, tmp_path, removed):
    write_job(tmp_path)
    run = tmp_path / "run"
    convoy(*train(snapshot=4))
    for file in checkpoints(run):
        damage(file)
    for file in [file for pattern in removed for file in run.glob(pattern)]:
        file.unlink()
    before = contents(run)
    assert "no whole checkpoint" in convoy.fails(*train())
    assert contents(run) == before


def test_a_first_checkpoint_that_was_never_committed_is_set_aside(convoy, tmp_path):
    write_job(tmp_path)
    run = tmp_path / "run"
    convoy(*train())
    for file in [*run.glob("model.*"), *run.glob("deploy.*"), *run.glob("checkpoints/*.json")]:
        file.unlink()
    (tensors,) = checkpoints(run)
    before = tensors.read_bytes()
    assert convoy(*train(base_lr=0.01))["first_iteration"] == 0
    assert (run / "attempt-1" / tensors.name).read_bytes() == before


def test_other_ranks_keep_the_global_batch(convoy, tmp_path):
    write_job(tmp_path, middle=DROPOUT)
    convoy(*train("whole"), "--batch", 8)
    for workers, length in (2, 4), (3, 8), (1, 12):
        assert convoy(*train(max_iter=length), "--batch", 4, "--workers", workers)["global_batch"] == 8
    assert_close(tmp_path / "run", tmp_path / "whole")


def test_statistics_resume_on_other_ranks(convoy, tmp_path):
    write_job(tmp_path, middle=BATCH_NORM)
    on_two = convoy(*train(), "--workers", 2)
    assert convoy(*train(), "--workers", 3)["test"] == pytest.approx(on_two["test"], rel=1e-5)


def test_a_checkpoint_serves_as_weights(convoy, tmp_path):
    write_job(tmp_path, middle=BATCH_NORM)
    trained = convoy(*train(), "--workers", 2)
    scoring = ("test", "--net", "net.prototxt", "--weights", checkpoints(tmp_path / "run")[-1])
    assert convoy(*scoring)["test"] == pytest.approx(trained["test"], rel=1e-5)
    assert "skipped" not in convoy.run(*scoring).stderr


def test_caffes_snapshot_flag_resumes_from_the_last_checkpoint(convoy, tmp_path):
    write_job(tmp_path)
    convoy(*train("whole"))
    convoy(*train(max_iter=8, snapshot=4))
    older, last = checkpoints(tmp_path / "run")
    resume = ("train", "-solver", "solver.prototxt", "--threads", 1, "-snapshot")
    assert "nor the last checkpoint" in convoy.fails(*resume, older)
    assert "--out" in convoy.fails(*resume, last, "--out", "other")
    assert convoy(*resume, last)["first_iteration"] == 8
    assert convoy(*resume, "run")["first_iteration"] == 12
    assert_identical(tmp_path / "run", tmp_path / "whole")


def test_paths_threads_and_comments_may_change(convoy, tmp_path):
    write_job(tmp_path / "old")
    convoy("train", "old/solver.prototxt", "--out", "old/run", "--set", "max_iter=4", "--threads", 1)
    shutil.move(tmp_path / "old", tmp_path / "new")
    edit(tmp_path / "new/net.prototxt", 'name: "small"', '# A comment.\n\nname: "small"')
    assert convoy("train", "new/solver.prototxt", "--out", "new/run", "--threads", 2)["first_iteration"] == 4


def test_other_settings_are_refused_by_name(convoy, tmp_path):
    write_job(tmp_path)
    write_data(tmp_path / "other.h5", 50, seed=3)
    convoy(*train())
    before = contents(tmp_path / "run")

    for flags, cause in [
        (["--set", "base_lr=0.1"], "base_lr was 0.05 and is now 0.1"),
        (["--set", "type=Nesterov", "--set", "iter_size=2"], "iter_size was 1 and is now 2; type was sgd"),
        (["--batch", 5], "global batch was 6"),
        (["--global-batch", 12, "--workers", 2], "global batch was 6"),
        (["--seed", 1], "seed was 0"),
        (["--shuffle", "none"], "shuffle was global"),
        (["--compress", "bf16"], "compress was none"),
        (["--data", "other.h5"], "other data"),
        (["--val", "other.h5"], "other validation data"),
        (["--weights", "run"], "did not start from weights"),
    ]:
        message = convoy.fails(*train(), *flags)
        assert cause in message
        assert "--weights run/model.safetensors" in message
    assert "has made 12 iterations" in convoy.fails(*train(max_iter=11))
    write_job(tmp_path, transform="transform_param { scale: 2 }")
    assert "transform_param" in convoy.fails(*train())
    write_job(tmp_path, middle=DROPOUT)
    assert "net" in convoy.fails(*train())
    assert contents(tmp_path / "run") == before


def test_the_folder_alone_does_not_resume(convoy):
    assert convoy.fails("train", "--out", "run").endswith("To resume a run, repeat its whole command")


def test_a_model_without_checkpoints_is_not_replaced(convoy, tmp_path):
    write_job(tmp_path)
    convoy(*train("first"))
    convoy(*train(), "--weights", "first")
    shutil.rmtree(tmp_path / "run/checkpoints")
    before = contents(tmp_path / "run")
    assert "--weights run/model.safetensors" in convoy.fails(*train())
    assert contents(tmp_path / "run") == before


@pytest.mark.parametrize("name", ["run.json", "metrics.jsonl", "model.safetensors", "deploy.prototxt"])
def test_a_foreign_file_is_not_replaced(convoy, tmp_path, name):
    write_job(tmp_path)
    (tmp_path / "run").mkdir()
    (tmp_path / "run" / name).write_text('{"mine": 1}')
    assert name in convoy.fails(*train())
    assert contents(tmp_path / "run") == {tmp_path / "run" / name: b'{"mine": 1}'}


def test_foreign_files_may_lie_beside_a_run(convoy, tmp_path):
    write_job(tmp_path)
    (tmp_path / "checkpoints").mkdir()
    (tmp_path / "checkpoints/notes.txt").write_text("mine")
    before = contents(tmp_path)
    convoy(*train(".", snapshot=1))
    assert before.items() <= contents(tmp_path).items()

    (tmp_path / "deploy.prototxt").write_text("edited")
    convoy(*train(".", max_iter=13))
    assert (tmp_path / "deploy.prototxt").read_text() == "edited"


def test_a_run_that_failed_early_may_be_tried_again_with_other_settings(convoy, tmp_path):
    write_job(tmp_path)
    convoy.fails(*train(base_lr=1e30, weight_decay=1), status=1)
    failed = metrics(tmp_path / "run")
    convoy(*train())
    assert metrics(tmp_path / "run/attempt-1") == failed


def test_a_full_disk_leaves_the_last_checkpoint(convoy, tmp_path):
    write_job(tmp_path)
    edit(tmp_path / "net.prototxt", "num_output: 3", "num_output: 100")  # So that only the checkpoint is too large.
    convoy(*train("whole"))
    convoy(*train(max_iter=4))
    size = checkpoints(tmp_path / "run")[0].stat().st_size
    assert "too large" in convoy.fails(*train(), under=["prlimit", f"--fsize={size // 2}"], status=1)
    assert convoy(*train())["first_iteration"] == 4
    assert_identical(tmp_path / "run", tmp_path / "whole")


def without_traces(run):
    """A running job keeps rewriting those."""
    return {path: path.read_bytes() for path in run.glob("*") if path.is_file()}, contents(run / "checkpoints")


def test_a_second_job_is_kept_out_until_the_first_ends(convoy, tmp_path):
    write_job(tmp_path)
    run = tmp_path / "run"
    with convoy.started(*train(max_iter=10**9, display=10**8, test_interval=0)) as first:
        wait_until(lambda: (run / "metrics.jsonl").exists() or first.poll() is not None)
        before = without_traces(run)
        assert "another job is using run" in convoy.fails(*train())
        assert "another job is using run" in convoy.fails(*train(base_lr=0.01), "--workers", 2)
        assert without_traces(run) == before
    assert convoy(*train())["iterations"] == 12


def test_a_later_attempt_takes_over_from_a_frozen_one(convoy, tmp_path):
    """Without --out, so that it also has to find the folder."""
    write_job(tmp_path)
    command = ["train", "solver.prototxt", "--threads", 1, "--set", "snapshot=5", "--set"]
    first, second = (["env", "CONVOY_JOB=j", f"CONVOY_ATTEMPT={number}"] for number in (0, 1))
    with convoy.started(*command, "max_iter=1000000000", under=first) as frozen:
        wait_until(lambda: list(tmp_path.glob("runs/*/checkpoints/*.json")) or frozen.poll() is not None)
        frozen.send_signal(signal.SIGSTOP)
        (run,) = (tmp_path / "runs").iterdir()
        length = metrics(run)[-1]["iteration"] + 100
        result = convoy(*command, f"max_iter={length}", under=second)
        assert (tmp_path / result["out"], result["first_iteration"] > 0) == (run, True)

        frozen.send_signal(signal.SIGCONT)
        _, errors = frozen.communicate(timeout=DEADLINE)
    assert frozen.returncode == 1, errors
    convoy(*train("whole", max_iter=length))
    assert convoy(*train(run, max_iter=length))["first_iteration"] == length
    assert_identical(run, tmp_path / "whole")
    assert metrics(run) == metrics(tmp_path / "whole")


def test_a_write_that_fails_in_the_background_ends_all_ranks(convoy, tmp_path):
    write_job(tmp_path)
    run = tmp_path / "run"
    flags = ["--workers", 2, "--max-restarts", 0]
    convoy(*train(max_iter=4), *flags)
    last = checkpoints(run)[-1]
    (blocked := last.with_name(last.name.replace("4", "6"))).mkdir()
    message = convoy.fails(*train(max_iter=10**9, snapshot=6), *flags)
    assert f"{blocked.name}: is a folder" in message
    blocked.rmdir()
    assert convoy(*train(), *flags)["first_iteration"] == 4
