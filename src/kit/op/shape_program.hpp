// An operator's shape rule, recorded so that each host can replay it in its own arithmetic.
#pragma once

#include <cstdint>
#include <vector>

#include "kit/op/tensor.hpp"

namespace opgraft::op {

enum class DimOperation : std::int32_t {
  add = OPGRAFT_DIM_ADD,
  subtract = OPGRAFT_DIM_SUBTRACT,
  multiply = OPGRAFT_DIM_MULTIPLY,
  floor_divide = OPGRAFT_DIM_FLOOR_DIVIDE,
  ceil_divide = OPGRAFT_DIM_CEIL_DIVIDE,
  min = OPGRAFT_DIM_MIN,
  max = OPGRAFT_DIM_MAX,
  broadcast = OPGRAFT_DIM_BROADCAST,
};

struct ShapeProgram {
  struct Source {
    std::size_t input;
    std::size_t axis;
  };
  struct Step {
    DimOperation operation;
    opgraft_dim left;
    opgraft_dim right;
  };

  // Symbols number the sources (the unknown input extents) and then the steps.
  std::vector<Source> sources;
  std::vector<Step> steps;
  /// A counted output's first extent is its bound.
  std::vector<std::vector<opgraft_dim>> outputs;

  /// The output shapes as the host's `Extent`s, given constant(int64_t), input(size_t input, size_t axis) and
  /// apply(DimOperation, Extent, Extent). Known extents are already folded into constants.
  template <class Extent, class Constant, class Input, class Apply>
  std::vector<std::vector<Extent>> replay(const Constant& constant, const Input& input, const Apply& apply) const {
    std::vector<Extent> symbols;
    symbols.reserve(sources.size() + steps.size());
    const auto extent = [&](opgraft_dim dim) -> Extent {
      if (dim.symbol < 0) return constant(dim.value);
      return symbols.at(static_cast<std::size_t>(dim.symbol));
    };
    for (const Source& source : sources) symbols.push_back(input(source.input, source.axis));
    for (const Step& step : steps) symbols.push_back(apply(step.operation, extent(step.left), extent(step.right)));

    std::vector<std::vector<Extent>> shapes;
    for (const auto& output : outputs) {
      auto& shape = shapes.emplace_back();
      for (const opgraft_dim dim : output) shape.push_back(extent(dim));
    }
    return shapes;
  }
};

}  // namespace opgraft::op
