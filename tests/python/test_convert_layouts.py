"""Other exporters' outputs are read by what the graph computes, or refused with advice that works."""

import numpy as np
import onnx
import onnx.parser
import opgraft
import pytest
import torch
from converted import assert_same_rows, convert, detect, info, postprocess
from exported_toys import (  # noqa: F401
    FORMS,
    PREPARED,
    SIZE,
    Exported,
    Heads,
    assert_finds_its_objects,
    best_class,
    converted_fixture,
    corner_and_size,
    refused_fixture,
)
from onnx import helper, numpy_helper
from support import DEMO, cli, refusal
from toy_detectors import (
    HEIGHT,
    OWN_ANCHORS,
    STRIDES,
    WIDTH,
    YOLOV5_ANCHORS,
    AnchorToy,
    DetrToy,
    DistanceToy,
    Nms,
    Toy,
    YoloxToy,
    cells,
    corners,
    export,
    pictures,
    truth,
)


def suppressed(boxes, scores):
    """The image, box, score and class of each survivor."""
    image, label, row = Nms.apply(boxes, scores.transpose(1, 2), 0.25).unbind(1)
    return image[:, None].float(), boxes[0, row], scores[0, row, label][:, None], label[:, None].float()


def flat(order, form=FORMS["corners"]):
    def after(boxes, scores):
        image, box, score, label = suppressed(boxes, scores)
        columns = {"i": image, "b": form(box), "s": score, "c": label}
        return torch.cat([columns[letter] for letter in order], 1)

    return after


def apart(boxes, scores):
    _, box, score, label = suppressed(boxes, scores)
    return label[:, 0].long(), box, score[:, 0]


def like_mmdeploy(boxes, scores):
    _, box, score, label = suppressed(boxes, scores)
    return torch.cat([box, score], 1)[None], label.T.long()


def like_tensorflow(boxes, scores):
    _, box, score, label = suppressed(boxes, scores)
    return FORMS["y_first_fractions"](box)[None], label.T, score.T, torch.ones_like(score).sum()[None]


@pytest.mark.parametrize("form", FORMS)
def test_boxes_apart_from_scores_are_read_in_any_form(form, converted):
    toy = DistanceToy(classes=4)  # So that the shapes do not say which is which.
    assert_finds_its_objects(converted(Exported(toy, lambda boxes, scores: (scores, FORMS[form](boxes)))), toy)


@pytest.mark.parametrize("joined", [True, False])
@pytest.mark.parametrize(
    ("toy", "family"), [(AnchorToy(), "yolov5"), (DistanceToy(classes=2), "yolov8"), (YoloxToy(decoded=True), "yolox")]
)
def test_a_best_class_before_nms_gets_an_nms(toy, family, joined, converted):
    model = converted(Exported(toy, lambda *both: torch.cat(best_class(*both), -1) if joined else best_class(*both)))
    assert info(model)["family"] == family
    assert_finds_its_objects(model, toy)


OWN_NMS = {
    "yolov7": flat("ibcs"),
    "yolo_nas": flat("ibsc"),
    "pinto": flat("icsb"),
    "paddle": flat("csb"),
    "plain": flat("bsc"),
    **{f"flat_{name}": flat("ibsc", form) for name, form in FORMS.items() if name != "corners"},
    "torchvision": apart,
    "mmdeploy": like_mmdeploy,
    "tensorflow": like_tensorflow,
}


@pytest.mark.parametrize("name", OWN_NMS)
def test_the_columns_after_an_exports_own_nms_are_found(name, converted):
    toy = DistanceToy()
    model = converted(Exported(toy, OWN_NMS[name]), *PREPARED)
    assert_finds_its_objects(model, toy, multi_label=True)
    opgraft.Model.load(model).lower("8.5")


def test_tensorflows_by_products_are_passed_over(converted):
    def outputs(boxes, scores):
        box, label, score, count = like_tensorflow(boxes, scores)
        return label + 1, box, label, score[..., None] * torch.ones(4), score, count, boxes / SIZE, scores

    names = [f"detection_{name}" for name in ("anchor_indices", "boxes", "classes", "multiclass_scores", "scores")]
    names += ["num_detections", "raw_detection_boxes", "raw_detection_scores"]
    toy = DistanceToy()
    assert_finds_its_objects(converted(Exported(toy, outputs), *PREPARED, outputs=names), toy, multi_label=True)


class TensorFlowSsd(Toy):
    def __init__(self, anchors, background):
        super().__init__([4 * anchors, (3 + background) * anchors], 3)
        self.anchors, self.background = anchors, background

    def forward(self, x):
        boxes, scores = [], []
        for (box, logits), stride in zip(self.convolve(x), STRIDES, strict=True):
            at = cells(box)[:, :, None] + 0.5
            sides = 1 + box.permute(0, 2, 3, 1).reshape(1, *box.shape[2:], self.anchors, 4).sigmoid()
            boxes.append((torch.cat([at - sides[..., :2], at + sides[..., 2:]], -1) * stride).reshape(1, -1, 4))
            scores.append(logits.permute(0, 2, 3, 1).reshape(1, -1, 3 + self.background).sigmoid())
        box, label, *rest = like_tensorflow(torch.cat(boxes, 1), torch.cat(scores, 1)[..., self.background :])
        return box, label + 1, *rest


@pytest.mark.parametrize(("anchors", "background"), [(2, 1), (2, 0), (1, 0)])
def test_tensorflows_classes_are_counted_from_one(anchors, background, converted, refused, tmp_path):
    toy = TensorFlowSsd(anchors, background)
    assert info(converted(toy, *PREPARED))["names"] == ["0", "1", "2", "3"]
    (names := tmp_path / "three.txt").write_text("a\nb\nc\n")
    assert "a line for 0" in refused(toy, *PREPARED, "--names", names)


def test_names_do_not_overrule_the_classes_that_a_ranking_shows(refused, tmp_path):
    (names := tmp_path / "five.txt").write_text("a\nb\nc\nd\ne\n")
    assert "5" in refused(DetrToy("ranked"), "--names", names)


def test_candidates_with_logits_get_one_class_each(converted, tmp_path):
    toy = DistanceToy()
    module = Exported(toy, lambda boxes, scores: torch.cat([boxes, scores.logit()], -1))
    (layout := tmp_path / "layout.json").write_text(
        '{"stage": "candidates", "outputs": ["[B, N, x1 y1 x2 y2 logits]"]}'
    )
    assert_finds_its_objects(converted(module, *PREPARED, "--layout", layout, "--keep-decode"), toy)


def test_paddle_without_its_nms_is_not_taken_for_yolo_nas(tmp_path):
    toy = DistanceToy()
    model = onnx.load(export(Exported(toy, lambda b, s: (b, s.transpose(1, 2))), tmp_path / "toy.onnx", outputs=["b"]))
    model.graph.input.append(helper.make_tensor_value_info("scale_factor", onnx.TensorProto.FLOAT, [1, 2]))
    model.graph.node.append(helper.make_node("Concat", ["scale_factor"] * 2, ["factors"], axis=1))
    model.graph.node.append(helper.make_node("Div", ["b", "factors"], ["scaled"]))
    model.graph.output[0].name = "scaled"
    onnx.save(model, original := tmp_path / "toy.onnx")
    assert "--fit and --std" in refusal("convert", original, "-o", tmp_path / "no.onnx")
    assert_finds_its_objects(convert(original, tmp_path / "out.onnx", *PREPARED), toy)


class NanoDet(torch.nn.Module):
    """A convolution for each grid gives 5 logits and then 8 bins for each side. The grids are rounded up."""

    def __init__(self, strides, origin):
        super().__init__()
        torch.manual_seed(0)
        self.strides, self.origin = strides, origin
        self.stems = torch.nn.ModuleList(torch.nn.Conv2d(3, 8, 3, stride, 1) for stride in strides)
        self.heads = torch.nn.ModuleList(torch.nn.Conv2d(8, 37, 1) for _ in strides)

    def convolve(self, x):
        return [head(2 * torch.tanh(4 * stem(x))) for stem, head in zip(self.stems, self.heads, strict=True)]

    def forward(self, x):
        parts = (plane.split([5, 32], 1) for plane in self.convolve(x))
        return torch.cat([torch.cat([c.sigmoid(), bins], 1).flatten(2) for c, bins in parts], 2).permute(0, 2, 1)

    def truth(self, x):
        rows = []
        for plane, stride in zip(self.convolve(x), self.strides, strict=True):
            values, at = plane.permute(0, 2, 3, 1), cells(plane) + self.origin
            sides = values[..., 5:].unflatten(-1, (4, 8)).softmax(-1) @ torch.arange(8.0)
            box = torch.cat([at - sides[..., :2], at + sides[..., 2:]], -1) * stride
            rows.append(torch.cat([box, values[..., :5].sigmoid()], -1).flatten(1, 2))
        return torch.cat(rows, 1).split([4, 5], -1)


def test_nanodet_is_decoded_from_where_its_cells_measure(converted, refused, tmp_path):
    plus = NanoDet((8, 16, 32, 64), origin=0)
    assert_finds_its_objects(model := converted(plus, opset=11), plus)
    assert (info(model)["family"], info(model)["preprocessing"]["bgr"]) == ("nanodet-plus", True)
    for family, origin in ("nanodet", 0.5), ("nanodet-plus", 0):
        toy = NanoDet((8, 16, 32), origin)
        assert "--family nanodet or nanodet-plus" in refused(toy)
        assert_finds_its_objects(converted(toy, "--family", family), toy)
    (layout := tmp_path / "layout.json").write_text('{"stage": "candidates", "outputs": ["[B, N, classes bins]"]}')
    toy = NanoDet((8, 16), origin=0.5)
    assert_finds_its_objects(converted(toy, "--layout", layout, *PREPARED), toy)


def test_paddles_scale_factor_is_held_at_one_and_its_list_at_one_image(tmp_path):
    toy = DistanceToy()
    model = onnx.load(export(Exported(toy, flat("csb")), tmp_path / "toy.onnx", outputs=["rows"], dynamic=True))
    model.graph.input.append(helper.make_tensor_value_info("scale_factor", onnx.TensorProto.FLOAT, ["batch", 2]))
    model.graph.node.append(helper.make_node("Concat", ["scale_factor"] * 3, ["factors"], axis=1))
    model.graph.node.append(helper.make_node("Div", ["rows", "factors"], ["scaled"]))
    model.graph.output[0].name = "scaled"
    onnx.save(model, original := tmp_path / "toy.onnx")
    flags = [*PREPARED, "--size", f"{WIDTH}x{HEIGHT}"]
    assert_finds_its_objects(result := convert(original, tmp_path / "out.onnx", *flags), toy, multi_label=True)
    assert onnx.load(result).graph.input[0].type.tensor_type.shape.dim[0].dim_value == 1
    assert "batch of 1" in refusal("convert", original, "-o", tmp_path / "no.onnx", *flags, "--batch", 2)
    assert "batch of 1" in refusal("convert", result, "-o", tmp_path / "no.onnx", "--batch", 2)


def test_an_exporter_of_many_families_needs_the_preprocessing_unless_the_heads_show_it(refused, converted):
    assert "--fit and --std" in refused(Exported(DistanceToy(), like_mmdeploy))
    assert info(converted(Exported(YoloxToy(decoded=True), flat("icsb"))))["family"] == "yolox"


def test_a_corner_and_a_size_are_not_taken_for_a_centre(refused):
    assert "its boxes are not in pixels" in refused(Exported(DistanceToy(bins=8), lambda b, s: (corner_and_size(b), s)))


@pytest.mark.parametrize("toy", [AnchorToy(classes=1), AnchorToy("raw", classes=1)], ids=["decoded", "raw"])
@pytest.mark.parametrize("flags", [[], ["--keep-decode"]])
def test_yolov7_scores_one_class_by_its_objectness(toy, flags, converted):
    anchors = ["--anchors", ",".join(map(str, OWN_ANCHORS))] if toy.form == "raw" else []
    model = converted(toy, "--family", "yolov7", *anchors, *flags)
    rows = AnchorToy(classes=1)(torch.from_numpy(pictures(1)))[0].detach()
    assert_same_rows(detect(model, pictures(1))[0], postprocess(corners(rows).numpy(), rows[:, 4:5].numpy()))


def test_an_nms_in_a_branch_takes_the_thresholds(tmp_path):
    toy = DistanceToy()
    model = onnx.load(export(Exported(toy, apart), original := tmp_path / "toy.onnx"))
    (nms,) = (node for node in model.graph.node if node.op_type == "NonMaxSuppression")

    def branch(name):
        kept = helper.make_tensor_value_info(name, onnx.TensorProto.INT64, [None, 3])
        inputs = [*nms.input[:3], f"{name}_iou", *nms.input[4:]]
        nodes = [
            helper.make_node("Identity", nms.input[3:4], inputs[3:4]),
            helper.make_node(nms.op_type, inputs, [name]),
        ]
        return helper.make_graph(nodes, name, [], [kept])

    model.graph.initializer.append(numpy_helper.from_array(np.array(True), "any"))
    nms.CopyFrom(helper.make_node("If", ["any"], nms.output, then_branch=branch("yes"), else_branch=branch("no")))
    onnx.save(model, original)
    for flags, expect in ([], {}), (["--score", "0.1", "--iou", "0.2"], {"score": 0.1, "iou": 0.2}):
        result = convert(original, tmp_path / "out.onnx", *PREPARED, *flags)
        assert_finds_its_objects(result, toy, multi_label=True, **expect)
        with pytest.raises(opgraft.Error, match="NMS of its own"):
            opgraft.Detector(result)(DEMO / "scene.png", iou=0.9)


@pytest.mark.parametrize(
    ("toy", "outputs"),
    [
        (DistanceToy(bins=16, classes=8), lambda box, logits: [torch.cat([box, logits], 1)]),  # Or 3 anchors of 24.
        (DistanceToy(bins=16), lambda box, logits: [box, logits.sigmoid(), logits.sigmoid().sum(1, keepdim=True)]),
        (YoloxToy(), lambda box, present, logits: [torch.cat([box, present.sigmoid(), logits.sigmoid()], 1)]),
    ],
    ids=["yolov8", "rknn", "yolox"],
)
def test_raw_heads_without_anchors_need_no_flag(toy, outputs, converted):
    assert_finds_its_objects(converted(Heads(toy, outputs)), toy)


def test_published_anchors_are_not_guessed_for_other_classes(refused, converted):
    toy = AnchorToy("lite", YOLOV5_ANCHORS)
    assert "--family yolov5-lite" in refused(toy)
    assert_finds_its_objects(converted(toy, "--family", "yolov5-lite"), toy)


def test_eighty_classes_get_cocos_anchors_only_if_people_lead(refused, converted, tmp_path):
    toy = AnchorToy("lite", YOLOV5_ANCHORS, classes=80)
    assert "--family yolov5-lite" in refused(toy)
    for (head,) in toy.heads:
        head.bias.data[5::85] += 4
    assert_finds_its_objects(converted(toy), toy)
    (tmp_path / "own.names").write_text("".join(f"part {number}\n" for number in range(80)))
    assert "--anchors" in refused(toy, "--names", tmp_path / "own.names")


def ranked_as(form):
    return DistanceToy("ranked", after=lambda rows: torch.cat([form(rows[..., :4]), rows[..., 4:]], -1))


@pytest.mark.parametrize("form", FORMS)
def test_ranked_boxes_are_read_in_any_form(form, converted):
    model = converted(toy := ranked_as(FORMS[form]), "--keep-decode")
    assert_finds_its_objects(model, toy, iou=1, multi_label=True, keep=50)


def test_a_corner_and_a_size_are_refused_until_a_layout_says_so(refused, converted, tmp_path):
    toy = ranked_as(corner_and_size)
    assert "--layout says" in refused(toy)
    (layout := tmp_path / "layout.json").write_text('{"stage": "ranked", "outputs": ["[B, N, x1 y1 w h score class]"]}')
    assert_finds_its_objects(converted(toy, *PREPARED, "--layout", layout), toy, iou=1, multi_label=True, keep=50)


@pytest.mark.parametrize("form", [FORMS["y_first"], corner_and_size])
def test_a_detr_with_other_boxes_than_its_exporters_is_refused(form, refused):
    class Changed(DetrToy):
        def forward(self, x, sizes):
            labels, boxes, scores = super().forward(x, sizes)
            return labels, form(boxes), scores

    assert "--layout says" in refused(Changed("original"), outputs=["labels", "boxes", "scores"])


def test_a_height_before_the_width_is_refused_until_a_layout_says_so(refused, converted, tmp_path):
    toy = DistanceToy(after=lambda rows: rows[:, [0, 1, 3, 2, 4, 5, 6]])
    assert "cx cy h w" in refused(toy)
    (layout := tmp_path / "layout.json").write_text('{"stage": "candidates", "outputs": ["[B, cx cy h w classes, N]"]}')
    assert_finds_its_objects(converted(toy, *PREPARED, "--layout", layout), toy)


def test_an_objectness_that_repeats_the_best_score_is_not_a_factor(converted):
    def like_yolov5(boxes, scores):
        return torch.cat([FORMS["centres"](boxes), scores.amax(-1, keepdim=True), scores], -1)

    toy = DistanceToy()
    assert_finds_its_objects(converted(Exported(toy, like_yolov5)), toy)


def test_a_best_score_after_the_classes_does_not_shift_them(refused):
    def score_last(boxes, scores):
        return torch.cat([FORMS["centres"](boxes), scores, scores.amax(-1, keepdim=True)], -1)

    assert "no objectness" in refused(Exported(DistanceToy(), score_last))


def test_a_class_is_not_taken_for_the_image(refused):
    assert "--layout says" in refused(Exported(DistanceToy(), flat("cisb")), *PREPARED)


def test_boxes_with_an_axis_for_their_classes_are_read(converted):
    toy = DistanceToy()
    assert_finds_its_objects(converted(Exported(toy, lambda boxes, scores: (boxes[:, :, None], scores))), toy)


@pytest.mark.parametrize("unit", [1, SIZE], ids=["fractions", "pixels"])
def test_a_detr_that_gives_corners_in_one_output_is_still_a_detr(unit, converted):
    class Cornered(DetrToy):
        def queries(self, x):
            boxes, logits = super().queries(x)
            return boxes * 0.2 + torch.tensor([0.7, 0.1, 0, 0]), logits

        def forward(self, x):
            rows = super().forward(x)
            return torch.cat([corners(rows) * unit, rows[..., 4:]], -1)

    model = converted(toy := Cornered("ranked"))
    assert (info(model)["family"], info(model)["preprocessing"]["fit"]) == ("rtdetr", "stretch")
    assert_finds_its_objects(model, toy, iou=1, multi_label=True, keep=60)


def test_heads_are_found_behind_a_reshape_whose_rank_onnx_forgets(converted):
    toy = DistanceToy()

    def flattened_and_back(x):
        rows = x.flatten(2)
        return rows.reshape(x.shape[0], 3, rows.shape[2] // x.shape[3], x.shape[3])

    module = Exported(toy, lambda b, s: torch.cat([FORMS["centres"](b), s], -1).transpose(1, 2), flattened_and_back)
    assert_finds_its_objects(converted(module, "--size", f"{WIDTH}x{HEIGHT}", opset=12, dynamic=True), toy)


def test_options_that_an_exports_own_list_defeats_get_a_warning(tmp_path):
    original = export(DistanceToy("nms"), tmp_path / "toy.onnx")
    said = cli("convert", original, "-o", tmp_path / "out.onnx", *PREPARED, "--max-det", 500, "--multi-label").stderr
    assert "lists 130 boxes at most" in said
    assert "--multi-label has no effect" in said


def test_a_last_logit_without_a_name_belongs_to_no_class(converted, tmp_path):
    toy = DetrToy("logits")
    (tmp_path / "two.txt").write_text("a\nb\n")
    model = converted(toy, "--names", tmp_path / "two.txt", outputs=["dets", "labels"])
    (boxes,), (scores,) = truth(toy, pictures(1))
    assert_same_rows(detect(model, pictures(1))[0], postprocess(boxes, scores[:, :2], iou=1, multi_label=True))


def test_sigmoid_or_softmax_is_asked_and_each_answer_works(refused, converted):
    toy, outputs = DetrToy("logits"), ["pred_boxes", "logits"]
    assert "--family rtdetr or detr" in refused(toy, outputs=outputs)
    assert_finds_its_objects(converted(toy, "--family", "rtdetr", outputs=outputs), toy, iou=1, multi_label=True)
    (boxes,), (scores,) = truth(toy, pictures(1))
    odds = scores / (1 - scores)
    expected = postprocess(boxes, (odds / odds.sum(1, keepdims=True))[:, :2], iou=1)
    assert_same_rows(detect(converted(toy, "--family", "detr", outputs=outputs), pictures(1))[0], expected, score=1e-4)


def test_the_91_classes_of_detr_are_named_by_cocos_ids(converted):
    names = info(converted(DetrToy("logits", classes=92), "--family", "detr", outputs=["pred_boxes", "logits"]))[
        "names"
    ]
    assert (len(names), names[1], names[13], names[90]) == (91, "person", "stop sign", "toothbrush")


def ending_in(node, path, outputs):
    model = onnx.load(path)
    model.graph.node.append(node)
    model.graph.ClearField("output")
    model.graph.output.extend(helper.make_tensor_value_info(name, kind, None) for name, kind in outputs.items())
    return model


def with_efficient_nms(module, path):
    integer, real = onnx.TensorProto.INT32, onnx.TensorProto.FLOAT
    outputs = {"count": integer, "kept": real, "how_sure": real, "what": integer}
    attributes = {"background_class": -1, "box_coding": 0, "score_activation": 0, "max_output_boxes": 300}
    node = helper.make_node(
        "EfficientNMS_TRT", ["b", "s"], outputs, score_threshold=0.25, iou_threshold=0.45, **attributes
    )
    onnx.save(ending_in(node, export(module, path, outputs=["b", "s"]), outputs), path)
    return path


@pytest.mark.parametrize("form", [name for name in FORMS if name != "centres"])
def test_the_boxes_of_an_nms_plugin_are_measured(form, tmp_path):
    toy = YoloxToy(decoded=True)
    original = with_efficient_nms(Exported(toy, lambda b, s: (FORMS[form](b), s)), tmp_path / "toy.onnx")
    model = convert(convert(original, tmp_path / "first.onnx"), tmp_path / "out.onnx", "--max-det", "200")
    assert info(model)["preprocessing"].items() >= {"fit": "corner", "bgr": True, "deviation": [1, 1, 1]}.items()
    assert_finds_its_objects(model, toy, multi_label=True, keep=200)


def test_an_nms_plugin_after_unknown_heads_needs_the_preprocessing(tmp_path):
    toy = DistanceToy()
    original = with_efficient_nms(Exported(toy, lambda b, s: (b, s[..., :2])), tmp_path / "toy.onnx")
    assert "--fit and --std" in refusal("convert", original, "-o", tmp_path / "no.onnx")
    assert info(convert(original, tmp_path / "out.onnx", *PREPARED))["family"] == "other"


class Ssd(torch.nn.Module):
    """Offsets and class probabilities for one prior on each cell of the finest grid."""

    def __init__(self):
        super().__init__()
        self.toy = DistanceToy(bins=1, classes=4)

    def forward(self, x):
        offsets, logits = (part.flatten(2).transpose(1, 2) for part in self.toy.convolve(x)[0])
        return (offsets - 4).flatten(1), logits.softmax(2).flatten(1)


def test_caffes_detection_output(tmp_path):
    ssd, variances = Ssd(), np.array([0.1, 0.1, 0.2, 0.2], np.float32)
    centres = np.stack(np.meshgrid(np.arange(4, WIDTH, 8), np.arange(4, HEIGHT, 8)), -1).reshape(-1, 2)
    priors = (np.tile(centres, 2) + np.array([-12, -9, 12, 9])) / SIZE.numpy()
    attributes = {"code_type": "CENTER_SIZE", "keep_top_k": 200, "nms_threshold": 0.45, "confidence_threshold": 0.01}
    node = helper.make_node("DetectionOutput", ["loc", "conf", "priors"], ["out"], num_classes=4, **attributes)
    model = ending_in(
        node, export(ssd, tmp_path / "ssd.onnx", outputs=["loc", "conf"]), {"out": onnx.TensorProto.FLOAT}
    )
    table = np.stack([priors.ravel(), np.tile(variances, len(priors))])[None].astype(np.float32)
    model.graph.initializer.append(numpy_helper.from_array(table, "priors"))
    onnx.save(model, tmp_path / "ssd.onnx")

    offsets, scores = (part.detach().numpy().reshape(-1, 4) for part in ssd(torch.from_numpy(pictures(1))))
    middle, half = centres + (offsets * variances)[:, :2] * [24, 18], np.exp(offsets * variances)[:, 2:] * [12, 9]
    expected = postprocess(np.hstack([middle - half, middle + half]), scores, [2, 0.25, 0.25, 0.25], multi_label=True)
    (found,) = detect(convert(tmp_path / "ssd.onnx", tmp_path / "out.onnx", *PREPARED), pictures(1))
    assert_same_rows(found * [*SIZE.tolist(), 1, 1], expected)
