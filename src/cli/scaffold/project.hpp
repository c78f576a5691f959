// The project that `opgraft new` writes.
#pragma once

#include <filesystem>
#include <string>

#include "cli/scaffold/subject.hpp"

namespace opgraft::scaffold {

/// Writes a project for one operator, which is named after `folder`. The folder appears whole or not at all, and must
/// not hold anything yet.
void write_project(const std::filesystem::path& folder, const std::string& domain);

/// The same for an operator with the subject's inputs, outputs and attributes, and with its sample as a test case.
void write_project(const std::filesystem::path& folder, const std::string& domain, const Subject& subject);

/// A name for the subject's operator that no standard one has.
std::string name_for(const Subject& subject);

}  // namespace opgraft::scaffold
