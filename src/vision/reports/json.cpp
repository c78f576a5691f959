#include <fmt/ranges.h>

#include <cmath>

#include "vision/reports/report.hpp"
#include "vision/reports/text_output.hpp"
#include "vision/tasks/task.hpp"

namespace opgraft::reports {
namespace {

std::string position_members(const VideoPosition& at) {
  return fmt::format(R"(, "frame": {}, "time": {}{})", at.number, std::round(at.time * 1e6) / 1e6,
                     at.live ? fmt::format(R"(, "dropped": {})", at.dropped) : "");
}

std::string entry_of(const FrameDetections& result) {
  const std::vector<const tasks::Task*> all = tasks::all_tasks();
  Strings objects;
  for (const Detection& detection : result.detections) {
    Strings members;
    for (const tasks::Task* task : all) task->write_json(detection, members);
    objects.push_back(fmt::format("{{{}}}", fmt::join(members, ", ")));
  }
  const Frame& frame = result.frame;
  return fmt::format(R"({{"image": {}{}, "detections": [{}]}})", tasks::json_string(frame.source),
                     frame.video ? position_members(*frame.video) : "", fmt::join(objects, ", "));
}

class JsonReport : public Report {
 public:
  explicit JsonReport(const std::filesystem::path& file)
      : list_(file, json_starting("a JSON report of detections", R"([{"image":)", ".json")) {}

  void add(FrameDetections& result) override { list_.add(entry_of(result)); }
  void finish() override {
    if (!list_.empty()) list_.finish();
  }

 private:
  JsonList list_;
};

/// Data sets list their images in such lines too.
OutputKind lines_of_detections() {
  return {"a JSON Lines report of detections", [](const std::filesystem::path& file) {
            const std::string start = read_start(file, 8192);
            return start.starts_with(R"({"image": )") && start.find(R"(, "detections": [)") < start.find('\n');
          }};
}

class JsonLinesReport : public Report {
 public:
  explicit JsonLinesReport(const std::filesystem::path& file) : output_(file, lines_of_detections()) {}

  void add(FrameDetections& result) override {
    output_.write(entry_of(result) + '\n');
    output_.show();
  }

 private:
  TextOutput output_;
};

}  // namespace

std::unique_ptr<Report> json(const std::filesystem::path& file) { return std::make_unique<JsonReport>(file); }

std::unique_ptr<Report> json_lines(const std::filesystem::path& file) {
  return std::make_unique<JsonLinesReport>(file);
}

}  // namespace opgraft::reports
