#include "vision/reports/report.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <set>

#include "base/fail.hpp"
#include "base/files.hpp"
#include "base/text.hpp"
#include "media/image/drawings.hpp"
#include "vision/tasks/task.hpp"

namespace opgraft::detector {
namespace {

namespace fs = std::filesystem;

fs::path drawing_name(std::span<const fs::path> folders, const fs::path& image) {
  fs::path name = image.filename();
  for (const fs::path& folder : folders) {
    const fs::path below = image.lexically_relative(folder);
    if (!below.empty() && std::ranges::count(below, fs::path("..")) == 0) name = below;
  }
  const std::string extension = extension_of(name);
  if (extension != ".jpg" && extension != ".jpeg" && extension != ".png") name += ".png";
  return name;
}

}  // namespace

std::string to_table(const FileDetections& file) {
  std::string table = file.path.string() + '\n';
  if (file.detections.empty()) return table + "  nothing found\n";
  std::size_t width = 12;
  for (const Detection& detection : file.detections) width = std::max(width, printable(detection.name).size());
  table += fmt::format("  {:<{}}  score  {:>6} {:>6} {:>6} {:>6}\n", "class", width, "x1", "y1", "x2", "y2");
  for (const Detection& detection : file.detections) {
    const auto [x1, y1, x2, y2] = detection.box;
    table += fmt::format("  {:<{}}  {:5.3f}  {:6.0f} {:6.0f} {:6.0f} {:6.0f}\n", printable(detection.name), width,
                         detection.score, x1, y1, x2, y2);
  }
  return table;
}

std::string to_json(const FileDetections& file) {
  const std::vector<const tasks::Task*> all = tasks::all_tasks();
  Strings objects;
  for (const Detection& detection : file.detections) {
    Strings members;
    for (const tasks::Task* task : all) task->write_json(detection, members);
    objects.push_back(fmt::format("{{{}}}", fmt::join(members, ", ")));
  }
  return fmt::format(R"({{"image": {}, "detections": [{}]}})", tasks::json_string(file.path.string()),
                     fmt::join(objects, ", "));
}

/// In `--json photos/*` the shell may put a data set's annotations first, so other JSON data is no report.
OutputKind json_files() {
  return {"a JSON report of detections", [](const fs::path& file) {
            std::string start = read_start(file, 256);
            std::erase_if(start, [](unsigned char each) { return each <= ' ' || each > '~'; });
            if (start.starts_with(R"([{"image":)")) return true;
            const bool holds_data = start.starts_with(R"({")") || (start.starts_with('[') && start != "[]");
            return extension_of(file) == ".json" && !holds_data;
          }};
}

void leave_out_drawings(std::vector<fs::path>& images, std::span<const fs::path> arguments, const fs::path& folder) {
  std::error_code absent;
  const fs::path drawn = fs::canonical(folder, absent);
  const auto is_drawn = [&](const fs::path& path) {
    const fs::path real = fs::canonical(path, absent);
    return std::ranges::mismatch(drawn, real).in1 == drawn.end();
  };
  if (drawn.empty() || std::ranges::any_of(arguments, is_drawn)) return;
  std::erase_if(images, [&](const fs::path& path) { return is_drawn(path) && image::drawings().includes(path); });
}

std::vector<fs::path> drawing_paths(std::span<const fs::path> arguments, std::span<const fs::path> images,
                                    const fs::path& folder) {
  std::error_code absent;
  std::vector<fs::path> folders;
  std::ranges::copy_if(arguments, std::back_inserter(folders),
                       [&](const fs::path& path) { return fs::is_directory(path, absent); });
  std::set<std::string> originals;
  for (const fs::path& image : images) originals.insert(fs::canonical(image, absent));

  std::set<std::string> taken;
  std::vector<fs::path> paths;
  for (const fs::path& image : images) {
    const fs::path name = drawing_name(folders, image);
    fs::path path = folder / name;
    for (int number = 2; !taken.insert(path).second; ++number) {
      path.replace_filename(fmt::format("{}-{}{}", name.stem().string(), number, name.extension().string()));
    }
    if (fs::exists(path, absent) && originals.contains(fs::canonical(path, absent))) {
      fail("drawing into {} would overwrite the input {}; choose another folder", folder.string(), path.string());
    }
    check_output(path, image::drawings());
    paths.push_back(std::move(path));
  }
  return paths;
}

}  // namespace opgraft::detector
