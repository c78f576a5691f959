"""`opgraft new`, and operator projects built outside this tree as a user builds them."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from support import BUILD, ROOT, cli, refusal

# CMake comes from pip, beside the interpreter. One architecture's PTX is quick to build and runs on any GPU.
PATH = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
ENVIRONMENT = os.environ | {"PATH": PATH, "CUDAARCHS": "75-virtual"}


def shell(folder, *command):
    result = subprocess.run(command, cwd=folder, env=ENVIRONMENT, capture_output=True, text=True, check=False)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def build_and_check(folder, *options):
    shell(folder, "cmake", "-B", "build", *options)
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


def test_an_example_has_cuda_kernels_when_there_is_nvcc(example):
    (operator,) = json.loads(cli("inspect", example, "--json").stdout)["operators"]
    assert operator["devices"] == (["cpu", "cuda"] if shutil.which("nvcc") else ["cpu"])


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
