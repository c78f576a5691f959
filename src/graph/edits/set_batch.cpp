#include <algorithm>

#include "base/fail.hpp"
#include "graph/edits/batch_repair.hpp"
#include "graph/edits/edit.hpp"
#include "graph/quantization.hpp"

namespace opgraft {
namespace {

constexpr std::int64_t largest_batch = INT32_MAX;

std::size_t rank_of(const ValueInfo& value) { return value.shape ? value.shape->size() : 0; }

std::string text_of(const Dimension& batch) {
  if (batch.is_fixed()) return std::to_string(batch.size);
  return batch.name.empty() ? "dynamic" : fmt::format("dynamic ('{}')", batch.name);
}

/// A vector of settings beside an image is told from a batch by its first extent.
std::vector<ValueInfo> batched_inputs(const Graph& graph, const Strings& named) {
  std::vector<ValueInfo> inputs = graph.required_inputs();
  for (const std::string& name : named) {
    const auto input = std::ranges::find(inputs, name, &ValueInfo::name);
    if (input == inputs.end()) {
      fail("the model has no input named '{}'; it has {}", name, graph::quote_all(graph::names_of(inputs)));
    }
    if (rank_of(*input) == 0) fail("the input '{}' has no axis that could be the batch", name);
  }
  std::erase_if(inputs, [&](const ValueInfo& input) {
    return rank_of(input) == 0 || (!named.empty() && std::ranges::count(named, input.name) == 0);
  });
  if (inputs.empty()) fail("the model has no input with an axis that could be the batch");
  const ValueInfo leader = *std::ranges::max_element(inputs, {}, rank_of);
  std::erase_if(inputs, [&](const ValueInfo& input) {
    if (input.shape->front().size == leader.shape->front().size) return false;
    if (!named.empty()) fail("the inputs '{}' and '{}' differ in their first extent", leader.name, input.name);
    return true;
  });
  return inputs;
}

}  // namespace

EditReport set_batch(Model& model, const BatchOptions& options, const PluginPaths& plugins) {
  const Dimension& batch = options.batch;
  if (batch.name.empty() && (batch.size < 1 || batch.size > largest_batch)) {
    fail("a batch size is a positive number or a name, not {}", batch.size);
  }
  return graph::apply_edit(model, plugins, [&](Model& edited, EditReport& report) {
    const std::vector<ValueInfo> inputs = batched_inputs(edited.graph, options.inputs);
    const Dimension old_batch = inputs.front().shape->front();
    if (old_batch.is_fixed() && old_batch == batch) return;
    if (old_batch.size == 0 || old_batch.size > largest_batch) fail("the model's batch size is {}", old_batch.size);
    if (std::ranges::any_of(inputs, [&](const ValueInfo& input) { return input.shape->front() != batch; })) {
      report.changes.push_back(fmt::format("changed the batch of {} from {} to {}",
                                           graph::quote_all(graph::names_of(inputs)), text_of(old_batch),
                                           text_of(batch)));
    }

    tidy(edited, plugins);
    const Model source = edited;
    // A dynamic axis is examined too: it may have been renamed by hand on an export for one image.
    graph::BatchRepair repair(source, graph::names_of(inputs), std::max<std::int64_t>(old_batch.size, 1), edited,
                              plugins);
    repair.run(report);
    for (auto* list : {&edited.graph.inputs, &edited.graph.outputs, &edited.graph.values}) {
      for (ValueInfo& value : *list) value = repair.redeclare(value, old_batch, batch);
    }

    if (batch.size == 1) report.warnings.clear();
    if (batch.size != 1 && graph::quantizes_dynamically(edited)) {
      report.warnings.emplace_back(
          "DynamicQuantizeLinear takes one scale from the whole batch, so an item's result depends on the others");
    }
  });
}

}  // namespace opgraft
