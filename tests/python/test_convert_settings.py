"""A setting takes effect, survives and is shown, or it is refused."""

import json

import numpy as np
import onnx
import opgraft
import pytest
from converted import assert_same_rows, convert, detect, info, postprocess
from detections import detect_json
from support import BUILD, DEMO, cli, refusal
from toy_detectors import AnchorToy, DistanceToy, export, pictures, truth

CFG, SCENE = DEMO / "shapes.cfg", DEMO / "scene.png"


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out.onnx"


def thresholds(model):
    return json.loads(cli("inspect", model, "--json").stdout)["detector"]["thresholds"]


def output_names(model):
    return [output.name for output in onnx.load(model).graph.output]


@pytest.mark.parametrize(
    ("flags", "advice"),
    [
        (
            ["--mean", "0.485,0.456,0.406", "--std", "0.229,0.224,0.225"],
            "--mean 123.675,116.28,103.53 --std 58.395,57.12,57.375",
        ),
        (["--std", "0.5"], "--std 127.5"),
        (["--mean", "0.5"], "--mean 127.5"),
    ],
)
def test_a_normalisation_for_pixels_up_to_1_is_refused(flags, advice, out):
    assert refusal("convert", CFG, "-o", out, *flags).endswith(f"give {advice}")
    assert refusal("detect", CFG, SCENE, *flags).endswith(f"give {advice}")


@pytest.mark.parametrize("flags", [["--std", "1"], ["--mean", "0"], ["--mean", "0.5", "--std", "1"]])
def test_small_values_that_can_be_meant_pass(flags, out):
    assert info(convert(CFG, out, *flags))["preprocessing"]["mean" if "--mean" in flags else "deviation"][0] <= 1


def test_a_darknet_setting_is_refused_for_other_models(out):
    assert "--bn-epsilon" in refusal("detect", convert(CFG, out), SCENE, "--bn-epsilon", "1e-3")


def test_letter_case_and_the_encoding_of_comments_change_nothing_in_a_cfg(tmp_path):
    files = ["--weights", DEMO / "shapes.weights", "--names", DEMO / "shapes.names"]
    (cfg := tmp_path / "loud.cfg").write_bytes("# 训练\n".encode("gbk") + CFG.read_bytes().upper())
    assert detect_json(cfg, [SCENE], *files) == detect_json(CFG, [SCENE])
    cfg.write_bytes(CFG.read_bytes().replace(b"=leaky", b"=leakey", 1))
    assert "no activation `leakey`" in refusal("detect", cfg, SCENE, *files)
    cfg.write_bytes(b"[net]\nwidth\xa0=32\n")
    assert "line 2 is not UTF-8" in refusal("detect", cfg, SCENE, *files)


@pytest.mark.parametrize("form", ["fused", "batched", "efficient", "onnx"])
def test_inspect_shows_the_thresholds(form, out):
    convert(CFG, out, "--nms", form, "--score", "0.37", "--iou", "0.61", "--max-det", "9")
    assert thresholds(out) == info(out)["thresholds"] == {"score": 0.37, "iou": 0.61, "max_detections": 9}
    assert "score 0.37, IoU 0.61, at most 9 " in cli("inspect", out).stdout
    convert(CFG, out, "--nms", form, "--class-score", "1=0.1", "--classes", "1,2")
    assert thresholds(out).items() >= {"score": 0.25, "class_scores": {"1": 0.1}, "classes": [1, 2]}.items()


def test_inspect_shows_a_threshold_that_an_edit_changed(out, tmp_path):
    edit = ["--from", "Detect", "--to", "Detect", "--attr", "score_threshold=0.7"]
    cli("graph", "retarget", convert(CFG, tmp_path / "first.onnx"), "-o", out, *edit)
    assert thresholds(out)["score"] == 0.7


def test_converting_again_keeps_the_names_of_outputs(out, tmp_path):
    renamed = tmp_path / "renamed.onnx"
    renames = ["boxes=det_boxes", "indices=rows", "scores=classes", "classes=scores"]
    cli("graph", "rename", convert(CFG, out), "-o", renamed, *renames)
    assert output_names(convert(renamed, out, "--score", "0.5")) == output_names(renamed)
    assert detect_json(out, [SCENE]) == detect_json(CFG, [SCENE], "--score", "0.5")
    assert output_names(convert(renamed, out, "--nms", "efficient")) == ["num_dets", "det_boxes", "classes", "scores"]
    assert output_names(convert(renamed, out, "--outputs", "batched"))[1] == "nmsed_boxes"


@pytest.mark.parametrize("form", ["nms", "flat_nms"])
@pytest.mark.parametrize("masked", [False, True])
def test_thresholds_reach_an_exports_own_nms(form, masked, out, tmp_path):
    toy = DistanceToy(form, least_score=0.8, masked=masked)
    model = export(toy, tmp_path / "toy.onnx", {"task": "detect", "names": "['a', 'b', 'c']"})
    (boxes,), (scores,) = truth(toy, pictures(1))
    assert len(postprocess(boxes, scores, 0.8)) < len(postprocess(boxes, scores, 0.5))
    as_exported = convert(model, tmp_path / "first.onnx")
    assert thresholds(as_exported).items() >= {"score": 0.8, "iou": 0.45}.items()
    for source, flags, expect in [
        (model, [], {"score": 0.8}),
        (model, ["--score", "0.5"], {"score": 0.5}),
        (model, ["--class-score", "b=0.3"], {"score": [0.8, 0.3, 0.8]}),
        (as_exported, ["--score", "0.25", "--iou", "0.1"], {"iou": 0.1}),
    ]:
        assert_same_rows(detect(convert(source, out, *flags), pictures(1))[0], postprocess(boxes, scores, **expect))
    assert "--agnostic" in refusal("convert", model, "-o", out, "--agnostic")


@pytest.mark.parametrize("toy", [DistanceToy(), AnchorToy()], ids=["v8", "v5"])
def test_a_model_with_a_users_operator_converts(toy, out, tmp_path):
    plain = export(toy, tmp_path / "plain.onnx")
    model = onnx.load(plain)
    for node in model.graph.node:
        node.input[:] = ["same" if name == "images" else name for name in node.input]
    # 1 * images + 0
    model.graph.node.insert(
        0, onnx.helper.make_node("Affine", ["images", "zeros"], ["same"], domain="sample", gain=1.0)
    )
    model.graph.initializer.append(onnx.numpy_helper.from_array(np.zeros_like(pictures(1)), "zeros"))
    model.opset_import.append(onnx.helper.make_opsetid("sample", 1))
    onnx.save(model, grafted := tmp_path / "grafted.onnx")

    library = BUILD / "tests/libsample_ops.so"
    for flags in [], ["--keep-decode"], ["--nms", "onnx"]:
        expected = detect_json(plain, [SCENE], *flags)
        assert expected[0] and detect_json(grafted, [SCENE], "--plugin", library, *flags) == expected
        assert detect_json(convert(grafted, out, "--plugin", library, *flags), [SCENE], "--plugin", library) == expected
    assert opgraft.convert(grafted, plugins=[library], fp16=True).outputs[1].shape == (1, 300, 4)
    assert opgraft.Detector(grafted, plugins=[library])(SCENE) == opgraft.Detector(plain)(SCENE)
