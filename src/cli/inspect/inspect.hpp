// What is in a model, an engine or an operator library.
#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "opgraft/graph.hpp"

namespace opgraft::inspect {

struct Options {
  /// They count when judging a model's nodes and loading an engine.
  PluginPaths plugins;
  /// The release to judge each node for. If it is empty, the installed TensorRT is asked about, where there is one.
  std::string tensorrt;
  bool json = false;
  /// The GPU that an engine is loaded on.
  std::optional<int> device = {};
};

/// Tells the three apart by content.
std::string inspect(const std::filesystem::path& path, const Options& options);

}  // namespace opgraft::inspect
