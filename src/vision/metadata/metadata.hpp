// What a converted model records about itself.
#pragma once

#include <optional>

#include "vision/convert/network.hpp"
#include "vision/convert/settings.hpp"

namespace opgraft::conversion {

/// Where the network ends and what was appended to it: enough to replace the appended part later.
struct Recipe {
  Decoding decoding;
  float diou_beta = 0;
  Settings settings;
  std::vector<Carried> carried = {};
};

void store_recipe(Model& model, const Recipe& recipe);
std::optional<Recipe> load_recipe(const Model& model);

}  // namespace opgraft::conversion
