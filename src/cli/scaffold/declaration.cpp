#include "cli/scaffold/declaration.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <cctype>
#include <cmath>
#include <map>
#include <set>

#include "base/fail.hpp"
#include "base/text.hpp"

namespace opgraft::scaffold {
namespace {

/// From the last part of a tensor's name. The number keeps it clear of keywords, of macros and of the others.
std::string identifier(std::string_view name, std::size_t number) {
  std::string word = to_lower(name.substr(name.find_last_of("./") + 1));
  std::ranges::replace_if(word, [](unsigned char c) { return c > 'z' || std::isalnum(c) == 0; }, '_');
  word.erase(0, word.find_first_not_of("_0123456789"));
  word.erase(word.find_last_not_of("_0123456789") + 1);
  return fmt::format("{}_{}", word.empty() ? "x" : word, number);
}

struct Parameter {
  std::string name;
  std::string variable;
  DataType type;
  /// As the model declares it, and as it was in the sample. Either may be unknown.
  std::optional<Dimensions> declared;
  std::optional<Dims> dims;

  std::string element() const {
    static const std::map<DataType, std::string> names{
        {DataType::float32, "T"},          {DataType::float16, "T"},        {DataType::int64, "Index"},
        {DataType::int32, "std::int32_t"}, {DataType::int8, "std::int8_t"}, {DataType::uint8, "std::uint8_t"},
        {DataType::boolean, "bool"}};
    if (!names.contains(type))
      fail("'{}' is {}, for which no operator can be written", printable(name), to_string(type));
    return names.at(type);
  }
  std::string rank() const { return dims && !dims->empty() ? std::to_string(dims->size()) : ""; }
  std::string view(std::string_view role) const {
    return fmt::format("{}<{}{}{}> {}", role, element(), rank().empty() ? "" : ", ", rank(), variable);
  }
};
using Parameters = std::vector<Parameter>;

/// An output that the model says nothing of is taken to be like the first input.
Parameters parameters_of(const std::vector<Port>& ports, const Parameters& earlier) {
  Parameters parameters;
  for (const auto& [info, value] : ports) {
    Parameter next{info.name, identifier(info.name, earlier.size() + parameters.size()), info.type, info.shape, {}};
    if (value) next.type = value->type();
    if (value || info.shape) next.dims = value ? value->dims() : info.dims();
    if (next.type == DataType::undefined) next.type = earlier.at(0).type;
    parameters.push_back(std::move(next));
  }
  return parameters;
}

template <class Spell>
std::string listed(const Parameters& parameters, const Spell& spell, std::string_view separator = ", ") {
  Strings words;
  for (const Parameter& parameter : parameters) words.push_back(spell(parameter));
  return fmt::to_string(fmt::join(words, separator));
}

/// An input's axis of the same name; or else of the same extent, in the same place if there is one.
std::string extent_rule(const Parameter& output, std::size_t axis, const Parameters& inputs) {
  const std::string symbol = output.declared && axis < output.declared->size() ? (*output.declared)[axis].name : "";
  const std::int64_t extent = output.dims.value().at(axis);
  std::pair best(0, std::to_string(std::max<std::int64_t>(extent, 1)));
  for (const Parameter& input : inputs) {
    const Dims dims = input.dims.value();
    for (std::size_t i = 0; i < dims.size(); ++i) {
      const bool is_named = !symbol.empty() && input.declared && input.declared->at(i).name == symbol;
      const bool is_leading = i == axis && &input == inputs.data();
      int likeness = dims[i] == extent ? static_cast<int>(extent > 1) + static_cast<int>(is_leading) : 0;
      if (is_named) likeness = 3;
      if (likeness > best.first) best = {likeness, fmt::format("{}[{}]", input.variable, i)};
    }
  }
  return best.second;
}

std::string shape_rule(const Parameter& output, const Parameters& inputs) {
  if (!output.dims) return fmt::format("Shape<>({})", inputs.front().variable);
  Strings extents;
  for (std::size_t axis = 0; axis < output.dims->size(); ++axis) extents.push_back(extent_rule(output, axis, inputs));
  return fmt::format("Shape<>({})", fmt::join(extents, ", "));
}

std::string example_of(const std::vector<Port>& inputs) {
  Strings words;
  for (const Port& input : inputs) {
    const Tensor sample = input.value.value();
    std::string word = sample.dims().empty() ? "scalar" : fmt::to_string(fmt::join(sample.dims(), ","));
    if (sample.size() != 0 && (sample.type() == DataType::int64 || sample.type() == DataType::int32)) {
      const auto [least, most] = std::ranges::minmax(Constant(sample).ints());
      word += fmt::format("@{}..{}", std::clamp<std::int64_t>(least, INT32_MIN, INT32_MAX),
                          std::clamp<std::int64_t>(most, INT32_MIN, INT32_MAX));
    }
    words.push_back(word);
  }
  return fmt::to_string(fmt::join(words, " "));
}

std::string float_literal(float number) {
  if (std::isnan(number)) return "NAN";
  if (std::isinf(number)) return number < 0 ? "-INFINITY" : "INFINITY";
  return fmt::format("{:#}F", number);
}

/// Its type, and its initialiser if it has one.
std::pair<std::string, std::string> attribute_form(const Attribute& attribute) {
  const auto integer_type = [](const Ints& numbers) {
    return std::ranges::all_of(numbers, std::in_range<int, std::int64_t>) ? "int" : "std::int64_t";
  };
  const AttributeValue& value = attribute.value;
  if (const auto* number = std::get_if<std::int64_t>(&value)) return {integer_type({*number}), std::to_string(*number)};
  if (const auto* number = std::get_if<float>(&value)) return {"float", float_literal(*number)};
  if (const auto* text = std::get_if<std::string>(&value)) return {"std::string_view", cpp_literal(*text)};
  if (const auto* list = std::get_if<Ints>(&value)) {
    return {fmt::format("List<{}>", integer_type(*list)),
            list->empty() ? "" : fmt::format("{{{}}}", fmt::join(*list, ", "))};
  }
  if (const auto* list = std::get_if<Floats>(&value)) {
    Strings numbers;
    for (const float number : *list) numbers.push_back(float_literal(number));
    return {"List<float>", list->empty() ? "" : fmt::format("{{{}}}", fmt::join(numbers, ", "))};
  }
  if (const auto* tensor = std::get_if<Constant>(&value)) {
    const bool is_whole = tensor->type() == DataType::int64 || tensor->type() == DataType::int32;
    return {is_whole ? "Weights<int>" : "Weights<float>", "{0}"};
  }
  fail("its attribute '{}' is a subgraph or a list of texts, which an operator cannot take", printable(attribute.name));
}

std::string attribute_members(const Node& node) {
  std::string lines;
  std::set<std::string> taken;
  for (const Attribute& attribute : node.attributes) {
    if (attribute.name == "plugin_namespace" || attribute.name == "plugin_version") continue;
    // The underscore keeps it clear of keywords.
    std::string member = identifier(attribute.name, 0);
    member.pop_back();
    if (!taken.insert(member).second) member += fmt::format("n{}", taken.size() + lines.size());
    const auto [type, initialiser] = attribute_form(attribute);
    lines += fmt::format("  Attr<{}, {}> {}{}{};\n", cpp_literal(attribute.name), type, member,
                         initialiser.empty() ? "" : " = ", initialiser);
  }
  return lines.empty()
             ? ""
             : "\n  // The defaults are this node's values. Give each the default that your operator means.\n" + lines;
}

/// TensorRT 8 has no int64, and passes int32 in its place.
std::pair<std::string, std::string> type_parameters(const Parameters& all) {
  const auto has = [&](std::string_view element) { return std::ranges::count(all, element, &Parameter::element) != 0; };
  if (has("T") && has("Index")) {
    return {", class T, class Index",
            "  using Dtypes = OneOf<Mix<float, std::int64_t>, Mix<float, std::int32_t>, Mix<Half, std::int64_t>, "
            "Mix<Half, std::int32_t>>;\n"};
  }
  if (has("Index")) return {", class Index", "  using Dtypes = OneOf<std::int64_t, std::int32_t>;\n"};
  return {has("T") ? ", class T" : "", ""};
}

}  // namespace

std::string cpp_literal(std::string_view text) {
  std::string literal = "\"";
  for (const unsigned char c : text) {
    const bool is_plain = c >= ' ' && c <= '~' && c != '"' && c != '\\' && c != '?';
    literal += is_plain ? std::string(1, static_cast<char>(c)) : fmt::format("\\{:03o}", c);
  }
  return literal + '"';
}

std::string members_for(const Subject& subject) {
  const Parameters inputs = parameters_of(subject.inputs, {});
  const Parameters outputs = parameters_of(subject.outputs, inputs);
  Parameters all = inputs;
  all.insert(all.end(), outputs.begin(), outputs.end());
  const auto [types, dtypes] = type_parameters(all);
  const auto name = [](const Parameter& each) { return cpp_literal(each.variable); };
  const auto shape = [](const Parameter& each) {
    return fmt::format("const Shape<{}>& {}", each.rank(), each.variable);
  };
  const auto rule = [&](const Parameter& each) { return shape_rule(each, inputs); };
  const auto zeros = [](const Parameter& each) {
    return fmt::format(
        "    on.each({0}.size(), [=, *this] OPGRAFT_HD(std::int64_t i) {{ {0}[i] = static_cast<{1}>(0.F); }});\n",
        each.variable, each.element());
  };
  return fmt::format(R"(  static constexpr std::array input_names{{{}}};
  static constexpr std::array output_names{{{}}};
  static constexpr std::array examples{{"{}"}};
{}{}
  // A guess from one set of shapes: correct it for others.
  Shapes shape({}) const {{
    return {{{}}};
  }}

  template <class Device{}>
  void run(Device on, {}, {}) const {{
    // Your kernel goes here. Until then the outputs are zeros.
{}  }}
)",
                     listed(inputs, name), listed(outputs, name), example_of(subject.inputs), dtypes,
                     subject.node ? attribute_members(*subject.node) : "", listed(inputs, shape), listed(outputs, rule),
                     types, listed(inputs, [](const Parameter& each) { return each.view("In"); }),
                     listed(outputs, [](const Parameter& each) { return each.view("Out"); }),
                     listed(outputs, zeros, ""));
}

}  // namespace opgraft::scaffold
