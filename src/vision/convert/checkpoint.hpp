#pragma once

#include <filesystem>

namespace opgraft::conversion {

/// Fails with the command that exports this PyTorch checkpoint to ONNX.
[[noreturn]] void refuse_checkpoint(const std::filesystem::path& path);

}  // namespace opgraft::conversion
