"""Finds the processes of a job, and what they hold."""

import ipaddress
import struct
from contextlib import suppress
from pathlib import Path


def stat_of(pid: int) -> list[str]:
    """Its state, its parent and so on; nothing if it is gone."""
    with suppress(OSError):
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return []


def is_alive(pid: int) -> bool:
    return stat_of(pid)[:1] not in ([], ["Z"])


def is_stopped(pid: int) -> bool:
    return stat_of(pid)[:1] == ["T"]


def descendants(pid: int) -> list[int]:
    """Parents come before their children."""
    parents = {int(entry.name): stat_of(int(entry.name))[1:2] for entry in Path("/proc").glob("[0-9]*")}
    family = [pid]
    for member in family:
        family += [child for child, parent in parents.items() if parent == [str(member)]]
    return family[1:]


def variables_of(pid: int) -> dict[str, str]:
    with suppress(OSError):
        entries = Path(f"/proc/{pid}/environ").read_text(errors="replace").split("\0")
        return dict(entry.split("=", 1) for entry in entries if "=" in entry)
    return {}


def find_rank(pid: int, rank: int) -> int | None:
    return next((child for child in descendants(pid) if variables_of(child).get("PMI_RANK") == str(rank)), None)


def open_files(pid: int) -> set[str]:
    files = set()
    for descriptor in Path(f"/proc/{pid}/fd").glob("*"):
        with suppress(OSError):
            files.add(str(descriptor.readlink()))
    return files


def bound_addresses(pid: int) -> set[str]:
    """The local addresses of its TCP and UDP sockets."""
    files, addresses = open_files(pid), set()
    for table in (Path(f"/proc/{pid}/net", name) for name in ("tcp", "tcp6", "udp", "udp6")):
        for row in map(str.split, table.read_text().splitlines()[1:] if table.exists() else []):
            if f"socket:[{row[9]}]" in files:
                words = struct.iter_unpack(">I", bytes.fromhex(row[1].partition(":")[0]))
                addresses.add(str(ipaddress.ip_address(b"".join(struct.pack("=I", *word) for word in words))))
    return addresses


def await_line(job, start: str) -> str:
    """Reads the job's standard error up to a line that starts so."""
    lines = []
    for line in job.stderr:
        lines.append(line)
        if line.startswith(start):
            return line
    raise AssertionError("".join(lines))


def await_training(job) -> None:
    await_line(job, "iteration")
