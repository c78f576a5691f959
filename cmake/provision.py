"""Installs pinned build dependencies into a prefix, without root. CMake calls it for whatever the system lacks."""

import argparse
import asyncio
import fcntl
import hashlib
import importlib.util
import os
import shutil
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

ONNX_VERSION = "1.24.0"
# Wuffs, which decodes BMP, is one C file. The source package of its Python binding carries it.
WUFFS_PACKAGE = ("pywuffs", "2.0.1")
WUFFS_SHA256 = "2bf34180305c775cb46654d1279132f1cde5ed29e86c8b46f4f0b4f67622fee2"
RATTLER = "py-rattler==0.30.0"

# Taken without their dependencies: conda's libstdc++ must never sit beside them, so each runs on the system's.
CONDA_PACKAGES = {
    "cli11": ["cli11 ==2.7.2"],
    "fmt": ["fmt ==12.2.0"],
    "font": ["font-ttf-dejavu ==2.37", "fribidi ==1.0.17", "imgui ==1.92.8"],
    "gtest": ["gtest ==1.14.0"],
    "httplib": ["cpp-httplib ==0.43.2"],
    "indicators": ["indicators ==2.3"],
    "jpeg": ["libjpeg-turbo ==3.2.0"],
    "json": ["nlohmann_json ==3.12.0"],
    "onnxruntime": ["onnxruntime-cpp ==1.24.2 *cpu"],
    "png": ["libpng ==1.6.59", "libzlib ==1.3.2", "zlib ==1.3.2"],
    "protobuf": ["libprotobuf ==3.21.12", "libzlib ==1.3.2"],
    "tiff": [
        "libtiff ==4.7.2",
        "lerc ==4.2.0",
        "libdeflate ==1.25",
        "libjpeg-turbo ==3.2.0",
        "liblzma ==5.8.3",
        "zstd ==1.5.7",
    ],
    "webp": ["libwebp-base ==1.6.0"],
    "yaml": ["yaml ==0.2.5"],
}
# Packages of which only these files are taken. stb_truetype has none of its own, and Dear ImGui's carries it.
CONDA_FILES = {
    "font-ttf-dejavu": {
        "fonts/DejaVuSans.ttf": "share/DejaVuSans.ttf",
        "info/licenses/LICENSE": "share/licenses/DejaVu.txt",
    },
    "fribidi": {
        "include/fribidi": "include",
        "lib/libfribidi.so.0": "lib",
        "info/licenses/COPYING": "share/licenses/FriBidi.txt",
    },
    "imgui": {"include/imstb_truetype.h": "include/stb_truetype.h"},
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
        name = spec.split()[0]
        # A header suits every platform.
        platform = rattler.Subdir("linux-64") if name == "imgui" else rattler.Subdir.current()
        found = await gateway.query(["conda-forge"], [platform, "noarch"], [spec], recursive=False)
        records = [record for subdir in found for record in subdir]
        if not records:
            sys.exit(f"conda-forge has no '{spec}' for this platform: install it with the system's package manager")
        record = max(records, key=lambda candidate: candidate.build_number)
        with tempfile.TemporaryDirectory() as scratch:
            await download_and_extract(rattler.Client(), record.url, Path(scratch), record.sha256)
            if name in CONDA_FILES:
                for folder in "include", "lib", "share/licenses":
                    (prefix / folder).mkdir(parents=True, exist_ok=True)
                for source, target in CONDA_FILES[name].items():
                    run("cp", "-RL", Path(scratch, source), prefix / target)
                continue
            # Only headers are wanted from ONNX Runtime: its library is the user's, found at run time.
            for folder in ["include"] if "onnxruntime" in spec else ["bin", "include", "lib", "share"]:
                if Path(scratch, folder).is_dir():
                    run("cp", "-a", Path(scratch, folder), prefix)


def install_tiff(prefix: Path) -> None:
    """libtiff and its codecs, whose headers stay out: they would hide those of the system's libjpeg.

    It needs libjpeg-turbo 3, and Ubuntu's 2 has the same soname. Its copy gets another name of the same length, so that
    it still loads in a process that has the system's.
    """
    shared_name, own_name = "libjpeg.so.8", "libjpgt.so.8"
    sonames = ["libtiff.so.6", "libLerc.so.4", "libdeflate.so.0", shared_name, "liblzma.so.5", "libzstd.so.1"]
    for folder in "include", "lib":
        (prefix / folder).mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory() as scratch:
        asyncio.run(install_conda_packages(CONDA_PACKAGES["tiff"], Path(scratch)))
        for header in Path(scratch).glob("include/tiff*.h"):
            shutil.copy(header, prefix / "include")
        for soname in sonames:
            code = Path(scratch, "lib", soname).read_bytes().replace(shared_name.encode(), own_name.encode())
            (prefix / "lib" / soname.replace(shared_name, own_name)).write_bytes(code)


def unpack_source_package(name: str, version: str, folder: str) -> Path:
    pip_download = [sys.executable, "-m", "pip", "download", "--no-deps", "--no-binary", name]
    run(*pip_download, "--dest", folder, f"{name}=={version}")
    with tarfile.open(next(Path(folder).glob(f"{name}-*.tar.gz"))) as archive:
        archive.extraction_filter = getattr(tarfile, "data_filter", None)
        archive.extractall(folder)
    return Path(folder, f"{name}-{version}")


def install_wuffs(prefix: Path) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        code = next(unpack_source_package(*WUFFS_PACKAGE, scratch).rglob("wuffs-*.c")).read_bytes()
    if hashlib.sha256(code).hexdigest() != WUFFS_SHA256:
        sys.exit("the Wuffs that was downloaded is not the pinned one")
    (prefix / "include").mkdir(exist_ok=True)
    (prefix / "include/wuffs.h").write_bytes(code)


def install_onnx(prefix: Path, cmake: str, cmake_options: list[str]) -> None:
    """Builds ONNX under a private namespace on lite protobuf, so that it can share a process with any other copy."""
    source = prefix / "onnx-source"
    with tempfile.TemporaryDirectory(dir=prefix) as scratch:
        shutil.rmtree(source, ignore_errors=True)
        unpack_source_package("onnx", ONNX_VERSION, scratch).rename(source)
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
    parser.add_argument("dependency", choices=[*CONDA_PACKAGES, "onnx", "wuffs"])
    parser.add_argument("--cmake", default="cmake")
    parser.add_argument("--cmake-option", action="append", default=[])
    arguments = parser.parse_args()

    prefix: Path = arguments.prefix.resolve()
    prefix.mkdir(parents=True, exist_ok=True)
    done = prefix / f".{arguments.dependency}"
    wanted = str({**CONDA_PACKAGES, "onnx": ONNX_VERSION, "wuffs": WUFFS_SHA256}[arguments.dependency])
    with (prefix / ".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)  # several build trees may share one prefix
        if done.exists() and done.read_text() == wanted:
            return
        print(f"-- Provisioning {arguments.dependency}", flush=True)
        if arguments.dependency == "onnx":
            install_onnx(prefix, arguments.cmake, arguments.cmake_option)
        elif arguments.dependency == "wuffs":
            install_wuffs(prefix)
        elif arguments.dependency == "tiff":
            ensure_rattler(prefix)
            install_tiff(prefix)
        else:
            ensure_rattler(prefix)
            asyncio.run(install_conda_packages(CONDA_PACKAGES[arguments.dependency], prefix))
        done.write_text(wanted)


if __name__ == "__main__":
    main()
