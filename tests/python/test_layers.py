"""The direction of dependencies that docs/architecture.md describes."""

import re

import pytest
from support import ROOT

# A folder may use these, and what they use.
USES = {
    "tensorrt": [],
    "kit": ["tensorrt"],
    "base": ["kit"],
    "registry": ["base"],
    "graph": ["registry"],
    "lower": ["graph"],
    "runtime": ["lower"],
    "verify": ["runtime"],
    "media": ["registry", "runtime/cuda"],
    "vision": ["runtime", "media"],
    "check": ["verify"],
    "serve": ["vision"],
    "cli": ["check", "serve"],
}
# The folder that defines each public header.
PUBLIC = {
    "tensorrt": "descriptor error",
    "kit": "op",
    "base": "limits tensor",
    "registry": "operator_library",
    "graph": "edits graph",
    "lower": "lower",
    "runtime/cuda": "cuda",
    "runtime": "engine session",
    "verify": "compare",
    "media": "frames image",
    "vision": "convert detection detector detector_info quantize",
    "check": "check",
    "serve": "triton",
}
HOMES = {header: folder for folder, headers in PUBLIC.items() for header in headers.split()}


def reach(folder):
    return {folder}.union(*map(reach, USES.get(folder, [])))


def includes(source):
    """Those of this project, as paths from the root."""
    for bracket, name in re.findall(r'^#\s*include ([<"])(.*)[>"]', source.read_text(), re.MULTILINE):
        for base in ([source.parent, ROOT / "src"] if bracket == '"' else []) + [ROOT / "include"]:
            if (base / name).is_file():
                yield (base / name).resolve().relative_to(ROOT)
                break


def home_of(path):
    if path.parts[0] == "include":
        return HOMES[path.parts[2].partition(".")[0]]
    return "/".join(path.parts[1:-1]) if path.parts[0] == "src" else "/".join(path.parts)


def sources_in(folder):
    return [path for path in (ROOT / folder).rglob("*") if path.suffix in {".cpp", ".hpp", ".h", ".cu", ".cuh"}]


def violations(sources, allowed):
    found = [(source, path) for source in sources for path in includes(source)]
    assert found
    return [
        f"{source.relative_to(ROOT)} includes {path}"
        for source, path in found
        if not any(f"{home_of(path)}/".startswith(f"{folder}/") for folder in allowed)
    ]


def test_every_folder_has_its_place():
    assert {path.name for path in (ROOT / "src").iterdir() if path.is_dir()} == set(USES)


@pytest.mark.parametrize("folder", USES)
def test_a_folder_uses_only_those_below_it(folder):
    # The detector places a picture with Letterbox's own arithmetic, and hands Detect a run's thresholds.
    shared = (
        {"ops/letterbox/placement.hpp", "ops/detection/detect/call_thresholds.hpp"} if folder == "vision" else set()
    )
    assert violations(sources_in(f"src/{folder}"), reach(folder) | shared) == []


def test_operators_use_only_the_public_kit():
    used = {path for source in sources_in("ops") for path in includes(source) if path.parts[0] != "ops"}
    assert {path.parts[0] for path in used} == {"include"}
    assert {home_of(path) for path in used} <= reach("kit")


def test_public_headers_include_no_source():
    assert {path.parts[0] for source in sources_in("include") for path in includes(source)} == {"include"}
