#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace opgraft {

/// Without padding.
std::string encode_base64(std::string_view bytes);

/// Nothing unless the text is base64, in either alphabet. Padding and white space are optional.
std::optional<std::string> decode_base64(std::string_view text);

}  // namespace opgraft
