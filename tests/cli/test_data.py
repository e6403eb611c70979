"""The example, and the same samples in every format, through the whole program."""

import gzip
import os
import subprocess
import sys
from pathlib import Path

import h5py
import numpy as np
import pytest
from safetensors.numpy import load_file

from runner import ROOT, Convoy
from small_job import write_data, write_job
from spark_files import fashion

EXAMPLE = ROOT / "examples/fashion-mnist"
SOLVER = EXAMPLE / "solver.prototxt"
WHOLE_DATA_SET = Path("/usr/share/datasets/fashion-mnist")


def run_script(name: str, *arguments: Path) -> None:
    subprocess.run([sys.executable, "-B", EXAMPLE / name, *arguments], check=True)


def test_the_example_is_small_and_balanced() -> None:
    assert sum(path.stat().st_size for path in EXAMPLE.rglob("*") if path.is_file()) < 4_000_000
    assert np.bincount(fashion("train")[1]).tolist() == [780] * 10
    assert np.bincount(fashion("t10k")[1]).tolist() == [100] * 10


@pytest.mark.skipif(not WHOLE_DATA_SET.is_dir(), reason=f"{WHOLE_DATA_SET} is absent")
def test_the_script_makes_the_slice(tmp_path: Path) -> None:
    run_script("make_slice.py", WHOLE_DATA_SET, tmp_path)
    files = sorted((EXAMPLE / "data").glob("*.gz"))
    assert len(files) == 4
    for path in files:
        assert gzip.decompress((tmp_path / path.name).read_bytes()) == gzip.decompress(path.read_bytes())


def test_the_example_learns_on_two_ranks(convoy: Convoy) -> None:
    assert convoy("train", SOLVER, "--workers", 2)["test"]["accuracy"] >= 0.86


def test_every_format_trains_the_same_model(convoy: Convoy, tmp_path: Path) -> None:
    images, labels = fashion("train")
    run_script("make_lmdb.py", EXAMPLE / "data", tmp_path)
    np.save(tmp_path / "x.npy", images)
    np.save(tmp_path / "y.npy", labels.astype(np.int64))
    for name, rows, compression in (("a.h5", slice(3000), "gzip"), ("b.h5", slice(3000, None), None)):
        with h5py.File(tmp_path / name, "w") as file:
            file.create_dataset("data", data=images[rows, None], compression=compression)
            file.create_dataset("label", data=labels[rows, None].astype(np.float32))
    (tmp_path / "list.txt").write_text("a.h5\nb.h5\n")

    def train(out: str, *arguments: object) -> dict[str, bytes]:
        convoy("train", SOLVER, "--set", "max_iter=3", "--set", "test_iter=1", "--out", out, *arguments)
        return {name: array.tobytes() for name, array in load_file(tmp_path / out / "model.safetensors").items()}

    from_idx = train("idx")
    for number, source in enumerate(["train_lmdb", "x.npy,y.npy", "list.txt", "train_lmdb,y.npy"]):
        assert train(f"run{number}", "--data", source) == from_idx, source
    assert train("unshuffled", "--shuffle", "none") != from_idx


def test_bad_data_are_named(convoy: Convoy, tmp_path: Path) -> None:
    images, labels = fashion("t10k")
    np.save(tmp_path / "x.npy", images)
    np.save(tmp_path / "y.npy", labels + 1)
    message = convoy.fails("train", SOLVER, "--data", "x.npy,y.npy", "--shuffle", "none")
    assert message.startswith("y.npy: row 0: label 10 is not valid")
    assert "1-based" in message
    assert message in convoy("check", SOLVER, "--data", "x.npy,y.npy", status=2)["problems"]

    (tmp_path / "cut.npy").write_bytes((tmp_path / "x.npy").read_bytes()[:-1])
    assert "cut.npy: is cut short" in convoy.fails("train", SOLVER, "--data", "cut.npy,y.npy")
    assert "gs:// is not supported" in convoy.fails("train", SOLVER, "--data", "gs://bucket/data")


def test_data_on_a_slow_mount_are_staged(convoy: Convoy, tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    write_job(tmp_path / "mount")
    job = ["train", "mount/solver.prototxt", "--threads", 1]
    monkeypatch.setenv("CONVOY_STAGE_DIR", str(tmp_path / "stage"))
    expected = convoy(*job)["test"]
    monkeypatch.setenv("CONVOY_STAGE_PATHS", f"{tmp_path}/mo:/elsewhere")
    convoy(*job)
    assert not list(tmp_path.glob("stage/*/*-0"))

    monkeypatch.setenv("CONVOY_STAGE_PATHS", f"/elsewhere:{tmp_path}/mount")
    assert convoy(*job)["test"] == expected
    staged = {file.read_bytes() for file in tmp_path.glob("stage/*/*-0")}
    assert staged == {file.read_bytes() for file in tmp_path.glob("mount/*.h5")}

    # Only the copy can give the old result once the file is spoilt behind the cache's back.
    file = tmp_path / "mount/test.h5"
    before = file.stat()
    file.write_bytes(bytes(before.st_size))
    assert "no known format" in convoy.fails(*job)
    os.utime(file, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert convoy(*job)["test"] == expected

    monkeypatch.setenv("CONVOY_STAGE_SIZE", "lots")
    assert "CONVOY_STAGE_SIZE" in convoy.fails(*job)


def test_only_committed_files_are_shards(convoy: Convoy, tmp_path: Path) -> None:
    folder = tmp_path / "shards"
    folder.mkdir()
    for name in "0.h5", "1.h5.convoy-0123abcd":
        write_data(folder / name, rows=5, seed=0)
    for data in "shards", "shards/*":
        assert convoy("data", "inspect", data)["samples"] == 5
    for name, cause in {"_delta_log": "Delta table", ".hoodie": "Hudi table", "_temporary": "no _SUCCESS"}.items():
        (folder / name).mkdir()
        assert cause in convoy.fails("data", "inspect", "shards")
        (folder / name).rmdir()
