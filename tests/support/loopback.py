"""An HTTP server on the loopback address, with fixed replies."""

import threading
from contextlib import contextmanager
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@dataclass
class Reply:
    body: bytes = b""
    status: int = 200
    headers: dict = field(default_factory=dict)
    hang: bool = False


@dataclass
class Site:
    """`replies` is by path, with or without the query. Any other path gets `otherwise`.

    `first` holds, by path, a list of replies that are each given once before the usual one.
    """

    url: str = ""
    replies: dict = field(default_factory=dict)
    otherwise: Reply = field(default_factory=lambda: Reply(b"Not found", 404))
    first: dict = field(default_factory=dict)
    requested: list = field(default_factory=list)


@contextmanager
def serve():
    site, closing = Site(), threading.Event()

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            site.requested.append(self.path)
            reply = site.replies.get(self.path) or site.replies.get(self.path.split("?")[0], site.otherwise)
            if waiting := site.first.get(self.path):
                reply = waiting.pop(0)
            if reply.hang:
                closing.wait()
                return
            self.send_response(reply.status)
            for name, value in {"Content-Length": len(reply.body), **reply.headers}.items():
                self.send_header(name, value)
            self.end_headers()
            if self.command == "GET":
                self.wfile.write(reply.body)

        do_HEAD = do_GET

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        site.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield site
        finally:
            closing.set()
            server.shutdown()
