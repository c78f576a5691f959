#pragma once

#include "cli/progress.hpp"
#include "opgraft/session.hpp"

namespace CLI {
class App;
}

namespace opgraft::cli {

/// Gives a command --plugin, --threads and --timing-cache, which fill `options`; it must outlive the parse.
void add_session_options(CLI::App& command, SessionOptions& options);

/// `options`, with any engine build shown on `progress`.
SessionOptions showing_builds(SessionOptions options, Progress& progress);

void add_device_option(CLI::App& command, std::optional<int>& device);

}  // namespace opgraft::cli
