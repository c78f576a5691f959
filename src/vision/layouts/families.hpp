#pragma once

#include <string_view>

#include "opgraft/detector_info.hpp"
#include "opgraft/graph.hpp"

namespace opgraft::conversion {

/// Families of one kind have the same outputs.
enum class Kind { darknet, yolov5, yolov6, yolov8, yolox, end_to_end, detr };

struct Family {
  std::string_view name;
  Kind kind;
  Preprocessing preprocessing = {};  ///< Without a size.
  Floats anchors = {};               ///< Those of the published COCO models.
};

/// Fails with the list of names.
const Family& find_family(std::string_view name);

/// The family of this kind that `description` mentions, or else the kind's first.
const Family& family_of(Kind kind, std::string_view description);

}  // namespace opgraft::conversion
