"""Broadcasting, shape inputs, counted outputs and updates in place: in ONNX Runtime, lowering, `check` and PyTorch."""

import json

import numpy as np
import onnx
import opgraft
import pytest
import torch
from support import BUILD, cli, refusal
from test_onnxruntime_adapter import floats, open_session, provider  # noqa: F401
from test_tensorrt_registries import PROLOGUE, installed, python

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore::FutureWarning")

LIBRARY = BUILD / "tests/librole_ops.so"
DEVICES = ["cpu", pytest.param("cuda", marks=pytest.mark.gpu)]
ops = opgraft.torch.load(LIBRARY)

ALL_FOUR = """(float[B, 2, 4, 4] x, int64[2] size, float[B, 3, 2] cache, float[B, 2] row, int32[B] at, float[2] weight)
    => (fitted, written, kept, count, total) {
    fitted = acme.FitTo(x, size)
    written = acme.WriteRow(cache, row, at)
    blended = acme.Blend(row, weight, weight)
    kept, count = acme.RowsAbove<threshold = 0.0>(blended)
    grown = Exp(kept)
    total = ReduceSum<keepdims = 0>(grown)
}"""


def model_of(text):
    return onnx.parser.parse_model(f'<ir_version: 8, opset_import: ["": 17, "acme": 1, "roles": 1]> m {text}')


def save(folder, text):
    onnx.save(model_of(text), folder / "model.onnx")
    return folder / "model.onnx"


def all_four(batch, height, width):
    """A feed for ALL_FOUR, and what NumPy makes of it."""
    x, cache, row, weight = floats(batch, 2, 4, 4), floats(batch, 3, 2), floats(batch, 2), floats(2)
    at = np.arange(batch, dtype=np.int32) % 3
    fitted = np.pad(x, [(0, 0), (0, 0), (0, height), (0, width)])[..., :height, :width]
    written = cache.copy()
    written[np.arange(batch), at] = row
    blended = row + weight * (weight - row)
    kept = blended[blended[:, 0] > 0]
    feed = {"x": x, "size": np.array([height, width]), "cache": cache, "row": row, "at": at, "weight": weight}
    return feed, [fitted, written, kept, np.int32(len(kept)), np.exp(kept).sum()]


def assert_all_four(session):
    for sizes in [(9, 2, 7), (1, 5, 0), (0, 3, 3)]:
        feed, expected = all_four(*sizes)
        for output, wanted in zip(session.run(None, feed), expected, strict=True):
            np.testing.assert_allclose(output, wanted, rtol=1e-5, strict=True)
        np.testing.assert_array_equal(feed["cache"], all_four(*sizes)[0]["cache"])


def test_onnxruntime_runs_all_four(provider):  # noqa: F811
    assert 0 < all_four(9, 2, 7)[1][3] < 9
    assert_all_four(open_session(model_of(ALL_FOUR), provider, [LIBRARY]))


def test_onnxruntime_infers_what_can_be_known():
    fitted, written, kept, count, _ = (
        o.shape for o in open_session(model_of(ALL_FOUR), libraries=[LIBRARY]).get_outputs()
    )
    assert (fitted[:2], len(fitted), written, kept[1:], count) == (["B", 2], 4, ["B", 3, 2], [2], [])
    assert kept[0] != "B"
    model = model_of("(float[B, N] a, float[B, 1] b) => (y) { y = acme.Blend(a, b, a) }")
    assert open_session(model, libraries=[LIBRARY]).get_outputs()[0].shape == ["B", "N"]


def test_onnxruntime_updates_in_place_what_nothing_else_reads():
    text = """(float[4] x) => (first, second, third, y) {
        a, first = roles.Address(x)  b, second = roles.Address(a)  c, third = roles.Address(b)  d = roles.Negate(c)
        y = Sub(d, b)
    }"""
    x = floats(4)
    *addresses, y = open_session(model_of(text), libraries=[LIBRARY]).run(None, {"x": x})
    assert x.ctypes.data != addresses[0] == addresses[1] != addresses[2]
    np.testing.assert_array_equal(y, -2 * x)


@pytest.mark.parametrize(("values", "excess", "message"), [([2, -1], 0, "cannot hold -1"), ([2], 1, "counted 2 rows")])
def test_onnxruntime_refuses_wrong_values_and_counts(values, excess, message):
    text = f"""(int64[N] s, float[1] x) => (a, b, c, d, e, f) {{
        a, b, c, d, e, f = roles.Everything<excess = {excess}>(s, x, x, x)
    }}"""
    with pytest.raises(Exception, match=message):
        open_session(model_of(text), libraries=[LIBRARY]).run(None, {"s": np.array(values), "x": floats(1)})


@pytest.mark.parametrize(("release", "slices"), [("8.5", 1), ("10.0", 0), ("11.0", 0)])
def test_lowering_carries_values_and_cuts_padding(tmp_path, release, slices):
    lowered = save(tmp_path, ALL_FOUR)
    cli("lower", lowered, "--tensorrt", release, "--plugin", LIBRARY, "-o", tmp_path / "once.onnx")
    cli("lower", tmp_path / "once.onnx", "--tensorrt", "11.0", "--plugin", LIBRARY, "-o", tmp_path / "twice.onnx")
    for name in ("once.onnx", "twice.onnx"):
        model = onnx.load(tmp_path / name)
        onnx.checker.check_model(model, full_check=True)
        operators = [node.op_type for node in model.graph.node]
        assert (operators.count("Expand"), operators.count("Slice")) == (1, slices)
        assert_all_four(open_session(model, libraries=[LIBRARY]))


def test_half_precision_keeps_the_integers(tmp_path):
    cli(
        "lower", save(tmp_path, ALL_FOUR), "--tensorrt", "8.5", "--fp16", "--plugin", LIBRARY, "-o", tmp_path / "h.onnx"
    )
    feed, expected = all_four(9, 2, 7)
    outputs = open_session(onnx.load(tmp_path / "h.onnx"), libraries=[LIBRARY]).run(None, feed)
    for output, wanted in zip(outputs, expected, strict=True):
        np.testing.assert_allclose(output, wanted, rtol=5e-3, atol=5e-3, strict=True)


def test_inference_follows_the_values_of_a_shape_input(tmp_path):
    text = """(float[B, 2, 4, 4] x, float[H, 5] like) => (y, kept, count) {
        size = Shape(like)  y = acme.FitTo(x, size)  kept, count = acme.RowsAbove(like)
    }"""
    cli("lower", save(tmp_path, text), "--tensorrt", "8.5", "--plugin", LIBRARY, "-o", tmp_path / "out.onnx")
    outputs = onnx.load(tmp_path / "out.onnx").graph.output
    shapes = [[dim.dim_value or dim.dim_param for dim in each.type.tensor_type.shape.dim] for each in outputs]
    assert shapes == [["B", 2, "H", 5], ["", 5], []]


@pytest.mark.parametrize(
    ("inputs", "nodes", "message"),
    [
        (", int32[2] size", "", "must be int64, not int32"),
        (", int64[3] size", "", "must hold 2 values, not 3"),
        ("", "size = Constant<value_ints = [4, -1]>()", "cannot hold -1"),
        (", float[2] f", "size = Cast<to = 7>(f)", "values of a floating-point input"),
    ],
)
def test_lowering_refuses_a_wrong_shape_input(tmp_path, inputs, nodes, message):
    model = save(tmp_path, f"(float[1, 2, 4, 4] x{inputs}) => (y) {{ {nodes} y = acme.FitTo(x, size) }}")
    result = cli("lower", model, "--tensorrt", "10.3", "--plugin", LIBRARY, "-o", tmp_path / "out.onnx", status=1)
    assert message in result.stderr


@pytest.mark.parametrize(("other", "batched"), [("float[N, 1, 3]", True), ("float[N, 3]", False)])
def test_rows_are_batched_only_if_broadcasting_keeps_them_apart(tmp_path, other, batched):
    model = save(tmp_path, f"({other} a, float[N, 1, 3] b) => (float[N, M, 3] y) {{ y = acme.Blend(a, b, b) }}")
    cli("triton", model, "-o", tmp_path / "models", "--name", "m", "--plugin", LIBRARY)
    assert ("dynamic_batching" in (tmp_path / "models/m/config.pbtxt").read_text()) == batched


def test_inspect_names_the_roles():
    text = cli("inspect", LIBRARY).stdout
    for port in ("size (decides a shape)", "cache (in place)", "kept (counted), count (the count)"):
        assert port in text
    (fit_to,) = (
        op for op in json.loads(cli("inspect", LIBRARY, "--json").stdout)["operators"] if op["name"] == "FitTo"
    )
    assert fit_to["inputs"][1] == {"name": "size", "kind": "required", "rank": 1, "role": "shape", "values": 2}


def checked(*arguments, status=0):
    report = json.loads(cli("check", LIBRARY, *arguments, "--json", status=status).stdout)
    return [subject for subject in report["subjects"] if subject["plugin"]]


@pytest.mark.parametrize("device", DEVICES)
def test_check_passes_each(device):
    names = [flag for name in ("Blend", "FitTo", "RowsAbove", "WriteRow", "Everything") for flag in ("--name", name)]
    subjects = checked(*names, *(["--no-gpu"] if device == "cpu" else []))
    examples = {subject["example"].partition(" B=")[0] for subject in subjects}
    assert examples >= {"B,3,8,8 shape:H,12", "B,1,N@-2..2 5,1@-2..2 N@-2..2"}
    for subject in subjects:
        left = {result["check"] for result in subject["results"] if result["outcome"] != "passed"}
        assert left == ({"stream", "capture", "cuda-vs-cpu"} if device == "cpu" else set()), subject["plugin"]


def test_check_finds_a_count_beyond_its_bound():
    result = cli(
        "check", LIBRARY, "--name", "Everything", "--attr", "excess=2", "--only", "shapes", "--no-gpu", status=1
    )
    assert "it counted 4 in output 5, whose bound is 3" in result.stdout


def test_check_takes_the_values_from_a_model_or_asks_for_them(tmp_path):
    model = save(tmp_path, "(float[B, 2, 4, 4] x) => (y) <int64[2] size = {3, 9}> { y = acme.FitTo(x, size) }")
    (subject,) = checked("--model", model, "--tensorrt", 8, "--only", "shapes", "--no-gpu")
    assert subject["example"] == "float32:B,2,4,4 shape:3,9 B=1..4"
    assert "shape:H,12" in refusal("check", LIBRARY, "--name", "FitTo", "--input", "1,1,4,4", "--input", "int64:2")


@pytest.mark.parametrize("release", ["10.16", "11.4"])
def test_nvidias_bindings_see_the_aliasing_interface(release):
    script = """
ctypes.CDLL(library)
for name in ("WriteRow", "FitTo"):
    creator = registry.get_creator(name, "1", "acme")
    plugin = creator.create_plugin("", trt.PluginFieldCollection([]), trt.TensorRTPhase.BUILD)
    print(plugin.get_capability_interface(trt.PluginCapabilityType.BUILD).interface_info.major)
"""
    assert python(PROLOGUE + script, LIBRARY, PYTHONPATH=str(installed(release))).stdout.split() == ["2", "1"]


class AllFour(torch.nn.Module):
    def forward(self, x, like, cache, row, at, weight):
        kept, count = ops.RowsAbove(ops.Blend(row, weight, weight), threshold=0.0)
        return ops.FitTo(x, [like.shape[0], 7]), ops.WriteRow(cache, row, at), kept, count, kept.exp().sum()


def torch_case(batch, height, device="cpu"):
    feed, expected = all_four(batch, height, 7)
    feed["size"] = floats(height)
    return tuple(torch.tensor(each, device=device) for each in feed.values()), [torch.tensor(each) for each in expected]


@pytest.mark.parametrize("device", DEVICES)
def test_pytorch_runs_and_compiles_all_four(device):
    graphs = []
    compiled = torch.compile(AllFour(), backend=lambda g, _: graphs.append(g) or g, dynamic=True, fullgraph=True)
    for sizes in [(9, 5), (8, 6)]:
        inputs, expected = torch_case(*sizes, device)
        for module in (AllFour(), compiled):
            torch.testing.assert_close(list(module(*inputs)), expected, check_device=False)
    assert len(graphs) == 1


@pytest.mark.parametrize("device", DEVICES)
def test_opcheck(device):
    (x, _, cache, row, at, weight), _ = torch_case(5, 2, device)
    calls = [
        (ops.Blend, (row, weight, weight[0])),
        (torch.ops.acme.FitTo, (x, [2, 6])),
        (ops.RowsAbove, (row,)),
        (ops.WriteRow, (cache, row, at)),
        (ops.WriteRow_, (cache, row, at)),
    ]
    for operator, arguments in calls:
        assert set(torch.library.opcheck(operator, arguments).values()) == {"SUCCESS"}


@pytest.mark.parametrize("device", DEVICES)
def test_pytorch_updates_in_place_with_an_underscore(device):
    cache = torch.arange(12.0, device=device).view(2, 3, 2)
    at = torch.tensor([1, 2], dtype=torch.int32, device=device)
    expected = ops.WriteRow(cache, cache[:, 0], at)
    assert ops.WriteRow_(cache, cache[:, 0], at) is None
    assert torch.equal(cache, expected)

    strided = torch.zeros(4, device=device)
    listed, _, positions, count = ops.Everything_([0, 5], strided[::2], strided, cache)
    assert (listed.tolist(), positions.tolist(), count.item()) == ([5], [[1]], 1)
    assert (strided.tolist(), (cache - expected).unique().tolist()) == ([1, 0, 1, 0], [2])


def test_pytorch_does_not_copy_for_an_update_in_place():
    x = torch.ones(3)
    assert ops.Address_(x).item() == x.data_ptr() != ops.Address(x)[1].item()


def test_a_gradient_formula_sees_a_shape_input():
    def backward(call, gradient):
        assert call.inputs[1].tolist() == [1, 3]
        return ops.FitTo(gradient, list(call.inputs[0].shape[2:]))

    opgraft.torch.load(LIBRARY, backward={"FitTo": backward})
    x = torch.ones(1, 1, 2, 2, requires_grad=True)
    ops.FitTo(x, torch.tensor([1, 3])).sum().backward()
    assert x.grad.flatten().tolist() == [1, 1, 0, 0]


@pytest.mark.parametrize("dynamo", [True, False], ids=["dynamo", "torchscript"])
def test_an_export_keeps_sizes_dynamic(tmp_path, dynamo):
    inputs, _ = torch_case(9, 5)
    names = ["x", "like", "cache", "row", "at", "weight"]
    axes = {name: {0: "H" if name == "like" else "B"} for name in names[:-1]}
    options = (
        {"custom_translation_table": ops.translation_table, "dynamic_shapes": {**axes, "weight": None}}
        if dynamo
        else {"dynamic_axes": axes}
    )
    path = tmp_path / "model.onnx"
    torch.onnx.export(AllFour().eval(), inputs, path, dynamo=dynamo, verbose=False, input_names=names, **options)
    cli("lower", path, "--tensorrt", "8.5", "--plugin", LIBRARY, "-o", tmp_path / "lowered.onnx")
    inputs, expected = torch_case(6, 3)
    for model in (path, tmp_path / "lowered.onnx"):
        session = opgraft.onnxruntime.session(model, plugins=[LIBRARY])
        outputs = session.run(None, {name: each.numpy() for name, each in zip(names, inputs, strict=True)})
        torch.testing.assert_close([torch.tensor(each) for each in outputs], expected)


@pytest.mark.parametrize("dynamo", [True, False], ids=["dynamo", "torchscript"])
def test_an_update_in_place_is_not_dropped_from_an_export(tmp_path, dynamo):
    class Updating(torch.nn.Module):
        def forward(self, x):
            y = x + 1
            ops.Negate_(y)
            return y

    with pytest.raises(Exception, match="export Negate and its result"):
        torch.onnx.export(Updating().eval(), (torch.ones(2),), tmp_path / "model.onnx", dynamo=dynamo, verbose=False)
