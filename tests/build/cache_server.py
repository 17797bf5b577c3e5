"""A small cache server on loopback that misbehaves on request. It is also a proxy, for the name cache.test alone."""

import threading
from contextlib import contextmanager
from hashlib import sha256
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self):
        self.answer(*((200, self.server.files[self.path]) if self.path in self.server.files else (404, b"")))

    def do_PUT(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        if "/ac/" in self.path:  # As bazel-remote does, add execution_metadata with the worker's address.
            body = b"\x4a\x06\x0a\x04host" + body
        elif not self.path.endswith(sha256(body).hexdigest()):
            return self.answer(400, b"")
        self.answer(200, b"", {self.path: body})

    def do_CONNECT(self):
        """The other end of the tunnel is this handler again."""
        if self.answer(200 if self.path == "cache.test:443" else 403, b"") == 200:
            with self.server.tls.wrap_socket(self.connection, server_side=True) as inner:
                Handler(inner, self.client_address, self.server)
        self.close_connection = True

    def answer(self, status, body, stored=()):
        self.server.log.append((self.command, self.headers["Authorization"], self.client_address))
        self.server.proxy_log.add((self.command, self.headers["Proxy-Authorization"]))
        self.server.hosts.add(self.headers["Host"])
        fault = self.server.meddle(self, status) or self.server.faults.get(self.command, status)
        if fault == "hang":
            self.server.ended.wait()
        elif fault == "drip":
            self.wfile.write(b"HTTP/1.1 200 OK\r\nContent-Length: 60000\r\n\r\n")
            while not self.server.ended.wait(0.05):
                self.wfile.write(b"x")
        elif fault == "babble":
            self.wfile.write(b"this is not HTTP\r\n\r\n")
        else:
            self.server.files.update(stored if fault == status else ())
            self.wfile.write(f"HTTP/1.1 {fault} -\r\nContent-Length: {len(body)}\r\n\r\n".encode() + body)
        return fault

    def log_message(self, *arguments):
        pass


class Server(ThreadingHTTPServer):
    request_queue_size = 256

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.address = f"127.0.0.1:{self.server_port}"
        self.url = f"http://{self.address}/team"
        self.files, self.faults, self.log = {}, {}, []
        self.proxy_log, self.hosts = set(), set()
        self.meddle = lambda request, status: None  # It may take its time, or give a fault.
        self.tls = None
        self.ended = threading.Event()

    def handle_error(self, request, client_address):
        pass


@contextmanager
def running_server():
    with Server() as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        try:
            yield server
        finally:
            server.ended.set()
            server.shutdown()
