"""Each fault of tests/faulty_plugin fails the check that is about it, for that reason, and no other check."""

import json
import os
import shutil

import onnx
import pytest
from support import BUILD, cli

FAULTY = BUILD / "tests/libfaulty_plugin.so"
EXAMPLE = ["--input", "B,N", "--range", "N=1..9", "--attr", "gain=2", "--attr", "shift=3"]
HOSTS = {"V2": 8, "V3": 11}
BOTH = ("V2", "V3")

# The fault, the interfaces that it can occur in, the check, the call and what happened.
FAULTS = [
    ("unregistered", BOTH, "discoverable", "dlopen", "offers Scale"),
    ("crashes_at_load", ("V3",), "discoverable", "dlopen", "aborted"),
    ("clone_drops_namespace", BOTH, "identity", "getPluginNamespace", 'clone says "Scale", version "1", namespace ""'),
    ("undeclared_attribute", BOTH, "attributes", "without shift", "reads shift, which getFieldNames lacks"),
    ("aborts_without_attribute", ("V2",), "attributes", "createPlugin(shift)", "aborted the process: assertion failed"),
    ("uninitialised_attribute", ("V3",), "attributes", "without gain", "uninitialised memory"),
    ("inherits_attribute", ("V2",), "attributes", "without gain", "the plugin made before it"),
    ("ignores_field_type", ("V3",), "attributes", "gain as kINT32", "bits were read as a float"),
    ("keeps_field_pointer", BOTH, "fields-copied", "erializ", "invalid memory access"),
    ("keeps_state_pointer", ("V2",), "fields-copied", "getSerializationSize", "invalid memory access"),
    ("clone_drops_member", ("V3",), "clones", "getFieldsToSerialize", "not the original's"),
    ("context_needs_initialize", ("V2",), "clones", "enqueue", "returned 1"),
    ("leaks", BOTH, "resources", "lifecycle", "the heap grew"),
    ("frees_twice", ("V2",), "resources", "destroy", "freed the same memory twice"),
    ("size_too_small", ("V2",), "round-trip", "serialize", "wrote 8 bytes into a buffer of 4"),
    ("size_too_large", ("V2",), "round-trip", "serialize", "wrote 8 of the 12 bytes"),
    ("reads_past_state", ("V2",), "round-trip", "deserializePlugin", "invalid memory access"),
    ("fields_accumulate", ("V3",), "round-trip", "getFieldsToSerialize", "the second time"),
    ("state_in_global", BOTH, "round-trip", "enqueue", "element 0 of output 0"),
    ("reads_past_pos", BOTH, "formats", "supportsFormatCombination(0", "changed with the entries after it"),
    ("declares_wrong_type", ("V3",), "formats", "getOutputDataTypes", "declares (float16, int32)"),
    ("accepts_half", ("V2",), "formats", "enqueue(float16", "past the end"),
    ("no_workspace", BOTH, "workspace", "enqueue", "past the end of the 0 bytes of workspace"),
    ("workspace_shrinks", ("V3",), "workspace", "getWorkspaceSize", "for the whole range only"),
    ("trusts_workspace", ("V2",), "workspace", "enqueue", "element 0 of output 1"),
    ("refuses_empty", BOTH, "empty-tensors", "enqueue(float32[0,", "returned 1"),
    ("empty_leaves_count", ("V3",), "empty-tensors", "enqueue", "left output 1 unwritten"),
    ("trusts_index", BOTH, "arbitrary-data", "enqueue", "invalid memory access"),
    ("takes_constant", BOTH, "shapes", "getOutput", "getConstantValue on a dynamic extent"),
    ("literal_minus_one", ("V2",), "shapes", "getOutputDimensions", "gives [-1,9]"),
    ("aliases_twice", ("V3",), "shapes", "getAliasedInput(1)", "it returned 0"),
    ("output_too_small", ("V3",), "shapes", "enqueue", "past the end of the 36 bytes of output 0"),
]
GPU_FAULTS = [
    ("default_stream", BOTH, "stream", "enqueue", "ran early"),
    ("synchronizes", BOTH, "capture", "enqueue", "returned"),
    ("leaks_device_memory", ("V2",), "resources", "lifecycle", "the heap grew"),
    ("no_workspace", ("V3",), "workspace", "enqueue", "past the end of the 0 bytes of workspace"),
    ("trusts_index", ("V2",), "arbitrary-data", "enqueue", "cannot finish the plugin's kernels"),
]


def check(*arguments, fault="", interface="V3", major=None, library=FAULTY, example=EXAMPLE, status=1):
    """The results by the name of their check."""
    environment = os.environ | {"PLUGIN_FAULT": fault, "PLUGIN_INTERFACE": interface}
    command = ["check", library, "--tensorrt", major or HOSTS[interface], "--json", *example, *arguments]
    report = json.loads(cli(*command, status=status, env=environment).stdout)
    return {result["check"]: result for subject in report["subjects"] for result in subject["results"]}


def having(outcome, results):
    return {name for name, result in results.items() if result["outcome"] == outcome}


def cases(faults):
    return [
        pytest.param(fault, interface, *rest, id=f"{fault}-{interface}")
        for fault, interfaces, *rest in faults
        for interface in interfaces
    ]


def assert_finding(result, called, happened):
    finding = result["finding"]
    assert called in finding["called"]
    assert happened in finding["happened"]
    assert finding["expected"]
    assert finding["fix"]


@pytest.mark.parametrize(("interface", "major"), [("V2", 8), ("V2", 10), ("V2", 11), ("V3", 10), ("V3", 11)])
def test_the_mended_plugin_passes_all_that_needs_no_gpu(interface, major):
    results = check("--no-gpu", interface=interface, major=major, status=0)
    assert len(results) == 15
    assert having("skipped", results) == {"stream", "capture"}


@pytest.mark.gpu
@pytest.mark.parametrize("interface", BOTH)
def test_the_mended_plugin_passes_everything_on_a_gpu(interface):
    assert len(having("passed", check(interface=interface, status=0))) == 15


@pytest.mark.parametrize(("fault", "interface", "name", "called", "happened"), cases(FAULTS))
def test_a_fault_fails_its_own_check_only(fault, interface, name, called, happened):
    results = check("--no-gpu", fault=fault, interface=interface)
    assert having("failed", results) == {name}
    assert_finding(results[name], called, happened)


@pytest.mark.gpu
@pytest.mark.parametrize(("fault", "interface", "name", "called", "happened"), cases(GPU_FAULTS))
def test_a_fault_is_found_on_a_gpu(fault, interface, name, called, happened):
    assert_finding(check("--only", name, fault=fault, interface=interface)[name], called, happened)


@pytest.mark.parametrize(
    ("variant", "inputs"),
    [
        ("in_place", []),
        ("takes_shape_input", ["--input", "shape:N,B"]),
        ("counts_shape_inputs", ["--input", "shape:B,N"]),
    ],
)
def test_a_plugin_that_works_in_place_or_takes_a_shape_input_passes(variant, inputs):
    assert having("skipped", check("--no-gpu", *inputs, fault=variant, status=0)) == {"stream", "capture"}


@pytest.mark.parametrize("variant", ["takes_shape_input", "counts_shape_inputs"])
def test_a_shape_input_that_is_not_given_is_asked_for(variant):
    assert "--input shape:" in check("--no-gpu", fault=variant, status=0)["shapes"]["note"]


def test_a_model_gives_its_shape_inputs(tmp_path):
    graph = """<ir_version: 8, opset_import: ["": 17, "acme": 1]>
        m (float[2, 6] x) => (float[3, 4] y, int32[1] count) <int64[2] size = {3, 4}> {
            y, count = acme.Scale<tensorrt_plugin_shape_input_indices = [1]>(x, size)
        }"""
    onnx.save(onnx.parser.parse_model(graph), tmp_path / "m.onnx")
    example = ["--model", tmp_path / "m.onnx", "--only", "shapes,formats"]
    results = check("--no-gpu", fault="counts_shape_inputs", example=example, status=0)
    assert having("passed", results) == {"shapes", "formats"}


def test_an_operator_is_not_blamed_for_a_type_that_tensorrt_8_lacks():
    arguments = {"library": BUILD / "tests/libfaulty_ops.so", "example": ["--name", "Invert"], "status": 0}
    assert check("--no-gpu", major=8, **arguments)["formats"]["note"] == "TensorRT 8 gives a plugin no int64"
    assert "formats" in having("passed", check("--no-gpu", major=11, **arguments))


@pytest.mark.skipif(not shutil.which("nvcc"), reason="needs nvcc")
def test_an_operator_without_a_gpu_kernel_fails_without_a_gpu():
    results = check("--no-gpu", library=BUILD / "tests/libfaulty_ops.so", example=["--name", "Copy"])
    assert having("failed", results) == {"cuda-vs-cpu"}
    assert_finding(results["cuda-vs-cpu"], "declaration", "a CPU kernel only")


def test_more_combinations_than_the_builder_looks_at_are_found():
    results = check("--no-gpu", "--only", "formats", fault="accepts_everything", example=["--input", "B,1,1,1"])
    assert_finding(results["formats"], "supportsFormatCombination", "more than 100")


def test_entry_points_with_cpp_names_are_found():
    results = check("--no-gpu", library=BUILD / "tests/libmangled_plugin.so")
    assert having("failed", results) == {"entry-points"}
    assert_finding(results["entry-points"], "setLoggerFinder", "_Z15setLoggerFinder")


def test_tensorrt_8_5_has_no_entry_points_to_miss():
    library = BUILD / "tests/libmangled_plugin.so"
    assert having("skipped", check("--only", "entry-points", library=library, interface="V2", status=0))


def test_a_hang_is_a_finding():
    results = check("--no-gpu", "--only", "arbitrary-data", "--time-limit", 3, fault="hangs_on_nan")
    assert_finding(results["arbitrary-data"], "enqueue", "did not finish within 3 s")
    assert "NaN" in results["arbitrary-data"]["finding"]["expected"]


def test_checks_that_a_fault_stops_are_skipped_and_name_the_one_that_reports_it():
    results = check("--no-gpu", fault="no_workspace")
    assert results["clones"] == {
        "check": "clones",
        "outcome": "skipped",
        "note": "stopped by the fault that workspace reports",
    }


@pytest.mark.parametrize(("extra", "happened"), [(1, "output 0"), (-1, "of output 0 is unwritten")])
def test_a_copy_that_is_off_by_one_is_found(extra, happened):
    arguments = {"library": BUILD / "tests/libfaulty_ops.so", "example": ["--name", "Copy", "--only", "shapes"]}
    assert having("passed", check("--no-gpu", status=0, **arguments)) == {"shapes"}
    assert_finding(check("--no-gpu", "--attr", f"extra={extra}", **arguments)["shapes"], "enqueue", happened)


@pytest.mark.gpu
def test_a_cuda_kernel_that_disagrees_with_the_cpu_is_found():
    arguments = {"library": BUILD / "tests/libfaulty_ops.so", "example": ["--name", "Double", "--only", "cuda-vs-cpu"]}
    assert having("passed", check(status=0, **arguments)) == {"cuda-vs-cpu"}
    assert_finding(check("--attr", "tile=32", **arguments)["cuda-vs-cpu"], "enqueue", "64 of output 0 is unwritten")
