#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include "opgraft/tensor.hpp"

namespace opgraft::cli {

using InputFiles = std::map<std::string, std::filesystem::path>;

/// From the values of --input, which are NAME=FILE.npy.
InputFiles parse_inputs(const std::vector<std::string>& inputs);
Tensors load_inputs(const InputFiles& files);

}  // namespace opgraft::cli
