#pragma once

#include <string_view>

#include "opgraft/tensor.hpp"

namespace opgraft::tensor {

/// The tensor in the bytes of a .npy file.
Tensor parse_npy(std::string_view file);

}  // namespace opgraft::tensor
