#include "support/support.hpp"

#include <dlfcn.h>

#include <cerrno>
#include <cstdlib>
#include <system_error>

namespace opgraft::test {
namespace fs = std::filesystem;

fs::path build_dir() { return fs::canonical("/proc/self/exe").parent_path().parent_path(); }

fs::path source_dir() {
  fs::path folder = build_dir();
  while (folder.has_relative_path() && !fs::exists(folder / "tests/cpp/support/support.hpp"))
    folder = folder.parent_path();
  return folder;
}

fs::path data_dir() {
  const char* chosen = std::getenv("OPGRAFT_TEST_DATA");
  return chosen != nullptr ? fs::path(chosen) : source_dir().parent_path() / "shared/data";
}

bool has_gpu() {
  static const bool found = [] {
    void* driver = OPGRAFT_WITH_CUDA != 0 ? dlopen("libcuda.so.1", RTLD_LAZY) : nullptr;
    if (driver == nullptr) return false;
    const auto initialize = reinterpret_cast<int (*)(unsigned)>(dlsym(driver, "cuInit"));
    return initialize != nullptr && initialize(0) == 0;
  }();
  return found;
}

ScratchDir::ScratchDir() {
  std::string name = (fs::temp_directory_path() / "opgraft-test-XXXXXX").string();
  if (mkdtemp(name.data()) == nullptr) throw std::system_error(errno, std::generic_category(), name);
  path_ = name;
}

ScratchDir::~ScratchDir() {
  std::error_code ignored;
  fs::remove_all(path_, ignored);
}

testing::AssertionResult fails_with(const std::function<void()>& action, std::string_view part) {
  try {
    action();
  } catch (const std::exception& error) {
    if (std::string_view(error.what()).find(part) != std::string_view::npos) return testing::AssertionSuccess();
    return testing::AssertionFailure() << "expected \"" << part << "\" in \"" << error.what() << '"';
  }
  return testing::AssertionFailure() << "nothing was thrown; expected \"" << part << '"';
}

}  // namespace opgraft::test
