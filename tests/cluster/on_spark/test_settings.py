"""Applications whose settings are in the way. Each needs a session of its own."""

import pytest
from frames import small_frame, small_trainer

import convoy
from convoy.spark import run_job


def test_dynamic_allocation_is_refused_by_name(application, tmp_path):
    spark = application.session({"spark.dynamicAllocation.enabled": "true"})
    with pytest.raises(convoy.InputError, match=r"spark\.dynamicAllocation\.enabled=false"):
        small_trainer(tmp_path).fit(small_frame(spark))


def test_executors_that_never_come_are_not_waited_for_for_long(application, tmp_path):
    settings = {"spark.dynamicAllocation.enabled": "false", "spark.cores.max": "1", "spark.convoy.slotTimeout": "1s"}
    spark = application.session(settings)
    with pytest.raises(convoy.RunError, match=r"2 workers .* after 1 s \(spark.convoy.slotTimeout\)"):
        small_trainer(tmp_path, numWorkers=2).fit(small_frame(spark))


def test_a_tasks_gpus_are_passed_on(application, tmp_path):
    script = tmp_path / "gpus.sh"
    script.write_text("""#!/bin/sh\necho '{"name": "gpu", "addresses": ["3"]}'\n""")
    script.chmod(0o755)
    settings = {f"spark.{whose}.resource.gpu.amount": "1" for whose in ("worker", "executor", "task")}
    settings |= {"spark.worker.resource.gpu.discoveryScript": str(script), "spark.cores.max": "1"}
    spark = application.session(
        settings | {"spark.dynamicAllocation.enabled": "false", "spark.convoy.slotTimeout": "5m"}
    )
    with pytest.raises(convoy.InputError, match="--device gpu: this build has no GPU back end"):
        run_job(spark, ["bench", "--net=lenet"], workers=1)
