// TensorRT's expression builder, as a plugin's shape rule sees it.
#pragma once

#include <algorithm>
#include <cstdint>
#include <deque>
#include <limits>
#include <map>
#include <string>
#include <vector>

#include "tensorrt/abi/expressions.hpp"

namespace opgraft::check {

/// Instead of a formula, an extent is its value at each of a few points of the profile.
struct SampledExtent {
  bool constant = true;
  std::vector<std::int64_t> values;
  /// Stands in for a shape input that the example lacks.
  bool made_up = false;
};

using SampledShape = std::vector<SampledExtent>;

struct ShapeQuestion {
  std::vector<SampledShape> inputs;
  /// The values of a V3 plugin's shape inputs.
  std::vector<SampledShape> shape_inputs;
};

struct ShapeAnswer {
  std::vector<SampledShape> outputs;
  /// Why `outputs` is incomplete, or empty.
  std::string problem;
  /// Whether the plugin asked a dynamic extent for its constant value.
  bool took_constant = false;
  /// For each output that is a size tensor, the most that it may hold at the first point.
  std::map<std::int32_t, std::int64_t> bounds;
};

std::int64_t apply(trt::Operation operation, std::int64_t first, std::int64_t second);
std::string to_string(const std::vector<SampledShape>& shapes);

/// Lives for one call, as TensorRT's expressions do. `E` is the generation's Extent.
template <class E>
class Expressions final : trt::ExpressionBuilderImpl<E> {
 public:
  explicit Expressions(const ShapeQuestion& question) {
    for (const SampledShape& shape : question.inputs) inputs_.push_back(add_shape(shape));
    for (const SampledShape& shape : question.shape_inputs) shape_inputs_.push_back(add_shape(shape));
    // TensorRT always gives a plugin its shape inputs, so a correct one need not count them.
    const SampledShape stand_in(trt::max_rank, {true, std::vector<std::int64_t>(points_, 1), true});
    for (int spare = 0; spare < spare_shape_inputs; ++spare) shape_inputs_.push_back(add_shape(stand_in));
  }

  static constexpr int spare_shape_inputs = 4;
  const trt::SymbolicExtents<E>* shape_inputs() const { return shape_inputs_.data(); }
  const trt::SymbolicExtents<E>* inputs() const { return inputs_.data(); }
  std::int32_t input_count() const { return static_cast<std::int32_t>(inputs_.size()); }
  trt::ExpressionBuilder<E>& builder() { return facade_; }

  bool used_spare_shape_input(const std::vector<trt::SymbolicExtents<E>>& outputs) const {
    return std::ranges::any_of(nodes_, [&](const Node& node) {
      const auto holds = [&](const auto& output) { return std::ranges::count(output.extent, &node.facade) != 0; };
      return node.extent.made_up && (node.was_read || std::ranges::any_of(outputs, holds));
    });
  }

  ShapeAnswer read(const std::vector<trt::SymbolicExtents<E>>& outputs) const {
    ShapeAnswer answer{.took_constant = std::ranges::any_of(nodes_, &Node::misread), .bounds = bounds_};
    for (const auto& [output, bound] : bounds_) {
      if (output < 0 || output >= std::ssize(outputs) || outputs[output].rank != 0)
        return {.problem = "output " + std::to_string(output) + " is declared as a size tensor, but is not a scalar"};
    }
    for (const trt::SymbolicExtents<E>& output : outputs) {
      const std::string name = "output " + std::to_string(answer.outputs.size());
      if (output.rank < 0 || output.rank > trt::max_rank)
        return {.problem = name + " has rank " + std::to_string(output.rank)};
      SampledShape& shape = answer.outputs.emplace_back();
      for (std::int32_t axis = 0; axis < output.rank; ++axis) {
        const auto node =
            std::ranges::find_if(nodes_, [&](const Node& own) { return &own.facade == output.extent[axis]; });
        if (node == nodes_.end()) {
          return {.problem = name + " has no expression from this call for axis " + std::to_string(axis)};
        }
        shape.push_back(node->extent);
      }
    }
    return answer;
  }

 private:
  struct Node final : trt::ExpressionImpl<E> {
    Node(SampledExtent sampled, bool sized) : extent(std::move(sampled)), size_tensor(sized) {}

    bool is_constant() const noexcept override { return extent.constant; }
    bool is_size_tensor() const noexcept override { return size_tensor; }
    E constant_value() const noexcept override {
      was_read = true;
      misread = !extent.constant;
      return extent.constant ? static_cast<E>(extent.values[0]) : std::numeric_limits<E>::min();
    }

    SampledExtent extent;
    bool size_tensor;
    mutable bool misread = false;
    mutable bool was_read = false;
    trt::Expression<E> facade{this};
  };

  static const SampledExtent& extent_of(const trt::Expression<E>& expression) {
    const auto& node = static_cast<const Node&>(expression.impl());
    node.was_read = true;
    return node.extent;
  }

  trt::SymbolicExtents<E> add_shape(const SampledShape& shape) {
    trt::SymbolicExtents<E> symbolic{static_cast<std::int32_t>(shape.size())};
    for (std::size_t axis = 0; axis < shape.size(); ++axis) {
      symbolic.extent.at(axis) = add(shape[axis]);
      points_ = shape[axis].values.size();
    }
    return symbolic;
  }

  const trt::Expression<E>* add(SampledExtent extent, bool size_tensor = false) {
    return &nodes_.emplace_back(std::move(extent), size_tensor).facade;
  }

  const trt::Expression<E>* constant(E value) noexcept override {
    return add({true, std::vector<std::int64_t>(points_, value)});
  }

  const trt::Expression<E>* operation(trt::Operation operation, const trt::Expression<E>& first,
                                      const trt::Expression<E>& second) noexcept override {
    SampledExtent result = extent_of(first);
    const SampledExtent& other = extent_of(second);
    result.constant = result.constant && other.constant;
    for (std::size_t point = 0; point < points_; ++point) {
      result.values[point] = apply(operation, result.values[point], other.values[point]);
    }
    return add(std::move(result));
  }

  // Such an output is allocated at its bound.
  const trt::Expression<E>* declare_size_tensor(std::int32_t output, const trt::Expression<E>& /*optimum*/,
                                                const trt::Expression<E>& bound) noexcept override {
    bounds_[output] = extent_of(bound).values[0];
    return add({false, extent_of(bound).values}, true);
  }

  std::size_t points_ = 1;
  std::map<std::int32_t, std::int64_t> bounds_;
  std::deque<Node> nodes_;
  std::vector<trt::SymbolicExtents<E>> inputs_;
  std::vector<trt::SymbolicExtents<E>> shape_inputs_;
  trt::ExpressionBuilder<E> facade_{this};
};

}  // namespace opgraft::check
