// The versioned JSON in which a converted model's metadata is kept. Each kind of metadata has versions of its own, and
// is written in the lowest that holds its content, so that an older release refuses only what it would misread.
#pragma once

#include <algorithm>
#include <initializer_list>
#include <nlohmann/json.hpp>
#include <string>
#include <string_view>
#include <vector>

#include "base/fail.hpp"
#include "base/text.hpp"
#include "opgraft/limits.hpp"

namespace opgraft::stored {

inline std::string write(nlohmann::json object, int version = 1) {
  object["version"] = version;
  return object.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

[[noreturn]] inline void refuse_word(std::string_view field, std::string_view word) {
  fail("the stored {} '{}' is unknown to this release: upgrade opgraft, or convert the original", field,
       printable(word));
}

/// The words that stand for an enum's values.
template <class Enum>
struct Words {
  struct Entry {
    Enum value;
    std::string_view word;
    int since = 1;  ///< The format's first version with this word.
  };

  std::string_view field;
  std::vector<Entry> all;

  Entry entry_for(Enum value) const {
    const auto found = std::ranges::find(all, value, &Entry::value);
    if (found == all.end()) fail("the {} {} does not exist", field, static_cast<int>(value));
    return *found;
  }

  Enum value_of(const std::string& word) const {
    const auto found = std::ranges::find(all, word, &Entry::word);
    if (found == all.end()) refuse_word(field, word);
    return found->value;
  }

  int newest_version() const { return std::ranges::max(all, {}, &Entry::since).since; }
};

/// nlohmann's own macro would read an unknown word as the first value.
#define OPGRAFT_STORED_ENUM(Enum, field, ...)                                                      \
  stored::Words<Enum> words_of(Enum) { return {field, {__VA_ARGS__}}; }                            \
  void to_json(nlohmann::json& json, Enum value) { json = words_of(value).entry_for(value).word; } \
  void from_json(const nlohmann::json& json, Enum& value) {                                        \
    value = words_of(Enum{}).value_of(json.get<std::string>());                                    \
  }

/// A field that is missing takes its default, as in a file from before it was added, unless it is `required`.
template <class T>
T read(std::string_view text, std::string_view key, std::initializer_list<const char*> required,
       int newest_version = 1) {
  try {
    const auto object = nlohmann::json::parse(text);
    if (const int version = object.at("version"); version > newest_version) {
      fail("the metadata '{}' has version {}, and this release reads up to {}: upgrade opgraft", key, version,
           newest_version);
    }
    for (const char* field : required) {
      if (!object.contains(nlohmann::json::json_pointer(field)))
        fail("the metadata '{}' is damaged: it lacks {}", key, field);
    }
    return object.get<T>();
  } catch (const nlohmann::json::exception& error) {
    fail("the metadata '{}' is damaged: {}", key, printable(error.what()));
  }
}

inline bool is_side(int pixels) { return pixels >= 1 && pixels <= limits::network_side; }

}  // namespace opgraft::stored
