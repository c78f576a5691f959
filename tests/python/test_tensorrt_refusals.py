"""What `build`, `selftest` and an engine say when they cannot go on. No GPU is needed."""

import json
import os
import struct
import subprocess

import onnx
import pytest
from support import BUILD, cli, has_gpu, refusal

FOLDERS = {"8.5.3": "8.5/tensorrt", "10.16.1": "10.16/tensorrt_lean_libs", "11.4.0": "11.4/tensorrt_lean_libs"}


def using(version):
    folder = BUILD / "tensorrt" / FOLDERS[version]
    if not folder.is_dir():
        pytest.skip(f"needs TensorRT {version} in {folder}")
    return os.environ | {"OPGRAFT_TENSORRT": str(folder)}


def plan_of_8_5(body=b""):
    return b"ptrt" + struct.pack("<IQQ", 0, 232, 40 + len(body)) + bytes(40) + body


def plan_of(*version, body=b""):
    return b"ftrt" + bytes(20) + bytes(version) + bytes(37) + body


@pytest.fixture
def model(tmp_path):
    path = tmp_path / "model.onnx"
    text = '<ir_version: 8, opset_import: ["": 17]> g (float[N, 4] x) => (float[N, 4] y) { y = Relu(x) }'
    onnx.save(onnx.parser.parse_model(text), path)
    return path


@pytest.fixture
def without_tensorrt(tmp_path):
    environment = {"PATH": str(tmp_path)}
    probe = subprocess.run(["/sbin/ldconfig", "-p"], capture_output=True, text=True, check=False)
    if "libnvinfer" in probe.stdout or list(BUILD.glob("venv/lib/*/site-packages/tensorrt*")):
        pytest.skip("needs a machine without TensorRT")
    return environment


@pytest.mark.parametrize(
    ("ours", "plan", "theirs"),
    [
        ("8.5.3", plan_of(10, 3, 0), "10.3.0"),
        ("8.5.3", plan_of_8_5(b"opgraft-engine:1:8.5.1:0:"), "8.5.1"),
        ("10.16.1", plan_of_8_5(), "8.5 or older"),
        ("10.16.1", plan_of(11, 4, 0), "11.4.0"),
        ("11.4.0", plan_of(10, 16, 1, body=b"opgraft-engine:1:10.16.1:0:"), "10.16.1"),
    ],
    ids=range(5),
)
def test_an_engine_from_another_version(tmp_path, ours, plan, theirs):
    engine = tmp_path / "other.engine"
    engine.write_bytes(plan)
    line = refusal("run", engine, env=using(ours))
    assert f"built by TensorRT {theirs}, but this is TensorRT {ours}" in line
    assert str(engine) in line


@pytest.mark.parametrize("name", ["best.engine", "best.trt"])
def test_the_plan_is_found_behind_ultralytics_header(tmp_path, name):
    header = json.dumps({"task": "detect", "names": dict(enumerate(["cat"] * 80))}).encode()
    (tmp_path / name).write_bytes(struct.pack("<i", len(header)) + header + plan_of(10, 3, 0))
    for command in "run", "inspect":
        assert "built by TensorRT 10.3.0" in refusal(command, tmp_path / name, env=using("8.5.3"))


@pytest.mark.parametrize(
    ("plan", "reason"),
    [(plan_of_8_5(bytes(36))[:70], "should have 100 bytes, but has 70"), (b"text" * 20, "not a TensorRT engine")],
    ids=["cut", "foreign"],
)
def test_a_damaged_engine(tmp_path, plan, reason):
    (tmp_path / "bad.engine").write_bytes(plan)
    assert reason in refusal("run", tmp_path / "bad.engine")


def test_build_without_tensorrt_says_what_to_install(model, without_tensorrt):
    assert "pip install tensorrt" in refusal("build", model, "-o", model.with_suffix(".engine"), env=without_tensorrt)
    assert list(model.parent.iterdir()) == [model]


def test_build_with_a_lean_runtime(model):
    assert "lean runtime" in refusal("build", model, "-o", model.with_suffix(".engine"), env=using("11.4.0"))


@pytest.mark.skipif(has_gpu(), reason="needs a machine without a GPU")
def test_build_and_selftest_without_a_gpu(model):
    assert "needs an NVIDIA GPU" in refusal("build", model, "-o", model.with_suffix(".engine"), env=using("8.5.3"))
    line = refusal("selftest", env=using("8.5.3"))
    assert "needs an NVIDIA GPU" in line
    assert "pip install" not in line


def test_selftest_without_tensorrt(without_tensorrt):
    line = refusal("selftest", env=without_tensorrt)
    assert "pip install tensorrt" in line
    assert ("needs an NVIDIA GPU" in line) != has_gpu()


@pytest.mark.parametrize(("code", "version"), [(7203, "7.2.3"), (8406, "8.4.6"), (9300, "9.3.0"), (120000, "12.0.0")])
def test_an_unsupported_version_is_refused_by_name(model, code, version):
    library = model.parent / "libnvinfer.so"
    source = f"int getInferLibVersion(void) {{ return {code}; }} void* getPluginRegistry(void) {{ return 0; }}"
    subprocess.run(["cc", "-shared", "-fPIC", "-xc", "-", "-o", library], input=source, text=True, check=True)
    environment = os.environ | {"OPGRAFT_TENSORRT": str(library)}
    line = refusal("build", model, "-o", model.with_suffix(".engine"), env=environment)
    assert f"is TensorRT {version}, but opgraft supports" in line


def test_build_checks_its_arguments_first(model):
    engine = model.with_suffix(".engine")
    assert "NAME=MIN:OPT:MAX" in cli("build", model, "-o", engine, "--shape", "x", status=2).stderr
    assert "no input 'y'" in refusal("build", model, "-o", engine, "--shape", "y=1x4")
    assert "both the engine and the timing cache" in refusal("build", model, "-o", engine, "--timing-cache", engine)
    assert "missing" in refusal("build", model, "-o", model.parent / "missing/a.engine")
    before = model.read_bytes()
    assert str(model) in refusal("build", model, "-o", model)
    assert model.read_bytes() == before
