// What enqueue makes of unusual inputs, and whether an operator's two kernels agree.
#include <fmt/format.h>

#include <cmath>
#include <random>

#include "check_worker/checks.hpp"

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

struct Trial {
  Launch launch;
  Values inputs;
  Values outputs;
};

}  // namespace

void check_empty_tensors(Host& host) {
  host.require_device();
  std::vector<Point> points;
  for (const auto& [name, range] : host.example().ranges) {
    Point point = host.example().middle();
    point[name] = 0;
    if (range.low <= 1 && host.output_dims(point)) points.push_back(point);
  }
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
  if (host.device() != Device::cuda) skip("needs a GPU");
  if (!host.task().has_cpu_kernel) skip("the operator has no CPU kernel");
  const std::vector<Combination> combinations = host.runnable_combinations();
  std::vector<std::vector<Trial>> trials;
  for (const Combination& combination : combinations) {
    const Direct made = host.direct(combination);
    std::vector<Trial>& own = trials.emplace_back();
    const auto add = [&](const Example& example, const Point& point) {
      Launch launch = host.launch(made.plan, point);
      const Values inputs = make_inputs(example, launch, own.size());
      for (const std::int32_t tactic : made.plan.tactics) {
        launch.tactic = tactic;
        own.push_back({launch, inputs, execute(made.context, launch, inputs)});
      }
    };
    for (const Point& point : host.example().points()) add(host.example(), point);
    add(widened(host.example(), combination), host.example().middle());
  }

  host.switch_to_cpu();
  std::size_t count = 0;
  for (std::size_t index = 0; index < combinations.size(); ++index) {
    const Direct made = host.direct(combinations[index]);
    for (const Trial& trial : trials[index]) {
      const auto differs =
          difference(trial.outputs, execute(made.context, host.launch(made.plan, trial.launch.point), trial.inputs));
      ++count;
      if (!differs) continue;
      find_fault(fmt::format("on CUDA with tactic {}, {}", trial.launch.tactic, *differs),
                 {Job::cuda_vs_cpu, "the CUDA kernel gives what the CPU kernel gives",
                  "look for a race, a tail that a tile does not cover, or arithmetic in half precision"});
    }
  }
  pass(fmt::format("{} runs in {} combinations", count, combinations.size()));
}

}  // namespace opgraft::check
