#pragma once

#include <string_view>

#include "base/output.hpp"
#include "opgraft/tensor.hpp"

namespace opgraft::tensor {

/// The tensor in the bytes of a .npy file.
Tensor parse_npy(std::string_view file);

/// What an array may replace when opgraft chose its name.
OutputKind own_npy_files();
void write_npy(const Tensor& tensor, const std::filesystem::path& path, const OutputKind& kind);

}  // namespace opgraft::tensor
