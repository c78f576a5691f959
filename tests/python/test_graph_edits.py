"""Edited models give, in stock ONNX Runtime, the answers of the originals."""

import cv2
import numpy as np
import onnx
import onnx.reference
import opgraft
import pytest
from onnx import TensorProto, helper
from support import DATA, cli, refusal
from surgery import edit, parse, random, run, saved, session, shape_of

# Graphs as an export for a batch of {b} has them, with the input's other extents.
BAKED = {
    "head": (
        (6, 2, 2),
        """<int64[5] s = {{{b}, 2, 3, 2, 2}}> {{
        t = Reshape(x, s) u = Transpose<perm = [0, 1, 3, 4, 2]>(t)
        rows = Constant<value_ints = [{b}, -1, 3]>() y = Reshape<allowzero = 1>(u, rows) }}""",
    ),
    "channel shuffle": (
        (4, 2, 2),
        """<int64[3] s = {{{b2}, 2, 4}}, int64[5] back = {{2, -1, 2, 2, 2}}, int64 first = {{0}}> {{
        t = Reshape(x, s) u = Transpose<perm = [1, 0, 2]>(t) v = Reshape(u, back) y = Gather(v, first) }}""",
    ),
    "attention": (
        (5, 8),
        """<int64[3] heads = {{5, {b2}, 4}}, int64[2] flat = {{{b5}, 8}}, int64[3] back = {{5, {b}, 8}}> {{
        t = Transpose<perm = [1, 0, 2]>(x) h = Reshape(t, heads) a = Softmax<axis = 0>(h)
        f = Reshape(a, flat) g = Tanh(f) r = Reshape(g, back) y = Transpose<perm = [1, 0, 2]>(r) }}""",
    ),
    "resize": ((1, 2, 2), '<int64[4] sizes = {{{b}, 1, 4, 4}}> {{ y = Resize(x, "", "", sizes) }}'),
    "class token": (
        (3, 2),
        """<float[1,1,2] token = {{7, 8}}, int64[3] s = {{{b}, 1, 2}}> {{
        t = Expand(token, s) y = Concat<axis = 1>(t, x) }}""",
    ),
    "repeated constant": ((2,), "<float[{b},2] grid = {{{grid}}}> {{ y = Add(x, grid) }}"),
    "expand": ((1, 2), "<int64[3] s = {{{b}, 3, 2}}> {{ y = Expand(x, s) }}"),
    "computed": (
        (2, 3),
        """<int64[1] lead = {{{b}}}, int64[2] axes = {{2, 1}}> {{
        s = Shape(x) rest = Gather(s, axes) target = Concat<axis = 0>(lead, rest) y = Reshape(x, target) }}""",
    ),
}


def with_outputs_declared(model):
    model = onnx.shape_inference.infer_shapes(model, data_prop=True)
    assert model.graph.output[0].type.tensor_type.shape.dim
    return model


@pytest.mark.parametrize(("old", "new"), [(1, "dynamic"), (2, "dynamic"), (1, 6), (3, 6)])
@pytest.mark.parametrize("case", BAKED)
def test_a_batch_equals_its_items(tmp_path, case, old, new):
    extents, body = BAKED[case]
    body = body.format(b=old, b2=old * 2, b5=old * 5, grid=", ".join(["1, 2"] * old))
    model = with_outputs_declared(parse(f"g (float{[old, *extents]} x) => (y) {body}"))
    source = saved(model, tmp_path / "m.onnx")
    edited, result = edit("set-batch", source, "--batch", new, output=tmp_path / "out.onnx")
    assert result.stderr == ""
    assert shape_of(edited.graph.output[0])[0] == ("batch" if new == "dynamic" else new)
    x = random(6, *extents)
    original = session(source)
    expected = np.concatenate([original.run(None, {"x": part})[0] for part in np.split(x, 6 // old)])
    np.testing.assert_allclose(run(tmp_path / "out.onnx", x=x)[0], expected, rtol=1e-6)


def test_indices_into_a_flattened_batch_get_their_offsets_once(tmp_path):
    model = parse("""g (float[1,5] x) => (float[1,2,1] y) <int64[1] k = {2}> {
        top, indices = TopK(x, k) flat = Flatten<axis = 2>(x) y = Gather(flat, indices) }""")
    _, first = edit("set-batch", saved(model, tmp_path / "m.onnx"), "dynamic", output=tmp_path / "any.onnx")
    _, second = edit("set-batch", tmp_path / "any.onnx", "3", output=tmp_path / "three.onnx")
    assert first.stderr == second.stderr == ""
    x = random(3, 5)
    for name in ("any.onnx", "three.onnx"):
        np.testing.assert_array_equal(run(tmp_path / name, x=x)[0][..., 0], -np.sort(-x)[:, :2])


def test_a_batch_renamed_by_hand_is_repaired_beside_dynamic_sizes(tmp_path):
    model = parse("g (float[n,2,h,w] x) => (float[n,2,cells] y) <int64[3] s = {1, 2, -1}> { y = Reshape(x, s) }")
    edited, _ = edit("set-batch", saved(model, tmp_path / "m.onnx"), "dynamic", output=tmp_path / "out.onnx")
    assert shape_of(edited.graph.output[0]) == ["batch", 2, "cells"]
    x = random(3, 2, 4, 5)
    np.testing.assert_array_equal(run(tmp_path / "out.onnx", x=x)[0], x.reshape(3, 2, 20))


# Each goes wrong if all of it is computed in float16.
FRAGILE = {
    "variance": """<float big = {300}, float two = {2}, float epsilon = {1e-12}> {
        h = MatMul(x, w) t = Mul(h, big) p = Pow(t, two) m = ReduceMean<axes = [-1]>(p) v = Add(m, epsilon)
        d = Sqrt(v) y = Div(t, d) }""",
    "deviation": """<float big = {300}, float two = {2}, float count = {8}, int64[1] last = {-1}> {
        h = MatMul(x, w) t = Mul(h, big) p = Pow(t, two) s = ReduceSum(p, last) v = Div(s, count)
        d = Sqrt(v) y = Div(t, d) }""",
    "inverse root of zeros": """<float far = {100}, float least = {1e-12}, int64[1] last = {-1}> {
        h = MatMul(x, w) t = Sub(h, far) z = Relu(t) p = Mul(z, z) s = ReduceSum(p, last) v = Max(s, least)
        d = Sqrt(v) r = Reciprocal(d) y = Mul(z, r) }""",
    "angle": """<float fast = {700}> { h = MatMul(x, w) t = Mul(x, fast) s = Sin(t) y = Add(h, s) }""",
    "rotary angle": """<float[1,8] rates = {900, 800, 700, 600, 500, 400, 300, 200}, int64[1] first = {0}> {
        h = MatMul(x, w) p = Gather<axis = 1>(x, first) t = MatMul(p, rates) c = Cos(t) y = Add(h, c) }""",
    "areas": """<float side = {400}> {
        h = MatMul(x, w) s = Abs(x) a = Mul(s, side) b = Add(a, side) area = Mul(a, b) union = Mul(b, b)
        share = Div(area, union) y = Add(h, share) }""",
    "areas of predicted boxes": """<float side = {640}> {
        h = MatMul(x, w) s = Sigmoid(h) a = Mul(s, side) b = Add(a, side) area = Mul(a, b) union = Add(area, b)
        y = Div(area, union) }""",
    "inverse sigmoid": """<float least = {1e-5}, float most = {0.99999}, float one = {1}, float far = {20}> {
        h = MatMul(x, w) t = Add(h, far) s = Sigmoid(t) p = Clip(s, least, most) q = Sub(one, p) odds = Div(p, q)
        y = Log(odds) }""",
    "logarithm of a softmax": """<float[8] bias = {0, 0, 25, 0, 0, 0, 0, 0}> {
        h = MatMul(x, w) t = Add(h, bias) s = Softmax(t) y = Log(s) }""",
    "logarithm of filtered powers": """<float quiet = {0.00001}> { bank = Abs(w)
        h = MatMul(x, w) a = Abs(h) b = Exp(a) t = Mul(b, quiet) p = Mul(t, t) m = MatMul(p, bank) y = Log(m) }""",
    "remainder": """<float many = {5000}, float two = {2}> {
        h = MatMul(x, w) t = Mul(x, many) n = Floor(t) q = Div(n, two) f = Floor(q) m = Mul(f, two) r = Sub(n, m)
        y = Add(h, r) }""",
    **{
        f"long sum by {product[:6]}": f"""<int64[2] times = {{1, 512}}, float shift = {{9}}> {{
        h = MatMul(x, w) a = Add(h, shift) v = Tile(a, times) t = Transpose(v) gram = {product}
        top = MatMul(gram, a) sums = ReduceMax<axes = [1]>(top) y = Div(top, sums) }}"""
        for product in ["MatMul(v, t)", 'Einsum<equation = "ik,jk->ij">(v, v)']
    },
    "mask": """<float low = {-1e30}, float[8] mask = {0, 0, 1, 0, 1, 0, 0, 0}> {
        h = MatMul(x, w) m = Mul(mask, low) t = Add(h, m) y = Softmax(t) }""",
    "counting": """<int64 n = {4097}, float one = {1}, int64 base = {4096}> {
        h = MatMul(x, w) f = Cast<to = 1>(n) q = Div(f, one) i = Cast<to = 7>(q) k = Sub(i, base)
        scale = Cast<to = 1>(k) y = Mul(h, scale) }""",
    "subgraph": """<bool flag = {1}> {
        h = MatMul(x, w)
        y = If(flag) <then_branch = a () => (float[2,8] p) { p = Add(h, x) },
                      else_branch = b () => (float[2,8] q) { q = MatMul(h, w) }> }""",
    "resize": """<float[2] scales = {1, 1}> { h = MatMul(x, w) y = Resize(h, "", scales) }""",
}


@pytest.mark.parametrize("case", FRAGILE)
def test_half_precision_keeps_the_answers(tmp_path, case):
    source = saved(parse(f"g (float[2,8] x) => (float[2,8] y) {FRAGILE[case]}", w=random(8, 8)), tmp_path / "m.onnx")
    edited, _ = edit("fp16", source, output=tmp_path / "out.onnx")
    types = {weight.name: weight.data_type for weight in edited.graph.initializer}
    assert types[next(node for node in edited.graph.node if node.op_type == "MatMul").input[1]] == TensorProto.FLOAT16
    # ONNX's reference really computes in float16, where ONNX Runtime's CPU often widens.
    x = random(2, 8, seed=1)
    (actual,) = onnx.reference.ReferenceEvaluator(edited).run(None, {"x": x})
    np.testing.assert_allclose(actual, run(source, x=x)[0], atol=0.02)
    np.testing.assert_allclose(run(tmp_path / "out.onnx", x=x)[0], actual, atol=0.02)


@pytest.mark.parametrize(
    "nodes",
    [
        "a = Round(x) h = MatMul(a, w) y = Round(h)",
        "t = Transpose(x) e = Exp(x) s = MatMul(e, t) p = Softmax(s) h = MatMul(p, e) y = MatMul(h, w)",
    ],
    ids=["between roundings", "attention"],
)
def test_half_precision_still_reaches_ordinary_products(tmp_path, nodes):
    source = saved(parse(f"g (float[N,8] x) => (float[N,8] y) {{ {nodes} }}", w=random(8, 8)), tmp_path / "m.onnx")
    graph = onnx.shape_inference.infer_shapes(edit("fp16", source, output=tmp_path / "out.onnx")[0]).graph
    types = {value.name: value.type.tensor_type.elem_type for value in graph.value_info}
    assert {types[node.output[0]] for node in graph.node if node.op_type == "MatMul"} == {TensorProto.FLOAT16}


@pytest.mark.parametrize(("shift", "type_"), [(2.55, TensorProto.FLOAT), (0.5, TensorProto.FLOAT16)])
def test_half_precision_does_not_round_a_learned_scale_and_shift(tmp_path, shift, type_):
    graph = f"""g (float[2,8] x) => (float[2,8] y) <float scale = {{0.384}}, float shift = {{{shift}}}> {{
        h = MatMul(x, w) t = Mul(scale, h) s = Add(t, shift) y = MatMul(s, w) }}"""
    edited, _ = edit("fp16", saved(parse(graph, w=random(8, 8)), tmp_path / "m.onnx"), output=tmp_path / "out.onnx")
    types = {weight.name: weight.data_type for weight in edited.graph.initializer}
    assert types == {"w": TensorProto.FLOAT16, "scale": type_, "shift": type_}


def test_extracted_halves_compose(tmp_path):
    model = parse(
        "g (float[n,8] x) => (float[n,8] y) { h = MatMul(x, w) t = Relu(h) y = MatMul(t, w) }", w=random(8, 8)
    )
    source = saved(model, tmp_path / "m.onnx")
    edit("extract", source, "--output", "t", output=tmp_path / "front.onnx")
    edit("extract", source, "--input", "t", output=tmp_path / "back.onnx")
    (t,) = run(tmp_path / "front.onnx", x=random(3, 8))
    np.testing.assert_array_equal(run(tmp_path / "back.onnx", t=t), run(source, x=random(3, 8)))


def test_retarget_then_append(tmp_path):
    model = parse('g (float[2,3] a, float[2,3] b) => (float[2,3] y) { y = local.AddBias<bias = 2, name = "x">(a, b) }')
    source = saved(model, tmp_path / "m.onnx")
    flags = ["--from", "AddBias", "--to", "Test_Add_TRT", "--rename-attr", "bias=alpha", "--drop-attr", "name"]
    edit("retarget", source, *flags, output=tmp_path / "1.onnx")
    edit("append", tmp_path / "1.onnx", "--op", "Transpose", "--attr", "perm=1,0", output=tmp_path / "2.onnx")
    a, b = random(2, 3), random(2, 3, seed=1)
    np.testing.assert_array_equal(run(tmp_path / "2.onnx", a=a, b=b)[0], (a + 2 + b).T)
    assert "no Absent node" in refusal(
        "graph", "retarget", source, "-o", tmp_path / "3.onnx", "--from", "Absent", "--to", "Relu"
    )


@pytest.mark.parametrize("form", ["model", "text file", "text"])
def test_collapse_takes_a_pattern_in_any_form(tmp_path, form):
    text = "p (float[n] x) => (float[n] y) {\r\n  s = Sigmoid(x)  # gate\r\n  y = Mul(x, s)\r\n}"
    (tmp_path / "p.txt").write_text(text, encoding="utf-8-sig")
    pattern = {"model": saved(parse(text), tmp_path / "P.ONNX"), "text file": tmp_path / "p.txt", "text": text}[form]
    model = parse("""g (float[9] x) => (float[9] y, float[9] gate) {
        s = Sigmoid(x) t = Mul(s, x) gate = Sigmoid(t) y = Mul(t, gate) }""")
    source = saved(model, tmp_path / "m.onnx")
    edited, result = edit("collapse", source, "--pattern", pattern, "--op", "MYSELU", output=tmp_path / "out.onnx")
    assert [node.op_type for node in edited.graph.node] == ["MYSELU", "Sigmoid", "Mul"]
    assert "'gate' is also an output" in result.stderr
    np.testing.assert_allclose(run(tmp_path / "out.onnx", x=random(9)), run(source, x=random(9)), atol=1e-6)


BATCHED = {
    "shareLocation": 1,
    "backgroundLabelId": 2,
    "numClasses": 3,
    "topK": 30,
    "keepTopK": 20,
    "scoreThreshold": 0.25,
    "iouThreshold": 0.5,
}
THRESHOLDS = {"score_threshold": 0.25, "iou_threshold": 0.5}
# Attributes, and what NVIDIA's plugin of TensorRT 8.5.3 serialized when it was created with them.
STOCK = {
    "BatchedNMSDynamic_TRT": (
        {**BATCHED, "isNormalized": 0, "clipBoxes": 0, "caffeSemantics": 0},
        "0100000002000000030000001e000000140000000000803e0000003f0000000000000000000000000000000000506c75671000000000",
    ),
    "BatchedNMS_TRT": (
        {**BATCHED, "isNormalized": 1, "clipBoxes": 1, "caffeSemantics": 1},
        "0100000002000000030000001e000000140000000000803e0000003f0100000000000000000000000000000001000000001000000001",
    ),
    "EfficientNMS_TRT": (
        {**THRESHOLDS, "max_output_boxes": 20, "background_class": 2, "score_activation": 1, "box_coding": 1},
        "0000003f0000803e14000000ffffffff0000000002000000010000000100000000100000ffffffff00000000ffffffff01000000"
        "ffffffffffffffffffffffff0101000000000000",
    ),
    "EfficientNMS_ONNX_TRT": (
        {**THRESHOLDS, "max_output_boxes_per_class": 20, "center_point_box": 1},
        "0000003f0000803e140000001400000000000000ffffffff000000000100000000100000ffffffff01000000ffffffff01000000"
        "ffffffffffffffffffffffff0101000000000000",
    ),
}


def nms_model(plugin, op_type, attributes):
    model = parse("g (float[1,40,1,4] boxes, float[1,40,3] scores) => () {}")
    outputs = ["selected"] if "ONNX" in plugin else ["count", "kept", "kept_scores", "classes"]
    node = helper.make_node(op_type, ["boxes", "scores"], outputs)
    node.attribute.extend(helper.make_attribute(name, value) for name, value in attributes.items())
    model.graph.node.append(node)
    model.graph.output.extend(onnx.ValueInfoProto(name=name) for name in outputs)
    return model


@pytest.mark.parametrize("packed", [False, True], ids=["attributes", "TRT_PluginV2"])
@pytest.mark.parametrize("plugin", STOCK)
def test_migrated_nms_gives_the_same_detections(tmp_path, plugin, packed):
    attributes, state = STOCK[plugin]
    plain = nms_model(plugin, plugin, attributes)
    serialized = {"name": plugin, "version": "1", "namespace": "", "data": bytes.fromhex(state)}
    source = saved(nms_model(plugin, "TRT_PluginV2", serialized) if packed else plain, tmp_path / "m.onnx")
    edited, result = edit("migrate", source, output=tmp_path / "out.onnx")
    assert f"opgraft::{plugin}" in result.stdout
    found = {attribute.name: helper.get_attribute_value(attribute) for attribute in edited.graph.node[0].attribute}
    assert found == {**attributes, "plugin_namespace": b"opgraft", "plugin_version": b"1"}

    inputs = {"boxes": np.abs(random(1, 40, 1, 4)) * 9, "scores": random(1, 40, 3)}
    actual = run(tmp_path / "out.onnx", **inputs)
    assert actual[0].max() > 5
    assert [shape_of(output) for output in edited.graph.output] == [list(output.shape) for output in actual]
    for one, other in zip(actual, run(plain.SerializeToString(), **inputs), strict=True):
        np.testing.assert_array_equal(one, other)
    assert cli("graph", "migrate", tmp_path / "out.onnx", "-o", tmp_path / "again.onnx").stdout == "nothing to change\n"


@pytest.mark.data
@pytest.mark.parametrize("name", ["v5lite-e_320", "yolox_nano", "fastestdet", "yolov8n_fp32"])
def test_real_exports_take_a_batch_and_half_precision(tmp_path, name):
    source = DATA / "onnx" / f"{name}.onnx"
    edited, result = edit("set-batch", source, "dynamic", output=tmp_path / "batch.onnx")
    assert result.stderr == ""
    original = session(source)
    (image,) = original.get_inputs()
    photos = [cv2.imread(str(DATA / "images" / photo)) for photo in ("dog.jpg", "bus.jpg")]
    x = cv2.dnn.blobFromImages(photos, 1 if name == "yolox_nano" else 1 / 255, image.shape[:1:-1])
    expected = np.concatenate([original.run(None, {image.name: item[None]})[0] for item in x])
    assert shape_of(edited.graph.output[0]) == ["batch", *expected.shape[1:]]
    np.testing.assert_allclose(run(tmp_path / "batch.onnx", **{image.name: x})[0], expected, rtol=1e-4, atol=1e-4)

    edit("fp16", source, output=tmp_path / "half.onnx")
    assert (tmp_path / "half.onnx").stat().st_size < 0.6 * source.stat().st_size
    error = np.abs(run(tmp_path / "half.onnx", **{image.name: x[:1]})[0] - expected[:1])
    assert error.mean() < 0.01 * np.abs(expected).mean()


@pytest.mark.gpu
def test_an_edited_model_runs_in_tensorrt(tmp_path):
    graph = """g (float[1,8] x) => (float[1,2,4] y) <int64[3] shape = {1, 2, 4}> {
        h = MatMul(x, w) gate = Sigmoid(h) t = Mul(h, gate) y = Reshape(t, shape) }"""
    source = saved(parse(graph, w=random(8, 8)), tmp_path / "0.onnx")
    silu = "p (x) => (y) { s = Sigmoid(x) y = Mul(x, s) }"
    edit("collapse", source, "--pattern", silu, "--op", "MYSELU", output=tmp_path / "1.onnx")
    edit("set-batch", tmp_path / "1.onnx", "dynamic", output=tmp_path / "2.onnx")
    edit("fp16", tmp_path / "2.onnx", output=tmp_path / "3.onnx")
    x = random(3, 8)
    np.save(tmp_path / "x.npy", x)
    cli("run", "3.onnx", "--input", "x=x.npy", "--runtime", "tensorrt", "--fp16", "--output", ".", cwd=tmp_path)
    expected = np.concatenate([run(source, x=item[None])[0] for item in x])
    np.testing.assert_allclose(np.load(tmp_path / "y.npy"), expected, atol=0.02)


def test_fp16_keeps_a_plugins_positions_in_float32(tmp_path):
    graph = """g (float[1,2,400,400] x, float[1,5] rois) => (float[1,2,7,7] y) {
        y = DeformablePoolPluginDynamic<spatial_scale = 0.25>(x, rois) }"""
    source = saved(parse(graph), tmp_path / "pool.onnx")
    model = opgraft.Model.load(source)
    model.to_fp16()
    inputs = {"x": random(1, 2, 400, 400), "rois": np.float32([[0, 1500.4, 1490.6, 1530.4, 1527.5]])}
    np.testing.assert_allclose(run(model.to_bytes(), **inputs)[0], run(source, **inputs)[0], atol=2e-3)
