// Darknet's weights file: a header, then bare floats whose meaning only the cfg gives.
#pragma once

#include <cstdint>
#include <cstdio>
#include <span>
#include <string>
#include <vector>

#include "opgraft/graph.hpp"

namespace opgraft::darknet {

/// One layer's part of the file, and the two initializers that it becomes.
struct WeightBlock {
  std::string layer;  ///< For messages.
  std::string kernel_name;
  std::string bias_name;
  Dims kernel_dims;
  bool batch_norm = false;
  bool stores_kernel = true;  ///< A lone [batchnorm] has none: it scales each channel.
  bool transposed = false;

  [[nodiscard]] std::int64_t stored_bytes() const;
};

/// Reads the blocks, with batch norm folded in. The file, of `size` bytes, must be exactly as long as they are.
std::vector<Initializer> read_weights(std::FILE* file, std::int64_t size, const std::string& name,
                                      std::span<const WeightBlock> blocks, float epsilon);

}  // namespace opgraft::darknet
