#pragma once

#include <cstdlib>
#include <filesystem>
#include <string>

#include "base/fail.hpp"

namespace opgraft::trt {

/// A new private folder, removed with its contents.
class TemporaryFolder {
 public:
  TemporaryFolder() {
    std::string name = (std::filesystem::temp_directory_path() / "opgraft-XXXXXX").string();
    if (mkdtemp(name.data()) == nullptr) fail("cannot make the temporary folder {}", name);
    path_ = name;
  }
  ~TemporaryFolder() {
    std::error_code ignored;
    std::filesystem::remove_all(path_, ignored);
  }
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;

  const std::filesystem::path& path() const { return path_; }

 private:
  std::filesystem::path path_;
};

}  // namespace opgraft::trt
