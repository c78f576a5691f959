"""opgraft.build, Engine, inspect and check."""

import json
import pickle
import types
import typing
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import onnx
import opgraft
import pytest
from support import BUILD, DEMO, OPS_LIBRARY, cli

FOLDED = """<ir_version: 8, opset_import: ["": 17]>
    g (float[N,6] x, int64[2] size) => (float[?,?] y, bool[N,6] up) {
        a = Tanh(x)  y = Reshape(a, size)  up = Greater(x, a) }"""


@pytest.fixture
def model(tmp_path):
    onnx.save(onnx.parser.parse_model(FOLDED), tmp_path / "model.onnx")
    return tmp_path / "model.onnx"


def again(value):
    return pickle.loads(pickle.dumps(value))


def fits(value, annotation):
    origin, arguments = typing.get_origin(annotation), typing.get_args(annotation)
    if typing.is_typeddict(annotation):
        fields = typing.get_type_hints(annotation)
        keys_fit = annotation.__required_keys__ <= value.keys() <= fields.keys()
        return keys_fit and all(fits(item, fields[key]) for key, item in value.items())
    if origin in (types.UnionType, typing.Union):
        return any(fits(value, argument) for argument in arguments)
    if origin is typing.Literal:
        return value in arguments
    if origin in (list, dict):
        return type(value) is origin and all(
            fits(item, arguments[-1]) for item in (value.values() if origin is dict else value)
        )
    return annotation is typing.Any or type(value) is annotation


def test_inspect_gives_the_commands_json_in_the_declared_types(model):
    unknown = model.with_name("unknown.onnx")
    onnx.save(onnx.parser.parse_model(FOLDED.replace("Tanh", "acme.Odd").replace("17]", '17, "acme": 1]')), unknown)
    for file, tensorrt, declared in [
        (DEMO / "shapes.cfg", None, opgraft.ModelFacts),
        (unknown, "8.5", opgraft.ModelFacts),
        (OPS_LIBRARY, None, opgraft.LibraryFacts),
    ]:
        assert fits(opgraft.inspect(file, tensorrt=tensorrt), declared), file
    assert opgraft.inspect(model, tensorrt="10.3") == json.loads(
        cli("inspect", model, "--tensorrt", "10.3", "--json").stdout
    )
    assert "`plugins`" in opgraft.inspect(unknown, tensorrt="8.5")["nodes"][0]["next_step"]
    with pytest.raises(opgraft.Error, match="absent"):
        opgraft.inspect("absent.onnx")


def test_check_passes_a_good_plugin():
    example = {"inputs": ["B,4", "B,4"], "ranges": ["B=1..3"], "attributes": ["alpha=2"]}
    report = opgraft.check(OPS_LIBRARY, names=["TestAdd"], only=["round-trip"], tensorrt=11, trace=True, **example)
    (subject,) = (subject for subject in report.subjects if subject.plugin)
    assert (subject.plugin, subject.interface, subject.tensorrt) == ("Test_Add_TRT", "V3", 11)
    assert "alpha=2" in subject.example and "B=1..3" in subject.example and subject.trace
    assert [(result.check, result.outcome, result.finding) for result in subject.results] == [
        ("round-trip", "passed", None)
    ]
    assert str(report).endswith(f"{report.passed} passed, 0 failed, {report.skipped} skipped\n")
    with pytest.raises(ValueError, match="time_limit"):
        opgraft.check(OPS_LIBRARY, time_limit=0)
    with pytest.raises(opgraft.Error, match="Absent"):
        opgraft.check(OPS_LIBRARY, names=["Absent"])


def test_check_reports_a_fault(monkeypatch):
    monkeypatch.setenv("PLUGIN_FAULT", "size_too_small")
    monkeypatch.setenv("PLUGIN_INTERFACE", "V2")
    example = {"inputs": ["B,N"], "attributes": ["gain=2", "shift=3"]}
    report = opgraft.check(BUILD / "tests/libfaulty_plugin.so", only=["round-trip"], tensorrt=8, gpu=False, **example)
    (finding,) = (result.finding for subject in report.subjects for result in subject.results if result.finding)
    assert report.failed == 1 and "wrote 8 bytes into a buffer of 4" in finding.happened
    assert again(report) == report


def test_mistakes_in_building_are_told_before_tensorrt_starts(model, tmp_path):
    engine = tmp_path / "model.engine"
    with pytest.raises(TypeError, match="no option 'shape'"):
        opgraft.build(model, engine, shape=["x=1x6"])
    with pytest.raises(TypeError, match="shapes cannot be 'x=1x6'"):
        opgraft.build(model, engine, shapes="x=1x6")
    with pytest.raises(TypeError, match="no option 'compare'"):
        opgraft.compare(model, compare=False)
    with pytest.raises(opgraft.Error, match="NAME=MIN:OPT:MAX"):
        opgraft.build(model, engine, values=["size"])
    for given in model, opgraft.Model.load(model):
        with pytest.raises(opgraft.Error, match="both the engine and the timing cache"):
            opgraft.build(given, engine, timing_cache=engine)
    with pytest.raises(opgraft.Error):
        opgraft.build(opgraft.Model.load(model), model)
    assert onnx.load(model).graph.name == "g" and not engine.exists()
    with pytest.raises(opgraft.Error, match="absent"):
        opgraft.Engine("absent.engine")


@pytest.mark.gpu
def test_an_engine_is_built_inspected_and_run(model, tmp_path):
    path, options = tmp_path / "model.engine", {"shapes": ["x=1x6:2x6:3x6", "x=8x6"], "values": ["size=-1x2:-1x3:-1x6"]}
    report = opgraft.build(model, path, **options)
    assert report.outcome == "agrees" and str(again(report)) == str(report)
    assert fits(opgraft.inspect(path), opgraft.EngineFacts)

    engine = opgraft.Engine(path)
    assert repr(engine.inputs[0]) == "ValueInfo(name='x', dtype='float32', shape=(None, 6))"
    assert {output.name for output in engine.outputs} == {"y", "up"}
    assert [profile["x"].max for profile in again(engine.profiles)] == [[3, 6], [8, 6]]
    assert engine.value_ranges[0]["size"].opt == [-1, 3]

    def run(rows, engine=engine):
        x = np.random.default_rng(rows).uniform(0.5, 2, (rows, 6)).astype(np.float32) * np.float32([1, -1] * 3)
        outputs = engine.run({"x": np.asfortranarray(x), "size": [-1, 3]})
        np.testing.assert_allclose(outputs["y"], np.tanh(x).reshape(-1, 3), atol=1e-4)
        np.testing.assert_array_equal(outputs["up"], x > 0, strict=True)

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(run, [1, 8, 3, 3, 3, 8, 2]))
    with pytest.raises(opgraft.Error, match="'size' is missing"):
        engine.run({"x": np.zeros((1, 6), np.float32)})
    with pytest.raises(opgraft.Error, match="'x'"):
        run(5)

    assert opgraft.build(opgraft.Model.load(model), path, compare=False, **options) is None
    run(2, opgraft.Engine(path.read_bytes()))
