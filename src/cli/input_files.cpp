#include "cli/input_files.hpp"

#include <CLI/CLI.hpp>

namespace opgraft::cli {

InputFiles parse_inputs(const std::vector<std::string>& inputs) {
  InputFiles files;
  for (const std::string& input : inputs) {
    const std::size_t equals = input.find('=');
    if (equals == std::string::npos) throw CLI::ValidationError("--input", "expected NAME=FILE.npy, not " + input);
    const std::string name = input.substr(0, equals);
    if (!files.emplace(name, input.substr(equals + 1)).second) {
      throw CLI::ValidationError("--input", name + " is given twice");
    }
  }
  return files;
}

Tensors load_inputs(const InputFiles& files) {
  Tensors inputs;
  for (const auto& [name, file] : files) inputs[name] = load_npy(file);
  return inputs;
}

}  // namespace opgraft::cli
