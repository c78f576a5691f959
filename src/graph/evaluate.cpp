// ONNX's own propagation of values stops at Div, Where and floats, which is where exported shapes usually pass.
#include <algorithm>
#include <cmath>
#include <cstdint>

#include "graph/facts.hpp"

namespace opgraft::graph {
namespace {

using Number = long double;
using MaybeElements = std::optional<Elements>;

constexpr std::int64_t max_elements = 64;

bool is_integer(DataType type) {
  return type == DataType::int64 || type == DataType::int32 || type == DataType::boolean;
}

/// The number of elements of a scalar or a short vector of a type that shapes are computed in.
std::optional<std::size_t> short_size(const ValueInfo& info) {
  if (!info.shape || info.shape->size() > 1 || !(is_integer(info.type) || info.type == DataType::float32)) return {};
  const std::int64_t size = info.shape->empty() ? 1 : info.shape->front().size;
  if (size < 0 || size > max_elements) return {};
  return size;
}

/// `element` as `type` would hold it.
Element narrow(Element element, DataType type) {
  if (type == DataType::boolean) element.symbol.clear();
  if (!element.number) return element;
  const Number number = *element.number;
  if (type == DataType::boolean) return {number != 0 ? 1 : 0, {}};
  const Number range = type == DataType::int32 ? INT32_MAX : static_cast<Number>(INT64_MAX);
  if (!(number >= -range - 1 && number <= range)) return {};
  return {type == DataType::float32 ? static_cast<float>(number) : std::trunc(number), {}};
}

bool is_among(std::string_view op, std::initializer_list<std::string_view> names) {
  return std::ranges::count(names, op) != 0;
}

std::optional<Number> compute(std::string_view op, Number a, Number b) {
  if (op == "Add") return a + b;
  if (op == "Sub") return a - b;
  if (op == "Mul" || op == "And") return a * b;
  if (op == "Max" || op == "Or") return std::max(a, b);
  if (op == "Min") return std::min(a, b);
  if (op == "Equal") return a == b;
  if (op == "Less") return a < b;
  if (op == "LessOrEqual") return a <= b;
  if (op == "Greater") return a > b;
  if (op == "GreaterOrEqual") return a >= b;
  if (b == 0) return {};
  if (op == "Div") return a / b;
  // Mod's two kinds agree on these.
  return a >= 0 && b > 0 ? std::optional(std::fmod(a, b)) : std::nullopt;
}

Number compute(std::string_view op, Number a) {
  if (op == "Floor") return std::floor(a);
  if (op == "Ceil") return std::ceil(a);
  if (op == "Neg") return -a;
  if (op == "Abs") return std::abs(a);
  if (op == "Not") return a == 0;
  return op == "Sqrt" ? std::sqrt(a) : 1 / a;
}

Element combine(std::string_view op, const Element& left, const Element& right) {
  if (left.number && right.number) return {compute(op, *left.number, *right.number), {}};
  if (op == "Equal") return !left.symbol.empty() && right.number < 0 && right.number ? Element{0, {}} : Element{};
  if (!is_among(op, {"Add", "Sub", "Mul", "Div"})) return {};
  const Number neutral = op == "Add" || op == "Sub" ? 0 : 1;
  if (right.number == neutral) return left;
  return left.number == neutral && (op == "Add" || op == "Mul") ? right : Element{};
}

Element element_of(const Dimension& dimension) {
  return dimension.is_fixed() ? Element{static_cast<Number>(dimension.size), {}} : Element{{}, dimension.name};
}

class Evaluation {
 public:
  Evaluation(const Node& node, InputFacts inputs, std::size_t size) : node_(&node), facts_(inputs), size_(size) {}

  MaybeElements run() {
    const std::string& op = node_->op_type;
    if (op == "Shape") return shape();
    if (op == "Size") return element_total();
    if (op == "ConstantOfShape") return filled();
    for (const Fact* fact : facts_) {
      auto elements = fact != nullptr ? elements_of(fact) : Elements();
      if (!elements) return {};
      inputs_.push_back(std::move(*elements));
    }
    if (inputs_.empty()) return {};
    if (op == "Identity" || op == "Cast" || op == "Squeeze" || op == "Unsqueeze" || op == "Reshape") return inputs_[0];
    if (op == "Concat") return concatenated();
    if (op == "Gather") return gathered();
    if (op == "Slice") return sliced();
    if (op == "ReduceProd") return product();
    if (op == "Range") return range();
    if (is_among(op, {"Floor", "Ceil", "Neg", "Abs", "Not", "Sqrt", "Reciprocal"})) return mapped();
    const bool is_binary =
        inputs_.size() == 2 && is_among(op, {"Add", "Sub", "Mul", "Div", "Mod", "Min", "Max", "And", "Or", "Equal",
                                             "Less", "LessOrEqual", "Greater", "GreaterOrEqual"});
    return is_binary || op == "Where" ? MaybeElements(broadcast()) : std::nullopt;
  }

 private:
  MaybeElements shape() const {
    if (facts_.empty() || facts_[0] == nullptr || !facts_[0]->info.shape) return {};
    const Dimensions& dimensions = *facts_[0]->info.shape;
    const auto rank = std::ssize(dimensions);
    const std::int64_t start = node_->get<std::int64_t>("start").value_or(0);
    Elements elements;
    for (auto axis = std::max<std::int64_t>(start < 0 ? start + rank : start, 0); axis < rank; ++axis) {
      elements.push_back(element_of(dimensions[axis]));
    }
    elements.resize(size_);
    return elements;
  }

  MaybeElements element_total() const {
    if (facts_.empty() || facts_[0] == nullptr || !facts_[0]->info.shape) return {};
    Element total{1, {}};
    for (const Dimension& dimension : *facts_[0]->info.shape) total = combine("Mul", total, element_of(dimension));
    return Elements{total};
  }

  MaybeElements filled() const {
    const auto value = node_->get<Constant>("value");
    if (!value || value->size() != 1) return {};
    const Number number = is_integer(value->type()) ? static_cast<Number>(value->ints()[0]) : value->floats()[0];
    return Elements(size_, {number, {}});
  }

  Elements concatenated() const {
    Elements elements;
    for (const Elements& input : inputs_) elements.insert(elements.end(), input.begin(), input.end());
    return elements;
  }

  Element at(Number position) const {
    const auto size = static_cast<Number>(inputs_[0].size());
    if (position < 0) position += size;
    return position >= 0 && position < size ? inputs_[0][static_cast<std::size_t>(position)] : Element{};
  }

  Elements gathered() const {
    Elements elements;
    for (const Element& index : inputs_.at(1)) elements.push_back(index.number ? at(*index.number) : Element{});
    return elements;
  }

  /// The number of elements is inferred already, which leaves the start and the step. Before opset 10 the former is an
  /// attribute.
  MaybeElements sliced() const {
    const auto scalar = [&](std::size_t input, std::optional<Number> absent) {
      return input < inputs_.size() && inputs_[input].size() == 1 ? inputs_[input][0].number : absent;
    };
    const Ints starts = node_->get<Ints>("starts").value_or(Ints());
    const auto start = scalar(1, starts.empty() ? std::nullopt : std::optional<Number>(starts[0]));
    const auto step = scalar(4, 1);
    if (!start || !step || inputs_[0].empty()) return {};
    const auto size = static_cast<Number>(inputs_[0].size());
    const Number first = std::clamp<Number>(*start < 0 ? *start + size : *start, 0, size - 1);
    Elements elements;
    for (std::size_t i = 0; i < size_; ++i) elements.push_back(at(first + static_cast<Number>(i) * *step));
    return elements;
  }

  Elements mapped() const {
    Elements elements = inputs_[0];
    const std::string& op = node_->op_type;
    for (Element& element : elements) {
      if (element.number) element.number = compute(op, *element.number);
      if (!is_among(op, {"Floor", "Ceil", "Abs"})) element.symbol.clear();
    }
    return elements;
  }

  Elements product() const {
    Element result{1, {}};
    for (const Element& element : inputs_[0]) result = combine("Mul", result, element);
    return {result};
  }

  MaybeElements range() const {
    if (inputs_.size() != 3 || inputs_[0].size() != 1 || inputs_[2].size() != 1) return {};
    Elements elements;
    for (std::size_t i = 0; i < size_; ++i) {
      elements.push_back(combine("Add", inputs_[0][0], combine("Mul", inputs_[2][0], {static_cast<Number>(i), {}})));
    }
    return elements;
  }

  Elements broadcast() const {
    Elements elements;
    for (std::size_t i = 0; i < size_; ++i) {
      const auto operand = [&](std::size_t input) { return inputs_.at(input).at(inputs_[input].size() == 1 ? 0 : i); };
      if (node_->op_type != "Where") {
        elements.push_back(combine(node_->op_type, operand(0), operand(1)));
      } else {
        elements.push_back(operand(0).number ? operand(*operand(0).number != 0 ? 1 : 2) : Element{});
      }
    }
    return elements;
  }

  const Node* node_;
  InputFacts facts_;
  std::size_t size_;
  std::vector<Elements> inputs_;
};

Constant constant_from(const Elements& elements, const ValueInfo& info) {
  const auto as = [&]<class T>(std::vector<T> values) {
    for (const Element& element : elements) values.push_back(static_cast<T>(*element.number));
    return Tensor(info.dims(), std::move(values)).cast(info.type);
  };
  return is_integer(info.type) ? as(Ints()) : as(Floats());
}

}  // namespace

MaybeElements elements_of(const Fact* fact) {
  const auto size = fact != nullptr ? short_size(fact->info) : std::nullopt;
  if (!size) return {};
  if (fact->elements) return fact->elements;
  if (!fact->constant) return Elements(*size);
  Elements elements;
  if (is_integer(fact->constant->type())) {
    for (const std::int64_t value : fact->constant->ints()) elements.push_back({static_cast<Number>(value), {}});
  } else {
    for (const float value : fact->constant->floats()) elements.push_back({value, {}});
  }
  return elements;
}

void evaluate(const Node& node, InputFacts inputs, Fact& output) {
  const auto size = short_size(output.info);
  if (!size || !node.is(node.op_type)) return;
  MaybeElements elements = Evaluation(node, inputs, *size).run();
  if (!elements || elements->size() != *size) return;
  for (Element& element : *elements) element = narrow(std::move(element), output.info.type);
  if (std::ranges::all_of(*elements, [](const Element& element) { return element.number.has_value(); })) {
    output.constant = constant_from(*elements, output.info);
  } else {
    output.elements = std::move(elements);
  }
}

}  // namespace opgraft::graph
