"""Real HDFS and YARN on loopback: two NameNodes, a DataNode, a ResourceManager and a NodeManager in one small JVM."""

import base64
import fcntl
import os
import select
import shutil
import socket
import subprocess
import time
import zlib
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from xml.etree import ElementTree

import pytest

HERE = Path(__file__).resolve().parent
DEADLINE = 300  # Seconds. It only turns a hang into a failure.
NAMESERVICE = "convoy"
LOGGING = """
log4j.rootLogger=WARN,log
log4j.appender.log=org.apache.log4j.ConsoleAppender
log4j.appender.log.target=System.err
log4j.appender.log.layout=org.apache.log4j.SimpleLayout
log4j.logger.org.apache.hadoop.hdfs.server.namenode.FSNamesystem.audit=INFO,audit
log4j.additivity.org.apache.hadoop.hdfs.server.namenode.FSNamesystem.audit=false
log4j.appender.audit=org.apache.log4j.FileAppender
log4j.appender.audit.file=audit.log
log4j.appender.audit.layout=org.apache.log4j.PatternLayout
"""


@cache
def prefix() -> Path:
    """The environment with Java, Spark and the servers."""
    command = [HERE.parents[1] / "scripts/environment", HERE / "environment.yml"]
    return Path(subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout.strip())


def java_home() -> Path:
    return prefix() / "lib/jvm"


def maven(goal: str, *words: object) -> None:
    """Runs the dependency plug-in, on a repository in the cache. It trusts whom the host does, such as a mirror."""
    stores = [file for file in ("/etc/ssl/certs/java/cacerts", "/etc/pki/java/cacerts") if Path(file).exists()]
    env = {"JAVA_HOME": str(java_home()), "MAVEN_OPTS": f"-Djavax.net.ssl.trustStore={stores[0]}" if stores else ""}
    command = [prefix() / "bin/mvn", "--quiet", "--batch-mode", f"-Dmaven.repo.local={prefix().parent / 'maven'}"]
    plugin = "org.apache.maven.plugins:maven-dependency-plugin:3.8.1"
    subprocess.run([*command, *words, f"{plugin}:{goal}"], check=True, env=os.environ | env)


@cache
def classpath() -> str:
    """Hadoop's jars and the class Servers. They are fetched and compiled once, into the cache."""
    sources = (HERE / "pom.xml").read_bytes() + (HERE / "Servers.java").read_bytes()
    folder = prefix().parent / f"hadoop-{zlib.crc32(sources)}"
    folder.mkdir(exist_ok=True)
    jars = folder / "classpath"

    def has_jars() -> bool:
        return jars.exists() and all(Path(jar).exists() for jar in jars.read_text().split(":"))

    with (folder / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not has_jars():
            maven("build-classpath", "--file", HERE / "pom.xml", f"-Dmdep.outputFile={jars}")
        if not (folder / "Servers.class").exists():
            options = ["-proc:none", "-cp", jars.read_text(), "-d", folder]
            subprocess.run([java_home() / "bin/javac", *options, HERE / "Servers.java"], check=True)
    return f"{folder}:{jars.read_text()}"


def free_ports(count: int) -> list[int]:
    with ExitStack() as stack:
        return [stack.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1] for _ in range(count)]


@contextmanager
def serving(command: list[object], folder: Path, port: int, env: Mapping[str, str] = {}) -> Iterator[None]:
    """Runs a server, which dies with this process, and waits until it listens."""
    log = folder / f"{Path(str(command[0])).name}.log"
    words = ["setpriv", "--pdeathsig", "KILL", *map(str, command)]
    with (
        log.open("w") as output,
        subprocess.Popen(words, cwd=folder, env=os.environ | dict(env), stdout=output, stderr=output) as server,
    ):
        try:
            deadline = time.monotonic() + DEADLINE
            while not listens(port):
                assert server.poll() is None, log.read_text()[-4000:]
                assert time.monotonic() < deadline
                time.sleep(0.05)
            yield
        finally:
            server.kill()


def listens(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def write_site(file: Path, settings: Mapping[str, object]) -> None:
    root = ElementTree.Element("configuration")
    for name, value in settings.items():
        entry = ElementTree.SubElement(root, "property")
        ElementTree.SubElement(entry, "name").text = name
        ElementTree.SubElement(entry, "value").text = str(value)
    ElementTree.indent(root)
    ElementTree.ElementTree(root).write(file, encoding="utf-8")


@dataclass
class Hadoop:
    """The running daemons."""

    folder: Path
    process: subprocess.Popen
    web_ports: list[int]  # Of the NameNodes, as are the next.
    rpc_ports: list[int]
    active: int = 0
    uri: str = f"hdfs://{NAMESERVICE}"

    @property
    def conf(self) -> Path:
        return self.folder / "conf"

    @property
    def env(self) -> dict[str, str]:
        """What a client adds to its environment."""
        return {"HADOOP_CONF_DIR": str(self.conf)}

    def ask(self, *words: object, status: int = 0) -> bytes:
        """Runs a command of Servers.java, and returns what it printed."""
        self.process.stdin.write("\t".join(map(str, words)).encode() + b"\n")
        self.process.stdin.flush()
        ready, _, _ = select.select([self.process.stdout], [], [], DEADLINE)
        answer = self.process.stdout.readline() if ready else b""
        assert answer, f"no answer to {words}:\n" + (self.folder / "servers.log").read_text()[-4000:]
        code, _, printed = answer.partition(b" ")
        assert int(code) == status, base64.b64decode(printed).decode(errors="replace")
        return base64.b64decode(printed)

    def shell(self, *arguments: object, status: int = 0) -> str:
        """As `hadoop fs ARGUMENTS`, by the superuser."""
        return self.ask("shell", *arguments, status=status).decode()

    def fail_over(self) -> None:
        self.ask("stand-by", self.active)
        self.active = 1 - self.active
        self.ask("activate", self.active)

    def audit(self) -> list[dict[str, str]]:
        """What the NameNodes have been asked so far, with the keys cmd, src and ugi among others."""
        lines = (self.folder / "audit.log").read_text().split("\n")[:-1]
        return [dict(field.partition("=")[::2] for field in line.split("\t")) for line in lines]


def hdfs_site(folder: Path, rpc_ports: list[int], http_ports: list[int], https_ports: list[int]) -> dict[str, object]:
    site: dict[str, object] = {
        "hdfs.minidfs.basedir": folder / "hdfs",
        "dfs.nameservices": NAMESERVICE,
        f"dfs.ha.namenodes.{NAMESERVICE}": "nn0,nn1",
        f"dfs.client.failover.proxy.provider.{NAMESERVICE}": (
            "org.apache.hadoop.hdfs.server.namenode.ha.ConfiguredFailoverProxyProvider"
        ),
        "dfs.replication": 1,
        "dfs.client.block.write.locateFollowingBlock.initial.delay.ms": 20,  # Else closing a file may take 0.4 s.
        "dfs.client.block.write.locateFollowingBlock.retries": 12,
        "dfs.blocksize": 16 << 20,
        "dfs.ls.limit": 100,  # So that small folders are listed in pages too.
        "dfs.namenode.safemode.threshold-pct": 0,
        "dfs.datanode.hostname": "localhost",
        "dfs.datanode.https.address": "localhost:0",
    }
    for kind, ports in {"rpc": rpc_ports, "http": http_ports, "https": https_ports}.items():
        site |= {f"dfs.namenode.{kind}-address.{NAMESERVICE}.nn{i}": f"localhost:{p}" for i, p in enumerate(ports)}
    return site


@contextmanager
def running_hdfs(folder: Path, settings: Mapping[str, object] = {}, java_options: list[str] = []) -> Iterator[Hadoop]:  # noqa: B006
    """`settings` go into both core-site.xml and hdfs-site.xml."""
    conf = folder / "conf"
    conf.mkdir(exist_ok=True)
    ports = free_ports(6)
    rpc, http, https = ports[:2], ports[2:4], ports[4:]
    core = {"fs.defaultFS": f"hdfs://{NAMESERVICE}", "hadoop.tmp.dir": folder / "tmp"}
    write_site(conf / "core-site.xml", core | dict(settings))
    write_site(conf / "hdfs-site.xml", hdfs_site(folder, rpc, http, https) | dict(settings))
    (folder / "log4j.properties").write_text(LOGGING)

    small = ["-Xmx768m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-Djava.net.preferIPv4Stack=true"]
    options = [*small, "--add-opens=java.base/java.lang=ALL-UNNAMED", f"-Djava.io.tmpdir={folder}", *java_options]
    command = [java_home() / "bin/java", *options, "-cp", f"{conf}:{folder}:{classpath()}", "Servers"]
    env = os.environ | {"JAVA_HOME": str(java_home()), "LC_ALL": "C.UTF-8"}
    with (
        (folder / "servers.log").open("w") as log,
        subprocess.Popen(
            command, cwd=folder, env=env, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=log
        ) as jvm,
    ):
        try:
            hadoop = Hadoop(folder, jvm, https if settings.get("dfs.http.policy") == "HTTPS_ONLY" else http, rpc)
            hadoop.ask("start-hdfs")
            yield hadoop
            jvm.communicate(timeout=DEADLINE)
        finally:
            jvm.kill()
            shutil.rmtree(folder / "hdfs", ignore_errors=True)


def start_yarn(hadoop: Hadoop) -> None:
    """One node, which claims more cores and memory than the host may have."""
    addresses = [
        *(f"resourcemanager.{name}address" for name in ("", "scheduler.", "resource-tracker.", "admin.", "webapp.")),
        *(f"nodemanager.{name}address" for name in ("", "localizer.", "webapp.")),
    ]
    site: dict[str, object] = {
        f"yarn.{name}": f"localhost:{port}" for name, port in zip(addresses, free_ports(len(addresses)), strict=True)
    }
    site |= {
        "yarn.nodemanager.local-dirs": hadoop.folder / "yarn/local",
        "yarn.nodemanager.log-dirs": hadoop.folder / "yarn/logs",
        "yarn.nodemanager.resource.memory-mb": 8192,
        "yarn.nodemanager.resource.cpu-vcores": 8,
        "yarn.nodemanager.vmem-check-enabled": "false",
        "yarn.nodemanager.disk-health-checker.enable": "false",
        "yarn.resourcemanager.nodemanagers.heartbeat-interval-ms": 200,
        "yarn.scheduler.minimum-allocation-mb": 128,
    }
    write_site(hadoop.conf / "yarn-site.xml", site)
    queues = {"root.queues": "default", "root.default.capacity": 100, "maximum-am-resource-percent": 1}
    write_site(hadoop.conf / "capacity-scheduler.xml", {f"yarn.scheduler.capacity.{k}": v for k, v in queues.items()})
    hadoop.ask("start-yarn")


@pytest.fixture(scope="session")
def hdfs(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Hadoop]:
    with running_hdfs(tmp_path_factory.mktemp("hadoop")) as hadoop:
        yield hadoop


@pytest.fixture(scope="session")
def yarn(hdfs: Hadoop) -> Hadoop:
    """The same daemons and the same configuration folder, now with YARN."""
    start_yarn(hdfs)
    return hdfs
