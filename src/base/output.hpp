// Every file that opgraft writes goes through here, and so does the decision to replace one.
//
// An output replaces an empty file, or one of its own kind, and nothing else. Where opgraft chose the name rather than
// the user, the kind is narrower: a file that opgraft wrote. An output is written through symbolic links, keeps the
// permissions of the file that it replaces, and appears complete or not at all.
#pragma once

#include <deque>
#include <filesystem>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "base/files.hpp"

namespace opgraft {

/// The files that an output may replace. By default there are none.
struct OutputKind {
  /// Completes "PATH exists and is not ...".
  std::string description = "empty";
  /// Is asked about a regular file that is not empty, with its links resolved.
  std::function<bool(const std::filesystem::path&)> includes;
};

/// Files that have one of these extensions, or start with one of these signatures.
OutputKind files_like(std::string description, std::vector<std::string> extensions,
                      std::vector<std::string> signatures = {});

/// Fails unless an output of this kind may take this path. Writing checks too; this is for refusing before long work.
void check_output(const std::filesystem::path& path, const OutputKind& kind);

/// Fails when `output` is the same file as `input`, under any spelling or link. The kind cannot tell those two apart.
void refuse_overwriting(const std::filesystem::path& input, const std::filesystem::path& output);

/// The file that writing to `path` would create or replace.
std::filesystem::path follow_links(const std::filesystem::path& path);

/// One output. It has no name until commit(), so a process that ends before then leaves nothing.
class OutputFile {
 public:
  enum class Folders { must_exist, create };

  explicit OutputFile(std::filesystem::path path, OutputKind kind = {}, Folders folders = Folders::must_exist);
  ~OutputFile();
  OutputFile(const OutputFile&) = delete;
  OutputFile& operator=(const OutputFile&) = delete;

  void write(std::string_view bytes);
  void write_copy_of(const std::filesystem::path& source);
  /// Takes the owner, mode and access list of `other`, if that exists.
  void protect_like(const std::filesystem::path& other);
  /// Moves to where the next write goes. A pipe cannot.
  bool seek(std::int64_t position);
  /// Commits what has been written, and stays open: from now on the file grows in view.
  void show();
  void commit();

 private:
  friend class OutputSet;

  /// Everything that can run out of space.
  void prepare();
  void publish();
  [[noreturn]] void fail_to_write() const;

  std::filesystem::path path_;
  std::filesystem::path target_;
  std::filesystem::path temporary_;
  OutputKind kind_;
  File file_;
  bool nameless_ = false;
};

/// Outputs that belong together, such as a model and its weights. Before commit() nothing is touched, and no folder is
/// made. Then they appear in the order in which they were added, and Ctrl-C waits until all have.
class OutputSet {
 public:
  explicit OutputSet(OutputFile::Folders folders = OutputFile::Folders::create) : folders_(folders) {}

  OutputFile& add(std::filesystem::path path, OutputKind kind = {});
  /// Also removes `path`, which an earlier run may have written, if it is of this kind.
  void retire(const std::filesystem::path& path, const OutputKind& kind);
  void commit();

 private:
  OutputFile::Folders folders_;
  std::deque<OutputFile> files_;
  std::vector<std::filesystem::path> retired_;
};

void write_file(const std::filesystem::path& path, std::string_view bytes, OutputKind kind = {});

}  // namespace opgraft
