"""opgraft.ray, and its example on a cluster of two worker nodes on this machine."""

import importlib.util
import os
import runpy
import signal
import subprocess
import sys
from pathlib import Path

import opgraft
import pytest
from PIL import Image
from support import DEMO, ROOT

pytestmark = pytest.mark.skipif(not importlib.util.find_spec("ray"), reason="needs requirements/ray.txt")
MODEL = DEMO / "shapes.cfg"


def as_records(detections):
    extras = {"mask": None, "keypoints": None, "rotated": None}
    return [{"class": d.class_id, "name": d.name, "score": d.score, "box": list(d.box), **extras} for d in detections]


def test_a_batch_keeps_its_rows_and_its_schema():
    import pyarrow as pa

    predictor, good = opgraft.ray.Predictor(MODEL, threads=1), (DEMO / "scene.png").read_bytes()
    result = predictor(pa.table({"id": [0, 1, 2, 3], "bytes": [good[:99], good, None, good]}))
    expected = as_records(opgraft.Detector(MODEL, threads=1)(good))
    assert result.column_names == ["id", "detections", "error"]
    assert result["detections"].to_pylist() == [None, expected, None, expected]
    assert [bool(error) for error in result["error"].to_pylist()] == [True, False, True, False]
    assert predictor(pa.table({"id": [0], "bytes": [b""]})).schema == result.schema
    with pytest.raises(TypeError, match="pyarrow"):
        predictor({"path": []})


def test_masks_poses_and_oriented_boxes_become_columns():
    import pyarrow as pa

    more = {"mask": (3, 2, [1, 2, 3]), "keypoints": [[1, 2, 0.5]], "rotated": [1, 2, 3, 4, 0.25]}
    (detection := opgraft.Detection.__new__(opgraft.Detection)).__setstate__((1, "thing", 0.75, 0, 0, 2, 2, more))
    predictor = opgraft.ray.Predictor(MODEL)
    predictor._detector = lambda images: [[detection]]
    ((record,),) = predictor(pa.table({"path": ["any"]}))["detections"].to_pylist()
    assert {key: record[key] for key in more} == more | {"mask": {"size": [2, 3], "counts": "123"}}


def test_a_folder_that_does_not_exist_is_no_photo(tmp_path):
    with pytest.raises(opgraft.Error, match=r"^folder 2 of 2 does not exist[^@]*$"):
        opgraft.ray.photos(tmp_path, "s3://key:secret@bucket")


def test_a_broken_detector_is_not_blamed_on_the_photos():
    import pyarrow as pa

    def broken(images):
        raise opgraft.Error("the GPU is lost")

    predictor = opgraft.ray.Predictor(MODEL)
    predictor._detector = broken
    with pytest.raises(opgraft.Error, match="GPU is lost"):
        predictor(pa.table({"path": [str(DEMO / "scene.png")]}))


def run_cluster(folder):
    """Runs the example, in a process of its own. The worker that first meets one photo is killed."""
    import ray
    from ray.cluster_utils import Cluster

    class Mortal(opgraft.ray.Predictor):
        def __call__(self, batch):
            with (folder / "batches").open("a") as log:
                print(ray.get_runtime_context().get_node_id(), os.getpid(), file=log)
            if str(folder / "photos/100.png") in batch["path"].to_pylist() and not (folder / "killed").exists():
                (folder / "killed").touch()
                os.kill(os.getpid(), signal.SIGKILL)
            return super().__call__(batch)

    node = {"node_ip_address": "127.0.0.1", "object_store_memory": 100 << 20, "num_cpus": 2, "num_gpus": 0}
    node["include_log_monitor"] = False
    cluster = Cluster(initialize_head=True, head_node_args=node | {"include_dashboard": False, "no_monitor": True})
    try:
        cluster.add_node(**node)
        ray.init(cluster.address, _node_ip_address="127.0.0.1")
        opgraft.ray.Predictor = Mortal
        sys.argv = ["to_parquet.py", str(MODEL), str(folder / "photos"), str(folder / "results"), "2"]
        runpy.run_path(str(ROOT / "examples/archive/to_parquet.py"))
    finally:
        ray.shutdown()
        cluster.shutdown()


def test_a_killed_worker_loses_no_photo_and_repeats_none(tmp_path):
    import pyarrow.parquet as pq

    (photos := tmp_path / "photos").mkdir()
    scene = Image.open(DEMO / "scene.png").reduce(4)
    good = [photos / f"{number:03}.png" for number in range(140)] + [photos / "_DSC0001.JPG"]
    for number, path in enumerate(good):
        scene.rotate(number).save(path)
    (bad := photos / "050-cut.png").write_bytes(good[0].read_bytes()[:300])

    # Ray keeps to loopback with the first variable. Without this file it asks cloud providers which of them it runs on,
    # even with its statistics off.
    (tmp_path / "ray_bootstrap_config.yaml").write_text("{}")
    local = {"RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0", "RAY_USAGE_STATS_ENABLED": "0", "HOME": str(tmp_path)}
    subprocess.run([sys.executable, __file__, tmp_path], env=os.environ | local, check=True, timeout=900)

    workers = {tuple(line.split()) for line in (tmp_path / "batches").read_text().splitlines()}
    assert (tmp_path / "killed").exists() and len({node for node, _ in workers}) == 2
    rows = pq.read_table(tmp_path / "results").to_pylist()
    assert sorted(row["path"] for row in rows) == sorted(map(str, [*good, bad]))
    detector = opgraft.Detector(MODEL, threads=1)
    for row in rows:
        if row["path"] == str(bad):
            assert row["detections"] is None and bad.name in row["error"]
        else:
            assert row["error"] is None and row["detections"] == as_records(detector(row["path"]))


if __name__ == "__main__":
    run_cluster(Path(sys.argv[1]))
