// Where class names come from.
#pragma once

#include <filesystem>
#include <string_view>

#include "opgraft/graph.hpp"

namespace opgraft::conversion {

/// A name per line. Blank lines and comments, which start at a '#' that begins a word but no number, are skipped.
Strings parse_names(std::string_view text);

/// The word `coco` stands for COCO's names, unless there is a file of that name.
bool means_coco(const std::filesystem::path& path);

/// From such lines, from YAML, or COCO's 80.
Strings read_names(const std::filesystem::path& path);
bool holds_yaml(const std::filesystem::path& path, std::string_view text);

/// For the message that a file has too few names: the lines that were skipped as comments, if any.
std::string remark_on_comments(const std::filesystem::path& path);

/// The strings of a Python or JSON list, or of a dictionary keyed 0, 1, ...; nothing for any other text.
Strings parse_names_literal(std::string_view text);

/// MODEL.names, or else the only .names file in the model's folder with this many names; empty if there is neither.
/// Fails where such a file and `coco` both fit and differ.
std::filesystem::path names_file_beside(const std::filesystem::path& model, int classes, const Strings& coco = {});

/// COCO's 80 names, or with `sparse` the 91 slots of its category numbers.
Strings coco_names(bool sparse);
/// COCO's names circulate in other letter cases, with underscores, and with Pascal VOC's spellings.
bool is_coco_spelling(const std::string& name, const std::string& coco);

}  // namespace opgraft::conversion
