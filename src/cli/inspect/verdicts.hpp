// What lowering would do with a model's nodes.
#pragma once

#include <cstdint>
#include <optional>

#include "cli/inspect/report.hpp"
#include "opgraft/lower.hpp"

namespace opgraft::inspect {

/// For the release named, or else for the installed TensorRT; nothing if there is none.
std::optional<LoweringReport> verdicts_for(const Model& model, const PluginPaths& plugins, const std::string& tensorrt);

/// Of the text. The JSON always has every node.
enum class Detail : std::uint8_t { kinds, nodes };

void add_verdicts(Report& report, const LoweringReport& verdicts, Detail detail);

}  // namespace opgraft::inspect
