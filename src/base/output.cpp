#include "base/output.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <system_error>
#include <utility>

#include "base/fail.hpp"
#include "base/folder.hpp"
#include "base/signals.hpp"

namespace opgraft {
namespace fs = std::filesystem;
namespace {

fs::path folder_of(const fs::path& path) { return path.has_parent_path() ? path.parent_path() : "."; }

/// /dev/stdout and its like stand for a file that is open already, perhaps for appending.
bool is_descriptor(const fs::path& path) {
  std::error_code absent;
  return fs::is_symlink(path, absent) && fs::canonical(folder_of(path), absent).native().starts_with("/proc/");
}

/// Written in place, since renaming would replace the device or pipe itself.
bool is_stream(const fs::path& target) {
  std::error_code absent;
  return fs::is_other(target, absent) || is_descriptor(target);
}

fs::path nearest_existing(fs::path folder) {
  for (std::error_code absent; folder != "." && !fs::exists(folder, absent);) folder = folder_of(folder);
  return folder;
}

/// A file without a name, which goes with the process however that ends. Null where the system has none.
std::FILE* open_nameless(const fs::path& folder) {
  if (access("/proc/self/fd", X_OK) != 0) return nullptr;  // It could never be given a name.
  const int descriptor = open(folder.c_str(), O_TMPFILE | O_WRONLY | O_CLOEXEC, 0666);
  if (descriptor < 0) return nullptr;
  std::FILE* file = fdopen(descriptor, "wb");
  if (file == nullptr) close(descriptor);
  return file;
}

bool give_name(std::FILE* nameless, const fs::path& path) {
  const std::string link = fmt::format("/proc/self/fd/{}", fileno(nameless));
  std::error_code in_errno;
  return linkat(AT_FDCWD, link.c_str(), AT_FDCWD, path.c_str(), AT_SYMLINK_FOLLOW) == 0 ||
         fs::copy_file(link, path, in_errno);  // Some sandboxes forbid links.
}

}  // namespace

OutputKind files_like(std::string description, std::vector<std::string> extensions,
                      std::vector<std::string> signatures) {
  return {std::move(description),
          [extensions = std::move(extensions), signatures = std::move(signatures)](const fs::path& file) {
            const auto starts = [&](const std::string& start) { return read_start(file, start.size()) == start; };
            return std::ranges::count(extensions, extension_of(file)) != 0 || std::ranges::any_of(signatures, starts);
          }};
}

fs::path follow_links(const fs::path& path) {
  constexpr int most_links = 40;  // The kernel's own limit.
  fs::path target = path;
  std::error_code absent;
  for (int links = 0; fs::is_symlink(target, absent) && !is_descriptor(target); ++links) {
    if (links == most_links) fail("cannot write {}: its links form a loop", path.string());
    target = target.parent_path() / fs::read_symlink(target, absent);
  }
  return target;
}

void check_output(const fs::path& path, const OutputKind& kind) {
  const fs::path target = follow_links(path);
  std::error_code absent;
  const fs::file_status status = fs::status(target, absent);
  if (fs::is_directory(status)) fail("cannot write {}: it is a folder", path.string());
  if (!fs::exists(status) || is_stream(target)) return;
  if (!fs::is_empty(target, absent) && !(kind.includes && kind.includes(target))) {
    fail("{} exists and is not {}, so it is kept: choose another place for the output", path.string(),
         kind.description);
  }
  // Renaming asks only the folder, and root is never refused.
  constexpr fs::perms writable = fs::perms::owner_write | fs::perms::group_write | fs::perms::others_write;
  if ((status.permissions() & writable) == fs::perms::none || access(target.c_str(), W_OK) != 0) {
    fail("cannot write {}: it is write-protected", path.string());
  }
}

void refuse_overwriting(const fs::path& input, const fs::path& output) {
  std::error_code ignored;
  if (fs::equivalent(input, output, ignored)) {
    fail("{} is an input: choose another name for the output", output.string());
  }
}

OutputFile::OutputFile(fs::path path, OutputKind kind, Folders folders)
    : path_(std::move(path)), target_(follow_links(path_)), kind_(std::move(kind)) {
  static std::atomic<int> count = 0;
  check_output(path_, kind_);
  if (is_stream(target_)) {
    file_.reset(std::fopen(target_.c_str(), "abe"));
    if (!file_) fail_to_write();
    return;
  }
  const fs::path folder = folders == Folders::create ? nearest_existing(folder_of(target_)) : folder_of(target_);
  temporary_ = folder / fmt::format(".opgraft-{}-{}.partial", getpid(), count++);
  unlink(temporary_.c_str());  // An earlier process with the same id may have left one.
  file_.reset(open_nameless(folder));
  nameless_ = file_ != nullptr;
  if (!nameless_) file_.reset(std::fopen(temporary_.c_str(), "wbxe"));
  if (!file_) fail_to_write();
  protect_like(target_);
}

OutputFile::~OutputFile() {
  if (!temporary_.empty()) unlink(temporary_.c_str());
}

void OutputFile::write(std::string_view bytes) {
  if (!bytes.empty() && std::fwrite(bytes.data(), 1, bytes.size(), file_.get()) != bytes.size()) fail_to_write();
}

void OutputFile::write_copy_of(const fs::path& source) {
  const File from = open_for_reading(source);
  std::string block(std::size_t{1} << 20, '\0');
  while (const std::size_t count = std::fread(block.data(), 1, block.size(), from.get())) write({block.data(), count});
  if (std::ferror(from.get()) != 0) fail("cannot read {} to its end", source.string());
}

void OutputFile::protect_like(const fs::path& other) {
  struct stat old{};
  if (temporary_.empty() || stat(other.c_str(), &old) != 0) return;
  const int descriptor = fileno(file_.get());
  // Only root may give a file away. What one group was allowed must not pass to another.
  const bool same_group =
      fchown(descriptor, old.st_uid, old.st_gid) == 0 || fchown(descriptor, static_cast<uid_t>(-1), old.st_gid) == 0;
  constexpr const char* access_list = "system.posix_acl_access";
  std::string entries(std::size_t{1} << 16, '\0');
  if (const ssize_t size = getxattr(other.c_str(), access_list, entries.data(), entries.size()); size > 0) {
    fsetxattr(descriptor, access_list, entries.data(), size, 0);
  }
  fchmod(descriptor, old.st_mode & (same_group ? 0777U : 0707U));  // It fails where files have no modes.
}

bool OutputFile::seek(std::int64_t position) { return fseeko(file_.get(), position, SEEK_SET) == 0; }

void OutputFile::show() {
  if (!temporary_.empty()) {
    commit();
    nameless_ = false;
    file_.reset(std::fopen(target_.c_str(), "abe"));
  }
  if (!file_ || std::fflush(file_.get()) != 0) fail_to_write();
}

void OutputFile::commit() {
  const DeferredSignals deferred;
  prepare();
  publish();
}

void OutputFile::prepare() {
  check_output(path_, kind_);  // The work may have taken hours.
  if (std::fflush(file_.get()) != 0 || (nameless_ && !give_name(file_.get(), temporary_))) fail_to_write();
  if (std::ferror(file_.get()) != 0 || std::fclose(file_.release()) != 0) fail_to_write();
}

void OutputFile::publish() {
  if (temporary_.empty()) return;
  make_folders(folder_of(target_));
  if (std::rename(temporary_.c_str(), target_.c_str()) != 0) fail_to_write();
  temporary_.clear();
}

void OutputFile::fail_to_write() const {
  fail("cannot write {}: {}", path_.string(), std::generic_category().message(errno));
}

OutputFile& OutputSet::add(fs::path path, OutputKind kind) {
  return files_.emplace_back(std::move(path), std::move(kind), folders_);
}

void OutputSet::retire(const fs::path& path, const OutputKind& kind) {
  std::error_code absent;
  if (fs::is_regular_file(fs::symlink_status(path, absent)) && kind.includes && kind.includes(path)) {
    retired_.push_back(path);
  }
}

void OutputSet::commit() {
  const DeferredSignals deferred;
  std::deque<OutputFile> files = std::move(files_);  // If one fails, all are gone before a signal is let through.
  for (OutputFile& file : files) file.prepare();
  for (const fs::path& path : retired_) {
    std::error_code absent;
    const auto replaces = [&](const OutputFile& file) { return fs::equivalent(file.target_, path, absent); };
    if (std::ranges::none_of(files, replaces)) fs::remove(path, absent);
  }
  for (OutputFile& file : files) file.publish();
}

void write_file(const fs::path& path, std::string_view bytes, OutputKind kind) {
  OutputFile file(path, std::move(kind));
  file.write(bytes);
  file.commit();
}

}  // namespace opgraft
