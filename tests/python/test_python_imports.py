"""opgraft beside the frameworks that it serves, each time in a new interpreter."""

import ast
import os
import subprocess
import sys

import opgraft
import pytest
from support import BUILD, ROOT

SAMPLE_LIBRARY = BUILD / "tests/libsample_ops.so"
RELEASES = ["10.16", "11.4"]

IMPORTS = {
    "opgraft": "import ctypes, opgraft; ctypes.CDLL(opgraft.library_path())",
    "onnx": "import onnx",
    "onnxruntime": "import onnxruntime",
    "torch": "import torch",
    "tensorrt": "import tensorrt_lean_bindings as trt",
}
USE_THEM_ALL = """
text = '<ir_version: 8, opset_import: ["": 17]> m (float[1] x) => (float[1] y) { y = TestAdd<alpha = 1.0>(x, x) }'
model = opgraft.Model.from_bytes(onnx.parser.parse_model(text).SerializeToString())
model.rename({"x": "input"})
opgraft.tensorrt.register()
assert trt.get_plugin_registry().get_creator("TestAdd", "1", "")
print(opgraft.onnxruntime.session(model).run(None, {"input": torch.ones(1).numpy()})[0][0])
"""


def python(*arguments, release=None):
    environment = dict(os.environ)
    if release:
        folder = BUILD / "tensorrt" / release
        if not folder.is_dir():
            pytest.skip(f"needs TensorRT {release} in {folder}")
        environment["PYTHONPATH"] += f"{os.pathsep}{folder}"
    result = subprocess.run([sys.executable, *arguments], capture_output=True, text=True, env=environment, check=False)
    assert result.returncode == 0, result.stderr
    return result.stdout.strip()


# Between them, these put each package both before and after each of the others.
@pytest.mark.parametrize(
    ("order", "release"),
    [
        ("opgraft onnx onnxruntime torch tensorrt", "10.16"),
        ("tensorrt torch onnxruntime onnx opgraft", "11.4"),
        ("onnx tensorrt opgraft torch onnxruntime", "10.16"),
        ("onnxruntime torch opgraft tensorrt onnx", "11.4"),
    ],
)
def test_any_import_order(order, release):
    script = "\n".join(IMPORTS[name] for name in order.split()) + USE_THEM_ALL
    assert python("-c", script, release=release) == "3.0"


def test_importing_opgraft_loads_no_framework():
    loaded = python("-c", "import sys, opgraft; print(*sys.modules)").split()
    assert "opgraft" in loaded
    assert not {"numpy", "onnx", "onnxruntime", "torch", "tensorrt"} & set(loaded)


@pytest.mark.parametrize("release", RELEASES)
def test_two_libraries_side_by_side_in_tensorrt(release):
    script = """
import sys, opgraft
opgraft.tensorrt.register(sys.argv[1])
opgraft.tensorrt.register(sys.argv[1])
import tensorrt_lean_bindings as trt
for name, namespace in [("MYSELU", ""), ("Affine", ""), ("MYSELU", "opgraft"), ("Affine", "sample")]:
    creator = trt.get_plugin_registry().get_creator(name, "1", namespace)
    plugin = creator.create_plugin("node", trt.PluginFieldCollection(), trt.TensorRTPhase.BUILD)
    print(plugin.get_capability_interface(trt.PluginCapabilityType.CORE).plugin_name)
"""
    assert python("-c", script, SAMPLE_LIBRARY, release=release).split() == ["MYSELU", "Affine"] * 2


def test_register_reports_a_name_that_is_taken(tmp_path):
    script = """
import shutil, sys, opgraft
try:
    opgraft.tensorrt.register(sys.argv[1], shutil.copy(sys.argv[1], sys.argv[2]))
except opgraft.Error as error:
    print(error)
"""
    output = python("-c", script, SAMPLE_LIBRARY, tmp_path / "libtwin.so", release="11.4")
    assert "libtwin.so has a plugin whose name" in output


@pytest.mark.parametrize("release", RELEASES)
@pytest.mark.parametrize("before", ["", "opgraft.tensorrt.register()"])
def test_a_users_operator_hides_a_built_in_one(release, before):
    script = f"""
import sys, opgraft, tensorrt_lean_bindings as trt
{before}
opgraft.tensorrt.register(sys.argv[1])
opgraft.tensorrt.register()
registry = trt.get_plugin_registry()
assert registry.get_creator("TestAdd", "1", "")
print(*(field.name for field in registry.get_creator("MYSELU", "1", "").field_names))
"""
    assert python("-c", script, BUILD / "tests/libshadowing_ops.so", release=release).split() == ["mine"]


def test_register_says_what_to_install():
    script = "import opgraft\ntry: opgraft.tensorrt.register()\nexcept opgraft.Error as error: print(error)"
    assert "pip install tensorrt" in python("-S", "-c", script)


@pytest.mark.parametrize("release", RELEASES)
def test_the_deformable_pool_example(release):
    printed = python(ROOT / "examples/deformable_pool/create_plugin.py", release=release)
    assert printed.startswith(f"TensorRT {release}")
    assert printed.endswith("created DeformablePoolPluginDynamic")


def test_the_module_runs_the_command():
    assert python("-m", "opgraft", "--version") == f"opgraft {opgraft.__version__}"


def test_the_type_stub_documents_every_public_name():
    stub = ast.parse((BUILD / "python/opgraft/_core.pyi").read_text())
    documented = {
        node.name for node in stub.body if isinstance(node, ast.FunctionDef | ast.ClassDef) and ast.get_docstring(node)
    }
    assert set(opgraft.__all__) & set(vars(opgraft._core)) - documented == {"__version__"}
