// The elements of Triton's BYTES tensors.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace opgraft::serve {

/// The elements of a tensor in which each follows its 32-bit length. One that runs past the end is an Error.
std::vector<std::string_view> unpack_strings(std::string_view bytes);
void append_string(std::string& bytes, std::string_view element);

/// Nothing unless the text is base64, in either alphabet. Padding and white space are optional.
std::optional<std::string> decode_base64(std::string_view text);

}  // namespace opgraft::serve
