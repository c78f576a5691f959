"""No command or call loses a file, and each can be run twice."""

import json
import shutil

import numpy as np
import onnx
import opgraft
import pytest
from PIL import Image
from support import DEMO, cli, refusal
from surgery import parse, run, saved

MODEL = DEMO / "shapes.cfg"
SCENE = DEMO / "scene.png"


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def adding(value, path):
    """A model that adds `value`, which is in an external file."""
    model = parse("g (float[4] x) => (float[4] y) { y = Add(x, w) }", w=np.full(4, value, np.float32))
    return saved(model, path, save_as_external_data=True, location=path.name + ".data", size_threshold=0)


def added_by(path):
    opgraft.Model.load(path)
    return run(path, x=np.zeros(4, np.float32))[0][0]


WRITERS = {
    "detect": lambda folder: ["detect", MODEL, SCENE, "--json"],
    "convert": lambda folder: ["convert", MODEL, "-o"],
    "graph": lambda folder: ["graph", "rename", folder / "m.onnx", "y=z", "-o"],
    "build": lambda folder: ["build", folder / "m.onnx", "-o"],
}


@pytest.mark.parametrize("command", WRITERS)
@pytest.mark.parametrize("victim", ["photo.png", "notes", "link.onnx", "link.json", "link.engine", "m.onnx.data"])
def test_a_file_of_another_kind_is_kept(tmp_path, command, victim):
    adding(1, tmp_path / "m.onnx")
    shutil.copy(SCENE, tmp_path / "photo.png")
    (tmp_path / "notes").write_text("mine")
    if victim.startswith("link"):
        (tmp_path / victim).symlink_to("photo.png")
    before = contents(tmp_path)
    assert victim in refusal(*WRITERS[command](tmp_path), tmp_path / victim)
    assert contents(tmp_path) == before


@pytest.mark.parametrize("text", ['{\n  "annotations": []}', '\ufeff[{"bbox": [1, 2, 3, 4]}]', '["dog"]'])
def test_a_report_does_not_replace_other_json(tmp_path, text):
    (labels := tmp_path / "_annotations.json").write_text(text, encoding="utf-8")
    assert "is not a JSON report" in refusal("detect", MODEL, "--json", labels, SCENE)
    assert labels.read_text(encoding="utf-8") == text


@pytest.mark.parametrize("command", ["detect", "convert", "graph"])
def test_a_command_runs_twice_through_a_link_and_keeps_the_mode(tmp_path, command):
    adding(1, tmp_path / "m.onnx")
    target, link = tmp_path / "store/result", tmp_path / "link"
    target.parent.mkdir()
    target.touch(0o600)
    link.symlink_to("store/result")
    cli(*WRITERS[command](tmp_path), link)
    first = contents(tmp_path)
    cli(*WRITERS[command](tmp_path), link)
    assert contents(tmp_path) == first
    assert link.is_symlink() and first[target]
    assert {path.stat().st_mode & 0o777 for path in target.parent.iterdir()} == {0o600}
    if command == "graph":
        assert added_by(link) == added_by(target) == 1


def test_the_python_api_follows_the_same_rule(tmp_path):
    photo = shutil.copy(SCENE, tmp_path)
    with pytest.raises(opgraft.Error, match="is not an ONNX model"):
        opgraft.convert(MODEL).save(photo)
    assert (tmp_path / SCENE.name).read_bytes() == SCENE.read_bytes()


@pytest.mark.parametrize("name", ["1.jpg", "1.png"])
def test_only_drawings_are_drawn_over(tmp_path, name):
    for folder in "ab":
        (tmp_path / folder).mkdir()
        Image.open(SCENE).save(tmp_path / folder / name)
    before = contents(tmp_path)
    assert "is not a drawing by opgraft" in refusal("detect", MODEL, tmp_path / "a" / name, "--draw", tmp_path / "b")
    assert contents(tmp_path) == before

    results = [cli("detect", MODEL, tmp_path, "--draw", tmp_path / "drawn", "--json", "-").stdout for _ in range(2)]
    assert results[0] == results[1] and len(json.loads(results[0])) == 2
    assert set(contents(tmp_path)) == {*before, tmp_path / "drawn/a" / name, tmp_path / "drawn/b" / name}


@pytest.mark.parametrize("shape", [(), (4,), (2, 4)])
def test_run_replaces_only_its_own_arrays(tmp_path, shape):
    axes = str(list(shape)) if shape else ""
    model = saved(parse(f"g (float{axes} x) => (float{axes} y) {{ y = Neg(x) }}"), tmp_path / "m.onnx")
    np.save(tmp_path / "x.npy", np.ones(shape, np.float32))
    command = ["run", model, "--input", f"x={tmp_path / 'x.npy'}", "--output", tmp_path]
    cli(*command)
    cli(*command)
    np.testing.assert_array_equal(np.load(tmp_path / "y.npy"), -np.ones(shape, np.float32), strict=True)
    np.save(tmp_path / "y.npy", np.full(shape, 7))
    assert "is not an array that opgraft wrote" in refusal(*command)
    assert (np.load(tmp_path / "y.npy") == 7).all()


@pytest.mark.parametrize("keep", [shutil.move, shutil.copy, lambda old, new: new.hardlink_to(old)])
def test_another_models_weights_are_kept(tmp_path, keep):
    output, source = adding(1, tmp_path / "a.onnx"), adding(2, tmp_path / "b.onnx")
    keep(output, tmp_path / "a.backup")
    for _ in range(3):
        cli("graph", "rename", source, "-o", output, "y=z")
    shutil.move(tmp_path / "a.backup", tmp_path / "old.onnx")
    assert [added_by(path) for path in (tmp_path / "old.onnx", output, source)] == [1, 2, 2]
    assert sorted(path.name for path in tmp_path.glob("*.data")) == ["a.onnx.1.data", "a.onnx.data", "b.onnx.data"]


def test_weights_named_like_a_model_are_kept(tmp_path):
    model = onnx.load(adding(1, tmp_path / "a.onnx"))
    saved(model, tmp_path / "b.onnx", save_as_external_data=True, location="w.onnx", size_threshold=0)
    assert "is not an ONNX model" in refusal("convert", MODEL, "-o", tmp_path / "w.onnx")
    assert added_by(tmp_path / "b.onnx") == 1


def test_saving_in_place_leaves_no_stale_weights(tmp_path):
    path = adding(3, tmp_path / "a.onnx")
    for _ in range(3):
        opgraft.Model.load(path).save(path)
    assert added_by(path) == 3
    assert len(contents(tmp_path)) == 2
