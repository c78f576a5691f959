// Detections as people and programs read them.
#pragma once

#include <filesystem>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "base/output.hpp"
#include "media/frames/sources.hpp"
#include "opgraft/detector.hpp"

namespace opgraft::reports {

/// Takes results as they come, so that memory does not grow with their number. Making one refuses whatever can be
/// refused, since opening the model may mean building an engine. Without results it writes nothing.
class Report {
 public:
  virtual ~Report() = default;

  /// Once the model is open.
  virtual void start(const DetectorInfo& /*info*/) {}
  /// A frame that could be read.
  virtual void add(FrameDetections& result) = 0;
  virtual void finish() {}
};

/// What a run reads.
struct Inputs {
  /// As the user gave them.
  std::vector<std::string> arguments;
  /// With each folder replaced by its photos.
  std::vector<frames::Input> listed;
};

// For a `file`, "-" is standard output.

/// On standard output: the frame's name, and a row for each detection.
std::unique_ptr<Report> table();
/// A list with an entry for each frame: {"image": PATH, "detections": [...]}, and in a video "frame" and "time".
std::unique_ptr<Report> json(const std::filesystem::path& file);
/// Those entries, a line each, which can be read as soon as they are added.
std::unique_ptr<Report> json_lines(const std::filesystem::path& file);
/// COCO's results format, with the ids of a data set's `annotations`, or without those COCO's own.
std::unique_ptr<Report> coco(const std::filesystem::path& file, const std::filesystem::path& annotations,
                             const Inputs& inputs);
/// A label file for each photo and frame, and classes.txt.
std::unique_ptr<Report> yolo(const std::filesystem::path& folder, const Inputs& inputs);
/// Each photo and video with its detections. It draws on the frames, so it comes last.
std::unique_ptr<Report> drawings(const std::filesystem::path& folder, const Inputs& inputs);

/// When `folder` lies below one of the arguments, what an earlier run drew there is no input.
void leave_out_drawings(Inputs& inputs, const std::filesystem::path& folder);

}  // namespace opgraft::reports
