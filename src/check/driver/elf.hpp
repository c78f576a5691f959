// What a shared library needs and exports, read from its file: loading it would run its code.
#pragma once

#include <filesystem>
#include <set>
#include <string>
#include <vector>

namespace opgraft::check {

struct LibraryFile {
  std::string soname;
  std::vector<std::string> needed;
  std::set<std::string, std::less<>> exported;
};

LibraryFile read_library_file(const std::filesystem::path& path);

}  // namespace opgraft::check
