// Where class names come from.
#pragma once

#include <filesystem>
#include <string_view>

#include "opgraft/graph.hpp"

namespace opgraft::conversion {

/// A name per line. Blank lines and comments, which start at a '#' that begins a word, are skipped.
Strings parse_names(std::string_view text);
Strings read_names(const std::filesystem::path& path);

/// The strings of a Python or JSON list, or of a dictionary keyed 0, 1, ...; nothing for any other text.
Strings parse_names_literal(std::string_view text);

/// MODEL.names, or else the only .names file in the model's folder with this many names; empty if there is neither.
std::filesystem::path names_file_beside(const std::filesystem::path& model, int classes);

/// COCO's 80 names, or with `sparse` the 91 slots of its category numbers.
Strings coco_names(bool sparse);

}  // namespace opgraft::conversion
