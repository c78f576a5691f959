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

/// A file that appears under its name, complete, at commit(), or not at all.
class AtomicFile {
 public:
  explicit AtomicFile(std::filesystem::path path);
  ~AtomicFile();
  AtomicFile(const AtomicFile&) = delete;
  AtomicFile& operator=(const AtomicFile&) = delete;

  void write(std::string_view bytes);
  [[nodiscard]] std::FILE* stream() const { return file_.get(); }
  void commit();

 private:
  [[noreturn]] void fail_to_write() const;

  std::filesystem::path path_;
  std::filesystem::path temporary_;
  File file_;
  bool nameless_ = false;
};

/// Writes by rename.
void write_file(const std::filesystem::path& path, std::string_view bytes);

/// Fails when `output` is the same file as `input`, under any spelling or link.
void refuse_overwriting(const std::filesystem::path& input, const std::filesystem::path& output);

/// Fails when `output` already holds a file of another kind than `extension`, which may be an input nobody named.
void refuse_replacing_other_kind(const std::filesystem::path& output, std::string_view extension);

/// The extension in lower case, with its dot.
std::string extension_of(const std::filesystem::path& path);

/// Goes by the name alone, so it opens nothing.
bool has_engine_extension(const std::filesystem::path& path);

}  // namespace opgraft
