"""The kinds of fault, and the moments at which they strike."""

import os
import signal
import subprocess
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from dataclasses import dataclass
from enum import Enum
from functools import cached_property
from pathlib import Path
from random import Random

from faulty_job import ITERATIONS, RANKS, Job, expect, states, wait_until


class Moment(Enum):
    START = "start-up"
    TRAINING = "training"
    CHECKPOINT = "checkpoint"
    END = "final save"


class MissedError(Exception):
    """The fault did not land, as when the job was quicker."""


def send(pid: int, number: signal.Signals) -> None:
    if not states(pid):
        raise MissedError
    try:
        os.kill(pid, number)
    except ProcessLookupError:
        raise MissedError from None


@dataclass
class Trial:
    """One fault in one job. `start_up` is the seconds that the unbroken job took to its first step."""

    job: Job
    random: Random
    moment: Moment
    start_up: float
    safe_step: int = 0  # The run must not go back beyond this.
    seconds_to_end: float = 0  # From the fault until that attempt's ranks are gone.

    @cached_property
    def some_rank(self) -> int:
        return self.random.randrange(RANKS)

    @cached_property
    def some_host(self) -> int:
        return self.random.randrange(len(self.job.hosts))

    def await_that(self, condition: Callable[[], object], pause: float = 0.002) -> None:
        wait_until(lambda: condition() or self.job.has_ended(), "the job hangs before the fault", pause)
        if self.job.has_ended():
            raise MissedError

    def await_iteration(self, iteration: int) -> None:
        self.await_that(lambda: self.job.iteration() >= iteration)

    @contextmanager
    def amid_checkpoint(self) -> Iterator[None]:
        """Holds rank 0 still while a checkpoint is partly written, and has seen that it is."""
        writer = self.job.rank(0) or 0
        expect(writer, "rank 0 is gone")
        while True:
            self.await_that(self.job.is_writing_checkpoint, pause=0.0002)
            send(writer, signal.SIGSTOP)
            self.await_that(lambda: states(writer) <= {"T"}, pause=0.0002)
            try:
                if self.job.is_writing_checkpoint():
                    yield
                    return
            finally:
                with suppress(MissedError):
                    send(writer, signal.SIGCONT)

    @contextmanager
    def striking(self, find: Callable[[], int | None]) -> Iterator[int]:
        """Waits for the moment, gives the process that `find` names, and then waits for the attempt's end."""
        if self.moment is Moment.START:
            time.sleep(self.random.uniform(0, 0.7 * self.start_up))
        elif self.moment is not Moment.END:
            self.await_iteration(self.random.randint(1, ITERATIONS - 40))
        self.await_that(lambda: find() and (self.moment is Moment.START or self.job.iteration()))
        victim, ranks = find(), self.job.ranks()
        if self.moment is Moment.END:
            self.await_iteration(ITERATIONS)
            time.sleep(self.random.uniform(0, 0.01))
        if victim is None or (self.moment is Moment.START and self.job.iteration()):
            raise MissedError

        hold: AbstractContextManager[None] = (
            self.amid_checkpoint() if self.moment is Moment.CHECKPOINT else nullcontext()
        )
        with hold:
            self.safe_step = max(self.job.committed(), default=0)
            yield victim
        struck = time.monotonic()
        wait_until(lambda: not any(map(states, ranks)), "ranks outlive the fault")
        self.seconds_to_end = time.monotonic() - struck

    def expect_restart(self) -> None:
        expect(self.job.wait() == 0, "the job did not restart to its end")
        if self.job.result()["restarts"] == 0:
            raise MissedError

    def run_again(self) -> None:
        self.job.start()
        expect(self.job.wait() == 0, "the job failed when it was run again")


def kill_rank(trial: Trial) -> None:
    number = 0 if trial.moment is Moment.CHECKPOINT else trial.some_rank
    with trial.striking(lambda: trial.job.rank(number)) as rank:
        send(rank, signal.SIGKILL)
    trial.expect_restart()


def kill_agent(trial: Trial) -> None:
    with trial.striking(lambda: trial.job.agent(trial.some_host)) as agent:
        send(agent, signal.SIGKILL)
    if trial.moment is Moment.START and trial.job.wait() == 1 and "error: cannot start ranks on" in trial.job.log():
        trial.run_again()  # It died before its first word, and a host that was never reached is not tried again.
    else:
        trial.expect_restart()


def kill_job(trial: Trial, then: Callable[[], None] = lambda: None) -> None:
    with trial.striking(lambda: trial.job.launcher.pid) as launcher:
        send(launcher, signal.SIGKILL)
        if trial.job.wait() != -signal.SIGKILL:
            raise MissedError
        then()


def kill_launcher(trial: Trial) -> None:
    """The next job starts at once, while the ranks of this one may still be there."""
    kill_job(trial, then=trial.job.start)
    expect(trial.job.wait() == 0, "the job failed when it was run again")


def freeze_rank(trial: Trial) -> None:
    with trial.striking(lambda: trial.job.rank(trial.some_rank)) as rank:
        send(rank, signal.SIGSTOP)
    trial.expect_restart()
    expect(f"rank {trial.some_rank} on node" in trial.job.log(), "the frozen rank was not named")


def partition(trial: Trial) -> None:
    """The link comes back once the attempt has ended."""
    host = trial.job.hosts[trial.some_host]
    try:
        with trial.striking(lambda: trial.job.rank(0)):
            host.partition()
    finally:
        host.heal()
    trial.expect_restart()


def fill(file: Path, leaving: int) -> None:
    with file.open("wb", buffering=0) as ballast:
        with suppress(OSError):
            while ballast.write(bytes(1 << 20)):
                pass
        ballast.truncate(max(0, ballast.tell() - leaving))


def full_disk(trial: Trial) -> None:
    """What is left is too little for a checkpoint, or even for the logs. There is room again once the job gives up."""
    ballast = trial.job.run / "ballast"
    with trial.striking(lambda: trial.job.rank(0)):
        fill(ballast, leaving=trial.random.choice([0, trial.random.randrange(200_000)]))
    status = trial.job.wait()
    ballast.unlink()
    if status == 0:
        raise MissedError
    expect("No space left on device" in trial.job.result()["error"]["message"], "the error does not name the cause")
    trial.run_again()


def truncate_checkpoint(trial: Trial) -> None:
    """Cuts the newest checkpoint's tensors or manifest short, after a kill."""
    trial.await_that(lambda: len(trial.job.committed()) >= 2)
    kill_job(trial)
    *_, trial.safe_step, newest = trial.job.committed()
    file = trial.job.run / f"checkpoints/step-{newest:09}.{trial.random.choice(['safetensors'] * 3 + ['json'])}"
    os.truncate(file, trial.random.randrange(file.stat().st_size - 1))
    trial.run_again()
    expect(f"passing over the checkpoint of step {newest}:" in trial.job.log(), "the damage was not reported")


def terminate(trial: Trial) -> None:
    """SIGTERM, to the launcher or to one rank."""
    to_rank = trial.moment is Moment.START or trial.random.random() < 0.5
    with trial.striking(lambda: trial.job.rank(trial.some_rank) if to_rank else trial.job.launcher.pid) as process:
        send(process, signal.SIGTERM)
    if (status := trial.job.wait()) == 0:
        raise MissedError
    expect(status == 75, f"the status is {status}, not 75")
    trial.safe_step = trial.job.result()["stopped"]["iteration"]
    trial.run_again()


@contextmanager
def small_disk(folder: Path) -> Iterator[None]:
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=16m", "tmpfs", folder], check=True)
    try:
        yield
    finally:
        subprocess.run(["umount", "--lazy", folder], check=True)


@dataclass(frozen=True)
class Kind:
    name: str
    inject: Callable[[Trial], None]
    moments: tuple[Moment, ...]  # Taken in turn.
    disk: Callable[[Path], AbstractContextManager[object]] = nullcontext


ANY = (Moment.CHECKPOINT, Moment.START, Moment.TRAINING, Moment.END)
KINDS = [
    Kind("kill -9 a rank", kill_rank, ANY),
    Kind("kill -9 an agent", kill_agent, ANY[1:] + ANY[:1]),
    Kind("kill -9 the launcher", kill_launcher, ANY),
    Kind("freeze a rank", freeze_rank, (Moment.TRAINING, Moment.START, Moment.END)),
    Kind("partition", partition, (Moment.TRAINING, Moment.CHECKPOINT, Moment.START)),
    Kind("full disk", full_disk, (Moment.TRAINING, Moment.CHECKPOINT), small_disk),
    Kind("truncated checkpoint", truncate_checkpoint, (Moment.TRAINING, Moment.END)),
    Kind("SIGTERM", terminate, (Moment.TRAINING, Moment.START, Moment.CHECKPOINT)),
]
