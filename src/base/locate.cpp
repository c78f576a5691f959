#include "base/locate.hpp"

#include <dlfcn.h>
#include <link.h>

#include <array>
#include <cstdio>
#include <cstdlib>

#include "base/fail.hpp"
#include "base/text.hpp"

namespace opgraft {
namespace fs = std::filesystem;
namespace {

std::string environment(const std::string& variable) {
  const char* value = std::getenv(variable.c_str());
  return value != nullptr ? value : "";
}

/// The entries of `folder` that are named `name`, or `name` followed by a dot and a version.
std::vector<fs::path> versions_of(const fs::path& folder, const std::string& name) {
  std::vector<fs::path> found;
  std::error_code unreadable;
  for (const auto& entry : fs::directory_iterator(folder, unreadable)) {
    const std::string file = entry.path().filename().string();
    if (file == name || file.starts_with(name + ".")) found.push_back(entry.path());
  }
  return found;
}

std::optional<fs::path> find_in_folder(const fs::path& folder, const LibraryQuery& query) {
  for (const std::string& name : query.names) {
    if (const auto found = versions_of(folder, name); !found.empty()) return found.front();
  }
  return std::nullopt;
}

std::optional<fs::path> find_in_pip(const std::vector<fs::path>& sites, const LibraryQuery& query) {
  for (const fs::path& site : sites) {
    for (const std::string& folder : query.pip_folders) {
      if (auto found = find_in_folder(site / folder, query)) return found;
    }
  }
  return std::nullopt;
}

/// Only the loader knows its search path, so a library that it finds is loaded, and stays so for its caller.
std::optional<fs::path> find_on_system(const LibraryQuery& query) {
  for (const std::string& name : query.names) {
    void* handle = dlopen(name.c_str(), RTLD_LAZY | RTLD_LOCAL);
    const link_map* map = nullptr;
    if (handle != nullptr && dlinfo(handle, RTLD_DI_LINKMAP, static_cast<void*>(&map)) == 0) return map->l_name;
  }
  return std::nullopt;
}

}  // namespace

fs::path install_prefix() {
  static const fs::path prefix = [] {
    Dl_info library{};
    if (dladdr(reinterpret_cast<void*>(&environment), &library) == 0) fail("cannot tell where libopgraft is installed");
    return fs::canonical(library.dli_fname).parent_path().parent_path();
  }();
  return prefix;
}

std::vector<fs::path> site_packages() {
  std::vector<fs::path> sites;
  const std::string python_path = environment("PYTHONPATH");
  for (const std::string_view entry : split(python_path, ':')) {
    if (!entry.empty()) sites.emplace_back(entry);
  }
  const fs::path prefix = install_prefix();
  if (fs::exists(prefix / "__init__.py")) sites.push_back(prefix.parent_path());
  for (const fs::path& root :
       {fs::path(environment("VIRTUAL_ENV")), fs::path(environment("CONDA_PREFIX")), prefix / "venv", prefix}) {
    if (root.empty()) continue;
    for (const fs::path& python : versions_of(root / "lib", "python3")) sites.push_back(python / "site-packages");
  }
  return sites;
}

std::vector<fs::path> search_path_of_python() {
  // NOLINTNEXTLINE(bugprone-command-processor): a fixed command; -I keeps the working folder off the path
  std::FILE* python = popen(
      R"(python3 -I -c 'import site, sys; print(*sys.path, site.getusersitepackages(), sep="\n")' 2>/dev/null)", "re");
  if (python == nullptr) return {};
  std::string output;
  for (std::array<char, 4096> line{}; std::fgets(line.data(), line.size(), python) != nullptr;) output += line.data();
  pclose(python);
  const auto lines = split_lines(output);
  return {lines.begin(), lines.end()};
}

std::optional<fs::path> find_library(const LibraryQuery& query) {
  if (fs::path chosen = environment(query.variable); !chosen.empty()) {
    if (fs::is_regular_file(chosen)) return chosen;
    if (auto found = find_in_folder(chosen, query)) return found;
    fail("{} is set to {}, which holds no {}", query.variable, chosen.string(), query.names.front());
  }
  if (auto found = find_in_pip(site_packages(), query)) return found;
  if (auto found = find_on_system(query)) return found;
  return find_in_pip(search_path_of_python(), query);
}

}  // namespace opgraft
