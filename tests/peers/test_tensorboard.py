"""The event file, as TensorBoard's own reader sees it."""

import json

import pytest

from small_job import metrics, train, write_job

READ = """
import json, sys
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator
run = EventAccumulator(sys.argv[1], purge_orphaned_data=False).Reload()
print(json.dumps({tag: [(one.step, one.value) for one in run.Scalars(tag)] for tag in run.Tags()["scalars"]}))
"""


def test_scalars_are_those_of_the_log_once_each_after_a_crash(convoy, peer, tmp_path):
    write_job(tmp_path)
    run = tmp_path / "run"
    fields = {"snapshot": 100, "display": 50, "test_interval": 100}
    convoy(*train(max_iter=300, **fields))
    for file in run.glob("checkpoints/*300.*"):
        file.unlink()
    (events,) = run.glob("events.out.tfevents.*")
    events.write_bytes(events.read_bytes()[:-7])
    assert convoy(*train(max_iter=400, **fields))["first_iteration"] == 200

    expected = {}
    for line in metrics(run):
        scalars = {name: line[name] for name in ("loss", "rate") if name in line}
        scalars |= {
            f"{group}/{name}": value
            for group in ("train", "test", "metrics")
            for name, value in line.get(group, {}).items()
        }
        for tag, value in scalars.items():
            expected.setdefault(tag, []).append([line["iteration"], pytest.approx(value)])
    assert [step for step, _ in expected["metrics/f1"]] == [0, 100, 200, 300, 400]
    assert json.loads(peer("-c", READ, run)) == expected
