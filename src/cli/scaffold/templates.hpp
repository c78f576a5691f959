// The files of a new project. Each @word@ is replaced, in names too.
#pragma once

#include <array>
#include <string_view>

namespace opgraft::scaffold {

struct Template {
  std::string_view name;
  std::string_view text;
};

inline constexpr Template cmake_lists{"CMakeLists.txt", R"(cmake_minimum_required(VERSION 3.24)
project(@library@ LANGUAGES CXX)
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()

# The hint is where opgraft was when it wrote this file. Elsewhere, set CMAKE_PREFIX_PATH.
find_package(opgraft REQUIRED HINTS "@prefix@")
opgraft_add_library(@library@ @library@.cu)

enable_testing()
add_test(NAME check COMMAND opgraft::cli check $<TARGET_FILE:@library@>)
)"};

inline constexpr std::array templates{
    cmake_lists,

    Template{"@library@.cu", R"(#include <opgraft/op.hpp>

using namespace opgraft::kit;

// An elementwise operator. For any other kind, replace operator() with shape() and run(): see <opgraft/op.hpp>.
struct @struct@ {
  static constexpr Id id{"@domain@", "@name@", 1};
  Attr<"beta", float> beta = 1.F;
  OPGRAFT_HD float operator()(float x) const { return x / (1 + expf(-beta * x)); }
};
OPGRAFT_OP(@struct@);
)"},

    Template{"example.py",
             R"py("""Writes model.onnx, which has one @name@ node, and compares ONNX Runtime's answer with NumPy's."""

import numpy as np
import onnx
import onnxruntime
from onnx import TensorProto, helper

node = helper.make_node(
    "@name@", ["x"], ["y"], domain="@domain@", plugin_namespace="@domain@", plugin_version="1", beta=1.5
)
x_info, y_info = (helper.make_tensor_value_info(name, TensorProto.FLOAT, [2, 3, 8, 8]) for name in "xy")
graph = helper.make_graph([node], "example", [x_info], [y_info])
opsets = [helper.make_opsetid("", 17), helper.make_opsetid("@domain@", 1)]
onnx.save(helper.make_model(graph, opset_imports=opsets, ir_version=8), "model.onnx")

options = onnxruntime.SessionOptions()
options.register_custom_ops_library("build/lib@library@.so")
session = onnxruntime.InferenceSession("model.onnx", options, providers=["CPUExecutionProvider"])
x = np.random.default_rng(0).standard_normal((2, 3, 8, 8), dtype=np.float32)
(y,) = session.run(None, {"x": x})
np.testing.assert_allclose(y, x / (1 + np.exp(-1.5 * x)), atol=1e-6)
print("@name@ matches NumPy")
)py"},

    Template{"README.md", R"(# @name@

An operator for TensorRT, ONNX Runtime and PyTorch, built with opgraft. It is declared in `@library@.cu`.

```sh
cmake -B build && cmake --build build          # build/lib@library@.so; without nvcc, CPU kernels only
ctest --test-dir build --output-on-failure     # plays TensorRT's part against the library
python example.py                              # needs onnx and onnxruntime; writes model.onnx
opgraft build model.onnx -o model.engine --plugin build/lib@library@.so     # needs a GPU and TensorRT
```
)"},

    Template{".gitignore", "/build/\n/model.onnx\n/model.engine\n"},
};

/// For an operator that stands for a part of a model.
inline constexpr std::array subject_templates{
    cmake_lists,

    Template{"@library@.cu", R"(#include <opgraft/op.hpp>

#include <cmath>

using namespace opgraft::kit;

struct @struct@ {
  static constexpr Id id{"@domain@", "@name@", @version@};
@members@};
OPGRAFT_OP(@struct@);
)"},

    Template{"example.py",
             R"py("""Runs the case in ONNX Runtime, and compares each output with its file in case/."""

from pathlib import Path

import numpy as np
import onnxruntime

options = onnxruntime.SessionOptions()
options.register_custom_ops_library("build/lib@library@.so")
session = onnxruntime.InferenceSession("case/model.onnx", options, providers=["CPUExecutionProvider"])
inputs = {port.name: np.load(f"case/{port.name}.npy") for port in session.get_inputs()}
for port, actual in zip(session.get_outputs(), session.run(None, inputs), strict=True):
    file = Path(f"case/{port.name}.npy")
    if not file.exists():
        raise SystemExit(f"{file} is missing: save there what the original gives for the inputs beside it")
    expected = np.load(file)
    slack = {"float16": 1e-2, "float32": 1e-4}.get(expected.dtype.name, 0)
    largest = np.abs(expected[np.isfinite(expected)].astype(float)).max(initial=0)
    np.testing.assert_allclose(actual, expected, rtol=0, atol=slack * largest, err_msg=port.name, strict=True)
print("@name@ matches the case")
)py"},

    Template{"README.md", R"(# @name@

An operator for TensorRT, ONNX Runtime and PyTorch, built with opgraft. Write its kernel in `@library@.cu`.

```sh
cmake -B build && cmake --build build          # build/lib@library@.so; without nvcc, CPU kernels only
ctest --test-dir build --output-on-failure     # plays TensorRT's part against the library
python example.py                              # needs onnxruntime; fails until the kernel gives what case/ holds
```

Then put it into the model. The build needs a GPU and TensorRT.

```sh
@graft@opgraft build @grafted@ -o model.engine --plugin build/lib@library@.so
```
)"},

    Template{".gitignore", "/build/\n/model.onnx\n/model.engine\n"},
};

}  // namespace opgraft::scaffold
