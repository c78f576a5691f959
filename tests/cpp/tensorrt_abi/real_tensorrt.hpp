// NVIDIA's own libraries, which `./dev test` installs into the build tree. None of this needs a GPU.
#pragma once

#include <sys/wait.h>
#include <unistd.h>

#include "tensorrt/abi/callbacks.hpp"
#include "tensorrt/abi/loaded.hpp"
#include "tensorrt_abi/host.hpp"

namespace opgraft::test {

struct Release {
  const char* name;
  trt::Version version;
  const char* library;

  std::filesystem::path path() const { return build_dir() / "tensorrt" / library; }
  std::filesystem::path beside(const std::string& file) const { return path().parent_path() / file; }
  friend void PrintTo(const Release& release, std::ostream* out) { *out << release.version.text(); }
  trt::LoadedTensorRt load() const { return trt::as_tensorrt(open_library(path())).value(); }
};

inline constexpr Release release_8{"8_5", {8, 5, 3}, "8.5/tensorrt/libnvinfer.so.8"};
inline constexpr Release release_10{"10_16", {10, 16, 1}, "10.16/tensorrt_lean_libs/libnvinfer_lean.so.10"};
inline constexpr Release release_11{"11_4", {11, 4, 0}, "11.4/tensorrt_lean_libs/libnvinfer_lean.so.11"};

class RealTensorRt : public testing::TestWithParam<Release> {
 public:
  static std::string name(const testing::TestParamInfo<Release>& info) { return info.param.name; }

 protected:
  void SetUp() override {
    if (!std::filesystem::exists(GetParam().path())) GTEST_SKIP() << "needs " << GetParam().path();
  }

  /// Libraries cannot be unloaded, and what they do depends on the order they are loaded in.
  static void in_a_fresh_process(const std::function<void()>& body) {
    std::fflush(stdout);
    const pid_t child = fork();
    if (child == 0) {
      EXPECT_NO_THROW(body());
      std::fflush(stdout);
      _exit(HasFailure() ? 1 : 0);
    }
    int status = -1;
    waitpid(child, &status, 0);
    EXPECT_EQ(status, 0);
  }
};

}  // namespace opgraft::test
