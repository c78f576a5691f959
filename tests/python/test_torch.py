"""Operators in PyTorch: eager, fake, compiled, differentiated and exported."""

import copy
import runpy
import shutil
import subprocess

import numpy as np
import onnx
import opgraft
import pytest
import torch
from operator_calls import BUILT_IN, CALLS, SAMPLE_LIBRARY, Module, arguments_on, leaves, operator_of
from support import BUILD, OPS_LIBRARY, ROOT

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore::FutureWarning")

ops = opgraft.torch.load()
samples = opgraft.torch.load(SAMPLE_LIBRARY)
DEVICES = ["cpu", pytest.param("cuda", marks=pytest.mark.gpu)]


def assert_close(actual, expected, tolerance=1e-5):
    torch.testing.assert_close(leaves(actual), leaves(expected), rtol=0, atol=tolerance, check_device=False)


def test_the_calls_cover_every_built_in_operator():
    assert {case.partition("-")[0] for case in BUILT_IN} == set(ops)


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("case", CALLS)
def test_opcheck(case, device):
    results = torch.library.opcheck(operator_of(case), arguments_on(case, device), CALLS[case][1])
    assert set(results.values()) == {"SUCCESS"}


@pytest.mark.parametrize("device", DEVICES)
def test_results_match_plain_pytorch(device):
    x = torch.randn(5, 7, device=device).t()  # not contiguous
    assert_close(ops.MYSELU(x), torch.nn.functional.silu(x))
    assert_close(ops.MYSELU(x.half()), torch.nn.functional.silu(x.half()), 2e-3)
    assert_close(ops.MYSELU(x[:0]), x[:0])
    assert_close(torch.ops.opgraft.Test_Add_TRT(x, x, alpha=2), x + 2 + x)
    assert_close(samples.Affine(x.bfloat16(), x.bfloat16()), (x.bfloat16().float() * 3).bfloat16(), 0)
    assert_close(samples.Scale(x, None, x[0], weights=[1, 2, 3, 4, 5]), x * torch.arange(1, 6, device=device) + x[0])
    assert_close(samples.Join([x, x[0]], with_count=True), [torch.cat([x.flatten(), x[0]]), torch.tensor([2]).int()])
    numbers = torch.arange(4, device=device, dtype=torch.int32)
    assert_close([samples.Successor_v1(numbers), samples.Successor_v2(numbers)], [numbers + 1, numbers + 2])


def test_mistakes_name_the_operator():
    x = torch.ones(3)
    for call, message in [
        (lambda: ops.MYSELU(x.double()), "MYSELU.*float64"),
        (lambda: ops.MYSELU(x.cfloat()), "MYSELU.*complex64"),
        (lambda: ops.Test_Add_TRT(x, x, alpha=-1), "Test_Add_TRT.*alpha"),
        (lambda: ops.Test_Add_TRT(x, x), "Test_Add_TRT.*alpha"),
        (lambda: ops.Test_Add_TRT(x, x[:2], alpha=1), "Test_Add_TRT.*same rank and size"),
        (lambda: ops.Test_Add_TRT(x, x.to("meta"), alpha=1), "Test_Add_TRT.*cpu and meta"),
        (lambda: opgraft.torch.load(backward={"Absent": print}), "Absent.*MYSELU"),
    ]:
        with pytest.raises(RuntimeError, match=message):
            call()
    with pytest.raises(AttributeError, match=r"Absent.*MYSELU"):
        ops.Absent  # noqa: B018
    with pytest.warns(UserWarning, match="1.5 times as long"):
        samples.Echo(x, level=1, mode="slow")


def test_a_library_is_loaded_once(tmp_path):
    assert opgraft.torch.load(opgraft.library_path()) is ops
    assert copy.deepcopy(ops) is ops
    with pytest.raises(opgraft.Error, match=r"sample::\w+ was loaded from"):
        opgraft.torch.load(shutil.copy(SAMPLE_LIBRARY, tmp_path))
    with pytest.raises(opgraft.Error, match="holds no opgraft operators"):
        opgraft.torch.load(BUILD / "lib/libopgraft.so")


def test_one_compiled_graph_serves_every_shape():
    graphs = []

    def shapes(x):
        return samples.Arithmetic(x).shape

    compiled = torch.compile(
        shapes, backend=lambda graph, _: graphs.append(graph) or graph, dynamic=True, fullgraph=True
    )
    for a, b in [(7, 2), (9, 4), (8, 3)]:
        assert tuple(compiled(torch.ones(a, b))) == (a + b, a - b, a * 2, a // b, -(-a // b), a % b + 1, min(a, 3), a)
    assert len(graphs) == 1


@pytest.mark.parametrize("device", DEVICES)
def test_compiles_with_inductor(device):
    module = Module(CALLS)
    inputs = [tensor.to(device) for tensor in module.examples]
    assert_close(torch.compile(module, fullgraph=True)(*inputs), module(*inputs), 0)


def test_backward_is_optional():
    x = torch.randn(6, requires_grad=True)
    with pytest.raises(RuntimeError, match="no autograd formula"):
        ops.Test_Add_TRT(x, x, alpha=1).sum().backward()

    def silu_backward(call, gradient):
        sigmoid = torch.sigmoid(call.inputs[0])
        return gradient * (sigmoid + call.outputs[0] * (1 - sigmoid))

    opgraft.torch.load(backward={"MYSELU": silu_backward})
    expected = torch.autograd.grad(torch.nn.functional.silu(x).sum(), x)
    for function in (ops.MYSELU, torch.compile(lambda x: ops.MYSELU(x), backend="aot_eager", fullgraph=True)):
        assert_close(torch.autograd.grad(function(x).sum(), x), expected)
    assert set(torch.library.opcheck(ops.MYSELU, (x,)).values()) == {"SUCCESS"}


def test_backward_sees_defaults_and_variadic_inputs():
    def join_backward(call, gradient, *_):
        return gradient.split([part.numel() for part in call.inputs])

    formulas = {"Affine": lambda call, g: (g * call.attributes["gain"], g), "Join": join_backward}
    opgraft.torch.load(SAMPLE_LIBRARY, backward=formulas)
    a, b = torch.ones(2, requires_grad=True), torch.ones(2, requires_grad=True)
    joined, _ = samples.Join([samples.Affine(a, b), b], with_count=True)
    (joined * torch.tensor([1.0, 2, 3, 4])).sum().backward()
    assert (a.grad.tolist(), b.grad.tolist()) == ([2, 4], [4, 6])


def export(module, path, dynamo):
    table = {"custom_translation_table": ops.translation_table | samples.translation_table} if dynamo else {}
    torch.onnx.export(module.eval(), module.examples, path, dynamo=dynamo, verbose=False, **table)
    return {value.name: x.numpy() for value, x in zip(onnx.load(path).graph.input, module.examples, strict=True)}


@pytest.mark.parametrize("dynamo", [True, False], ids=["dynamo", "torchscript"])
def test_each_call_exports_as_one_node(dynamo, tmp_path):
    module = Module(CALLS)
    feeds = export(module, tmp_path / "model.onnx", dynamo)
    model = onnx.load(tmp_path / "model.onnx")
    onnx.checker.check_model(model, full_check=True)
    for node, case in zip(model.graph.node, CALLS, strict=True):
        attributes = {attribute.name: attribute.s.decode() for attribute in node.attribute}
        assert attributes["plugin_namespace"] == node.domain
        name, version = case.partition("-")[0], attributes["plugin_version"]
        assert name == f"{node.op_type}_v{version}" or (name, version) == (node.op_type, "1")

    outputs = opgraft.onnxruntime.session(tmp_path / "model.onnx", plugins=[SAMPLE_LIBRARY]).run(None, feeds)
    assert_close([torch.from_numpy(output) for output in outputs], module(*module.examples), 0)


@pytest.fixture(scope="module")
def myselu_example(tmp_path_factory):
    folder = tmp_path_factory.mktemp("myselu")
    runpy.run_path(str(ROOT / "examples/myselu/export.py"))["export"](folder)
    return folder


MYSELU_MODELS = ["dynamo.onnx", "torchscript.onnx", "hand_written.onnx"]


@pytest.mark.parametrize("name", MYSELU_MODELS)
def test_the_myselu_example_takes_any_batch(myselu_example, name):
    assert [node.op_type for node in onnx.load(myselu_example / name).graph.node if node.domain] == ["MYSELU"]
    image, expected = (np.load(myselu_example / file)[:1] for file in ("input.npy", "expected.npy"))
    (output,) = opgraft.onnxruntime.session(myselu_example / name).run(None, {"image": image})
    np.testing.assert_allclose(output, expected, rtol=0, atol=1e-5)


@pytest.mark.gpu
@pytest.mark.parametrize("name", MYSELU_MODELS)
def test_the_myselu_example_in_an_engine(myselu_example, name, tmp_path):
    files = [myselu_example / name, myselu_example / "input.npy", tmp_path / "output.npy"]
    subprocess.run([BUILD / "examples/build_and_infer", *files], check=True)
    np.testing.assert_allclose(np.load(tmp_path / "output.npy"), np.load(myselu_example / "expected.npy"), atol=1e-5)


@pytest.mark.gpu
@pytest.mark.parametrize(("dtype", "tolerance"), [(torch.float32, 1e-5), (torch.float16, 2e-3)])
@pytest.mark.parametrize("case", BUILT_IN)
def test_cuda_equals_the_cpu(case, dtype, tolerance):
    on_cpu, on_gpu = (operator_of(case)(*arguments_on(case, on, dtype), **CALLS[case][1]) for on in ("cpu", "cuda"))
    assert all(tensor.is_cuda for tensor in leaves(on_gpu))
    torch.testing.assert_close(on_gpu, on_cpu, rtol=1e-6, atol=tolerance, check_device=False)


@pytest.mark.gpu
def test_kernels_follow_the_current_stream():
    x = torch.zeros(1000, device="cuda")
    ops.Test_Add_TRT(x, x, alpha=1)
    torch.cuda.synchronize()
    with torch.cuda.stream(torch.cuda.Stream()):
        torch.cuda._sleep(200_000_000)
        x += 1
        y = ops.Test_Add_TRT(x, x, alpha=1)
    torch.cuda.synchronize()
    assert y.unique().tolist() == [3]


def test_a_capture_takes_over_the_state_of_the_warm_up_call():
    from opgraft.torch._kernel import Kernel

    (declared,) = (op for op in opgraft._core.operators(OPS_LIBRARY) if op.name == "MYSELU")
    kernel, device = Kernel(declared, ()), torch.device("cpu")
    warm = kernel.context(device, 1, capturing=False)
    assert kernel.context(device, 2, capturing=True) is warm
    assert kernel.context(device, 1, capturing=False) is not warm
    assert kernel.context(device, 2, capturing=True) is warm


@pytest.mark.gpu
def test_a_cuda_graph_replays_every_operator():
    module = Module(CALLS)
    inputs = [torch.zeros_like(tensor, device="cuda") for tensor in module.examples]
    module(*inputs)
    with torch.cuda.graph(graph := torch.cuda.CUDAGraph()):
        outputs = module(*inputs)
    for tensor, example in zip(inputs, module.examples, strict=True):
        tensor.copy_(example)
    graph.replay()
    assert_close(outputs, module(*inputs), 0)


@pytest.mark.gpu
def test_the_cuda_provider_equals_pytorch_cuda(tmp_path):
    from test_onnxruntime import cuda_session

    module = Module(CALLS)
    feeds = export(module, tmp_path / "model.onnx", dynamo=False)
    outputs = cuda_session(tmp_path / "model.onnx", plugins=[SAMPLE_LIBRARY]).run(None, feeds)
    assert_close([torch.from_numpy(output) for output in outputs], module(*(x.cuda() for x in module.examples)), 0)
