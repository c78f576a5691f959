#include "graph/rows/step.hpp"

#include <algorithm>

#include "base/fail.hpp"

namespace opgraft::rows {

Extent Symbols::named(const std::string& key) {
  const auto [entry, is_new] = named_.try_emplace(key);
  if (is_new) entry->second = fresh();
  return entry->second;
}

void require_apart(bool apart) {
  if (!apart) fail("may mix rows");
}

std::size_t from_front(std::int64_t axis, std::size_t rank) {
  const auto count = static_cast<std::int64_t>(rank);
  if (axis < -count || axis >= count) fail("has no axis {}", axis);
  return static_cast<std::size_t>(axis < 0 ? axis + count : axis);
}

const Value& Step::value(std::size_t input) const {
  if (!has(input)) fail("lacks an input");
  return *inputs[input];
}

const Layout& Step::rows(std::size_t input) const {
  require_apart(has_rows(input));
  return *inputs[input]->rows;
}

const Dimensions& Step::dims(std::size_t input) const {
  const auto& shape = value(input).fact.info.shape;
  if (!shape) fail("has an input of unknown rank");
  return *shape;
}

Dimensions& Step::output_dims() {
  if (!output.fact.info.shape) fail("has an output of unknown rank");
  return *output.fact.info.shape;
}

std::optional<std::vector<std::optional<Extent>>> Step::elements(std::size_t input) const {
  const graph::Fact& fact = value(input).fact;
  if (has_rows(input) || graph::is_floating(fact.info.type) || !(fact.constant || fact.elements)) return std::nullopt;
  std::vector<std::optional<Extent>> extents;
  if (fact.constant) {
    for (const std::int64_t number : fact.constant->ints()) extents.emplace_back(Extent(number));
  } else {
    for (const graph::Element& element : *fact.elements) extents.push_back(Extent::of(element));
  }
  return extents;
}

std::int64_t Step::integer(std::string_view attribute, std::int64_t absent) const {
  return node.get<std::int64_t>(attribute).value_or(absent);
}

std::size_t Step::axis(std::int64_t absent, std::size_t rank) const {
  return from_front(integer("axis", absent), rank);
}

std::optional<Ints> Step::list(std::string_view attribute, std::size_t input) const {
  if (!has(input)) return node.get<Ints>(attribute);
  if (!inputs[input]->fact.constant) fail("computes its {} when it runs", attribute);
  return inputs[input]->fact.constant->ints();
}

const Layout& Step::data() const {
  for (std::size_t input = 1; input < inputs.size(); ++input) require_shared(input);
  return rows(0);
}

void Step::require_shared(std::size_t input) const { require_apart(!has(input) || inputs[input]->is_shared()); }

}  // namespace opgraft::rows
