"""`opgraft triton`. Every config is parsed against Triton's own schema."""

import json
import shlex
import shutil
import signal
import subprocess
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pytest
from google.protobuf import text_format
from support import BUILD, DEMO, OPGRAFT, OPS_LIBRARY, ROOT, cli, refusal
from tritonclient.grpc import model_config_pb2 as schema

SAMPLE_LIBRARY = BUILD / "tests/libsample_ops.so"


def parse(path):
    return text_format.Parse(path.read_text(), schema.ModelConfig())


def tensors(entries):
    return [(entry.name, schema.DataType.Name(entry.data_type), list(entry.dims)) for entry in entries]


def write_model(folder, graph):
    header = '<ir_version: 8, opset_import: ["": 17, "sample": 1]> m '
    onnx.save(onnx.parser.parse_model(header + graph), folder / "m.onnx")
    return folder / "m.onnx"


def config_for(folder, graph, *flags):
    cli("triton", write_model(folder, graph), "-o", folder / "models", *flags)
    return parse(folder / "models/m/config.pbtxt")


def test_a_detector(tmp_path):
    repository = tmp_path / "it's here"
    cli("convert", DEMO / "shapes.cfg", "-o", tmp_path / "shapes.onnx", "--batch", "dynamic", "--max-det", 50)
    command = cli("triton", tmp_path / "shapes.onnx", "-o", repository, "--instances", 2, "--queue-delay", 7).stdout
    assert shlex.split(command) == ["tritonserver", f"--model-repository={repository}"]
    assert [path.name for path in repository.iterdir()] == ["shapes"]

    config = parse(repository / "shapes/config.pbtxt")
    assert (config.name, config.backend, config.max_batch_size) == ("shapes", "onnxruntime", 8)
    assert (config.instance_group[0].count, config.dynamic_batching.max_queue_delay_microseconds) == (2, 7)
    assert tensors(config.output)[:2] == [("num_detections", "TYPE_INT32", [1]), ("boxes", "TYPE_FP32", [50, 4])]
    names = (DEMO / "shapes.names").read_text().splitlines()
    (labels,) = (output.label_filename for output in config.output if output.name == "classes")
    assert (repository / "shapes" / labels).read_text().splitlines() == names
    assert json.loads(config.parameters["opgraft.detector"].string_value)["names"] == names

    # What Triton's backend would do with these files.
    options = onnxruntime.SessionOptions()
    for library in config.model_operations.op_library_filename:
        assert Path(library).parent == repository / "shapes"
        options.register_custom_ops_library(library)
    session = onnxruntime.InferenceSession(repository / "shapes/1/model.onnx", options)
    results = session.run(None, {config.input[0].name: np.zeros([3, *config.input[0].dims], np.float32)})
    assert [result.shape for result in results] == [(3, *output.dims) for output in config.output]


def test_labels_come_from_a_data_yaml(tmp_path):
    (tmp_path / "data.yaml").write_text("train: images/train\nnames: [a, b, c, d]\n")
    cli("triton", DEMO / "shapes.cfg", "-o", tmp_path / "models", "--labels", tmp_path / "data.yaml")
    assert (tmp_path / "models/shapes/labels.txt").read_text() == "a\nb\nc\nd\n"


def test_plugins_and_labels_as_a_container_sees_them(tmp_path):
    (tmp_path / "names").write_bytes(b"\xef\xbb\xbfcat\r\ndog")
    flags = ["--plugin", SAMPLE_LIBRARY, "--mounted-at", "/models", "--cpu", "--labels", tmp_path / "names"]
    config = config_for(tmp_path, "(float16[N, 2] x) => (float16[N, 2] y) { y = sample.Affine(x, x) }", *flags)
    libraries = ["/models/m/libsample_ops.so", "/models/m/libopgraft_ops.so"]
    assert config.model_operations.op_library_filename == libraries
    assert (tmp_path / "models/m/libsample_ops.so").read_bytes() == SAMPLE_LIBRARY.read_bytes()
    assert (tmp_path / "models/m" / config.output[0].label_filename).read_text() == "cat\ndog\n"
    assert config.instance_group[0].kind == schema.ModelInstanceGroup.KIND_CPU
    assert tensors(config.input) == [("x", "TYPE_FP16", [2])]


def test_a_count_with_only_a_batch_axis_is_reshaped(tmp_path):
    config = config_for(tmp_path, "(float[N, W] x) => (int64[N] n) { n = ArgMax<axis = 1, keepdims = 0>(x) }")
    assert tensors([*config.input, *config.output]) == [("x", "TYPE_FP32", [-1]), ("n", "TYPE_INT64", [1])]
    assert config.output[0].HasField("reshape")
    assert not config.output[0].reshape.shape


@pytest.mark.parametrize(
    ("graph", "dims"),
    [
        ("(float[1, 4] x) => (float[1, 4] y) { y = Neg(x) }", [1, 4]),
        ("(float[N, 4] x) => (int64[M, 2] y) { t = NonZero(x)\n y = Transpose(t) }", [-1, 4]),
    ],
    ids=["fixed", "flat"],
)
def test_a_model_without_a_batch_axis_is_not_batched(tmp_path, graph, dims):
    config = config_for(tmp_path, graph)
    assert (config.max_batch_size, list(config.input[0].dims)) == (0, dims)
    assert not config.HasField("dynamic_batching")
    assert "cannot run batches of 8" in refusal("triton", tmp_path / "m.onnx", "-o", tmp_path / "no", "--max-batch", 8)
    assert not (tmp_path / "no").exists()


def test_rows_that_may_mix_are_batched_only_on_the_users_word(tmp_path):
    graph = "(float[N, 4] x) => (uint8[N, 4] y) { y, scale, zero = DynamicQuantizeLinear(x) }"
    assert config_for(tmp_path, graph).max_batch_size == 0
    line = refusal("triton", tmp_path / "m.onnx", "-o", tmp_path / "no", "--max-batch", 4)
    assert "cannot run batches of 4: the DynamicQuantizeLinear node" in line
    assert config_for(tmp_path, graph, "--max-batch", 4, "--independent-rows", "--force").max_batch_size == 4


def test_a_name_stays_text(tmp_path):
    name = 'a" }\nbackend: "python\\ é'
    model = onnx.load(write_model(tmp_path, "(float[N, 4] x) => (float[N, 4] y) { y = Neg(x) }"))
    model.graph.output[0].name = model.graph.node[0].output[0] = name
    onnx.save(model, tmp_path / "m.onnx")
    cli("triton", tmp_path / "m.onnx", "-o", tmp_path / "models")
    assert parse(tmp_path / "models/m/config.pbtxt").output[0].name == name


def test_nothing_is_replaced_unasked(tmp_path):
    config_for(tmp_path, "(float[N, 4] x) => (float[N, 4] y) { y = Neg(x) }")
    models = tmp_path / "models"
    assert "--force" in refusal("triton", tmp_path / "m.onnx", "-o", models)
    assert "is an input" in refusal("triton", models / "m/1/model.onnx", "-o", models, "--name", "m", "--force")
    (models / "photos").mkdir()
    assert "not a Triton model" in refusal("triton", tmp_path / "m.onnx", "-o", models, "--name", "photos", "--force")
    scalar = write_model(tmp_path, "(float x) => (float y) { y = Neg(x) }")
    assert "'x', which is a scalar" in refusal("triton", scalar, "-o", models, "--force")
    assert parse(models / "m/config.pbtxt").max_batch_size == 8


def files_below(folder):
    return sorted(str(path.relative_to(folder)) for path in folder.rglob("*") if path.is_file())


def test_force_replaces_only_its_own_files(tmp_path):
    graph, folder = "(float[N, 4] x) => (float[N, 4] y) { y = Neg(x) }", tmp_path / "models/m"
    config_for(tmp_path, graph, "--plugin", SAMPLE_LIBRARY)
    mine = ["1/notes.txt", "2/model.onnx", "labels.txt", "libmine.so", "mine.txt"]
    (folder / "2").mkdir()
    for name in mine:
        (folder / name).write_text("mine")
    command = ["triton", tmp_path / "m.onnx", "-o", folder.parent, "--force", "--labels", folder / "mine.txt"]
    assert "labels.txt exists and is not this model's labels" in refusal(*command)
    (folder / "labels.txt").unlink()
    for _ in range(2):
        assert "serves version 1" in cli(*command).stderr
        assert files_below(folder) == sorted([*mine, "1/model.onnx", "config.pbtxt", "libopgraft_ops.so"])
    assert parse(folder / "config.pbtxt").version_policy.specific.versions == [1]

    (folder / "1/model.onnx").unlink()
    (folder / "1/model.onnx").symlink_to(shutil.copy(tmp_path / "m.onnx", tmp_path / "original.onnx"))
    assert "is a link" in refusal(*command)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_interruption_leaves_a_whole_model_or_nothing(number, tmp_path):
    repository = tmp_path / "models"
    repository.mkdir()
    with subprocess.Popen([OPGRAFT, "triton", DEMO / "shapes.cfg", "-o", repository]) as process:
        while process.poll() is None and not any(repository.iterdir()):
            pass
        process.send_signal(number)
    whole = ["shapes/1/model.onnx", "shapes/config.pbtxt", "shapes/labels.txt", "shapes/libopgraft_ops.so"]
    assert (files_below(repository), len(list(repository.iterdir()))) == (whole, 1)


def test_the_command_loads_the_plugins_of_every_engine(tmp_path):
    other = tmp_path / "models/other"
    (other / "1").mkdir(parents=True)
    (other / "1/model.plan").touch()
    for library in (OPS_LIBRARY, SAMPLE_LIBRARY):
        shutil.copy(library, other)
    command = cli("triton", DEMO / "shapes.cfg", "-o", tmp_path / "models", "--mounted-at", "/m").stdout
    plugins = "--backend-config=tensorrt,plugins=/m/other/libsample_ops.so;/m/other/libopgraft_ops.so"
    assert shlex.split(command) == ["tritonserver", "--model-repository=/m", plugins]

    third = shutil.copytree(other, other.with_name("third"))
    (third / SAMPLE_LIBRARY.name).write_text("another build")
    assert "would run both engines with one" in refusal("triton", DEMO / "shapes.cfg", "-o", other.parent, "--force")


def test_the_config_that_the_cpp_tests_expect_of_an_engine():
    config = parse(ROOT / "tests/fixtures/engine_config.pbtxt")
    assert (config.backend, config.max_batch_size, config.instance_group[0].profile) == ("tensorrt", 16, ["0", "1"])


@pytest.mark.gpu
def test_an_engine_is_batched_as_its_profile_allows(tmp_path):
    model = write_model(tmp_path, "(float[N, 4] x) => (float[N, 4] y) { y = MYSELU(x) }")
    cli("build", model, "-o", tmp_path / "m.engine", "--shape", "x=1x4:2x4:5x4")
    command = cli("triton", tmp_path / "m.engine", "-o", tmp_path / "models").stdout
    config = parse(tmp_path / "models/m/config.pbtxt")
    assert (config.backend, config.max_batch_size, tensors(config.output)) == ("tensorrt", 5, [("y", "TYPE_FP32", [4])])
    assert (tmp_path / "models/m/1/model.plan").read_bytes() == (tmp_path / "m.engine").read_bytes()
    assert f"plugins={tmp_path}/models/m/libopgraft_ops.so" in command
    assert "profiles end at 5" in refusal("triton", tmp_path / "m.engine", "-o", tmp_path / "no", "--max-batch", 8)


@pytest.mark.gpu
def test_an_engine_that_mixes_rows_is_not_batched(tmp_path):
    model = write_model(tmp_path, "(float[N, 4] x) => (float[N, 4] y) { y = Softmax<axis = 0>(x) }")
    cli("build", model, "-o", tmp_path / "m.engine")
    assert "will not be batched" in cli("triton", tmp_path / "m.engine", "-o", tmp_path / "models").stderr
    assert parse(tmp_path / "models/m/config.pbtxt").max_batch_size == 0
