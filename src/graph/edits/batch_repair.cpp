#include "graph/edits/batch_repair.hpp"

#include <algorithm>
#include <map>
#include <numeric>
#include <utility>

#include "base/fail.hpp"
#include "graph/names.hpp"

namespace opgraft::graph {
namespace {

/// The graph's inputs at one batch size, and its constants: all that inference starts from.
Graph sources_at(const Graph& graph, const Strings& inputs, std::int64_t batch) {
  Graph sources;
  sources.inputs = graph.inputs;
  sources.initializers = graph.initializers;
  sources.sparse_initializers = graph.sparse_initializers;
  for (ValueInfo& input : sources.inputs) {
    if (std::ranges::count(inputs, input.name) != 0) input.shape->front() = batch;
  }
  return sources;
}

bool is_static(const ValueInfo& info) {
  return info.shape && std::ranges::all_of(*info.shape, [](const Dimension& extent) { return extent.size > 0; });
}

std::int64_t product(const Dims& dims, std::size_t count) {
  return static_cast<std::int64_t>(
      element_count(Dims(dims.begin(), dims.begin() + static_cast<std::ptrdiff_t>(count))));
}

/// The axis of a Reshape's output that holds a batch which has `outer` elements' worth of axes before it. An old batch
/// of 1 fits between any two axes: an axis of its own is then likeliest, then the next axis, unless that is the
/// channels.
std::optional<std::size_t> place_batch(const Dims& output, std::int64_t outer, std::int64_t batch) {
  std::optional<std::size_t> found;
  for (std::size_t axis = 0; axis < output.size(); ++axis) {
    const std::int64_t before = product(output, axis);
    if (outer % before != 0 || output[axis] % (outer / before * batch) != 0) continue;
    if (output[axis] == batch) return axis;
    if (!found || axis + 1 < output.size()) found = axis;
  }
  return found;
}

bool reads_any(const std::vector<std::string_view>& reads, const std::unordered_set<std::string>& values) {
  return std::ranges::any_of(reads, [&](std::string_view name) { return values.contains(std::string(name)); });
}

/// The first element of a shape tensor, if it is known.
std::optional<long double> first_element(const Fact& fact) {
  if (fact.constant && fact.constant->size() != 0) return fact.constant->ints().front();
  return fact.elements && !fact.elements->empty() ? fact.elements->front().number : std::nullopt;
}

}  // namespace

BatchRepair::BatchRepair(const Model& source, const Strings& inputs, std::int64_t batch, Model& target,
                         const PluginPaths& plugins)
    : source_(&source.graph),
      index_(source.graph),
      batch_(batch),
      rules_(source, plugins),
      before_(sources_at(source.graph, inputs, batch), rules_),
      after_(sources_at(source.graph, inputs, batch * growth), rules_),
      builder_(target),
      dependent_(inputs.begin(), inputs.end()) {}

void BatchRepair::run(EditReport& report) {
  std::deque<Node>& nodes = builder_.model().graph.nodes;
  nodes.clear();
  std::map<std::string, std::size_t> repaired;
  for (const Node& original : source_->nodes) {
    const bool was_valid = !before_.visit(original);
    Node node = original;
    if (was_valid && !node.outputs.empty()) repair(node);
    if (const auto problem = after_.visit(node); problem && was_valid) fail("with another batch size, {}", *problem);
    if (node.inputs != original.inputs) ++repaired[node.op_type];
    follow_batch(original);
    if (const std::string_view what = doubt(original); !what.empty() && node.inputs == original.inputs) {
      report.warnings.push_back(fmt::format("the {} {}", describe(node), what));
    }
    nodes.push_back(std::move(node));
  }
  for (const auto& [op_type, count] : repaired) {
    report.changes.push_back(fmt::format("took the old batch size out of {}", count_of(count, op_type + " node")));
  }
}

std::optional<std::size_t> BatchRepair::batch_axis(const std::string& value) const {
  const Dims before = before_[value].info.dims();
  const Dims after = after_[value].info.dims();
  for (std::size_t axis = 0; axis < std::min(before.size(), after.size()); ++axis) {
    if (before[axis] > 0 && after[axis] > 0 && before[axis] != after[axis]) return axis;
  }
  return std::nullopt;
}

void BatchRepair::repair(Node& node) {
  if (node.is("Reshape")) return repair_reshape(node);
  if (node.is("Resize")) return repair_resize(node);
  if (node.is("Expand")) return repair_expand(node);
  if (node.is("Gather")) return repair_gather(node);
  if (node.is("Concat") || (batch_ > 1 && after_.visit(node))) broadcast_operands(node);
}

void BatchRepair::repair_reshape(Node& node) {
  const auto axis = batch_axis(node.input(0));
  if (!axis || node.inputs.size() != 2) return;
  if (is_static(before_[node.input(0)].info) && is_static(before_[node.outputs[0]].info)) {
    return repair_fixed_reshape(node, *axis);
  }
  // With other axes dynamic, only a batch that leads both shapes can be recognised.
  const Fact target = after_[node.input(1)];
  if (*axis != 0 || before_[node.input(0)].info.dims()[0] != batch_ || first_element(target) != batch_) return;
  node.erase("allowzero");
  Ints extents = target.constant ? target.constant->ints() : Ints(target.elements->size());
  if (target.constant) {
    extents[0] = 0;
    node.inputs[1] = list(extents);
    return;
  }
  std::iota(extents.begin(), extents.end(), 0);
  const std::string rest = add("Gather", {node.input(1), list({extents.begin() + 1, extents.end()})});
  node.inputs[1] = add("Concat", {list({0}), rest}, {{"axis", 0}});
}

void BatchRepair::repair_fixed_reshape(Node& node, std::size_t axis) {
  const Dims input = before_[node.input(0)].info.dims();
  Dims output = before_[node.outputs[0]].info.dims();
  const auto merged = outer_extents_.find(node.input(0));
  const std::int64_t outer = product(input, axis) * (merged != outer_extents_.end() ? merged->second : 1);

  // A target that adapts is right, unless it also spells out the old batch, as [1,-1,85] does.
  const ValueInfo& grown = after_[node.input(0)].info;
  const bool is_valid = !after_.visit(node) && is_static(grown) && is_static(after_[node.outputs[0]].info);
  const bool adapts = is_valid && element_count(grown.dims()) == element_count(after_[node.outputs[0]].info.dims());
  const auto& old_target = before_[node.input(1)].constant;
  const auto& new_target = after_[node.input(1)].constant;
  const bool is_baked = old_target && new_target && old_target->ints() == new_target->ints();
  auto placed = place_batch(output, outer, batch_);
  const bool spells_batch = is_baked && placed && old_target->ints().at(*placed) == batch_;

  if (adapts && !spells_batch) {
    placed = batch_axis(node.outputs[0]);
  } else if (!placed) {
    fail("the {} spreads the batch over several axes of {}", describe(node), to_string(output));
  } else {
    Dims target = output;
    target[*placed] = *placed == axis && output[axis] == input[axis] ? 0 : -1;  // 0 copies the input's extent
    node.erase("allowzero");
    node.inputs[1] = list(target);
  }
  after_.assume(ValueInfo(node.outputs[0]));
  if (placed) outer_extents_[node.outputs[0]] = std::max<std::int64_t>(outer / product(output, *placed), 1);
}

void BatchRepair::repair_resize(Node& node) {
  const auto axis = batch_axis(node.input(0));
  const auto sizes = after_[node.input(3)].constant;
  const Dims input = before_[node.input(0)].info.dims();
  if (!axis || !sizes || sizes->size() != input.size() || sizes->ints()[*axis] != input[*axis]) return;
  node.inputs[3] = extents_with(sizes->ints(), *axis, node.input(0));
}

void BatchRepair::repair_expand(Node& node) {
  const auto axis = batch_axis(node.input(0));
  const auto& shape = after_[node.input(1)].constant;
  if (!axis || !shape) return;
  const Dims input = before_[node.input(0)].info.dims();
  Ints extents = shape->ints();
  const std::size_t from_end = input.size() - *axis;
  if (from_end > extents.size() || input[*axis] == 1 || extents[extents.size() - from_end] != input[*axis]) return;
  extents[extents.size() - from_end] = 1;
  node.inputs[1] = list(extents);
}

/// x[arange(batch), indices] is exported as a Gather from the flattened batch. For one item the offsets are all 0, and
/// the exporter drops them.
void BatchRepair::repair_gather(Node& node) {
  const std::string data = node.input(0);
  const std::string indices = node.input(1);
  const ValueInfo& positions = before_[indices].info;
  const auto merged = outer_extents_.find(data);
  constexpr std::int64_t first_opset_with_range = 11;
  if (node.get<std::int64_t>("axis").value_or(0) != 0 || batch_axis(data) != 0 || batch_axis(indices) != 0 ||
      positions.dims()[0] != 1 || positions.type != DataType::int64 || numbered_.contains(indices) ||
      (merged != outer_extents_.end() && merged->second != 1) || builder_.model().opset() < first_opset_with_range) {
    return;
  }
  Ints column(positions.dims().size(), 1);
  column[0] = -1;
  const std::string zero = constant(Constant::scalar(std::int64_t{0}));
  const std::string rows = add("Gather", {add("Shape", {data}), zero});
  const std::string offsets = add("Range", {zero, rows, constant(Constant::scalar(before_[data].info.dims()[0]))});
  node.inputs[1] = add("Add", {indices, add("Reshape", {offsets, list(column)})});
}

/// Constants that were repeated for the old batch, such as a class token or a grid, are repeated for the new one.
void BatchRepair::broadcast_operands(Node& node) {
  const auto batched =
      std::ranges::find_if(node.inputs, [&](const auto& name) { return batch_axis(name).has_value(); });
  if (batched == node.inputs.end()) return;
  const std::string peer = *batched;  // NOLINT(performance-unnecessary-copy-initialization): the inputs change.
  const Dims peer_dims = before_[peer].info.dims();
  const std::size_t peer_axis = *batch_axis(peer);
  const std::size_t from_end = peer_dims.size() - peer_axis;
  const bool is_concat = node.is("Concat");
  const std::int64_t joined = node.get<std::int64_t>("axis").value_or(1);
  if (is_concat &&
      (joined < 0 ? -joined == static_cast<std::int64_t>(from_end) : joined == static_cast<std::int64_t>(peer_axis)))
    return;

  for (std::string& input : node.inputs) {
    const Dims dims = before_[input].info.dims();
    if (dependent_.contains(input) || batch_axis(input) || dims.size() < from_end) continue;
    const std::size_t axis = dims.size() - from_end;
    if (dims[axis] != peer_dims[peer_axis] || !repeats_along(input, axis)) continue;
    if (dims[axis] > 1) input = add("Gather", {input, list({0})}, {{"axis", static_cast<std::int64_t>(axis)}});
    if (is_concat) input = add("Expand", {input, extents_with(Ints(dims.size(), 1), axis, peer)});
  }
}

bool BatchRepair::repeats_along(const std::string& value, std::size_t axis) const {
  const Dims dims = before_[value].info.dims();
  const Node* producer = index_.producer(value);
  if (dims[axis] == 1 || (producer != nullptr && producer->is("ConstantOfShape"))) return true;
  if (producer != nullptr && producer->is("Expand") && before_[producer->input(0)].info.shape) {
    const std::size_t rank = before_[producer->input(0)].info.shape->size();
    return dims.size() - axis > rank || repeats_along(producer->input(0), rank - (dims.size() - axis));
  }
  const Constant* constant = index_.constant(value);
  if (constant == nullptr || size_of(constant->type()) == 0 || constant->size() == 0) return false;
  const Tensor tensor = constant->tensor();
  const auto bytes = tensor.bytes();
  const std::size_t slice = bytes.size() / static_cast<std::size_t>(product(dims, axis + 1));
  for (std::size_t i = 0; i * slice < bytes.size(); ++i) {
    const bool is_first = i % static_cast<std::size_t>(dims[axis]) == 0;
    if (!is_first && !std::ranges::equal(bytes.subspan(i * slice, slice), bytes.subspan((i - 1) * slice, slice))) {
      return false;
    }
  }
  return true;
}

/// For an operator that nothing can infer, the model's own declaration stands, with the batch taken to lead.
void BatchRepair::assume_declared_shapes(const Node& node) {
  const auto reads = reads_of(node);
  const bool is_batched =
      std::ranges::any_of(reads, [&](auto name) { return batch_axis(std::string(name)).has_value(); });
  for (const std::string& output : node.outputs) {
    if (output.empty() || before_[output].info.shape || !has_type(index_.info(output))) continue;
    ValueInfo declared = index_.info(output);
    const bool leads =
        is_batched && !declared.dims().empty() && (declared.dims()[0] == batch_ || declared.dims()[0] < 0);
    if (leads) declared.shape->front() = batch_;
    before_.assume(declared);
    if (leads) declared.shape->front() = batch_ * growth;
    after_.assume(declared);
  }
}

std::string_view BatchRepair::doubt(const Node& node) const {
  if (node.outputs.empty() || !dependent_.contains(node.outputs[0])) return {};
  if (reads_any(captures_of(node), dependent_)) return "has a subgraph, which was not searched for the old batch size";
  if (node.is("Reshape") && !before_[node.input(0)].info.shape && first_element(before_[node.input(1)]) == batch_) {
    return "may hold the old batch size, but the shape of its input is not known";
  }
  const auto axis = batch_axis(node.input(0));
  const bool gathers = node.is("Gather") && axis == 0 && node.get<std::int64_t>("axis").value_or(0) == 0 &&
                       !numbered_.contains(node.input(1));
  const bool loses_batch = axis && !batch_axis(node.outputs[0]) && is_static(after_[node.outputs[0]].info);
  return gathers || loses_batch ? "selects from or combines the items of a batch" : "";
}

void BatchRepair::follow_batch(const Node& node) {
  assume_declared_shapes(node);
  if (node.is("Shape") || node.is("Size") || node.outputs.empty()) return;
  const auto reads = reads_of(node);
  const auto output_axis = batch_axis(node.outputs[0]);
  if (reads_any(reads, dependent_)) dependent_.insert(node.outputs.begin(), node.outputs.end());
  if (reads_any(reads, numbered_) || (node.is("Range") && output_axis)) {
    numbered_.insert(node.outputs.begin(), node.outputs.end());
  }
  for (const std::string& input : node.inputs) {
    const auto merged = outer_extents_.find(input);
    const auto axis = merged != outer_extents_.end() && output_axis ? batch_axis(input) : std::nullopt;
    if (!axis || before_[input].info.dims()[*axis] != before_[node.outputs[0]].info.dims()[*output_axis]) continue;
    const std::int64_t outer = merged->second;
    for (const std::string& output : node.outputs) outer_extents_.emplace(output, outer);
  }
}

ValueInfo BatchRepair::redeclare(ValueInfo declared, const Dimension& old_batch, const Dimension& new_batch) const {
  if (!declared.shape) return declared;
  const std::size_t rank = declared.shape->size();
  Dims before = before_[declared.name].info.dims();
  Dims after = after_[declared.name].info.dims();
  if (before.size() != rank || after.size() != rank) before = after = Dims(rank, -1);
  for (std::size_t axis = 0; axis < rank; ++axis) {
    Dimension& dimension = (*declared.shape)[axis];
    Dimension found = dimension;
    if (before[axis] >= 0 && after[axis] >= 0) {
      const bool is_batch = before[axis] == batch_ && after[axis] == batch_ * growth;
      found = is_batch ? new_batch : before[axis] == after[axis] ? Dimension(before[axis]) : Dimension();
    } else if (!old_batch.name.empty() && dimension.name == old_batch.name) {
      found = new_batch;
    } else if (dimension.is_fixed() && dependent_.contains(declared.name)) {
      found = Dimension();
    }
    dimension.size = found.size;
    dimension.name = found.name;
  }
  return declared;
}

std::string BatchRepair::constant(const Constant& value) {
  std::string name = builder_.constant(value, "any_batch");
  after_.define(name, value);
  return name;
}

std::string BatchRepair::add(std::string_view op_type, Strings inputs, std::vector<Attribute> attributes) {
  std::string name = builder_.add(op_type, std::move(inputs), std::move(attributes), "any_batch");
  after_.visit(builder_.model().graph.nodes.back());
  return name;
}

std::string BatchRepair::extents_with(const Ints& extents, std::size_t axis, const std::string& value) {
  const auto at = extents.begin() + static_cast<std::ptrdiff_t>(axis);
  Strings parts;
  if (at != extents.begin()) parts.push_back(list({extents.begin(), at}));
  parts.push_back(add("Gather", {add("Shape", {value}), list({static_cast<std::int64_t>(axis)})}));
  if (at + 1 != extents.end()) parts.push_back(list({at + 1, extents.end()}));
  return add("Concat", parts, {{"axis", 0}});
}

}  // namespace opgraft::graph
