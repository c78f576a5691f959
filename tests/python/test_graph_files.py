"""What an edit does not touch is preserved, and what a model may not do is refused."""

import os
import resource
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper
from support import BUILD, OPGRAFT, ROOT, cli, refusal
from surgery import edit, parse, random, run, saved

EVERYTHING = """
g (float[n,4] x, bool flag) => (float[n,4] y) <int64 trips = {3}, bool go = {1}> {
  t = local.Scale<factor = 3.0>(x)
  u = Loop(trips, go, t) <body = step (int64 i, bool again, float[n,4] sum) => (bool more, float[n,4] next) {
    more = Identity(again)
    next = If(flag) <then_branch = yes () => (float[n,4] a) { a = Add(sum, t) },
                     else_branch = no () => (float[n,4] b) { b = Sub(sum, x) }>
  }>
  y = Mul(u, w)
}
<domain: "local", opset_import: ["": 17]>
Scale <factor> (p) => (q) { c = Constant<value_float: float = @factor>() q = Mul(p, c) }
"""
# Field 1000, a varint of 7: something that a later ONNX may add to any message.
UNKNOWN_FIELD = b"\xc0\x3e\x07"


def matmul_model():
    return parse("g (float[1,64] x) => (float[1,64] y) { y = MatMul(x, w) }", w=random(64, 64))


def with_location(folder, location, **entries):
    model = matmul_model()
    weight = model.graph.initializer[0]
    weight.ClearField("raw_data")
    weight.data_location = TensorProto.EXTERNAL
    for key, value in {"location": location, **entries}.items():
        weight.external_data.add(key=key, value=str(value))
    (folder / "m.onnx").write_bytes(model.SerializeToString())
    return folder / "m.onnx"


def cap_memory():
    resource.setrlimit(resource.RLIMIT_AS, (2 << 30, 2 << 30))


def test_an_edit_keeps_everything_else(tmp_path):
    model = parse(EVERYTHING, w=random(4))
    model.doc_string, model.graph.doc_string, model.graph.node[0].doc_string = "model", "graph", "node"
    model.graph.input[0].type.tensor_type.shape.dim[0].denotation = "DATA_BATCH"
    helper.set_model_props(model, {"names": "{0: 'ü'}"})
    model.graph.node[2].metadata_props.add(key="source", value="line 3")
    scale = helper.make_tensor("scale", TensorProto.INT8, [2], [-3, 5])
    model.graph.initializer.append(scale)
    model.graph.quantization_annotation.add(tensor_name="u").quant_parameter_tensor_names.add(key="S", value="scale")
    for message in (
        model,
        model.graph,
        *model.graph.node,
        model.graph.node[0].attribute[0],
        model.graph.input[0],
        model.graph.initializer[0],
        model.functions[0],
        model.opset_import[0],
    ):
        message.MergeFromString(UNKNOWN_FIELD)

    edit("rename", saved(model, tmp_path / "0.onnx"), "t=scaled", "u=total", output=tmp_path / "1.onnx")
    for flag in (True, False):
        inputs = {"x": random(2, 4), "flag": np.array(flag)}
        np.testing.assert_array_equal(run(tmp_path / "1.onnx", **inputs), run(tmp_path / "0.onnx", **inputs))
    assert onnx.load(tmp_path / "1.onnx").graph.quantization_annotation[0].tensor_name == "total"
    back, _ = edit("rename", tmp_path / "1.onnx", "scaled=t", "total=u", output=tmp_path / "2.onnx")
    assert [value.name for value in back.graph.value_info] == ["t", "u"]
    back.graph.ClearField("value_info")
    assert back.SerializeToString() == model.SerializeToString()


def test_sparse_constants_follow_a_rename(tmp_path):
    model = parse("g (float[4] x) => (float[4] y) { y = Add(x, w) }")
    values, indices = np.float32([5, 7]), np.int64([1, 3])
    sparse = helper.make_sparse_tensor(numpy_helper.from_array(values, "w"), numpy_helper.from_array(indices), [4])
    model.graph.sparse_initializer.append(sparse)
    cli("graph", "rename", saved(model, tmp_path / "m.onnx"), "-o", tmp_path / "out.onnx", "w=bias")
    sparse.values.name = "bias"
    assert list(onnx.load(tmp_path / "out.onnx").graph.sparse_initializer) == [sparse]
    assert run(tmp_path / "out.onnx", x=np.zeros(4, np.float32))[0].tolist() == [0, 5, 0, 7]


def test_a_model_newer_than_our_onnx_is_edited(tmp_path):
    model = parse("g (float[2] x) => (float[2] y) { t = Future<level = 2>(x) y = Relu<twist = 1>(t) }", opset=99)
    model.ir_version = 99
    result = cli("graph", "rename", saved(model, tmp_path / "m.onnx"), "-o", tmp_path / "out.onnx", "x=input")
    model.graph.input[0].name = model.graph.node[0].input[0] = "input"
    assert onnx.load(tmp_path / "out.onnx") == model
    assert result.stderr == ""


def test_ir_3_keeps_its_weights_listed_as_inputs(tmp_path):
    model = parse("g (float[1,4] x, int64[2] s) => (float[1,4] y) { y = Reshape(x, s) }", 8, s=np.int64([1, 4]))
    model.ir_version = 3
    edit("set-batch", saved(model, tmp_path / "m.onnx"), "--batch", 2, output=tmp_path / "out.onnx")
    np.testing.assert_array_equal(run(tmp_path / "out.onnx", x=random(2, 4))[0], random(2, 4))


@pytest.mark.parametrize("one_file", [True, False])
def test_external_data_moves_with_the_model(tmp_path, one_file):
    (tmp_path / "in").mkdir()
    model = parse(EVERYTHING, w=random(4))
    expected = run(model.SerializeToString(), x=random(1, 4), flag=np.array(True))
    options = {"save_as_external_data": True, "size_threshold": 0, "all_tensors_to_one_file": one_file}
    edit("rename", saved(model, tmp_path / "in/m.onnx", **options), "t=s", output=tmp_path / "out.onnx")
    (tmp_path / "in").rename(tmp_path / "gone")
    assert (tmp_path / "out.onnx.data").read_bytes() == random(4).tobytes()
    np.testing.assert_array_equal(run(tmp_path / "out.onnx", x=random(1, 4), flag=np.array(True)), expected)


def test_the_inputs_files_are_never_written_over(tmp_path):
    source = saved(matmul_model(), tmp_path / "m.onnx", save_as_external_data=True, location="out.onnx.data")
    files = {path: path.read_bytes() for path in tmp_path.iterdir()}
    assert "m.onnx" in refusal("graph", "fp16", source, "-o", source)
    edited, _ = edit("fp16", source, output=tmp_path / "out.onnx")
    assert edited.graph.initializer[0].data_type == TensorProto.FLOAT16
    assert (tmp_path / "out.onnx.1.data").stat().st_size == 64 * 64 * 2
    assert all(path.read_bytes() == content for path, content in files.items())


def test_a_model_over_2_gb_is_edited(tmp_path):
    rows = (2 << 30) // 256 + 8
    model = onnx.load(with_location(tmp_path, "big.data"), load_external_data=False)
    model.graph.initializer[0].dims[0] = model.graph.input[0].type.tensor_type.shape.dim[1].dim_value = rows
    (tmp_path / "m.onnx").write_bytes(model.SerializeToString())
    try:
        with (tmp_path / "big.data").open("wb") as data:
            data.seek(rows * 256 - 4)
            data.write(b"last")
        cli("graph", "rename", tmp_path / "m.onnx", "-o", tmp_path / "out.onnx", "w=weight")
        onnx.checker.check_model(tmp_path / "out.onnx")
        with (tmp_path / "out.onnx.data").open("rb") as data:
            data.seek(rows * 256 - 4)
            assert data.read() == b"last"
    finally:
        for path in tmp_path.glob("*.data"):
            path.unlink()


@pytest.mark.parametrize("spelling", ["parent", "absolute", "detour", "link", "linked folder"])
def test_external_data_cannot_leave_the_folder(tmp_path, spelling):
    outside = tmp_path / "model-private"
    outside.mkdir()
    (outside / "w").write_bytes(random(64, 64).tobytes())
    folder = tmp_path / "model"
    (folder / "sub").mkdir(parents=True)
    (folder / "link").symlink_to(outside / "w")
    (folder / "door").symlink_to(outside)
    location = {
        "parent": "../model-private/w",
        "absolute": outside / "w",
        "detour": "sub/../../model-private/w",
        "link": "link",
        "linked folder": "door/w",
    }[spelling]
    line = refusal("graph", "fp16", with_location(folder, location), "-o", tmp_path / "out.onnx")
    assert "outside the model's folder" in line
    assert not list(tmp_path.glob("out.onnx*"))


@pytest.mark.parametrize(
    ("entries", "cause"),
    [
        ({"location": "absent"}, "cannot read the external data 'absent'"),
        ({"location": "w"}, "should have 16384 bytes but has 100"),
        ({"location": "w", "offset": 90, "length": 16384}, "ends at byte 16474 of 'w', which has 100"),
        ({"location": "w", "offset": -1}, "has the offset '-1'"),
    ],
)
def test_damaged_external_data_is_refused(tmp_path, entries, cause):
    (tmp_path / "w").write_bytes(bytes(100))
    assert cause in refusal("graph", "fp16", with_location(tmp_path, **entries), "-o", tmp_path / "out.onnx")


def nested(depth):
    """Encoded by hand, since protobuf's own writer stops at depths that a file need not."""

    def field(number, payload):
        size, varint = len(payload), b""
        while size > 127:
            size, varint = size >> 7, varint + bytes([size & 127 | 128])
        return bytes([number << 3 | 2]) + varint + bytes([size]) + payload

    graph = b""
    for _ in range(depth):
        graph = field(1, field(5, field(6, graph)))
    return field(7, graph)


def huge_tensor():
    model = matmul_model()
    model.graph.initializer[0].dims[:] = [1 << 40, 1 << 40]
    return model.SerializeToString()


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        pytest.param(nested(30), "nested more than 24 deep", id="deep"),
        pytest.param(nested(5000), "nested more than 24 deep", id="deeper"),
        pytest.param(huge_tensor(), "over the limit", id="huge"),
        pytest.param(matmul_model().SerializeToString()[:5000], "cut short", id="truncated"),
        pytest.param(b"", "not an ONNX model", id="empty"),
    ],
)
def test_limits_refuse_under_a_memory_cap(tmp_path, content, cause):
    (tmp_path / "m.onnx").write_bytes(content)
    assert cause in refusal("graph", "fp16", tmp_path / "m.onnx", "-o", tmp_path / "out.onnx", preexec_fn=cap_memory)


@pytest.mark.parametrize(
    "flags",
    [
        ["rename", "x"],
        ["set-batch", "--batch", "0"],
        ["append", "--op", "Relu", "--attr", "a:int=x"],
        ["extract", "--output", "y=float32"],
        ["collapse", "--op", "MYSELU"],
    ],
    ids=lambda flags: flags[0],
)
def test_misuse_has_status_2(tmp_path, flags):
    source = saved(matmul_model(), tmp_path / "m.onnx")
    cli("graph", flags[0], source, "-o", tmp_path / "out.onnx", *flags[1:], status=2)
    assert not (tmp_path / "out.onnx").exists()


def test_the_collapse_example(tmp_path):
    path = os.pathsep.join([str(OPGRAFT.parent), str(Path(sys.executable).parent), os.environ["PATH"]])
    subprocess.run([ROOT / "examples/collapse/run.sh"], cwd=tmp_path, env={**os.environ, "PATH": path}, check=True)
    onnx.checker.check_model(tmp_path / "fused.onnx", full_check=True)
    (node,) = onnx.load(tmp_path / "fused.onnx").graph.node
    assert (node.op_type, helper.get_node_attr_value(node, "alpha")) == ("Test_Add_TRT", 2.5)
    subprocess.run(
        [BUILD / "examples/collapse", "plain.onnx", ROOT / "examples/collapse/pattern.txt", "api.onnx"],
        cwd=tmp_path,
        check=True,
    )
    assert (tmp_path / "api.onnx").read_bytes() == (tmp_path / "fused.onnx").read_bytes()
    np.testing.assert_allclose(
        np.load(tmp_path / "fused/y.npy"), np.load(tmp_path / "a.npy") + np.load(tmp_path / "b.npy") + 2.5, rtol=1e-6
    )


@pytest.mark.parametrize(("levels", "calls", "cause"), [(5000, 1, "24 deep"), (22, 2, "1000000 calls")])
def test_functions_that_expand_without_bound_are_refused(levels, calls, cause, tmp_path):
    model = parse("g (float[1] x) => (float[1] y) { y = local.f0(x) }")
    for level in range(levels):
        callee = {"op_type": f"f{level + 1}", "domain": "local"} if level + 1 < levels else {"op_type": "Neg"}
        nodes = [onnx.helper.make_node(inputs=[f"v{i}"], outputs=[f"v{i + 1}"], **callee) for i in range(calls)]
        function = onnx.helper.make_function("local", f"f{level}", ["v0"], [f"v{calls}"], nodes, model.opset_import)
        model.functions.append(function)
    source = saved(model, tmp_path / "in.onnx")
    assert cause in refusal("graph", "rename", source, "-o", tmp_path / "out.onnx", "x=z")


def test_external_weights_are_never_written_over(tmp_path):
    model = parse("g (float[4] x) => (float[4] y) { y = Add(x, w) }", w=random(4))
    source = saved(model, tmp_path / "in.onnx", save_as_external_data=True, location="w.onnx", size_threshold=0)
    assert "so it is kept" in refusal("graph", "rename", source, "-o", tmp_path / "w.onnx", "x=z")
    assert (tmp_path / "w.onnx").read_bytes() == random(4).tobytes()
