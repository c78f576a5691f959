#pragma once

#include <optional>
#include <string>

#include "base/output.hpp"

namespace opgraft::reports {

/// A file, or standard output for "-".
class TextOutput {
 public:
  TextOutput(const std::filesystem::path& file, OutputKind kind);

  void write(std::string_view text);
  /// Lets readers see what has been written.
  void show();
  void commit();

 private:
  std::optional<OutputFile> file_;
};

/// Writes whole lines only, which the progress bar leaves alone; so each item waits to learn whether a comma follows
/// it.
class JsonList {
 public:
  JsonList(const std::filesystem::path& file, OutputKind kind) : output_(file, std::move(kind)) {}

  void add(std::string item);
  bool empty() const { return pending_.empty(); }
  void finish();

 private:
  TextOutput output_;
  std::string pending_;
};

/// Files that start with `start`, blanks aside, and those named with `extension` that hold no other JSON data: in
/// `--json photos/*` the shell may put a data set's annotations first.
OutputKind json_starting(std::string description, std::string start, std::string extension);

}  // namespace opgraft::reports
