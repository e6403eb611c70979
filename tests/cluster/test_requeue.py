"""examples/slurm/train.sbatch, on a real Slurm."""

import json
import re

from runner import ROOT, wait_until
from small_job import BATCH_NORM, DROPOUT, train, write_job

SCRIPT = ROOT / "examples/slurm/train.sbatch"


def submit(slurm, convoy, options, arguments):
    common = ["--parsable", "--ntasks=2", "--output=results", "--error=log"]
    words = ["env", f"CONVOY_PROGRAM={convoy.program}", "sbatch", *common, *options, SCRIPT, *arguments, "--json"]
    return slurm(*words, cwd=convoy.folder).strip()


def results_in(folder):
    file = folder / "results"
    return [json.loads(line) for line in file.read_text().split("\n")[:-1]] if file.exists() else []


def test_the_example_requeues_itself_to_the_end(convoy, slurm, tmp_path):
    write_job(tmp_path, middle=BATCH_NORM + DROPOUT)
    fields = {"max_iter": 2, "test_interval": 1}
    job = submit(slurm, convoy, [], [*train(**fields)[1:], "--time-limit", 0.001])
    wait_until(lambda: not slurm("squeue", "--noheader", "--jobs", job, "--states=PD,R,CG,RQ"))

    stops = [result["stopped"] and result["stopped"]["iteration"] for result in results_in(tmp_path)]
    assert stops == [1, 2, None], (tmp_path / "log").read_text()
    assert re.search("JobState=COMPLETED.*Restarts=2 ", slurm("scontrol", "--oneliner", "show", "job", job))
    convoy(*train("whole", **fields), "--workers", 2)
    for name in "model.safetensors", "best.safetensors", "metrics.jsonl":
        assert (tmp_path / "run" / name).read_bytes() == (tmp_path / "whole" / name).read_bytes()


def test_a_run_stops_before_slurm_ends_its_job(convoy, slurm, tmp_path):
    """Slurm's shortest limit is a minute, but the end of a running job can be moved nearer."""
    write_job(tmp_path)
    step = ["srun", "--mpi=pmi2", "--ntasks=2"]
    shorten = ["sh", "-c", 'scontrol update JobId="$SLURM_JOB_ID" EndTime=now+6 && exec "$@"', "sh"]
    under = [*slurm.prefix, "salloc", "--ntasks=2", "--time=10", *shorten, "env", "-u", "SLURM_JOB_END_TIME", *step]
    done = convoy.run(*train(max_iter=10**9), "--json", under=under)
    assert done.returncode == 75, done.stderr
    assert re.search("Slurm ends this job in [0-6] s", done.stderr)
    assert json.loads(done.stdout)["stopped"]["reason"] == "time-limit"
