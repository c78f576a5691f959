#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <set>
#include <utility>

#include "base/fail.hpp"
#include "base/text.hpp"
#include "vision/reports/output_names.hpp"
#include "vision/reports/polygon.hpp"

namespace opgraft::reports {
namespace {

namespace fs = std::filesystem;

/// The readers refuse a whole file for one number outside the picture.
struct Fractions {
  ImageView picture;

  std::string operator()(float x, float y) const {
    const auto within = [](float value, int extent) {
      return std::fmin(std::fmax(value / static_cast<float>(extent), 0.F), 1.F);
    };
    return fmt::format(" {:.6f} {:.6f}", within(x, picture.width), within(y, picture.height));
  }
};

std::vector<Corner> outline_for_label(const Detection& detection) {
  if (detection.rotated) {
    const auto corners = detection.rotated->corners();
    return {corners.begin(), corners.end()};
  }
  return detection.mask ? polygon_of(*detection.mask) : std::vector<Corner>();
}

/// Nothing for an object without an area.
std::string label_of(const Detection& detection, const Fractions& fractions) {
  const auto [x1, y1, x2, y2] = detection.box;
  std::string line = std::to_string(detection.class_id);
  if (detection.rotated || detection.mask) {
    const std::vector<Corner> outline = outline_for_label(detection);
    for (const auto [x, y] : outline) line += fractions(x, y);
    return outline.size() < 3 ? "" : line + '\n';
  }
  if (x2 <= x1 || y2 <= y1) return "";
  line += fractions((x1 + x2) / 2, (y1 + y2) / 2) + fractions(x2 - x1, y2 - y1);
  for (const auto [x, y, score] : detection.keypoints) line += score >= 0.5F ? fractions(x, y) + " 2" : " 0 0 0";
  return line + '\n';
}

/// A label file has no room for a mark, and people correct them. So a list in the folder has a checksum of each that
/// opgraft wrote, and only a file that still has it is replaced.
class Ledger {
 public:
  explicit Ledger(const fs::path& folder) : path_(folder / ".opgraft-labels") {
    if (std::error_code absent; !fs::exists(path_, absent)) return;
    const std::string text = read_file(path_);
    for (const std::string_view line : split_lines(text)) checksums_.emplace(line);
  }

  OutputKind kind() const {
    return {"a label file as opgraft wrote it",
            [this](const fs::path& file) { return checksums_.contains(checksum(file, read_file(file))); }};
  }

  void write(const fs::path& file, std::string_view text) {
    OutputFile output(file, kind(), OutputFile::Folders::create);
    output.write(text);
    if (const std::string sum = checksum(file, text); !text.empty() && !checksums_.contains(sum)) note(sum);
    output.commit();
  }

 private:
  /// FNV-1a.
  static std::string checksum(const fs::path& file, std::string_view text) {
    std::uint64_t sum = 0xcbf29ce484222325;
    for (const unsigned char byte : file.filename().string() + std::string(text)) sum = (sum ^ byte) * 0x100000001b3;
    return fmt::format("{:016x}", sum);
  }

  void note(const std::string& sum) {
    if (!list_) {
      list_.emplace(path_, OutputKind{"", [](const fs::path&) { return true; }}, OutputFile::Folders::create);
      for (const std::string& earlier : checksums_) list_->write(earlier + '\n');
    }
    list_->write(sum + '\n');
    list_->show();
  }

  fs::path path_;
  std::set<std::string> checksums_;
  std::optional<OutputFile> list_;
};

class YoloReport : public Report {
 public:
  YoloReport(const fs::path& folder, const Inputs& inputs) : classes_(folder / "classes.txt"), ledger_(folder) {
    // Readers find a label by its photo's name, so a numbered one would be lost.
    std::set<fs::path> taken{classes_.filename()};
    paths_ = output_names(inputs, folder, [&](fs::path name, frames::Kind kind) {
      const fs::path given = name;
      name.replace_extension(kind == frames::Kind::photo ? ".txt" : "");
      if (kind == frames::Kind::photo && !taken.insert(name).second) {
        fail("the labels of {} would go to {}, which is taken", given.string(), (folder / name).string());
      }
      return name;
    });
    for (const frames::Input& input : inputs.listed) {
      if (input.kind == frames::Kind::photo) check_output(paths_[input.position], ledger_.kind());
    }
  }

  void start(const DetectorInfo& info) override {
    for (std::string name : info.names) {
      std::ranges::replace_if(name, [](char letter) { return letter == '\n' || letter == '\r'; }, ' ');
      names_ += name + '\n';
    }
    if (std::error_code absent; fs::is_regular_file(classes_, absent) && read_file(classes_) == names_) names_.clear();
    if (!names_.empty()) check_output(classes_, ledger_.kind());
  }

  void add(FrameDetections& result) override {
    if (!names_.empty()) ledger_.write(classes_, std::exchange(names_, {}));
    std::string labels;
    for (const Detection& detection : result.detections) labels += label_of(detection, {result.frame.view()});
    fs::path path = paths_[result.frame.input];
    if (result.frame.video) path /= fmt::format("frame_{:06}.txt", result.frame.video->number);
    ledger_.write(path, labels);
  }

 private:
  fs::path classes_;
  Ledger ledger_;
  std::vector<fs::path> paths_;
  std::string names_;  ///< Until they are written.
};

}  // namespace

std::unique_ptr<Report> yolo(const fs::path& folder, const Inputs& inputs) {
  return std::make_unique<YoloReport>(folder, inputs);
}

}  // namespace opgraft::reports
