#include <thread>

#include "harness.hpp"

namespace opgraft::op {
namespace {

using Kernels = OnDevice;
INSTANTIATE_ON_BOTH_DEVICES(Kernels);

TEST_P(Kernels, ElementwiseCoversEverySizeAroundATileAtAnyAlignment) {
  std::mt19937 random(1);
  Context context(instance_of("Affine", {{"gain", Floats{0.5F}}}), device());
  for (const auto& [type, tolerance] :
       {std::pair{Type::float32, 1e-6}, {Type::float16, 1e-3}, {Type::bfloat16, 8e-3}}) {
    for (const std::int64_t size : {0, 1, 1023, 1024, 1025, 2047, 2048, 2049, 4095, 4096, 4097}) {
      const Array x = random_array(random, type, {1, size}, -4, 4);
      const Array y = random_array(random, type, {1, size}, -4, 4);
      Numbers expected;
      for (std::int64_t i = 0; i < size; ++i) expected.push_back((0.5 * x.values[i]) + y.values[i]);
      for (const std::size_t misalignment : {0, 1}) {
        const Array result = run(context, device(), {x, y}, {}, {.misalignment = misalignment})[0];
        EXPECT_TRUE(all_close(result.values, expected, tolerance)) << to_string(type) << " " << size;
      }
    }
  }
}

TEST_P(Kernels, ElementwiseScalesAndSaturatesInt8) {
  std::mt19937 random(2);
  Array x = random_array(random, Type::int8, {9000}, -128, 127);
  Array y = random_array(random, Type::int8, {9000}, -128, 127);
  x.tensor.scale = 0.5F;
  y.tensor.scale = 0.25F;
  Numbers expected;
  for (std::size_t i = 0; i < x.values.size(); ++i) {
    expected.push_back(std::clamp(std::rint((x.values[i] + (0.25 * y.values[i])) / 0.5), -128.0, 127.0));
  }
  const Tensor output{.type = Type::int8, .shape = {9000}, .scale = 0.5F};
  EXPECT_EQ(run(instance_of("Affine"), device(), {x, y}, {output})[0].values, expected);
}

TEST_P(Kernels, IntegersDoNotPassThroughFloat) {
  const Instance successor = instance_of("Successor");
  EXPECT_EQ(run(successor, device(), {{{Type::int64, {}}, {0x1p40}}})[0].values, Numbers{0x1p40 + 1});
  EXPECT_EQ(run(successor, device(), {{{Type::int32, {2}}, {-1, 0x1p24}}})[0].values, (Numbers{0, 0x1p24 + 1}));
  EXPECT_EQ(run(successor, device(), {{{Type::uint8, {1}}, {254}}})[0].values, Numbers{255});
}

TEST_P(Kernels, OneBodyServesLinearAndHwc8) {
  const Instance zoom = instance_of("Zoom", {{"scale", Ints{1, 2}}});
  const Array linear{{Type::float32, {1, 2, 1, 2}}, {1, 2, 3, 4}};
  EXPECT_EQ(run(zoom, device(), {linear})[0].values, (Numbers{1, 1, 2, 2, 3, 3, 4, 4}));

  const Array packed{{.type = Type::float16, .shape = {1, 2, 1, 2}, .format = Format::hwc8},
                     {1, 3, 0, 0, 0, 0, 0, 0, 2, 4, 0, 0, 0, 0, 0, 0}};
  const Tensor output{.type = Type::float16, .shape = {1, 2, 1, 4}, .format = Format::hwc8};
  const Numbers y = run(zoom, device(), {packed}, {output})[0].values;
  EXPECT_EQ((Numbers{y[0], y[8], y[16], y[24], y[1], y[9], y[17], y[25]}), (Numbers{1, 1, 2, 2, 3, 3, 4, 4}));
}

TEST_P(Kernels, ReadWeightsAndOptionalInputsThroughAnUnalignedWorkspace) {
  const Instance scale = instance_of("Scale", {{"weights", Floats{10, 100}}});
  const Array x{{Type::float32, {2, 2}}, {1, 2, 3, 4}};
  const Array unused{{Type::int64, {1}}, {7}};
  const Array bias{{Type::float32, {2}}, {1, 2}};
  EXPECT_EQ(run(scale, device(), {x}, {}, {.misalignment = 1})[0].values, (Numbers{10, 200, 30, 400}));
  EXPECT_EQ(run(scale, device(), {x, unused, bias})[0].values, (Numbers{11, 202, 31, 402}));
  EXPECT_EQ(run(scale, device(), {x, {}, bias})[0].values, (Numbers{11, 202, 31, 402}));
}

TEST_P(Kernels, AttributesChooseTheOutputsOfVariadicInputs) {
  const std::vector<Array> parts{{{Type::float16, {1, 2}}, {1, 2}}, {{Type::float16, {0}}}, {{Type::float16, {}}, {3}}};
  const auto plain = run(instance_of("Join"), device(), parts);
  ASSERT_EQ(plain.size(), 1U);
  EXPECT_EQ(plain[0].tensor.type, Type::float16);

  const auto counted = run(instance_of("Join", {{"widen", Ints{1}}, {"with_count", Ints{1}}}), device(), parts);
  ASSERT_EQ(counted.size(), 2U);
  EXPECT_EQ(counted[0].tensor.type, Type::float32);
  EXPECT_EQ(counted[0].values, (Numbers{1, 2, 3}));
  EXPECT_EQ(counted[1].values, Numbers{3});
}

TEST_P(Kernels, EachContextHasItsOwnStateAndGetsItsTactic) {
  const Instance counter = instance_of("Counter", {{"start", Ints{10}}});
  const Array x{{Type::float32, {0}}};
  Context first(counter, device());
  Context second(counter, device());
  EXPECT_EQ(run(first, device(), {x})[0].values, (Numbers{11, 0}));
  EXPECT_EQ(run(first, device(), {x}, {}, {.tactic = 2})[0].values, (Numbers{12, device() == Device::cuda ? 2. : 0.}));
  EXPECT_EQ(run(second, device(), {x})[0].values, (Numbers{11, 0}));
}

TEST(Run, NamesTheOperatorAndWhatItExpected) {
  const Array x{{Type::float32, {1, 1, 1, 1}}, {1}};
  const auto run_zoom = [](const Array& input, const Tensor& output, int tactic = 0) {
    return [=] { run(instance_of("Zoom"), Device::cpu, {input}, {output}, {.tactic = tactic}); };
  };
  const Tensor y{Type::float32, {1, 1, 2, 2}};
  EXPECT_TRUE(fails_with(run_zoom(x, x.tensor), "Zoom: output 'output0' must be [1,1,2,2], not [1,1,1,1]"));
  EXPECT_TRUE(fails_with(run_zoom({{Type::int32, {1, 1, 1, 1}}}, y),
                         "Zoom: got (int32) -> (float32) but takes (float32) -> (float32) or (float16) -> (float16) or "
                         "(float16:hwc8) -> (float16:hwc8)"));
  EXPECT_TRUE(fails_with(run_zoom(x, y, 1), "Zoom: has no tactic 1"));
  EXPECT_TRUE(
      fails_with([] { Context(instance_of("Echo", {{"level", Ints{0}}}), Device::cuda); }, "Echo: has no CUDA kernel"));
}

TEST(Run, RefusesAKernelThatOutgrowsItsWorkspace) {
  const Instance echo = instance_of("Echo", {{"level", Ints{0}}, {"mode", Strings{"greedy"}}});
  EXPECT_TRUE(fails_with([&] { run(echo, Device::cpu, {{{Type::float32, {0}}}}); },
                         "Echo: the kernel takes 256 bytes more than workspace() asked for"));
}

TEST(Run, BringsAnExceptionBackFromTheHostsThreads) {
  const auto thread_each = [](void* started, std::size_t count, void (*task)(void*, std::size_t), void* argument) {
    std::vector<std::jthread> threads;
    for (std::size_t i = 0; i < count; ++i) threads.emplace_back(task, argument, i);
    *static_cast<std::size_t*>(started) = count;
  };
  std::size_t started = 0;
  std::array<std::int64_t, 5> storage{};
  const std::array inputs{Tensor{Type::float32, {0}}};
  const std::array outputs{Tensor{Type::int64, {5}, storage.data()}};
  Context context(instance_of("Echo", {{"level", Ints{0}}, {"mode", Strings{"throwing"}}}), Device::cpu);
  EXPECT_TRUE(
      fails_with([&] { context.run(inputs, outputs, {.threads = {&started, thread_each}}); }, "Echo: task 2 failed"));
  EXPECT_EQ(started, 4U);
}

}  // namespace
}  // namespace opgraft::op
