"""The client of worker.cpp, a long-lived process that keeps TensorRT started."""

import contextlib
import json
import os
import select
import signal
import subprocess
import tempfile
from pathlib import Path
from typing import Any

BUILD = Path(os.environ.get("OPGRAFT_BUILD_DIR", Path(__file__).resolve().parents[2] / "build"))
START_SECONDS = 180

Reply = dict[str, Any]


class Worker:
    """Starts at once, without waiting. After a reply whose verdict is "crashed", make another."""

    def __init__(self, runtime: str) -> None:
        self.log = tempfile.TemporaryFile("a+b")  # noqa: SIM115 (close() closes it)
        self.process = subprocess.Popen(
            [BUILD / "bench/lowering_bench", runtime], stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=self.log
        )
        self.is_ready = False

    def wait_until_ready(self) -> None:
        if self.is_ready:
            return
        reply = self.receive(START_SECONDS)
        if reply["verdict"] != "ready":
            raise RuntimeError(f"the worker did not start: {reply['message']}")
        self.is_ready = True

    def ask(self, request: dict[str, Any], seconds: float) -> Reply:
        self.wait_until_ready()
        assert self.process.stdin
        self.log.truncate(0)
        with contextlib.suppress(BrokenPipeError):  # receive() says how it ended.
            self.process.stdin.write(json.dumps(request, default=str).encode() + b"\n")
            self.process.stdin.flush()
        return self.receive(seconds)

    def receive(self, seconds: float) -> Reply:
        assert self.process.stdout
        if not select.select([self.process.stdout], [], [], seconds)[0]:
            return {"verdict": "crashed", "message": f"no answer in {seconds:g} s"}
        if line := self.process.stdout.readline():
            reply: Reply = json.loads(line)
            return reply
        status = self.process.wait()
        self.log.seek(0)
        last_words = self.log.read().decode(errors="replace")[-4000:].strip()
        ending = signal.Signals(-status).name if status < 0 else f"exit status {status}"
        return {"verdict": "crashed", "message": f"{ending} {last_words}".strip()}

    def close(self) -> None:
        self.process.kill()
        self.process.wait()
        self.log.close()
