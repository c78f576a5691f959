#include "media/video/library.hpp"

#include <dlfcn.h>

#include <algorithm>
#include <cstdlib>
#include <exception>
#include <vector>

#include "base/fail.hpp"
#include "base/locate.hpp"
#include "media/video/abi.hpp"

namespace opgraft::video {
namespace {

namespace fs = std::filesystem;

constexpr const char* remedy = "run 'sudo apt install ffmpeg', or 'pip install av'";
// Majors of libavformat that are looked for only so that a refusal can name them.
constexpr int oldest_major = 53;
constexpr int newest_major = 80;

/// A wheel adds a hash to the names of its libraries: libavformat-f7406a49.so.62.12.103.
fs::path library_in(const fs::path& folder, std::string_view name, int major) {
  std::error_code unreadable;
  for (const auto& entry : fs::directory_iterator(folder, unreadable)) {
    const std::string file = entry.path().filename().string() + '.';
    const bool named = file.starts_with(fmt::format("lib{}.", name)) || file.starts_with(fmt::format("lib{}-", name));
    if (named && file.find(fmt::format(".so.{}.", major)) != std::string::npos) return entry.path();
  }
  return {};
}

bool loads(const fs::path& library) { return dlopen(library.c_str(), RTLD_LAZY | RTLD_LOCAL) != nullptr; }

bool has_avformat(const fs::path& folder, int major) {
  return folder.empty() ? loads(fmt::format("libavformat.so.{}", major))
                        : !library_in(folder, "avformat", major).empty();
}

/// In older wheels only the Python module says where the libraries are, so each must be loaded before its users.
void load_whole_wheel(const fs::path& folder) {
  std::error_code unreadable;
  std::vector<fs::path> rest(fs::directory_iterator(folder, unreadable), fs::directory_iterator{});
  while (std::erase_if(rest, loads) != 0) continue;
}

fs::path path_in(const char* variable) {
  const char* value = std::getenv(variable);
  return value != nullptr ? value : "";
}

std::vector<fs::path> usual_folders() {
  std::vector<fs::path> folders;
  if (const fs::path conda = path_in("CONDA_PREFIX"); !conda.empty()) folders.push_back(conda / "lib");
  folders.emplace_back();
  for (const fs::path& site : site_packages()) folders.push_back(site / "av.libs");
  const auto has_ffmpeg = [](const fs::path& folder) {
    return std::ranges::any_of(av::releases, [&](const av::Release& it) { return has_avformat(folder, it.avformat); });
  };
  if (std::ranges::any_of(folders, has_ffmpeg)) return folders;
  for (const fs::path& site : search_path_of_python()) folders.push_back(site / "av.libs");
  return folders;
}

}  // namespace

void* Installation::open(std::string_view name, int major) const {
  const std::string soname = fmt::format("lib{}.so.{}", name, major);
  const fs::path path = folder.empty() ? fs::path(soname) : library_in(folder, name, major);
  if (path.empty()) fail("the FFmpeg in {} has no {}: {}", folder.string(), soname, remedy);
  if (folder.extension() == ".libs" && !loads(path)) load_whole_wheel(folder);
  void* library = dlopen(path.c_str(), RTLD_LAZY | RTLD_LOCAL);
  if (library == nullptr) fail("cannot load FFmpeg ({}): {}", dlerror(), remedy);
  return library;
}

Installation find_installation() {
  const fs::path chosen = path_in("OPGRAFT_FFMPEG");
  const std::vector<fs::path> folders = chosen.empty() ? usual_folders() : std::vector{chosen};
  std::exception_ptr broken;
  for (const fs::path& folder : folders) {
    for (std::size_t release = av::releases.size(); release-- > 0;) {
      if (!has_avformat(folder, av::releases[release].avformat)) continue;
      try {
        Installation found{folder, release};
        found.open("avformat", av::releases[release].avformat);
        found.open("swscale", av::releases[release].swscale);
        return found;
      } catch (const Error&) {
        broken = std::current_exception();  // Such as conda's, where it needs a newer libstdc++ than is loaded.
      }
    }
  }
  if (broken) std::rethrow_exception(broken);
  for (const fs::path& folder : folders) {
    for (int major = newest_major; major >= oldest_major; --major) {
      if (!has_avformat(folder, major)) continue;
      fail(
          "video needs FFmpeg 4.2 to {}, and the one {} is another (libavformat {}): name a folder with one of those "
          "in OPGRAFT_FFMPEG",
          av::releases.back().name, folder.empty() ? "installed" : "in " + folder.string(), major);
    }
  }
  if (!chosen.empty())
    fail("video needs FFmpeg, and OPGRAFT_FFMPEG ({}) holds none: unset it and {}", chosen.string(), remedy);
  fail("video needs FFmpeg, which is not installed: {}", remedy);
}

}  // namespace opgraft::video
