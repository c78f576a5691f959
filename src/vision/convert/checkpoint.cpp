#include "vision/convert/checkpoint.hpp"

#include <algorithm>
#include <array>
#include <cctype>

#include "base/fail.hpp"
#include "base/files.hpp"

namespace opgraft::conversion {
namespace {

struct Exporter {
  std::string_view marker;   ///< A module or class that the pickle names.
  std::string_view command;  ///< With {} for the file.
  std::string_view where;
};

// The first match wins: v7 and v9 share v5's module names.
constexpr std::array<Exporter, 5> exporters{{
    {"ultralytics.nn", "yolo export model={} format=onnx", "with the ultralytics package"},
    {"yolov6.", "python deploy/ONNX/export_onnx.py --weights {}", "in the YOLOv6 repository"},
    {"ELAN4", "python export.py --weights {} --include onnx", "in the YOLOv9 repository"},
    {"models.common\nMP\n", "python export.py --weights {} --grid", "in the YOLOv7 repository"},
    {"models.yolo", "python export.py --weights {} --include onnx", "in the YOLOv5 repository"},
}};

std::string for_shell(const std::string& word) {
  const auto is_plain = [](unsigned char c) {
    return std::isalnum(c) != 0 || c == '/' || c == '.' || c == '_' || c == '-';
  };
  if (std::ranges::all_of(word, is_plain)) return word;
  std::string quoted = "'";
  for (const char c : word) quoted += c == '\'' ? std::string("'\\''") : std::string(1, c);
  return quoted + "'";
}

}  // namespace

void refuse_checkpoint(const std::filesystem::path& path) {
  // Loading a pickle runs code, so it is only searched. It comes first in the archive, uncompressed.
  std::string start(std::size_t{1} << 20, '\0');
  start.resize(std::fread(start.data(), 1, start.size(), open_for_reading(path).get()));
  for (const Exporter& exporter : exporters) {
    if (start.find(exporter.marker) == std::string::npos) continue;
    fail("{} is a PyTorch checkpoint: run `{}` {}, then convert the .onnx file", path.string(),
         fmt::format(fmt::runtime(exporter.command), for_shell(path.string())), exporter.where);
  }
  fail(
      "{} is a PyTorch checkpoint: export it to ONNX with the code that trained it (for Ultralytics, `yolo export "
      "model={} format=onnx`), then convert the .onnx file",
      path.string(), for_shell(path.string()));
}

}  // namespace opgraft::conversion
