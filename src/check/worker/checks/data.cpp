// What enqueue makes of unusual inputs, and whether an operator's two kernels agree.
#include <fmt/format.h>

#include <cmath>
#include <random>

#include "check/driver/wire.hpp"
#include "check/worker/checks.hpp"
#include "check/worker/recording.hpp"

namespace opgraft::check {
namespace {

bool is_unwritten(const Tensor& output) {
  return std::ranges::all_of(output.bytes(), [](std::byte value) { return value == untouched; });
}

/// One integer per batch item, at most.
bool is_count(const Tensor& output) {
  const bool integer = output.type() == DataType::int32 || output.type() == DataType::int64;
  return integer && output.size() != 0 && (output.dims().empty() || std::cmp_equal(output.size(), output.dims()[0]));
}

struct Filling {
  const char* name;
  void (*fill)(Tensor& input);
};

template <int Byte>
void fill_bytes(Tensor& input) {
  std::ranges::fill(input.bytes(), std::byte{Byte});
}

void fill_infinities(Tensor& input) {
  std::vector<float> values(input.size(), INFINITY);
  for (std::size_t index = 0; index < values.size(); index += 3) values[index] = -INFINITY;
  input = Tensor(input.dims(), std::move(values)).cast(input.type());
}

void fill_wide(Tensor& input) {
  const ExampleInput wide{.extents = {input.dims().begin(), input.dims().end()}, .low = -1000, .high = 1000};
  input = make_input(wide, input.type(), {}, input.size());
}

void fill_random_bits(Tensor& input) {
  std::mt19937 generator(input.size());
  for (std::byte& value : input.bytes()) value = static_cast<std::byte>(generator());
}

constexpr std::array<Filling, 7> fillings{{{"zeros", fill_bytes<0>},
                                           {"NaN (-1 in integers)", fill_bytes<0xff>},
                                           {"huge values", fill_bytes<0x7b>},
                                           {"huge negative values", fill_bytes<0xfb>},
                                           {"infinities", fill_infinities},
                                           {"values from -1000 to 1000", fill_wide},
                                           {"random bits", fill_random_bits}}};

/// Three times as wide, which takes scores outside 0..1. Integers may be indices, and stay.
Example widened(Example example, const Combination& combination) {
  for (std::size_t index = 0; index < example.inputs.size(); ++index) {
    ExampleInput& input = example.inputs[index];
    if (to_string(combination[index].type).find("float") == std::string::npos) continue;
    const double width = input.high - input.low;
    input.low -= width;
    input.high += width;
  }
  return example;
}

// Rows that stay may be indices into what has become empty, and then no answer would be right. Our operators must
// cope even with that.
std::vector<Point> empty_points(Host& host) {
  const auto is_empty = [](const Dims& dims) { return element_count(dims) == 0; };
  std::vector<Point> points;
  Point all_zero = host.example().middle();
  for (const auto& [name, range] : host.example().ranges) {
    if (range.low > 1) continue;
    Point point = host.example().middle();
    point[name] = all_zero[name] = 0;
    const auto& outputs = host.output_dims(point);
    const bool nothing_stays = std::ranges::all_of(
        host.example().inputs, [&](const ExampleInput& input) { return is_empty(dims_at(input, point)); });
    if (outputs && (nothing_stays || std::ranges::all_of(*outputs, is_empty) || host.library().is_opgrafts()))
      points.push_back(point);
  }
  if (all_zero != host.example().middle() && host.output_dims(all_zero)) points.push_back(all_zero);
  return points;
}

}  // namespace

void check_empty_tensors(Host& host) {
  host.require_device();
  const std::vector<Point> points = empty_points(host);
  if (points.empty()) skip("no dynamic extent can be 0");
  const Direct made = host.direct();
  host.run(made.context, made.plan, host.example().middle());

  expect(Job::empty_tensors, "an extent of 0, with null pointers, succeeds and still writes any counts",
         "return 0 before launching or dividing by the extent, once the outputs that are not empty are written");
  for (const Point& point : points) {
    const Values outputs = host.run(made.context, made.plan, point);
    for (std::size_t index = 0; index < outputs.size(); ++index) {
      if (is_count(outputs[index]) && is_unwritten(outputs[index]))
        find_fault(fmt::format("it left output {} unwritten", index));
    }
  }
}

void check_arbitrary_data(Host& host) {
  host.require_device();
  const Point point = host.example().middle();
  const Direct made = host.direct();
  const Launch launch = host.launch(made.plan, point);
  host.run(made.context, made.plan, point);

  for (const Filling& filling : fillings) {
    expect(Job::arbitrary_data,
           fmt::format("inputs of {} cause no fault, since the builder times layers on made-up data", filling.name),
           "bound every index and loop count that comes from a tensor, with tests that NaN fails");
    Values inputs = make_inputs(host.example(), launch);
    for (std::size_t index = 0; index < inputs.size(); ++index) {
      if (host.example().inputs[index].constant.empty() && inputs[index].type() != DataType::boolean)
        filling.fill(inputs[index]);
    }
    Run run(launch);
    require_success(run.prepare(made.context, inputs));
    run.enqueue(made.context);  // It may refuse such data.
    run.collect();
  }
}

void check_cuda_vs_cpu(Host& host) {
  if (host.task().gpu_kernel == GpuKernel::not_built)
    skip("the library has no GPU kernels, so TensorRT cannot run it: build it with nvcc");
  if (host.task().gpu_kernel == GpuKernel::not_written) {
    blame("the operator's declaration");
    find_fault("it has a CPU kernel only",
               {Job::cuda_vs_cpu, "a GPU kernel for each of its Dtypes, without which TensorRT cannot run it",
                "add cuda(), or write one run() for both devices in a .cu file"});
  }
  if (host.device() != Device::cuda) skip("needs a GPU");
  if (!host.task().has_cpu_kernel) skip("the operator has no CPU kernel");
  std::vector<std::vector<Recording>> combinations;
  for (const Combination& combination : host.runnable_combinations()) {
    const Direct made = host.direct(combination);
    std::vector<Recording>& runs = combinations.emplace_back();
    const auto record = [&](const Example& example, const Point& point) {
      Launch launch = host.launch(made.plan, point);
      for (const std::int32_t tactic : made.plan.tactics) {
        launch.tactic = tactic;
        runs.push_back(Recording::of(example, launch, execute(made.context, launch, make_inputs(example, launch))));
      }
    };
    for (const Point& point : host.example().points()) record(host.example(), point);
    record(widened(host.example(), combination), host.example().middle());
  }
  pass({}, Wire::encode(combinations));
}

void check_repeat_on_cpu(Host& host) {
  const auto combinations = Wire::decode<std::vector<std::vector<Recording>>>(host.task().handover);
  std::size_t count = 0;
  for (const std::vector<Recording>& runs : combinations) {
    const Direct made = host.direct(runs[0].launch.ports.combination());
    for (const Recording& run : runs) {
      const Values on_cpu =
          execute(made.context, host.launch(made.plan, run.launch.point), make_inputs(run.example, run.launch));
      if (const auto differs = difference(run.results(), on_cpu)) {
        find_fault(fmt::format("on CUDA with tactic {}, {}", run.launch.tactic, *differs),
                   {Job::cuda_vs_cpu, "the CUDA kernel gives what the CPU kernel gives",
                    "look for a race, a tail that a tile does not cover, or arithmetic in half precision"});
      }
    }
    count += runs.size();
  }
  pass(fmt::format("{} runs in {} combinations", count, combinations.size()));
}

}  // namespace opgraft::check
