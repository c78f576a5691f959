#pragma once

#include <opgraft/tensor.hpp>

#include <functional>
#include <random>
#include <string_view>
#include <vector>

#include "kit/op/instance.hpp"
#include "support/support.hpp"

namespace opgraft::test {

op::Instance instance_of(std::string_view name, const op::Attributes& attributes, const op::WarningHandler& warn = {});

/// Runs a built-in operator with dirty outputs and workspace; on CUDA, as the second replay of a graph.
std::vector<Tensor> run_operator(std::string_view name, const op::Attributes& attributes,
                                 const std::vector<Tensor>& inputs, op::Device device,
                                 op::Format format = op::Format::linear);

/// A test that runs once on each device.
class OnDevice : public testing::TestWithParam<op::Device> {
 protected:
  void SetUp() override {
    if (GetParam() == op::Device::cuda) {
      SKIP_WITHOUT_GPU();
    }
  }
};

#define INSTANTIATE_ON_DEVICES(Suite)                                     \
  INSTANTIATE_TEST_SUITE_P(Cpu, Suite, testing::Values(op::Device::cpu)); \
  INSTANTIATE_TEST_SUITE_P(Gpu, Suite, testing::Values(op::Device::cuda))

/// The same numbers from every standard library, which the standard's distributions do not promise.
class Random {
 public:
  explicit Random(unsigned seed) : engine_(seed) {}

  int below(int limit) { return static_cast<int>(engine_() % limit); }
  bool one_in(int n) { return below(n) == 0; }
  /// One of `steps` + 1 evenly spaced values. Few steps give many ties.
  float between(float low, float high, int steps = 1 << 20) { return low + (high - low) * below(steps + 1) / steps; }
  template <class T>
  T among(std::initializer_list<T> choices) {
    return choices.begin()[below(static_cast<int>(choices.size()))];
  }

 private:
  std::mt19937 engine_;
};

/// Element i is value(i).
Tensor generate(DataType type, const Dims& dims, const std::function<float(std::size_t)>& value);

/// Compares element by element, and names the first that differs by more than `tolerance` * max(1, its magnitude).
testing::AssertionResult matches(const Tensor& actual, const std::vector<float>& expected, float tolerance = 0);

}  // namespace opgraft::test
