"""Starts `opgraft serve` on free loopback ports."""

import contextlib
import json
import os
import random
import signal
import socket
import subprocess
import urllib.request

import pytest
from support import BUILD, OPGRAFT

needs_triton = pytest.mark.skipif(
    not (os.environ.get("OPGRAFT_TRITON") or (BUILD / "triton").is_dir()),
    reason="needs nvidia-pytriton: set OPGRAFT_TRITON",
)


def free_ports():
    """The first of three, below the range from which the kernel picks for outgoing connections."""
    while True:
        first = random.SystemRandom().randrange(20000, 32000)
        with contextlib.suppress(OSError), contextlib.ExitStack() as stack:
            for port in range(first, first + 3):
                stack.enter_context(socket.create_server(("127.0.0.1", port)))
            return first


def get(port, path, body=None):
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with opener.open(f"http://127.0.0.1:{port}{path}", json.dumps(body).encode() if body else None) as response:
        return response.read().decode()


@contextlib.contextmanager
def serve(model, *flags, **options):
    """Yields the process once it is ready, with its HTTP `port` and the first line that it printed."""
    port = free_ports()
    command = [OPGRAFT, "serve", model, "--port", port, "--threads", 1, *flags]
    with subprocess.Popen(list(map(str, command)), stdout=subprocess.PIPE, text=True, **options) as process:
        try:
            process.port, process.banner = port, process.stdout.readline()
            assert process.banner.startswith("Serving"), f"status {process.wait()}"
            yield process
        finally:
            process.send_signal(signal.SIGTERM)
            process.wait(60)
