#include "cli/table_flags.hpp"

#include <CLI/CLI.hpp>

#include "base/fail.hpp"
#include "base/text.hpp"

namespace opgraft::cli {
namespace {

using options::Kind;

float read_real(std::string_view text) {
  const auto value = parse_real(trim(text));
  if (!value) fail("'{}' is not a number", printable(text));
  return static_cast<float>(*value);
}

int read_whole(std::string_view text) {
  const auto value = parse_integer(trim(text));
  if (!value) fail("'{}' is not a whole number", printable(text));
  if (!std::in_range<int>(*value)) fail("{} is out of range", *value);
  return static_cast<int>(*value);
}

options::Size read_size(std::string_view text) {
  const std::size_t cross = text.find_first_of("xX");
  const int width = read_whole(text.substr(0, cross));
  return {width, cross == std::string_view::npos ? width : read_whole(text.substr(cross + 1))};
}

/// Takes a list as it is pasted from a cfg or a YAML file, too.
options::Reals read_reals(std::string text) {
  std::ranges::replace_if(text, [](char c) { return std::string_view("[]; ").find(c) != std::string_view::npos; }, ',');
  options::Reals values;
  for (const std::string_view item : split(text, ',')) {
    if (!item.empty()) values.push_back(read_real(item));
  }
  if (values.empty()) fail("the list is empty");
  return values;
}

options::Texts read_items(const options::Texts& lists) {
  options::Texts items;
  for (const std::string& list : lists) {
    for (const std::string_view item : split(list, ',')) items.emplace_back(trim(item));
  }
  return items;
}

options::Scores read_scores(const options::Texts& lists) {
  options::Scores scores;
  for (const std::string_view item : read_items(lists)) {
    const std::size_t equals = item.rfind('=');
    if (equals == std::string_view::npos) fail("'{}' is not CLASS=X", printable(item));
    scores[std::string(trim(item.substr(0, equals)))] = read_real(item.substr(equals + 1));
  }
  return scores;
}

bool is_repeatable(Kind kind) {
  return kind == Kind::texts || kind == Kind::paths || kind == Kind::classes || kind == Kind::scores;
}

/// `texts` has one entry for each time that the flag was given.
options::Value read_value(const options::Option& option, const options::Texts& texts) {
  const std::string& text = texts.back();
  switch (option.member.kind) {
    case Kind::flag:
    case Kind::choice: break;
    case Kind::whole: return read_whole(text);
    case Kind::real: return read_real(text);
    case Kind::text:
    case Kind::path: return text;
    case Kind::size: return read_size(text);
    case Kind::reals: return read_reals(text);
    case Kind::texts:
    case Kind::paths: return texts;
    case Kind::classes: return read_items(texts);
    case Kind::scores: return read_scores(texts);
  }
  fail("'{}' is not one of {}", printable(text), option.placeholder());
}

void take_value(const options::Option& option, const options::Texts& texts, void* given) try {
  if (const options::Word* word = option.word_named(texts.back())) return option.member.set(given, word->value);
  const options::Value value = read_value(option, texts);
  if (const std::string fault = option.fault_in(value); !fault.empty()) {
    throw CLI::ValidationError(fmt::format("{} {}", option.flag, fault));
  }
  option.member.set(given, value);
} catch (const Error& error) {
  throw CLI::ValidationError(std::string(option.flag), error.what());
}

CLI::Option* add_switch(CLI::App& command, const options::Option& option, void* given) {
  const bool inverted = option.flag.empty();
  std::string names(inverted ? option.negation : option.flag);
  if (!inverted && !option.negation.empty()) names += fmt::format(",!{}", option.negation);
  const auto take = [set = option.member.set, given, inverted](std::int64_t count) {
    set(given, (count > 0) != inverted);
  };
  return command.add_flag_function(names, take, option.description());
}

CLI::Option* add_valued(CLI::App& command, const options::Option& option, const std::string& preset, void* given) {
  const auto take = [option, given](const CLI::results_t& texts) {
    take_value(option, texts, given);
    return true;
  };
  const std::string help = option.description() + (preset.empty() ? "" : " (default " + preset + ')');
  CLI::Option* flag = command.add_option(std::string(option.flag), take, help)->type_name(option.placeholder());
  return is_repeatable(option.member.kind) ? flag->take_all() : flag;
}

}  // namespace

void add_row_flags(CLI::App& command, const options::Rows& rows, void* given) {
  for (const options::Option& option : rows) {
    CLI::Option* flag = option.member.kind == Kind::flag
                            ? add_switch(command, option, given)
                            : add_valued(command, option, rows.default_text(option), given);
    flag->group(std::string(option.group));
  }
}

}  // namespace opgraft::cli
