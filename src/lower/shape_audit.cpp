#include "lower/shape_audit.hpp"

#include <algorithm>

#include "graph/nodes.hpp"
#include "lower/driver.hpp"
#include "lower/plugin_nodes.hpp"

namespace opgraft::lowering {
namespace {

bool is_few(Value value) {
  constexpr std::size_t most_in_a_shape = 64;
  return value.is_static() && element_count(value.dims()) <= most_in_a_shape;
}

[[noreturn]] void refuse_shape_of_floats() {
  refuse("its shape follows from the values of a floating-point input, and TensorRT takes only integers for that",
         "give the model that size as an integer input, or as a constant");
}

}  // namespace

bool decides_shape(const Node& node, std::size_t input) {
  if (is_one_of(node, {"Range", "ConstantOfShape"})) return true;
  if (node.is("Slice")) return input >= 1;
  if (node.is("Resize")) return input >= 2;
  return input == 1 && is_one_of(node, {"Expand", "Pad", "Reshape", "Split", "Tile"});
}

ShapeAudit::Traits ShapeAudit::traits_of(Value value) const {
  const auto found = traits_.find(&value.fact());
  return found != traits_.end() ? found->second : Traits();
}

void ShapeAudit::add_input(Value input) {
  const Origin few = input.is_floating() ? Origin::few_floats : Origin::few_integers;
  traits_[&input.fact()].origin = is_few(input) ? few : Origin::device;
}

void ShapeAudit::require_usable(Value value) const {
  if (traits_of(value).has_shape_of_floats) refuse_shape_of_floats();
}

void ShapeAudit::visit(const Site& at) {
  const bool finds = at.is("NonZero") || at.is("NonMaxSuppression");
  Traits given{finds ? Origin::device : Origin::shapes, finds};
  bool has_late_truths = false;
  for (std::size_t i = 0; i < at.node().inputs.size(); ++i) {
    const Traits input = traits_of(at[i]);
    if (input.has_shape_of_floats || (decides_shape(at.node(), i) && input.origin == Origin::few_floats)) {
      if (at.driver().is_in_body() || !(at.is("Expand") || (at.is("Reshape") && i == 0))) refuse_shape_of_floats();
      given.has_shape_of_floats = true;
    }
    given.origin = std::max(given.origin, input.origin);
    given.has_late_shape |= input.has_late_shape || (decides_shape(at.node(), i) && input.origin == Origin::device);
    has_late_truths |= input.has_late_shape && at[i].type() == DataType::boolean;
  }
  // A scatter has its target's shape, however many elements it writes.
  if (at.is("ScatterND")) given.has_late_shape = has_late_shape(at[0]);
  if (at.is("Shape") || at.is("Size")) given.origin = given.has_late_shape ? Origin::device : Origin::shapes;

  for (std::size_t i = 0; i < at.node().outputs.size(); ++i) {
    const Value output = at.output(i);
    if (!output) continue;
    const bool stays = given.origin == Origin::shapes || (is_few(output) && is_standard(at.node()));
    const bool is_late = given.has_late_shape && !output.is_static();
    traits_[&output.fact()] = {stays ? given.origin : Origin::device, is_late, given.has_shape_of_floats};
    has_late_truths |= is_late && output.type() == DataType::boolean;
  }
  if (const Finding found = at.gap("late_truths", has_late_truths)) {
    refuse(found.reason, "compare before selecting, or use TensorRT 8.6 or later");
  }
}

}  // namespace opgraft::lowering
