// Exports that stop at their anchor-based heads: [B,A,H,W,5+C] or [B,A*(5+C),H,W].
#include <algorithm>

#include "base/fail.hpp"
#include "vision/convert/tail_builder.hpp"
#include "vision/layouts/exports.hpp"

namespace opgraft::conversion {
namespace {

constexpr std::int64_t usual_anchors = 3;

/// Whether all outputs are grids over the image that differ only in their size.
bool are_heads(const Export& original, const std::vector<TensorInfo>& outputs) {
  return !outputs.empty() && std::ranges::all_of(outputs, [&](const TensorInfo& output) {
    const Dims& dims = output.dims;
    const Dims& first = outputs.front().dims;
    if ((dims.size() != 4 && dims.size() != 5) || dims.size() != first.size() || std::ranges::min(dims) < 1)
      return false;
    return dims[1] == first[1] && (dims.size() == 4 || dims[4] == first[4]) && original.height() % dims[2] == 0 &&
           original.width() % dims[3] == 0;
  });
}

bool is_activated(const GraphIndex& index, const std::string& output) {
  const Node* node = producer_behind(
      index, output, {"Transpose", "Reshape", "Cast", "Identity", "QuantizeLinear", "DequantizeLinear"});
  return node != nullptr && node->is("Sigmoid");
}

/// The [B,A*(5+C),H,W] tensor that an output of rank 5 only rearranges; empty if there is none.
std::string rearranged_from(Export& original, const TensorInfo& output) {
  const Node* transpose = original.index().producer(output.name);
  if (transpose == nullptr || !transpose->is("Transpose") || transpose->get<Ints>("perm") != Ints{0, 1, 3, 4, 2})
    return {};
  const Node* reshape = original.index().producer(transpose->input(0));
  if (reshape == nullptr || !reshape->is("Reshape")) return {};
  const Dims& dims = output.dims;
  return original.dims(reshape->input(0)) == Dims{dims[0], dims[1] * dims[4], dims[2], dims[3]} ? reshape->input(0)
                                                                                                : "";
}

}  // namespace

void assign_anchors(Export& original, const Family& family, Decoding& decoding) {
  const bool given = !original.options().anchors.empty();
  const Floats& anchors = given ? original.options().anchors : family.anchors;
  const std::size_t per_head = decoding.heads.front().anchors.size();
  if (anchors.size() != per_head * decoding.heads.size()) {
    original.refuse(fmt::format("its {} heads of {} anchors need {} numbers in --anchors, not {}",
                                decoding.heads.size(), per_head / 2, per_head * decoding.heads.size(),
                                original.options().anchors.size()));
  }
  for (auto next = anchors.begin(); Head& head : decoding.heads) {
    head.anchors.assign(next, next + std::ssize(head.anchors));
    next += std::ssize(head.anchors);
  }
  if (!given && original.given_family() == nullptr) {
    warn("the model does not hold its anchors, so YOLOv5's defaults are used; --anchors gives others");
  }
}

Network read_raw_heads(Export& original) {
  std::vector<TensorInfo> outputs = original.measure(original.outputs());
  const Family* given = original.given_family();
  const std::int64_t given_pairs = std::ssize(original.options().anchors) / 2;
  if (!are_heads(original, outputs)) original.refuse("it is no detector of a family that opgraft knows");

  const Dims first = outputs.front().dims;
  const std::int64_t heads = std::ssize(outputs);
  const std::int64_t anchors = first.size() == 5      ? first[1]
                               : given_pairs >= heads ? given_pairs / heads
                                                      : usual_anchors;
  const std::int64_t record = first.size() == 5 ? first[4] : first[1] / anchors;
  if (record < 6 || (first.size() == 4 && first[1] % anchors != 0)) {
    original.refuse(
        fmt::format("that is not {} anchors of a box, objectness and classes, so it is no detector of a family "
                    "that opgraft knows; if it has raw YOLO heads, give --family and --anchors",
                    anchors));
  }
  if (given == nullptr && (given_pairs == 0 || heads == 1)) {
    original.refuse(
        "these look like raw heads of YOLOv5 or v7, whose anchors are not in the file; give --anchors, or "
        "--family yolov5, yolov7 or yolov7-tiny for the published ones");
  }
  const bool darknet = given != nullptr && given->kind == Kind::darknet;
  const Family& family = original.family(darknet ? Kind::darknet : Kind::yolov5);

  Decoding decoding;
  decoding.coding = darknet ? Coding::anchor_exp : Coding::anchor_square;
  decoding.classes = static_cast<int>(record - 5);
  decoding.activated = is_activated(original.index(), outputs.front().name);
  std::ranges::stable_sort(outputs, std::greater(), [](const TensorInfo& output) { return output.dims[2]; });
  for (const TensorInfo& output : outputs) {
    Head& head = decoding.heads.emplace_back(original.head({output.name}, output.dims[2], output.dims[3]));
    head.anchors.resize(2 * anchors);
    head.scale_xy = darknet ? 1 : 2;
    if (first.size() == 5) head.tensors = {rearranged_from(original, output)};
  }
  assign_anchors(original, family, decoding);

  for (std::size_t level = 0; level < outputs.size(); ++level) {
    Head& head = decoding.heads[level];
    if (!head.tensors.front().empty()) continue;
    TailBuilder graph(original.model());
    const std::string planes = graph.transpose(outputs[level].name, {0, 1, 4, 2, 3});
    head.tensors = {graph.reshape(planes, {0, anchors * record, head.height, head.width})};
  }
  return original.cut(std::move(decoding), family);
}

}  // namespace opgraft::conversion
