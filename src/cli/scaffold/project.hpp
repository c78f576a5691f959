// The project that `opgraft new` writes.
#pragma once

#include <filesystem>
#include <string>

namespace opgraft::scaffold {

/// Writes a project for one operator, which is named after `folder`. The folder appears whole or not at all, and must
/// not hold anything yet.
void write_project(const std::filesystem::path& folder, const std::string& domain);

}  // namespace opgraft::scaffold
