#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <map>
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
std::string label_of(const Detection& detection, const Fractions& fractions, bool has_visibility) {
  const auto [x1, y1, x2, y2] = detection.box;
  std::string line = std::to_string(detection.class_id);
  if (detection.rotated || detection.mask) {
    const std::vector<Corner> outline = outline_for_label(detection);
    for (const auto [x, y] : outline) line += fractions(x, y);
    return outline.size() < 3 ? "" : line + '\n';
  }
  if (x2 <= x1 || y2 <= y1) return "";
  line += fractions((x1 + x2) / 2, (y1 + y2) / 2) + fractions(x2 - x1, y2 - y1);
  for (const auto [x, y, score] : detection.keypoints)
    line += score < 0.5F ? " 0 0 0" : fractions(x, y) + (has_visibility ? " 2" : "");
  return line + '\n';
}

/// A label file has no room for a mark, and people correct them, even by emptying one. So a list in the folder has a
/// checksum of what opgraft last wrote to each, and only a file that still has it is replaced.
class Ledger {
 public:
  explicit Ledger(const fs::path& folder) : folder_(folder), path_(folder / ".opgraft-labels") {
    if (std::error_code absent; !fs::exists(path_, absent)) return;
    const std::string text = read_file(path_);
    for (const std::string_view line : split_lines(text)) {
      if (const auto words = split(line, ' '); words.size() == 2) checksums_[std::string(words[0])] = words[1];
    }
  }

  bool lists(const fs::path& file) const { return !noted(file).empty(); }

  void check(const fs::path& file) const {
    const OutputKind ours = kind(file);
    check_output(file, ours);
    // That lets any empty file pass.
    if (std::error_code absent; fs::is_regular_file(file, absent) && fs::is_empty(file) && !ours.includes(file)) {
      fail("{} exists and is not {}, so it is kept: choose another place for the output", file.string(),
           ours.description);
    }
  }

  void write(const fs::path& file, std::string_view text) {
    check(file);
    OutputFile output(file, kind(file), OutputFile::Folders::create);
    output.write(text);
    if (const std::string sum = checksum(text); sum != noted(file)) note(key(file), sum);
    output.commit();
  }

  void remove(const fs::path& file) const {
    check(file);
    fs::remove(file);
  }

 private:
  /// FNV-1a.
  static std::string checksum(std::string_view text) {
    std::uint64_t sum = 0xcbf29ce484222325;
    for (const unsigned char byte : text) sum = (sum ^ byte) * 0x100000001b3;
    return fmt::format("{:016x}", sum);
  }

  std::string key(const fs::path& file) const { return checksum(file.lexically_relative(folder_).native()); }

  std::string noted(const fs::path& file) const {
    const auto found = checksums_.find(key(file));
    return found != checksums_.end() ? found->second : "";
  }

  OutputKind kind(const fs::path& file) const {
    return {"a label file as opgraft wrote it",
            [sum = noted(file)](const fs::path& target) { return checksum(read_file(target)) == sum; }};
  }

  void note(const std::string& file_key, const std::string& sum) {
    if (!list_) {
      list_.emplace(path_, OutputKind{"", [](const fs::path&) { return true; }}, OutputFile::Folders::create);
      for (const auto& [name, earlier] : checksums_) list_->write(fmt::format("{} {}\n", name, earlier));
    }
    list_->write(fmt::format("{} {}\n", file_key, sum));
    list_->show();
  }

  fs::path folder_;
  fs::path path_;
  std::map<std::string, std::string> checksums_;  ///< By key(), as they were before this run.
  std::optional<OutputFile> list_;
};

std::vector<fs::path> frame_labels_in(const fs::path& folder) {
  std::vector<fs::path> files;
  std::error_code absent;
  for (const fs::path& file : fs::directory_iterator(folder, absent)) {
    const std::string stem = file.stem().string();
    const bool numbered = stem.starts_with("frame_") && stem.find_first_not_of("0123456789", 6) == std::string::npos;
    if (numbered && file.extension() == ".txt") files.push_back(file);
  }
  return files;
}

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
      const fs::path& path = paths_[input.position];
      if (input.kind == frames::Kind::photo) {
        ledger_.check(path);
        photo_labels_.insert(path);
      } else {
        for (const fs::path& file : frame_labels_in(path)) ledger_.check(file);
        if (input.kind == frames::Kind::video) video_folders_.insert(path);
      }
    }
  }

  void start(const DetectorInfo& info) override {
    has_visibility_ = info.outputs.find("keypoints").value_or(RoleTensor()).point_size != 2;
    for (std::string name : info.names) {
      std::ranges::replace_if(name, [](char letter) { return letter == '\n' || letter == '\r'; }, ' ');
      names_ += name + '\n';
    }
    std::error_code absent;
    const std::string earlier = fs::is_regular_file(classes_, absent) ? read_file(classes_) : "";
    if (earlier == names_) names_.clear();
    if (names_.empty()) return;
    ledger_.check(classes_);
    if (!names_.starts_with(earlier)) find_outdated_labels();
  }

  void add(FrameDetections& result) override {
    // The run may end before it reaches them.
    for (const fs::path& file : std::exchange(outdated_, {})) ledger_.remove(file);
    if (!names_.empty()) ledger_.write(classes_, std::exchange(names_, {}));
    std::string labels;
    for (const Detection& detection : result.detections)
      labels += label_of(detection, {result.frame.view()}, has_visibility_);
    if (result.frame.video && begun_.insert(result.frame.input).second) make_room(result.frame);
    fs::path path = paths_[result.frame.input];
    if (result.frame.video) path /= fmt::format("frame_{:06}.txt", result.frame.video->number);
    ledger_.write(path, labels);
  }

 private:
  /// New class names would give their numbers another meaning, so each must be one that this run replaces.
  void find_outdated_labels() {
    for (const fs::path& file :
         fs::recursive_directory_iterator(classes_.parent_path(), fs::directory_options::skip_permission_denied)) {
      if (file == classes_ || !ledger_.lists(file) || fs::is_empty(file)) continue;
      if (!photo_labels_.contains(file) && !video_folders_.contains(file.parent_path()))
        fail("{} is labelled with the classes of another model: choose another folder for these labels", file.string());
      outdated_.push_back(file);
    }
  }

  /// A folder holds the labels of one video. Those of a live source cannot be made again, so they stay.
  void make_room(const Frame& first) {
    fs::path& folder = paths_[first.input];
    if (first.video->live) {
      fs::path unused = folder;
      for (int copy = 2; !frame_labels_in(unused).empty() || (copy > 2 && std::ranges::count(paths_, unused) != 0);
           ++copy) {
        unused = fmt::format("{}-{}", folder.string(), copy);
      }
      folder = unused;
    }
    for (const fs::path& file : frame_labels_in(folder)) {
      if (!photo_labels_.contains(file)) ledger_.remove(file);
    }
  }

  fs::path classes_;
  Ledger ledger_;
  std::vector<fs::path> paths_;
  std::set<fs::path> photo_labels_;
  std::set<fs::path> video_folders_;
  std::vector<fs::path> outdated_;
  std::set<std::size_t> begun_;  ///< The videos that have had a frame.
  std::string names_;            ///< Until they are written.
  bool has_visibility_ = true;
};

}  // namespace

std::unique_ptr<Report> yolo(const fs::path& folder, const Inputs& inputs) {
  return std::make_unique<YoloReport>(folder, inputs);
}

}  // namespace opgraft::reports
