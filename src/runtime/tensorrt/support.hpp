// Which nodes this process's TensorRT can run. Both functions fail if TensorRT is not installed.
#pragma once

#include <filesystem>
#include <optional>
#include <span>
#include <string>

namespace opgraft::trt {

/// Among NVIDIA's plugins, the built-in operators and `plugins`. Needs no GPU.
bool has_plugin(const std::string& name, const std::string& version, const std::string& name_space,
                std::span<const std::filesystem::path> plugins);

/// Whether the ONNX parser imports a standard operator; unknown without a builder and a GPU.
std::optional<bool> parser_supports(const std::string& op_type);

}  // namespace opgraft::trt
