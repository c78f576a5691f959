// YOLOv6, v8 and later.
// t is the distance from the cell's centre to each side, in strides, or with bins a distribution of it (DFL).
#include "vision/codings/coding.hpp"

namespace opgraft::conversion {
namespace {

float softmax_mean(std::span<const float> logits, std::span<const float> worth) {
  float total = 0;
  float weighted = 0;
  for (std::size_t bin = 0; bin < logits.size(); ++bin) {
    total += std::exp(logits[bin]);
    weighted += std::exp(logits[bin]) * (worth.empty() ? static_cast<float>(bin) : worth[bin]);
  }
  return weighted / total;
}

CellBox distances_box(std::span<const float> t, const Decoding& decoding) {
  const int bins = decoding.bins;
  const auto side = [&](int i) {
    return bins == 1 ? t[i] : softmax_mean(t.subspan(i * bins, bins), decoding.bin_values);
  };
  const std::array to{side(0), side(1), side(2), side(3)};
  return {(to[2] - to[0]) / 2, (to[3] - to[1]) / 2, to[2] + to[0], to[3] + to[1]};
}

std::string write_sides(const BoxWriter& with) {
  TailBuilder& graph = with.graph;
  const int bins = with.decoding.bins;
  if (bins == 1) return with.columns(0, 4);
  const std::string sides = graph.reshape(with.columns(0, 4 * bins), {0, with.count, 4, bins});
  const std::string weights = graph.add("Softmax", {sides}, {{"axis", std::int64_t{3}}});
  const Floats& worth = with.decoding.bin_values;
  const std::string values = worth.empty() ? graph.counting(bins) : graph.floats({bins}, worth);
  return graph.reshape(graph.sum(with.times(weights, values), 3), {0, with.count, 4});
}

std::string write_distances(const BoxWriter& with) {
  const std::string sides = write_sides(with);
  return with.corners(with.offset, with.times(with.graph.slice(sides, 2, 0, 2), with.gain),
                      with.times(with.graph.slice(sides, 2, 2, 4), with.gain));
}

const Enrolled<Coding> distances({
    .name = "distances",
    .on_device = "distances",
    .has_objectness = false,
    .has_bins = true,
    .origin = 0.5F,
    .reference = distances_box,
    .write = write_distances,
});

}  // namespace
}  // namespace opgraft::conversion
