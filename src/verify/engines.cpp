#include "verify/engines.hpp"

#include <memory>

#include "base/fail.hpp"
#include "base/files.hpp"
#include "base/folder.hpp"
#include "base/options/spelling.hpp"
#include "base/text.hpp"
#include "runtime/executor.hpp"
#include "runtime/tensorrt/engine_file.hpp"
#include "verify/trials.hpp"
#include "verify/verify.hpp"

namespace opgraft {
namespace verify {
namespace {

namespace fs = std::filesystem;

/// Builds of one model. They share a timing cache, which makes all but the first quick.
class Builds {
 public:
  explicit Builds(BuildOptions options) : options_(std::move(options)) {
    if (options_.compare && options_.timing_cache.empty()) options_.timing_cache = folder_.emplace().path() / "timings";
  }

  std::vector<std::byte> plan_of(const Model& model) {
    std::vector<std::byte> plan = build_engine(model, options_);
    options_.on_lowered = nullptr;
    return plan;
  }

  Engine load(std::span<const std::byte> plan) const { return Engine(plan, {options_.plugins, options_.device}); }

 private:
  std::optional<TemporaryFolder> folder_;
  BuildOptions options_;
};

ComparisonReport compare_with(const Engine& engine, const Model& model, const CompareOptions& options, Builds& builds) {
  if (!options.build.int8_ranges.empty() && options.inputs.empty()) {
    ComparisonReport report;
    report.outcome = ComparisonReport::Outcome::skipped;
    report.notes = {"seeded inputs would not keep to its int8 ranges"};
    return report;
  }
  const Candidate candidate{.run = runnable(engine),
                            .rebuild = [&](const Model& other) { return runnable(builds.load(builds.plan_of(other))); },
                            .is_reproducible = options.engine.empty()};
  const std::vector<Trial> trials =
      plan_trials(model.graph.required_inputs(), engine.profiles(), engine.value_ranges().at(0), options);
  ComparisonReport report = verify(model, candidate, trials, options.build);
  // An engine does not record its precision.
  if (report.outcome == ComparisonReport::Outcome::differs && !candidate.is_reproducible && !report.departure &&
      report.precision == "float32") {
    report.notes.push_back(options::spelled("if the engine was built with --fp16, compare it with --fp16 too"));
  }
  return report;
}

void check_paths(const fs::path& model, const fs::path& engine, const fs::path& timing_cache) {
  refuse_overwriting(model, engine);
  if (!timing_cache.empty()) refuse_overwriting(model, timing_cache);
  if (extension_of(model) == ".cfg") fail("{} is a Darknet model: run `opgraft convert` on it first", model.string());
  if (is_engine(model)) fail("{} is an engine already", model.string());
}

}  // namespace

Runnable runnable(const Engine& engine) {
  return [executor = std::shared_ptr(runtime::tensorrt_executor(engine))](const Tensors& inputs) {
    Tensors feeds;
    for (const TensorInfo& input : executor->inputs) {
      const auto found = inputs.find(input.name);
      if (found == inputs.end()) fail("the model has no input '{}', so the engine is another's", printable(input.name));
      feeds.insert(*found);
    }
    return executor->run(feeds);
  };
}

std::optional<ComparisonReport> build_and_compare(const fs::path& model, const fs::path& engine,
                                                  const BuildOptions& options) {
  check_paths(model, engine, options.timing_cache);
  return build_and_compare(Model::load(model), engine, options);
}

std::optional<ComparisonReport> build_and_compare(const Model& model, const fs::path& engine,
                                                  const BuildOptions& options) {
  if (!options.timing_cache.empty() && fs::weakly_canonical(engine) == fs::weakly_canonical(options.timing_cache)) {
    fail("{} cannot be both the engine and the timing cache", engine.string());
  }
  // Fails on a folder that cannot be written now, not after the build, and leaves nothing if the build is interrupted.
  static_cast<void>(OutputFile(engine, trt::engine_files()));
  Builds builds(options);
  const std::vector<std::byte> plan = builds.plan_of(model);
  std::optional<ComparisonReport> report;
  if (options.compare) {
    if (options.progress) options.progress({.phase = "Comparing with ONNX Runtime", .done = 1, .total = 1});
    const std::string advice = engine.string() + options::spelled(" was not written (--no-compare writes it)");
    try {
      report = compare_with(builds.load(plan), model, {.build = options}, builds);
    } catch (const Error& error) {
      fail("the engine does not run: {}; {}", error.what(), advice);
    }
    if (report->outcome == ComparisonReport::Outcome::differs) fail("{}; {}", report->summary(), advice);
  }
  write_file(engine, {reinterpret_cast<const char*>(plan.data()), plan.size()}, trt::engine_files());
  return report;
}

}  // namespace verify

void build_engine(const std::filesystem::path& model, const std::filesystem::path& engine,
                  const BuildOptions& options) {
  const std::optional<ComparisonReport> report = verify::build_and_compare(model, engine, options);
  if (report && report->outcome == ComparisonReport::Outcome::skipped) warn("{}", report->summary());
}

ComparisonReport compare_engine(const Model& model, const CompareOptions& options) {
  std::optional<Engine> engine;
  if (!options.engine.empty())
    engine.emplace(options.engine, EngineOptions{options.build.plugins, options.build.device});
  BuildOptions build = options.build;
  build.compare = true;
  build.sample_inputs.insert(options.inputs.begin(), options.inputs.end());
  if (engine) {
    build.profiles = engine->profiles();
    build.value_ranges = engine->value_ranges().at(0);
  }
  if (build.profiles.empty()) build.profiles = {verify::exact_profile(model.graph.required_inputs(), options.inputs)};
  verify::Builds builds(std::move(build));
  if (!engine) engine = builds.load(builds.plan_of(model));
  return verify::compare_with(*engine, model, options, builds);
}

}  // namespace opgraft
