// An operator as a layer of a network: everything that the V2 and V3 plugins do alike. Failures are thrown.
#pragma once

#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "kit/hosts/tensorrt/entry.hpp"
#include "tensorrt/abi/elements.hpp"
#include "tensorrt/abi/expressions.hpp"

namespace opgraft::trt {

/// TensorRT's question has no way to fail. With this answer the build does, where 0 would let a kernel overrun.
inline constexpr std::size_t impossible_workspace = std::size_t{1} << 50;

/// From now on every layer runs its CPU kernel.
void run_layers_on_cpu() noexcept;

inline std::size_t as_size(std::int32_t count) { return static_cast<std::size_t>(count); }

/// The parts of a TensorDesc that do not depend on the generation.
struct Described {
  std::optional<op::Shape> shape;
  ElementType type;
  TensorFormat format;
  float scale;
};

template <class E>
Described describe(const TensorDesc<E>& desc) {
  return {to_shape(desc.dims), desc.type, desc.format, desc.scale};
}

/// At the largest shape of the profile.
template <class E>
Described describe(const TensorRange<E>& range) {
  return {to_shape(range.max), range.desc.type, range.desc.format, range.desc.scale};
}

template <class Desc>
std::vector<Described> describe(const Desc* descs, std::size_t count) {
  std::vector<Described> described;
  described.reserve(count);
  for (const Desc& desc : std::span(descs, count)) described.push_back(describe(desc));
  return described;
}

class Layer {
 public:
  Layer(const Entry& entry, const FieldList* fields);
  static Layer deserialize(const Entry& entry, std::string_view state);
  std::string serialize() const;
  /// The same layer, not yet attached.
  Layer clone() const { return {*entry_, instance_, input_count_}; }

  const Entry& entry() const { return *entry_; }
  const op::Instance& instance() const { return instance_; }
  std::size_t output_count() const { return instance_.output_count(); }
  /// TensorRT does not pass this to enqueue, so the layer keeps it from configuration, also across serialization.
  std::size_t input_count() const { return input_count_; }
  void set_input_count(std::size_t count) { input_count_ = count; }

  std::vector<ElementType> output_types(std::span<const ElementType> inputs) const;
  /// From TensorRT 10, a counted output has as many rows as the count says. Before, it is padded to its bound.
  template <class E>
  std::vector<SymbolicExtents<E>> output_shapes(std::span<const SymbolicExtents<E>> inputs,
                                                ExpressionBuilder<E>& builder) const;
  /// `decided` is the first few of the inputs followed by the outputs.
  bool supports(std::span<const Described> decided, std::size_t input_count) const;
  std::size_t workspace_size(std::span<const Described> inputs) const;
  /// Fails for an operator without the kernel that enqueue() would need.
  void require_kernel() const;

  /// Creates the operator's per-context state, unless the layer has it already.
  void attach();
  void detach() { context_.reset(); }
  void enqueue(std::span<const Described> input_descs, std::span<const Described> output_descs,
               const void* const* inputs, void* const* outputs, const op::RunOptions& options);

 private:
  Layer(const Entry& entry, op::Instance instance, std::size_t input_count);

  const Entry* entry_;
  op::Instance instance_;
  std::size_t input_count_;
  std::unique_ptr<op::Context> context_;
};

}  // namespace opgraft::trt
