"""Sixty-four ranks on a few cores match one rank, and what a rank holds grows no faster than their number."""

import re
from pathlib import Path

import pytest

from processes import open_files
from runner import DEADLINE, parse, wait_until
from small_job import AUGMENTATION, BATCH_NORM, DROPOUT, assert_close, edit, metrics, train, write_job

FIELDS = {"sync_batch_norm": True, "type": "LARS", "trust_coefficient": 0.1, "warmup_iter": 2, "label_smoothing": 0.1}
BATCH = ("--global-batch", 100)  # Of 64 ranks, some get two samples and some one. Most get none in a test.
PATIENCE = ("--timeout", DEADLINE, "--time-limit", DEADLINE, "--max-restarts", 0)
SLACK = {"memory_mb": 4, "sockets": 4}


def footprint(pid: int) -> dict[str, float]:
    peak = re.search(r"VmHWM:\s*(\d+) kB", Path(f"/proc/{pid}/status").read_text())
    return {"memory_mb": int(peak[1]) / 1024, "sockets": sum(file.startswith("socket:") for file in open_files(pid))}


@pytest.mark.parametrize(("transport", "in_use"), [("auto", "shm"), ("tcp", "tcp")])
def test_sixty_four_ranks(convoy, tmp_path, make_hosts, transport, in_use):
    hosts = make_hosts(1)  # A network of its own, in which to open ports.
    write_job(tmp_path, middle=BATCH_NORM + DROPOUT, transform=AUGMENTATION, ignore_label=1)
    edit(tmp_path / "net.prototxt", "kernel_size: 3", "kernel_size: 3 bias_term: false")  # Its gradient is only noise.

    def run(ranks):
        """Trains, tests and saves, and then stops. Returns the most that any rank held, and the iterations made."""
        job = [*train(f"on{ranks}", **FIELDS, max_iter=10**9, snapshot=5), *BATCH, *PATIENCE, "--workers", ranks]
        with convoy.started(*job, "--transport", transport, "--json", under=hosts[0].prefix) as process:
            wait_until(lambda: any(tmp_path.glob(f"on{ranks}/checkpoints/step-*.json")) or process.poll() is not None)
            assert process.poll() is None, process.stderr.read()
            footprints = [footprint(hosts.rank(rank)) for rank in range(ranks)]
            process.terminate()
            output, errors = process.communicate(timeout=DEADLINE)
        assert process.returncode == 75, errors
        result = parse(output)
        assert (result["workers"], result["transport"]) == (ranks, in_use)
        return {key: max(each[key] for each in footprints) for key in SLACK}, result["stopped"]["iteration"]

    (few, _), (more, _), (most, iterations) = run(4), run(16), run(64)
    print(f"{in_use}: {few} on 4 ranks, {more} on 16, {most} on 64")
    for key, slack in SLACK.items():
        assert more[key] <= 4 * few[key], key
        assert most[key] <= 4 * more[key], key
        # What every rank needs anyway would hide a square. The second step adds four times the ranks of the first.
        assert most[key] - more[key] <= 4 * max(more[key] - few[key], 0) + slack, key

    # With nothing left to do, a run only writes its model.
    assert convoy(*train("on64", **FIELDS, max_iter=iterations), *BATCH)["first_iteration"] == iterations
    convoy(*train("on1", **FIELDS, max_iter=iterations), *BATCH)
    assert_close(tmp_path / "on64", tmp_path / "on1")
    many, one = ([line["test"] for line in metrics(tmp_path / name) if "test" in line] for name in ("on64", "on1"))
    assert many[1] == pytest.approx(one[1], rel=1e-4)  # After four iterations.
