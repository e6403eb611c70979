"""Finding the servers, failing over, and proving who asks."""

import signal
from collections.abc import Iterator

import numpy as np
import pytest

from hadoop import free_ports, write_site
from kerberos import running_secure_hdfs
from runner import DEADLINE, parse, wait_until
from seaweed import BUCKET, READER, WRITER
from small_job import write_job
from stores import use

# SeaweedFS holds writes back for its first 20 s, which pass while HDFS is tested.
pytestmark = pytest.mark.usefixtures("seaweed")


def rows_in(convoy, uri):
    return convoy("data", "inspect", uri)["samples"]


def test_every_spelling_reaches_hdfs(convoy, in_hdfs, tmp_path, monkeypatch):
    write_job(tmp_path)
    in_hdfs.put(tmp_path / "test.h5")
    server = in_hdfs.server
    rpc, web = (f"localhost:{ports[server.active]}" for ports in (server.rpc_ports, server.web_ports))
    for root in "hdfs:", "hdfs://", server.uri, f"hdfs://{rpc}", f"webhdfs://{web}", "webhdfs://convoy/x/..//.":
        assert rows_in(convoy, f"{root}/{in_hdfs.key}/test.h5") == 23

    monkeypatch.setenv("HADOOP_CONF_DIR", str(tmp_path))
    assert "set HADOOP_CONF_DIR" in convoy.fails("data", "inspect", f"{in_hdfs.uri}/test.h5")
    monkeypatch.setenv("CONVOY_REMOTE_TIMEOUT", "0.1")
    nowhere = f"webhdfs://127.0.0.1:{free_ports(1)[0]}/x"
    assert f"{nowhere}: gave up" in convoy.fails("data", "inspect", nowhere, status=1)


def test_hdfs_permissions_hold(convoy, in_hdfs, tmp_path, monkeypatch):
    write_job(tmp_path)
    in_hdfs.put(tmp_path / "test.h5")
    uri = f"{in_hdfs.uri}/test.h5"
    monkeypatch.setenv("HADOOP_USER_NAME", "carol")
    message = convoy.fails("data", "convert", uri, "--output", f"{in_hdfs.uri}/new/x.tar")
    assert f"{in_hdfs.uri}/new: cannot be written to" in message
    assert "user=carol" in message
    monkeypatch.setenv("CONVOY_STAGE_SIZE", "0")
    for closed in uri, in_hdfs.uri:
        in_hdfs.server.shell("-chmod", 700, closed)
        assert f"{uri}: HDFS refuses: AccessControlException" in convoy.fails("data", "inspect", uri)


def read_across(convoy, server, tmp_path, monkeypatch, disturb):
    """Calls `disturb` when a job has read a part of a file."""
    np.save(tmp_path / "long.npy", np.random.default_rng(0).normal(size=(160, 1, 256, 256)).astype("f4"))
    uri = f"/{tmp_path.name}.npy"
    server.shell("-put", tmp_path / "long.npy", uri)
    monkeypatch.setenv("CONVOY_STAGE_SIZE", "0")

    def reads():
        return sum(entry["cmd"] == "open" and entry["src"] == uri for entry in server.audit())

    with convoy.started("data", "mean", f"hdfs://{uri}", "--threads", 1, "--json") as job:
        wait_until(lambda: reads() >= 2 or job.poll() is not None)
        job.send_signal(signal.SIGSTOP)
        disturb()
        before = reads()
        job.send_signal(signal.SIGCONT)
        output, errors = job.communicate(timeout=DEADLINE)
    assert job.returncode == 0, errors
    assert reads() > before
    assert parse(output) == convoy("data", "mean", "long.npy", "--threads", 1)


def test_a_read_survives_a_failover(convoy, in_hdfs, tmp_path, monkeypatch):
    read_across(convoy, in_hdfs.server, tmp_path, monkeypatch, in_hdfs.server.fail_over)
    in_hdfs.server.fail_over()


@pytest.fixture(scope="module")
def secure_servers(tmp_path_factory) -> Iterator[tuple]:
    with running_secure_hdfs(tmp_path_factory.mktemp("secure")) as servers:
        yield servers


@pytest.fixture
def secure(secure_servers, stage, monkeypatch):
    """HDFS and its realm, for a client that has neither a ticket nor a token."""
    server, realm, certificate = secure_servers
    use(monkeypatch, server.env | realm.env | {"SSL_CERT_FILE": certificate, "CONVOY_STAGE_SIZE": 0})
    monkeypatch.delenv("CURL_CA_BUNDLE", raising=False)
    return server, realm


def test_a_kerberos_ticket_opens_hdfs(convoy, secure, tmp_path, monkeypatch):
    server, realm = secure
    write_job(tmp_path)
    server.shell("-mkdir", "/alice")
    server.shell("-chown", "alice", "/alice")
    server.shell("-chmod", 700, "/alice")
    uri = "hdfs:///alice/test.parquet"
    assert "run kinit" in convoy.fails("data", "convert", "test.h5", "--output", uri)

    monkeypatch.setenv("KRB5CCNAME", realm.kinit("alice"))
    convoy("data", "convert", "test.h5", "--output", uri)
    assert server.shell("-stat", "%u", uri).strip() == "alice"
    assert rows_in(convoy, uri) == 23

    # With no configuration, the NameNode itself says that it wants Kerberos.
    monkeypatch.setenv("HADOOP_CONF_DIR", str(tmp_path))
    direct = f"swebhdfs://localhost:{server.web_ports[server.active]}/alice/test.parquet"
    assert rows_in(convoy, direct) == 23
    use(monkeypatch, {"KRB5CCNAME": realm.kinit("bob"), "HADOOP_USER_NAME": "alice"})
    assert "user=bob" in convoy.fails("data", "inspect", direct)
    monkeypatch.delenv("SSL_CERT_FILE")
    assert "set SSL_CERT_FILE" in convoy.fails("data", "inspect", direct)


@pytest.mark.parametrize("layout", ["WRITABLE", "PROTOBUF"])
def test_a_delegation_token_opens_hdfs(convoy, secure, tmp_path, monkeypatch, layout):
    server, realm = secure
    write_job(tmp_path)
    tokens = tmp_path / "container_tokens"
    server.ask("write-token", tokens, layout)
    monkeypatch.setenv("HADOOP_TOKEN_FILE_LOCATION", str(tokens))
    uri = f"hdfs:///{layout}.parquet"
    convoy("data", "convert", "test.h5", "--output", uri)
    assert rows_in(convoy, uri) == 23
    assert "auth:TOKEN" in server.audit()[-1]["ugi"]

    # The password ends just before the kind. A token that is refused gives way to a ticket.
    content = bytearray(tokens.read_bytes())
    content[content.index(b"HDFS_DELEGATION_TOKEN") - 5] ^= 1
    tokens.write_bytes(content)
    assert "token has expired or was cancelled" in convoy.fails("data", "inspect", uri)
    monkeypatch.setenv("KRB5CCNAME", realm.kinit("alice"))
    assert rows_in(convoy, uri) == 23


def test_a_token_survives_the_death_of_its_namenode(convoy, secure, tmp_path, monkeypatch):
    server, _ = secure
    server.ask("write-token", tmp_path / "tokens", "WRITABLE")
    monkeypatch.setenv("HADOOP_TOKEN_FILE_LOCATION", str(tmp_path / "tokens"))

    def lose_namenode():
        server.ask("stop-namenode", server.active)
        server.active = 1 - server.active
        server.ask("activate", server.active)

    read_across(convoy, server, tmp_path, monkeypatch, lose_namenode)


def test_keys_for_s3_come_from_files_too(convoy, in_s3, tmp_path, monkeypatch):
    write_job(tmp_path)
    in_s3.put(tmp_path / "test.h5")
    for name in "AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY":
        monkeypatch.delenv(name)
    uri = f"{in_s3.uri}/test.h5"
    assert "no keys were found" in convoy.fails("data", "inspect", uri)

    (tmp_path / "keys").write_text("[team]\naws_access_key_id = {}\naws_secret_access_key = {}\n".format(*READER))
    use(monkeypatch, {"AWS_SHARED_CREDENTIALS_FILE": tmp_path / "keys", "AWS_PROFILE": "team"})
    assert rows_in(convoy, uri) == 23
    message = convoy.fails("data", "convert", uri, "--output", f"{in_s3.uri}/x.tar")
    assert f"{in_s3.uri}: cannot be written to: S3 denies access" in message

    own = f"fs.s3a.bucket.{BUCKET}"
    settings = {
        f"{own}.access.key": WRITER[0],
        f"{own}.secret.key": WRITER[1],
        "fs.s3a.connection.ssl.enabled": "false",
    }
    write_site(tmp_path / "core-site.xml", settings | {f"{own}.endpoint": f"localhost:{in_s3.port}"})
    monkeypatch.setenv("HADOOP_CONF_DIR", str(tmp_path))
    convoy("data", "convert", uri, "--output", f"s3a://{BUCKET}/{in_s3.key}/x.tar")
    assert in_s3.names() == ["test.h5", "x.tar"]


@pytest.mark.parametrize("remote", ["in_s3"], indirect=True)
def test_keys_may_be_renewed_during_a_job(convoy, remote, proxy, tmp_path, monkeypatch):
    write_job(tmp_path)
    remote.put(tmp_path / "test.h5")
    keys = tmp_path / "keys"
    profile = "[default]\naws_access_key_id = {}\naws_secret_access_key = {}\n"
    keys.write_text(profile.format("EXPIRED", "expired"))
    use(monkeypatch, {"AWS_SHARED_CREDENTIALS_FILE": keys, "AWS_ACCESS_KEY_ID": "", "AWS_SECRET_ACCESS_KEY": ""})

    def renew(_):
        keys.write_text(profile.format(*READER))

    proxy.rule = renew
    assert rows_in(convoy, remote.through(proxy, monkeypatch) + "/test.h5") == 23


def test_secrets_are_never_shown(convoy, in_s3, tmp_path, monkeypatch):
    write_job(tmp_path)
    in_s3.put(tmp_path / "train.h5")
    uri = f"{in_s3.uri}/train.h5"
    convoy("train", "solver.prototxt", "--data", uri, "--out", "run")
    assert WRITER[1] not in (tmp_path / "run/run.json").read_text()
    assert "NoSuchBucket" in convoy.fails("data", "inspect", "s3://no-such-bucket/x")

    secret = "wrong/secret"
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", secret)
    assert f"{uri}: S3 denies access: SignatureDoesNotMatch" in convoy.fails("data", "inspect", uri)
    inline = f"s3a://{WRITER[0]}:{secret}@{BUCKET}/x"
    for flag in "--data", "--val", "--weights", "--net", "--out", "--snapshot":
        for value in uri.replace("train", "x/train"), inline:
            done = convoy.run("train", "solver.prototxt", flag, value, "--json")
            assert done.returncode == 2
            assert secret not in done.stdout + done.stderr, flag
