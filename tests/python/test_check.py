"""`opgraft check` on opgraft's own libraries and on NVIDIA's: where examples come from, and what is reported."""

import json
import os
import re
import shutil

import onnx
import pytest
from support import BUILD, OPS_LIBRARY, ROOT, cli, has_gpu, refusal

FAULTY = BUILD / "tests/libfaulty_plugin.so"
SAMPLES = BUILD / "tests/libsample_ops.so"
SCALE = [FAULTY, "--no-gpu", "--input", "B,N", "--attr", "gain=2"]
NEED_A_GPU = {"stream", "capture", "cuda-vs-cpu"}


def report_of(*arguments, status=0):
    return json.loads(cli("check", *arguments, "--json", status=status).stdout)


def plugins_of(report):
    return [subject for subject in report["subjects"] if subject["plugin"]]


def results_of(subject):
    return {result["check"]: result for result in subject["results"]}


def not_passed(subject):
    return {result["check"] for result in subject["results"] if result["outcome"] != "passed"}


def save_model(path, text):
    onnx.save(onnx.parser.parse_model('<ir_version: 8, opset_import: ["": 17, "sample": 1, "acme": 1]>' + text), path)
    return path


def nvidia_library(pattern):
    found = sorted(BUILD.glob("tensorrt/" + pattern))
    if not found:
        pytest.skip("needs NVIDIA's TensorRT libraries in build/tensorrt")
    return found[0]


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=pytest.mark.gpu)])
def test_every_built_in_operator_passes_as_v2_and_as_v3(device):
    report = report_of(OPS_LIBRARY, "--time-limit", 120, *(["--no-gpu"] if device == "cpu" else []))
    assert [subject["tensorrt"] for subject in report["subjects"][:3]] == [8, 10, 11]
    for interface in ("V2", "V3"):
        names = {subject["plugin"] for subject in plugins_of(report) if subject["interface"] == interface}
        assert names >= {"Detect", "BatchedNMS_TRT", "EfficientNMS_TRT", "MYSELU", "DeformablePoolPluginDynamic"}
    for subject in plugins_of(report):
        assert subject["device"] == device
        assert not_passed(subject) == (NEED_A_GPU if device == "cpu" else set()), subject["plugin"]


def test_an_operator_without_examples_gets_a_guess_that_its_shape_rule_accepts():
    subjects = plugins_of(report_of(SAMPLES, "--name", "Zoom", "--no-gpu", "--tensorrt", 10))
    assert [subject["example"] for subject in subjects] == ["B,5,7,N@-2..2 B=1..4 N=1..70"]
    assert not_passed(subjects[0]) == NEED_A_GPU


def test_flags_replace_parts_of_an_operators_own_example():
    arguments = ["--name", "TestAdd", "--only", "shapes", "--attr", "alpha=7", "--range", "N=2..5", "--no-gpu"]
    examples = {subject["example"] for subject in plugins_of(report_of(OPS_LIBRARY, *arguments))}
    assert examples == {"B,3,N B,3,N B=1..4 N=2..5 alpha=7"}


def test_a_model_supplies_each_distinct_node_also_after_another_plugin_and_in_a_branch(tmp_path):
    model = save_model(
        tmp_path / "model.onnx",
        """g (float[batch,2,3,3] x, bool c) => (float[?,?,?,?] y) {
            a = sample.Zoom <scale = [1, 2]> (x)
            same = sample.Zoom <scale = [1, 2]> (x)
            y = If (c) <then_branch = t () => (float[?,?,?,?] b) { b = sample.Zoom <scale = [3, 1]> (a) },
                        else_branch = e () => (float[?,?,?,?] d) { d = Identity (same) }>
        }""",
    )
    report = report_of(SAMPLES, "--model", model, "--range", "batch=1..2", "--tensorrt", 8, "--only", "shapes")
    assert [subject["example"] for subject in plugins_of(report)] == [
        "float32:batch,2,3,3 batch=1..2 scale=1,2",
        "float32:batch,2,3,6 batch=1..2 scale=3,1",
    ]
    assert report["passed"] == 2


def test_a_models_constant_inputs_keep_their_values(tmp_path):
    text = "g () => (float[1,2] y, int32[1] n) <float[1,2] x = {0, %s}> { y, n = acme.Scale <gain = 2.0> (x) }"
    environment = os.environ | {"PLUGIN_FAULT": "trusts_index"}
    for value, status in (("1", 0), ("-1e30", 1)):
        model = save_model(tmp_path / "model.onnx", text % value)
        arguments = ["--model", model, "--tensorrt", 10, "--no-gpu", "--only", "arbitrary-data"]
        cli("check", FAULTY, *arguments, status=status, env=environment)


def test_without_inputs_nothing_about_a_plugin_is_reported_as_passed():
    (subject,) = plugins_of(report_of(FAULTY, "--tensorrt", 10, "--no-gpu"))
    assert {result["outcome"] for result in subject["results"]} == {"skipped"}
    assert "--input" in subject["results"][0]["note"]


def test_the_table_explains_a_finding():
    environment = os.environ | {"PLUGIN_FAULT": "no_workspace"}
    lines = cli("check", *SCALE, "--tensorrt", 8, status=1, env=environment).stdout.splitlines()
    assert ["workspace", "FAILED"] in [line.split() for line in lines]
    start = lines.index("FAILED workspace: Scale, V2 on 8")
    assert [line.split()[0] for line in lines[start + 1 : start + 5]] == ["called", "expected", "happened", "fix"]
    assert lines[-1] == "4 passed, 1 failed, 10 skipped"


@pytest.mark.parametrize(
    ("major", "calls"),
    [
        (8, "p0 clone, p0 destroy, p4 initialize, p4 serialize, p4 serialize, p4 terminate, p5 initialize, p5 clone, "
            "p6 attachToContext, p6 configurePlugin, p6 enqueue, p6 detachFromContext, p6 destroy, p5 terminate"),
        (11, "p0 clone, p4 configurePlugin, p4 getFieldsToSerialize, creator createPlugin, p5 attachToContext, "
             "p6 setTactic, p6 onShapeChange, p6 enqueue, p6 destructor, p5 destructor"),
    ],
)  # fmt: skip
def test_the_trace_follows_tensorrts_order(major, calls):
    (subject,) = plugins_of(report_of(*SCALE, "--tensorrt", major, "--trace", "--only", "identity"))
    made = [" ".join(line.split("(")[0].split()[:2]) for line in subject["trace"]]
    remaining = iter(made)
    assert all(call in remaining for call in calls.split(", "))
    assert "p6 initialize" not in made


def test_an_undeclared_attribute_is_refused_or_for_a_foreign_plugin_warned_of():
    arguments = ["--only", "identity", "--no-gpu", "--attr", "alhpa=2"]
    assert "has no attribute 'alhpa'" in refusal("check", OPS_LIBRARY, "--name", "TestAdd", *arguments)
    assert cli("check", *SCALE, "--tensorrt", 8, *arguments).stderr.count("declares no attribute named alhpa") == 1


def test_odd_text_stays_text(tmp_path):
    library = shutil.copy(FAULTY, tmp_path / 'плагин "1".SO')
    report = report_of(library, *SCALE[1:], "--tensorrt", 8, "--attr", 'note=a "b"\\', "--only", "identity")
    assert report["library"] == str(library)
    assert report["passed"] == 1


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([BUILD / "absent.so"], "No such file"),
        ([__file__], "is not a 64-bit shared library"),
        ([FAULTY], "--tensorrt"),
        ([FAULTY, "--tensorrt", 7], "TensorRT 7 is not supported"),
        ([OPS_LIBRARY, "--only", "speed"], "no check named speed; the checks are discoverable,"),
        ([OPS_LIBRARY, "--name", "Detector"], "no plugin named Detector; it has"),
        ([OPS_LIBRARY, "--input", "1,2"], "choose it with --name"),
        ([OPS_LIBRARY, "--name", "MYSELU", "--input", "1x2"], "'1x2' is neither"),
        ([OPS_LIBRARY, "--name", "MYSELU", "--range", "Z=1..2"], "no input has a dynamic extent named Z"),
        ([OPS_LIBRARY, "--name", "MYSELU", "--only", "shapes", "--input", "99999,99999,999"], "the checker's limit"),
        ([OPS_LIBRARY, "--model", __file__], "test_check.py"),
    ],
)
def test_bad_arguments_get_one_line(arguments, message):
    assert message in refusal("check", *arguments)


def test_a_model_that_uses_none_of_the_plugins_is_refused(tmp_path):
    model = save_model(tmp_path / "model.onnx", "g (float[1] x) => (float[1] y) { y = Relu (x) }")
    assert "no node of" in refusal("check", OPS_LIBRARY, "--model", model)


def test_a_library_that_cannot_be_listed_never_looks_like_a_pass():
    environment = os.environ | {"PLUGIN_FAULT": "crashes_at_load"}
    assert "cannot list" in refusal("check", *SCALE, "--tensorrt", 8, "--only", "shapes", env=environment)


def test_a_truncated_library_is_refused(tmp_path):
    (tmp_path / "cut.so").write_bytes(FAULTY.read_bytes()[:5000])
    assert "truncated" in refusal("check", tmp_path / "cut.so")


def test_nvidias_batched_nms_goes_through_its_lifecycle():
    attributes = (
        "shareLocation=1 backgroundLabelId=-1 numClasses=3 topK=50 keepTopK=20 scoreThreshold=0.2 iouThreshold=0.5"
    )
    arguments = ["--name", "BatchedNMSDynamic_TRT", "--input", "B,100,1,4", "--input", "B,100,3", "--no-gpu"]
    arguments += [f"--attr={attribute}" for attribute in [*attributes.split(), "isNormalized=1"]]
    arguments += ["--only", "discoverable,identity,attributes,round-trip", "--time-limit", 120]
    library, plugin = report_of(nvidia_library("8.5/*/libnvinfer_plugin.so.8"), *arguments, status=1)["subjects"]
    assert not_passed(library) == set()
    results = results_of(plugin)
    assert results["identity"]["outcome"] == "passed"
    assert results["round-trip"]["note"] == "the state survives; the rest needs a GPU"
    assert results["attributes"]["finding"]["happened"] == "the float's bits were read as an integer"


@pytest.mark.parametrize(("folder", "major"), [("10.16", 10), ("11.4", 11)])
def test_nvidias_lean_library_has_entry_points_but_does_not_register_itself(folder, major):
    library, plugin = report_of(nvidia_library(f"{folder}/*/libnvinfer_vc_plugin.so.*"), status=1)["subjects"]
    assert library["tensorrt"] == major
    assert not_passed(library) == {"discoverable"}
    assert (plugin["plugin"], plugin["interface"]) == ("ROIAlign_TRT version 2", "V3")
    assert plugin["device"] == ("cuda" if has_gpu() else "")


def test_the_trace_in_the_manual_is_the_real_one():
    printed = cli("check", OPS_LIBRARY, "--name", "Test_Add_TRT", "--only", "shapes", "--trace").stdout
    manual = (ROOT / "docs/checking.md").read_text()
    for part in re.findall(r"```text\n(Trace of .*?)```", manual, re.DOTALL):
        assert all(excerpt in printed for excerpt in part.split("  ...\n"))
    assert manual.count("Trace of ") == 2
