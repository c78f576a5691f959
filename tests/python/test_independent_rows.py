"""Which models are batched. ONNX Runtime is the judge: joined requests must get what each gets alone."""

import numpy as np
import onnx
import onnxruntime
import pytest
from support import DATA, DEMO, cli

HEADER = '<ir_version: 8, opset_import: ["": 18]> m '
NAMES = {"zero": 0, "one": 1, "last": -1}


def model_of(body):
    """x is [N,4,6], and y starts with N as far as the model says. Each {1,2} in the body is a constant list."""
    pieces = body.replace("}", "{").split("{")
    lists = "".join(f", int64[{text.count(',') + 1}] c{i} = {{{text}}}" for i, text in enumerate(pieces[1::2]))
    nodes = "".join(piece if i % 2 == 0 else f"c{i // 2}" for i, piece in enumerate(pieces)).replace(";", "\n")
    scalars = ", ".join(f"int64 {name} = {{{value}}}" for name, value in NAMES.items())
    shape = "n = Shape<end = 1>(x)\n count = Gather(n, zero)\n"
    return onnx.parser.parse_model(f"{HEADER}(float[N, 4, 6] x) => (float[] y) <{scalars}{lists}> {{ {shape}{nodes} }}")


def is_batched(path, folder):
    result = cli("triton", path, "-o", folder / "models", "--name", "m", "--force")
    batched = "dynamic_batching" in (folder / "models/m/config.pbtxt").read_text()
    assert batched != ("will not be batched" in result.stderr)
    return batched


def judge(model, folder):
    """Returns opgraft's verdict, and whether the rows were seen to be independent."""
    options = onnxruntime.SessionOptions()
    options.log_severity_level, options.intra_op_num_threads = 4, 1
    model.graph.output[0].type.tensor_type.ClearField("shape")
    session = onnxruntime.InferenceSession(model.SerializeToString(), options)
    random = np.random.default_rng(0)
    requests = [random.standard_normal((rows, 4, 6), np.float32) for rows in (1, 2, 1, 3)]
    alone = [session.run(None, {"x": x})[0] for x in requests]
    (joined,) = session.run(None, {"x": np.concatenate(requests)})
    fits = all(y.shape == (len(x), *joined.shape[1:]) for x, y in zip(requests, alone, strict=True))
    shape = ["N", *[None] * (joined.ndim - 1)]
    model.graph.output[0].CopyFrom(onnx.helper.make_tensor_value_info("y", onnx.TensorProto.FLOAT, shape))
    onnx.save(model, folder / "m.onnx")
    return is_batched(folder / "m.onnx", folder), fits and np.allclose(np.concatenate(alone), joined, atol=1e-5)


TOP = "v = ReduceMax<keepdims = 0>(x, {2}); s, top = TopK(v, {2}); r = Range(zero, count, one); u = Unsqueeze(r, {1}); "
FLAT = "f = Reshape(x, {-1, 6}); "
INDEPENDENT = {
    "centred": "m = ReduceMean(x, {1}); y = Sub(x, m)",
    "attention": "t = Transpose<perm = [0, 2, 1]>(x); a = MatMul(x, t); p = Softmax(a); y = MatMul(p, x)",
    "flattened": FLAT + "p = Softmax(f); y = Reshape(p, {-1, 4, 6})",
    "sequence first": "t = Transpose<perm = [1, 0, 2]>(x); f = Reshape(t, {-1, 6}); p = Softmax(f); "
    "b = Reshape(p, {4, -1, 6}); y = Transpose<perm = [1, 0, 2]>(b)",
    "heads": "k = Mul(n, {2}); s = Concat<axis = 0>(k, {2, 6}); h = Reshape(x, s); p = Softmax<axis = 1>(h); "
    "o = Concat<axis = 0>(n, {-1}); y = Reshape(p, o)",
    "class token": "s = Concat<axis = 0>(n, {1, 6}); w = Cast<to = 1>({3}); t = Expand(w, s); "
    "y = Concat<axis = 1>(t, x)",
    "einsum": 'y = Einsum<equation = "...ij,...kj->...ik">(x, x)',
    "einsum without an arrow": 'y = Einsum<equation = "...ij,...kj">(x, x)',
    "best of each": TOP + FLAT + "o = Mul(u, {4}); i = Add(top, o); y = Gather(f, i)",
    "addresses": TOP + "s2 = Shape(top); e = Expand(u, s2); a = Unsqueeze(e, {2}); b = Unsqueeze(top, {2}); "
    "i = Concat<axis = -1>(a, b); y = GatherND(x, i)",
}
MIXED = {
    "mean": "m = ReduceMean(x, {0}); y = Sub(x, m)",
    "mean of all": "m = ReduceMean(x); y = Sub(x, m)",
    "softmax": "y = Softmax<axis = -3>(x)",
    "running sum": "y = CumSum(x, zero)",
    "reversed": "y = Slice(x, {-1}, {-99}, {0}, {-1})",
    "shifted": "p = Pad(x, {1, 0, 0, 0, 0, 0}); y = Slice(p, {0}, {-1})",
    "first row": "f = Gather(x, zero); y = Add(x, f)",
    "similarity": "f = Flatten(x); t = Transpose(f); a = MatMul(f, t); y = MatMul(a, f)",
    "transposed product": "f = Flatten(x); a = Gemm<transA = 1>(f, f); y = MatMul(f, a)",
    "regrouped": "t = Transpose<perm = [1, 0, 2]>(x); y = Reshape(t, {-1, 4, 6})",
    "viewed": "v = Reshape(x, {4, -1, 6}); p = Softmax<axis = 0>(v); y = Reshape(p, {-1, 4, 6})",
    "batch size": "c = Cast<to = 1>(n); y = Div(x, c)",
    "position": "r = Range(zero, count, one); c = Cast<to = 1>(r); u = Unsqueeze(c, {1, 2}); y = Add(x, u)",
    "hits": "f = Flatten(x); z = Relu(f); h = NonZero(z); t = Transpose(h); y = Cast<to = 1>(t)",
    "quantised": "q, s, z = DynamicQuantizeLinear(x); y = Cast<to = 1>(q)",
    "summed out": 'y = Einsum<equation = "aij,bij->aij">(x, x)',
    "summed for want of an arrow": 'e = Einsum<equation = "aij,aik">(x, x); y = MatMul(x, e)',
    "no offset": TOP + FLAT + "y = Gather(f, top)",
    "wrong offset": TOP + FLAT + "o = Mul(u, {2}); i = Add(top, o); y = Gather(f, i)",
    "unbounded index": TOP + FLAT + "o = Mul(u, {4}); j = Sub(top, {4}); i = Add(j, o); y = Gather(f, i)",
}


@pytest.mark.parametrize("name", [*INDEPENDENT, *MIXED])
def test_the_verdict_is_what_running_shows(name, tmp_path):
    expected = name in INDEPENDENT
    assert judge(model_of((INDEPENDENT | MIXED)[name]), tmp_path) == (expected, expected)


def random_body(random):
    """Shuffles the axes, regroups them, works along one, and undoes the first two, though not always rightly."""
    order = random.permutation(3)
    groups = [[-1, 2], [2, -1], [-1, 6], [4, -1], [2, -1, 3], [-1, 2, 2], [6, -1, 4], [-1, 24], [24, -1], [2, 2, -1]]
    group = groups[random.integers(len(groups))]
    axis = random.integers(len(group))
    work = [f"w = Softmax<axis = {axis}>(g)", f"m = ReduceMax(g, {{{axis}}}); w = Sub(g, m)", "w = CumSum(g, last)"]
    back = order if random.random() < 0.8 else random.permutation(3)
    sizes = np.array([-1, 4, 6])[back].tolist()
    return (
        f"t = Transpose<perm = {order.tolist()}>(x); g = Reshape(t, {{{str(group)[1:-1]}}}); {random.choice(work)}; "
        f"b = Reshape(w, {{{str(sizes)[1:-1]}}}); y = Transpose<perm = {np.argsort(back).tolist()}>(b)"
    )


def test_random_graphs_are_never_batched_wrongly(tmp_path):
    random, verdicts = np.random.default_rng(1), []
    for _ in range(60):
        body = random_body(random)
        batched, independent = judge(model_of(body), tmp_path)
        assert independent or not batched, body
        verdicts.append(batched)
    assert set(verdicts) == {True, False}


@pytest.mark.filterwarnings("ignore")
def test_a_transformer_of_any_length_is_batched_unless_it_attends_across_the_batch(tmp_path):
    torch = pytest.importorskip("torch")

    class Text(torch.nn.Module):
        def __init__(self, batch_first):
            super().__init__()
            self.words, self.places = torch.nn.Embedding(9, 8), torch.nn.Parameter(torch.randn(1, 32, 8))
            self.layer = torch.nn.TransformerEncoderLayer(8, 2, 8, batch_first=batch_first)

        def forward(self, ids):
            x = self.words(ids) + self.places[:, : ids.shape[1]]
            return self.layer(torch.nn.functional.pad(x, (0, 0, 0, ids.shape[1] % 2))).mean(1)

    names = {"input_names": ["ids"], "output_names": ["y"], "dynamic_axes": {"ids": {0: "B", 1: "S"}, "y": {0: "B"}}}
    for batch_first in (True, False):
        torch.onnx.export(Text(batch_first), torch.zeros(3, 5).long(), tmp_path / "m.onnx", dynamo=False, **names)
        assert is_batched(tmp_path / "m.onnx", tmp_path) == batch_first


@pytest.mark.parametrize("nms", ["fused", "efficient", "batched"])
def test_a_converted_detector_is_batched(nms, tmp_path):
    cli("convert", DEMO / "shapes.cfg", "-o", tmp_path / "m.onnx", "--batch", "dynamic", "--nms", nms)
    assert is_batched(tmp_path / "m.onnx", tmp_path)


@pytest.mark.data
@pytest.mark.parametrize(
    "name", ["onnx/yolov8n_fp32.onnx", "onnx/yolox_nano.onnx", "tasks/yolo26n-seg.onnx", "zoo/net_vit/model.onnx"]
)
def test_a_published_model_is_batched(name, tmp_path):
    cli("graph", "set-batch", DATA / name, "-o", tmp_path / "m.onnx", "--batch", "dynamic")
    assert is_batched(tmp_path / "m.onnx", tmp_path)
