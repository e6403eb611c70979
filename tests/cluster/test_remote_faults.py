"""The cache, and transfers that fail or are killed."""

import itertools
import re
import signal

import h5py
import numpy as np
import pytest

from runner import DEADLINE, wait_until

BLOCK = 4 << 20
NET = """
layer { name: "in" type: "Data" top: "data" top: "label" data_param { batch_size: 4 } }
layer { name: "score" type: "InnerProduct" bottom: "data" top: "score" inner_product_param { num_output: 2 } }
layer { name: "loss" type: "SoftmaxWithLoss" bottom: "score" bottom: "label" top: "loss" }
"""


def write_rows(folder, rows=40, seed=0):
    """Rows of 256 KiB: forty fill two and a half blocks."""
    random = np.random.default_rng(seed)
    np.save(folder / "x.npy", random.normal(size=(rows, 1, 256, 256)).astype("f4"))
    np.save(folder / "y.npy", random.integers(2, size=rows))
    (folder / "net.prototxt").write_text(NET)
    (folder / "solver.prototxt").write_text('net: "net.prototxt" base_lr: 1e-5 lr_policy: "fixed"')


def train(x, epochs=1):
    return [
        "train",
        "solver.prototxt",
        "--data",
        f"{x},y.npy",
        "--epochs",
        epochs,
        "--shuffle",
        "shard",
        "--threads",
        1,
    ]


def blocks(stage):
    return [file for file in stage.glob("*/*") if file.name != "ledger"]


def kill_at(convoy, arguments, proxy, wanted, number, stalls=1):
    """Stalls the wanted requests from that number on, and kills the job when so many are stalled."""
    seen = []

    def rule(request):
        if not wanted(request):
            return None
        seen.append(request)
        return "stall" if len(seen) >= number else None

    proxy.rule = rule
    with convoy.started(*arguments) as job:
        wait_until(lambda: len(seen) >= number + stalls - 1 or job.poll() is not None)
        job.kill()
        assert job.wait(DEADLINE) == -signal.SIGKILL, job.stderr.read()
    proxy.rule = lambda _: None


def test_later_epochs_ranks_and_jobs_read_nothing_from_hdfs(convoy, in_hdfs, tmp_path, stage):
    """By the NameNodes' own audit log, where a read is two opens: its own, and the DataNode's."""
    write_rows(tmp_path)
    (tmp_path / "files").mkdir()
    for row in range(8):
        np.save(tmp_path / f"files/{row}.npy", np.full((1, 4, 4), row, "f4"))
    np.save(tmp_path / "eight.npy", np.arange(8) % 2)
    in_hdfs.put(tmp_path / "x.npy")
    in_hdfs.put(tmp_path / "files")

    def asked(*arguments):
        before = len(in_hdfs.server.audit())
        convoy(*arguments)
        return [entry["cmd"] for entry in in_hdfs.server.audit()[before:] if in_hdfs.key in entry["src"]]

    assert asked(*train(f"{in_hdfs.uri}/x.npy", epochs=3), "--workers", 2).count("open") == 2 * 3
    files = ["train", "solver.prototxt", "--data", f"{in_hdfs.uri}/files,eight.npy", "--epochs"]
    assert asked(*files, 3).count("open") == 2 * 8
    one_epoch = asked(*files, 1)
    assert "open" not in one_epoch
    assert asked(*files, 5) == one_epoch
    assert len(blocks(stage)) == 11
    in_hdfs.put(tmp_path / "files")  # Of the same names and sizes.
    assert asked(*files, 1).count("open") == 2 * 8
    assert not any(path.stat().st_mode & 0o077 for path in stage.rglob("*"))


@pytest.mark.parametrize("remote", ["in_s3"], indirect=True)
def test_the_cache_follows_versions_and_keeps_its_size(convoy, remote, proxy, tmp_path, stage, monkeypatch):
    x = remote.through(proxy, monkeypatch) + "/x.npy"
    for seed, size, reads in (0, "11M", range(3, 4)), (1, "11M", range(3, 4)), (2, "5M", range(30, 200)):
        write_rows(tmp_path, seed=seed)
        remote.put(tmp_path / "x.npy")
        monkeypatch.setenv("CONVOY_STAGE_SIZE", size)
        proxy.log.clear()
        assert convoy(*train(x, epochs=2))["loss"] == convoy(*train("x.npy", epochs=2))["loss"]
        assert sum(request.reads for request in proxy.log) in reads
        assert 0 < sum(file.stat().st_size for file in blocks(stage)) <= int(size[:-1]) << 20


def test_passing_faults_change_nothing(convoy, remote, proxy, tmp_path, monkeypatch):
    """Each kind of request meets each fault that it can, before it gets through. The output takes two parts in S3."""
    write_rows(tmp_path, rows=68 if remote.uri.startswith("s3") else 20)
    remote.put(tmp_path / "x.npy")
    uri = remote.through(proxy, monkeypatch)
    faults = {}

    def rule(request):
        kind = (
            request.method,
            request.to_data_node,
            re.findall(r"op=\w+|list-type|partNumber|uploadId|uploads", request.path),
        )
        more = ["cut", "shorten"] if request.reads else ["halve"] if len(request.body) > BLOCK else []
        return next(faults.setdefault(str(kind), iter(["busy", "drop", *more, "lose"])), None)

    proxy.rule = rule
    convoy("data", "convert", f"{uri}/x.npy", "--output", f"{uri}/out.tar")
    convoy("data", "convert", "x.npy", "--output", "out.tar")
    assert remote.read("out.tar") == (tmp_path / "out.tar").read_bytes()
    assert remote.names() == ["out.tar", "x.npy"]
    assert len(faults) >= 6


def test_a_file_that_changes_ends_the_run(convoy, remote, proxy, tmp_path, monkeypatch):
    write_rows(tmp_path)
    remote.put(tmp_path / "x.npy")
    write_rows(tmp_path, seed=1)
    x = remote.through(proxy, monkeypatch) + "/x.npy"
    reads = itertools.count(1)
    proxy.rule = lambda request: remote.put(tmp_path / "x.npy") if request.reads and next(reads) == 2 else None
    assert f"{x}: was changed" in convoy.fails(*train(x), "--skip-bad", 100, status=1)


@pytest.mark.parametrize(("name", "fault"), [("x.parquet", "drop"), ("x.h5", "busy"), ("x.npy", "stall")])
@pytest.mark.parametrize("remote", ["in_s3"], indirect=True)
def test_a_lost_server_is_not_taken_for_bad_data(convoy, remote, proxy, tmp_path, monkeypatch, name, fault):
    write_rows(tmp_path)
    convoy("data", "convert", "x.npy", "--output", "x.parquet")
    with h5py.File(tmp_path / "x.h5", "w") as file:
        file.create_dataset("data", data=np.load(tmp_path / "x.npy"), chunks=(2, 1, 128, 128))
    remote.put(tmp_path / name)
    x = f"{remote.through(proxy, monkeypatch)}/{name}"
    monkeypatch.setenv("CONVOY_REMOTE_TIMEOUT", "0.2")
    first = iter([fault])
    proxy.rule = lambda request: next(first, "drop") if request.range.startswith(f"bytes={BLOCK}-") else None
    assert f"{x}: gave up after" in convoy.fails(*train(x), "--skip-bad", 100, status=1)


def test_a_kill_during_staging_leaves_nothing_that_misleads(convoy, remote, proxy, tmp_path, stage, monkeypatch):
    write_rows(tmp_path)
    remote.put(tmp_path / "x.npy")
    x = remote.through(proxy, monkeypatch) + "/x.npy"
    kill_at(convoy, train(x), proxy, lambda request: request.reads, 2, stalls=2)
    # The job had one thread to read with, so the other block was being fetched in the background.
    assert sorted(file.suffix for file in blocks(stage)) == ["", ".part", ".part"]
    assert convoy(*train(x))["loss"] == convoy(*train("x.npy"))["loss"]
    assert [file.suffix for file in blocks(stage)] == [""] * 3


def test_a_kill_during_an_upload_leaves_nothing_that_misleads(convoy, remote, proxy, tmp_path, monkeypatch):
    write_rows(tmp_path, rows=68)
    uri = remote.through(proxy, monkeypatch)
    convert = ["data", "convert", "x.npy", "--output"]

    def follows_bytes(_):
        return any(len(earlier.body) > BLOCK for earlier in proxy.log[:-1])

    kill_at(convoy, [*convert, f"{uri}/one.tar"], proxy, follows_bytes, 1)
    assert all(name.startswith(".one.tar.convoy-") for name in remote.names())
    kill_at(convoy, [*convert, f"{uri}/two.tar", "--shards", 2], proxy, lambda request: len(request.body) > BLOCK, 2)
    assert "part-00000.tar" in remote.names("two.tar")
    for data in "two.tar", "two.tar/*.tar":
        assert "still being written" in convoy.fails("data", "inspect", f"{uri}/{data}")
