// Comparison with TensorRT as the candidate.
#pragma once

#include <filesystem>
#include <optional>

#include "opgraft/compare.hpp"
#include "verify/reference.hpp"

namespace opgraft::verify {

Runnable runnable(const Engine& engine);

/// The file-to-file build_engine(), with the comparison's report if the options ask for one.
std::optional<ComparisonReport> build_and_compare(const std::filesystem::path& model,
                                                  const std::filesystem::path& engine, const BuildOptions& options);
std::optional<ComparisonReport> build_and_compare(const Model& model, const std::filesystem::path& engine,
                                                  const BuildOptions& options);

}  // namespace opgraft::verify
