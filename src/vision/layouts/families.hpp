#pragma once

#include <string_view>

#include "opgraft/detector_info.hpp"
#include "opgraft/graph.hpp"

namespace opgraft::conversion {

struct Family {
  std::string_view name;
  /// The first family with the same outputs.
  std::string_view kind;
  Preprocessing preprocessing = {};  ///< Without a size.
  /// Those of the published COCO models: a list for each number of heads.
  std::vector<Floats> anchors = {};
  /// With one class, its training leaves the class's logit alone, and its score is the objectness.
  bool ignores_lone_class = false;
  /// For rows of bins: where in its cell a box is measured from.
  float cell_origin = 0.5F;
};

/// For a model whose family nothing shows. Its pre-processing is only what the options start from.
const Family& unknown_family();

/// Fails with the list of names.
const Family& find_family(std::string_view name);

/// The family of the same kind that `description` mentions, or else `usual`.
const Family& family_of(const Family& usual, std::string_view description);

}  // namespace opgraft::conversion
