"""Creates DeformablePoolPluginDynamic through TensorRT's registry, as scripts written for the original plugin do.

    python create_plugin.py

The only change to such a script is the library that it loads. No GPU is needed.
"""

import ctypes
from typing import Any

import numpy as np
import opgraft

try:
    import tensorrt as trt
except ImportError:
    import tensorrt_lean_bindings as trt


def create_deformable_pool(out_size: tuple[int, int], spatial_scale: float, sampling_ratio: int, gamma: float) -> Any:
    # A field borrows its array, so these must live until the plugin exists.
    values = {
        "out_size": np.array(out_size, np.int32),
        "spatial_scale": np.array([spatial_scale], np.float32),
        "sampling_ratio": np.array([sampling_ratio], np.int32),
        "gamma": np.array([gamma], np.float32),
    }
    types = {"int32": trt.PluginFieldType.INT32, "float32": trt.PluginFieldType.FLOAT32}
    fields = trt.PluginFieldCollection([trt.PluginField(name, v, types[v.dtype.name]) for name, v in values.items()])

    registry = trt.get_plugin_registry()
    if trt.__version__.startswith("8."):
        creator = registry.get_plugin_creator("DeformablePoolPluginDynamic", "1", "")
        return creator.create_plugin("pool", fields)  # for network.add_plugin_v2
    creator = registry.get_creator("DeformablePoolPluginDynamic", "1", "")
    return creator.create_plugin("pool", fields, trt.TensorRTPhase.BUILD)  # for network.add_plugin_v3


if __name__ == "__main__":
    ctypes.CDLL(opgraft.library_path())
    plugin = create_deformable_pool(out_size=(3, 5), spatial_scale=0.25, sampling_ratio=2, gamma=0.1)
    if trt.__version__.startswith("8."):
        name = plugin.plugin_type
    else:
        name = plugin.get_capability_interface(trt.PluginCapabilityType.CORE).plugin_name
    print(f"TensorRT {trt.__version__} created {name}")
