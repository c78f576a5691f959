#pragma once

#include "opgraft/convert.hpp"

namespace opgraft::cli {

/// Saves what `make` makes of `model`, and prints the notes that it gives `options`. A bad `output` is refused first.
void write_converted(const std::string& model, const std::string& output, ConvertOptions& options,
                     const std::function<Model()>& make);

}  // namespace opgraft::cli
