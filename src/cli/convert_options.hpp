#pragma once

#include "opgraft/convert.hpp"

namespace CLI {
class App;
}

namespace opgraft::cli {

/// Gives a command the flags of `convert`, which fill `options`; it must outlive the parse.
void add_convert_options(CLI::App& command, ConvertOptions& options);

}  // namespace opgraft::cli
