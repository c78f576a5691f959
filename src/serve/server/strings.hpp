// The elements of Triton's BYTES tensors.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace opgraft::serve {

/// The elements of a tensor in which each follows its 32-bit length. One that runs past the end is an Error.
std::vector<std::string_view> unpack_strings(std::string_view bytes);
void append_string(std::string& bytes, std::string_view element);

}  // namespace opgraft::serve
