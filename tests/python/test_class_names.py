"""Class names are read as people have them, or refused with the line at fault."""

import json

import pytest
from converted import convert, info
from support import cli, refusal
from toy_detectors import AnchorToy, DistanceToy, export

NAMES = ["no", "#1 bolt", "café: 猫"]


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return export(AnchorToy(), tmp_path_factory.mktemp("toy") / "toy.onnx")


READ = {
    "lines.txt": "# parts\nno\n#1 bolt\ncafé: 猫\n",
    "list.yaml": "train: images/train\nnc: 3\nnames: [no, '#1 bolt', \"caf\\xe9: 猫\"]",
    "map.YML": "\ufeffpath: C:\\data\r\nnames:\r\n  2: 'café: 猫'\r\n  0: no  # first\r\n  '1': '#1 bolt'\r\n",
    "yaml.txt": "names:\n- no\n- '#1 bolt'\n- 'café: 猫'\n",
    "bare.json": '["no", "#1 bolt", "caf\\u00e9: 猫"]',
}


@pytest.mark.parametrize("name", READ)
def test_each_form_gives_the_same_names(name, model, tmp_path):
    (tmp_path / name).write_bytes(READ[name].encode())
    assert info(convert(model, tmp_path / "out.onnx", "--names", tmp_path / name))["names"] == NAMES


def test_json_may_escape_any_character(model, tmp_path):
    names = ["\U00020bb7", "\ud55c\uae00 \U0001f415", "\\ud83d\\udc15"]
    (tmp_path / "names.json").write_text(json.dumps(names))
    assert info(convert(model, tmp_path / "out.onnx", "--names", tmp_path / "names.json"))["names"] == names


REFUSED = {
    "gbk.txt": ("a\n螺栓\nc\n".encode("gbk"), "line 2 is not UTF-8"),
    "latin.yaml": ("names:\n- a\n- b\n- café\n".encode("latin-1"), "line 4 is not UTF-8"),
    "unmarked.txt": ("a\nb\nc\n".encode("utf-16-le"), "line 1 is not UTF-8"),
    "comment.txt": (b"a\n#bolt\nc\n", "line 2 '#bolt'"),
    "nameless.yaml": (b"path: x\ntrain: images/train\nval: images/val\n", "no `names:`"),
    "gap.yaml": (b"names:\n  0: a\n  1: b\n  3: c\n", "line 4 has the class '3'"),
    "twice.yaml": (b"names:\n  0: a\n  1: b\n  1: c\n", "line 4 has the class '1'"),
    "hash.yaml": (b"names:\n- a\n- #1 bolt\n- c\n", "line 3 must give one name"),
    "count.yaml": (b"nc: 4\nnames: [a, b, c]\n", "`nc: 4`"),
    "broken.yaml": (b"nc: 3\nnames: [a, b, c}\n", "line 2 is not YAML"),
    "deep.yaml": (b"[" * 100_000, "nested"),
    "obj.data": (b"classes = 3\ntrain = train.txt\nnames = obj.names\n", ".data file"),
}


@pytest.mark.parametrize("name", REFUSED)
def test_a_doubtful_file_is_refused(name, model, tmp_path):
    content, cause = REFUSED[name]
    (tmp_path / name).write_bytes(content)
    assert cause in refusal("convert", model, "-o", tmp_path / "out.onnx", "--names", tmp_path / name)


def test_a_short_list_is_refused_where_only_the_metadata_counts_the_classes(tmp_path):
    model = export(DistanceToy("nms"), tmp_path / "toy.onnx", {"task": "detect", "names": "['a', 'b', 'c']"})
    (tmp_path / "two.txt").write_text("a\nc\n")
    assert "3 classes" in refusal("convert", model, "-o", tmp_path / "out.onnx", "--names", tmp_path / "two.txt")


def test_a_file_that_differs_from_coco_must_be_chosen(tmp_path):
    model, out, beside = (
        export(AnchorToy(classes=80), tmp_path / "toy.onnx"),
        tmp_path / "out.onnx",
        tmp_path / "x.names",
    )
    coco = info(convert(model, out))["names"]
    darknets = [name.replace("motorcycle", "motorbike").replace("dining table", "diningtable") for name in coco]
    beside.write_text("\n".join(darknets))
    assert info(convert(model, out))["names"] == darknets

    own = [f"part {number}" for number in range(80)]
    beside.write_text("\n".join(own))
    assert "--names coco" in refusal("convert", model, "-o", out)
    assert info(convert(model, out, "--names", "coco"))["names"] == coco
    assert info(convert(model, out, "--names", beside))["names"] == own
    beside.write_bytes("\n".join(["é", *own[1:]]).encode("latin-1"))
    assert "line 1 is not UTF-8" in refusal("convert", model, "-o", out)
    model.with_suffix(".names").write_text("\n".join(own))
    assert "toy.names" in cli("convert", model, "-o", out).stderr
