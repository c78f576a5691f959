#include "check/bench/timings.hpp"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "base/text.hpp"

namespace opgraft::bench {
namespace {

const Timing& baseline_of(const std::vector<Timing>& subjects, const Timing& subject) {
  const Timing* baseline = &subject;
  while (!baseline->is_baseline && baseline != subjects.data()) --baseline;
  return *baseline;
}

nlohmann::ordered_json named_spread(const std::string& name, const Spread& time) {
  return {{"name", name}, {"median_us", time.median}, {"p10_us", time.low}, {"p90_us", time.high}};
}

}  // namespace

std::string Timings::text() const {
  std::string text = fmt::format("{}, TensorRT {}\n{:>11} {:>11} {:>11} {:>8}\n", device, tensorrt, "median us", "p10",
                                 "p90", "speed-up");
  const auto row = [&](const Spread& time, const std::string& ratio, const std::string& name) {
    text += fmt::format("{:11.2f} {:11.2f} {:11.2f} {:>8}  {}\n", time.median, time.low, time.high, ratio, name);
  };
  for (const Timing& subject : subjects) {
    const Timing& baseline = baseline_of(subjects, subject);
    std::string name = printable(subject.name);
    if (!subject.is_replayed) name += " (launched each time, since it cannot be a CUDA graph)";
    row(subject.time, &baseline == &subject ? "" : fmt::format("{:.2f}x", baseline.time.median / subject.time.median),
        name);
    std::string inputs;
    for (const auto& [input, type, dims] : subject.inputs) inputs += ' ' + to_string(type) + to_string(dims);
    if (!inputs.empty()) text += fmt::format("{:48}on{}\n", "", inputs);
    for (const LayerTiming& layer : subject.layers) row(layer.time, "", "  " + printable(layer.name));
  }
  return text;
}

std::string Timings::json() const {
  using Ordered = nlohmann::ordered_json;
  Ordered report{{"device", device}, {"tensorrt", tensorrt}, {"subjects", Ordered::array()}};
  for (const Timing& subject : subjects) {
    Ordered entry = named_spread(subject.name, subject.time);
    entry["speedup"] = baseline_of(subjects, subject).time.median / subject.time.median;
    entry["cuda_graph"] = subject.is_replayed;
    entry["inputs"] = Ordered::array();
    entry["layers"] = Ordered::array();
    for (const auto& [name, type, dims] : subject.inputs) {
      entry["inputs"].push_back({{"name", name}, {"type", to_string(type)}, {"shape", dims}});
    }
    for (const LayerTiming& layer : subject.layers) entry["layers"].push_back(named_spread(layer.name, layer.time));
    report["subjects"].push_back(std::move(entry));
  }
  return report.dump(2, ' ', false, Ordered::error_handler_t::replace) + '\n';
}

}  // namespace opgraft::bench
