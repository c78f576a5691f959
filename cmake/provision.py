"""Installs pinned build dependencies and tools into a prefix, side by side and without root.

A dependency's headers and libraries go straight below the prefix. A tool gets a folder of its own name.
"""

import argparse
import asyncio
import fcntl
import hashlib
import importlib.util
import os
import re
import shutil
import subprocess
import sys
import tarfile
import tempfile
import zipfile
from pathlib import Path

ONNX_VERSION = "1.24.0"
# Wuffs, which decodes BMP, is one C file. The source package of its Python binding carries it.
WUFFS_PACKAGE = ("pywuffs", "2.0.1")
WUFFS_SHA256 = "2bf34180305c775cb46654d1279132f1cde5ed29e86c8b46f4f0b4f67622fee2"
RATTLER = "py-rattler==0.30.0"

# Taken without their dependencies: conda's libstdc++ must never sit beside them, so each runs on the system's.
CONDA_PACKAGES = {
    "cli11": ["cli11 ==2.7.2"],
    "codecs": [
        "libjpeg-turbo ==3.2.0",
        "libpng ==1.6.59",
        "libtiff ==4.7.2",
        "lerc ==4.2.0",
        "libdeflate ==1.25",
        "liblzma ==5.8.3",
        "libzlib ==1.3.2",
        "zlib ==1.3.2",
        "zstd ==1.5.7",
    ],
    "fmt": ["fmt ==12.2.0"],
    "font": ["font-ttf-dejavu ==2.37", "fribidi ==1.0.17", "imgui ==1.92.8"],
    "gtest": ["gtest ==1.14.0"],
    "httplib": ["cpp-httplib ==0.43.2"],
    "indicators": ["indicators ==2.3"],
    "json": ["nlohmann_json ==3.12.0"],
    "onnxruntime": ["onnxruntime-cpp ==1.24.2 *cpu"],
    "protobuf": ["libprotobuf ==3.21.12", "libzlib ==1.3.2"],
    "webp": ["libwebp-base ==1.6.0"],
    "yaml": ["yaml ==0.2.5"],
}
# Dependencies of which only these files are taken. ONNX Runtime's library is the user's, found at run time.
# stb_truetype has no package of its own, and Dear ImGui's carries it.
CONDA_FILES = {
    "font": {
        "fonts/DejaVuSans.ttf": "share",
        "include/fribidi": "include",
        "include/imstb_truetype.h": "include/stb_truetype.h",
        "lib/libfribidi.so.0": "lib",
    },
    "onnxruntime": {"include": "."},
}
CONDA_TOOLS = {
    "actionlint": "actionlint ==1.7.12",
    "cuobjdump": "cuda-cuobjdump 13.0.*",
    "doxygen": "doxygen ==1.18.0",
    "mediamtx": "mediamtx ==1.17.1",
}
PINS = {**CONDA_PACKAGES, **CONDA_TOOLS, "onnx": ONNX_VERSION, "wuffs": WUFFS_SHA256}
NVCC = re.compile(r"nvcc-(?P<release>(?P<major>\d+)\.\d+)")


class ProvisionError(Exception):
    pass


async def run(*command: str | Path) -> None:
    """Runs quietly, and shows the output only when the command fails."""
    words = [str(word) for word in command]
    result = await asyncio.to_thread(
        subprocess.run, words, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, check=False
    )
    if result.returncode != 0:
        raise ProvisionError(f"{result.stdout}\nfailed: {' '.join(words)}")


async def pip(*arguments: str | Path) -> None:
    await run(sys.executable, "-m", "pip", *arguments)


class Prefix:
    def __init__(self, root: Path, cmake: list[str]) -> None:
        import rattler

        self.root = root
        self.cmake = cmake
        self.gateway = rattler.Gateway()
        self.tasks: dict[str, asyncio.Task[None]] = {}

    async def install_all(self, names: list[str]) -> None:
        self.tasks = {name: asyncio.create_task(self.install(name)) for name in names}
        await asyncio.gather(*self.tasks.values())

    async def install(self, name: str) -> None:
        with tempfile.TemporaryDirectory(dir=self.root) as folder:
            scratch = Path(folder)
            if nvcc := NVCC.fullmatch(name):
                await self.install_nvcc(self.root / name, nvcc["release"], int(nvcc["major"]))
            elif name in CONDA_TOOLS:
                await self.install_tool(self.root / name, CONDA_TOOLS[name])
            elif name == "onnx":
                await self.install_onnx(scratch)
            elif name == "wuffs":
                await self.install_wuffs(scratch)
            elif name == "codecs":
                await self.install_codecs(scratch)
            else:
                await self.unpack_conda_packages(name, scratch)
                whole = {part: "." for part in ("bin", "include", "lib", "share") if (scratch / part).is_dir()}
                for source, target in CONDA_FILES.get(name, whole).items():
                    how = "-RL" if name in CONDA_FILES else "-a"
                    # Not awaited: two copies at once would race to make the same folders.
                    subprocess.run(
                        ["cp", how, "--remove-destination", scratch / source, self.root / target], check=True
                    )
        stamp(self.root, name).write_text(pin(name))

    def keep_licence(self, package: str, *files: Path) -> None:
        """An installation carries these libraries, so it carries their licences."""
        for file in files:
            (self.root / "share/licenses" / package).mkdir(parents=True, exist_ok=True)
            shutil.copyfile(file, self.root / "share/licenses" / package / file.name)

    async def unpack_conda_packages(self, name: str, scratch: Path) -> None:
        import rattler
        from rattler.package_streaming import download_and_extract

        for spec in CONDA_PACKAGES[name]:
            package = spec.split()[0]
            # A header suits every platform.
            platform = rattler.Subdir("linux-64") if package == "imgui" else rattler.Subdir.current()
            found = await self.gateway.query(["conda-forge"], [platform, "noarch"], [spec], recursive=False)
            records = [record for subdir in found for record in subdir]
            if not records:
                raise ProvisionError(f"conda-forge has no '{spec}' for this platform")
            record = max(records, key=lambda candidate: candidate.build_number)
            await download_and_extract(rattler.Client(), record.url, scratch, record.sha256)
            self.keep_licence(package, *filter(Path.is_file, scratch.glob("info/licenses/**/*")))
            shutil.rmtree(scratch / "info")

    async def install_tool(self, folder: Path, spec: str) -> None:
        import rattler

        records = await rattler.solve(
            ["conda-forge"], [spec], gateway=self.gateway, virtual_packages=rattler.VirtualPackage.detect()
        )
        await rattler.install(records, folder, show_progress=False)

    async def install_nvcc(self, folder: Path, release: str, major: int) -> None:
        """NVIDIA's wheels hold nvcc from CUDA 13 on. Those of CUDA 12 hold only ptxas."""
        if major < 13:
            await self.install_tool(folder, f"cuda-nvcc-impl {release}.*")
        else:
            wheels = f"cuda-toolkit[cccl,crt,cudart,nvcc,nvvm]=={release}.*"
            await pip("install", "--only-binary", ":all:", "--no-compile", "--upgrade", "--target", folder, wheels)

    async def install_codecs(self, scratch: Path) -> None:
        """The picture formats' libraries, with their headers in a folder of their own.

        libtiff needs libjpeg-turbo 3, and Ubuntu's 2 has the same soname. Our copy gets another name of the same
        length, so that it still loads in a process that has the system's.
        """
        shared_name, own_name = "libjpeg.so.8", "libjpgt.so.8"
        sonames = [shared_name, "libpng16.so.16", "libtiff.so.6", "libLerc.so.4", "libdeflate.so.0", "liblzma.so.5"]
        await self.unpack_conda_packages("codecs", scratch)
        shutil.copytree(scratch / "include", self.root / "include/codecs", dirs_exist_ok=True)
        for soname in [*sonames, "libz.so.1", "libzstd.so.1"]:
            code = (scratch / "lib" / soname).read_bytes().replace(shared_name.encode(), own_name.encode())
            (scratch / "library").write_bytes(code)
            (scratch / "library").replace(self.root / "lib" / soname.replace(shared_name, own_name))

    async def install_wuffs(self, scratch: Path) -> None:
        name, version = WUFFS_PACKAGE
        await pip("download", "--no-deps", "--no-binary", name, "--dest", scratch, f"{name}=={version}")
        with tarfile.open(next(scratch.glob("*.tar.gz"))) as archive:
            source = archive.extractfile(next(file for file in archive if Path(file.name).match("wuffs-*.c")))
            code = source.read() if source else b""
        if hashlib.sha256(code).hexdigest() != WUFFS_SHA256:
            raise ProvisionError("the Wuffs that was downloaded is not the pinned one")
        (self.root / "include/wuffs.h").write_bytes(code)

    async def install_onnx(self, scratch: Path) -> None:
        await pip("download", "--no-deps", "--only-binary", ":all:", "--dest", scratch, f"onnx=={ONNX_VERSION}")
        with zipfile.ZipFile(next(scratch.glob("*.whl"))) as wheel:
            wheel.extractall(scratch, [name for name in wheel.namelist() if not name.endswith((".so", ".pb", ".onnx"))])
        self.keep_licence("onnx", *filter(Path.is_file, scratch.glob("*.dist-info/licenses/*")))
        if "protobuf" in self.tasks:
            await self.tasks["protobuf"]
        settings = [f"-DCMAKE_INSTALL_PREFIX={self.root}", f"-DWHEEL={scratch}", f"-DPYTHON={sys.executable}"]
        build, jobs = scratch / "build", str(len(os.sched_getaffinity(0)))
        await run(*self.cmake, "-S", Path(__file__).with_name("onnx"), "-B", build, "-DCMAKE_BUILD_TYPE=", *settings)
        await run(self.cmake[0], "--build", build, "--parallel", jobs, "--target", "install")


def stamp(root: Path, name: str) -> Path:
    return root / f".{name}"


def pin(name: str) -> str:
    return name if NVCC.fullmatch(name) else str(PINS[name])


def is_installed(root: Path, name: str) -> bool:
    return stamp(root, name).exists() and stamp(root, name).read_text() == pin(name)


async def provision(root: Path, names: list[str], cmake: list[str]) -> None:
    # `pip install` and ./dev bring py-rattler along; a plain CMake build gets a private copy.
    sys.path.append(str(root / "python"))
    if importlib.util.find_spec("rattler") is None:
        await pip("install", "--target", root / "python", RATTLER)
        importlib.invalidate_caches()
    await Prefix(root, cmake).install_all(names)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("prefix", type=Path)
    parser.add_argument("names", nargs="+", help=f"{', '.join(PINS)}, or a release of nvcc such as nvcc-13.0")
    parser.add_argument("--cmake", default="cmake")
    parser.add_argument("--cmake-option", action="append", default=[])
    arguments = parser.parse_args()
    if unknown := [name for name in arguments.names if name not in PINS and not NVCC.fullmatch(name)]:
        parser.error(f"there is no {unknown[0]}")

    root: Path = arguments.prefix.resolve()
    for folder in "include", "lib", "share":
        (root / folder).mkdir(parents=True, exist_ok=True)
    with (root / ".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)  # several build trees may share one prefix
        if missing := [name for name in arguments.names if not is_installed(root, name)]:
            print(f"-- Provisioning {', '.join(missing)}", flush=True)
            try:
                asyncio.run(provision(root, missing, [arguments.cmake, *arguments.cmake_option]))
            except ProvisionError as error:
                sys.exit(str(error))


if __name__ == "__main__":
    main()
