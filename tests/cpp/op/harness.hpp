// Runs operators from the built libraries on either device, with tensors as plain numbers.
#pragma once

#include <random>
#include <string_view>
#include <vector>

#include "kit/op/instance.hpp"
#include "support/support.hpp"

namespace opgraft::op {

using test::fails_with;
using Numbers = std::vector<double>;

/// An operator of the sample library or the built-in one.
Operator find_operator(std::string_view name, int version = 1);
inline Instance instance_of(std::string_view name, const Attributes& attributes = {}) {
  return {find_operator(name), attributes};
}

/// A tensor's description and its elements, in the order of memory.
struct Array {
  Tensor tensor;
  Numbers values = {};
};

struct RunSettings {
  /// How many elements past an aligned address each tensor starts.
  std::size_t misalignment = 0;
  int tactic = 0;
};

/// Returns the outputs, which are as `describe_outputs` says unless given. On CUDA the run is captured and replayed.
std::vector<Array> run(Context& context, Device device, const std::vector<Array>& inputs,
                       std::vector<Tensor> outputs = {}, const RunSettings& settings = {});
std::vector<Array> run(const Instance& instance, Device device, const std::vector<Array>& inputs,
                       std::vector<Tensor> outputs = {}, const RunSettings& settings = {});

/// Uniform values that `type` holds exactly.
Array random_array(std::mt19937& random, Type type, const Shape& shape, double low, double high);

/// Within `tolerance`, relative for values above 1. NaN matches NaN.
testing::AssertionResult all_close(const Numbers& actual, const Numbers& expected, double tolerance);

class OnDevice : public testing::TestWithParam<Device> {
 protected:
  void SetUp() override {
    if (device() == Device::cuda) {
      SKIP_WITHOUT_GPU();
    }
  }
  static Device device() { return GetParam(); }
};

#define INSTANTIATE_ON_BOTH_DEVICES(Suite)                            \
  INSTANTIATE_TEST_SUITE_P(Cpu, Suite, testing::Values(Device::cpu)); \
  INSTANTIATE_TEST_SUITE_P(Gpu, Suite, testing::Values(Device::cuda))

}  // namespace opgraft::op
