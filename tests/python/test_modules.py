"""Edits and new operators that select by PyTorch module, on the exports of both exporters."""

import subprocess
import sys

import numpy as np
import onnx
import onnx.parser
import opgraft
import opgraft.onnxruntime
import pytest
import torch
from support import BUILD, cli, refusal
from surgery import session
from test_new import shell


class Gate(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.gain = torch.nn.Parameter(torch.randn(6))
        self.alpha = torch.nn.Parameter(torch.rand(1))
        self.squash = torch.nn.Tanh()

    def forward(self, x, y):
        return self.squash(x * self.gain) + self.alpha * y * 0.5


class Block(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.linear = torch.nn.Linear(6, 6)
        self.gate = Gate()

    def forward(self, x):
        return self.gate(self.linear(x), x.sin()).relu()


class Net(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.layers = torch.nn.ModuleList(Block() for _ in range(3))

    def forward(self, x):
        for layer in self.layers:
            x = layer(x)
        return x.cos()


torch.manual_seed(0)
NET = Net().eval().requires_grad_(False)
X = torch.randn(4, 6)


@pytest.fixture(scope="module", params=[True, False], ids=["dynamo", "torchscript"])
def export(request, tmp_path_factory):
    path = tmp_path_factory.mktemp("it's here") / "net.onnx"
    torch.onnx.export(NET, (X,), path, input_names=["x"], dynamo=request.param, verbose=False)
    return path


def outputs_of(model, *inputs):
    runner = session(model)
    return runner.run(None, {port.name: np.asarray(x) for port, x in zip(runner.get_inputs(), inputs, strict=True)})


@pytest.mark.parametrize("dynamo", [True, False], ids=["dynamo", "torchscript"])
def test_every_call_of_a_module_is_taken_whole(tmp_path, dynamo):
    class Twice(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.block = NET.layers[0]

        def forward(self, x):
            return self.block(x) + self.block(x.cos())

    torch.onnx.export(Twice().eval(), (X,), tmp_path / "net.onnx", dynamo=dynamo, verbose=False)
    cli("graph", "extract", tmp_path / "net.onnx", "-o", tmp_path / "block.onnx", "--module", "block")
    wanted = [NET.layers[0](X), NET.layers[0](X.cos())]
    np.testing.assert_allclose(outputs_of(tmp_path / "block.onnx", X, X.cos()), np.stack(wanted), atol=1e-6)


def test_an_extracted_module_computes_what_pytorchs_does(export, tmp_path):
    cli("graph", "extract", export, "-o", tmp_path / "gate.onnx", "--module", "layers.1.gate")
    np.testing.assert_allclose(outputs_of(tmp_path / "gate.onnx", X, -X)[0], NET.layers[1].gate(X, -X), atol=1e-6)
    model = opgraft.Model.load(export)
    model.extract(module="layers.2")
    model.save(tmp_path / "block.onnx")
    np.testing.assert_allclose(outputs_of(tmp_path / "block.onnx", X)[0], NET.layers[2](X), atol=1e-6)


def test_each_collapsed_module_gets_its_own_parameters(export, tmp_path):
    model = opgraft.Model.load(export)
    model.collapse("acme::Gate", module="layers.*.gate", lift={"alpha": "alpha"})
    model.save(tmp_path / "out.onnx")
    gates = [node for node in onnx.load(tmp_path / "out.onnx").graph.node if node.op_type == "Gate"]
    assert [gate.input[2:] for gate in gates] == [[f"layers.{i}.gate.gain"] for i in range(3)]
    alphas = [field.f for gate in gates for field in gate.attribute if field.name == "alpha"]
    assert alphas == [float(layer.gate.alpha) for layer in NET.layers]


def test_a_path_that_does_not_fit_is_refused_with_those_that_there_are(export, tmp_path):
    extract = ["graph", "extract", export, "-o", tmp_path / "out.onnx", "--module"]
    assert "there are layers.0.gate, layers.0.linear" in refusal(*extract, "layers.0.gates")
    assert "matches 3 modules; name one, such as 'layers.0.gate'" in refusal(*extract, "layers.*.gate")
    extract[2] = save(tmp_path / "plain.onnx", "(float[2] x) => (float[2] y) { y = Relu(x) }")
    assert "do not say which PyTorch module" in refusal(*extract, "layers")


def save(path, graph):
    onnx.save(onnx.parser.parse_model(f'<ir_version: 9, opset_import: ["" : 18, "acme" : 1]> g {graph}'), path)
    return path


def test_a_node_of_no_module_between_two_of_one_belongs_to_it(tmp_path):
    nodes = 'a = Neg(x) ["/m/Sin"] b = Sin(a) c = Abs(b) ["/m/inner/Cos"] d = Cos(c) y = Exp(d)'
    model = save(tmp_path / "model.onnx", f"(float[2] x) => (float[2] y) {{ {nodes} }}")
    cli("graph", "collapse", model, "-o", tmp_path / "out.onnx", "--module", "m", "--op", "Tanh")
    assert [node.op_type for node in onnx.load(tmp_path / "out.onnx").graph.node] == ["Neg", "Tanh", "Exp"]


def build(folder):
    shell(folder, "cmake", "-B", "build", "-DOPGRAFT_CUDA=OFF", "-DCMAKE_BUILD_TYPE=None")
    shell(folder, "cmake", "--build", "build")


def run_case(folder):
    return subprocess.run([sys.executable, "example.py"], cwd=folder, capture_output=True, text=True, check=False)


@pytest.mark.parametrize("export", [True], indirect=True)
def test_a_project_for_a_module_fails_its_case_until_the_kernel_is_written(export, tmp_path):
    cli("new", "--from", export, "--module", "layers.*.gate", cwd=tmp_path)
    folder = tmp_path / "Gate"
    build(folder)
    assert "Mismatched elements" in run_case(folder).stderr

    source = (folder / "gate.cu").read_text()
    kernel = "add_4[i] = tanhf(linear_0[i] * gain_2[i % 6]) + alpha_3[0] * sin_1[i] * 0.5F;"
    (folder / "gate.cu").write_text(source.replace("add_4[i] = static_cast<T>(0.F);", kernel))
    build(folder)
    assert "Gate matches the case" in run_case(folder).stdout

    graft = next(line for line in (folder / "README.md").read_text().splitlines() if "opgraft graph" in line)
    shell(folder, "sh", "-c", f'PATH="$0:$PATH"; {graft}', BUILD / "bin")
    grafted = opgraft.onnxruntime.session(folder / "model.onnx", plugins=[folder / "build/libgate.so"])
    np.testing.assert_allclose(*grafted.run(None, {"x": X.numpy()}), NET(X), atol=1e-5)


def test_a_project_for_an_unknown_node_has_its_types_and_attributes(tmp_path):
    attributes = r'mode = "a\"b\\ */ é", class = 3, gain = 2.0, sizes = [1, 2], gains = [0.5], table = float[2] {1, 2}'
    model = save(
        tmp_path / "a:b.onnx",
        f"""(float[N,3,5] x, int64[N] k, float s) => (float[N,7] y, int32[N] n) {{
            t = Tanh(x)  y, n = acme.Mystery<{attributes}>(t, k, s) }}""",
    )
    assert "no outputs" in cli("new", "--from", f"{model}:Mystery", cwd=tmp_path).stdout
    folder = tmp_path / "Mystery"
    build(folder)
    shell(folder, "ctest", "--test-dir", "build", "--output-on-failure", "--no-tests=error")
    assert "output_0.npy is missing" in run_case(folder).stderr

    inputs = {"x": np.ones((9, 3, 5), np.float32), "k": np.zeros(9, np.int64), "s": np.array(1, np.float32)}
    outputs = opgraft.onnxruntime.session(model, plugins=[folder / "build/libmystery.so"]).run(None, inputs)
    assert [(each.shape, each.dtype) for each in outputs] == [((9, 7), "float32"), ((9,), "int32")]


def test_a_standard_nodes_case_has_the_models_own_inputs_and_its_answer(tmp_path):
    model = save(tmp_path / "m.onnx", "(float[3,4] x) => (float[3,4] y) { p = Abs(x)  y = LeakyRelu<alpha = 0.5>(p) }")
    cli("new", "--from", f"{model}:y", cwd=tmp_path)
    given, expected = (np.load(tmp_path / f"MyLeakyRelu/case/{name}_0.npy") for name in ("input", "output"))
    assert given.min() >= 0 and given.max() > 0
    np.testing.assert_array_equal(expected, given)
    assert "retarget" in (tmp_path / "MyLeakyRelu/README.md").read_text()
    assert "no node or operator 'Nope'" in refusal("new", "--from", f"{model}:Nope", cwd=tmp_path)
    assert "MODEL:NODE" in cli("new", "--from", model, status=2).stderr


def test_a_case_is_recorded_among_nodes_that_only_onnx_runtime_knows(tmp_path):
    text = """<ir_version: 8, opset_import: ["": 17, "com.microsoft": 1]> g (float[3,4] x) => (float[3,4] y) {
        a = com.microsoft.Gelu(x)  b = com.microsoft.QuickGelu<alpha = 2.0>(a)  y = Neg(b) }"""
    onnx.save(onnx.parser.parse_model(text), tmp_path / "m.onnx")
    cli("new", "--from", "m.onnx:QuickGelu", cwd=tmp_path)
    given, expected = (np.load(tmp_path / f"QuickGelu/case/{name}_0.npy") for name in ("input", "output"))
    np.testing.assert_allclose(expected, given / (1 + np.exp(-2 * given)), atol=1e-5)
