// The part of a model that a new operator is to stand for.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "opgraft/graph.hpp"

namespace opgraft::scaffold {

struct Port {
  ValueInfo info;
  /// From one run on seeded inputs. An output has none if ONNX Runtime cannot compute it.
  std::optional<Tensor> value = {};
};

struct Subject {
  std::filesystem::path model;
  /// Either a node, without its omitted inputs and outputs ...
  std::optional<Node> node;
  bool had_omissions = false;
  /// ... or the pattern of the modules, of which the first is described.
  std::string modules;

  std::vector<Port> inputs;
  std::vector<Port> outputs;
  /// Empty if the outputs have values.
  std::string why_unrecorded;
};

/// `which` is a node's name or first output, or an operator type, whose first node is taken.
Subject node_subject(const std::filesystem::path& model, const std::string& which, const PluginPaths& plugins);
Subject module_subject(const std::filesystem::path& model, const std::string& pattern, const PluginPaths& plugins);

}  // namespace opgraft::scaffold
