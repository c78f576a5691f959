// A table's stored options as the fields of a JSON object. `options` points to the struct that the rows describe.
#pragma once

#include <nlohmann/json_fwd.hpp>

#include "base/options/table.hpp"

namespace opgraft::options {

void write_stored(const Rows& rows, const void* options, nlohmann::json& object);
/// A field that is missing leaves its member as it is.
void read_stored(const Rows& rows, const nlohmann::json& object, void* options);

/// The lowest version of the format that holds these options.
int version_needed(const Rows& rows, const void* options);
int newest_version(const Rows& rows);

}  // namespace opgraft::options
