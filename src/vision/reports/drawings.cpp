#include "media/image/drawings.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "base/fail.hpp"
#include "media/video/writer.hpp"
#include "vision/reports/output_names.hpp"

namespace opgraft::reports {
namespace {

namespace fs = std::filesystem;

fs::path drawing_name(fs::path name, frames::Kind kind) {
  if (kind != frames::Kind::photo) return name.replace_extension(".mp4");
  const std::string extension = extension_of(name);
  if (extension != ".jpg" && extension != ".jpeg" && extension != ".png") name += ".png";
  return name;
}

class DrawingsReport : public Report {
 public:
  /// Fails rather than replace anything but an earlier drawing.
  DrawingsReport(const fs::path& folder, const Inputs& inputs) : paths_(output_names(inputs, folder, drawing_name)) {
    std::error_code absent;
    std::set<std::string> originals;
    for (const frames::Input& input : inputs.listed) originals.insert(fs::canonical(input.address, absent));
    for (const frames::Input& input : inputs.listed) {
      fs::path& path = paths_[input.position];
      if (input.kind == frames::Kind::stream) path = free_name(path);
      if (fs::exists(path, absent) && originals.contains(fs::canonical(path, absent))) {
        fail("drawing into {} would overwrite the input {}; choose another folder", folder.string(), path.string());
      }
      check_output(path, input.kind == frames::Kind::photo ? image::drawings() : video::drawings());
      kinds_.push_back(input.kind);
    }
  }

  void add(FrameDetections& result) override {
    Frame& frame = result.frame;
    // Files come one after another, so an earlier one is complete.
    if (!videos_.contains(frame.input)) finish_videos(false);
    draw_detections(frame.to_host(), result.detections);
    if (!frame.video) return image::save_drawing(frame.image, paths_[frame.input]);
    videos_.try_emplace(frame.input, paths_[frame.input], frame).first->second.write(frame.image, frame.video->time);
  }

  void finish() override { finish_videos(true); }

 private:
  /// What a camera showed cannot be drawn again, so an earlier run's video is never replaced.
  fs::path free_name(const fs::path& wanted) const {
    fs::path path = wanted;
    std::error_code absent;
    for (int number = 2; fs::exists(path, absent) || (path != wanted && std::ranges::count(paths_, path) != 0);
         ++number) {
      path.replace_filename(fmt::format("{}-{}.mp4", wanted.stem().string(), number));
    }
    return path;
  }

  void finish_videos(bool streams_too) {
    for (auto video = videos_.begin(); video != videos_.end();) {
      const bool complete = streams_too || kinds_[video->first] != frames::Kind::stream;
      if (complete) video->second.finish();
      video = complete ? videos_.erase(video) : std::next(video);
    }
  }

  std::vector<fs::path> paths_;
  std::vector<frames::Kind> kinds_;
  std::map<std::size_t, video::Writer> videos_;
};

}  // namespace

std::unique_ptr<Report> drawings(const fs::path& folder, const Inputs& inputs) {
  return std::make_unique<DrawingsReport>(folder, inputs);
}

void leave_out_drawings(Inputs& inputs, const fs::path& folder) {
  std::error_code absent;
  const fs::path drawn = fs::canonical(folder, absent);
  const auto is_drawn = [&](const fs::path& path) {
    const fs::path real = fs::canonical(path, absent);
    return std::ranges::mismatch(drawn, real).in1 == drawn.end();
  };
  if (drawn.empty() || std::ranges::any_of(inputs.arguments, is_drawn)) return;
  std::erase_if(inputs.listed, [&](const frames::Input& input) {
    return is_drawn(input.address) && image::drawings().includes(input.address);
  });
  for (std::size_t position = 0; frames::Input& input : inputs.listed) input.position = position++;
}

}  // namespace opgraft::reports
