#include "lower/attention/traces.hpp"

#include <algorithm>
#include <array>
#include <map>

namespace opgraft::lowering::attention {
namespace {

struct SampleSize {
  std::int64_t batch;
  std::int64_t channels;
  std::int64_t height;
  std::int64_t width;
};
/// The sides suit every backbone's strides. A batch of 2 comes first, since one of 1 hides where the batch lies.
constexpr std::array sample_sizes{SampleSize{2, 3, 256, 320}, SampleSize{1, 5, 384, 192}};

/// Returns whether any extent was open.
bool pin_extents(std::vector<ValueInfo>& inputs, SampleSize size) {
  std::map<std::string, std::int64_t> named;
  bool was_open = false;
  for (ValueInfo& input : inputs) {
    const std::size_t rank = input.shape ? input.shape->size() : 0;
    for (std::size_t axis = 0; axis < rank; ++axis) {
      Dimension& dimension = (*input.shape)[axis];
      if (dimension.is_fixed()) continue;
      std::int64_t extent = axis + 1 == rank ? size.width : axis + 2 == rank ? size.height : size.channels;
      if (axis == 0) extent = size.batch;
      dimension = dimension.name.empty() ? extent : named.try_emplace(dimension.name, extent).first->second;
      was_open = true;
    }
  }
  return was_open;
}

}  // namespace

Traces::Traces(const Model& model, const PluginPaths& plugins) : rules_(model, plugins) {
  // Without the shapes that the model declares, which may date from one traced run.
  const auto trace = [&](const std::vector<ValueInfo>& inputs) {
    graph::Inference& facts = traces_.emplace_back(Graph(), rules_);
    for (const ValueInfo& input : inputs) facts.assume(input);
    for (const auto& [name, value] : model.graph.initializers) facts.define(name, value);
    for (const Node& node : model.graph.nodes) facts.visit(node);
    return &facts;
  };
  const graph::Inference* as_declared = trace(model.graph.required_inputs());
  for (const SampleSize size : sample_sizes) {
    std::vector<ValueInfo> inputs = model.graph.required_inputs();
    if (pin_extents(inputs, size)) samples_.push_back(trace(inputs));
  }
  if (samples_.empty()) samples_ = {as_declared};
}

Dims fixed_dims(const graph::Inference& trace, const std::string& tensor) {
  const Dims dims = trace[tensor].info.dims();
  return std::ranges::all_of(dims, [](std::int64_t extent) { return extent > 0; }) ? dims : Dims();
}

}  // namespace opgraft::lowering::attention
