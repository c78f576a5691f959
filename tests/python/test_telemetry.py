"""ONNX Runtime's telemetry is off before it loads, unless the user has said otherwise."""

import os
import subprocess
import sys

import pytest
from support import DEMO, cli

SWITCH = "ORT_DISABLE_TELEMETRY"
STAND_IN = f"""
#include <stdio.h>
#include <stdlib.h>
__attribute__((constructor)) static void loaded(void) {{
  const char* value = getenv("{SWITCH}");
  puts(value ? value : "unset");
}}
"""


def environment(given):
    others = {name: value for name, value in os.environ.items() if name != SWITCH}
    return others if given is None else others | {SWITCH: given}


@pytest.mark.parametrize(("given", "seen"), [(None, "1"), ("0", "0")])
def test_the_library_sets_it_before_loading(given, seen, tmp_path):
    library = tmp_path / "libonnxruntime.so"
    subprocess.run(["cc", "-shared", "-fPIC", "-xc", "-", "-o", library], input=STAND_IN, text=True, check=True)
    variables = environment(given) | {"OPGRAFT_ONNXRUNTIME": str(library)}
    assert cli("detect", DEMO / "shapes.cfg", DEMO / "scene.png", status=1, env=variables).stdout.split() == [seen]


@pytest.mark.parametrize(("given", "seen"), [(None, "1"), ("0", "0")])
def test_the_package_sets_it_when_imported(given, seen):
    program = f"import os, sys, opgraft; print(os.environ['{SWITCH}'], 'onnxruntime' in sys.modules)"
    assert (
        subprocess.check_output([sys.executable, "-c", program], env=environment(given), text=True) == f"{seen} False\n"
    )
