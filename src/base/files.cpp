#include "base/files.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <system_error>
#include <utility>

#include "base/fail.hpp"
#include "base/text.hpp"

namespace opgraft {
namespace fs = std::filesystem;
namespace {

std::string last_error() { return std::generic_category().message(errno); }

/// A file without a name, which goes with the process however that ends. Null where the system has none.
std::FILE* open_nameless(const fs::path& folder) {
  if (access("/proc/self/fd", X_OK) != 0) return nullptr;  // It could never be given a name.
  const int descriptor = open(folder.empty() ? "." : folder.c_str(), O_TMPFILE | O_WRONLY | O_CLOEXEC, 0666);
  if (descriptor < 0) return nullptr;
  std::FILE* file = fdopen(descriptor, "wb");
  if (file == nullptr) close(descriptor);
  return file;
}

bool give_name(std::FILE* nameless, const fs::path& path) {
  if (std::fflush(nameless) != 0) return false;
  unlink(path.c_str());  // An earlier process with the same id may have left one.
  const std::string link = fmt::format("/proc/self/fd/{}", fileno(nameless));
  std::error_code in_errno;
  return linkat(AT_FDCWD, link.c_str(), AT_FDCWD, path.c_str(), AT_SYMLINK_FOLLOW) == 0 ||
         fs::copy_file(link, path, in_errno);  // Some sandboxes forbid links.
}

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

AtomicFile::AtomicFile(fs::path path) : path_(std::move(path)) {
  static std::atomic<int> count = 0;
  std::error_code ignored;
  if (fs::is_directory(path_, ignored)) fail("cannot write {}: it is a folder", path_.string());
  if (fs::is_other(path_, ignored)) {
    file_.reset(std::fopen(path_.c_str(), "wbe"));  // renaming would replace the device or pipe itself
  } else {
    temporary_ = path_.parent_path() / fmt::format(".opgraft-{}-{}.partial", getpid(), count++);
    file_.reset(open_nameless(path_.parent_path()));
    nameless_ = file_ != nullptr;
    if (!nameless_) file_.reset(std::fopen(temporary_.c_str(), "wbe"));
  }
  if (!file_) fail_to_write();
}

AtomicFile::~AtomicFile() {
  std::error_code ignored;
  if (!temporary_.empty()) fs::remove(temporary_, ignored);
}

void AtomicFile::write(std::string_view bytes) {
  if (!bytes.empty() && std::fwrite(bytes.data(), 1, bytes.size(), file_.get()) != bytes.size()) fail_to_write();
}

void AtomicFile::commit() {
  if (nameless_ && !give_name(file_.get(), temporary_)) fail_to_write();
  if (std::ferror(file_.get()) != 0 || std::fclose(file_.release()) != 0) fail_to_write();
  if (!temporary_.empty() && std::rename(temporary_.c_str(), path_.c_str()) != 0) fail_to_write();
  temporary_.clear();
}

void AtomicFile::fail_to_write() const { fail("cannot write {}: {}", path_.string(), last_error()); }

void write_file(const fs::path& path, std::string_view bytes) {
  AtomicFile file(path);
  file.write(bytes);
  file.commit();
}

void refuse_overwriting(const fs::path& input, const fs::path& output) {
  std::error_code ignored;
  if (fs::equivalent(input, output, ignored))
    fail("{} is an input: choose another name for the output", output.string());
}

void refuse_replacing_other_kind(const fs::path& output, std::string_view extension) {
  std::error_code absent;
  if (fs::is_regular_file(output, absent) && !fs::is_empty(output, absent) && extension_of(output) != extension) {
    fail("{} exists and is no {} file: choose another name for the output", output.string(), extension);
  }
}

std::string extension_of(const fs::path& path) { return to_lower(path.extension().string()); }

bool has_engine_extension(const fs::path& path) {
  const std::string extension = extension_of(path);
  return extension == ".engine" || extension == ".plan";
}

}  // namespace opgraft
