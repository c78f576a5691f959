#include "lower/whitelist.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <unordered_map>

#include "base/text.hpp"
#include "lower/driver.hpp"

namespace opgraft::lowering {
namespace {

/// As the table would write them.
Strings words_of(const AttributeValue& value) {
  if (const auto* integer = std::get_if<std::int64_t>(&value)) return {std::to_string(*integer)};
  if (const auto* text = std::get_if<std::string>(&value)) return {*text};
  if (const auto* texts = std::get_if<Strings>(&value)) return *texts;
  const auto* integers = std::get_if<Ints>(&value);
  if (integers == nullptr) return {"?"};
  Strings words;
  for (const std::int64_t integer : *integers) words.push_back(std::to_string(integer));
  return words;
}

std::string attribute_problem(const trt::NativeOperators& row, const Attribute& attribute) {
  for (const std::string_view entry : split(row.attributes, ' ')) {
    const std::size_t equals = entry.find('=');
    if (entry.substr(0, equals) != attribute.name) continue;
    if (equals == std::string_view::npos) return {};
    const std::vector<std::string_view> allowed = split(entry.substr(equals + 1), '|');
    const Strings given = words_of(attribute.value);
    if (std::ranges::all_of(given, [&](const std::string& word) { return std::ranges::count(allowed, word) != 0; })) {
      return {};
    }
    return fmt::format("with {} {}", attribute.name, printable(fmt::format("{}", fmt::join(given, ","))));
  }
  return "with " + printable(attribute.name);
}

std::string tensor_problem(Value tensor, unsigned types, trt::Release release) {
  if (tensor.type() == DataType::undefined) return graph::has_type(tensor.fact().info) ? "on what is no tensor" : "";
  if ((type_bit(tensor.type(), release) & types) == 0) return "on " + to_string(tensor.type());
  if (tensor.has_rank() && tensor.rank() > trt::most_axes) return fmt::format("on more than {} axes", trt::most_axes);
  return {};
}

/// Words that follow the operator's name.
std::string problem_with(const Site& at, const trt::NativeOperators& row) {
  std::string problem = tensor_problem(data_of(at), row.types, at.release());
  for (const Strings* names : {&at.node().inputs, &at.node().outputs}) {
    for (const std::string& name : *names) {
      if (problem.empty()) problem = tensor_problem(at.driver().value(name), trt::takes::anything, at.release());
    }
  }
  for (const Attribute& attribute : at.node().attributes) {
    if (problem.empty()) problem = attribute_problem(row, attribute);
  }
  for (const char digit : row.constants) {
    const Value input = digit == ' ' ? Value() : at[digit - '0'];
    if (problem.empty() && input && input.constant() == nullptr)
      problem = fmt::format("whose input {} is computed", digit);
  }
  return problem;
}

}  // namespace

const trt::NativeOperators* native_row(const std::string& op_type, trt::Release release) {
  static const auto index = [] {
    std::unordered_map<std::string_view, std::vector<const trt::NativeOperators*>> rows;
    for (const trt::NativeOperators& row : trt::native_operators) {
      for (const std::string_view name : split(row.names, ' ')) rows[name].push_back(&row);
    }
    return rows;
  }();
  const trt::NativeOperators* last = nullptr;
  if (const auto found = index.find(op_type); found != index.end()) {
    for (const trt::NativeOperators* row : found->second) last = row->releases.contains(release) ? row : last;
  }
  return last;
}

unsigned type_bit(DataType type, trt::Release release) {
  switch (type) {
    case DataType::float32: return trt::takes::float32;
    case DataType::float16: return trt::takes::halves;
    case DataType::bfloat16: return release.major >= 10 ? trt::takes::halves : 0;
    case DataType::int32:
    case DataType::int64: return trt::takes::integers;
    case DataType::boolean: return trt::takes::booleans;
    default: return 0;
  }
}

Value data_of(const Site& at) {
  return at.is("Where") || at.is("OneHot") || at.is("ConstantOfShape") || !at[0] ? at.output() : at[0];
}

Finding objection_to(const Site& at) {
  const std::string& op_type = at.node().op_type;
  const trt::NativeOperators* row = native_row(op_type, at.release());
  if (row == nullptr || !at.driver().target_schemas().has_standard(at.node())) {
    return {fmt::format("TensorRT {} has no {} that is known to be right", at.release().text(), printable(op_type))};
  }
  const std::string problem = problem_with(at, *row);
  if (problem.empty()) return {};
  return {fmt::format("TensorRT {} has no {} {}", at.release().text(), op_type, problem)};
}

}  // namespace opgraft::lowering
