"""A mock driver, too old or with two GPUs: what opgraft chooses for it, and what the real runtimes then say."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from mocks import driver
from support import BUILD, DEMO, OPS_LIBRARY, ROOT, cli, has_gpu, refusal
from test_tensorrt_refusals import model, plan_of, using, without_tensorrt  # noqa: F401

CMAKE = Path(sys.executable).with_name("cmake")


@pytest.mark.parametrize(("release", "version", "major"), [("10.16.1", 11080, 11), ("11.4.0", 12040, 12)])
def test_a_tensorrt_for_a_newer_cuda(tmp_path, release, version, major):
    engine = tmp_path / "a.engine"
    engine.write_bytes(plan_of(*map(int, release.split("."))))
    line = refusal("run", engine, env=using(release) | driver(tmp_path, version))
    assert f"needs a newer driver than this one, which supports CUDA {major}." in line
    assert f"`pip install tensorrt-lean-cu{major}`" in line


@pytest.mark.parametrize(("version", "package"), [(12040, "tensorrt-cu12"), (13000, "tensorrt")])
def test_the_tensorrt_to_install_suits_the_driver(model, without_tensorrt, version, package):  # noqa: F811
    environment = without_tensorrt | driver(model.parent, version)
    assert f"`pip install {package}`" in refusal("build", model, "-o", model.with_suffix(".engine"), env=environment)


def test_kernels_for_a_newer_cuda(tmp_path):
    if "cuda" not in json.loads(cli("inspect", OPS_LIBRARY, "--json").stdout)["operators"][0]["devices"]:
        pytest.skip("needs GPU kernels")
    environment = os.environ | driver(tmp_path, 11080)
    report = cli("check", OPS_LIBRARY, "--name", "MYSELU", "--only", "cuda-vs-cpu", status=1, env=environment).stdout
    assert re.search(r"need a driver for CUDA 1\d\.\d, but this one supports 11.8: update .* cuda-drivers", report)


@pytest.fixture
def two_gpus(tmp_path, without_tensorrt):  # noqa: F811
    environment = without_tensorrt | driver(tmp_path, 13000) | {"MOCK_DRIVER_LOG": str(tmp_path / "used")}
    environment.pop("CUDA_VISIBLE_DEVICES", None)
    return environment


def gpus_used(environment):
    log = Path(environment["MOCK_DRIVER_LOG"])
    used = set(log.read_text().splitlines()) if log.exists() else set()
    log.unlink(missing_ok=True)
    return used


def test_each_command_starts_only_the_gpu_that_it_is_given(model, two_gpus, tmp_path):  # noqa: F811
    (engine := tmp_path / "a.engine").write_bytes(plan_of(10, 16, 1))
    detector = [DEMO / "shapes.cfg", DEMO / "scene.png"]
    commands = [
        ["build", model, "-o", tmp_path / "b.engine"],
        ["compare", model],
        ["compare", model, "--engine", engine],
    ]
    commands += [["run", engine], ["inspect", engine], ["selftest"], ["triton", engine, "-o", tmp_path / "models"]]
    commands += [["detect", engine, detector[1]], ["detect", *detector, "--runtime", "tensorrt"]]
    commands += [["bench", model], ["bench", engine]]
    for command in commands:
        assert "there is no GPU 2: this process sees GPUs 0 to 1" in refusal(*command, "--device", 2, env=two_gpus)
        assert gpus_used(two_gpus) == set(), command
        assert "pip install tensorrt" in refusal(*command, "--device", 1, env=two_gpus)
        assert gpus_used(two_gpus) == {"1 of all"}, command
    assert "would run on the CPU" in refusal("detect", *detector, "--device", 1, env=two_gpus)


def test_the_checks_workers_see_only_their_gpu(two_gpus):
    command = ["check", OPS_LIBRARY, "--name", "MYSELU", "--only", "cuda-vs-cpu", "--device"]
    assert "there is no GPU 2" in refusal(*command, 2, env=two_gpus)
    if "cuda" not in json.loads(cli("inspect", OPS_LIBRARY, "--json").stdout)["operators"][0]["devices"]:
        pytest.skip("needs GPU kernels")
    cli(*command, 1, status=1, env=two_gpus | {"CUDA_VISIBLE_DEVICES": "5,GPU-7f"})
    assert gpus_used(two_gpus) == {"0 of GPU-7f"}


def test_python_leaves_its_thread_on_its_own_gpu(model, two_gpus):  # noqa: F811
    script = """if True:
        import ctypes, sys, opgraft, pytest
        model, cfg = sys.argv[1:]
        calls = [lambda n: opgraft.build(model, model + ".engine", device=n), lambda n: opgraft.Engine(b"", device=n)]
        calls += [lambda n: opgraft.compare(model, device=n)]
        calls += [lambda n: opgraft.Detector(cfg, runtime="tensorrt", device=n)]
        for call in calls:
            pytest.raises(opgraft.Error, call, 2).match("no GPU 2")
            pytest.raises(opgraft.Error, call, 1).match("TensorRT")
            ctypes.CDLL("libcuda.so.1").cuCtxGetCurrent(ctypes.byref(context := ctypes.c_void_p(1)))
            assert context.value is None
        pytest.raises(opgraft.Error, opgraft.Detector, cfg, device=0).match("`device` names a GPU")
        assert opgraft.Detector(cfg).device is None"""
    environment = two_gpus | {"PYTHONPATH": os.environ["PYTHONPATH"]}
    subprocess.run([sys.executable, "-c", script, model, DEMO / "shapes.cfg"], env=environment, check=True)
    assert gpus_used(two_gpus) == {"1 of all"}


def test_scopes_and_threads_with_two_gpus(two_gpus):
    command = [BUILD / "tests/tensorrt_tests", "--gtest_filter=Devices.*"]
    assert "PASSED  ] 2 tests" in subprocess.run(command, env=two_gpus, capture_output=True, text=True).stdout
    assert gpus_used(two_gpus) == {"0 of all", "1 of all"}


def test_a_repository_names_the_servers_gpu(tmp_path):
    cli("triton", DEMO / "shapes.cfg", "-o", tmp_path, "--device", 3)
    assert "kind: KIND_GPU\n  gpus: 3\n" in (tmp_path / "shapes/config.pbtxt").read_text()
    assert "exclude" in refusal("triton", DEMO / "shapes.cfg", "-o", tmp_path, "--device", 3, "--cpu", "--force")


def chosen_nvcc(folder, *options, driver_version=None, toolkit=None):
    """What the build's choice prints, where fetching a compiler only makes its file."""
    environment = driver(folder, driver_version) if driver_version else {}
    if toolkit:
        (folder / "nvcc").write_text(f"#!/bin/sh\necho 'Cuda compilation tools, release {toolkit}, V{toolkit}.1'\n")
        (folder / "nvcc").chmod(0o755)
    (folder / "choose.cmake").write_text(f"""
        cmake_minimum_required(VERSION 3.26)
        set(CMAKE_MODULE_PATH {ROOT}/cmake)
        set(CMAKE_IGNORE_PATH /usr/local/cuda/bin)
        set(OPGRAFT_DEPS_DIR {folder})
        set(Python_EXECUTABLE {sys.executable})
        function(opgraft_provision name)
          file(WRITE ${{OPGRAFT_DEPS_DIR}}/${{name}}/bin/nvcc "")
        endfunction()
        include(Nvcc)
        opgraft_choose_nvcc(nvcc)
        message("${{nvcc}}")""")
    command = [CMAKE, *options, "-P", folder / "choose.cmake"]
    result = subprocess.run(
        command, env=environment | {"PATH": str(folder)}, capture_output=True, text=True, check=False
    )
    return " ".join(result.stderr.replace(f"{folder}/", "").split())


@pytest.mark.parametrize(
    ("driver_version", "toolkit", "options", "expected"),
    [
        (13010, None, [], "nvcc-13.0/bin/nvcc"),
        (12020, None, [], "nvcc-12.9/bin/nvcc"),
        (13000, "12.4", [], "nvcc"),
        (12020, "12.8", [], "nvcc"),
        (12020, "13.0", [], "nvcc-12.9/bin/nvcc"),
        (12020, "11.5", [], "nvcc-12.9/bin/nvcc"),
        (12020, None, ["-DCMAKE_CUDA_COMPILER=/mine/nvcc"], "/mine/nvcc"),
        (13000, "13.0", ["-DOPGRAFT_FETCH_NVCC=12.6"], "nvcc-12.6/bin/nvcc"),
        (None, "13.0", ["-DCMAKE_CUDA_COMPILER=NOTFOUND"], "nvcc"),
        (None, None, ["-DSKBUILD=2"], "nvcc-13.0/bin/nvcc"),
        (None, None, [], "nvcc-NOTFOUND"),
    ],
)
def test_the_compiler_suits_the_driver(tmp_path, driver_version, toolkit, options, expected):
    if driver_version is None and has_gpu():
        pytest.skip("needs a machine without a driver")
    assert chosen_nvcc(tmp_path, *options, driver_version=driver_version, toolkit=toolkit) == expected


def test_a_driver_too_old_for_any_kernel_stops_the_build(tmp_path):
    assert "supports only CUDA 11, and opgraft's GPU kernels need 12" in chosen_nvcc(tmp_path, driver_version=11080)
