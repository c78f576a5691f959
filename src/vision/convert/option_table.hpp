#pragma once

#include "base/options/table.hpp"
#include "opgraft/convert.hpp"

namespace opgraft::conversion {

/// A row for each member that changes the converted model; `on_note` and `plugins` do not.
const options::Table<ConvertOptions>& option_table();

}  // namespace opgraft::conversion
