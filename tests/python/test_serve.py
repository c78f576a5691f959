"""`opgraft serve`, against the real Triton."""

import base64
import gzip
import io
import json
import os
import re
import shutil
import signal
import socket
import struct
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from http.client import HTTPConnection
from pathlib import Path

import cv2
import numpy as np
import onnx
import opgraft
import pytest
import tritonclient.grpc as grpc
import tritonclient.http as http
from detections import detect_json
from first_release import MANUAL, needs_history
from PIL import Image
from serving import free_ports, get, needs_triton, serve
from support import BUILD, DEMO, ROOT, cli, refusal
from tritonclient.utils import InferenceServerException, np_to_triton_dtype

pytestmark = needs_triton

INFER = "/v2/models/shapes/infer"
MODEL = DEMO / "shapes.cfg"
FLAGS = ["--score", 0.3]
SCENE = (DEMO / "scene.png").read_bytes()


class Client:
    def __init__(self, server, protocol, model="shapes"):
        self.protocol, self.model = protocol, model
        self.connection = protocol.InferenceServerClient(f"127.0.0.1:{server.port + (protocol is grpc)}")

    def infer(self, **arrays):
        inputs = [self.protocol.InferInput(name, a.shape, np_to_triton_dtype(a.dtype)) for name, a in arrays.items()]
        for tensor, array in zip(inputs, arrays.values(), strict=True):
            tensor.set_data_from_numpy(array)
        return self.connection.infer(self.model, inputs)

    def detect(self, file):
        result = self.infer(image=np.array([[file]], object))
        ((count,),) = result.as_numpy("num_detections")
        assert result.as_numpy("scores").shape == (1, max(count, 1))
        columns = [result.as_numpy(name)[0, :count].tolist() for name in ("classes", "names", "scores", "boxes")]
        return [(number, name.decode(), score, box) for number, name, score, box in zip(*columns, strict=True)]


def metric(server, name):
    return float(re.search(rf"^{name}{{.*}} (\S+)$", get(server.port + 2, "/metrics"), re.MULTILINE)[1])


def post(port, path, body, headers=()):
    """The status and the answer."""
    connection = HTTPConnection("127.0.0.1", port)
    connection.request("POST", path, body, dict(headers))
    response = connection.getresponse()
    return response.status, json.loads(response.read())


def image_request(*files, **fields):
    data = [base64.b64encode(file).decode() for file in files]
    image = {"name": "image", "datatype": "BYTES", "shape": [len(files), 1], "data": data}
    return json.dumps({"inputs": [image], **fields}).encode()


def triton_of(server):
    (child,) = Path(f"/proc/{server.pid}/task/{server.pid}/children").read_text().split()
    return int(child)


@pytest.fixture(scope="module")
def server():
    with serve(MODEL, *FLAGS, "--instances", 2, "--queue-delay", 2000) as process:
        yield process


@pytest.fixture(scope="module")
def photos(tmp_path_factory):
    """Different files, one with nothing in it, each with its detections."""
    folder, scene = tmp_path_factory.mktemp("photos"), cv2.imread(str(DEMO / "scene.png"))
    images = [cv2.resize(np.rot90(scene, i), (120 + 9 * i, 150)) for i in range(12)] + [np.zeros((40, 40, 3), np.uint8)]
    paths = [folder / f"{i}.{'png' if i % 2 else 'jpg'}" for i in range(len(images))]
    for path, image in zip(paths, images, strict=True):
        cv2.imwrite(str(path), image)
    answers = [
        [(d["class"], d["name"], float(np.float32(d["score"])), np.float32(d["box"]).tolist()) for d in found]
        for found in detect_json(MODEL, paths, *FLAGS)
    ]
    assert all(answers[:-1])
    assert not answers[-1]
    return [(path.read_bytes(), answer) for path, answer in zip(paths, answers, strict=True)]


def test_sixteen_clients_get_exactly_the_commands_answers(server, photos):
    clients, requests = 16, 2000

    def send(number):
        client = Client(server, grpc if number % 2 else http)
        chosen = [photos[i % len(photos)] for i in range(number, requests, clients)]
        return sum(client.detect(file) == expected for file, expected in chosen)

    before = [metric(server, name) for name in ("nv_inference_count", "nv_inference_exec_count")]
    with ThreadPoolExecutor(clients) as pool:
        assert sum(pool.map(send, range(clients))) == requests
    assert metric(server, "nv_inference_exec_count") - before[1] < requests, "no requests were batched"
    assert metric(server, "nv_inference_count") - before[0] > requests - clients  # The last are counted after replying.


def test_a_corrupt_image_fails_only_its_own_request(photos):
    good, expected = photos[0]
    files = [good, good[: len(good) // 2], good, b"", b"plain text!", good]

    def send(file):
        try:
            return Client(server, grpc).detect(file)
        except InferenceServerException as error:
            return error.status()

    # The long delay makes Triton wait for all six, so that they do share a batch.
    flags = [*FLAGS, "--max-batch", len(files), "--queue-delay", 30_000_000]
    with serve(MODEL, *flags) as server, ThreadPoolExecutor(len(files)) as pool:
        answers = list(pool.map(send, files))
    assert answers == [expected if file is good else "StatusCode.INVALID_ARGUMENT" for file in files]


def test_a_detector_with_a_users_operator_takes_every_format(server, tmp_path):
    cli("convert", MODEL, "-o", tmp_path / "plain.onnx")
    model = onnx.load(tmp_path / "plain.onnx")
    for node in model.graph.node:
        node.input[:] = ["same" if name == "input" else name for name in node.input]
    model.graph.node.insert(0, onnx.helper.make_node("Affine", ["none", "input"], ["same"], domain="sample"))
    model.graph.node.insert(0, onnx.helper.make_node("Sub", ["input", "input"], ["none"]))
    model.opset_import.append(onnx.helper.make_opsetid("sample", 1))
    onnx.save(model, tmp_path / "shapes.onnx")
    pixels = cv2.imread(str(DEMO / "scene.png"))
    with serve(tmp_path / "shapes.onnx", *FLAGS, "--plugin", BUILD / "tests/libsample_ops.so") as grafted:
        for extension in ".bmp", ".tiff", ".webp":
            file = cv2.imencode(extension, pixels)[1].tobytes()
            assert Client(grafted, http).detect(file) == Client(server, http).detect(SCENE) != []


def test_json_clients_send_base64(server, photos):
    file, expected = photos[1]
    image = {"name": "image", "datatype": "BYTES", "shape": [1, 1], "data": [base64.b64encode(file).decode()]}
    body = {"inputs": [image], "outputs": [{"name": "names"}]}
    (names,) = json.loads(get(server.port, "/v2/models/shapes/infer", body))["outputs"]
    assert names["data"] == [name for _, name, _, _ in expected]


def test_classifying_the_scores_of_an_empty_picture_does_not_end_the_server(server, photos):
    image = {"name": "image", "datatype": "BYTES", "shape": [1, 1], "data": [base64.b64encode(photos[-1][0]).decode()]}
    body = {"inputs": [image], "outputs": [{"name": "scores", "parameters": {"classification": 2}}]}
    assert json.loads(get(server.port, "/v2/models/shapes/infer", body))["outputs"][0]["name"] == "scores"
    assert Client(server, http).detect(SCENE)


def test_classifying_text_is_refused(server):
    body = image_request(SCENE, outputs=[{"name": "names", "parameters": {"classification": 2}}])
    status, answer = post(server.port, INFER, body)
    assert (status, "no classification" in answer["error"]) == (400, True)
    image = grpc.InferInput("image", [1, 1], "BYTES").set_data_from_numpy(np.array([[SCENE]], object))
    with pytest.raises(InferenceServerException, match="no classification"):
        Client(server, grpc).connection.infer("shapes", [image], outputs=[grpc.InferRequestedOutput("names", 2)])


def test_a_large_photo_may_have_any_content_type_and_be_compressed(server):
    body, form = image_request(SCENE + bytes(8 << 20)), {"Content-Type": "application/x-www-form-urlencoded"}
    expected = post(server.port, INFER, image_request(SCENE))
    assert expected[0] == 200
    assert post(server.port, INFER, body, form) == expected
    assert post(server.port, INFER, gzip.compress(body), {"Content-Encoding": "gzip"}) == expected
    assert post(server.port, INFER, iter([body[:99], body[99:]])) == expected
    assert post(server.port + 2, "/metrics", body, form)[0] == 404


def test_no_request_ends_triton(server):
    def tensor(**fields):
        return json.dumps({"inputs": [{"name": "image", "datatype": "FP64", "shape": [1, 1], "data": [1]} | fields]})

    triton, length = triton_of(server), "Inference-Header-Content-Length"
    requests = [
        (400, "[" * 3_000_000),
        (400, ""),
        (400, "", {length: "0"}),
        (400, "{}", {length: "99"}),
        (400, "{}", {length: "-1"}),
        (400, "{}", {"Content-Encoding": "gzip"}),
        (415, "{}", {"Content-Type": "multipart/form-data; boundary=a"}),
        (413, gzip.compress(bytes(257 << 20), 1), {"Content-Encoding": "gzip"}),
        (400, tensor(shape=[2**31 - 1] * 2)),
        (400, tensor(shape=[-1, 1])),
        (400, tensor(shape=[0, 1], datatype="BYTES", data=[])),
        (500, tensor(data=[1] * 9999)),
        (400, tensor(datatype="BYTES", data=["a"] * 9999)),
        (400, tensor(datatype="?")),
        (400, tensor(parameters={"binary_data_size": 2**40})),
        (400, tensor(parameters={"shared_memory_region": "a", "shared_memory_byte_size": 8})),
    ]
    assert [post(server.port, INFER, *request)[0] for _, *request in requests] == [status for status, *_ in requests]
    assert Client(server, http).detect(SCENE)
    assert triton_of(server) == triton


def test_clients_cannot_share_memory_or_change_the_server(server):
    for path in ("/v2/systemsharedmemory/region/a/register", "/v2/logging", "/v2/trace/setting"):
        assert post(server.port, path, "{}")[0] == 404
    with pytest.raises(InferenceServerException, match="restricted"):
        Client(server, grpc).connection.register_system_shared_memory("a", "/opgraft-absent", 8)
    for protocol in (http, grpc):
        connection = Client(server, protocol).connection
        assert connection.is_server_ready()
        assert "image" in str(connection.get_model_metadata("shapes"))


def test_huge_pictures_and_their_decoders_stay_under_a_gibibyte():
    def blank(side, mode, kind, **options):
        Image.new(mode, (side, side)).save(file := io.BytesIO(), kind, **options)
        return file.getvalue()

    def send(files):
        status, answer = post(server.port, INFER, image_request(*files, outputs=[{"name": "num_detections"}]))
        return answer["outputs"][0]["data"] if status == 200 else answer["error"]

    png = blank(11000, "1", "PNG")
    progressive = blank(9000, "RGB", "JPEG", progressive=True, subsampling=0)
    extents = progressive.index(b"\xff\xc2") + 5
    too_large = progressive[:extents] + struct.pack(">HH", 11000, 11000) + progressive[extents + 4 :]
    requests = [[png, png], [SCENE, progressive], [blank(7000, "1", "TIFF", compression="group4")], [png, too_large]]
    with serve(MODEL, "--instances", 4, "--max-batch", 2) as server, ThreadPoolExecutor(4) as pool:
        *answers, error = pool.map(send, requests)
        assert answers == [[0, 0], [*send([SCENE]), 0], [0]]
        peak = re.search(r"VmHWM:\s*(\d+) kB", Path(f"/proc/{triton_of(server)}/status").read_text())
    assert "takes 1039 MiB, above the server's limit of 800" in error
    assert int(peak[1]) < 1 << 20


def test_a_request_above_the_limit_is_refused(server):
    with pytest.raises(InferenceServerException, match="above the limit of 268435456 bytes"):
        Client(server, http).detect(bytes(2**28))
    assert Client(server, http).detect(SCENE)


def test_it_listens_on_loopback_only(server):
    tables = [path for path in map(Path, ["/proc/net/tcp", "/proc/net/tcp6"]) if path.exists()]
    rows = [line.split() for table in tables for line in table.read_text().splitlines()[1:]]
    listening = [row[1].split(":") for row in rows if row[3] == "0A"]
    for port in range(server.port, server.port + 3):
        addresses = [address for address, at in listening if int(at, 16) == port]
        assert addresses
        assert all(address.endswith("0100007F") for address in addresses)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_stops_it_cleanly(number, tmp_path):
    with serve(MODEL, env=os.environ | {"TMPDIR": str(tmp_path)}) as server:
        assert Client(server, http).detect(SCENE)
        assert list(tmp_path.glob(".opgraft-*"))
        idle = [Client(server, protocol) for protocol in (http, grpc)]
        assert all(client.detect(SCENE) for client in idle)
        triton = str(triton_of(server))
        with socket.create_connection(("127.0.0.1", server.port)) as stalled:
            stalled.sendall(f"POST {INFER} HTTP/1.1\r\nContent-Length: 9\r\n\r\n{{".encode())
            server.send_signal(number)
            assert server.wait(20) == 0
    assert not list(tmp_path.glob(".opgraft-*"))
    assert not Path("/proc", triton).exists()


def test_triton_is_started_again_after_a_crash():
    with serve(MODEL, stderr=subprocess.PIPE) as server:
        os.kill(triton_of(server), signal.SIGKILL)
        assert "signal 9, and is started again" in server.stderr.readline()
        for _ in range(600):
            if (status := post(server.port, INFER, image_request(SCENE))[0]) != 503:
                break
            time.sleep(0.1)
        assert status == 200


def save(path, graph):
    header = '<ir_version: 8, opset_import: ["": 17, "sample": 1, "custom": 1]> m '
    onnx.save(onnx.parser.parse_model(header + graph), path)
    return path


def test_any_other_model_takes_tensors(tmp_path):
    graph = """(float[N, W] x) => (float[N, W] y, int64[N] best) {
        y = sample.Affine<gain = 3.0>(x, x)
        best = ArgMax<axis = 1, keepdims = 0>(y)
    }"""

    def send(seed):
        client, random = Client(server, grpc if seed % 2 else http, "affine"), np.random.default_rng(seed)
        for _ in range(10):
            x = random.integers(0, 99, (random.integers(1, 4), random.integers(2, 4))).astype(np.float32)
            result = client.infer(x=x)
            np.testing.assert_array_equal(result.as_numpy("y"), 4 * x, strict=True)
            np.testing.assert_array_equal(result.as_numpy("best"), x.argmax(axis=1)[:, None], strict=True)

    flags = ["--plugin", BUILD / "tests/libsample_ops.so", "--queue-delay", 5000]
    with serve(save(tmp_path / "affine.onnx", graph), *flags) as server, ThreadPoolExecutor(8) as pool:
        assert server.banner == "Serving affine (tensors in)\n"
        assert "joined along their first axis, up to 8" in [server.stdout.readline() for _ in range(4)][-1]
        list(pool.map(send, range(8)))


@pytest.mark.parametrize(
    ("graph", "reference", "node"),
    [
        ("y = Sub(x, m)", lambda x: x - x.mean(axis=0), "ReduceMean"),
        ("hit = Greater(first, m0)\n y = Compress<axis = 0>(x, hit)", lambda x: x[x[:, 0] > 4], "Compress"),
    ],
    ids=["mean", "hits"],
)
def test_sixteen_clients_of_a_model_that_mixes_rows_get_their_own_answers(graph, reference, node, tmp_path):
    text = f"""(float[N, 2] x) => (float[N, 2] y) <int64 zero = {{0}}, float m0 = {{4}}> {{
        m = ReduceMean<axes = [0]>(x)
        first = Gather<axis = 1>(x, zero)
        {graph}
    }}"""

    def send(seed):
        client, random = Client(server, grpc if seed % 2 else http, "m"), np.random.default_rng(seed)
        for _ in range(125):
            x = random.integers(0, 10, (random.integers(1, 3), 2)).astype(np.float32)
            np.testing.assert_array_equal(client.infer(x=x).as_numpy("y").reshape(-1, 2), reference(x))

    with serve(save(tmp_path / "m.onnx", text), "--queue-delay", 2000) as server, ThreadPoolExecutor(16) as pool:
        notes = [server.stdout.readline() for _ in range(5)][3:]
        assert notes[0].startswith("Not served as a detector: ")
        assert notes[1].startswith(f"Requests run alone: the {node} node")
        list(pool.map(send, range(16)))
        if node == "Compress":
            x = {"name": "x", "datatype": "FP32", "shape": [1, 2], "data": [0, 0]}
            body = {"inputs": [x], "outputs": [{"name": "y", "parameters": {"classification": 1}}]}
            triton = triton_of(server)
            assert post(server.port, "/v2/models/m/infer", json.dumps(body))[0] in (200, 400)
            send(0)
            assert triton_of(server) == triton


def test_a_detector_that_mixes_images_takes_one_request_at_a_time(tmp_path):
    opgraft.convert(MODEL, batch="dynamic").save(tmp_path / "shapes.onnx")
    model = onnx.load(tmp_path / "shapes.onnx")
    stem = next(node for node in model.graph.node if "input" in node.input)
    stem.input[0] = "mixed"
    model.graph.node.insert(0, onnx.helper.make_node("LpNormalization", ["input"], ["mixed"], axis=0))
    onnx.save(model, tmp_path / "shapes.onnx")
    with serve(tmp_path / "shapes.onnx", "--max-batch", 4) as server:
        assert server.banner == "Serving shapes (images in)\n"
        assert "Requests run alone: the LpNormalization" in [server.stdout.readline() for _ in range(4)][-1]
        assert "dynamic_batching" not in get(server.port, "/v2/models/shapes/config")


def test_a_detector_can_take_tensors_too(tmp_path):
    model = opgraft.convert(MODEL)
    model.save(tmp_path / "shapes.onnx")
    x = np.random.default_rng(0).random(model.inputs[0].shape, np.float32)
    with serve(tmp_path / "shapes.onnx", "--tensors") as server:
        boxes = Client(server, grpc).infer(input=x).as_numpy("boxes")
    np.testing.assert_array_equal(boxes, opgraft.onnxruntime.session(model).run(["boxes"], {"input": x})[0])


@pytest.mark.parametrize("taken", range(3), ids=["http", "grpc", "metrics"])
def test_a_port_that_is_taken_is_named(tmp_path, taken):
    model, port = save(tmp_path / "m.onnx", "(float[N] x) => (float[N] y) { y = Neg(x) }"), free_ports()
    with socket.create_server(("127.0.0.1", port + taken)):
        line = refusal("serve", model, "--tensors", "--port", port, timeout=60)
    assert f"cannot listen on port {port + taken} " in line


def test_other_failures_to_start_take_one_line(tmp_path):
    model = save(tmp_path / "m.onnx", "(float[N] x) => (float[N] y) { y = sample.Affine(x, x) }")
    port = ["--port", free_ports()]
    assert "Affine" in refusal("serve", model, "--tensors", *port, timeout=60)
    assert "no detector" in refusal("serve", model, "--score", 0.5, *port, timeout=60)
    assert "OPGRAFT_TRITON" in refusal("serve", model, *port, env=os.environ | {"OPGRAFT_TRITON": str(tmp_path)})
    strings = save(tmp_path / "s.onnx", "(string[N] x) => (string[N] y) { y = Identity(x) }")
    assert "'x' holds strings" in refusal("serve", strings, "--tensors", *port, timeout=60)
    model.write_text("not a model")
    assert "m.onnx" in refusal("serve", model, *port, timeout=60)


def test_an_operator_from_opgraft_new(tmp_path):
    cli("new", "Fresh", cwd=tmp_path)
    cmake = shutil.which("cmake", path=os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]]))
    for arguments in (["-B", "build", "-DOPGRAFT_CUDA=OFF"], ["--build", "build"]):
        subprocess.run([cmake, *arguments], cwd=tmp_path / "Fresh", check=True)
    model = save(tmp_path / "m.onnx", "(float[N, 3] x) => (float[N, 3] y) { y = custom.Fresh<beta = 2.0>(x) }")
    x = np.float32([[-1, 0.5, 2]])
    with serve(model, "--plugin", tmp_path / "Fresh/build/libfresh.so") as server:
        y = Client(server, http, "m").infer(x=x).as_numpy("y")
    np.testing.assert_allclose(y, x / (1 + np.exp(-2 * x)), rtol=1e-6)


@pytest.mark.parametrize("release", ["this", pytest.param("0.1.0", marks=needs_history)])
def test_the_manuals_calls(release):
    page = (ROOT / "docs/serving.md").read_text() if release == "this" else MANUAL["serving.md"]
    start, curl, client = re.findall(r"<!-- tested with triton -->\n```\w+\n(.*?)```", page, re.DOTALL)
    model = re.fullmatch(r"opgraft serve (\S+) --port 8000\n", start)[1]
    best = opgraft.Detector(MODEL)(SCENE)[0].name
    with serve(model, cwd=DEMO) as server:
        for interpreter, code in [("bash", curl), (sys.executable, client)]:
            moved = code.replace(":8000", f":{server.port}").replace(":8001", f":{server.port + 1}")
            environment = os.environ | {"no_proxy": "127.0.0.1"}
            assert best in subprocess.check_output([interpreter, "-c", moved], cwd=DEMO, env=environment, text=True)
