"""opgraft.Model: each edit's arguments reach the C++ edit."""

import numpy as np
import onnx
import opgraft
import pytest

X = np.array([[1, -2, 3, -4]], np.float32)
PATTERN = "p (a, b, k) => (y) { t = Add(a, k)\n y = Add(t, b) }"


def parse(graph):
    header = '<ir_version: 8, opset_import: ["": 17, "TRT": 1], metadata_props: ["author": "me"]>'
    return opgraft.Model.from_bytes(onnx.parser.parse_model(header + graph).SerializeToString())


@pytest.fixture
def model():
    return parse("""m (float[1, 4] x) => (float[1, 2, 2] y) <float two = {2}, int64[3] shape = {1, 2, 2}> {
        shifted = Add(x, two)
        sum = Add(shifted, x)
        y = Reshape(sum, shape)
    }""")


def run(model, x=X):
    return opgraft.onnxruntime.session(model).run(None, {model.inputs[0].name: x})[-1]


def op_types(model):
    return [node.op_type for node in model.nodes]


def test_a_model_describes_itself_and_round_trips(model, tmp_path):
    assert repr(model.outputs) == "[ValueInfo(name='y', dtype='float32', shape=(1, 2, 2))]"
    assert repr(model.nodes[0]) == "Node(op_type='Add', inputs=['x', 'two'], outputs=['shifted'])"
    assert model.metadata == {"author": "me"}
    model.save(tmp_path / "model.onnx")
    assert opgraft.Model.load(tmp_path / "model.onnx").to_bytes() == model.to_bytes()


def test_rename_leaves_copies_alone(model):
    copy, nodes = model.copy(), model.nodes
    assert model.rename({"x": "input"}).changes
    assert (model.inputs[0].name, copy.inputs[0].name, nodes[0].inputs[0]) == ("input", "x", "x")


def test_extract(model):
    model.extract(inputs=["sum"])
    assert op_types(model) == ["Reshape"]


def test_append_gives_attributes_their_onnx_kind(model):
    attributes = {"i": 1, "b": True, "f": 1.0, "n": np.float32(2), "s": "a", "is": (1, 2), "fs": [1, 2.5], "ss": ["a"]}
    attributes["t"] = np.arange(6, dtype=">i4").reshape(2, 3).T
    model.append("acme::Mystery", outputs=[opgraft.ValueInfo("z", "int32", ["n", None, 3])], attributes=attributes)
    assert [(value.name, value.dtype, value.shape[0], value.shape[2]) for value in model.outputs] == [
        ("z", "int32", "n", 3)
    ]
    written = {
        attribute.name: attribute for attribute in onnx.load_from_string(model.to_bytes()).graph.node[-1].attribute
    }
    kinds = [onnx.AttributeProto.AttributeType.Name(written[name].type) for name in attributes]
    assert kinds == ["INT", "INT", "FLOAT", "FLOAT", "STRING", "INTS", "FLOATS", "STRINGS", "TENSOR"]
    np.testing.assert_array_equal(onnx.numpy_helper.to_array(written["t"].t), attributes["t"])


def test_append_a_built_in_operator(model):
    model.append("Test_Add_TRT", inputs=["x", "x"], outputs=["z"], attributes={"alpha": 1}, keep_outputs=True)
    np.testing.assert_array_equal(run(model), 2 * X + 1)


def test_retarget():
    model = parse("m (float[1, 4] x) => (float[1, 4] y) { y = TRT.Old<bias = 3.0, junk = 1>(x, x) }")
    model.retarget("Old", "Test_Add_TRT", rename_attributes={"bias": "alpha"}, drop_attributes=["junk"])
    np.testing.assert_array_equal(run(model), 2 * X + 3)


@pytest.mark.parametrize(("batch", "axis"), [(3, 3), ("dynamic", "batch")])
def test_set_batch(model, batch, axis):
    model.set_batch(batch)
    assert model.inputs[0].shape == (axis, 4)
    assert run(model, X.repeat(3, axis=0)).shape == (3, 2, 2)


def test_to_fp16(model):
    model.to_fp16(convert_io=True)
    np.testing.assert_array_equal(
        run(model, X.astype(np.float16)).ravel(), (2 * X + 2).astype(np.float16).ravel(), strict=True
    )


@pytest.mark.parametrize("by", ["boundary", "text", "file"])
def test_collapse(model, by, tmp_path):
    expected = run(model)
    (tmp_path / "pattern.txt").write_text(PATTERN)
    if by == "boundary":
        model.collapse("Test_Add_TRT", inputs=["x", "x"], outputs=["sum"], lift={"alpha": "two"})
    else:
        model.collapse(
            "Test_Add_TRT", pattern=PATTERN if by == "text" else tmp_path / "pattern.txt", lift={"alpha": "k"}
        )
    assert op_types(model) == ["Test_Add_TRT", "Reshape"]
    np.testing.assert_array_equal(run(model), expected)


def test_migrate():
    model = parse("""m (float[1, 9, 1, 4] boxes, float[1, 9, 2] scores) => (int32[1, 1] n) {
        n, b, s, c = BatchedNMSDynamic_TRT<shareLocation = 1, backgroundLabelId = -1, numClasses = 2, topK = 9,
                                           keepTopK = 5, scoreThreshold = 0.2, iouThreshold = 0.5>(boxes, scores)
    }""")
    assert model.migrate().changes
    assert model.nodes[0].domain == "opgraft"


def test_a_refused_edit_changes_nothing(model):
    before = model.to_bytes()
    with pytest.raises(opgraft.Error, match="absent"):
        model.rename({"absent": "a"})
    with pytest.raises(TypeError, match="alpha"):
        model.append("Test_Add_TRT", outputs=["z"], attributes={"alpha": object()})
    with pytest.raises(TypeError):
        model.extract(outputs="sum")
    with pytest.raises(ValueError, match="dynamic"):
        model.set_batch(0)
    assert model.to_bytes() == before
