// The fixture of tests that need a GPU and a full TensorRT.
#pragma once

#include "opgraft/error.hpp"
#include "runtime/tensorrt/library.hpp"
#include "support/support.hpp"

namespace opgraft::test {

class WithBuilder : public testing::Test {
 protected:
  void SetUp() override {
    SKIP_WITHOUT_GPU();
    try {
      trt::TensorRt::get().require_builder();
    } catch (const Error& missing) {
      GTEST_SKIP() << missing.what();
    }
    // While a builder exists, the next one starts at once.
    static const auto* const builder = new trt::OwnedHandle(trt::TensorRt::get().create_builder());
    ASSERT_TRUE(*builder);
  }
};

}  // namespace opgraft::test
