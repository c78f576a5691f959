"""`lower`, `inspect --tensorrt` and their Python forms."""

import json

import numpy as np
import onnx
import onnxruntime
import opgraft
import pytest
import torch
from support import DATA, DEMO, cli, refusal

RELEASES = ["8.5", "8.6", "10.3", "11.0"]
WARP = DEMO / "warp.onnx"


def run(model, feeds):
    options = onnxruntime.SessionOptions()
    options.register_custom_ops_library(opgraft.library_path())
    return onnxruntime.InferenceSession(model, options).run(None, feeds)


def save(folder, text):
    onnx.save(
        onnx.parser.parse_model(f'<ir_version: 9, opset_import: ["": 20, "acme": 1]> g {text}'), folder / "m.onnx"
    )
    return folder / "m.onnx"


@pytest.mark.parametrize("release", RELEASES)
def test_the_lowered_demo_is_valid_and_gives_pytorchs_answer(tmp_path, release):
    printed = cli("lower", WARP, "--tensorrt", release, "-o", tmp_path / "out.onnx").stdout
    assert "rewritten 1 GridSample node" in printed
    lowered, original = onnx.load(tmp_path / "out.onnx"), onnx.load(WARP)
    onnx.checker.check_model(lowered, full_check=True)
    assert (lowered.graph.input, lowered.graph.output) == (original.graph.input, original.graph.output)
    (y,) = run(tmp_path / "out.onnx", {"image": np.load(DEMO / "warp.npy")})
    np.testing.assert_allclose(y[0], np.loadtxt(DEMO / "warp.txt", delimiter=","), atol=1e-5)


def test_inspect_gives_each_nodes_verdict_and_module():
    def verdicts(release):
        report = json.loads(cli("inspect", WARP, "--tensorrt", release, "--json").stdout)
        assert report["tensorrt"] == release
        return {node["op_type"]: (node["verdict"], node["module"], node["evidence"]) for node in report["nodes"]}

    assert verdicts("8.5")["Gelu"][:2] == ("rewritten", "activation")
    assert verdicts("8.5")["Reshape"] == ("native", "", "run")
    assert verdicts("10.3")["Gelu"] == ("native", "activation", "read")
    assert verdicts("10.3")["CumSum"][0] == "grafted"
    assert "in zoom: TensorRT 11.0 samples the nearest pixel" in cli("inspect", WARP, "--tensorrt", "11.0").stdout


def test_a_refusal_lists_every_node_and_writes_nothing(tmp_path):
    model = save(tmp_path, "(float[2,3] x) => (float[2,3] y, int32[2,1] z) { y = acme.Mystery(x) z = Multinomial(x) }")
    message = cli("lower", model, "--tensorrt", "10.3", "-o", tmp_path / "out.onnx", status=1).stderr
    assert all(part in message for part in ["Mystery 'y'", "--plugin", "Multinomial 'z'", "opgraft new"])
    assert list(tmp_path.iterdir()) == [model]
    assert "2 refused" in cli("inspect", model, "--tensorrt", "10.3").stdout

    loaded = opgraft.Model.load(model)
    assert [node.verdict for node in loaded.judge("10.3").nodes] == ["refused"] * 2
    with pytest.raises(opgraft.Error, match="cannot take 2 nodes"):
        loaded.lower("10.3")


def test_bad_arguments_and_damaged_models_get_one_line(tmp_path):
    output = ["-o", tmp_path / "out.onnx"]
    assert "8.5, 8.6, 10.MINOR" in cli("lower", WARP, "--tensorrt", "9.0", *output, status=2).stderr
    cyclic = save(tmp_path, "(float[2] x) => (float[2] y) { a = Add(x, y) y = Neg(a) }")
    assert "cycle" in refusal("lower", cyclic, "--tensorrt", "8.5", *output)
    assert "cycle" in refusal("inspect", cyclic, "--tensorrt", "8.5")
    assert str(cyclic) in refusal("lower", cyclic, "--tensorrt", "8.5", "-o", cyclic)
    cyclic.write_bytes(WARP.read_bytes()[:700])
    assert "cut short" in refusal("lower", cyclic, "--tensorrt", "8.5", *output)


@pytest.mark.parametrize("equation", ["ij,jk->iz", "ij,jk->ii", "i1,1k->ik", "ijk,jk", "...ijk,jk", "i..,jk", "ij"])
def test_a_malformed_equation_is_refused(tmp_path, equation):
    model = save(tmp_path, f'(int32[2,2] x) => (int32[2,2] y) {{ y = Einsum<equation = "{equation}">(x, x) }}')
    assert "Einsum" in refusal("lower", model, "--tensorrt", "10.3", "-o", tmp_path / "out.onnx")


class Block(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.norm = torch.nn.LayerNorm(8)
        self.attention = torch.nn.MultiheadAttention(8, 2, batch_first=True)

    def forward(self, x):
        normal = self.norm(x)
        mixed = torch.nn.functional.gelu(self.attention(normal, normal, normal, need_weights=False)[0] + x)
        mixed[mixed < 0] = 0.0
        return mixed.mean(1).sort()[0]


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("dynamo", [True, False], ids=["default", "torchscript"])
def test_both_exporters_with_a_dynamic_batch(tmp_path, dynamo):
    torch.manual_seed(0)
    block, path = Block().eval(), tmp_path / "block.onnx"
    torch.onnx.export(
        block, (torch.randn(2, 5, 8),), path, input_names=["x"], dynamic_axes={"x": {0: "batch"}}, dynamo=dynamo
    )
    x = torch.randn(3, 5, 8)
    for release in RELEASES:
        for fp16 in (False, True):
            model = opgraft.Model.load(path)
            report = model.lower(release, fp16=fp16)
            (y,) = run(model.to_bytes(), {"x": x.numpy()})
            np.testing.assert_allclose(y, block(x).detach(), atol=5e-3 if fp16 else 1e-5)
        assert {node.module for node in report.nodes if node.op_type == "LayerNormalization"} == {"norm"}


class Calls(torch.nn.Module):
    def __init__(self, function):
        super().__init__()
        self.function = function

    def forward(self, x):
        return self.function(x)


def pyramid(x):
    pool = torch.nn.functional
    return tuple(
        each(x[None], size, 2, ceil_mode=True) for each in (pool.avg_pool2d, pool.max_pool2d) for size in (2, 5)
    )


TORCHSCRIPT = {
    "stft": lambda x: (torch.stft(x.flatten(1), 16, 4, window=torch.hann_window(16), return_complex=False),),
    "ellipses": lambda x: (torch.einsum("...i,...ij->...j", x, torch.arange(24.0).view(8, 3)),),
    "squeeze": lambda x: (x[:, :1].squeeze(1) + 1,),
    "outputs of one name": pyramid,
}


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("case", TORCHSCRIPT)
def test_what_the_torchscript_exporter_writes_loosely(tmp_path, case):
    axes = {"x": {0: "batch", 1: "length"}}
    path = tmp_path / "m.onnx"
    torch.onnx.export(
        Calls(TORCHSCRIPT[case]), (torch.ones(2, 6, 8),), path, input_names=["x"], dynamic_axes=axes, dynamo=False
    )
    x = torch.rand(3, 9, 8, generator=torch.Generator().manual_seed(0))
    for release, fp16 in [("8.5", False), ("10.3", False), ("10.3", True)]:
        model = opgraft.Model.load(path)
        model.lower(release, fp16=fp16)
        for got, wanted in zip(run(model.to_bytes(), {"x": x.numpy()}), TORCHSCRIPT[case](x), strict=True):
            np.testing.assert_allclose(got, wanted, rtol=3e-3, atol=3e-3 if fp16 else 1e-5, strict=True)


def test_an_nms_leaves_its_guard_and_no_plugin_stays_in_a_branch_of_tensorrt_8(tmp_path):
    guarded = """(float[1,N,4] boxes, float[1,1,N] scores) => (int64[K] kept)
        <int64 zero = {0}, int64 two = {2}, int64[1] most = {9}, float[1] iou = {0.5}> {
        size = Size(boxes)  none = Equal(size, zero)
        kept = If<then_branch = early () => (int64[0] nothing) { nothing = Constant<value = int64[0] {}>() },
                  else_branch = late () => (int64[K] rows) {
                      all = NonMaxSuppression(boxes, scores, most, iou)  rows = Gather<axis = 1>(all, two) }>(none) }"""
    model = opgraft.Model.load(save(tmp_path, guarded))
    model.lower("8.5")
    assert "If" not in {node.op_type for node in onnx.load_from_string(model.to_bytes()).graph.node}
    boxes, scores = np.float32([[[0, 0, 9, 9], [0, 0, 9, 8], [20, 20, 30, 30]]]), np.float32([[[0.5, 0.9, 0.7]]])
    for count, kept in [(3, [1, 2]), (0, [])]:
        assert run(model.to_bytes(), {"boxes": boxes[:, :count], "scores": scores[..., :count]})[0].tolist() == kept

    bits = """(int32[N] x, int32[M] z, bool given) => (int32[K] y) {
        y = If<then_branch = a () => (int32[N] s) { n = Neg(x)  s = BitwiseAnd(x, n) },
               else_branch = b () => (int32[M] t) { t = Neg(z) }>(given) }"""
    (verdict,) = (node for node in opgraft.Model.load(save(tmp_path, bits)).judge("8.5").nodes if node.op_type == "If")
    assert (verdict.verdict, verdict.reason.endswith("no plugin; this one needs Bitwise")) == ("refused", True)


@pytest.mark.parametrize("raw", [False, True])
@pytest.mark.parametrize(("signed", "zero", "block"), [(True, 0, 0), (True, -3, 2), (False, 8, 2), (True, 0, 2)])
def test_4_bit_weights_become_float_unless_tensorrt_takes_them(tmp_path, signed, zero, block, raw):
    def nibbles(name, values):
        type_ = onnx.TensorProto.INT4 if signed else onnx.TensorProto.UINT4
        packed = onnx.numpy_helper.from_array(values.astype(onnx.helper.tensor_dtype_to_np_dtype(type_)), name)
        return packed if raw else onnx.helper.make_tensor(name, type_, values.shape, values.ravel().tolist())

    random = np.random.default_rng(0)
    weights = random.integers(16, size=(6, 3)) - 8 * signed
    scales = random.random((3, 3) if block else (6,), np.float32)
    source = onnx.parser.parse_model(f"""<ir_version: 10, opset_import: ["": 21]> g (float[N,6] x) => (float[N,3] y) {{
        w = DequantizeLinear<axis = 0, block_size = {block}>(q, s, z)  y = MatMul(x, w) }}""")
    source.graph.initializer.extend(
        [nibbles("q", weights), nibbles("z", np.full(scales.shape, zero)), onnx.numpy_helper.from_array(scales, "s")]
    )
    onnx.save(source, tmp_path / "m.onnx")
    x = random.random((2, 6), np.float32)
    expected = x @ ((weights - zero) * (scales.repeat(2, 0) if block else scales[:, None]))
    for release in ("8.5", "10.3"):
        model = opgraft.Model.load(tmp_path / "m.onnx")
        model.lower(release)
        lowered = onnx.load_from_string(model.to_bytes())
        onnx.checker.check_model(lowered, full_check=True)
        is_kept = any(node.op_type == "DequantizeLinear" for node in lowered.graph.node)
        assert is_kept == (release == "10.3" and block > 0 and zero == 0)
        np.testing.assert_allclose(run(model.to_bytes(), {"x": x})[0], expected, atol=0.05 if is_kept else 1e-5)


@pytest.mark.filterwarnings("ignore")
def test_an_embedding_bag_of_any_batch_is_refused_with_what_to_use(tmp_path):
    dynamic = {"input_names": ["x"], "dynamic_axes": {"x": {0: "batch"}}, "dynamo": False}
    torch.onnx.export(torch.nn.EmbeddingBag(9, 4), (torch.ones(2, 3).long(),), tmp_path / "m.onnx", **dynamic)
    (loop,) = (node for node in opgraft.Model.load(tmp_path / "m.onnx").judge("10.3").nodes if node.op_type == "Loop")
    assert (loop.verdict, "use an Embedding" in loop.next_step) == ("refused", True)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    "scatter",
    [
        lambda x, m: x.view(4, 1, 4).masked_scatter(m[:, None, None], x.neg()),
        lambda x, m: x[:, :1].masked_scatter(m[:, None], x[0]),
        lambda x, m: x[:, :1].masked_scatter(m[:, None], x[m]),
        lambda x, m: x.view(4, 2, 2).masked_scatter(m[:, None, None], x[m].neg()),
        lambda x, m: x.masked_scatter(m[:, None], x[m].neg()),
    ],
)
def test_a_masked_scatter_takes_its_source_in_order(tmp_path, scatter):
    x = torch.arange(16.0).view(4, 4) * torch.tensor([[-1], [1], [-1], [1]])
    module = Calls(lambda x: scatter(x, x[:, 1] > 0))
    torch.onnx.export(module, (x,), tmp_path / "m.onnx", dynamo=False, input_names=["x"])
    model = opgraft.Model.load(tmp_path / "m.onnx")
    model.lower("10.3")
    np.testing.assert_array_equal(run(model.to_bytes(), {"x": x.numpy()})[0], module(x).numpy(), strict=True)


class MaskedUpdate(torch.nn.Module):
    def forward(self, x, mask):
        y = x.clone()
        y[mask] = x[mask] * 2
        return y


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("dynamo", [False, True])
@pytest.mark.parametrize("mask_rank", [1, 2, 3])
def test_a_mask_that_is_an_input_leaves_no_shape_to_the_data(tmp_path, mask_rank, dynamo):
    x = torch.arange(60.0).view(4, 3, 5)
    mask = x[(..., *[0] * (3 - mask_rank))] % 2 == 0
    torch.onnx.export(MaskedUpdate(), (x, mask), tmp_path / "m.onnx", input_names=["x", "mask"], dynamo=dynamo)
    model = opgraft.Model.load(tmp_path / "m.onnx")
    model.lower("8.5")
    assert "NonZero" not in {node.op_type for node in onnx.load_from_string(model.to_bytes()).graph.node}
    (y,) = run(model.to_bytes(), {"x": x.numpy(), "mask": mask.numpy()})
    np.testing.assert_array_equal(y, MaskedUpdate()(x, mask).numpy(), strict=True)


class Assigns(torch.nn.Module):
    def __init__(self, values):
        super().__init__()
        self.values = values

    def forward(self, x, mask, given):
        y = x.clone()
        y[mask] = self.values(x, mask, given)
        return y


ASSIGNED = {
    "an input": lambda x, mask, given: given,
    "one row": lambda x, mask, given: given[:1],
    "a product": lambda x, mask, given: x[mask] @ given.T @ given,
    "a sum for each row": lambda x, mask, given: x[mask].sum(1, keepdim=True),
}


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    ("case", "dynamo"), [*((case, True) for case in ASSIGNED), ("an input", False), ("a product", False)]
)
def test_a_masked_assignment_deals_its_values_out_in_order(tmp_path, case, dynamo):
    x, given = torch.arange(30.0).view(2, 3, 5), -torch.arange(10.0).view(2, 5)
    masks = torch.tensor([[[0, 1, 0], [1, 0, 0]], [[1, 0, 0], [0, 0, 1]], [[0] * 3] * 2, [[1] * 3] * 2]).bool()
    module, names = Assigns(ASSIGNED[case]), ["x", "mask", "given"]
    torch.onnx.export(module, (x, masks[0], given), tmp_path / "m.onnx", input_names=names, dynamo=dynamo)
    model = opgraft.Model.load(tmp_path / "m.onnx")
    model.lower("8.5")
    # No extent is left that TensorRT would have to match with a count of the mask's elements.
    graph = onnx.shape_inference.infer_shapes(onnx.load_from_string(model.to_bytes())).graph
    ranks = {value.name: len(value.type.tensor_type.shape.dim) for value in graph.value_info}
    updates = [ranks[node.input[2]] for node in graph.node if node.op_type == "ScatterND"]
    assert updates == ([] if case in ("an input", "one row") else [2])
    for mask in masks[:2] if case == "an input" else masks:
        (y,) = run(model.to_bytes(), {"x": x.numpy(), "mask": mask.numpy(), "given": given.numpy()})
        np.testing.assert_array_equal(y, module(x, mask, given).numpy(), strict=True)


def routed(x):
    y = torch.zeros_like(x)
    for expert in range(2):
        mask = x[:, :2].argmax(1) == expert
        y[mask] = x[mask].cumsum(1) * (expert + 1)
    return y


@pytest.mark.filterwarnings("ignore")
def test_experts_take_turns_on_a_batch_of_any_size(tmp_path):
    x = torch.rand(9, 4, generator=torch.Generator().manual_seed(0))
    dynamic = {"input_names": ["x"], "dynamic_axes": {"x": {0: "batch"}}, "dynamo": False}
    torch.onnx.export(Calls(routed), (x[:5],), tmp_path / "m.onnx", **dynamic)
    model = opgraft.Model.load(tmp_path / "m.onnx")
    model.lower("8.5")
    np.testing.assert_allclose(run(model.to_bytes(), {"x": x.numpy()})[0], routed(x), rtol=1e-6)


@pytest.mark.parametrize("length", [3, "N"])
def test_a_mask_that_is_shorter_than_its_target_is_not_broadcast(tmp_path, length):
    graph = f"""(float[{length}] x, bool[1] mask) => (float[{length}] y) <float v = {{7}}> {{ found = NonZero(mask)
        rows = Transpose(found)  count = Shape<end = 1>(rows)  u = Expand(v, count)  y = ScatterND(x, rows, u) }}"""
    model = opgraft.Model.load(save(tmp_path, graph))
    model.lower("10.3")
    assert run(model.to_bytes(), {"x": np.zeros(3, np.float32), "mask": np.ones(1, bool)})[0].tolist() == [7, 0, 0]


@pytest.mark.parametrize("opset", [11, 17])
def test_the_softmax_of_a_vector_gets_a_second_axis(tmp_path, opset):
    source = onnx.parser.parse_model(
        f'<ir_version: 8, opset_import: ["": {opset}]> g (float[N] x) => (float[N] y) {{ y = Softmax<axis = 0>(x) }}'
    )
    onnx.save(source, tmp_path / "m.onnx")
    model = opgraft.Model.load(tmp_path / "m.onnx")
    model.lower("8.5")
    nodes = [node.op_type for node in onnx.load_from_string(model.to_bytes()).graph.node]
    assert nodes == ["Unsqueeze", "Softmax", "Squeeze"]
    np.testing.assert_allclose(run(model.to_bytes(), {"x": np.log(np.float32([1, 3]))})[0], [0.25, 0.75], rtol=1e-6)


def test_a_shift_that_needs_a_plugin_says_so(tmp_path):
    torch.onnx.export(Calls(lambda x: x << 2), (torch.arange(4),), tmp_path / "m.onnx", verbose=False)
    model = opgraft.Model.load(tmp_path / "m.onnx")
    assert "grafted" in {node.verdict for node in model.lower("10.3").nodes if node.op_type == "BitShift"}


@pytest.mark.data
@pytest.mark.parametrize("release", ["8.5", "11.0"])
def test_the_zoo_lowers_to_pytorchs_answers(release):
    def tensors(case, role):
        protos = map(onnx.load_tensor, sorted(case.glob(f"test_data_set_0/{role}_*.pb")))
        return {proto.name: onnx.numpy_helper.to_array(proto) for proto in protos}

    cases = sorted(path.parent for path in DATA.glob("zoo/*/model.onnx"))
    assert cases
    for case in cases:
        model = opgraft.Model.load(case / "model.onnx")
        model.lower(release)
        outputs = run(model.to_bytes(), tensors(case, "input"))
        for got, wanted in zip(outputs, tensors(case, "output").values(), strict=True):
            slack = 1e-3 * np.abs(wanted).max() if wanted.dtype.kind == "f" else 0
            np.testing.assert_allclose(got, wanted, rtol=0, atol=slack, err_msg=case.name, strict=True)
