#include "lower/attention/sampling.hpp"

#include <algorithm>

#include "graph/nodes.hpp"

namespace opgraft::lowering::attention {
namespace {

/// Far more than any export has. It bounds the work on a graph that is something else.
constexpr std::size_t most_steps = 64;

bool rearranges(const Node& node) {
  if (node.is("Cast")) return is_plain_real(static_cast<DataType>(node.get<std::int64_t>("to").value_or(0)));
  return is_one_of(node, {"Reshape", "Transpose", "Squeeze", "Unsqueeze", "Flatten", "Identity"});
}

bool selects(const Node& node) {
  return is_one_of(node, {"Split", "Slice", "Gather", "SplitToSequence", "SequenceAt"});
}

std::optional<float> lone_number(std::string name, const GraphIndex& index) {
  // The TorchScript exporter casts a literal to the type of the other operand.
  const Node* cast = index.producer(name);
  if (cast != nullptr && is_one_of(*cast, {"Cast", "CastLike"})) name = cast->input(0);
  const Constant* constant = index.constant(name);
  if (constant == nullptr || constant->size() != 1 || size_of(constant->type()) == 0) return {};
  return constant->floats().front();
}

/// One step back through arithmetic with a number.
std::optional<Ancestor> before_arithmetic(const Node& node, const Ancestor& after, const GraphIndex& index) {
  if (!is_one_of(node, {"Add", "Sub", "Mul"})) return {};
  for (const std::size_t side : {1, 0}) {
    const std::optional<float> number = lone_number(node.input(side), index);
    if (!number || (side == 0 && node.is("Sub"))) continue;
    const std::string& name = node.input(1 - side);
    if (node.is("Mul")) return Ancestor{name, after.scale * *number, after.shift};
    return Ancestor{name, after.scale, after.shift + after.scale * (node.is("Add") ? *number : -*number)};
  }
  return {};
}

class Search {
 public:
  explicit Search(const GraphIndex& index) : index_(&index) {}

  std::optional<Sampling> from(const Node& sum, const Node& product, std::size_t sampled_side) {
    found_.nodes = {&sum, &product};
    if (!collect_levels(product.input(sampled_side))) return {};
    found_.values = common_lineage(0);
    found_.grids = common_lineage(1);
    found_.weights = lineage_of(product.input(1 - sampled_side), false);
    follow_results(sum.outputs.front());
    return std::move(found_);
  }

 private:
  bool collect_levels(const std::string& name) {
    const Node* node = index_->producer(name);
    if (node == nullptr || ++steps_ > most_steps) return false;
    found_.nodes.insert(node);
    if (node->is("GridSample")) {
      found_.levels.push_back(node);
      return true;
    }
    if (!node->is("Concat")) return rearranges(*node) && collect_levels(node->input(0));
    return !node->inputs.empty() &&
           std::ranges::all_of(node->inputs, [&](const std::string& part) { return collect_levels(part); });
  }

  Lineage lineage_of(const std::string& name, bool through_arithmetic) {
    Lineage lineage{{name}};
    while (lineage.size() < most_steps) {
      Ancestor last = lineage.back();
      const Node* node = index_->producer(last.name);
      if (node == nullptr) break;
      std::optional<Ancestor> before = through_arithmetic ? before_arithmetic(*node, last, *index_) : std::nullopt;
      if (rearranges(*node) || selects(*node)) before = {node->input(0), last.scale, last.shift};
      if (!before) break;
      found_.nodes.insert(node);
      lineage.push_back(std::move(*before));
    }
    std::ranges::reverse(lineage);
    return lineage;
  }

  Lineage common_lineage(std::size_t input) {
    Lineage common = lineage_of(found_.levels.front()->input(input), input == 1);
    for (const Node* level : found_.levels) {
      const Lineage own = lineage_of(level->input(input), input == 1);
      std::erase_if(common, [&](const Ancestor& each) { return std::ranges::count(own, each) == 0; });
    }
    return common;
  }

  void follow_results(const std::string& sum) {
    found_.results = {sum};
    while (found_.results.size() < most_steps && !index_->is_output(found_.results.back())) {
      const auto readers = index_->consumers(found_.results.back());
      if (readers.size() != 1 || !rearranges(*readers[0]) || readers[0]->outputs.size() != 1) break;
      found_.nodes.insert(readers[0]);
      found_.results.push_back(readers[0]->outputs.front());
    }
  }

  const GraphIndex* index_;
  Sampling found_;
  std::size_t steps_ = 0;
};

}  // namespace

std::optional<Sampling> sampling_before(const Node& sum, const GraphIndex& index) {
  const Node* product = sum.is("ReduceSum") && sum.outputs.size() == 1 ? index.producer(sum.input(0)) : nullptr;
  while (product != nullptr && product->is("Cast") && rearranges(*product)) product = index.producer(product->input(0));
  if (product == nullptr || !product->is("Mul")) return {};
  for (const std::size_t side : {0, 1}) {
    std::optional<Sampling> found = Search(index).from(sum, *product, side);
    if (!found) continue;
    for (const Node* cast = index.producer(sum.input(0)); cast != product; cast = index.producer(cast->input(0))) {
      found->nodes.insert(cast);
    }
    return found;
  }
  return {};
}

bool samples_plainly(const Node& grid_sample) {
  return grid_sample.get<std::string>("mode").value_or("linear").ends_with("linear") &&
         grid_sample.get<std::string>("padding_mode").value_or("zeros") == "zeros" &&
         grid_sample.get<std::int64_t>("align_corners").value_or(0) == 0;
}

}  // namespace opgraft::lowering::attention
