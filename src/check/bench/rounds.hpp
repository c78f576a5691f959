// A GPU's clocks drift with its heat and its other users, so contenders take turns in short rounds.
#pragma once

#include <functional>
#include <span>
#include <vector>

namespace opgraft::bench {

/// In microseconds.
struct Spread {
  double median = 0;
  /// The 10th and 90th percentiles.
  double low = 0;
  double high = 0;
};

/// `samples` is not empty.
Spread spread_of(std::vector<double> samples);

/// Runs a contender so many times back to back, and returns the microseconds that all of them took.
using Stopwatch = std::function<double(int runs)>;

/// The time of one run of each.
std::vector<Spread> time_in_turns(std::span<const Stopwatch> contenders, int rounds);

}  // namespace opgraft::bench
