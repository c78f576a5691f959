// Layouts whose outputs are grids: the export stops at its heads.
#include <algorithm>
#include <map>
#include <numeric>

#include "base/fail.hpp"
#include "vision/layouts/inquiry.hpp"

namespace opgraft::conversion {
namespace {

constexpr std::int64_t usual_anchors = 3;
constexpr std::int64_t usual_bins = 16;

/// The outputs of each grid, finest first. None unless every grid has the layout's, and all differ only in their size.
std::vector<std::vector<TensorInfo>> group_by_grid(const Inquiry& inquiry, const Layout& layout) {
  std::map<std::int64_t, std::vector<TensorInfo>, std::greater<>> by_height;
  for (const TensorInfo& output : inquiry.outputs) {
    const Dims& dims = output.dims;
    if (dims.size() != layout.outputs.front().axes.size() || std::ranges::min(dims) < 1 ||
        inquiry.original.height() % dims[2] != 0 || inquiry.original.width() % dims[3] != 0) {
      return {};
    }
    by_height[dims[2]].push_back(output);
  }
  std::vector<std::vector<TensorInfo>> grids;
  for (auto& [height, outputs] : by_height) {
    const auto is_alike = [&, &grid = outputs.front().dims](const TensorInfo& output, const TensorInfo& finest) {
      return output.dims[1] == finest.dims[1] && output.dims[3] == grid[3] &&
             (output.dims.size() == 4 || output.dims[4] == finest.dims[4]);
    };
    if (outputs.size() != layout.outputs.size()) return {};
    if (!std::ranges::equal(outputs, grids.empty() ? outputs : grids.front(), is_alike)) return {};
    grids.push_back(std::move(outputs));
  }
  return grids;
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

Network read_anchored(Inquiry& inquiry, const Layout& layout, const std::vector<TensorInfo>& outputs,
                      std::int64_t anchors, std::int64_t record) {
  Export& original = inquiry.original;
  const Family& family = inquiry.family(layout);
  const Coding& coding = coding_named(layout.coding);
  Decoding decoding{.coding = layout.coding,
                    .classes = static_cast<int>(record - (coding.has_objectness ? 5 : 4)),
                    .activated = is_activated(original.index(), outputs.front().name)};
  for (const TensorInfo& output : outputs) {
    Head& head = decoding.heads.emplace_back(original.head({output.name}, output.dims[2], output.dims[3]));
    head.anchors.resize(2 * anchors);
    head.scale_xy = coding.scale_xy;
    if (output.dims.size() == 5) head.tensors = {rearranged_from(original, output)};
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

/// Nothing in the graph tells the codings with anchors apart, or holds the anchors, so the user must.
void try_anchored(Inquiry& inquiry, const Layout& layout, const std::vector<TensorInfo>& outputs) {
  const std::int64_t heads = std::ssize(outputs);
  const std::int64_t given_pairs = std::ssize(inquiry.original.options().anchors) / 2;
  const Dims& first = outputs.front().dims;
  const std::int64_t anchors = first.size() == 5      ? first[1]
                               : given_pairs >= heads ? given_pairs / heads
                                                      : usual_anchors;
  const std::int64_t record = first.size() == 5 ? first[4] : first[1] / anchors;
  if (record <= (layout.has("objectness") ? 5 : 4) || (first.size() == 4 && first[1] % anchors != 0)) {
    inquiry.misses.push_back(
        {&layout, Step::grids,
         fmt::format("it lacks {} anchors of a box, objectness and classes, so it is no detector "
                     "of a family that opgraft knows{}",
                     anchors,
                     given_pairs > 0 ? "" : "; if it was trained with anchors, give --family and those as --anchors")});
    return;
  }
  // With anchors alone it is the first such layout in the table, as most such exports are.
  const bool is_usual =
      std::ranges::count(inquiry.readings, Evidence::values, &Reading::evidence) == 0 && given_pairs > 0 && heads > 1;
  if (!inquiry.is_vouched(layout) && !is_usual) {
    inquiry.misses.push_back({&layout, Step::identity,
                              "its anchors are not in the file; give --anchors for YOLOv5 or v7, with --family yolov3 "
                              "for Darknet, or --family yolov5, yolov7 or yolov7-tiny alone for the published ones"});
    return;
  }
  inquiry.readings.push_back({&layout, Evidence::values, 0, [&inquiry, &layout, outputs, anchors, record] {
                                return read_anchored(inquiry, layout, outputs, anchors, record);
                              }});
}

/// Where each of the layout's outputs is among a grid's, or nothing if that is in doubt. Names decide, and without
/// them a sigmoid shows which of two holds the scores.
std::optional<Ints> order_in_grid(Inquiry& inquiry, const Layout& layout,
                                  const std::vector<std::vector<TensorInfo>>& grids) {
  Ints order(layout.outputs.size());
  std::iota(order.begin(), order.end(), 0);
  bool is_named = false;
  for (std::size_t i = 0; i < order.size(); ++i) {
    const std::string& name = layout.outputs[i].name;
    if (name.empty()) continue;
    const auto place_in = [&](const auto& grid) {
      return std::ranges::find(grid, name, &TensorInfo::name) - grid.begin();
    };
    const auto grid = std::ranges::find_if(grids, [&](const auto& each) { return place_in(each) < std::ssize(each); });
    if (grid == grids.end()) return std::nullopt;
    std::swap(order[i], *std::ranges::find(order, place_in(*grid)));
    is_named = true;
  }
  if (is_named || layout.outputs.front().roles != Strings{"raw"}) return order;

  const std::vector<TensorInfo>& grid = grids.front();
  const auto is_scores = [&](const TensorInfo& output) { return is_activated(inquiry.original.index(), output.name); };
  const auto is_usual_box = [](const TensorInfo& output) {
    return output.dims[1] == 4 || output.dims[1] == 4 * usual_bins;
  };
  if (is_scores(grid[0])) {
    if (is_scores(grid[1]) || layout.has("objectness")) return std::nullopt;
    std::swap(order[0], order[1]);
  } else if (!is_scores(grid[1]) && !is_usual_box(grid[0]) && is_usual_box(grid[1])) {
    return std::nullopt;
  }
  return order;
}

/// The outputs only join convolutions and take the scores' sigmoids, so those convolutions are read.
void try_split(Inquiry& inquiry, const Layout& layout, const std::vector<std::vector<TensorInfo>>& grids) {
  const std::optional<Ints> order = order_in_grid(inquiry, layout, grids);
  if (!order) {
    inquiry.misses.push_back({&layout, Step::identity,
                              "it is not clear which output of a grid holds the boxes; --layout says so, with the "
                              "names of one grid's outputs"});
    return;
  }
  Strings tensors;
  for (const std::vector<TensorInfo>& grid : grids) {
    for (std::size_t i = 0; i < grid.size(); ++i) {
      if (layout.outputs[i].roles != Strings{"skip"}) tensors.push_back(grid[(*order)[i]].name);
    }
  }
  const Tail& tail = inquiry.tail(tensors);
  const Coding& coding = coding_named(layout.coding);
  const std::optional<Decoding> decoding = propose_decoding(tail, coding, 1);
  const bool only_joins = std::ranges::all_of(tail.op_types, [](const std::string& type) {
    return type == "Concat" || type == "Sigmoid" || type == "Identity" || type == "Cast";
  });
  if (!decoding || !only_joins || decoding->heads.size() != grids.size()) {
    inquiry.misses.push_back({&layout, Step::shapes, "its outputs are not just a convolution for each part of a box"});
    return;
  }
  // No decoding is there to prove. Other networks with such heads have other bins, or a single grid.
  if (!inquiry.is_vouched(layout) && (grids.size() == 1 || decoding->bins != (coding.has_bins ? usual_bins : 1))) {
    inquiry.misses.push_back(
        {&layout, Step::identity,
         fmt::format("nothing shows how its heads decode; if it is one, give --family {}", layout.family)});
    return;
  }
  inquiry.readings.push_back({&layout, Evidence::heads, 0, [&inquiry, &layout, heads = *decoding] {
                                return inquiry.original.cut(heads, inquiry.family(layout));
                              }});
}

}  // namespace

void try_heads(Inquiry& inquiry, const Layout& layout) {
  const std::vector<std::vector<TensorInfo>> grids = group_by_grid(inquiry, layout);
  if (grids.empty()) return;
  if (!coding_named(layout.coding).has_anchors) return try_split(inquiry, layout, grids);
  std::vector<TensorInfo> outputs;
  for (const std::vector<TensorInfo>& grid : grids) outputs.push_back(grid.front());
  try_anchored(inquiry, layout, outputs);
}

}  // namespace opgraft::conversion
