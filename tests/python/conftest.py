import os
import sys

import pytest
from support import BUILD, DATA, has_gpu

# The package under test is the one in the build tree, here and in child processes.
sys.path.insert(0, str(BUILD / "python"))
os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, [str(BUILD / "python"), os.environ.get("PYTHONPATH")]))
os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # Tests load ONNX Runtime themselves too.


def pytest_runtest_setup(item):
    if item.get_closest_marker("gpu") and not has_gpu():
        pytest.skip("needs a GPU")
    if item.get_closest_marker("data") and not DATA.is_dir():
        pytest.skip("needs the test data: set OPGRAFT_TEST_DATA")
