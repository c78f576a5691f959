// NVIDIA's NMS plugins serialize C structs as they lie in memory. The length tells the releases apart.
#include "graph/edits/nms_state.hpp"

#include <algorithm>
#include <array>
#include <cstring>

#include "base/fail.hpp"

namespace opgraft::graph {
namespace {

class SerializedPlugin {
 public:
  explicit SerializedPlugin(std::string_view bytes) : bytes_(bytes) {}

  std::size_t size() const { return bytes_.size(); }
  std::int64_t flag(std::size_t offset) const { return read<char>(offset) != 0 ? 1 : 0; }
  std::int64_t integer(std::size_t offset) const { return read<std::int32_t>(offset); }
  float real(std::size_t offset) const { return read<float>(offset); }

 private:
  template <class T>
  T read(std::size_t offset) const {
    T value;
    std::memcpy(&value, bytes_.substr(offset, sizeof value).data(), sizeof value);
    return value;
  }

  std::string_view bytes_;
};

[[noreturn]] void refuse_length(const std::string& plugin, const SerializedPlugin& state) {
  fail("no known release of {} serializes to {} bytes", plugin, state.size());
}

Node read_batched(const std::string& plugin, const SerializedPlugin& state) {
  // Releases appended clipBoxes, a precision, scoreBits and caffeSemantics, in that order.
  constexpr std::array<std::size_t, 5> lengths{44, 45, 49, 53, 54};
  if (std::ranges::count(lengths, state.size()) == 0) refuse_length(plugin, state);
  Node node(plugin, {}, {},
            {{"shareLocation", state.flag(0)},
             {"backgroundLabelId", state.integer(4)},
             {"numClasses", state.integer(8)},
             {"topK", state.integer(12)},
             {"keepTopK", state.integer(16)},
             {"scoreThreshold", state.real(20)},
             {"iouThreshold", state.real(24)},
             {"isNormalized", state.flag(28)}});
  if (state.size() > 44) node.set("clipBoxes", state.flag(44));
  if (state.size() > 53) node.set("caffeSemantics", state.flag(53));
  return node;
}

/// Offsets of the members that moved; 0 where a release lacks one.
struct EfficientLayout {
  std::size_t length, background, sigmoid, clip, coding, agnostic, onnx_indices;
};
constexpr std::array<EfficientLayout, 3> efficient_layouts{{
    {68, 16, 20, 0, 24, 0, 36},    // 8.0
    {72, 20, 24, 25, 28, 0, 40},   // 8.2 to 8.5
    {76, 20, 24, 25, 28, 32, 44},  // 8.6 and later
}};

Node read_efficient(const std::string& plugin, const SerializedPlugin& state) {
  const auto* layout = std::ranges::find(efficient_layouts, state.size(), &EfficientLayout::length);
  if (layout == efficient_layouts.end()) refuse_length(plugin, state);
  Node node("EfficientNMS_TRT", {}, {}, {{"iou_threshold", state.real(0)}, {"score_threshold", state.real(4)}});
  // One plugin class serves both names.
  if (state.flag(layout->onnx_indices) != 0) {
    node.op_type = "EfficientNMS_ONNX_TRT";
    node.set("max_output_boxes_per_class", state.integer(8));
    node.set("center_point_box", state.integer(layout->coding));
    return node;
  }
  if (state.integer(12) >= 0) fail("it limits the boxes of each class, as only the TensorFlow variants do");
  node.set("max_output_boxes", state.integer(8));
  node.set("background_class", state.integer(layout->background));
  node.set("score_activation", state.flag(layout->sigmoid));
  node.set("box_coding", state.integer(layout->coding));
  if (layout->agnostic != 0) node.set("class_agnostic", state.flag(layout->agnostic));
  if (layout->clip != 0 && state.flag(layout->clip) != 0) node.set("clip_boxes", 1);
  return node;
}

}  // namespace

std::optional<Node> read_nms_state(const std::string& plugin, std::string_view bytes) {
  if (plugin == "BatchedNMS_TRT" || plugin == "BatchedNMSDynamic_TRT")
    return read_batched(plugin, SerializedPlugin(bytes));
  if (plugin == "EfficientNMS_TRT" || plugin == "EfficientNMS_ONNX_TRT")
    return read_efficient(plugin, SerializedPlugin(bytes));
  return std::nullopt;
}

}  // namespace opgraft::graph
