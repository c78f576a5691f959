"""Builds the stand-ins for NVIDIA's driver."""

import re
import subprocess
from pathlib import Path

from support import ROOT


def build_mock(name, library, functions, **macros):
    """Those of `functions` that the source lacks succeed, and do nothing."""
    source = Path(__file__).with_name(name).read_text()
    source += "".join(f"int {each}(void) {{ return 0; }}\n" for each in set(functions) if f"int {each}(" not in source)
    defines = [f"-D{macro}={value}" for macro, value in macros.items()]
    subprocess.run(["cc", "-shared", "-fPIC", *defines, "-xc", "-", "-o", library], input=source, text=True, check=True)


def driver(folder, version, more_functions=()):
    """An environment's LD_LIBRARY_PATH."""
    wanted = re.findall(r'"(cu[A-Z]\w+)"', (ROOT / "src/runtime/cuda/driver.cpp").read_text())
    build_mock("mock_driver.c", folder / "libcuda.so.1", [*wanted, *more_functions], VERSION=version)
    return {"LD_LIBRARY_PATH": str(folder)}
