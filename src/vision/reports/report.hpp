// Detections as people and programs read them.
#pragma once

#include <filesystem>
#include <span>
#include <string>
#include <vector>

#include "base/output.hpp"
#include "opgraft/detector.hpp"

namespace opgraft::detector {

/// The file's path and a row for each detection.
std::string to_table(const FileDetections& file);

/// One line: {"image": PATH, "detections": [{"class": 16, "name": "dog", "score": 0.93, "box": [x1, y1, x2, y2]}]}.
std::string to_json(const FileDetections& file);

/// What a list of those lines may replace.
OutputKind json_files();

/// When `folder` lies below one of `arguments`, what an earlier run drew there is no input.
void leave_out_drawings(std::vector<std::filesystem::path>& images, std::span<const std::filesystem::path> arguments,
                        const std::filesystem::path& folder);

/// Where in `folder` to draw each of `images`, which find_images() made of `arguments`: under its path below the folder
/// it was found in, and numbered if that is taken. Fails rather than replace anything but an earlier drawing.
std::vector<std::filesystem::path> drawing_paths(std::span<const std::filesystem::path> arguments,
                                                 std::span<const std::filesystem::path> images,
                                                 const std::filesystem::path& folder);

}  // namespace opgraft::detector
