#include "keywords.hpp"

#include <nanobind/stl/pair.h>

#include "base/options/spelling.hpp"
#include "opgraft/error.hpp"

namespace opgraft::python {
namespace {

using options::Kind;
using options::Option;
using NameOrNumber = std::variant<int, std::string>;

std::string as_name(const NameOrNumber& id) {
  return std::holds_alternative<int>(id) ? std::to_string(std::get<int>(id)) : std::get<std::string>(id);
}

std::string quoted_words(const Option& option) {
  std::string list;
  for (const options::Word& word : option.words) list += (list.empty() ? "'" : ", '") + std::string(word.text) + "'";
  return list;
}

/// Python's truth values pass for 0 and 1, and NumPy's do too.
bool holds_truth(nb::handle value, int depth = 1) {
  if (nb::isinstance<nb::bool_>(value)) return true;
  if (nb::hasattr(value, "dtype"))
    return nb::cast<std::string>(nb::str("{}").format(value.attr("dtype"))).ends_with("bool");
  const bool is_mapping = nb::hasattr(value, "items");
  if (depth == 0 || nb::isinstance<nb::str>(value) || (!is_mapping && PySequence_Check(value.ptr()) == 0)) return false;
  for (const nb::handle item : value) {
    if (holds_truth(item, 0) || (is_mapping && holds_truth(value[item], 0))) return true;
  }
  return false;
}

template <class T>
T cast_keyword(const Option& option, nb::handle value) {
  T result{};
  if ((!std::is_same_v<T, bool> && holds_truth(value)) || !nb::try_cast(value, result)) {
    fail_type(std::string(option.python_name()), value);
  }
  return result;
}

/// A number's range is checked here too, or -1 would pass for the word that it stands for.
int cast_word(const Option& option, nb::handle value) {
  const bool takes_numbers = option.member.kind == Kind::whole;
  if (takes_numbers && !nb::isinstance<nb::str>(value)) {
    if (const int number = cast_keyword<int>(option, value); option.fault_in(number).empty()) return number;
  } else if (const options::Word* word = option.word_named(cast_keyword<std::string>(option, value))) {
    return word->value;
  }
  const std::string choices = takes_numbers ? "a number " + option.range_text() + " or" : "one of";
  throw nb::value_error(nb::str("{} cannot be {!r:.100}; it is {} {}")
                            .format(std::string(option.python_name()), value, choices, quoted_words(option))
                            .c_str());
}

options::Value cast_value(const Option& option, nb::handle value) {
  if (!option.words.empty()) return cast_word(option, value);
  options::Texts texts;
  options::Scores scores;
  switch (option.member.kind) {
    case Kind::path: return cast_keyword<std::filesystem::path>(option, value).string();
    case Kind::paths:
      for (const auto& path : cast_keyword<PluginPaths>(option, value)) texts.push_back(path.string());
      return texts;
    case Kind::classes:
      for (const auto& id : cast_keyword<std::vector<NameOrNumber>>(option, value)) texts.push_back(as_name(id));
      return texts;
    case Kind::scores:
      for (const auto& [id, score] : cast_keyword<std::map<NameOrNumber, float>>(option, value)) {
        scores[as_name(id)] = score;
      }
      return scores;
    case Kind::reals:
      if (!nb::hasattr(value, "__len__")) return Floats{cast_keyword<float>(option, value)};
      [[fallthrough]];
    default:
      return std::visit([&]<class T>(const T&) -> options::Value { return cast_keyword<T>(option, value); },
                        option.blank());
  }
}

std::string annotation_of(const Option& option) {
  std::string words = "Literal[" + quoted_words(option) + ']';
  switch (option.member.kind) {
    case Kind::flag: return "bool";
    case Kind::whole: return option.words.empty() ? "int" : "int | " + words;
    case Kind::choice: break;
    case Kind::real: return "float";
    case Kind::text: return "str";
    case Kind::path: return "str | os.PathLike[str] | None";
    case Kind::size: return "tuple[int, int]";
    case Kind::reals: return "float | Sequence[float]";
    case Kind::texts: return "Sequence[str]";
    case Kind::paths: return "Sequence[str | os.PathLike[str]]";
    case Kind::classes: return "Sequence[str | int]";
    case Kind::scores: return "Mapping[str, float] | Mapping[int, float]";
  }
  return words;
}

std::string describe_keyword(const options::Rows& rows, const Option& option) {
  std::string line = std::string(option.python_name()) + (option.flag.empty() ? ": If False: " : ": ");
  line += option.description();
  if (const std::string range = option.range_text(); !range.empty()) line += "; " + range;
  const std::string preset = rows.default_text(option);
  return line + (preset.empty() ? "." : ". Default " + preset + '.');
}

}  // namespace

void read_rows(const options::Rows& rows, const nb::dict& keywords, void* given) {
  for (const auto& [name, value] : keywords) {
    const auto option = std::ranges::find(rows, nb::cast<std::string>(name), &Option::python_name);
    if (option == rows.end()) throw nb::type_error(nb::str("there is no option {!r}").format(name).c_str());
    if (value.is_none()) continue;
    const options::Value typed = cast_value(*option, value);
    // A member may not tell a value out of range, such as a size of 0, from none.
    if (const std::string fault = option->words.empty() ? option->fault_in(typed) : ""; !fault.empty()) {
      throw Error(options::spelled(option->flag) + ' ' + fault);
    }
    option->member.set(given, typed);
  }
}

void declare_keywords(nb::module_& module, const char* name, const options::Rows& rows, const std::string& more) {
  std::string text = std::string("class ") + name + "(TypedDict, total=False):";
  for (const Option& option : rows) text += "\n    " + std::string(option.python_name()) + ": " + annotation_of(option);
  if (!more.empty()) text += "\n    " + more;
  // stubgen copies this attribute of a value's type into the stub.
  nb::dict members;
  members["__nb_signature__"] = text;
  module.attr(name) = nb::builtins()["type"](name, nb::tuple(), members)();
}

std::string with_keywords(const char* summary, const options::Rows& rows) {
  std::string text = std::string(summary) + "\n\nKeyword Args:";
  for (const Option& option : rows) text += "\n    " + describe_keyword(rows, option);
  return text;
}

}  // namespace opgraft::python
