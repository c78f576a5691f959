"""`opgraft new`, and operator projects built outside this tree as a user builds them."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from support import BUILD, OPGRAFT, ROOT, cli, refusal

# CMake comes from pip, beside the interpreter. One architecture's PTX is quick to build and runs on any GPU.
PATH = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
ENVIRONMENT = os.environ | {"PATH": PATH, "CUDAARCHS": "75-virtual"}
NVCC = shutil.which("nvcc", path=f"{PATH}:/usr/local/cuda/bin")


def shell(folder, *command):
    result = subprocess.run(command, cwd=folder, env=ENVIRONMENT, capture_output=True, text=True, check=False)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def oldest_cmake():
    """Of those on the path that the manual allows."""
    programs = {shutil.which("cmake", path=folder) for folder in PATH.split(os.pathsep)} - {None}
    answers = {
        path: subprocess.run([path, "--version"], capture_output=True, text=True, check=False) for path in programs
    }
    versions = {path: tuple(map(int, re.findall(r"\d+", answer.stdout)[:3])) for path, answer in answers.items()}
    return min((path for path in programs if versions[path] >= (3, 24)), key=versions.get)


def failure_after(folder, source, old, new, *command):
    """What the command prints while the source has this change."""
    text = source.read_text()
    assert old in text
    source.write_text(text.replace(old, new))
    result = subprocess.run(command, cwd=folder, env=ENVIRONMENT, capture_output=True, text=True, check=False)
    source.write_text(text)
    assert result.returncode != 0
    return result.stdout + result.stderr


def build_and_check(folder, *options):
    shell(folder, oldest_cmake(), "-B", "build", *options)
    shell(folder, "cmake", "--build", "build")
    shell(folder, "ctest", "--test-dir", "build", "--output-on-failure", "--no-tests=error")
    assert "matches NumPy" in shell(folder, sys.executable, "example.py")


@pytest.fixture(scope="module", params=["new_operator", "cublas_launcher"])
def example(request, tmp_path_factory):
    folder = shutil.copytree(ROOT / "examples" / request.param, tmp_path_factory.mktemp("example") / request.param)
    build_and_check(folder, f"-DCMAKE_PREFIX_PATH={BUILD}")
    return next(folder.glob("build/lib*.so"))


def test_a_new_project_works_as_written_without_nvcc(tmp_path):
    folder = tmp_path / "with space" / "ScaledSilu"
    cli("new", folder, "--domain", "com.acme")
    build_and_check(folder, "-DOPGRAFT_CUDA=OFF")
    library = folder / "build/libscaled_silu.so"
    assert "com.acme" in cli("inspect", library).stdout

    body = "OPGRAFT_HD float operator()(float x) const { return x / (1 + expf(-beta * x)); }"
    only_cpu = "Shape<> shape(Shape<> x) const { return x; } void cpu(Cpu, In<float>, Out<float>) const {}"
    command = ["sh", "-c", 'cmake --build build && "$0" check "$1" --only cuda-vs-cpu', OPGRAFT, library]
    assert "a CPU kernel only" in failure_after(folder, folder / "scaled_silu.cu", body, only_cpu, *command)


@pytest.mark.skipif(not NVCC, reason="needs nvcc")
def test_a_missing_nvcc_is_reported_and_a_later_one_is_found(tmp_path):
    cli("new", tmp_path / "Late")
    toolkits = [folder for folder in [*PATH.split(os.pathsep), "/usr/local/cuda/bin"] if Path(folder, "nvcc").exists()]
    configure = [oldest_cmake(), "-B", "build", f"-DCMAKE_CXX_COMPILER={shutil.which('c++')}"]
    hidden = ["env", "-uCUDA_HOME", "-uCUDA_PATH", *configure, f"-DCMAKE_IGNORE_PATH={';'.join(toolkits)}"]
    assert "There is no nvcc" in shell(tmp_path / "Late", "sh", "-c", '"$@" 2>&1', "sh", *hidden)
    assert "CUDA compiler identification" in shell(tmp_path / "Late", *configure, "-UCMAKE_IGNORE_PATH")


def test_an_example_has_cuda_kernels_when_there_is_nvcc(example):
    (operator,) = json.loads(cli("inspect", example, "--json").stdout)["operators"]
    assert operator["devices"] == (["cpu", "cuda"] if NVCC else ["cpu"])


@pytest.mark.skipif(not NVCC, reason="needs nvcc")
@pytest.mark.parametrize("example", ["new_operator"], indirect=True)
@pytest.mark.parametrize(
    ("capture", "error"), [("[=]", "error: Implicit capture of 'this'"), ("[=, this]", "`this` points to host memory")]
)
def test_a_kernel_that_captures_the_hosts_this_does_not_compile(example, capture, error):
    folder = example.parents[1]
    printed = failure_after(folder, folder / "nearest_zoom.cu", "[=, *this]", capture, "cmake", "--build", "build")
    assert error in printed


@pytest.mark.gpu
def test_an_example_gives_the_same_answer_in_an_engine(example):
    folder = example.parents[1]
    inputs = [f"--input={path.stem}={path}" for path in folder.glob("*.npy")]
    cli("run", folder / "model.onnx", "--plugin", example, *inputs, "--runtime", "cpu", "--runtime", "tensorrt")


@pytest.mark.parametrize(
    ("name", "source", "struct"),
    [("my-op", "my_op.cu", "MyOpOp"), ("MYSELU2", "myselu2.cu", "MYSELU2Op"), ("test/", "test_op.cu", "TestOp")],
)
def test_any_usual_spelling_gives_valid_names(name, source, struct, tmp_path):
    cli("new", name, cwd=tmp_path)
    assert f"OPGRAFT_OP({struct});" in (tmp_path / name / source).read_text()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["Relu"], "'Relu' is a standard ONNX operator"),
        (['a"b'], "cannot be an operator's name"),
        (["3d"], "cannot be an operator's name"),
        (["Fine", "--domain", ""], "cannot be a domain"),
        (["Taken"], "Taken already exists"),
    ],
)
def test_a_refusal_writes_nothing(arguments, message, tmp_path):
    (tmp_path / "Taken").mkdir()
    (tmp_path / "Taken/notes").write_text("mine")
    assert message in refusal("new", *arguments, cwd=tmp_path)
    assert sorted(path.name for path in tmp_path.rglob("*")) == ["Taken", "notes"]
