// Which tensors around a sampling are the operator's inputs and output. Shapes only suggest that; the proof decides.
#pragma once

#include "lower/attention/sampling.hpp"
#include "lower/attention/traces.hpp"

namespace opgraft::lowering::attention {

/// In the operator's letters: batch, positions, queries, heads, and the channels of a head.
enum class ValueLayout : std::uint8_t { bsmd, bsc, bmds };
enum class ResultLayout : std::uint8_t { bqmd, bqc, as_summed };

struct Reading {
  std::int64_t heads = 0;
  std::int64_t channels = 0;
  /// Of each level.
  Ints points;

  std::string value;
  ValueLayout value_layout = ValueLayout::bsmd;
  /// In 0..1, unless it is a grid, in -1..1.
  std::string locations;
  bool is_grid = false;
  std::string weights;
  std::string result;
  ResultLayout result_layout = ResultLayout::bqc;
};

/// Those that fit the shapes of this trace. The one that replaces most comes first.
std::vector<Reading> readings_of(const Sampling& sampling, const graph::Inference& trace);

}  // namespace opgraft::lowering::attention
