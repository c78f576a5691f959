#pragma once

#include <filesystem>
#include <span>
#include <vector>

#include "opgraft/convert.hpp"
#include "vision/convert/darknet/cfg.hpp"
#include "vision/convert/darknet/weights.hpp"
#include "vision/convert/network.hpp"

namespace opgraft::darknet {

/// All that a cfg says: the network, whose graph still lacks its weights, and where those lie in their file.
struct Blueprint {
  conversion::Network network;
  std::vector<WeightBlock> weight_blocks;
};

Blueprint translate(std::span<const Section> cfg, const ConvertOptions& options);

conversion::Network read_network(const std::filesystem::path& cfg, const ConvertOptions& options);

/// The file that read_network() takes the weights from.
std::filesystem::path weights_path(const std::filesystem::path& cfg, const ConvertOptions& options);

}  // namespace opgraft::darknet
