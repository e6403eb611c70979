"""Separate hosts on one machine: network namespaces with names of their own, joined by a switch. Needs root.

    with cluster(2, rate="1gbit", pinned=True) as hosts:
        subprocess.run([*hosts[0].prefix, program, "bench", "--hosts", hosts.names, ...], env=os.environ | hosts.env)

Nothing is added to the machine's own network. A namespace is held by a process that ends with this one.
"""

import os
import shlex
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

SUBNET = "10.77.0.0/24"
SYSTEM_PATH = "/usr/sbin:/usr/bin:/sbin:/bin"

# Programs read their interfaces from /sys, which shows those of whoever mounted it.
ENTER = 'mount -t sysfs sysfs /sys && mount --bind "$0" /etc/hosts && exec "$@"'

SSH = """#!/bin/sh
# Like ssh, this gives its words to a shell on the host, in another folder and with a bare environment.
while [ "${{1#-}}" != "$1" ]; do shift; done
host=$1
shift
cd /
case $host in
{cases}
esac
echo "ssh: Could not resolve hostname $host: Name or service not known" >&2
exit 255
"""


def why_unavailable() -> str | None:
    """Why this machine cannot make hosts, if it cannot."""
    probe = ["unshare", "--net", "--uts", "--mount", "sh", "-c", "ip link add type veth && tc qdisc"]
    try:
        done = subprocess.run(probe, env={"PATH": SYSTEM_PATH}, capture_output=True, text=True, check=False)
    except FileNotFoundError as error:
        return str(error)
    return f"network namespaces need root and iproute2: {done.stderr.strip()}" if done.returncode else None


class Namespace:
    """A network and a host name, with only loopback at first."""

    def __init__(self, name: str) -> None:
        self.name = name
        script = 'echo "$0" >/proc/sys/kernel/hostname && ip link set lo up && echo && exec cat'
        self._holder = subprocess.Popen(
            ["unshare", "--net", "--uts", "sh", "-c", script, name],
            env={"PATH": SYSTEM_PATH},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            start_new_session=True,
        )
        if not (self._holder.stdout and self._holder.stdout.readline()):
            raise RuntimeError("cannot make a network namespace")
        self.pid = self._holder.pid
        self._identity = Path(f"/proc/{self.pid}/ns/net").readlink()
        self._enter = ["nsenter", f"--target={self.pid}", "--net", "--uts"]

    def configure(self, *commands: str) -> None:
        """Runs commands such as `ip link set eth0 down` here."""
        for command in commands:
            subprocess.run([*self._enter, *command.split()], env={"PATH": SYSTEM_PATH}, check=True)

    def await_up(self, interface: str) -> None:
        """The kernel may take a second to notice that both ends of a link are up."""
        show = [*self._enter, "ip", "link", "show", interface]
        while "state UP" not in subprocess.check_output(show, env={"PATH": SYSTEM_PATH}, text=True):
            time.sleep(0.05)

    def processes(self) -> list[int]:
        """Everything that has been started here and still lives."""
        found = []
        for process in Path("/proc").glob("[0-9]*"):
            with suppress(OSError):
                if (process / "ns/net").readlink() == self._identity and int(process.name) != self.pid:
                    found.append(int(process.name))
        return found

    def close(self) -> None:
        for pid in self.processes():
            with suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
        self._holder.communicate()


class Host(Namespace):
    """`prefix` is the words that run a command on it. As in the field, interfaces are not named alike."""

    def __init__(self, index: int, switch: Namespace, names: Path, core: int | None) -> None:
        super().__init__(f"node{index}")
        self.address = f"10.77.0.{index + 1}"
        self.interface = f"eth{index}"
        pin = [] if core is None else ["taskset", "--cpu-list", str(core)]
        self.prefix = [*pin, *self._enter, "unshare", "--mount", "sh", "-c", ENTER, str(names)]
        self._switch = switch
        self._port = f"port{index}"
        switch.configure(
            f"ip link add {self._port} type veth peer name {self.interface} netns {self.pid}",
            f"ip link set {self._port} master bridge0 up",
        )
        self.configure(f"ip address add {self.address}/24 dev {self.interface}", f"ip link set {self.interface} up")
        self.await_up(self.interface)
        switch.await_up(self._port)

    def limit(self, rate: str, burst_kb: int = 256) -> None:
        """Limits its link, each way, to a rate such as "1gbit". After a pause, a burst passes at once."""
        for side, device in (self, self.interface), (self._switch, self._port):
            side.configure(f"tc qdisc replace dev {device} root tbf rate {rate} burst {burst_kb}kb latency 50ms")

    def partition(self) -> None:
        """Drops all that it sends and is sent. Its interface stays up, so nobody gets an error."""
        self._switch.configure(f"ip link set {self._port} nomaster")

    def heal(self) -> None:
        self._switch.configure(f"ip link set {self._port} master bridge0")

    def sent(self, interface: str | None = None) -> int:
        """The bytes that have left through its link, or through another interface such as "lo"."""
        rows = (line.split(":") for line in Path(f"/proc/{self.pid}/net/dev").read_text().splitlines()[2:])
        return next(int(counts.split()[8]) for name, counts in rows if name.strip() == (interface or self.interface))


class Cluster(list[Host]):
    """`names` is the value for --hosts. `env` makes Convoy use `ssh`, a stand-in that no partition cuts."""

    def __init__(self, hosts: list[Host], folder: Path) -> None:
        super().__init__(hosts)
        self.names = ",".join(host.name for host in hosts)
        self.ssh = folder / "ssh"
        self.env = {"CONVOY_SSH": str(self.ssh)}
        cases = (
            f'{host.name} | {host.address}) exec env -i PATH={SYSTEM_PATH} {shlex.join(host.prefix)} sh -c "exec $*" ;;'
            for host in hosts
        )
        self.ssh.write_text(SSH.format(cases="\n".join(cases)))
        self.ssh.chmod(0o755)

    def mpiexec(self) -> list[str]:
        """The words with which MPICH's own launcher, on one of the hosts, starts a rank on each."""
        hydra = [str(Path(sys.executable).parent / "mpiexec"), "-launcher", "ssh", "-launcher-exec", str(self.ssh)]
        return [*hydra, "-hosts", self.names, "-n", str(len(self))]

    def processes(self) -> list[int]:
        return [pid for host in self for pid in host.processes()]

    def rank(self, number: int) -> int:
        """The process of a running rank."""
        for pid in self.processes():
            with suppress(OSError):
                if f"PMI_RANK={number}".encode() in Path(f"/proc/{pid}/environ").read_bytes().split(b"\0"):
                    return pid
        raise LookupError(f"rank {number} is not running")


@contextmanager
def cluster(count: int, rate: str | None = None, pinned: bool = False) -> Iterator[Cluster]:
    """Hosts node0, node1... `pinned` gives each one core, in turn. Whatever runs on them at the end is killed."""
    cores = sorted(os.sched_getaffinity(0))
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="convoy-hosts-")))
        switch = Namespace("switch")
        stack.callback(switch.close)
        switch.configure("ip link add bridge0 type bridge", "ip link set bridge0 up")
        hosts = []
        for index in range(count):
            hosts.append(Host(index, switch, folder / "hosts", cores[index % len(cores)] if pinned else None))
            stack.callback(hosts[-1].close)
            if rate:
                hosts[-1].limit(rate)
        (folder / "hosts").write_text("127.0.0.1 localhost\n" + "".join(f"{h.address} {h.name}\n" for h in hosts))
        yield Cluster(hosts, folder)
