"""What lowering makes of the nodes of model families' operators."""

import onnx
import onnx.parser
import pytest
from support import cli, refusal

HEADER = '<ir_version: 8, opset_import: ["": 19, "opgraft": 1, "mmdeploy": 1, "TRT": 1]> g '
ATTENTION = """(float[1,6,2,8] v, int32[1,2] s, int32[1] t, float[1,3,2,1,4,2] l, float[1,3,2,1,4] w)
    => (float[1,3,2,8] y)
    { y = TRT.MultiscaleDeformableAttnPlugin_TRT(v, s, t, l, w) }"""
MODULATED = """(float[1,4,5,5] x, float[1,18,3,3] o, float[1,9,3,3] m, float[4,4,3,3] w) => (float[1,4,3,3] y)
    { y = TRT.ModulatedDeformConv2d<group = 1, deformable_group = 1>(x, o, m, w) }"""
DEFORM = """(float[1,4,5,5] x, float[4,4,3,3] w, float[1,18,3,3] o, float[1,9,3,3] m) => (float[1,4,3,3] y)
    { y = DeformConv(x, w, o, "", m) }"""
SCAN = """(float[1,4,9] u, float[1,4,9] delta, float[4,2] a, float[1,2,9] b, float[1,2,9] c) => (float[1,4,9] y)
    { y = opgraft.SelectiveScan(u, delta, a, b, c) }"""
DCN = """(float[1,3,3,8] x, float[1,3,3,18] o, float[1,3,3,9] m) => (float[1,3,3,8] y)
    { y = mmdeploy.TRTDCNv3<group = 1, group_channels = 8>(x, o, m) }"""


def lowered(tmp_path, text, *flags):
    onnx.save(onnx.parser.parse_model(HEADER + text), tmp_path / "a.onnx")
    cli("lower", tmp_path / "a.onnx", "-o", tmp_path / "b.onnx", "--tensorrt", "10.3", *flags)
    return onnx.load(tmp_path / "b.onnx").graph


def plugin_of(graph):
    """Its namespace, and a letter for each input: h for half, f for float, i for int32."""
    (node,) = (node for node in graph.node if node.domain)
    types = {value.name: value.type.tensor_type.elem_type for value in [*graph.input, *graph.value_info]}
    types |= {weights.name: weights.data_type for weights in graph.initializer}
    types |= {cast.output[0]: cast.attribute[0].i for cast in graph.node if cast.op_type == "Cast"}
    letters = {onnx.TensorProto.FLOAT16: "h", onnx.TensorProto.FLOAT: "f", onnx.TensorProto.INT32: "i"}
    return onnx.helper.get_node_attr_value(node, "plugin_namespace"), "".join(letters[types[i]] for i in node.input)


@pytest.mark.parametrize(
    ("text", "types"),
    [(ATTENTION, "hiifh"), (MODULATED, "hfhh"), (DEFORM, "hhfhh"), (SCAN, "hhfhh"), (DCN, "hhh")],
    ids=["attention", "modulated", "deform", "scan", "dcn"],
)
def test_half_precision_reaches_all_but_positions_and_float_parameters(tmp_path, text, types):
    assert plugin_of(lowered(tmp_path, text, "--fp16")) == (b"opgraft", types)


@pytest.mark.parametrize(("text", "types"), [(ATTENTION, "fiiff"), (MODULATED, "ffff")], ids=["attention", "modulated"])
def test_nvidias_own_plugins_can_be_kept_and_get_one_type(tmp_path, text, types):
    assert plugin_of(lowered(tmp_path, text, "--fp16", "--stock-plugins")) == (b"", types)


def test_a_plugin_that_nvidia_added_later_cannot_be_kept(tmp_path):
    onnx.save(onnx.parser.parse_model(HEADER + MODULATED), tmp_path / "a.onnx")
    lower = ["lower", tmp_path / "a.onnx", "-o", tmp_path / "b.onnx", "--stock-plugins", "--tensorrt"]
    assert "8.5 does not have the plugin ModulatedDeformConv2d" in refusal(*lower, "8.5")
    cli(*lower, "8.6")
    assert plugin_of(onnx.load(tmp_path / "b.onnx").graph) == (b"", "ffff")


def test_a_scatter_with_computed_indices_keeps_the_kernel_that_checks_them(tmp_path):
    text = "(float[5,3] x, int64[2,1] i, float[2,3] u) => (float[5,3] y) { y = mmdeploy.ScatterND(x, i, u) }"
    assert "TRTScatterND" in [node.op_type for node in lowered(tmp_path, text).node]


def test_attention_whose_channels_vary_is_not_fixed_to_a_sample(tmp_path):
    text = """(float[1,D,2,4,4] x, float[1,5,2,1,3,2] l, float[1,5,2,1,3] w) => (float[1,5,C] y)
        <int64[4] rows = {1,16,2,-1}, int64[4] maps = {2,-1,4,4}, int64[4] grids = {-1,5,3,2},
         int64[4] gains = {-1,1,5,3}, int64[1] last = {3}, int64[3] joined = {1,-1,5},
         float two = {2}, float one = {1}> {
        t = Transpose<perm = [0,3,4,2,1]>(x)  v = Reshape(t, rows)
        vt = Transpose<perm = [0,2,3,1]>(v)  planes = Reshape(vt, maps)
        doubled = Mul(l, two)  g = Sub(doubled, one)  gt = Transpose<perm = [0,2,1,3,4,5]>(g)  grid = Reshape(gt, grids)
        wt = Transpose<perm = [0,2,1,3,4]>(w)  gain = Reshape(wt, gains)
        s = GridSample(planes, grid)  p = Mul(s, gain)  r = ReduceSum<keepdims = 0>(p, last)
        q = Reshape(r, joined)  y = Transpose<perm = [0,2,1]>(q) }"""
    assert "DeformableAttention" in [node.op_type for node in lowered(tmp_path, text.replace(",D,", ",3,")).node]
    assert "GridSample" in [node.op_type for node in lowered(tmp_path, text).node]
