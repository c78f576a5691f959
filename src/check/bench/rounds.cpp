#include "check/bench/rounds.hpp"

#include <algorithm>
#include <cmath>

namespace opgraft::bench {
namespace {

/// Long enough to dwarf the events' resolution.
constexpr double turn_microseconds = 5000;
constexpr int most_runs_in_a_turn = 1024;
/// These let the clocks rise, and are not counted.
constexpr int warm_rounds = 5;

int runs_in_a_turn(const Stopwatch& contender) {
  contender(1);
  int runs = 1;
  while (runs < most_runs_in_a_turn && contender(runs) < turn_microseconds) runs *= 2;
  return runs;
}

}  // namespace

Spread spread_of(std::vector<double> samples) {
  std::ranges::sort(samples);
  const auto at = [&](double share) {
    const double place = share * static_cast<double>(samples.size() - 1);
    const double below = std::floor(place);
    return std::lerp(samples[static_cast<std::size_t>(below)], samples[static_cast<std::size_t>(std::ceil(place))],
                     place - below);
  };
  return {.median = at(0.5), .low = at(0.1), .high = at(0.9)};
}

std::vector<Spread> time_in_turns(std::span<const Stopwatch> contenders, int rounds) {
  std::vector<int> runs(contenders.size());
  std::ranges::transform(contenders, runs.begin(), runs_in_a_turn);
  std::vector<std::vector<double>> samples(contenders.size());
  for (int round = -warm_rounds; round < rounds; ++round) {
    for (std::size_t i = 0; i < contenders.size(); ++i) {
      const double each = contenders[i](runs[i]) / runs[i];
      if (round >= 0) samples[i].push_back(each);
    }
  }
  std::vector<Spread> spreads(contenders.size());
  std::ranges::transform(samples, spreads.begin(), spread_of);
  return spreads;
}

}  // namespace opgraft::bench
