"""HDFS and S3 behind one interface, so that a test runs on both. Files come and go by the servers' own clients."""

import os
import shutil
import uuid
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

import pytest

from flaky_proxy import Proxy, flaky_proxy
from hadoop import Hadoop
from seaweed import BUCKET, Seaweed, running_seaweed


@dataclass
class HdfsFolder:
    server: Hadoop
    key: str

    @property
    def uri(self) -> str:
        return f"hdfs:///{self.key}"

    @property
    def port(self) -> int:
        return self.server.web_ports[self.server.active]

    def through(self, proxy: Proxy, _: pytest.MonkeyPatch) -> str:
        return f"webhdfs://127.0.0.1:{proxy.port}/{self.key}"

    def put(self, local: Path) -> None:
        self.server.shell("-mkdir", "-p", self.uri)
        self.server.shell("-put", "-f", local, self.uri)

    def read(self, name: str) -> bytes:
        return self.server.ask("shell", "-cat", f"{self.uri}/{name}")

    def names(self, folder: str = "") -> list[str]:
        self.server.shell("-mkdir", "-p", self.uri)
        return sorted(Path(line).name for line in self.server.shell("-ls", "-C", f"{self.uri}/{folder}").splitlines())


@dataclass
class S3Folder:
    server: Seaweed
    key: str

    @property
    def uri(self) -> str:
        return f"s3://{BUCKET}/{self.key}"

    @property
    def port(self) -> int:
        return self.server.port

    def through(self, proxy: Proxy, monkeypatch: pytest.MonkeyPatch) -> str:
        monkeypatch.setenv("AWS_ENDPOINT_URL", f"http://127.0.0.1:{proxy.port}")
        return self.uri

    def put(self, local: Path) -> None:
        self.server.put(local, f"{self.key}/{local.name}")

    def read(self, name: str) -> bytes | None:
        return self.server.ask("GET", f"{self.key}/{name}")

    def names(self, folder: str = "") -> list[str]:
        return self.server.names(f"{self.key}/{folder}".rstrip("/"))


Folder = HdfsFolder | S3Folder


@pytest.fixture(scope="session")
def seaweed(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Seaweed]:
    folder = tmp_path_factory.mktemp("seaweed")
    with running_seaweed(folder) as server:
        yield server
    shutil.rmtree(folder)


@pytest.fixture
def stage(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> Path:
    """An empty cache, and none of the host's own settings for remote storage."""
    for name in [name for name in os.environ if name.upper().startswith(("AWS_", "HADOOP_", "KRB5", "HTTP_PROXY"))]:
        monkeypatch.delenv(name)
    for name in "AWS_CONFIG_FILE", "AWS_SHARED_CREDENTIALS_FILE", "HADOOP_CONF_DIR":
        monkeypatch.setenv(name, str(tmp_path / "absent"))
    monkeypatch.setenv("CONVOY_STAGE_DIR", str(tmp_path / "stage"))
    return tmp_path / "stage"


def use(monkeypatch: pytest.MonkeyPatch, env: Mapping[str, object]) -> None:
    for name, value in env.items():
        monkeypatch.setenv(name, str(value))


@pytest.fixture
def in_hdfs(stage: Path, hdfs: Hadoop, monkeypatch: pytest.MonkeyPatch) -> HdfsFolder:
    use(monkeypatch, hdfs.env)
    return HdfsFolder(hdfs, uuid.uuid4().hex)


@pytest.fixture
def in_s3(stage: Path, seaweed: Seaweed, monkeypatch: pytest.MonkeyPatch) -> S3Folder:
    use(monkeypatch, seaweed.env)
    return S3Folder(seaweed, uuid.uuid4().hex)


@pytest.fixture(params=["in_hdfs", "in_s3"])
def remote(request: pytest.FixtureRequest) -> Folder:
    """A new folder, which the program is set up to reach."""
    return request.getfixturevalue(request.param)


@pytest.fixture
def proxy(remote: Folder) -> Iterator[Proxy]:
    """`remote.through(proxy, monkeypatch)` gives the folder's URI by this way."""
    with flaky_proxy(remote.port) as running:
        yield running
