"""Through a real sshd, whose connection shares the link and its faults."""

import os
import shutil
import signal
import subprocess
from pathlib import Path

import pytest

from processes import await_line, await_training, descendants, is_alive
from runner import DEADLINE, ROOT, Convoy, parse, wait_until
from small_job import train, write_job

ENDLESS = [*train(max_iter=10**9, test_interval=0, display=0), "--json", "--hosts", "node0,node1"]


@pytest.fixture(scope="session")
def openssh(namespaces) -> Path:
    command = [ROOT / "scripts/environment", Path(__file__).with_name("ssh-environment.yml")]
    return Path(subprocess.check_output(command, text=True).strip()) / "bin"


@pytest.fixture
def hosts(make_hosts, openssh, tmp_path, monkeypatch):
    """node1 runs an sshd, with users of its own, that takes one new key. `ssh` on the PATH knows that key."""
    hosts = make_hosts(2)
    write_job(tmp_path)
    folder = tmp_path / "ssh"
    folder.mkdir()
    subprocess.run([openssh / "ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", folder / "key"], check=True)
    (folder / "known").write_text("node1 " + (folder / "key.pub").read_text())
    (folder / "passwd").write_text(f"root:*:0:0::{folder}:/bin/bash\nsshd:*:65534:65534::/:/bin/false\n")
    (folder / ".bashrc").write_text("echo Welcome\n")
    (folder / "server").write_text(
        f"HostKey {folder}/key\nAuthorizedKeysFile {folder}/key.pub\nStrictModes no\nPidFile none\n"
        f"PasswordAuthentication no\nListenAddress {hosts[1].address}\n"
    )
    (folder / "client").write_text(
        f"IdentityFile {folder}/key\nUserKnownHostsFile {folder}/known\nIdentityAgent none\n"
    )
    (folder / "ssh").write_text(f'#!/bin/sh\nexec {openssh}/ssh -F {folder}/client "$@"\n')
    (folder / "ssh").chmod(0o755)
    monkeypatch.delenv("CONVOY_SSH")
    monkeypatch.setenv("PATH", f"{folder}:{os.environ['PATH']}")

    Path("/var/empty").mkdir(mode=0o755, exist_ok=True)  # sshd confines itself to it.
    script = f"mount --bind {folder}/passwd /etc/passwd && exec {openssh}/sshd -D -E {folder}/log -f {folder}/server"
    with subprocess.Popen(["setpriv", "--pdeathsig=KILL", *hosts[1].prefix, "sh", "-c", script]) as server:
        try:
            wait_until(lambda: server.poll() or ":0016 " in Path(f"/proc/{hosts[1].pid}/net/tcp").read_text())
            assert server.poll() is None, (folder / "log").read_text()
            yield hosts
        finally:
            server.kill()


def test_a_program_trains_whatever_its_path(program, tmp_path, hosts):
    home = tmp_path / "it's $HOME"
    (home / "bin").mkdir(parents=True)
    (home / "lib").symlink_to(program.parent.parent / "lib")
    convoy = Convoy(Path(shutil.copy(program, home / "bin")), tmp_path)
    assert convoy(*train(), "--hosts", "node1:2,node0", under=hosts[0].prefix)["workers"] == 3

    message = convoy.fails(*train(), "--hosts", "nobody@node1", under=hosts[0].prefix, status=1)
    assert "Permission denied" in message


@pytest.mark.parametrize("fault", ["dead ssh", "partition"])
def test_a_lost_host_ends_its_ranks_and_joins_again(convoy, hosts, fault):
    with convoy.started(*ENDLESS, "--timeout", 2, under=hosts[0].prefix) as job:
        await_training(job)
        far_rank = hosts.rank(1)
        if fault == "partition":
            hosts[1].partition()
            assert "the host is frozen, down or cut off" in await_line(
                job, "note: nothing has come from rank 1 on node1"
            )
        else:
            (ssh,) = (pid for pid in descendants(job.pid) if Path(f"/proc/{pid}/comm").read_text() == "ssh\n")
            os.kill(ssh, signal.SIGKILL)
            await_line(job, "note: lost rank 1 on node1")
        wait_until(lambda: not is_alive(far_rank))
        hosts[1].heal()
        await_training(job)
        os.killpg(job.pid, signal.SIGINT)
        assert parse(job.communicate(timeout=DEADLINE)[0])["restarts"] >= 1
        assert job.returncode == 75
