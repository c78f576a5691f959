#pragma once

#include <memory>
#include <string_view>

namespace opgraft::cli {

/// A progress bar on standard error. It shows only on a terminal, and leaves nothing behind.
class Progress {
 public:
  Progress();
  ~Progress();
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;

  void update(double fraction, std::string_view label);
  /// In place of the bar, for work without a known end.
  void say(std::string_view label);

  /// Erases the bar, so that a line can be printed; the next update draws it again.
  void clear();

 private:
  struct Bar;
  std::unique_ptr<Bar> bar_;
};

}  // namespace opgraft::cli
