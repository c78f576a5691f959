#include <fmt/format.h>

#include <algorithm>

#include "base/text.hpp"
#include "vision/reports/report.hpp"
#include "vision/reports/text_output.hpp"

namespace opgraft::reports {
namespace {

std::string heading_of(const Frame& frame) {
  if (!frame.video) return frame.source;
  const VideoPosition& at = *frame.video;
  return fmt::format("{}, frame {} at {:.3f} s{}", frame.source, at.number, at.time,
                     at.dropped != 0 ? fmt::format(" ({} dropped so far)", at.dropped) : "");
}

std::string rows_of(const Detections& detections) {
  if (detections.empty()) return "  nothing found\n";
  std::size_t width = 12;
  for (const Detection& detection : detections) width = std::max(width, printable(detection.name).size());
  std::string rows = fmt::format("  {:<{}}  score  {:>6} {:>6} {:>6} {:>6}\n", "class", width, "x1", "y1", "x2", "y2");
  for (const Detection& detection : detections) {
    const auto [x1, y1, x2, y2] = detection.box;
    rows += fmt::format("  {:<{}}  {:5.3f}  {:6.0f} {:6.0f} {:6.0f} {:6.0f}\n", printable(detection.name), width,
                        detection.score, x1, y1, x2, y2);
  }
  return rows;
}

class TableReport : public Report {
 public:
  void add(FrameDetections& result) override {
    output_.write(heading_of(result.frame) + '\n' + rows_of(result.detections));
    if (result.frame.video) output_.show();
  }

 private:
  TextOutput output_{"-", {}};
};

}  // namespace

std::unique_ptr<Report> table() { return std::make_unique<TableReport>(); }

}  // namespace opgraft::reports
