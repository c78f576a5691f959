#include "base/options/table.hpp"

#include <algorithm>

#include "base/fail.hpp"
#include "base/options/spelling.hpp"

namespace opgraft::options {
namespace {

std::optional<Value> value_in(const Option& option, const void* options) {
  return option.member.get == nullptr ? std::nullopt : option.member.get(options);
}

}  // namespace

Rows::Rows(std::initializer_list<Option> rows, std::shared_ptr<const void> untouched)
    : rows_(rows), untouched_(std::move(untouched)) {
  std::string_view group;
  for (Option& option : rows_) option.group = group = option.group.empty() ? group : option.group;
}

std::optional<Value> Rows::default_of(const Option& option) const {
  return option.preset ? option.preset : value_in(option, untouched_.get());
}

std::string Rows::default_text(const Option& option) const {
  const std::optional<Value> value = default_of(option);
  return value ? option.text_of(*value) : "";
}

void Rows::remove(std::string_view member) {
  std::erase_if(rows_, [&](const Option& option) { return option.member.name == member; });
}

void Rows::check_ranges(const void* options) const {
  for (const Option& option : rows_) {
    const std::optional<Value> value = value_in(option, options);
    if (!value || option.word_for(*value) != nullptr) continue;
    if (const std::string fault = option.fault_in(*value); !fault.empty()) fail("{} {}", spelled(option.flag), fault);
  }
}

void Rows::fill_defaults(void* options) const {
  for (const Option& option : rows_) {
    if (option.preset) option.member.set(options, *option.preset);
  }
}

void Rows::copy_stored(const void* from, void* to) const {
  for (const Option& option : rows_) {
    if (!option.stored.key.empty() && is_given(option, from)) option.member.set(to, value_in(option, from).value());
  }
}

bool Rows::is_given(const Option& option, const void* options) const {
  return value_in(option, options) != value_in(option, untouched_.get());
}

bool Rows::any_given(const void* options) const {
  return std::ranges::any_of(rows_, [&](const Option& option) { return is_given(option, options); });
}

bool Rows::same_stored(const void* left, const void* right) const {
  return std::ranges::all_of(rows_, [&](const Option& option) {
    return option.stored.key.empty() || value_in(option, left) == value_in(option, right);
  });
}

}  // namespace opgraft::options
