"""The `run` and `inspect` commands."""

import json

import numpy as np
import onnx
import onnxruntime
import pytest
from support import DEMO, OPS_LIBRARY, cli, refusal

HEADER = '<ir_version: 8, opset_import: ["": 17, "opgraft": 1, "acme": 1, "com.microsoft": 1, "local": 1]>'
ADD = """add (float[N,3] a, float[N,3] b) => (float[N,3] sum) {
    sum = opgraft.Test_Add_TRT<alpha = 0.5, plugin_namespace = "opgraft", plugin_version = "1">(a, b)
}"""


def save(folder, text):
    onnx.save(onnx.parser.parse_model(HEADER + text), folder / "model.onnx")
    return folder / "model.onnx"


def feeds(folder, **arrays):
    for name, array in arrays.items():
        np.save(folder / f"{name}.npy", array)
    return [word for name in arrays for word in ["--input", f"{name}={folder / name}.npy"]]


def inspect(*arguments):
    return json.loads(cli("inspect", *arguments, "--json").stdout)


A = np.arange(6, dtype=np.float32).reshape(2, 3)


def test_run_prints_and_saves_the_outputs_of_a_plugin(tmp_path):
    inputs = feeds(tmp_path, a=np.asfortranarray(A), b=(10 * A).astype(">f4"))
    result = cli("run", save(tmp_path, ADD), *inputs, "--output", tmp_path / "out")
    assert result.stdout == "sum  float32 [2,3]: 0.5, 11.5, 22.5, 33.5, 44.5, 55.5\n"
    np.testing.assert_array_equal(np.load(tmp_path / "out/sum.npy"), 11 * A + 0.5, strict=True)


def test_run_carries_every_type_and_shape(tmp_path):
    names = {"float16": "float16", "double": "float64", "int8": "int8", "uint16": "uint16", "int64": "int64"}
    arrays = {f"x{name}": A.astype(dtype) for name, dtype in {**names, "bool": "bool"}.items()}
    arrays["xfloat"], arrays["xint32"] = np.float32(2.5), np.zeros((0, 4), np.int32)
    shapes = {name: f"{name[1:]}{list(array.shape) or ''}" for name, array in arrays.items()}
    inputs, outputs = (", ".join(f"{shape} {name}{end}" for name, shape in shapes.items()) for end in ["", "_"])
    nodes = "\n".join(f"{name}_ = Identity({name})" for name in arrays)
    model = save(tmp_path, f"copy ({inputs}) => ({outputs}) {{ {nodes} }}")
    cli("run", model, *feeds(tmp_path, **arrays), "--output", tmp_path / "out")
    for name, array in arrays.items():
        np.testing.assert_array_equal(np.load(tmp_path / f"out/{name}_.npy"), array, strict=True)


def test_run_keeps_outputs_in_the_folder_and_off_its_inputs(tmp_path):
    text = 'g (float[2,3] x) => (float[2,3] "../y", float[2,3] ".._y") { "../y" = Neg(x) ".._y" = Abs(x) }'
    model = save(tmp_path, text)
    cli("run", model, *feeds(tmp_path, x=A), "--output", tmp_path / "out")
    assert sorted(path.name for path in (tmp_path / "out").iterdir()) == [".._y-2.npy", ".._y.npy"]
    assert ".._y.npy" in refusal("run", model, "--input", f"x={tmp_path}/out/.._y.npy", "--output", tmp_path / "out")


def test_run_compares_runtimes(tmp_path):
    twice = ["--runtime", "cpu", "--runtime", "cpu"]
    assert "cpu against cpu: equal" in cli("run", save(tmp_path, ADD), *feeds(tmp_path, a=A, b=A), *twice).stdout
    # Dropout draws from one generator per process, so the second run keeps other elements.
    noisy = save(
        tmp_path,
        "g (float[64] x) => (float[64] y) <float ratio = {0.5}, bool on = {1}> { y = Dropout(x, ratio, on) }",
    )
    arguments = ["run", noisy, *feeds(tmp_path, x=np.ones(64, np.float32)), *twice]
    assert "DIFFERS in" in cli(*arguments, status=1).stdout
    assert "agrees within 2" in cli(*arguments, "--atol", 2).stdout


@pytest.mark.gpu
def test_run_builds_an_engine_for_the_given_shapes(tmp_path):
    runtimes = ["--runtime", "cpu", "--runtime", "tensorrt"]
    result = cli("run", save(tmp_path, ADD), *feeds(tmp_path, a=A.repeat(50, 0), b=A.repeat(50, 0)), *runtimes)
    assert "tensorrt against cpu: equal" in result.stdout


@pytest.mark.gpu
def test_run_uses_the_cuda_provider(tmp_path):
    if "CUDAExecutionProvider" not in onnxruntime.get_available_providers():
        pytest.skip("needs onnxruntime-gpu")
    result = cli("run", save(tmp_path, ADD), *feeds(tmp_path, a=A, b=A), "--runtime", "cpu", "--runtime", "cuda")
    assert "cuda against cpu: equal" in result.stdout


@pytest.mark.parametrize(
    ("arrays", "cause"),
    [
        ({"a": A}, "the input 'b' is missing; it takes float32 [?,3]"),
        ({"a": A, "b": A, "c": A}, "no input 'c'; its inputs are: a, b"),
        ({"a": A, "b": A.astype(np.float64)}, "'b' takes float32 [?,3], not float64 [2,3]"),
        ({"a": A, "b": A.T}, "not float32 [3,2]"),
        ({"a": A, "b": A[:1]}, "Test_Add_TRT"),
        ({"a": A, "b": np.array(["text"])}, "b.npy: expected an array of floats"),
    ],
)
def test_run_names_a_wrong_input(tmp_path, arrays, cause):
    assert cause in refusal("run", save(tmp_path, ADD), *feeds(tmp_path, **arrays), "--output", tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_inspect_lists_a_librarys_operators():
    operators = {each["name"]: each for each in inspect(OPS_LIBRARY)["operators"]}
    assert {"Detect", "Letterbox", "MYSELU"} <= operators.keys()
    assert "TestAdd" in operators["Test_Add_TRT"]["aliases"]
    assert operators["Letterbox"]["inputs"] == [{"name": "pictures", "kind": "required", "rank": 4}]
    defaults = {each["name"]: each["default"] for each in operators["Letterbox"]["attributes"]}
    assert (defaults["width"], defaults["fit"], defaults["mean"]) == (None, "letterbox", [0, 0, 0])
    assert "opgraft::Letterbox, version 1, on cpu" in cli("inspect", OPS_LIBRARY).stdout


def test_inspect_finds_the_nodes_that_nothing_can_run(tmp_path):
    model = save(
        tmp_path,
        """g (float[N,3] x, bool c) => (float[N,3] y) {
            a = com.microsoft.Gelu(x)
            b = opgraft.Test_Add_TRT<alpha = 1.0, plugin_namespace = "opgraft">(a, a)
            d = local.Twice(b)
            e = opgraft.Letterbox<width = 0, height = 8>(d)
            y = If(c) <then_branch = t () => (float[N,3] p) { p = acme.Mystery(e) },
                       else_branch = f () => (float[N,3] q) { q = Mystery(e) }>
        }
        <domain: "local", opset_import: ["": 17]> Twice (u) => (v) { v = Add(u, u) }""",
    )
    report = inspect(model)
    assert report["inputs"][0] == {"name": "x", "type": "float32", "shape": ["N", 3]}
    unsupported = {(each["domain"], each["name"]): each for each in report["unsupported"]}
    assert unsupported.keys() == {("", "Mystery"), ("acme", "Mystery"), ("opgraft", "Letterbox")}
    assert unsupported["acme", "Mystery"]["nodes"] == ["p"]
    assert "width" in unsupported["opgraft", "Letterbox"]["reason"]
    operators = {each["name"]: each for each in report["operators"]}
    assert operators["Test_Add_TRT"]["source"] == str(OPS_LIBRARY.resolve())
    assert [operators[name]["onnxruntime"] for name in ["Gelu", "Add", "Test_Add_TRT"]] == [True] * 3
    assert "cannot run acme::Mystery (p)" in cli("inspect", model).stdout


def test_inspect_knows_the_plugins_that_nvidia_ships(tmp_path):
    model = save(tmp_path, "g (float[1,2,4,4] x) => (float[1,2,4,4] y) { y = InstanceNormalization_TRT(x) }")
    report = inspect(model)
    assert (report["operators"][0]["source"], report["unsupported"]) == ("NVIDIA", [])
    assert inspect(model, "--tensorrt", "10.3")["nodes"][0]["reason"] == "NVIDIA ships it with TensorRT"


def test_inspect_reports_a_type_that_onnxruntime_lacks(tmp_path):
    model = save(tmp_path, "g (bfloat16[2] x) => (bfloat16[2] y) { y = Erf(x) }")
    assert "Erf" in inspect(model)["onnxruntime_error"]
    assert "does not open on the CPU" in cli("inspect", model).stdout


def test_inspect_shows_a_detector():
    report = inspect(DEMO / "shapes.cfg")
    assert [each["name"] for each in report["outputs"]] == ["num_detections", "boxes", "scores", "classes", "indices"]
    assert report["detector"]["names"] == (DEMO / "shapes.names").read_text().split()
    assert (report["unsupported"], report["onnxruntime_error"]) == ([], None)


@pytest.mark.gpu
def test_inspect_shows_an_engines_profile(tmp_path):
    shapes = ["--shape", "a=1x3:2x3:5x3", "--shape", "b=1x3:2x3:5x3"]
    cli("build", save(tmp_path, ADD), "-o", tmp_path / "add.engine", *shapes)
    report = inspect(tmp_path / "add.engine")
    assert report["outputs"] == [{"name": "sum", "type": "float32", "shape": [-1, 3]}]
    assert report["profiles"][0]["a"] == {"min": [1, 3], "opt": [2, 3], "max": [5, 3]}
    assert "was not built from" in refusal("detect", tmp_path / "add.engine", DEMO / "scene.png")
    assert "built in" in refusal("detect", tmp_path / "add.engine", DEMO / "scene.png", "--max-det", 5)
    assert "0.5, 2.5" in cli("run", tmp_path / "add.engine", *feeds(tmp_path, a=A, b=A)).stdout


def test_inspect_refuses_other_files():
    assert "scene.png" in refusal("inspect", DEMO / "scene.png")
    assert "not built with opgraft" in refusal("inspect", OPS_LIBRARY.with_name("libopgraft.so"))
