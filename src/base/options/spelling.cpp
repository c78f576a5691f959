#include "base/options/spelling.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <atomic>

#include "base/options/table.hpp"

namespace opgraft::options {
namespace {

std::atomic<Caller> process_caller = Caller::cpp;

std::vector<const Rows*>& known_tables() {
  static std::vector<const Rows*> tables;
  return tables;
}

std::string spell_flag(std::string_view flag, Caller caller) {
  for (const Rows* table : known_tables()) {
    for (const Option& option : *table) {
      const std::string_view name = caller == Caller::python ? option.python_name() : option.member.name;
      if (flag == option.flag) return fmt::format("`{}`", name);
      if (flag == option.negation) return fmt::format("`{}{}`", name, caller == Caller::python ? "=False" : " = false");
    }
  }
  return std::string(flag);
}

}  // namespace

void set_caller(Caller caller) { process_caller = caller; }

Spellings::Spellings(const Rows& rows) { known_tables().push_back(&rows); }

std::string spelled(std::string_view text) {
  const Caller caller = process_caller;
  if (caller == Caller::command) return std::string(text);
  std::string result;
  bool in_command = false;
  while (!text.empty()) {
    const bool starts_word = result.empty() || result.back() == ' ' || result.back() == '(';
    if (starts_word && !in_command && text.starts_with("--")) {
      const std::string_view flag = text.substr(0, text.find_first_not_of("-abcdefghijklmnopqrstuvwxyz0123456789"));
      result += spell_flag(flag, caller);
      text.remove_prefix(flag.size());
    } else {
      in_command ^= text.front() == '`';
      result += text.front();
      text.remove_prefix(1);
    }
  }
  return result;
}

}  // namespace opgraft::options
