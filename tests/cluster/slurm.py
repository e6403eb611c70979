"""A real Slurm on two hosts of its own. Only they can reach it, so it needs no authentication."""

import random
import shutil
import subprocess
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

from hosts import SYSTEM_PATH, Cluster, cluster
from runner import DEADLINE, wait_until

CONFIGURATION = """
ClusterName=convoy
SlurmctldHost=node0
AuthType=auth/none
CredType=cred/none
AuthInfo=cred_expire=5  # A requeued job waits this long.
SlurmUser=root
FirstJobId={first_job}
StateSaveLocation={folder}/state
SlurmdSpoolDir={folder}/spool-%n
SlurmctldPidFile={folder}/slurmctld.pid
SlurmdPidFile={folder}/%n.pid
SlurmctldLogFile={folder}/slurmctld.log
SlurmdLogFile={folder}/%n.log
MailProg=/bin/true
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerParameters=batch_sched_delay=0,sched_interval=1
SlurmdParameters=config_overrides
GresTypes=gpu
NodeName=node[0-1] CPUs=8 Gres=gpu:4
PartitionName=one Nodes=node0 Default=YES
PartitionName=two Nodes=node[0-1]
"""


def find_daemon(name: str) -> str | None:
    return shutil.which(name, path=SYSTEM_PATH)


@dataclass
class Slurm:
    """Jobs go to node0 alone, unless they ask for `--partition=two`. `prefix` is the words before a Slurm command."""

    hosts: Cluster
    prefix: list[str]

    def __call__(self, *words: object, cwd: Path | None = None) -> str:
        """Runs a command such as sbatch or squeue, and returns its output."""
        command = [*self.prefix, *map(str, words)]
        return subprocess.run(command, cwd=cwd, stdout=subprocess.PIPE, text=True, timeout=DEADLINE, check=True).stdout

    def srun(self, nodes: int, ranks: int) -> list[str]:
        """The words before a command that is to be the ranks of a job."""
        return [*self.prefix, "srun", "--mpi=pmi2", "--partition=two", f"--nodes={nodes}", f"--ntasks={ranks}"]


@contextmanager
def slurm_cluster(folder: Path) -> Iterator[Slurm]:
    # MPICH names its shared memory after the job, and refuses a name that a failed start of earlier tests has left.
    (folder / "slurm.conf").write_text(CONFIGURATION.format(folder=folder, first_job=random.randrange(1, 10**7)))
    (folder / "cgroup.conf").write_text("CgroupPlugin=cgroup/v1\n")  # Unused, and so it need not be detected.
    for gpu in range(4):
        (folder / f"nvidia{gpu}").symlink_to("/dev/null")
    (folder / "gres.conf").write_text(f"Name=gpu File={folder}/nvidia[0-3]\n")
    configured = ["env", f"SLURM_CONF={folder / 'slurm.conf'}"]
    with ExitStack() as stack:
        hosts = stack.enter_context(cluster(2))
        for host, name in (hosts[0], "slurmctld"), (hosts[0], "slurmd"), (hosts[1], "slurmd"):
            words = ["setpriv", "--pdeathsig=KILL", *host.prefix, *configured, find_daemon(name), "-D"]
            daemon = stack.enter_context(subprocess.Popen(words, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL))
            stack.callback(daemon.kill)
            if name == "slurmctld":
                wait_until(lambda: ":1AA1 " in Path(f"/proc/{hosts[0].pid}/net/tcp").read_text())  # Port 6817.
        slurm = Slurm(hosts, [*hosts[0].prefix, *configured])
        wait_until(lambda: slurm("sinfo", "--noheader", "--partition=two", "--format=%D %t") == "2 idle\n")
        yield slurm
