"""`opgraft bench`. What it times is prepared without a GPU, and tested in tests/cpp/check."""

import json

import pytest
from attention_exports import export
from support import DEMO, cli, has_gpu, refusal


@pytest.mark.skipif(has_gpu(), reason="needs a machine without a GPU")
def test_without_a_gpu_it_says_so(tmp_path):
    export(tmp_path / "a.onnx", "d-fine", dynamic="batch")
    for subject in [[DEMO / "warp.onnx"], ["--op", "DeformableAttention"], [tmp_path / "a.onnx", "--grafts", "--fp16"]]:
        assert "driver" in refusal("bench", *subject)


def test_mistakes_are_told_before_the_gpu_is_needed():
    assert "name a model" in cli("bench", status=2).stderr
    assert "--grafts" in cli("bench", "--grafts", "a.onnx", "b.onnx", "c.onnx", status=2).stderr
    assert "no operator replaces a subgraph" in refusal("bench", "--grafts", DEMO / "warp.onnx")
    assert "no attribute" in refusal("bench", "--op", "DeformableAttention pints=3")
    assert "no uint8" in refusal("bench", "--op", "Letterbox")


@pytest.mark.gpu
def test_a_graft_is_timed_against_its_subgraph(tmp_path):
    export(tmp_path / "a.onnx", "d-fine", dynamic="batch")
    report = json.loads(cli("bench", tmp_path / "a.onnx", "--grafts", "--layers", "--json", "--rounds", 3).stdout)
    subgraph, graft = report["subjects"]
    assert graft["name"].startswith("DeformableAttention")
    assert graft["inputs"] == subgraph["inputs"]
    assert graft["cuda_graph"]
    for subject in subgraph, graft:
        fused = [layer for layer in subject["layers"] if "DeformableAttention" in layer["name"]]
        assert subject["layers"] and bool(fused) == (subject is graft)
