#pragma once

#include <cstdio>

#include "cli/progress.hpp"
#include "opgraft/engine.hpp"

namespace CLI {
class App;
}

namespace opgraft::cli {

/// Gives a command the options that say how an engine is built. `options` must outlive the parse.
void add_build_options(CLI::App& command, BuildOptions& options);

/// Shows builds on `progress`, and what lowering changed on `stream`.
void show_builds(BuildOptions& options, Progress& progress, std::FILE* stream);

/// A message as it is printed on success: with a capital and a full stop.
std::string as_sentence(std::string message);

}  // namespace opgraft::cli
