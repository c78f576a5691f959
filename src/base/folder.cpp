#include "base/folder.hpp"

#include <cerrno>
#include <cstdlib>
#include <system_error>

#include "base/fail.hpp"

namespace opgraft {
namespace fs = std::filesystem;

TemporaryFolder::TemporaryFolder(const fs::path& parent) {
  std::string name = (parent / ".opgraft-XXXXXX").string();
  if (mkdtemp(name.data()) == nullptr) {
    fail("cannot write in {}: {}", parent.string(), std::generic_category().message(errno));
  }
  path_ = name;
}

TemporaryFolder::~TemporaryFolder() {
  std::error_code ignored;
  fs::remove_all(path_, ignored);
}

void make_folders(const fs::path& path) {
  std::error_code error;
  fs::create_directories(path, error);
  if (error) fail("cannot create the folder {}: {}", path.string(), error.message());
}

}  // namespace opgraft
