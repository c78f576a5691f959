#include "base/options/storage.hpp"

#include "base/stored_json.hpp"

namespace opgraft::options {
namespace {

std::optional<Value> value_to_store(const Rows& rows, const Option& option, const void* options) {
  if (option.stored.key.empty()) return std::nullopt;
  std::optional<Value> value = option.member.get(options);
  return option.stored.since > 1 && value == rows.default_of(option) ? std::nullopt : value;
}

Value stored_value(const Option& option, const nlohmann::json& field) {
  if (option.member.kind == Kind::choice || (!option.words.empty() && field.is_string())) {
    const auto text = field.get<std::string>();
    const Word* word = option.word_named(text);
    if (word == nullptr) stored::refuse_word(option.stored.key, text);
    return word->value;
  }
  Value value = option.blank();
  std::visit([&](auto& held) { field.get_to(held); }, value);
  // A threshold may be a model's own, and so out of range. A count sizes tensors.
  if (const std::string fault = option.fault_in(value); option.member.kind != Kind::real && !fault.empty()) {
    fail("the stored {} is damaged: it {}", option.stored.key, fault);
  }
  return value;
}

}  // namespace

void write_stored(const Rows& rows, const void* options, nlohmann::json& object) {
  for (const Option& option : rows) {
    const std::optional<Value> value = value_to_store(rows, option, options);
    if (!value) continue;
    nlohmann::json& field = object[option.stored.key];
    if (const Word* word = option.word_for(*value)) {
      field = word->text;
    } else {
      std::visit([&](const auto& held) { field = held; }, *value);
    }
  }
}

void read_stored(const Rows& rows, const nlohmann::json& object, void* options) {
  for (const Option& option : rows) {
    const std::string_view key = option.stored.key;
    if (!key.empty() && object.contains(key)) option.member.set(options, stored_value(option, object.at(key)));
  }
}

int version_needed(const Rows& rows, const void* options) {
  int version = 1;
  for (const Option& option : rows) {
    const std::optional<Value> value = value_to_store(rows, option, options);
    if (!value) continue;
    const Word* word = option.word_for(*value);
    version = std::max({version, option.stored.since, word != nullptr ? word->since : 1});
  }
  return version;
}

int newest_version(const Rows& rows) {
  int version = 1;
  for (const Option& option : rows) {
    version = std::max(version, option.stored.since);
    for (const Word& word : option.words) version = std::max(version, word.since);
  }
  return version;
}

}  // namespace opgraft::options
