"""Scores the verdicts on PyTorch DDP and on Spark's ALS under `convoy watch`, with a fault and without."""

import argparse
import json
import os
import subprocess
import sys
from pathlib import Path

from arguments import work_folder
from pinned_hosts import joined_hosts, torch_ranks
from program import PROGRAM, convoy

HERE = Path(__file__).resolve().parent
PREFIX = Path(sys.executable).parent.parent


def show(name: str, folders: str, expected: str) -> None:
    report = convoy("report", folders)
    verdict = report["findings"][0]
    said = f"{report['bottleneck']} | {verdict['cause']} | {verdict['share']:.0%}"
    print(f"| {name} | {said} | {'yes' if report['bottleneck'] == expected else 'NO'} |", flush=True)


def watch_ddp(out: Path, gbps: float | None, steps: int, net: str = "lenet", batch: int = 256) -> tuple[str, float]:
    """Returns the hosts' folders, as `report` takes them, and the milliseconds of the first rank's step."""
    worker = [sys.executable, str(HERE / "torch_worker.py"), "--net", net, "--batch", str(batch), "--threads", "1"]
    with joined_hosts(2, gbps) as hosts:
        folders = [str(out / host.name) for host in hosts]
        ranks = [
            subprocess.Popen(
                [*words, PROGRAM, "watch", "--out", folder, "--", *worker],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
                text=True,
            )
            for words, folder in zip(torch_ranks(hosts), folders, strict=True)
        ]
        for process in ranks:
            if process.stdin:
                with process.stdin as requests:
                    print(steps, file=requests)
        answers = [process.stdout.read() for process in ranks if process.stdout]
        if any([process.wait() for process in ranks]):  # noqa: C419  (All are waited for.)
            sys.exit("DDP failed")
        return ",".join(folders), json.loads(answers[0])["step_ms"]


def watch_spark(out: Path, heap: str, size: list[str]) -> None:
    """Leaves the record in `out`, and the event log beside it, where only the command's words lead."""
    logs = out.with_name(f"{out.name}-logs")
    logs.mkdir()
    settings = ["eventLog.enabled=true", f"eventLog.dir={logs}", "ui.enabled=false", "driver.host=127.0.0.1"]
    submit = [str(PREFIX / "bin/spark-submit"), "--master", "local[2]", "--driver-memory", heap]
    submit += [word for setting in settings for word in ("--conf", f"spark.{setting}")]
    path = f"{PREFIX / 'bin'}:{os.environ['PATH']}"
    done = subprocess.run(
        [PROGRAM, "watch", "--out", str(out), "--", *submit, str(HERE / "watched_spark_als.py"), *size],
        env=os.environ | {"JAVA_HOME": str(PREFIX / "lib/jvm"), "PATH": path, "SPARK_LOCAL_IP": "127.0.0.1"},
        capture_output=True,
        text=True,
        check=False,
    )
    if done.returncode != 0 and "OutOfMemoryError" not in done.stdout + done.stderr:
        sys.exit(f"{done.stderr}Spark failed")


def score_spark(folder: Path, heaps: list[str], size: list[str]) -> None:
    for heap in heaps:
        out, expected = folder / f"spark-{heap}", "compute" if heap == heaps[0] else "memory"
        watch_spark(out, heap, size)
        show(f"Spark ALS, heap of {heap}: record and log", str(out), expected)
        logs = Path(f"{out}-logs").rename(f"{out}-moved")
        show("The record alone", str(out), expected)
        show("The log alone", str(logs), expected)


def main() -> None:
    parser = argparse.ArgumentParser(prog="benchmarks/watched-peers", description=__doc__)
    parser.add_argument("parts", nargs="*", choices=["ddp", "spark"], help="default: both")
    parser.add_argument("--heaps", nargs="+", default=["4g", "480m"], help="the first is ample")
    parser.add_argument("--size", nargs=3, default=["6000000", "1200000", "16"], help="ratings, users and rank")
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="leave the records there")
    args = parser.parse_args()

    print("| Watched | Verdict | Cause | Share | Right |\n|---|---|---|---:|---|")
    with work_folder(args.keep) as folder:
        if "ddp" in (args.parts or ["ddp"]):
            for gbps, steps in (None, 60), (0.1, 40), (0.03, 15):
                folders, _ = watch_ddp(folder / f"ddp-{gbps}", gbps, steps)
                link = f"of {gbps} Gbit/s" if gbps else "unlimited"
                show(f"DDP, link {link}", folders, "network" if gbps else "compute")
        if "spark" in (args.parts or ["spark"]):
            score_spark(folder, args.heaps, args.size)


if __name__ == "__main__":
    main()
