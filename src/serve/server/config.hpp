// Triton's config.pbtxt.
#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include "opgraft/triton.hpp"
#include "serve/server/signature.hpp"

namespace opgraft::serve {

enum class Placement : std::uint8_t { automatic, cpu, gpu };

struct Config {
  std::string name;
  std::string backend;
  Signature signature;
  TritonModelOptions scheduling;
  Placement placement = Placement::automatic;
  /// The output that `labels_file` describes, if any.
  std::string labelled_output;
  /// For the onnxruntime backend.
  std::vector<std::filesystem::path> operator_libraries;
  std::map<std::string, std::string> parameters;
  /// Serves version 1 even if there are later ones.
  bool pins_version = false;
  /// The files written beside the config, which a later run may remove.
  Strings companions;
  /// The one GPU for Placement::gpu; by default each.
  std::optional<int> device = {};
};

inline constexpr const char* labels_file = "labels.txt";

/// Protobuf text. A tensor or batch size that Triton cannot serve is an Error.
std::string to_pbtxt(const Config& config);

bool lists_companion(std::string_view pbtxt, std::string_view file);

/// The name that the user chose, or one made from the file's. Either is safe as a folder's name and in a URL.
std::string model_name_for(const std::filesystem::path& model, const TritonModelOptions& options);

}  // namespace opgraft::serve
