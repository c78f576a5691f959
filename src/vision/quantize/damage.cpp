#include "vision/quantize/damage.hpp"

#include <algorithm>

#include "vision/quantize/pairs.hpp"

namespace opgraft::quantization {
namespace {

/// The mean and the variance of each channel of a tensor, over all photos.
class Moments {
 public:
  Moments(GraphBuilder& builder, const std::string& tensor, Strings& outputs)
      : mean_(outputs.emplace_back(builder.add("GlobalAveragePool", {tensor}))),
        square_(outputs.emplace_back(builder.add("GlobalAveragePool", {builder.add("Mul", {tensor, tensor})}))) {}

  void add(const Tensors& results) {
    const auto means = results.at(mean_).values<float>();
    const auto squares = results.at(square_).values<float>();
    const Dims& dims = results.at(mean_).dims();
    sums_.resize(static_cast<std::size_t>(dims.at(1)));
    for (std::size_t i = 0; i < means.size(); ++i) {
      sums_[i % channels()].first += means[i];
      sums_[i % channels()].second += squares[i];
    }
    count_ += static_cast<double>(dims[0]);
  }

  std::size_t channels() const { return sums_.size(); }
  double mean(std::size_t channel) const { return sums_[channel].first / count_; }
  double variance(std::size_t channel) const {
    return std::max((sums_[channel].second / count_) - (mean(channel) * mean(channel)), 0.0);
  }

 private:
  std::string mean_;
  std::string square_;
  std::vector<std::pair<double, double>> sums_;
  double count_ = 0;
};

Damage damage_from(const Moments& result, const Moments& error) {
  Damage damage;
  for (std::size_t channel = 0; channel < error.channels(); ++channel) {
    damage.shift.push_back(static_cast<float>(error.mean(channel)));
    const double noise = error.variance(channel);
    if (noise > 0) damage.noise += noise / (noise + result.variance(channel)) / static_cast<double>(error.channels());
  }
  return damage;
}

}  // namespace

std::map<const Node*, Damage> measure_damage(const Model& model, const Nodes& convolutions, const Scales& scales,
                                             PhotoRuns& runs) {
  const GraphIndex index(model.graph);
  Model twinned = model;
  GraphBuilder builder(twinned);
  Pairs pairs(builder, scales);
  Strings outputs;
  std::vector<std::pair<Moments, Moments>> moments;
  for (const Node* convolution : convolutions) {
    Strings inputs = convolution->inputs;
    inputs[0] = pairs.activation(inputs[0]);
    inputs[1] = pairs.weights(*convolution, index);
    const std::string& exact = convolution->outputs[0];
    const std::string error = builder.add("Sub", {builder.add("Conv", inputs, convolution->attributes), exact});
    moments.push_back({Moments(builder, exact, outputs), Moments(builder, error, outputs)});
  }
  runs.pass(std::move(twinned), outputs, [&](const Tensors& results) {
    for (auto& [result, error] : moments) {
      result.add(results);
      error.add(results);
    }
  });
  std::map<const Node*, Damage> damages;
  for (std::size_t i = 0; i < moments.size(); ++i) {
    damages[convolutions[i]] = damage_from(moments[i].first, moments[i].second);
  }
  return damages;
}

}  // namespace opgraft::quantization
