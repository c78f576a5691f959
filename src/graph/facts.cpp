#include "graph/facts.hpp"

namespace opgraft::graph {

ValueInfo info_of(std::string name, DataType type, const Dims& dims) {
  return {std::move(name), type, Dimensions(dims.begin(), dims.end())};
}

// The types that ValueInfo does not spell out are in its extras.
bool has_type(const ValueInfo& info) {
  return info.type != DataType::undefined || (!info.shape && !info.extras.empty());
}

bool is_floating(DataType type) {
  return type == DataType::float32 || type == DataType::float16 || type == DataType::bfloat16 ||
         type == DataType::float64;
}

std::optional<Constant> constant_of(const Node& node) {
  if (!node.is("Constant") || node.attributes.size() != 1) return std::nullopt;
  const AttributeValue& value = node.attributes.front().value;
  if (const auto* tensor = std::get_if<Constant>(&value)) return *tensor;
  if (const auto* integer = std::get_if<std::int64_t>(&value)) return Constant::scalar(*integer);
  if (const auto* real = std::get_if<float>(&value)) return Constant::scalar(*real);
  if (const auto* integers = std::get_if<Ints>(&value)) return Constant::list(*integers);
  if (const auto* reals = std::get_if<Floats>(&value)) return Constant::list(*reals);
  return std::nullopt;
}

bool contradict(const ValueInfo& left, const ValueInfo& right) {
  if (left.type != right.type && left.type != DataType::undefined && right.type != DataType::undefined) return true;
  if (!left.shape || !right.shape) return false;
  if (left.shape->size() != right.shape->size()) return true;
  for (std::size_t axis = 0; axis < left.shape->size(); ++axis) {
    const Dimension& one = (*left.shape)[axis];
    const Dimension& other = (*right.shape)[axis];
    if (one.is_fixed() && other.is_fixed() && one.size != other.size) return true;
  }
  return false;
}

ValueInfo refine(ValueInfo declared, const ValueInfo& inferred) {
  if (inferred.type == DataType::undefined) {
    if (!has_type(declared) && !declared.shape) declared.extras = inferred.extras;
    return declared;
  }
  declared.type = inferred.type;
  if (!declared.shape) declared.shape = inferred.shape;
  if (!inferred.shape) return declared;
  for (std::size_t axis = 0; axis < declared.shape->size(); ++axis) {
    Dimension& dimension = (*declared.shape)[axis];
    const Dimension& found = (*inferred.shape)[axis];
    if (found.is_fixed() || (!dimension.is_fixed() && dimension.name.empty())) {
      dimension.size = found.size;
      dimension.name = found.name;
    }
  }
  return declared;
}

}  // namespace opgraft::graph
