"""Ranks that each hold only their own rows, started as Spark's tasks start them. Threads stand in for the tasks."""

import socket
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest

import convoy
from arrays import png, read
from convoy.spark.hub import Hub
from convoy.spark.link import Address, Closed, Link
from convoy.spark.spool import TABLE_COLUMN, Table
from convoy.spark.task import Plan, Shipped, run_task
from convoy.spark.verdict import judge
from small_job import assert_close, expected_scores


def start_hub(size, log=print):
    files = {name: Path(name).absolute() for name in ("solver.prototxt", "net.prototxt")}
    Path("run").mkdir(exist_ok=True)
    return Hub(size, ("127.0.0.1", 0), "127.0.0.1", files, Path("run").absolute(), log)


def train(*flags, data, val=(), share_bytes=0, log=print):
    """Takes a pair of samples and labels for each rank."""
    given = {"--data": data} | ({"--val": val} if val else {})
    tables = [Table(index, ["data", "label"], [share_bytes] * len(data)) for index in range(len(given))]
    arguments = ["train", Shipped(["solver.prototxt"]), "--threads=1", *flags]
    arguments += [word for pair in zip(given, tables, strict=True) for word in pair]

    def batches(rank):
        for table, shares in zip(tables, given.values(), strict=True):
            columns = {table.carried_name(i): np.asarray(part, object).tolist() for i, part in enumerate(shares[rank])}
            yield pa.record_batch(columns | {TABLE_COLUMN: np.full(len(shares[rank][1]), table.index)})

    hub = start_hub(len(data), log)
    plan = Plan(hub.address, len(data), arguments, mirror=str(Path("run").absolute()))
    with ThreadPoolExecutor(len(data)) as threads:
        list(threads.map(lambda rank: run_task(plan, rank, batches=batches(rank)), range(len(data))))
    hub.close(patience=10)
    assert hub.failure is None
    return judge(hub.endings)


def split(name, *cuts):
    return list(zip(*(np.split(part, cuts) for part in read(name)), strict=True))


def test_shares_train_as_the_whole_does():
    """Rank r takes rows 5r to 5r + 4 of each ten, as it would of one file."""
    images, labels = read("train.h5")
    owners = np.arange(50) // 5 % 2
    shares = [(images[owners == rank], labels[owners == rank]) for rank in range(2)]
    report = train("--batch=5", "--shuffle=none", data=shares, val=split("test.h5", 9))
    convoy.train("solver.prototxt", batch=10, shuffle="none", threads=1, out="whole")
    assert_close(Path("run"), Path("whole"))
    assert (report["workers"], report["out"]) == (2, str(Path("run").absolute()))


def test_uneven_and_empty_shares_are_tested_once_and_other_ranks_resume():
    report = train(data=split("train.h5", 1, 45), val=split("test.h5", 0, 22))
    assert report["test"] == pytest.approx(expected_scores(Path("run"), Path("test.h5")), rel=1e-5)

    longer = ["--set=max_iter=40", "--set=snapshot=4"]
    report = train(*longer, data=split("train.h5", 20)[::-1], val=split("test.h5", 23))
    assert (report["first_iteration"], report["iterations"]) == (12, 40)
    assert sorted(path.name for path in Path("run/checkpoints").glob("*.json")) == [
        f"step-{step:09}.json" for step in (32, 36, 40)
    ]

    changed = split("train.h5", 20)
    changed[1][0][7, 0, 0, 0] += 1
    with pytest.raises(convoy.InputError, match="data"):
        train(*longer, data=changed, val=split("test.h5", 23))


@pytest.mark.parametrize("names", [["cat", "ant", "dog", "bee"], [0, 1, 2, 3]])
def test_ranks_agree_on_classes_that_each_has_only_some_of(names):
    images, labels = read("train.h5")
    named = np.array(names)[labels]
    shares = [(images[chosen], named[chosen]) for chosen in (labels < 2, labels >= 2)]
    Path("net.prototxt").write_text(Path("net.prototxt").read_text().replace("num_output: 4", "num_output: 2"))
    train("--task=classes", "--class-weights=balanced", "--epochs=40", data=shares)
    with convoy.load("run", threads=1) as model:
        assert np.array(sorted(names))[model.score(images).classes].tolist() == named.tolist()


def test_a_damaged_image_is_replaced_from_the_ranks_own_share():
    files = [png(np.full((6, 6), level, "u1")) for level in range(4)]
    lines = []
    report = train("--skip-bad=1", data=[(files, range(4)), ([files[0], b"text"], [0, 1])], log=lines.append)
    assert report["skipped"] == 1
    assert any('skipping DataFrame: row 1, column "data": it is neither' in line for line in lines)


def test_shares_that_cannot_be_trained_on_are_named():
    first, second = split("train.h5", 25)
    with pytest.raises(
        convoy.InputError, match=r"shape \[1, 6, 6\] on rank 0, but arrays of shape \[1, 6, 5\] on rank 1"
    ):
        train(data=[first, (second[0][..., 1:], second[1])])
    with pytest.raises(convoy.InputError, match="rank 1 has none of the 50 samples"):
        train(data=split("train.h5", 50))
    with pytest.raises(convoy.InputError, match="--shuffle global needs all rows on every rank"):
        train("--shuffle=global", data=[first, second])
    with pytest.raises(convoy.RunError, match=r"rows of 2 rank\(s\) need 4294967296 MiB .* spark.local.dir"):
        train(data=[first, second], share_bytes=1 << 50)
    with pytest.raises(convoy.InputError, match="only train takes data in shares"):
        convoy.run_command(["test", "--model", "net.prototxt", "--data", "share:train.h5"])


def test_the_driver_admits_only_its_own_tasks():
    hub = start_hub(1)
    stranger = Link.connect(Address(hub.address.host, hub.address.port, "wrong"), 0, "task")
    with pytest.raises(Closed):
        stranger.receive()
    stranger.close()
    with socket.create_connection((hub.address.host, hub.address.port)):  # One that says nothing holds nobody up.
        hub.close()
    assert (hub.endings, hub.failure) == ([], None)
    with pytest.raises(convoy.RunError, match=r"cannot reach the driver .* spark.convoy.driver.port"):
        Link.connect(hub.address, 0, "task")
