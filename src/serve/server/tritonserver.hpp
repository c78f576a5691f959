// The tritonserver program: where it is, its flags and its log.
#pragma once

#include <filesystem>

#include "opgraft/triton.hpp"
#include "serve/server/process.hpp"

namespace opgraft::serve {

/// An Error says what to install.
std::filesystem::path find_tritonserver();

/// Serves a repository through opgraft's backend until `process` is stopped.
void run_tritonserver(Process& process, const std::filesystem::path& program, const std::filesystem::path& repository,
                      const ServerOptions& options);

}  // namespace opgraft::serve
