#include "lower/attention/proof.hpp"

#include <algorithm>
#include <cmath>
#include <random>

#include "graph/names.hpp"

namespace opgraft::lowering::attention {
namespace {

/// Of the largest result. Rounding the positions differently moves a sum by less than a tenth of this.
constexpr float proof_tolerance = 2e-3F;

/// A model of both forms, in float32, whose tensors are named by number.
class TrialWriter {
 public:
  TrialWriter(const Model& source, const GraphIndex& index, const Sampling& sampling, const Graph& replacement,
              const graph::Inference& trace)
      : index_(&index),
        added_(replacement),
        sampling_(&sampling),
        trace_(&trace),
        trial_(Model::create("trial", source.opset())) {}

  bool input(const std::string& tensor, const char* name) {
    const Dims dims = fixed_dims(*trace_, tensor);
    trial_.graph.inputs.push_back(graph::info_of(name, DataType::float32, dims));
    return !dims.empty() && names_.try_emplace(tensor, name).second;
  }

  /// False if it depends on more than the inputs and what the trace knows.
  bool output(const std::string& tensor) {
    if (!copy(tensor)) return false;
    trial_.graph.outputs.emplace_back(names_.at(tensor), DataType::float32);
    return true;
  }

  const Model& trial() const { return trial_; }

 private:
  const std::string& number(const std::string& tensor) {
    return names_.try_emplace(tensor, std::to_string(names_.size())).first->second;
  }

  bool copy(const std::string& tensor) {
    if (names_.contains(tensor)) return true;
    if (const std::optional<Tensor> known = constant_at(tensor)) {
      const bool is_real = is_plain_real(known->type());
      trial_.graph.initializers.push_back({number(tensor), is_real ? known->cast(DataType::float32) : *known});
      return true;
    }
    const Node* node = added_.producer(tensor);
    if (node == nullptr && sampling_->nodes.contains(index_->producer(tensor))) node = index_->producer(tensor);
    if (node == nullptr) return false;
    Node copied(node->op_type, {}, {}, node->attributes);
    for (const std::string& input : node->inputs) {
      if (!copy(input)) return false;
      copied.inputs.push_back(names_.at(input));
    }
    for (const std::string& output : node->outputs) copied.outputs.push_back(number(output));
    if (is_plain_real(static_cast<DataType>(copied.get<std::int64_t>("to").value_or(0)))) {
      copied.set("to", static_cast<std::int64_t>(DataType::float32));
    }
    if (node->domain == graph::own_domain) copied.domain = node->domain;
    graph::import_domain(trial_.opsets, copied.domain);
    trial_.graph.nodes.push_back(std::move(copied));
    return true;
  }

  std::optional<Tensor> constant_at(const std::string& tensor) const {
    if (const Constant* added = added_.constant(tensor)) return added->tensor();
    const graph::Fact& fact = (*trace_)[tensor];
    if (fact.constant) return fact.constant->tensor();
    // Inference follows no reals but float32.
    const Node* cast = index_->producer(tensor);
    if (cast == nullptr || !(cast->is("Cast") || cast->is("CastLike")) || !is_plain_real(fact.info.type)) return {};
    const std::optional<Constant>& literal = (*trace_)[cast->input(0)].constant;
    return literal ? std::optional(literal->tensor().cast(fact.info.type)) : std::nullopt;
  }

  const GraphIndex* index_;
  GraphIndex added_;
  const Sampling* sampling_;
  const graph::Inference* trace_;
  Model trial_;
  std::map<std::string, std::string> names_{{"", ""}};
};

Tensors seeded_trial_inputs(const Graph& trial, bool is_grid) {
  std::mt19937 random(1);  // NOLINT(*-msc*): a verdict must not change from run to run
  Tensors inputs;
  for (const ValueInfo& input : trial.inputs) {
    const bool is_position = input.name == "locations";
    // Some positions lie outside the map.
    std::uniform_real_distribution<float> spread(is_position && !is_grid ? -0.1F : -1.1F, 1.1F);
    Tensor& tensor = inputs[input.name] = Tensor(DataType::float32, input.dims());
    std::ranges::generate(tensor.values<float>(), [&] { return spread(random); });
  }
  return inputs;
}

bool is_same_sum(const Tensor& expected, const Tensor& actual) {
  float largest = 0;
  for (const float each : expected.values<float>()) largest = std::max(largest, std::abs(each));
  const auto is_close = [&](float left, float right) { return std::abs(left - right) <= proof_tolerance * largest; };
  return largest > 0 && expected.dims() == actual.dims() &&
         std::ranges::equal(expected.values<float>(), actual.values<float>(), is_close);
}

}  // namespace

bool Prover::agree(const Sampling& sampling, const Reading& reading, const Graph& replacement,
                   const graph::Inference& trace) {
  TrialWriter writer(*model_, *index_, sampling, replacement, trace);
  if (!writer.input(reading.value, "value") || !writer.input(reading.locations, "locations") ||
      !writer.input(reading.weights, "weights") || !writer.output(reading.result) ||
      !writer.output(replacement.nodes.back().outputs.front())) {
    return false;
  }
  const Graph& trial = writer.trial().graph;
  std::string key = writer.trial().to_bytes();
  if (const auto known = outcomes_.find(key); known != outcomes_.end()) return known->second;
  const Tensors results = evaluate_(writer.trial(), seeded_trial_inputs(trial, reading.is_grid));
  return outcomes_[std::move(key)] = is_same_sum(results.at(trial.outputs[0].name), results.at(trial.outputs[1].name));
}

}  // namespace opgraft::lowering::attention
