#include "vision/layouts/exports.hpp"

#include <algorithm>

#include "base/fail.hpp"
#include "base/text.hpp"
#include "opgraft/limits.hpp"
#include "vision/layouts/heads.hpp"

namespace opgraft::conversion {
namespace {

void check_task(const Export& original) {
  const std::string task = original.metadata("task");
  if (task.empty() || task == "detect") return;
  if (task != "segment" && task != "pose" && task != "obb") {
    fail("the model is no detector: its metadata gives its task as '{}'", printable(task));
  }
  if (original.given_family() != nullptr) return;
  fail("the model's metadata gives its task as '{}', so it predicts more than boxes: --family {} keeps the boxes alone",
       task, original.metadata("end2end") == "True" ? "yolo26" : "yolov8");
}

/// The output with the predictions. YOLOv9 puts those of its auxiliary branch first; old YOLOv5 adds its raw heads.
std::string main_output(Export& original, const std::vector<TensorInfo>& outputs) {
  const auto first = std::ranges::find(outputs, 3U, [](const TensorInfo& output) { return output.dims.size(); });
  if (first == outputs.end()) return {};
  std::string chosen = first->name;
  for (const TensorInfo& other : outputs) {
    if (other.dims == first->dims) {
      chosen = other.name;
    } else if ((other.dims.size() != 5 || other.dims[4] != first->dims[2]) && original.given_family() == nullptr) {
      original.refuse(fmt::format(
          "'{}' is more than a detector gives, perhaps masks; --family with --names reads the boxes in '{}' alone",
          printable(other.name), printable(first->name)));
    }
  }
  return chosen;
}

Network recognise(Export& original) {
  check_task(original);
  if (auto detr = read_detr(original)) return std::move(*detr);

  const bool has_nms = original.find_node("NonMaxSuppression") != nullptr;
  if (has_nms && original.outputs().size() == 1) {
    const Dims dims = original.dims(original.outputs().front());
    if (dims.size() == 2 && dims[1] == 7) return read_flat_rows(original);
  }
  const std::string output = main_output(original, original.measure(original.outputs()));
  if (output.empty() && has_nms) original.refuse("it has its own NMS, with outputs in no layout that opgraft knows");
  if (output.empty()) return read_raw_heads(original);
  if (const Dims dims = original.dims(output);
      std::ranges::min(dims) < 1 || std::ranges::max(dims) > limits::detector_boxes) {
    original.refuse(fmt::format("a detector has 1 to {} boxes", limits::detector_boxes));
  }

  const Tail tail = find_tail(original, output);
  const Family* given = original.given_family();
  const bool is_final =
      has_nms || tail.has_top_k || is_called_detr(original) || (given != nullptr && given->kind == Kind::end_to_end);
  return is_final ? read_final_rows(original, tail) : read_dense(original, tail);
}

}  // namespace

Network read_export(Export& original) {
  Network network = recognise(original);
  if (original.options().on_note) original.options().on_note(describe(network));
  return network;
}

std::string describe(const Network& network) {
  const Decoding& decoding = network.decoding;
  const Preprocessing& input = network.info.preprocessing;
  const std::string source = decoding.coding == Coding::rows ? "its decoded output"
                             : decoding.heads.size() == 1    ? "its head"
                                                             : fmt::format("its {} heads", decoding.heads.size());
  return fmt::format("{}, {}x{}, {} {}: reading {}{}", network.info.family, input.width, input.height, decoding.classes,
                     decoding.classes == 1 ? "class" : "classes", source, decoding.needs_nms ? "" : ", without NMS");
}

Decoding decoded_rows(const std::string& tensor, const RowLayout& layout, std::int64_t classes) {
  Decoding decoding;
  decoding.coding = Coding::rows;
  decoding.heads.emplace_back().tensors = {tensor};
  decoding.classes = static_cast<int>(std::min(classes, limits::detector_classes + 1));
  decoding.rows = layout;
  return decoding;
}

}  // namespace opgraft::conversion
