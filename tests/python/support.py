"""Where the build and the test data are, and how to run the command."""

import ctypes
import functools
import os
import subprocess
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("OPGRAFT_BUILD_DIR", ROOT / "build"))
DATA = Path(os.environ.get("OPGRAFT_TEST_DATA", ROOT.parent / "shared/data"))
DEMO = ROOT / "demo"
OPGRAFT = BUILD / "bin/opgraft"
OPS_LIBRARY = BUILD / "lib/libopgraft_ops.so"


@functools.cache
def has_gpu():
    try:
        return ctypes.CDLL("libcuda.so.1").cuInit(0) == 0
    except OSError:
        return False


def cli(*arguments, status=0, **options):
    """Runs `opgraft`, checks its exit status and returns the completed process."""
    result = subprocess.run([OPGRAFT, *map(str, arguments)], capture_output=True, text=True, check=False, **options)
    assert result.returncode == status, f"status {result.returncode}\n{result.stdout}{result.stderr}"
    return result


def refusal(*arguments, **options):
    """Runs `opgraft`, expects status 1 with one line on standard error, and returns that line."""
    lines = cli(*arguments, status=1, **options).stderr.splitlines()
    assert len(lines) == 1, lines
    return lines[0]
