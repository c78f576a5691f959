// A layer's inputs and outputs, in a form that suits every TensorRT generation.
#pragma once

#include <algorithm>
#include <span>
#include <string>
#include <tuple>
#include <vector>

#include "check/driver/example.hpp"
#include "tensorrt/abi/elements.hpp"

namespace opgraft::check {

/// Every int8 tensor is given this scale.
inline constexpr float int8_scale = 1.0F / 32;

struct Encoding {
  trt::ElementType type = trt::ElementType::float32;
  trt::TensorFormat format = trt::TensorFormat::linear;
};

/// An encoding for each input, then for each output.
using Combination = std::vector<Encoding>;

struct Port {
  Encoding encoding;
  /// At build time, -1 where `min` and `max` differ.
  Dims dims;
  Dims min;
  Dims opt;
  Dims max;
  /// For an output, the input whose memory it shares, or -1.
  std::int32_t aliased_input = -1;
  /// For an output that is a size tensor, the most that it may hold. Otherwise -1.
  std::int64_t bound = -1;

  auto members() { return std::tie(encoding, dims, min, opt, max, aliased_input, bound); }
};

struct Ports {
  /// Inputs, then outputs.
  std::vector<Port> all;
  std::int32_t input_count = 0;

  std::int32_t output_count() const { return static_cast<std::int32_t>(all.size()) - input_count; }
  Combination combination() const;
  /// "input 1" or "output 0".
  std::string name_of(std::size_t position) const;
  auto members() { return std::tie(all, input_count); }
};

constexpr DataType data_type_of(trt::ElementType type) { return trt::to_onnx<DataType>(type); }

std::string to_string(trt::ElementType type);
std::string to_string(Encoding encoding);
std::string to_string(std::span<const trt::ElementType> types);
/// The inputs, such as "float32[?,4], int32[2]".
std::string to_string(const Ports& ports);

template <class E>
trt::TensorDesc<E> desc_of(const Port& port) {
  const float scale = port.encoding.type == trt::ElementType::int8 ? int8_scale : 1.0F;
  return {trt::to_extents<E>(port.dims), port.encoding.type, port.encoding.format, scale};
}

template <class E>
std::vector<trt::TensorDesc<E>> descs_of(const Ports& ports) {
  std::vector<trt::TensorDesc<E>> descs;
  for (const Port& port : ports.all) descs.push_back(desc_of<E>(port));
  return descs;
}

template <class E>
std::vector<trt::TensorRange<E>> ranges_of(const Ports& ports) {
  std::vector<trt::TensorRange<E>> ranges;
  for (const Port& port : ports.all) {
    ranges.push_back({desc_of<E>(port), trt::to_extents<E>(port.min), trt::to_extents<E>(port.max)});
    if constexpr (requires { ranges.back().opt; }) ranges.back().opt = trt::to_extents<E>(port.opt);
  }
  return ranges;
}

}  // namespace opgraft::check
