// Reading files. Writing them is in output.hpp.
#pragma once

#include <cstdint>
#include <cstdio>
#include <filesystem>
#include <limits>
#include <memory>
#include <string>
#include <string_view>

namespace opgraft {

struct FileCloser {
  void operator()(std::FILE* file) const;
};
using File = std::unique_ptr<std::FILE, FileCloser>;

File open_for_reading(const std::filesystem::path& path);

/// The whole file. One above `max_bytes` is refused.
std::string read_file(const std::filesystem::path& path,
                      std::int64_t max_bytes = std::numeric_limits<std::int64_t>::max());

/// The first `count` bytes, or all of a shorter file.
std::string read_start(const std::filesystem::path& path, std::size_t count);

/// The extension in lower case, with its dot.
std::string extension_of(const std::filesystem::path& path);

/// Goes by the name alone, so it opens nothing.
bool has_engine_extension(const std::filesystem::path& path);

}  // namespace opgraft
