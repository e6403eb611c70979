"""An HTTP proxy on loopback that stands before one server, keeps a log, and fails as a test tells it to."""

import http.client
import re
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Literal

Fault = Literal[
    "busy",  # Status 503, and the server sees nothing.
    "drop",  # The connection ends, and the server sees nothing.
    "lose",  # The server acts, and its answer is lost.
    "cut",  # Half of the answer comes.
    "shorten",  # Half of the answer comes, and claims to be all.
    "halve",  # Half of the request's body arrives, and claims to be all.
    "stall",  # Nothing comes until the proxy ends.
]


@dataclass
class Request:
    method: str
    path: str
    range: str
    body: bytes
    to_data_node: bool

    @property
    def reads(self) -> bool:
        """Whether it asks for the bytes of a file."""
        return self.method == "GET" and (self.to_data_node or "?" not in self.path)


@dataclass
class Proxy:
    target: int
    port: int = 0
    rule: Callable[[Request], Fault | None] = lambda _: None
    log: list[Request] = field(default_factory=list)
    ended: threading.Event = field(default_factory=threading.Event)
    lock: threading.Lock = field(default_factory=threading.Lock)


class Handler(BaseHTTPRequestHandler):
    """The port of a DataNode travels in the path of the redirect, so that its traffic passes here too."""

    proxy: Proxy
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *_: object) -> None:
        pass

    def handle(self) -> None:
        with suppress(ConnectionError):  # Tests kill their clients.
            super().handle()

    def relay(self) -> None:
        path, _, port = self.path.partition("&via=")
        body = self.rfile.read(int(self.headers["Content-Length"] or 0))
        request = Request(self.command, path, self.headers["Range"] or "", body, bool(port))
        with self.proxy.lock:
            self.proxy.log.append(request)
            fault = self.proxy.rule(request)
        self.close_connection = fault is not None
        if fault == "busy":
            self.send_error(503)
        elif fault == "stall":
            self.proxy.ended.wait()
        elif fault != "drop":
            self.forward(request, int(port or self.proxy.target), fault)

    def forward(self, request: Request, port: int, fault: Fault | None) -> None:
        server = http.client.HTTPConnection("127.0.0.1", port, timeout=300)
        sent = request.body[: len(request.body) // 2] if fault == "halve" else request.body
        headers = {name: value for name, value in self.headers.items() if name != "Content-Length"}
        server.request(request.method, request.path, sent or None, headers)
        answer = server.getresponse()
        body = answer.read()
        server.close()
        if fault == "lose":
            return
        kept = body[: len(body) // 2] if fault in ("cut", "shorten") else body
        self.send_response_only(answer.status)
        for name, value in answer.getheaders():
            if name == "Location":
                detour = re.sub(r"http://[^/]*:(\d+)(.*)", rf"http://127.0.0.1:{self.proxy.port}\2&via=\1", value)
                self.send_header(name, detour)
            elif request.method == "HEAD" or name not in ("Content-Length", "Transfer-Encoding", "Connection"):
                self.send_header(name, value)
        if request.method != "HEAD":
            self.send_header("Content-Length", str(len(body if fault == "cut" else kept)))
        self.end_headers()
        self.wfile.write(kept)

    do_GET = do_HEAD = do_PUT = do_POST = do_DELETE = relay  # noqa: N815


@contextmanager
def flaky_proxy(target: int) -> Iterator[Proxy]:
    proxy = Proxy(target)
    with ThreadingHTTPServer(("127.0.0.1", 0), type("Bound", (Handler,), {"proxy": proxy})) as server:
        proxy.port = server.server_port
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield proxy
        finally:
            proxy.ended.set()
            server.shutdown()
