#include "base/files.hpp"

#include <cerrno>
#include <system_error>
#include <utility>

#include "base/fail.hpp"
#include "base/text.hpp"

namespace opgraft {
namespace fs = std::filesystem;
namespace {

std::string last_error() { return std::generic_category().message(errno); }

}  // namespace

void FileCloser::operator()(std::FILE* file) const { std::fclose(file); }

File open_for_reading(const fs::path& path) {
  std::error_code ignored;
  if (fs::is_directory(path, ignored)) fail("cannot read {}: it is a folder", path.string());
  File file(std::fopen(path.c_str(), "rbe"));
  if (!file) fail("cannot read {}: {}", path.string(), last_error());
  return file;
}

std::string read_file(const fs::path& path, std::int64_t max_bytes) {
  const File file = open_for_reading(path);
  const auto check_size = [&](std::size_t size) {
    if (std::cmp_greater(size, max_bytes)) fail("{} is larger than the limit of {} bytes", path.string(), max_bytes);
  };
  // A pipe has no size, so the size is only a first guess.
  std::error_code no_size;
  const std::uintmax_t expected = fs::file_size(path, no_size);
  if (!no_size) check_size(expected);
  std::string bytes(no_size ? 4096 : expected + 1, '\0');
  std::size_t size = 0;
  while (true) {
    size += std::fread(bytes.data() + size, 1, bytes.size() - size, file.get());
    check_size(size);
    if (size < bytes.size()) break;
    bytes.resize(2 * size);
  }
  if (std::ferror(file.get()) != 0) fail("cannot read {}: {}", path.string(), last_error());
  bytes.resize(size);
  return bytes;
}

std::string read_start(const fs::path& path, std::size_t count) {
  std::string bytes(count, '\0');
  bytes.resize(std::fread(bytes.data(), 1, count, open_for_reading(path).get()));
  return bytes;
}

std::string extension_of(const fs::path& path) { return to_lower(path.extension().string()); }

bool has_engine_extension(const fs::path& path) {
  const std::string extension = extension_of(path);
  return extension == ".engine" || extension == ".plan";
}

}  // namespace opgraft
