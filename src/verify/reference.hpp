// Running a model as the reference.
#pragma once

#include <cstdint>
#include <functional>
#include <random>

#include "opgraft/graph.hpp"

namespace opgraft::verify {

/// Computes a model's outputs from its inputs.
using Runnable = std::function<Tensors(const Tensors&)>;

/// ONNX Runtime on the CPU, node by node: its fusions round in their own ways, and its int8 kernels saturate.
Runnable open_reference(const Model& model, const PluginPaths& plugins);

/// From 0 up to 1. The standard's distributions differ between libraries, and a seed must not.
inline double next_fraction(std::mt19937_64& random) { return static_cast<double>(random() >> 11U) * 0x1p-53; }

}  // namespace opgraft::verify
