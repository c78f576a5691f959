#include "vision/reports/output_names.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <map>
#include <set>

namespace opgraft::reports {
namespace {

namespace fs = std::filesystem;

/// rtsp://user:***@10.0.0.5:554/door?x=1 gives 10.0.0.5-554-door.stream, and /dev/video0 gives dev-video0.stream.
fs::path name_of_stream(std::string address) {
  constexpr std::size_t longest = 100;
  if (const std::size_t scheme = address.find(":/"); scheme != std::string::npos) address.erase(0, scheme + 1);
  address.erase(0, address.rfind('@') + 1);
  address.resize(std::min({address.find('?'), address.size(), longest}));
  std::string name;
  for (const unsigned char letter : address) {
    if (std::isalnum(letter) != 0 || (letter == '.' && !name.empty())) {
      name += static_cast<char>(letter);
    } else if (!name.empty() && name.back() != '-') {
      name += '-';
    }
  }
  return (name.empty() ? "stream" : name) + ".stream";
}

fs::path name_below(std::span<const fs::path> folders, const fs::path& file) {
  fs::path name = file.filename();
  for (const fs::path& folder : folders) {
    const fs::path below = file.lexically_relative(folder);
    if (!below.empty() && std::ranges::count(below, fs::path("..")) == 0) name = below;
  }
  return name;
}

}  // namespace

std::vector<fs::path> output_names(const Inputs& inputs, const fs::path& folder,
                                   const std::function<fs::path(fs::path, frames::Kind)>& rename) {
  std::error_code absent;
  std::vector<fs::path> folders;
  std::ranges::copy_if(inputs.arguments, std::back_inserter(folders),
                       [&](const fs::path& path) { return fs::is_directory(path, absent); });
  std::set<std::string> taken;
  std::map<std::string, int> copies;
  std::vector<fs::path> paths;
  for (const frames::Input& input : inputs.listed) {
    const bool stream = input.kind == frames::Kind::stream;
    const fs::path name = rename(stream ? name_of_stream(input.name()) : name_below(folders, input.name()), input.kind);
    fs::path path = folder / name;
    while (!taken.insert(path).second) {
      path.replace_filename(
          fmt::format("{}-{}{}", name.stem().string(), ++copies[name] + 1, name.extension().string()));
    }
    paths.push_back(std::move(path));
  }
  return paths;
}

}  // namespace opgraft::reports
