#!/usr/bin/env bash
# Turns a PyTorch export of a + b + alpha into one Test_Add_TRT node, and compares the two models' outputs.
# Needs opgraft, and a python with torch and onnxscript, on PATH. Writes to the current folder.
set -euo pipefail
here=$(dirname "$0")

python "$here/export.py" plain.onnx
opgraft graph collapse plain.onnx -o fused.onnx --pattern "$here/pattern.txt" --op Test_Add_TRT --lift alpha

python -c '
import numpy as np
for seed, name in enumerate("ab"):
    np.save(name, np.random.default_rng(seed).random((2, 3, 8), np.float32))'
for model in plain fused; do
  opgraft run $model.onnx --input a=a.npy --input b=b.npy --output $model
done
python -c '
import numpy as np
np.testing.assert_allclose(np.load("fused/y.npy"), np.load("plain/y.npy"), rtol=1e-6)
print("the outputs are equal")'
