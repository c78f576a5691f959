#include "lower/spelling.hpp"

#include <algorithm>
#include <array>
#include <map>

#include "base/text.hpp"
#include "lower/driver.hpp"
#include "lower/plugin_nodes.hpp"

namespace opgraft::lowering {
namespace {

/// An attribute that became an input.
struct Moved {
  std::string_view op_type;
  std::string_view attribute;
  std::size_t input;
  std::int64_t opset;
};

constexpr auto moved_attributes = std::to_array<Moved>({
    {"Clip", "min", 1, 11},
    {"Clip", "max", 2, 11},
    {"DFT", "axis", 2, 20},
    {"Dropout", "ratio", 1, 12},
    {"Pad", "pads", 1, 11},
    {"Pad", "value", 2, 11},
    {"Reshape", "shape", 1, 5},
    {"Slice", "starts", 1, 10},
    {"Slice", "ends", 2, 10},
    {"Slice", "axes", 3, 10},
    {"Split", "split", 1, 13},
    {"Squeeze", "axes", 1, 13},
    {"TopK", "k", 1, 10},
    {"Unsqueeze", "axes", 1, 13},
    {"Upsample", "scales", 1, 9},
});

bool is_reduction(const Node& node) { return node.op_type.starts_with("Reduce"); }

void move_to_input(Node& node, std::string_view name, std::size_t input, Driver& driver) {
  const Attribute* attribute = node.find(name);
  if (attribute == nullptr) return;
  std::optional<Tensor> value = graph::constant_of(Node("Constant", {}, {}, {*attribute}))->tensor();
  if (node.is("TopK")) value = value->reshaped({1});
  if (node.is("Clip") || name == "value") value = value->cast(driver.value(node.input(0)).known_type());
  node.inputs.resize(std::max(node.inputs.size(), input + 1));
  node.inputs[input] = driver.constant(*value).name();
  node.erase(name);
}

void modernize_resize(Node& node, Driver& driver) {
  const Value scales = driver.value(node.input(1));
  const Floats factors = scales.constant() != nullptr ? scales.floats() : Floats();
  node.op_type = "Resize";
  node.inputs = {node.input(0), "", scales.name()};
  node.set("coordinate_transformation_mode", "asymmetric");
  // These opsets do not say how to round. This is ONNX Runtime's way.
  const bool shrinks = std::ranges::any_of(factors, [](float factor) { return factor < 1; });
  node.set("nearest_mode", shrinks ? "ceil" : "floor");
  if (node.get<std::string>("mode") == "bilinear") node.set("mode", "linear");
}

void set_default(Node& node, std::string_view attribute, AttributeValue value) {
  if (node.find(attribute) == nullptr) node.set(attribute, std::move(value));
}

bool is_number_or_list(const Attribute* attribute) {
  return attribute != nullptr && graph::constant_of(Node("Constant", {}, {}, {*attribute})).has_value();
}

/// PyTorch broadcasts ellipses of unequal ranks, which ONNX forbids.
void equalise_ellipses(Node& node, Driver& driver) {
  std::string text = node.get<std::string>("equation").value_or("");
  std::erase(text, ' ');
  const std::vector<std::string_view> terms = split(std::string_view(text).substr(0, text.find("->")), ',');
  if (terms.size() != node.inputs.size()) return;
  std::map<std::size_t, std::int64_t> ranks;
  std::int64_t widest = 0;
  for (std::size_t i = 0; i < terms.size(); ++i) {
    const Value input = driver.value(node.inputs[i]);
    if (terms[i].find("...") == std::string_view::npos || !input.has_rank()) continue;
    widest = std::max(widest, ranks[i] = input.rank() - std::ssize(terms[i]) + 3);
  }
  for (const auto& [i, rank] : ranks) {
    const auto dots = static_cast<std::int64_t>(terms[i].find("..."));
    if (rank >= 0 && rank < widest)
      node.inputs[i] = unsqueeze(driver.value(node.inputs[i]), axes_between(dots, dots + widest - rank)).name();
  }
}

/// Ranks that PyTorch's exporters write, though ONNX asks for others.
void complete_ranks(Node& node, Driver& driver) {
  if (node.is("Einsum")) equalise_ellipses(node, driver);
  const Value first = driver.value(node.input(0));
  if (node.is("STFT") && first.has_rank() && first.rank() == 2) node.inputs[0] = unsqueeze(first, {2}).name();
}

}  // namespace

void modernize(Node& node, std::int64_t opset, Driver& driver) {
  if (opset < 20 && node.is("DFT")) set_default(node, "axis", std::int64_t{1});
  for (const Moved& moved : moved_attributes) {
    if (opset < moved.opset && moved.op_type == node.op_type && is_number_or_list(node.find(moved.attribute))) {
      move_to_input(node, moved.attribute, moved.input, driver);
    }
  }
  if (opset < 18 && is_reduction(node) && node.get<Ints>("axes")) move_to_input(node, "axes", 1, driver);
  while (!node.inputs.empty() && node.inputs.back().empty() && !node.is("Loop")) node.inputs.pop_back();
  while (!node.outputs.empty() && node.outputs.back().empty()) node.outputs.pop_back();

  complete_ranks(node, driver);

  if (opset < 7) {
    for (const std::string_view hint : {"consumed_inputs", "broadcast", "is_test"}) node.erase(hint);
  }
  if (opset < 9 && node.get<std::int64_t>("spatial") == 1) node.erase("spatial");
  if (node.is("Upsample") || (node.is("Resize") && opset < 11)) modernize_resize(node, driver);
  if (node.is("Scatter")) node.op_type = "ScatterElements";
  if (opset < 13 && (node.is("Softmax") || node.is("LogSoftmax") || node.is("Hardmax"))) {
    set_default(node, "axis", std::int64_t{1});
  }
  if (opset < 16 && node.is("RoiAlign")) set_default(node, "coordinate_transformation_mode", "output_half_pixel");
  if (node.is("Split") && node.inputs.size() == 1) set_default(node, "num_outputs", std::ssize(node.outputs));
  if (const auto mode = node.get<std::string>("mode"); node.is("GridSample") && mode && mode->starts_with("bi")) {
    node.set("mode", mode->substr(2));
  }
}

void spell_for_target(Node& node, Driver& driver) {
  if (!is_standard(node)) return;
  const std::int64_t opset = driver.target().opset;
  if (opset < 18 && is_reduction(node) && !node.is("ReduceSum") && node.inputs.size() == 2) {
    const Ints axes = driver.value(node.inputs[1]).ints();
    if (!axes.empty()) node.set("axes", axes);
    node.inputs.pop_back();
  }
  if (const auto mode = node.get<std::string>("mode"); node.is("GridSample") && mode && mode != "nearest") {
    // No parser knows the new words, and from opset 20 the old ones are not ONNX. Linear is the default in both.
    if (opset < 20) node.set("mode", "bi" + *mode);
    if (opset >= 20) node.erase("mode");
  }
  // The whitelist has passed only such values of these as change nothing.
  std::erase_if(node.attributes,
                [&](const Attribute& attribute) { return !driver.target_schemas().declares(node, attribute.name); });
}

}  // namespace opgraft::lowering
