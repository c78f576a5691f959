// What is in a model, an engine or an operator library.
#pragma once

#include <filesystem>
#include <span>
#include <string>

namespace opgraft::inspect {

enum class Style { text, json };

/// Tells the three apart by content. `plugins` count when judging a model's nodes and loading an engine.
std::string inspect(const std::filesystem::path& path, std::span<const std::filesystem::path> plugins, Style style);

}  // namespace opgraft::inspect
