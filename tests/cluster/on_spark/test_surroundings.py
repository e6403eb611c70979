"""What the engine learns from Spark: Hadoop's settings, a folder for its cache, and the number of workers."""

import threading
import time
from http.server import BaseHTTPRequestHandler, HTTPServer
from types import SimpleNamespace

import pytest

import convoy
from convoy.spark import Model, hadoop, run_job, slots
from convoy.spark.task import stage_folder


@pytest.fixture
def refusing_s3():
    """Its address, and who signed each request."""
    signers = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            signers.append(self.headers["Authorization"])
            self.send_error(403)

        do_HEAD = do_GET  # noqa: N815

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever).start()
        yield f"http://127.0.0.1:{server.server_port}", signers
        server.shutdown()


def test_sparks_keys_reach_the_engine_in_tasks_and_on_the_driver(spark, refusing_s3):
    endpoint, signers = refusing_s3
    given = {"endpoint": endpoint, "access.key": "SPARKSKEY", "secret.key": 'hush<&"'}
    given = {f"fs.s3a.bucket.private.{name}": value for name, value in given.items()}
    for name, value in given.items():
        spark.sparkContext._jsc.hadoopConfiguration().set(name, value)
    settings = hadoop.settings_of(spark.sparkContext)
    assert given.items() <= settings.items()
    assert "fs.defaultFS" in settings  # From spark.hadoop.fs.defaultFS.
    assert not settings.keys() & {"fs.s3a.path.style.access", "fs.s3a.endpoint"}  # Nobody has set these.

    uri = "s3://private/net.prototxt"
    for read in (lambda: run_job(spark, ["bench", f"--net={uri}"], workers=1), lambda: Model.of(uri)):
        signers.clear()
        with pytest.raises(convoy.InputError, match="private") as refusal:
            read()
        assert "Credential=SPARKSKEY/" in signers[0]
        assert "hush" not in str(refusal.value)


def test_settings_are_private_and_add_to_the_hosts(refusing_s3, tmp_path, monkeypatch):
    endpoint, signers = refusing_s3
    prefix = "fs.s3a.bucket.private."
    own = hadoop.configure({f"{prefix}endpoint": endpoint, f"{prefix}access.key": "HOSTS"}, tmp_path / "host")
    monkeypatch.setenv("HADOOP_CONF_DIR", own["HADOOP_CONF_DIR"])
    both = hadoop.configure({f"{prefix}access.key": "SPARKS", f"{prefix}secret.key": "hush"}, tmp_path / "task")
    monkeypatch.setenv("HADOOP_CONF_DIR", both["HADOOP_CONF_DIR"])
    assert (tmp_path / "task/core-site.xml").stat().st_mode & 0o077 == 0
    with pytest.raises(convoy.InputError):
        convoy.run_command(["bench", "--net=s3://private/net.prototxt"])
    assert "Credential=SPARKS/" in signers[0]


def test_executors_of_a_host_choose_one_cache(tmp_path, monkeypatch):
    chosen = set()
    for executor, disks in enumerate(["ab", "ba"]):
        folders = [tmp_path / disk / f"blockmgr-{executor}" for disk in disks]
        for folder in folders:
            folder.mkdir(parents=True)
        monkeypatch.setenv("SPARK_LOCAL_DIRS", ",".join(map(str, folders)))
        chosen.add(stage_folder())
    assert chosen == {tmp_path / "b"}


def test_executors_that_are_still_coming_are_counted(monkeypatch):
    arrivals = iter([0, 0, 1, 1, 1, 2, 2, 3])
    settings = SimpleNamespace(getTimeAsSeconds=lambda *_: 3600)
    monkeypatch.setattr(slots, "_slots", lambda _: next(arrivals, 3))
    monkeypatch.setattr(slots, "_SETTLING_SECONDS", 2)
    monkeypatch.setattr(slots, "jvm_context", lambda _: SimpleNamespace(conf=lambda: settings))
    context = SimpleNamespace(master="spark://localhost:1", getConf=dict, startTime=time.time() * 1000)
    assert slots.await_slots(context, None, print) == 3
