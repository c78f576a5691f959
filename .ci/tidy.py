"""Runs clang-tidy over every tracked C++ and CUDA source, or over the units whose path matches the argument."""

import json
import os
import re
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
BUILD = ROOT / "build"
NEED_AN_SDK = ROOT / "tests/cpp/tensorrt_abi/headers"
COMPILERS = "".join(path.read_text() for path in BUILD.glob("CMakeFiles/*/CMake*Compiler.cmake"))
CUDA_HOME = re.search(r'CMAKE_CUDA_COMPILER_TOOLKIT_ROOT "(.+)"', COMPILERS)


def preprocessor_flags(command: str) -> list[str]:
    """What Clang needs of a command that was written for g++ or nvcc."""
    words = shlex.split(command.replace("-isystem ", "-isystem"))
    return [word for word in words if word.startswith(("-D", "-I", "-isystem", "-fno-access-control"))]


def language_flags(unit: Path) -> list[str]:
    if unit.suffix != ".cu" or CUDA_HOME is None:
        return ["-xc++"]
    return ["-xcuda", "--cuda-host-only", "--cuda-gpu-arch=sm_80", f"--cuda-path={CUDA_HOME[1]}", "-nocudalib"]


def units() -> dict[Path, list[str]]:
    """The build's own units, which join several sources each, and then the sources that it leaves out."""
    commands = json.loads((BUILD / "compile_commands.json").read_text())
    built = {Path(entry["file"]): preprocessor_flags(entry["command"]) for entry in commands}
    tracked = subprocess.check_output(["git", "ls-files", "*.cpp", "*.cu"], cwd=ROOT, text=True).splitlines()
    sources = {ROOT / name for name in tracked}
    left = set(sources)
    chosen = {}
    for unit, flags in built.items():
        joined = {unit, *(Path(name).resolve() for name in re.findall(r'#include "(/.*)"', unit.read_text()))}
        if joined & left:
            chosen[unit] = flags
            left -= joined

    like_a_test = next(flags for unit, flags in built.items() if "op_tests" in str(unit))
    for source in sorted(left):
        if source.is_relative_to(NEED_AN_SDK):
            print(f"clang-tidy skips {source.relative_to(ROOT)}: it needs TensorRT_ROOT")
        elif source.is_relative_to(ROOT / "examples/cublas_launcher") and CUDA_HOME is None:
            print(f"clang-tidy skips {source.relative_to(ROOT)}: it needs CUDA")
        else:
            chosen[source] = [*like_a_test, *(["-DOPGRAFT_CUDA=1"] if CUDA_HOME else [])]
    return chosen


def is_clean(unit: Path, flags: list[str]) -> bool:
    options = ["--quiet", f"--config-file={ROOT / '.clang-tidy'}"]
    command = ["clang-tidy", *options, str(unit), "--", "-std=c++20", "-w", *language_flags(unit), *flags]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    if result.returncode != 0:
        print(result.stdout or result.stderr, flush=True)
    return result.returncode == 0


def main() -> int:
    pattern = sys.argv[1] if len(sys.argv) > 1 else ""
    work = {unit: flags for unit, flags in units().items() if re.search(pattern, str(unit))}
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        failures = list(pool.map(is_clean, work, work.values())).count(False)
    print(f"clang-tidy: {failures} of {len(work)} units have findings")
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
