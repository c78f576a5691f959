"""The inputs and outputs that were recorded from the original plugins."""

import onnx
from support import DATA


def recorded(case, kind, values):
    folder = DATA / "ops" / case / "test_data_set_0"
    tensors = (onnx.load_tensor(folder / f"{kind}_{i}.pb") for i in range(len(values)))
    return {value.name: onnx.numpy_helper.to_array(tensor) for value, tensor in zip(values, tensors, strict=True)}
