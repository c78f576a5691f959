"""Operator libraries in stock ONNX Runtime."""

import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import onnx
import onnxruntime as ort
import pytest
from onnx import helper, numpy_helper
from support import BUILD, DATA, OPS_LIBRARY

SAMPLES = BUILD / "tests/libsample_ops.so"
CPU, CUDA = "CPUExecutionProvider", "CUDAExecutionProvider"


@pytest.fixture(params=[CPU, pytest.param(CUDA, marks=pytest.mark.gpu)])
def provider(request):
    if request.param not in ort.get_available_providers():
        pytest.skip("needs onnxruntime-gpu")
    return request.param


def node(op_type, inputs, outputs, domain="sample", **attributes):
    return helper.make_node(op_type, inputs.split(" "), outputs.split(), domain=domain, **attributes)


def open_session(model, provider=CPU, libraries=(OPS_LIBRARY, SAMPLES)):
    options = ort.SessionOptions()
    options.intra_op_num_threads = 2
    if provider == CUDA:
        options.add_session_config_entry("session.disable_cpu_ep_fallback", "1")
    for library in libraries:
        options.register_custom_ops_library(str(library))
    return ort.InferenceSession(model.SerializeToString(), options, providers=[provider])


def model_of(nodes, inputs, outputs=None):
    """`inputs` maps names to (dtype, shape). The outputs are untyped, so they have only what inference gives them."""
    infos = [
        helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(np.dtype(dtype)), shape)
        for name, (dtype, shape) in inputs.items()
    ]
    results = [helper.make_empty_tensor_value_info(name) for name in outputs or nodes[-1].output]
    opsets = [helper.make_opsetid(domain, 1 if domain else 17) for domain in {"", *(n.domain for n in nodes)}]
    return helper.make_model(helper.make_graph(nodes, "test", infos, results), opset_imports=opsets, ir_version=8)


def run(nodes, provider=CPU, libraries=(OPS_LIBRARY, SAMPLES), **feed):
    model = model_of(nodes, {name: (array.dtype, array.shape) for name, array in feed.items()})
    return open_session(model, provider, libraries).run(None, feed)


def floats(*shape, dtype=np.float32):
    return np.random.default_rng(sum(shape)).standard_normal(shape).astype(dtype)


@pytest.mark.data
@pytest.mark.parametrize("case", ["default", "no_offsets", "scaled"])
def test_deformable_pool_gives_the_recorded_outputs(case, provider):
    folder = DATA / f"ops/deformable_pool_{case}"
    model = onnx.load(folder / "model.onnx")

    def load(name):
        return numpy_helper.to_array(onnx.load_tensor(folder / f"test_data_set_0/{name}.pb"))

    feed = {info.name: load(f"input_{index}") for index, info in enumerate(model.graph.input)}
    (pooled,) = open_session(model, provider).run(None, feed)
    np.testing.assert_allclose(pooled, load("output_0"), rtol=0, atol=1e-5)


@pytest.mark.parametrize(("dtype", "tolerance"), [(np.float32, 1e-6), (np.float16, 2e-3)])
def test_the_tutorial_models_run_as_exported(dtype, tolerance, provider):
    x, b = floats(3, 9001, dtype=dtype), floats(9001, 3, dtype=dtype).reshape(3, 9001)
    myselu = node("MYSELU", "x p q", "y", "", attr1="ünïcode", attr2=[1, 2, 3], attr3=222.0)
    (y,) = run([myselu], provider, x=x, p=floats(3), q=floats(3))
    assert y.dtype == dtype
    np.testing.assert_allclose(y, x / (1 + np.exp(-x.astype(np.float64))), atol=tolerance)
    for name in ("TestAdd", "Test_Add_TRT"):
        (y,) = run([node(name, "a b", "y", "", alpha=2.5)], provider, a=x, b=b)
        np.testing.assert_array_equal(y, (x.astype(np.float32) + 2.5 + b).astype(dtype))


def test_optional_inputs_tensor_attributes_and_workspace(provider):
    x, bias, weights = floats(5, 3), floats(3), np.float32([1, 2, 4])
    for spelling in (numpy_helper.from_array(weights), numpy_helper.from_array(weights.astype(np.int64)), [1, 2, 4]):
        np.testing.assert_array_equal(run([node("Scale", "x", "y", weights=spelling)], provider, x=x)[0], x * weights)
    (y,) = run([node("Scale", "x  bias", "y", weights=[1.0, 2.0, 4.0])], provider, x=x, bias=bias)
    np.testing.assert_array_equal(y, x * weights + bias)


def test_variadic_inputs_with_outputs_that_attributes_choose(provider):
    a, b = floats(2, 3, dtype=np.float16), floats(0, dtype=np.float16)
    assert run([node("Join", "a b", "y")], provider, a=a, b=b)[0].dtype == np.float16
    joined, count = run([node("Join", "a b a", "y n", widen=1, with_count=1)], provider, a=a, b=b)
    assert joined.dtype == np.float32
    np.testing.assert_array_equal(joined, np.tile(a.ravel(), 2))
    assert count.tolist() == [3]


def test_every_kind_of_attribute_arrives():
    echo = node("Echo", "x", "y", level=3, big=2**40, mode="", gains=[0.5, 2.0])
    echo.attribute.append(helper.make_attribute("sizes", [], attr_type=onnx.AttributeProto.INTS))
    session = open_session(model_of([echo], {"x": (np.float32, [1])}))
    assert session.get_outputs()[0].shape == [5]
    assert session.run(None, {"x": floats(1)})[0].tolist() == [2**40, 3, 0, 50, 200]


def test_plugin_version_chooses_the_operator():
    x = np.int32([5])
    assert run([node("Successor", "x", "y")], x=x)[0] == 6
    assert run([node("Successor", "x", "y", plugin_version="2")], x=x)[0] == 7
    with pytest.raises(Exception, match="asks for version 3 but the library has 1 and 2"):
        run([node("Successor", "x", "y", plugin_version="3")], x=x)


def test_shapes_and_types_are_inferred():
    zoom = node("Zoom", "x", "y", scale=[2, 3])
    (y,) = open_session(model_of([zoom], {"x": (np.float16, ["batch", 3, "h", 5])})).get_outputs()
    assert (y.type, y.shape) == ("tensor(float16)", ["batch", 3, "mul(h,2)", 15])
    scale = node("Scale", "x", "y", weights=numpy_helper.from_array(floats(3)))
    assert open_session(model_of([scale], {"x": (np.float32, [4, 3])})).get_outputs()[0].shape == [4, 3]


@pytest.mark.parametrize("declared", [None, [None, None]])
def test_nothing_false_is_inferred_from_an_unknown_shape(declared):
    nodes = [node("MYSELU", "x", "y", "opgraft"), node("Shape", "y", "shape", "")]
    session = open_session(model_of(nodes, {"x": (np.float32, declared)}))
    assert session.run(None, {"x": floats(2, 3)})[0].tolist() == [2, 3]


@pytest.mark.parametrize(
    ("wrong", "message"),
    [
        (node("Echo", "x", "y"), "Echo: attribute 'level' is required"),
        (node("Echo", "x", "y", level=1, mode="throwing"), "Echo: task 2 failed"),
        (node("Zoom", "x", "y"), "Zoom: input 'image' must have rank 4, not 1"),
        (node("Join", "x", "y n"), "Join: has 1 outputs, but the node names 2"),
    ],
)
def test_mistakes_come_back_as_errors(wrong, message):
    with pytest.raises(Exception, match=message):
        run([wrong], x=floats(1))


def test_warnings_reach_the_log(capfd):
    run([node("Echo", "x", "y", level=1, mode="slow")], x=floats(1))
    assert capfd.readouterr().err.count("Echo: this will take 1.5 times as long") == 1


def test_one_session_serves_several_threads(provider):
    session = open_session(model_of([node("Scale", "x", "y", weights=[2.0])], {"x": (np.float32, ["n", 1])}), provider)

    def doubles(size):
        x = floats(size, 1)
        return np.array_equal(session.run(None, {"x": x})[0], 2 * x)

    with ThreadPoolExecutor(4) as pool:
        assert all(pool.map(doubles, range(0, 40_000, 1000)))


def test_libraries_share_a_domain_in_any_order_and_may_come_twice(tmp_path):
    copy = shutil.copy(SAMPLES, tmp_path)
    nodes = [node("TestAdd", "x x", "t", "", alpha=1.0), node("Affine", "t x", "y", "")]
    for libraries in ([OPS_LIBRARY, SAMPLES], [SAMPLES, OPS_LIBRARY], [SAMPLES, OPS_LIBRARY, copy, OPS_LIBRARY]):
        assert run(nodes, libraries=libraries, x=np.float32([3]))[0] == 17


def test_a_library_exports_only_entry_points_and_needs_only_the_runtimes():
    def output(*command):
        return subprocess.run([*command, OPS_LIBRARY], capture_output=True, text=True, check=True).stdout.splitlines()

    exported = {line.split()[-1] for line in output("nm", "--dynamic", "--defined-only")}
    entry_points = {"RegisterCustomOps", "getCreators", "getPluginCreators", "setLoggerFinder"}
    assert {name for name in exported if not name.startswith("opgraft_")} == entry_points
    needed = {line.split()[-1].split(".")[0] for line in output("objdump", "-p") if "NEEDED" in line}
    runtimes = {"libc", "libm", "libdl", "librt", "libpthread", "libstdc++", "libgcc_s"}
    assert {name for name in needed if not name.startswith("ld-linux")} <= runtimes
