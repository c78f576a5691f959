// Finds opgraft's own files and the runtimes that it loads.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

namespace opgraft {

/// The folder above libopgraft, with bin/ and lib/: a build tree, an installation or the Python package.
std::filesystem::path install_prefix();

/// Where to look for a shared library that may come from pip or from the system.
struct LibraryQuery {
  std::string variable;                  ///< an environment variable that names the file or its folder, and wins
  std::vector<std::string> pip_folders;  ///< below site-packages, such as "onnxruntime/capi"
  std::vector<std::string> names;        ///< best first; "libx.so.1" also matches "libx.so.1.2.3"
};

/// What to give dlopen. Tries the variable, the Python environments around opgraft, the system's search path, and last
/// the `python3` on PATH.
std::optional<std::filesystem::path> find_library(const LibraryQuery& query);

/// The site-packages folders that can be known without starting Python, nearest first.
std::vector<std::filesystem::path> site_packages();
/// Those of the `python3` on PATH, which this starts.
std::vector<std::filesystem::path> search_path_of_python();

}  // namespace opgraft
