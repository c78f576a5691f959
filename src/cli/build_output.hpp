#pragma once

#include <cstdio>

#include "cli/progress.hpp"
#include "opgraft/engine.hpp"

namespace opgraft::cli {

/// Shows builds on `progress`, and what lowering changed on `stream`.
void show_builds(BuildOptions& options, Progress& progress, std::FILE* stream);

/// A message as it is printed on success: with a capital and a full stop.
std::string as_sentence(std::string message);

}  // namespace opgraft::cli
