"""convoy_on_spark.py under spark-submit: on YARN from the archive, and in local mode for the other flags."""

import json
import os
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq
import pytest

from data_files import encoded
from hadoop import Hadoop, java_home, prefix
from packages import spark_home, write_sequence_files
from runner import DEADLINE, ROOT, Convoy
from spark_files import fashion, write_fashion_job

QUICK_JVM = "-XX:+UseSerialGC -XX:TieredStopAtLevel=1"
# One JVM serves all of a test's commands.
MANY_COMMANDS = """
import json, sys
from convoy.caffe_on_spark import main
statuses = [main(words.split()) for words in sys.argv[1:]]
print(json.dumps(statuses))
"""


@pytest.fixture(scope="module")
def data(tmp_path_factory: pytest.TempPathFactory) -> Path:
    """train/ has raw pixels in compressed blocks, and test/ has PNG files."""
    folder = tmp_path_factory.mktemp("fashion")
    lines = []
    for row, (image, label) in enumerate(zip(*fashion("train"), strict=True)):
        if row % 3000 == 0:
            lines.append(("file", folder / f"train/part-{row // 3000:05}", "BLOCK", "Snappy", 100_000))
        lines.append(("pair", image.tobytes(), row, label, 1, 28, 28, False))
    lines.append(("file", folder / "test/part-00000", "NONE", "Default", 0))
    lines += [
        ("pair", encoded(image), f"{row}.png", label)
        for row, (image, label) in enumerate(zip(*fashion("t10k"), strict=True))
    ]
    write_sequence_files(folder, lines)
    return folder


def spark_submit(folder: Path, settings: dict[str, object], *words: object, **env: object) -> subprocess.Popen:
    settings = {
        "spark.ui.enabled": "false",
        "spark.driver.memory": "512m",
        "spark.driver.extraJavaOptions": QUICK_JVM,
    } | settings
    options = [word for name, value in settings.items() for word in ("--conf", f"{name}={value}")]
    env = {
        "JAVA_HOME": java_home(),
        "SPARK_HOME": spark_home(),
        "SPARK_LOCAL_IP": "127.0.0.1",
        "SPARK_SUBMIT_OPTS": QUICK_JVM,
    } | env
    with (folder / "out").open("w") as out, (folder / "log").open("w") as log:
        command = ["timeout", DEADLINE, spark_home() / "bin/spark-submit", *options, *words]
        return subprocess.Popen(
            list(map(str, command)),
            cwd=folder,
            env=os.environ | {k: str(v) for k, v in env.items()},
            stdout=out,
            stderr=log,
        )


def files_in_use(containers: Path) -> dict[int, set[str]]:
    """What each process of a container but the JVMs has mapped: its program and its libraries."""
    found = {}
    for process in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            if (process / "cwd").readlink().is_relative_to(containers) and (process / "exe").readlink().name != "java":
                lines = (process / "maps").read_text().splitlines()
                found[int(process.name)] = {line[line.index("/") :] for line in lines if "/" in line}
    return found


def test_the_example_on_yarn_from_hdfs_to_hdfs(
    convoy: Convoy, yarn: Hadoop, dist: Path, data: Path, tmp_path: Path
) -> None:
    yarn.shell("-mkdir", "/example")
    yarn.shell("-put", data / "train", data / "test", "/example")
    write_fashion_job(tmp_path, "replaced", "hdfs:///example/test", 150)
    settings = {
        "spark.pyspark.python": "./convoy/bin/python",
        # The rest only makes the job small, quick and local.
        "spark.yarn.jars": f"local:{spark_home()}/jars/*",
        "spark.yarn.maxAppAttempts": 1,
        "spark.yarn.report.interval": "200ms",
        "spark.yarn.appMasterEnv.SPARK_LOCAL_IP": "127.0.0.1",
        "spark.executorEnv.SPARK_LOCAL_IP": "127.0.0.1",
        "spark.executor.memory": "512m",
        "spark.executor.extraJavaOptions": QUICK_JVM,
    }
    words = f"""--master yarn --deploy-mode cluster --num-executors 2 --archives {dist}/convoy.tar.gz#convoy
        --files solver.prototxt,net.prototxt {ROOT}/convoy_on_spark.py -conf solver.prototxt -devices 1
        -input hdfs:///example/train -model hdfs:///example/model.caffemodel"""
    used: set[str] = set()
    with spark_submit(tmp_path, settings, *words.split(), **yarn.env) as client:
        while client.poll() is None:
            used = used.union(*files_in_use(yarn.folder / "yarn").values())
            with suppress(subprocess.TimeoutExpired):
                client.wait(0.25)
    logs = [tmp_path / "log", *sorted(yarn.folder.glob("yarn/logs/*/*/std*"))]
    assert client.returncode == 0, "\n".join(f"{log}:\n{log.read_text()[-3000:]}" for log in logs)

    ours = {file for file in used if "python" in file or "convoy" in file or Path(file).is_relative_to(prefix().parent)}
    assert {"python", "convoy", "libconvoy_mpi.so"} <= {Path(file).name for file in ours}
    assert [file for file in ours if "/convoy.tar.gz/" not in file and not file.startswith("/dev/shm/")] == []

    yarn.shell("-test", "-f", "/example/fashion_iter_75.solverstate")
    yarn.shell("-get", "/example/model.caffemodel", tmp_path)
    write_fashion_job(tmp_path, data / "train", data / "test", 150)
    local = convoy("train", "solver.prototxt", "--workers", 2)["test"]["accuracy"]
    accuracy = convoy("test", "solver.prototxt", "--weights", "model.caffemodel")["test"]["accuracy"]
    assert accuracy > 0.75
    assert accuracy == pytest.approx(local, abs=0.025)  # Remote data are shuffled in another way.


def test_without_spark_it_says_how_to_run_it() -> None:
    command = [sys.executable, "-IS", ROOT / "convoy_on_spark.py", "-help"]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert done.returncode == 2
    assert "run `spark-submit convoy_on_spark.py" in done.stderr


def test_the_other_flags(convoy: Convoy, data: Path, tmp_path: Path) -> None:
    write_fashion_job(tmp_path, data / "train", data / "test", 20)
    (tmp_path / "many.py").write_text(MANY_COMMANDS)
    commands = {
        "-train -test -devices 2 -output results.txt -resize -model file:models/a.model": 0,
        "-clusterSize 2 -snapshot models/fashion_iter_10.solverstate -weights x -resize -model b.model": 0,
        "-features pool3,accuracy -label label -output json -model b.model": 0,
        f"-features scores -outputFormat parquet -output parquet -input {data}/train/part-00002 -model b.model": 0,
        "-weights b.model --set max_iter=1 --set base_lr=0 -persistent -lmdb_partitions 4 -model tuned/c.model": 0,
        "-features scores -output json -model d.model": 2,
        "-test -model absent.model": 2,
        "--set net=forgotten -model e.model": 2,
    }
    words = ["--master", "local[2]", "many.py", *(f"-conf solver.prototxt {command}" for command in commands)]
    env = {"PYTHONPATH": ROOT / "python", "PYSPARK_PYTHON": prefix() / "bin/python", "CONVOY_PROGRAM": convoy.program}
    spark_submit(tmp_path, {}, *words, **env).wait()
    out = (tmp_path / "out").read_text()
    assert out.endswith(f"{json.dumps(list(commands.values()))}\n"), out
    for text in (
        "-persistent has no effect",
        "-lmdb_partitions has no effect",
        "-weights has no effect",
        "json exists already",
        "absent.model",
        "--files puts the net",
    ):
        assert text in out

    # Two devices are two ranks, each with the net's batch; and a snapshot resumes to the same model.
    convoy("train", "solver.prototxt", "--workers", 2, "--threads", 1, "--out", "local")
    assert (tmp_path / "models/a.model").read_bytes() == (tmp_path / "local/model.caffemodel").read_bytes()
    scores = convoy("test", "solver.prototxt", "--weights", "models/a.model")["test"]
    assert convoy("test", "solver.prototxt", "--weights", "b.model")["test"] == pytest.approx(scores, rel=1e-5)
    results = dict(line.split(": ") for line in (tmp_path / "results.txt").read_text().splitlines())
    assert len(list(map(float, results.pop("each").split(",")))) == 10
    assert {name: float(value) for name, value in results.items()} == pytest.approx(scores, rel=1e-5)

    tuned = convoy("test", "solver.prototxt", "--weights", "tuned/c.model")["test"]
    assert tuned["accuracy"] == pytest.approx(scores["accuracy"], abs=0.1)  # Only BatchNorm's statistics have moved.
    assert scores["accuracy"] > 0.4

    convoy("predict", "solver.prototxt", "--weights", "b.model", "--features", "pool3", "--output", "pool3.npy")
    rows = [json.loads(line) for part in sorted(tmp_path.glob("json/part-*")) for line in part.read_text().splitlines()]
    assert list(rows[0]) == ["SampleID", "pool3", "accuracy", "label"]
    assert [(row["SampleID"], row["label"]) for row in rows] == [
        (f"{i}.png", [y]) for i, y in enumerate(fashion("t10k")[1])
    ]
    np.testing.assert_allclose(
        [row["pool3"] for row in rows], np.load(tmp_path / "pool3.npy").reshape(1000, -1), atol=1e-4
    )
    assert rows[0]["accuracy"] == pytest.approx([scores["accuracy"]])

    table = pq.read_table(next(tmp_path.glob("parquet/part-*")))
    assert table["SampleID"].to_pylist() == [str(row) for row in range(6000, 7800)]
    assert (str(table["scores"].type.value_type), len(table["scores"][0])) == ("float", 10)
    assert not list(tmp_path.glob("*.parquet"))
