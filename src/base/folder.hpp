#pragma once

#include <filesystem>

namespace opgraft {

/// A new folder that only its owner can enter, removed with whatever it still holds.
class TemporaryFolder {
 public:
  explicit TemporaryFolder(const std::filesystem::path& parent = std::filesystem::temp_directory_path());
  ~TemporaryFolder();
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }

 private:
  std::filesystem::path path_;
};

/// create_directories(), with errors in our words.
void make_folders(const std::filesystem::path& path);

}  // namespace opgraft
