// The files that hold plans.
#pragma once

#include <filesystem>
#include <string_view>

#include "base/output.hpp"

namespace opgraft::trt {

/// The plan in the bytes of an engine file. Ultralytics puts a length, and a JSON object of that length, before it.
std::string_view plan_in(std::string_view file);

bool has_ultralytics_header(const std::filesystem::path& path);

/// Whether its label says that the items of a batch cannot affect each other.
bool has_independent_rows(const std::filesystem::path& path);

/// What an engine may replace.
OutputKind engine_files();

}  // namespace opgraft::trt
