// Follows indices that count the batch's rows, from the Range that makes them to the Gather that uses them.
#include <algorithm>
#include <set>

#include "graph/rows/step.hpp"

namespace opgraft::rows {
namespace {

using Kind = Content::Kind;

bool moves_elements(const Step& step) {
  static const std::set<std::string_view> moving{"Expand",  "Flatten", "Identity",  "Reshape",
                                                 "Squeeze", "Tile",    "Transpose", "Unsqueeze"};
  return moving.contains(step.node.op_type) || (step.node.is("Cast") && step.output.fact.info.type == DataType::int64);
}

std::optional<Extent> scalar_input(const Step& step, std::size_t input) {
  const graph::Fact& fact = step.value(input).fact;
  if (fact.constant && fact.constant->size() != 1) return std::nullopt;
  const auto elements = step.elements(input);
  return elements && elements->size() == 1 ? elements->front() : std::nullopt;
}

bool is_bare_offset(const Content& content) { return content.kind == Kind::offset && content.bound == Extent(1); }

std::optional<Content> offset_arithmetic(const Step& step) {
  if (!step.node.is("Add") && !step.node.is("Mul")) return std::nullopt;
  const std::size_t first = is_bare_offset(step.value(0).content) ? 0 : 1;
  const Content& offset = step.value(first).content;
  const Content& other = step.value(1 - first).content;
  if (!is_bare_offset(offset) || other.kind != Kind::own) return std::nullopt;
  if (step.node.is("Add")) return Content{Kind::offset, offset.stride, other.bound};
  const auto factor = scalar_input(step, 1 - first);
  return factor ? std::optional(Content{Kind::offset, offset.stride * *factor, offset.bound}) : std::nullopt;
}

bool makes_addresses(const Step& step) {
  if (!step.node.is("Concat") || step.axis(0, step.rank(0)) + 1 != step.rank(0)) return false;
  const Content& first = step.value(0).content;
  const auto is_own = [](const Value* value) { return value->content.kind == Kind::own; };
  return is_bare_offset(first) && first.stride == Extent(1) && step.dims(0).back().size == 1 &&
         std::all_of(step.inputs.begin() + 1, step.inputs.end(), is_own);
}

Content content_of(const Step& step) {
  const Node& node = step.node;
  if (step.inputs.empty() || !node.is(node.op_type)) return {};
  if (node.is("Range") && scalar_input(step, 0) == Extent(0)) {
    if (step.output.rows) return {Kind::offset, scalar_input(step, 2).value(), Extent(1)};
    if (scalar_input(step, 2) == Extent(1)) return {.bound = scalar_input(step, 1)};
  }
  if (moves_elements(step) && step.value(0).content.kind != Kind::address) return step.value(0).content;
  if (node.is("TopK") && step.position == 1 && step.has_rows(0)) {
    return {.bound = Extent::of(step.dims(0)[step.axis(-1, step.rank(0))])};
  }
  if (node.is("ArgMax") && step.has_rows(0)) return {.bound = Extent::of(step.dims(0)[step.axis(0, step.rank(0))])};
  if (node.is("Div") && step.value(0).content.bound && scalar_input(step, 1)) {
    return {.bound = step.value(0).content.bound->over(*scalar_input(step, 1))};
  }
  return {};
}

}  // namespace

void follow_content(Step& step) {
  // The rules for these two have seen to it that such indices stay within their own rows.
  const bool fetches = (step.node.is("Gather") && step.has_rows(0) && step.has_rows(1)) ||
                       (step.node.is("GatherND") && step.has_rows(0) && step.integer("batch_dims", 0) == 0);
  const auto is_own = [](const Value* value) { return value == nullptr || value->content.kind == Kind::own; };
  Content& content = step.output.content;
  if (fetches && is_own(step.inputs[0])) return;
  if (std::ranges::all_of(step.inputs, is_own) ||
      (moves_elements(step) && step.value(0).content.kind == Kind::offset)) {
    content = content_of(step);
  } else if (makes_addresses(step)) {
    content = {Kind::address};
  } else {
    content = offset_arithmetic(step).value_or(Content{Kind::foreign});
  }
}

}  // namespace opgraft::rows
