"""A real S3 server on loopback, which checks signatures: SeaweedFS."""

import json
import urllib.error
import urllib.request
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote

from hadoop import free_ports, prefix, serving
from runner import wait_until

BUCKET = "convoy"
WRITER = ("WRITERKEY", "writer/secret+0123456789")
READER = ("READERKEY", "reader/secret+0123456789")
OPENER = urllib.request.build_opener(urllib.request.ProxyHandler({}))


@dataclass
class Seaweed:
    """Its methods go to the filer, and so past S3."""

    port: int
    filer_port: int
    uri: str = f"s3://{BUCKET}"

    @property
    def env(self) -> dict[str, str]:
        return {
            "AWS_ENDPOINT_URL": f"http://127.0.0.1:{self.port}",
            "AWS_ACCESS_KEY_ID": WRITER[0],
            "AWS_SECRET_ACCESS_KEY": WRITER[1],
        }

    def ask(self, method: str, key: str, body: bytes | None = None, query: str = "") -> bytes | None:
        url = f"http://127.0.0.1:{self.filer_port}/buckets/{BUCKET}/{quote(key)}{query}"
        headers = {"Accept": "application/json", "Content-Type": "application/octet-stream"}
        try:
            with OPENER.open(urllib.request.Request(url, body, headers, method=method), timeout=60) as answer:
                return answer.read()
        except urllib.error.HTTPError as error:
            if error.code != 404:
                raise
            return None

    def put(self, local: Path, key: str) -> None:
        """A file or a tree."""
        for file in filter(Path.is_file, [local, *local.rglob("*")]):
            self.ask("PUT", str(key / file.relative_to(local)), file.read_bytes())

    def names(self, key: str) -> list[str]:
        listing = json.loads(self.ask("GET", key + "/", query="?limit=10000") or "{}")
        return sorted(Path(entry["FullPath"]).name for entry in listing.get("Entries") or [])


@contextmanager
def running_seaweed(folder: Path) -> Iterator[Seaweed]:
    identities = [
        {"name": key, "credentials": [{"accessKey": key, "secretKey": secret}], "actions": actions}
        for (key, secret), actions in ((WRITER, ["Admin", "Read", "List", "Write"]), (READER, ["Read", "List"]))
    ]
    (folder / "s3.json").write_text(json.dumps({"identities": identities}))
    names = [f"{part}.port{kind}" for part in ("master", "volume", "filer", "s3") for kind in ("", ".grpc")]
    ports = dict(zip(names, free_ports(len(names)), strict=True))
    options = ports | {
        "dir": folder,
        "ip": "127.0.0.1",
        "ip.bind": "127.0.0.1",
        "master.telemetry": "false",
        "master.electionTimeout": "100ms",
        "master.volumeSizeLimitMB": 1000,
        "volume.max": 32,
        "s3": "true",
        "s3.config": folder / "s3.json",
        "s3.port.iceberg": 0,
    }
    command = [prefix() / "bin/weed", "server", *(f"-{name}={value}" for name, value in options.items())]
    with serving(command, folder, ports["s3.port"]):
        server = Seaweed(ports["s3.port"], ports["filer.port"])

        def stores() -> bool:
            try:
                return server.ask("PUT", "first", bytes(1 << 16)) is not None
            except urllib.error.HTTPError:
                return False

        wait_until(stores)
        yield server
