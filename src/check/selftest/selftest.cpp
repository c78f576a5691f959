#include "check/selftest/selftest.hpp"

#include <fmt/ranges.h>

#include <algorithm>

#include "base/fail.hpp"
#include "base/files.hpp"
#include "base/folder.hpp"
#include "check/selftest/trial.hpp"
#include "opgraft/operator_library.hpp"
#include "runtime/tensorrt/library.hpp"

namespace opgraft::selftest {
namespace {

/// An operator's trials in one precision.
struct Subject {
  std::vector<Trial> trials;
  Outcome* outcome;
};

void require_gpu_and_tensorrt() {
  Strings missing;
  const auto require = [&](const auto& find) {
    try {
      find();
    } catch (const Error& error) {
      missing.emplace_back(error.what());
    }
  };
  require([] { cuda::current_device(); });
  require([] { trt::TensorRt::get().require_builder(); });
  if (!missing.empty()) fail("{}", fmt::join(missing, "; and "));
}

Engine build_and_reload(std::span<const Subject> subjects, BuildOptions options) {
  Model model = Model::create("selftest");
  options.compare = false;  // Each trial is compared by itself.
  Profile& profile = options.profiles.emplace_back();
  for (const Subject& subject : subjects) {
    for (const Trial& trial : subject.trials) trial.add_to(model, profile);
  }
  const TemporaryFolder folder;
  model.save(folder.path() / "selftest.onnx");
  build_engine(folder.path() / "selftest.onnx", folder.path() / "selftest.engine", options);
  return Engine(folder.path() / "selftest.engine", {.plugins = options.plugins});
}

void try_together(std::span<const Subject> subjects, const BuildOptions& options) {
  ExecutionContext context(build_and_reload(subjects, options));
  // The third run at a shape replays a CUDA graph.
  for (const bool largest : {false, true, true, true}) {
    Tensors inputs;
    for (const Subject& subject : subjects) {
      for (const Trial& trial : subject.trials) inputs.merge(trial.inputs(largest));
    }
    const Tensors outputs = context.run(inputs);
    for (const Subject& subject : subjects) {
      for (const Trial& trial : subject.trials) {
        if (subject.outcome->failure.empty()) subject.outcome->failure = trial.difference(inputs, outputs);
      }
    }
  }
}

/// One engine for all is quick. If it cannot be built or run, halving finds the operators to blame.
void try_all(std::span<const Subject> subjects, const BuildOptions& options) {
  if (subjects.empty()) return;
  try {
    try_together(subjects, options);
  } catch (const Error& error) {
    if (subjects.size() == 1) {
      subjects.front().outcome->failure = error.what();
      return;
    }
    try_all(subjects.first(subjects.size() / 2), options);
    try_all(subjects.subspan(subjects.size() / 2), options);
  }
}

/// Those that the operator declares, or else a small tensor for each required input, which suits an elementwise one.
std::vector<check::Example> examples_of(const op::Operator& op) {
  std::vector<check::Example> examples;
  for (const char* text : std::span(op.descriptor().examples, op.descriptor().example_count)) {
    examples.emplace_back(check::parse_example(text)).carry_shape_inputs(op.shape_inputs());
  }
  if (!examples.empty()) return examples;
  check::Example guess;
  for (const opgraft_port& port : op.inputs()) {
    if (port.kind == OPGRAFT_PORT_OPTIONAL || port.kind == OPGRAFT_PORT_IGNORED) break;
    const auto rank = static_cast<std::size_t>(port.rank == OPGRAFT_ANY_RANK ? 2 : port.rank);
    guess.add_input(check::ExampleInput{.extents = std::vector<check::Extent>(rank, std::int64_t{8})},
                    op.input_role(guess.inputs.size() + guess.shape_inputs.size()) == op::Role::shape);
  }
  guess.carry_shape_inputs(op.shape_inputs());
  return {guess};
}

std::vector<Trial> trials_of(const op::Operator& op, DataType precision, const std::string& name) {
  std::vector<Trial> trials;
  for (const check::Example& example : examples_of(op)) {
    const std::string trial_name = fmt::format("{}.{}", name, trials.size());
    if (auto trial = Trial::make(op, example, precision, trt::TensorRt::get().major(), trial_name)) {
      trials.push_back(std::move(*trial));
    }
  }
  return trials;
}

const char* verdict(const Outcome& outcome) {
  if (!outcome.failure.empty()) return "FAILED";
  return outcome.ran ? "ok" : "-";
}

}  // namespace

Report run(const std::vector<std::filesystem::path>& plugins,
           const std::function<void(const BuildProgress&)>& progress) {
  require_gpu_and_tensorrt();
  Report report{cuda::current_device(), tensorrt_version(), {}};
  std::vector<op::Operator> operators;
  for (const OperatorLibrary& library : OperatorLibrary::builtin_and(plugins)) {
    if (library.operators().empty()) fail("{} has no opgraft operators: use `opgraft check`", library.path().string());
    for (const opgraft_operator* descriptor : library.operators()) {
      report.operators.push_back({operators.emplace_back(*descriptor).name(), {}});
    }
  }
  // While a builder exists, the next one starts at once.
  const trt::OwnedHandle builder = trt::TensorRt::get().create_builder();

  for (std::size_t column = 0; column < precisions.size(); ++column) {
    std::vector<Subject> subjects;
    for (std::size_t row = 0; row < operators.size(); ++row) {
      Outcome& outcome = report.operators[row].outcomes[column];
      try {
        Subject subject{trials_of(operators[row], precisions[column], operators[row].name() + std::to_string(row)),
                        &outcome};
        outcome.ran = !subject.trials.empty();
        if (outcome.ran) subjects.push_back(std::move(subject));
      } catch (const Error& error) {
        outcome.failure = error.what();
      }
    }
    try_all(subjects, {.plugins = plugins, .progress = progress});
  }
  return report;
}

bool Report::passed() const {
  bool ran = false;
  for (const OperatorResult& result : operators) {
    for (const Outcome& outcome : result.outcomes) {
      if (!outcome.failure.empty()) return false;
      ran = ran || outcome.ran;
    }
  }
  return ran;
}

std::string Report::text() const {
  std::string text = fmt::format("opgraft {}, TensorRT {}, {} (sm_{}), driver for CUDA {}.{}\n\n", OPGRAFT_VERSION,
                                 tensorrt, device.name, device.compute_capability, device.driver_version / 1000,
                                 device.driver_version % 1000 / 10);
  std::size_t width = 0;
  for (const OperatorResult& result : operators) width = std::max(width, result.name.size());
  text += fmt::format("{:{}}  {:8} {}\n", "", width, to_string(precisions[0]), to_string(precisions[1]));

  std::string notes;
  for (const OperatorResult& result : operators) {
    const auto& [single, half] = result.outcomes;
    text += fmt::format("{:{}}  {:8} {}\n", result.name, width, verdict(single), verdict(half));
    for (std::size_t column = 0; column < precisions.size(); ++column) {
      const std::string& failure = result.outcomes[column].failure;
      if (!failure.empty()) notes += fmt::format("{} in {}: {}\n", result.name, to_string(precisions[column]), failure);
    }
    if (!single.ran && !half.ran && single.failure.empty()) {
      notes += fmt::format("{} was not run: TensorRT does not give plugins the types in its examples.\n", result.name);
    }
  }
  return text + '\n' + notes +
         (passed() ? "Every operator that ran agrees with the CPU.\n" : "The self-test failed.\n");
}

}  // namespace opgraft::selftest
