#include "check/bench/measure.hpp"

#include <algorithm>
#include <deque>

#include "base/fail.hpp"
#include "base/text.hpp"
#include "graph/facts.hpp"
#include "runtime/tensorrt/library.hpp"
#include "verify/trials.hpp"

namespace opgraft::bench {
namespace {

/// Only inputs, for seeding those of an engine.
Model interface_of(const Engine& engine) {
  Model model = Model::create("inputs");
  for (const auto& [name, type, dims] : engine.inputs()) model.graph.inputs.push_back(graph::info_of(name, type, dims));
  return model;
}

Tensors inputs_for(const Model& model, const Subject& subject, const Tensors& given, const BuildOptions& options) {
  Tensors inputs = subject.inputs;
  for (const ValueInfo& input : model.graph.required_inputs()) {
    if (given.contains(input.name)) inputs[input.name] = given.at(input.name).cast(input.type);
  }
  return complete_inputs(model, inputs, options);
}

std::pair<Engine, Tensors> open_subject(const Subject& subject, const Tensors& given) {
  BuildOptions options = subject.build;
  if (const auto* path = std::get_if<std::filesystem::path>(&subject.source)) {
    const Engine engine(*path, {.plugins = options.plugins});
    if (options.profiles.empty()) options.profiles = {engine.profiles().at(0)};
    if (options.value_ranges.empty()) options.value_ranges = engine.value_ranges().at(0);
    return {engine, inputs_for(interface_of(engine), subject, given, options)};
  }
  const auto& model = std::get<Model>(subject.source);
  options.sample_inputs = inputs_for(model, subject, given, options);
  if (options.profiles.empty()) {
    options.profiles = {verify::exact_profile(model.graph.required_inputs(), options.sample_inputs)};
  }
  return {Engine(build_engine(model, options), {.plugins = options.plugins}), options.sample_inputs};
}

class Contender {
 public:
  Contender(const Engine& engine, const Tensors& inputs) : context_(engine) {
    // This leaves the inputs on the GPU, and bound.
    context_.run(inputs);
    try {
      graph_.emplace(stream_.get(), [&] { context_.enqueue(stream_.get()); });
    } catch (const Error&) {
      graph_.reset();
    }
  }

  bool is_replayed() const { return graph_.has_value(); }

  double microseconds_for(int runs) {
    start_.record(stream_.get());
    for (int run = 0; run < runs; ++run) graph_ ? graph_->launch(stream_.get()) : context_.enqueue(stream_.get());
    stop_.record(stream_.get());
    stop_.synchronize();
    return 1000. * stop_.milliseconds_since(start_);
  }

  /// Last, since the context stays in that mode.
  std::vector<LayerTiming> time_layers(int rounds) {
    context_.profile([this](std::string_view layer, float milliseconds) {
      auto found = std::ranges::find(samples_, layer, &Samples::layer);
      if (found == samples_.end()) found = samples_.insert(found, {std::string(layer), {}});
      // A layer in a loop may be told several times.
      found->microseconds.resize(round_ + 1);
      found->microseconds.back() += 1000. * milliseconds;
    });
    for (round_ = 0; std::cmp_less(round_, rounds); ++round_) {
      context_.enqueue(stream_.get());
      stream_.synchronize();
    }
    std::vector<LayerTiming> layers;
    layers.reserve(samples_.size());
    for (const auto& [layer, microseconds] : samples_) layers.push_back({layer, spread_of(microseconds)});
    return layers;
  }

 private:
  struct Samples {
    std::string layer;
    std::vector<double> microseconds;
  };

  std::vector<Samples> samples_;
  std::size_t round_ = 0;
  cuda::Stream stream_;
  cuda::Event start_;
  cuda::Event stop_;
  ExecutionContext context_;
  std::optional<cuda::Graph> graph_;
};

}  // namespace

Timings measure(std::span<const Subject> subjects, const Tensors& given, int rounds, bool by_layer) {
  Timings timings{.device = cuda::current_device().name, .tensorrt = tensorrt_version(), .subjects = {}};
  // While a builder exists, the next one starts at once.
  trt::OwnedHandle builder;
  if (std::ranges::any_of(subjects, [](const Subject& each) { return std::holds_alternative<Model>(each.source); })) {
    trt::TensorRt::get().require_builder();
    builder = trt::TensorRt::get().create_builder();
  }
  std::deque<Contender> contenders;
  std::vector<Stopwatch> stopwatches;
  Tensors unused = given;
  for (const Subject& subject : subjects) {
    const auto [engine, inputs] = open_subject(subject, given);
    Tensors feeds;
    Timing& timing = timings.subjects.emplace_back();
    for (const TensorInfo& input : engine.inputs()) {
      const Tensor& fed = feeds[input.name] = inputs.at(input.name);
      timing.inputs.push_back({input.name, input.type, fed.dims()});
      unused.erase(input.name);
    }
    Contender& contender = contenders.emplace_back(engine, feeds);
    stopwatches.emplace_back([&contender](int runs) { return contender.microseconds_for(runs); });
    timing.name = subject.name;
    timing.is_baseline = subject.is_baseline;
    timing.is_replayed = contender.is_replayed();
  }
  if (!unused.empty()) fail("nothing that is timed has an input '{}'", printable(unused.begin()->first));
  const std::vector<Spread> spreads = time_in_turns(stopwatches, rounds);
  for (std::size_t i = 0; i < spreads.size(); ++i) {
    timings.subjects[i].time = spreads[i];
    if (by_layer) timings.subjects[i].layers = contenders[i].time_layers(rounds);
  }
  return timings;
}

}  // namespace opgraft::bench
