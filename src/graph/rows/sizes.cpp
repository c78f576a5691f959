// Follows the sizes that a graph computes from its tensors' shapes.
#include <algorithm>
#include <numeric>

#include "base/fail.hpp"
#include "graph/rows/step.hpp"

namespace opgraft::rows {
namespace {

using graph::Element;

constexpr std::int64_t longest_vector = 64;

bool is_unknown(const Element& element) { return !element.number && element.symbol.empty(); }
bool may_count_rows(const Element& element) { return is_unknown(element) || Extent::of(element)->has_batch(); }

/// One element of an operand, with broadcasting.
Element operand(const Step& step, std::size_t input, std::size_t index) {
  const graph::Fact& fact = step.value(input).fact;
  if (fact.elements) return fact.elements->at(fact.elements->size() == 1 ? 0 : index);
  if (!fact.constant) return {};
  if (fact.constant->size() == 1) index = 0;
  if (graph::is_floating(fact.info.type)) return {fact.constant->floats().at(index), {}};
  return {static_cast<long double>(fact.constant->ints().at(index)), {}};
}

/// What graph::evaluate() leaves open: arithmetic on unknowns.
Element calculate(const Step& step, const Element& left, const Element& right) {
  if (is_unknown(left) || is_unknown(right)) return {};
  const bool positive = left.number.value_or(1) > 0 && right.number.value_or(1) > 0;
  if (positive && !graph::is_floating(step.output.fact.info.type)) {
    const Extent one = *Extent::of(left);
    const Extent other = *Extent::of(right);
    if (step.node.is("Mul")) return (one * other).element();
    if (step.node.is("Div") && one.over(other)) return one.over(other)->element();
  }
  if (may_count_rows(left) || may_count_rows(right)) return {};
  const std::string key = fmt::format("{} {} {} {} {} {}", step.node.op_type, to_string(step.output.fact.info.type),
                                      left.symbol, left.number.value_or(0), right.symbol, right.number.value_or(0));
  return step.symbols.named(key).element();
}

void complete_elements(Step& step) {
  const Node& node = step.node;
  graph::Elements& elements = *step.output.fact.elements;
  const bool is_arithmetic = node.is("Add") || node.is("Sub") || node.is("Mul") || node.is("Div");
  const bool rounds =
      node.is("Floor") || node.is("Ceil") || (node.is("Cast") && graph::is_floating(step.value(0).fact.info.type));
  for (std::size_t i = 0; i < elements.size(); ++i) {
    if (is_arithmetic && is_unknown(elements[i])) {
      elements[i] = calculate(step, operand(step, 0, i), operand(step, 1, i));
    } else if (rounds && !elements[i].number && !may_count_rows(elements[i])) {
      elements[i] = step.symbols.named(node.op_type + elements[i].symbol).element();
    }
  }
}

/// PyTorch exports `dim % rank` for an axis that counts from the end.
void evaluate_remainder(Step& step) {
  const auto& left = step.value(0).fact.constant;
  const auto& right = step.value(1).fact.constant;
  if (!left || !right || left->size() != 1 || right->size() != 1 || left->type() != DataType::int64) return;
  const std::int64_t divisor = right->ints()[0];
  if (divisor <= 0 || step.integer("fmod", 0) != 0) return;
  step.output.fact.constant =
      Tensor(step.output.fact.info.dims(), Ints{((left->ints()[0] % divisor) + divisor) % divisor});
}

/// PyTorch puts a Pad's amounts in ONNX's order by making them a matrix, which it reverses and transposes.
void follow_matrix(Step& step) {
  const Value& input = step.value(0);
  const Dims dims = step.output.fact.info.dims();
  if (!input.is_shared() || input.fact.info.type != DataType::int64) return;
  if (step.node.is("Reshape") && dims.size() == 1 && input.matrix) step.output.fact.elements = input.matrix;
  if (dims.size() != 2 || dims[0] < 0 || dims[0] > longest_vector || dims[1] < 0 || dims[1] > longest_vector) return;

  const auto fill = [&](const auto& element_at) {
    graph::Elements& matrix = step.output.matrix.emplace();
    for (std::int64_t i = 0; i < dims[0] * dims[1]; ++i) matrix.push_back(element_at(i / dims[1], i % dims[1]));
  };
  if (step.node.is("Reshape") && (input.fact.constant || input.fact.elements)) {
    fill([&](auto row, auto column) { return operand(step, 0, (row * dims[1]) + column); });
  } else if (step.node.is("Transpose") && input.matrix && step.node.get<Ints>("perm") != Ints{0, 1}) {
    fill([&](auto row, auto column) { return input.matrix->at((column * dims[0]) + row); });
  } else if (step.node.is("Slice") && input.matrix && input.fact.info.dims() == dims &&
             step.list("axes", 3) == Ints{0} && step.list("steps", 4) == Ints{-1}) {
    fill([&](auto row, auto column) { return input.matrix->at(((dims[0] - 1 - row) * dims[1]) + column); });
  }
}

/// Every element of a shared vector gets a name, so that one without a name is known to depend on the batch.
void name_elements(Step& step) {
  graph::Fact& fact = step.output.fact;
  const DataType type = fact.info.type;
  if (fact.constant || (type != DataType::int64 && type != DataType::int32 && type != DataType::float32)) return;
  if (!fact.elements) {
    if (!fact.info.shape || fact.info.shape->size() > 1) return;
    const std::int64_t size = fact.info.shape->empty() ? 1 : fact.info.shape->front().size;
    if (size < 0 || size > longest_vector) return;
    fact.elements.emplace(size);
  }
  for (Element& element : *fact.elements) {
    if (is_unknown(element)) element = step.symbols.fresh().element();
  }
}

void sharpen_reshape(Step& step) {
  const auto target = step.has(1) ? step.elements(1) : std::nullopt;
  if (!target) return;
  const auto& input = step.value(0).fact.info.shape;
  Dimensions dims(target->size());
  std::optional<std::size_t> rest;
  Extent others;
  for (std::size_t axis = 0; axis < dims.size(); ++axis) {
    if (!(*target)[axis]) fail("takes a size that depends on the batch in an unknown way");
    Extent extent = *(*target)[axis];
    if (extent == Extent(-1)) {
      rest = axis;
      continue;
    }
    if (extent == Extent(0) && step.integer("allowzero", 0) == 0) {
      extent = input ? Extent::of(input->at(axis)) : step.symbols.fresh();
    }
    dims[axis] = extent.dimension();
    others = others * extent;
  }
  if (const auto quotient = rest && input ? product(*input).over(others) : std::nullopt) {
    dims[*rest] = quotient->dimension();
  }
  step.output.fact.info.shape = dims;
}

/// The axes that it does not cut keep their sizes.
void sharpen_slice(Step& step) {
  const auto starts = step.has(1) ? step.elements(1) : std::nullopt;
  if (!starts || !step.value(0).fact.info.shape || (step.has(3) && !step.value(3).fact.constant)) return;
  Ints axes(starts->size());
  std::iota(axes.begin(), axes.end(), 0);
  Dimensions dims = step.dims(0);
  const auto& inferred = step.output.fact.info.shape;
  for (const std::int64_t axis : step.list("axes", 3).value_or(axes)) {
    const std::size_t cut = from_front(axis, dims.size());
    dims[cut] = inferred && inferred->at(cut).is_fixed() ? inferred->at(cut) : Dimension();
  }
  step.output.fact.info.shape = dims;
}

void sharpen_pad(Step& step) {
  const auto pads = step.has(1) && !step.has(3) ? step.elements(1) : std::nullopt;
  if (!pads || !step.value(0).fact.info.shape || step.value(1).fact.constant) return;
  Dimensions dims = step.dims(0);
  for (std::size_t axis = 0; axis < dims.size(); ++axis) {
    if (pads->at(axis) != Extent(0) || pads->at(axis + dims.size()) != Extent(0)) dims[axis] = Dimension();
  }
  step.output.fact.info.shape = dims;
}

void sharpen_tile(Step& step) {
  const auto repeats = step.elements(1);
  if (!repeats || !step.value(0).fact.info.shape) return;
  Dimensions dims = step.dims(0);
  for (std::size_t axis = 0; axis < dims.size(); ++axis) {
    dims[axis] = repeats->at(axis) ? (Extent::of(dims[axis]) * *repeats->at(axis)).dimension() : Dimension();
  }
  step.output.fact.info.shape = dims;
}

void sharpen_range(Step& step) {
  const auto scalar = [&](std::size_t input) {
    return step.elements(input) ? step.elements(input)->at(0) : std::nullopt;
  };
  if (scalar(0) != Extent(0) || !scalar(1) || !scalar(2)) return;
  const auto count = scalar(1)->over(*scalar(2));
  if (count && count->number().value_or(0) >= 0) step.output.fact.info.shape = Dimensions{count->dimension()};
}

}  // namespace

void sharpen_shape(Step& step) {
  if (step.node.is("Reshape")) sharpen_reshape(step);
  if (step.node.is("Slice")) sharpen_slice(step);
  if (step.node.is("Pad")) sharpen_pad(step);
  if (step.node.is("Tile")) sharpen_tile(step);
  if (step.node.is("Range")) sharpen_range(step);
}

void follow_sizes(Step& step, graph::InputFacts facts) {
  graph::Fact& fact = step.output.fact;
  if (step.node.outputs.size() == 1) graph::evaluate(step.node, facts, fact);
  if (step.node.is("Identity"))
    fact.constant = step.value(0).fact.constant ? step.value(0).fact.constant : fact.constant;
  if (step.node.is("Mod")) evaluate_remainder(step);
  if (step.node.is("Reshape") || step.node.is("Slice") || step.node.is("Transpose")) follow_matrix(step);
  if (fact.elements) complete_elements(step);
  if (std::ranges::all_of(step.inputs, [](const Value* input) { return input == nullptr || input->is_shared(); })) {
    name_elements(step);
    return;
  }
  if (!fact.constant && !fact.elements) fail("computes with the batch size");
  step.output.counts_rows = !fact.constant && std::ranges::any_of(*fact.elements, may_count_rows);
}

}  // namespace opgraft::rows
