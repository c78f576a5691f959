#pragma once

#include "base/options/table.hpp"

namespace CLI {
class App;
}

namespace opgraft::cli {

void add_row_flags(CLI::App& command, const options::Rows& rows, void* given);

/// Gives a command a flag for each row. Values are checked as they are read, so that a bad one counts as misuse.
/// `given` must outlive the parse.
template <class Options>
void add_flags(CLI::App& command, const options::Table<Options>& table, Options& given) {
  add_row_flags(command, table, &given);
}

}  // namespace opgraft::cli
