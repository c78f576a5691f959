// Detections as people and programs read them.
#pragma once

#include <filesystem>
#include <span>
#include <string>
#include <vector>

#include "opgraft/detector.hpp"

namespace opgraft::detector {

/// The file's path and a row for each detection.
std::string to_table(const FileDetections& file);

/// One line: {"image": PATH, "detections": [{"class": 16, "name": "dog", "score": 0.93, "box": [x1, y1, x2, y2]}]}.
std::string to_json(const FileDetections& file);

/// Where in `folder` to draw each of `images`, which find_images() made of `arguments`: under its path below the folder
/// it was found in, and numbered if that is taken. Fails rather than choose one of the images themselves.
std::vector<std::filesystem::path> drawing_paths(std::span<const std::filesystem::path> arguments,
                                                 std::span<const std::filesystem::path> images,
                                                 const std::filesystem::path& folder);

}  // namespace opgraft::detector
