"""Starting servers, and measuring one child process at a time."""

import json
import os
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from tempfile import TemporaryFile
from threading import Thread
from typing import Any


@dataclass(frozen=True)
class Usage:
    wall_s: float
    cpu_s: float
    peak_mb: float
    load: float

    def __str__(self) -> str:
        return f"{self.wall_s:.2f} s wall, {self.cpu_s:.2f} s CPU, {self.peak_mb:.0f} MB, load {self.load:.1f}"


def measure(*command: object, expect: int = 0) -> Usage:
    """Runs a command to its end. Any other exit code than `expect` ends the benchmark."""
    words = [str(word) for word in command]
    with TemporaryFile("w+") as errors:
        began = time.monotonic()
        child = subprocess.Popen(words, stdout=subprocess.DEVNULL, stderr=errors)
        _, status, used = os.wait4(child.pid, 0)
        wall_s = time.monotonic() - began
        child.returncode = os.waitstatus_to_exitcode(status)
        if child.returncode != expect:
            errors.seek(0)
            raise SystemExit(f"{errors.read()}\n`{' '.join(words)}` exited with {child.returncode}, not {expect}")
    peak_bytes = used.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return Usage(wall_s, used.ru_utime + used.ru_stime, peak_bytes / 1e6, os.getloadavg()[0])


@contextmanager
def stub_server(script: Path, *options: str) -> Iterator[int]:
    """Gives the port."""
    with subprocess.Popen([sys.executable, script, *options], stdout=subprocess.PIPE) as child:
        try:
            port = child.stdout.readline() if child.stdout else b""
            if not port.strip().isdigit():
                raise SystemExit(f"{script} did not print its port")
            yield int(port)
        finally:
            child.terminate()


def stats(port: int) -> dict[str, Any]:
    connection = HTTPConnection("127.0.0.1", port)
    connection.request("GET", "/stats")
    with connection.getresponse() as response:
        return dict(json.load(response))


class Refusal(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        self.rfile.read(int(self.headers["content-length"]))
        self.send_error(401)

    def log_message(self, format: str, *args: object) -> None:
        pass


@contextmanager
def refusing_server() -> Iterator[int]:
    """Gives the port of a server that answers 401, which stops a run at its first call."""
    with HTTPServer(("127.0.0.1", 0), Refusal) as server:
        Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield server.server_port
        finally:
            server.shutdown()
