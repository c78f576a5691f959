// The versioned JSON in which a converted model's metadata is kept.
#pragma once

#include <nlohmann/json.hpp>
#include <string>
#include <string_view>

#include "base/fail.hpp"
#include "base/text.hpp"
#include "opgraft/limits.hpp"

namespace opgraft::stored {

inline constexpr int format_version = 1;

inline std::string write(nlohmann::json object) {
  object["version"] = format_version;
  return object.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

template <class T>
T read(std::string_view text, std::string_view key) {
  try {
    const auto object = nlohmann::json::parse(text);
    if (const int version = object.at("version"); version > format_version) {
      fail("the metadata '{}' has version {}, and this release reads up to {}: upgrade opgraft", key, version,
           format_version);
    }
    return object.get<T>();
  } catch (const nlohmann::json::exception& error) {
    fail("the metadata '{}' is damaged: {}", key, printable(error.what()));
  }
}

inline bool is_side(int pixels) { return pixels >= 1 && pixels <= limits::network_side; }

}  // namespace opgraft::stored
