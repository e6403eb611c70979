"""Injects faults, each into a job of its own, and prints a table of them by kind. Exits with 1 if any did harm."""

import argparse
import shutil
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from random import Random

from fault_kinds import KINDS, Kind, MissedError, Moment, Trial
from faulty_job import BrokenPromiseError, Job, expect, wait_until

from hosts import cluster

HOSTS = 2
MOST_TRIES = 20
ORPHAN_SECONDS = 10


@dataclass
class Finding:
    kind: Kind
    moment: Moment
    seconds_to_end: float = 0
    harm: str = ""


class Campaign:
    def __init__(self, folder: Path, seed: int) -> None:
        self.folder = folder
        self.seed = seed
        with cluster(HOSTS) as hosts:
            job = Job(folder / "unbroken", hosts)
            began = time.monotonic()
            job.start()
            wait_until(lambda: job.iteration() or job.has_ended(), "the unbroken job hangs")
            self.start_up = time.monotonic() - began
            expect(job.wait() == 0, f"the unbroken job failed:\n{job.log()}")
            self.unbroken = job.outcome()

    def check_end(self, trial: Trial) -> None:
        job = trial.job
        expect(job.wait() == 0, "the job failed")
        wait_until(lambda: not job.hosts.processes(), "processes are left behind", limit=ORPHAN_SECONDS)
        ours = job.outcome()
        differing = sorted(name for name in ours | self.unbroken if ours.get(name) != self.unbroken.get(name))
        expect(not differing, f"these differ from the unbroken run's: {', '.join(differing)}")

    def attempt(self, folder: Path, kind: Kind, moment: Moment) -> Trial | None:
        """Returns the trial if its fault landed. One that missed must end well all the same."""
        with cluster(HOSTS) as hosts:
            trial = Trial(Job(folder, hosts), Random(f"{self.seed} {folder.name}"), moment, self.start_up)
            with kind.disk(trial.job.run):
                trial.job.start()
                with suppress(MissedError):
                    kind.inject(trial)
                    self.check_end(trial)
                    resumed = trial.job.result()["first_iteration"]
                    expect(resumed >= trial.safe_step, f"it went back to {resumed}, beyond step {trial.safe_step}")
                    return trial
                self.check_end(trial)
                return None

    def inject(self, number: int) -> Finding:
        turn, index = divmod(number, len(KINDS))
        kind = KINDS[index]
        finding = Finding(kind, kind.moments[turn % len(kind.moments)])
        for attempt in range(MOST_TRIES):
            folder = self.folder / f"fault-{number}-try-{attempt}"
            try:
                trial = self.attempt(folder, kind, finding.moment)
            except BrokenPromiseError as error:
                finding.harm = f"{error}; see {folder}"
                break
            shutil.rmtree(folder)
            if trial:
                finding.seconds_to_end = trial.seconds_to_end
                break
        else:
            finding.harm = f"it missed {MOST_TRIES} times"
        print(f"fault {number}: {kind.name}, {finding.moment.value}: {finding.harm or 'ok'}", file=sys.stderr)
        return finding


def print_table(findings: list[Finding]) -> None:
    def row(name: str, some: list[Finding]) -> list[str]:
        by_moment = [sum(finding.moment is moment for finding in some) for moment in Moment]
        longest = max(finding.seconds_to_end for finding in some)
        harmless = sum(not finding.harm for finding in some)
        return [name, *map(str, [len(some), *by_moment]), f"{longest:.1f} s", str(harmless)]

    heads = ["Kind", "Faults", *(moment.value.capitalize() for moment in Moment), "Ranks gone within", "Bit for bit"]
    groups = {kind.name: [finding for finding in findings if finding.kind is kind] for kind in KINDS}
    rows = [row(name, some) for name, some in (groups | {"All": findings}).items() if some]
    for cells in heads, ["---"] * len(heads), *rows:
        print("|", " | ".join(cells), "|")


def main() -> int:
    parser = argparse.ArgumentParser(prog="scripts/inject-faults", description=__doc__)
    parser.add_argument("--faults", type=int, default=100, help=f"how many; the {len(KINDS)} kinds take turns")
    parser.add_argument("--seed", type=int, default=0, help="chooses the victims and the moments")
    parser.add_argument("--only", type=int, nargs="+", metavar="N", help="repeats just these faults")
    parser.add_argument("--jobs", type=int, default=2, help="how many jobs run side by side")
    options = parser.parse_args()
    if min(options.faults, options.jobs) < 1:
        parser.error("--faults and --jobs must be at least 1")

    folder = Path(tempfile.mkdtemp(prefix="convoy-faults-"))
    campaign = Campaign(folder, options.seed)
    with ThreadPoolExecutor(options.jobs) as pool:
        findings = list(pool.map(campaign.inject, options.only or range(options.faults)))
    print_table(findings)
    if any(finding.harm for finding in findings):
        return 1
    shutil.rmtree(folder)
    return 0


if __name__ == "__main__":
    sys.exit(main())
