"""opgraft.Detector and opgraft.convert."""

import ast
import pickle
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import cv2
import numpy as np
import opgraft
import pytest
from detections import assert_same_objects, detect_json
from PIL import Image
from support import BUILD, DEMO, cli

MODEL = DEMO / "shapes.cfg"
SCENE = DEMO / "scene.png"
BGR = cv2.imread(str(SCENE))
RGB = np.ascontiguousarray(BGR[..., ::-1])


@pytest.fixture(scope="module")
def detector():
    return opgraft.Detector(MODEL, threads=1)


def as_json(detections):
    return [{"class": d.class_id, "name": d.name, "score": d.score, "box": d.box} for d in detections]


def test_detects_as_the_command_does(detector):
    (expected,) = detect_json(MODEL, [SCENE])
    assert expected
    assert_same_objects(as_json(detector(SCENE)), expected, score_tolerance=1e-4, min_iou=0.999)
    assert detector.class_names == (DEMO / "shapes.names").read_text().splitlines()
    assert detector.runtime == "cpu"
    assert repr(detector(SCENE)[0]).startswith(
        f"Detection(class_id={expected[0]['class']}, name='{expected[0]['name']}'"
    )


def test_every_form_of_an_image_gives_the_same(detector):
    expected = detector(SCENE)
    padded = np.pad(RGB, [(0, 0), (3, 5), (0, 0)])
    read_only = np.frombuffer(RGB.tobytes(), np.uint8).reshape(RGB.shape)
    upside_down = RGB[::-1].copy()
    forms = [str(SCENE), SCENE.read_bytes(), RGB, read_only, padded[:, 3:-5], np.dstack([RGB, RGB[..., 0]])]
    forms += [BGR[..., ::-1], upside_down[::-1], np.asfortranarray(RGB)]
    assert [detector(form) for form in forms] == [expected] * len(forms)
    assert detector(BGR, bgr=True) == expected
    grey = RGB[..., 1]
    assert detector(grey) == detector(grey[..., None]) == detector(np.dstack([grey] * 3))


def test_a_pillow_image_gives_what_its_file_does(detector, tmp_path):
    scene = Image.open(SCENE).convert("RGB")
    half_hidden = scene.convert("RGBA")
    half_hidden.putalpha(Image.linear_gradient("L").resize(scene.size))
    (turned := Image.Exif())[0x112] = 6
    files = {
        **{f"{mode}.png": (scene.convert(mode), {}) for mode in ["RGB", "L", "P", "1"]},
        "alpha.png": (half_hidden, {}),
        "deep.png": (Image.fromarray(RGB[..., 1].astype(np.uint16) * 257), {}),
        "turned.png": (scene.rotate(90, expand=True), {"exif": turned}),
        "inks.tif": (scene.convert("CMYK"), {}),
    }
    for name, (image, options) in files.items():
        image.save(tmp_path / name, **options)
        assert detector(Image.open(tmp_path / name)) == detector(tmp_path / name), name
    assert detector([scene, BGR, SCENE], bgr=True) == [detector(SCENE)] * 3
    with pytest.raises(ValueError, match="mode F"):
        detector(scene.convert("F"))


def test_the_arrays_order_and_the_networks_have_different_names(detector):
    for make in opgraft.Detector, opgraft.convert:
        with pytest.raises(TypeError, match="model_bgr"):
            make(MODEL, bgr=True)
    assert opgraft.Detector(MODEL, model_bgr=True)(RGB) == detector(BGR) != detector(RGB)


def test_results_models_and_detectors_pickle(monkeypatch, tmp_path):
    def again(value):
        return pickle.loads(pickle.dumps(value))

    monkeypatch.chdir(DEMO)
    classes = [0, 3]
    detector = opgraft.Detector("shapes.cfg", names="shapes.names", classes=classes, on_note=lambda _: None, threads=1)
    classes.clear()
    monkeypatch.chdir(tmp_path)
    found = detector(SCENE)
    assert found and again(found) == found == again(again(detector))(SCENE)
    assert len({*found, *again(found)}) == len(found)

    model = opgraft.convert(MODEL, batch="dynamic")
    parts = [model.rename({"boxes": "b"}), model.outputs, model.nodes, opgraft.Error("why")]
    parts += [model.judge("8.5").nodes]
    assert repr(again(parts)) == repr(parts)
    assert again(model.judge("8.5")).summary() == model.judge("8.5").summary() != ""
    assert again(model).to_bytes() == model.to_bytes()


def test_a_list_gives_a_list(detector):
    images = [SCENE, RGB[:, ::-1], RGB[:200]]
    assert opgraft.Detector(MODEL, batch="dynamic", threads=1)(images) == [detector(image) for image in images]
    assert detector([]) == []


@pytest.mark.parametrize(
    ("image", "error", "message"),
    [
        (RGB / 255, TypeError, "uint8"),
        ([RGB[None]], ValueError, "cannot be part of a list"),
        (RGB.transpose(2, 0, 1), ValueError, "one image or several grey ones"),
        (RGB[:0], opgraft.Error, "0"),
        (None, TypeError, "an image cannot be None"),
        (b"not a picture", opgraft.Error, "JPEG"),
        ("absent.png", opgraft.Error, "absent.png"),
    ],
    ids=["float", "batch", "planar", "empty", "none", "bytes", "path"],
)
def test_a_bad_image_is_refused(detector, image, error, message):
    with pytest.raises(error, match=message):
        detector(image)


def test_other_threads_run_while_it_detects(detector):
    # With switching turned off, the other thread can only run if the detector gives up the GIL.
    go, seen = threading.Event(), []
    thread = threading.Thread(target=lambda: go.wait() and seen.append(True))
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1000)
    try:
        thread.start()
        go.set()
        detector([RGB] * 20)
        assert seen
    finally:
        sys.setswitchinterval(interval)
        thread.join()


def test_threads_share_a_detector(detector):
    images = [RGB[:, shift:] for shift in range(16)]
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(detector, images)) == [detector(image) for image in images]


def test_keywords_select_detections(detector):
    found = detector(SCENE)
    best = found[0]
    assert opgraft.Detector(MODEL, max_detections=1)(SCENE) == [best]
    assert opgraft.Detector(MODEL, classes=[best.name])(SCENE) == [d for d in found if d.name == best.name]
    assert opgraft.Detector(MODEL, class_scores={best.class_id: 1})(SCENE) == [d for d in found if d.name != best.name]


def test_convert_writes_what_the_command_does(tmp_path):
    flags = [
        "--score",
        0.5,
        "--iou",
        0.6,
        "--multi-label",
        "--nms",
        "efficient",
        "--batch",
        "dynamic",
        "--size",
        "96x64",
    ]
    printed = cli("convert", MODEL, "-o", tmp_path / "model.onnx", *flags).stderr
    notes = []
    model = opgraft.convert(
        MODEL,
        score=0.5,
        iou=0.6,
        multi_label=True,
        nms="efficient",
        batch="dynamic",
        size=(96, 64),
        on_note=notes.append,
    )
    assert model.to_bytes() == (tmp_path / "model.onnx").read_bytes()
    assert notes
    assert all(note in printed for note in notes)


def test_convert_takes_a_model_and_leaves_it_alone():
    model = opgraft.convert(MODEL)
    assert opgraft.convert(model, max_detections=7).outputs[1].shape == (1, 7, 4)
    assert model.outputs[1].shape == (1, 300, 4)


def test_every_keyword_of_the_stub_is_read():
    stub = ast.parse((BUILD / "python/opgraft/_core.pyi").read_text())
    (options,) = (node for node in stub.body if getattr(node, "name", "") == "_ConvertOptions")
    for field in options.body:
        with pytest.raises(TypeError, match=f"^{field.target.id} cannot be"):
            opgraft.convert(MODEL, **{field.target.id: object()})
    with pytest.raises(TypeError, match="no option 'scor'"):
        opgraft.convert(MODEL, scor=0.5)
    with pytest.raises(ValueError, match="'fused'"):
        opgraft.convert(MODEL, nms="fast")
    with pytest.raises(ValueError, match="batch cannot be -1; it is a number above 0 or 'dynamic'"):
        opgraft.convert(MODEL, batch=-1)


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"max_detections": 0}, "`max_detections` must lie between 1 and 1000000, but is 0"),
        ({"size": (32, 0)}, "`size` must lie between 1 and 16384, but holds 0"),
        ({"size": (0, 0)}, "`size` must lie between 1 and 16384, but holds 0"),
        ({"deviation": [0.5]}, "give `deviation` 127.5"),
        ({"diou": True, "nms": "onnx"}, "`diou` needs `nms` fused"),
        ({"weights": "my --score.weights"}, "my --score.weights"),
    ],
)
def test_an_error_names_keywords(keywords, message):
    with pytest.raises(opgraft.Error, match=message):
        opgraft.convert(MODEL, **keywords)


@pytest.mark.parametrize("truth", [True, False, np.True_])
def test_a_truth_value_is_no_number(truth):
    wrong = [("batch", truth), ("score", truth), ("max_detections", truth), ("classes", [truth]), ("mean", [truth])]
    wrong += [("size", (32, truth)), ("class_scores", {truth: 0.5}), ("class_scores", {0: truth})]
    for keyword, value in [*wrong, ("classes", np.array([truth]))]:
        with pytest.raises(TypeError, match=f"^{keyword} cannot be"):
            opgraft.convert(MODEL, **{keyword: value})


@pytest.mark.gpu
def test_a_tensor_on_the_gpu(detector):
    import torch

    on_gpu = opgraft.Detector(MODEL, runtime="tensorrt")
    with torch.cuda.stream(stream := torch.cuda.Stream()):
        found = on_gpu(torch.from_numpy(RGB).cuda(non_blocking=True), stream=stream.cuda_stream)
    assert found == on_gpu(RGB)
    assert_same_objects(as_json(found), as_json(detector(RGB)))

    batch = np.stack([RGB, RGB[::-1]])
    expected, there = on_gpu(batch), torch.from_numpy(batch).cuda()
    assert on_gpu(there) == on_gpu(there.permute(0, 3, 1, 2).contiguous() / 255, max_value=1) == expected
    # The pixels arrive long after the call has begun.
    for side in torch.cuda.current_stream(), stream:
        with torch.cuda.stream(side):
            late = torch.zeros_like(there)
            torch.cuda._sleep(200_000_000)
            assert on_gpu(late.copy_(there)) == expected
