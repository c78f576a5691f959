#pragma once

#include <gtest/gtest.h>

#include <filesystem>
#include <functional>
#include <string>
#include <string_view>

namespace opgraft::test {

/// The build tree that holds this test program, and the repository above it.
std::filesystem::path build_dir();
std::filesystem::path source_dir();

/// Real models and recorded cases: OPGRAFT_TEST_DATA, or shared/data beside the repository. It may be absent.
std::filesystem::path data_dir();

bool has_gpu();

/// A new folder that is removed with its contents.
class ScratchDir {
 public:
  ScratchDir();
  ~ScratchDir();
  ScratchDir(const ScratchDir&) = delete;
  ScratchDir& operator=(const ScratchDir&) = delete;

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }
  std::filesystem::path operator/(const std::filesystem::path& name) const { return path_ / name; }

 private:
  std::filesystem::path path_;
};

/// Succeeds when `action` throws with `part` in the message: EXPECT_TRUE(fails_with([&] { ... }, "line 3")).
testing::AssertionResult fails_with(const std::function<void()>& action, std::string_view part);

}  // namespace opgraft::test

#define SKIP_WITHOUT_GPU() \
  if (!opgraft::test::has_gpu()) GTEST_SKIP() << "needs a GPU and a build with CUDA"

#define SKIP_WITHOUT_DATA()                                \
  if (!std::filesystem::exists(opgraft::test::data_dir())) \
  GTEST_SKIP() << "needs the test data: set "              \
                  "OPGRAFT_TEST_DATA"
