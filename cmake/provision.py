"""Installs pinned build dependencies into a prefix, without root. CMake calls it for whatever the system lacks."""

import argparse
import asyncio
import fcntl
import importlib.util
import os
import shutil
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

ONNX_VERSION = "1.24.0"
RATTLER = "py-rattler==0.30.0"

# Taken without their dependencies: conda's libstdc++ must never sit beside them, so each runs on the system's.
CONDA_PACKAGES = {
    "cli11": ["cli11 ==2.7.2"],
    "fmt": ["fmt ==12.2.0"],
    "gtest": ["gtest ==1.14.0"],
    "httplib": ["cpp-httplib ==0.43.2"],
    "indicators": ["indicators ==2.3"],
    "jpeg": ["libjpeg-turbo ==3.2.0"],
    "json": ["nlohmann_json ==3.12.0"],
    "onnxruntime": ["onnxruntime-cpp ==1.24.2 *cpu"],
    "png": ["libpng ==1.6.59", "libzlib ==1.3.2", "zlib ==1.3.2"],
    "protobuf": ["libprotobuf ==3.21.12", "libzlib ==1.3.2"],
}


def run(*command: str | Path) -> None:
    """Runs quietly, and shows the output only when the command fails."""
    words = [str(word) for word in command]
    result = subprocess.run(words, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, check=False)
    if result.returncode != 0:
        sys.exit(f"{result.stdout}\nfailed: {' '.join(words)}")


def ensure_rattler(prefix: Path) -> None:
    """`pip install` and ./dev bring py-rattler along; a plain CMake build gets a private copy."""
    private = prefix / "python"
    sys.path.append(str(private))
    if importlib.util.find_spec("rattler") is None:
        run(sys.executable, "-m", "pip", "install", "--target", private, RATTLER)
        importlib.invalidate_caches()


async def install_conda_packages(specs: list[str], prefix: Path) -> None:
    import rattler
    from rattler.package_streaming import download_and_extract

    gateway = rattler.Gateway()
    for spec in specs:
        found = await gateway.query(["conda-forge"], [rattler.Subdir.current(), "noarch"], [spec], recursive=False)
        records = [record for subdir in found for record in subdir]
        if not records:
            sys.exit(f"conda-forge has no '{spec}' for this platform: install it with the system's package manager")
        record = max(records, key=lambda candidate: candidate.build_number)
        with tempfile.TemporaryDirectory() as scratch:
            await download_and_extract(rattler.Client(), record.url, Path(scratch), record.sha256)
            # Only headers are wanted from ONNX Runtime: its library is the user's, found at run time.
            for folder in ["include"] if "onnxruntime" in spec else ["bin", "include", "lib", "share"]:
                if Path(scratch, folder).is_dir():
                    run("cp", "-a", Path(scratch, folder), prefix)


def install_onnx(prefix: Path, cmake: str, cmake_options: list[str]) -> None:
    """Builds ONNX under a private namespace on lite protobuf, so that it can share a process with any other copy."""
    source = prefix / "onnx-source"
    with tempfile.TemporaryDirectory(dir=prefix) as scratch:
        pip_download = [sys.executable, "-m", "pip", "download", "--no-deps", "--no-binary", "onnx"]
        run(*pip_download, "--dest", scratch, f"onnx=={ONNX_VERSION}")
        with tarfile.open(next(Path(scratch).glob("onnx-*.tar.gz"))) as archive:
            archive.extraction_filter = getattr(tarfile, "data_filter", None)
            archive.extractall(scratch)
        shutil.rmtree(source, ignore_errors=True)
        Path(scratch, f"onnx-{ONNX_VERSION}").rename(source)
        settings = {
            "CMAKE_BUILD_TYPE": "Release",
            "CMAKE_CXX_FLAGS_RELEASE": "-O1 -DNDEBUG -ffunction-sections -fdata-sections",
            "CMAKE_CXX_VISIBILITY_PRESET": "hidden",
            "CMAKE_INSTALL_LIBDIR": "lib",
            "CMAKE_INSTALL_PREFIX": prefix,
            "CMAKE_PREFIX_PATH": prefix,
            "ONNX_NAMESPACE": "opgraft_onnx",
            "ONNX_USE_LITE_PROTO": "ON",
            "ONNX_USE_PROTOBUF_SHARED_LIBS": "ON",
            "ONNX_USE_UNITY_BUILD": "ON",
            "Python3_EXECUTABLE": sys.executable,
        }
        build = Path(scratch, "build")
        run(cmake, "-S", source, "-B", build, *cmake_options, *(f"-D{key}={value}" for key, value in settings.items()))
        run(cmake, "--build", build, "--parallel", str(len(os.sched_getaffinity(0))), "--target", "install")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("prefix", type=Path)
    parser.add_argument("dependency", choices=[*CONDA_PACKAGES, "onnx"])
    parser.add_argument("--cmake", default="cmake")
    parser.add_argument("--cmake-option", action="append", default=[])
    arguments = parser.parse_args()

    prefix: Path = arguments.prefix.resolve()
    prefix.mkdir(parents=True, exist_ok=True)
    done = prefix / f".{arguments.dependency}"
    wanted = str(CONDA_PACKAGES.get(arguments.dependency, ONNX_VERSION))
    with (prefix / ".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)  # several build trees may share one prefix
        if done.exists() and done.read_text() == wanted:
            return
        print(f"-- Provisioning {arguments.dependency}", flush=True)
        if arguments.dependency == "onnx":
            install_onnx(prefix, arguments.cmake, arguments.cmake_option)
        else:
            ensure_rattler(prefix)
            asyncio.run(install_conda_packages(CONDA_PACKAGES[arguments.dependency], prefix))
        done.write_text(wanted)


if __name__ == "__main__":
    main()
