"""What clusters and tables do to a job."""

import os
import re
import signal
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from frames import small_frame, small_trainer
from pyspark.sql import functions as sql

import convoy
from convoy.spark import Trainer, run_job
from processes import descendants, find_rank, is_alive, stat_of, variables_of
from runner import DEADLINE, wait_until

ENDLESS = 10**7


def stored(model, path):
    model.export(path)
    return path.read_bytes()


def has_checkpoint(run):
    return any(run.glob("checkpoints/*.json"))


def executor_of(pid):
    while b"CoarseGrainedExecutorBackend" not in Path(f"/proc/{pid}/cmdline").read_bytes():
        pid = int(stat_of(pid)[1])
    return pid


def ranks():
    return [pid for pid in descendants(os.getpid()) if "PMI_RANK" in variables_of(pid)]


def test_empty_and_skewed_partitions_and_null_rows_change_nothing(spark, tmp_path, capsys):
    trainer = small_trainer(tmp_path)
    even = trainer.fit(small_frame(spark))
    assert even.summary.report["workers"] == 2
    assert even.summary.report["threads"] == 1
    assert "iteration 125/125" in capsys.readouterr().err

    frame = small_frame(spark, [(None, 1), ([0.0] * 36, None), (None, None)])
    skewed = frame.repartition(7, sql.col("features")[0] > 2)
    with pytest.raises(convoy.InputError, match=r"3 of the 203 rows .* null \(2 in 'features', 2 in 'label'\)"):
        trainer.fit(skewed)
    model = trainer.setHandleInvalid("skip").fit(skewed)
    assert "3 of the 203 rows" in capsys.readouterr().err
    assert stored(model, tmp_path / "skewed.safetensors") == stored(even, tmp_path / "even.safetensors")
    assert model.transform(skewed).where("prediction = label").count() == 200


def test_what_is_wrong_is_named(spark, tmp_path):
    frame = small_frame(spark)
    with pytest.raises(convoy.InputError, match=r"3 workers must all run at once, but .* 2 task slot.*spark.task.cpus"):
        small_trainer(tmp_path, numWorkers=3).fit(frame)
    with pytest.raises(convoy.InputError, match="has no rows"):
        small_trainer(tmp_path).fit(frame.limit(0))
    with pytest.raises(convoy.InputError, match="too few different rows, of 1 in all"):
        small_trainer(tmp_path).fit(frame.limit(1))
    with pytest.raises(convoy.InputError, match="no column 'content'"):
        small_trainer(tmp_path, inputCol="content").fit(frame)
    with pytest.raises(convoy.InputError, match="column 'label' holds date"):
        small_trainer(tmp_path).fit(frame.withColumn("label", sql.current_date()))
    with pytest.raises(convoy.InputError, match="holds files, but no run"):
        small_trainer(tmp_path, out=tmp_path).fit(frame)
    with pytest.raises(TypeError, match="did you mean 'numWorkers'"):
        Trainer(num_workers=2)
    with pytest.raises(TypeError, match="the column of samples is 'inputCol'"):
        Trainer(featuresCol="content")
    with pytest.raises(convoy.InputError, match="workers is '2', but must be an integer"):
        small_trainer(tmp_path, numWorkers="2").fit(frame)
    stray = small_frame(spark, [([0.0] * 36, 9)]).withColumn("path", sql.format_string("photo-%d", "label"))
    with pytest.raises(convoy.InputError, match=r'rank \d on .*\(id "photo-9"\): label 9 is not valid'):
        small_trainer(tmp_path).fit(stray)
    with pytest.raises(convoy.RunError, match="iteration") as diverged:
        small_trainer(tmp_path).fit(small_frame(spark, [([float("nan")] * 36, 0)]))
    assert "restart" not in str(diverged.value)


def test_a_column_of_paths_is_told_to_be_no_images(spark, tmp_path, capsys):
    frame = spark.createDataFrame([("a.png", 0), ("b.png", 1)], "file string, label int")
    with pytest.raises(convoy.InputError):
        small_trainer(tmp_path, inputCol="file", numWorkers=1).fit(frame)
    assert "column 'file' holds text" in capsys.readouterr().err


def test_a_cancelled_job_leaves_no_process_and_no_file(spark, application, tmp_path):
    def fit():
        spark.sparkContext.setJobGroup("doomed", "")
        small_trainer(tmp_path, epochs=ENDLESS, out=tmp_path / "run").fit(small_frame(spark))

    with ThreadPoolExecutor(1) as thread:
        job = thread.submit(fit)
        wait_until(lambda: job.done() or has_checkpoint(tmp_path / "run"))
        engines, folders = ranks(), list(application.local_folder.rglob("blockmgr-*/convoy-*"))
        spark.sparkContext.cancelJobGroup("doomed")
        assert "cancelled" in str(job.exception(DEADLINE))
    assert len(engines) == len(folders) == 2
    wait_until(lambda: not any(map(is_alive, engines)) and not any(map(Path.exists, folders)))


@pytest.mark.parametrize(
    ("fault", "message"),
    [(signal.SIGKILL, r"^rank 1 on .* 137.*spark.executor.memoryOverhead"), (signal.SIGSTOP, "rank 1 on")],
    ids=["killed", "frozen"],
)
def test_a_rank_that_fails_is_named(spark, tmp_path, fault, message):
    trainer = small_trainer(tmp_path, epochs=ENDLESS, out=tmp_path / "run", maxRestarts=0, timeout=3)
    with ThreadPoolExecutor(1) as thread:
        job = thread.submit(trainer.fit, small_frame(spark))
        wait_until(lambda: job.done() or has_checkpoint(tmp_path / "run"))
        os.kill(find_rank(os.getpid(), 1), fault)
        with pytest.raises(convoy.RunError, match=message):
            job.result(DEADLINE)
    assert ranks() == []


def test_a_lost_executor_costs_only_the_time_since_the_last_checkpoint(spark, tmp_path, capsys):
    """It is that of rank 0, with the only run directory that the cluster has."""
    trainer = small_trainer(tmp_path, epochs=400, solverFields={"snapshot": 500})
    calm = trainer.fit(small_frame(spark))
    with ThreadPoolExecutor(1) as thread:
        job = thread.submit(trainer.setOut(tmp_path / "run").fit, small_frame(spark))
        wait_until(lambda: job.done() or has_checkpoint(tmp_path / "run"))
        engines = ranks()
        os.kill(executor_of(find_rank(os.getpid(), 0)), signal.SIGKILL)
        model = job.result(DEADLINE)
    assert re.search(r"was lost with its executor .* 137.*memoryOverhead", capsys.readouterr().err)
    assert model.summary.report["restarts"] >= 1
    assert 500 <= model.summary.report["first_iteration"] < 5000
    assert model.summary.history == calm.summary.history
    assert stored(model, tmp_path / "hit.safetensors") == stored(calm, tmp_path / "calm.safetensors")
    assert not any(map(is_alive, engines))


def test_any_command_runs_without_a_dataframe_and_over_tcp(spark):
    flags = ["--net=lenet", "--batch=4", "--steps=2", "--transport=tcp", "--network=lo"]
    report = run_job(spark, ["bench", *flags])
    assert (report["workers"], report["global_batch"], report["transport"]) == (2, 8, "tcp")
