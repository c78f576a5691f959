#include "vision/layouts/read_rows.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

#include "base/fail.hpp"
#include "opgraft/limits.hpp"
#include "vision/layouts/extras.hpp"

namespace opgraft::conversion {
namespace {

/// Detect's order: the box, then objectness and the classes, or a score and a class.
std::vector<Columns> in_reading_order(const Binding& binding, const std::array<Columns, 4>& box) {
  std::vector<Columns> order(box.begin(), box.end());
  for (const char* role : {"objectness", "classes", "logits", "softmax", "score", "class"}) {
    if (const Columns* columns = binding.find(role)) order.push_back(*columns);
  }
  return order;
}

/// Picks columns out of the outputs, as floats [B,N,columns], or [N,columns] where the rows are flat.
class Picker {
 public:
  Picker(Export& original, const Binding& binding)
      : graph(original.model()), axis(binding.is_flat ? 1 : 2), binding_(binding), tables_(binding.outputs.size()) {}

  std::string pick(const Columns& columns) {
    const std::string& all = table(columns.output);
    const bool is_whole = columns.count == binding_.outputs[columns.output].columns;
    return is_whole ? all : graph.slice(all, axis, columns.first, columns.first + columns.count);
  }

  std::string pick_activated(const Columns& columns) {
    if (columns.role == "logits") return graph.add("Sigmoid", {pick(columns)});
    if (columns.role != "softmax") return pick(columns);
    Strings rivals{pick(columns)};
    if (const Columns* background = binding_.find("background")) rivals.push_back(pick(*background));
    return graph.slice(graph.add("Softmax", {graph.concat(rivals, axis)}, {{"axis", axis}}), axis, 0, columns.count);
  }

  TailBuilder graph;
  const std::int64_t axis;

 private:
  const std::string& table(std::size_t position) {
    std::string& table = tables_[position];
    if (!table.empty()) return table;
    const auto& [tensor, columns_first, columns] = binding_.outputs[position];
    table = tensor.type == DataType::float32 ? tensor.name : graph.cast(tensor.name, DataType::float32);
    if (columns_first) table = graph.transpose(table, {0, 2, 1});
    if (tensor.dims.size() == 4) table = graph.reshape(table, {0, 0, columns});
    if (std::ssize(tensor.dims) == axis) table = graph.unsqueeze(table, axis);
    return table;
  }

  const Binding& binding_;
  Strings tables_;
};

std::string assemble(Picker& picker, const std::vector<Columns>& order) {
  std::vector<Columns> runs;
  for (const Columns& columns : order) {
    const bool continues = !runs.empty() && runs.back().output == columns.output && !is_wide_role(columns.role) &&
                           runs.back().first + runs.back().count == columns.first;
    if (continues) {
      runs.back().count += columns.count;
    } else {
      runs.push_back(columns);
    }
  }
  Strings parts;
  for (const Columns& run : runs) parts.push_back(picker.pick_activated(run));
  return picker.graph.concat(parts, picker.axis);
}

std::string with_far_corner(Picker& picker, const std::string& rows) {
  const auto columns = [&](std::int64_t from, std::int64_t to) {
    return picker.graph.slice(rows, picker.axis, from, to);
  };
  const std::string corner = columns(0, 2);
  return picker.graph.concat({corner, picker.graph.add("Add", {corner, columns(2, 4)}), columns(4, INT32_MAX)},
                             picker.axis);
}

/// For a list that does not say whose its rows are.
void keep_to_one_image(Export& original) {
  if (original.batch() > 1 || original.options().batch.value_or(1) != 1) {
    original.refuse("its rows do not say which image they belong to, so it needs a batch of 1");
  }
  std::ranges::find(original.model().graph.inputs, original.input(), &ValueInfo::name)->shape->front() = 1;
}

/// The rows after an NMS are as many as it keeps, and Detect's are as many as it is told.
std::string pad_rows(Picker& picker, const Binding& binding, const std::string& rows, int count) {
  TailBuilder& graph = picker.graph;
  if (!binding.is_flat) {
    // ONNX's NMS lists class after class, so the first rows are not the best.
    const std::string padded = graph.add("Pad", {rows, graph.ints({0, 0, 0, 0, count, 0})});
    const std::string order = graph.unique_name("order");
    graph.add(Node("TopK", {graph.slice(padded, 2, 4, 5), graph.ints({count})}, {graph.unique_name("best"), order},
                   {{"axis", std::int64_t{1}}}));
    return graph.add("GatherElements", {padded, graph.add("Tile", {order, graph.ints({1, 1, 6})})},
                     {{"axis", std::int64_t{1}}});
  }
  if (const Columns* image = binding.find("image")) return rows_per_image(graph, picker.pick(*image), rows, count);
  const std::string scores = graph.slice(rows, 1, 4, 5);
  return rows_per_image(graph, graph.add("Sub", {scores, scores}), rows, count);
}

bool is_padded(const Export& original, const Binding& binding, const std::array<Columns, 4>& box) {
  return !is_read_in_place(binding, box) &&
         (binding.is_flat || (binding.classes() == nullptr && original.has_node("NonMaxSuppression")));
}

Ints with_x_first(std::int64_t columns, int point_size) {
  Ints order(columns);
  std::iota(order.begin(), order.end(), 0);
  for (std::int64_t first = 0; first + 1 < columns; first += point_size) std::swap(order[first], order[first + 1]);
  return order;
}

}  // namespace

bool is_read_in_place(const Binding& binding, const std::array<Columns, 4>& box) {
  const BoundOutput& output = binding.outputs.front();
  if (binding.is_flat || binding.rows == 0 || (output.columns_first && binding.classes() == nullptr)) return false;
  if (binding.has_corner_and_size()) return false;
  std::int64_t next = 0;
  return std::ranges::all_of(in_reading_order(binding, box), [&](const Columns& columns) {
    const bool follows = columns.output == 0 && columns.first == std::exchange(next, next + columns.count);
    return follows && columns.role != "logits" && columns.role != "softmax";
  });
}

RowLayout row_layout(const Binding& binding) {
  return {.count = binding.rows,
          .channels_first = binding.outputs.front().columns_first,
          .objectness = binding.find("objectness") != nullptr,
          .corners = binding.find("x1") != nullptr,
          .labelled = binding.classes() == nullptr};
}

Decoding read_decoded_rows(Export& original, const Binding& binding, const BoxForm& form, std::int64_t classes) {
  constexpr int usual_rows = 1000;
  const std::array<Columns, 4> box = form.x_first(binding.box());
  Decoding decoding{.coding = std::string(Decoding::decoded),
                    .classes = static_cast<int>(std::min(classes, limits::detector_classes + 1)),
                    .rows = row_layout(binding),
                    // A DETR ranks pairs of a box and a class.
                    .multi_label = binding.find("logits") != nullptr};
  decoding.rows.corners = form.corners;
  decoding.rows.normalized = form.space == Space::fractions;

  if (binding.is_flat && binding.find("image") == nullptr) keep_to_one_image(original);
  std::string rows = binding.outputs.front().tensor.name;
  if (!is_read_in_place(binding, box)) {
    Picker picker(original, binding);
    rows = assemble(picker, in_reading_order(binding, box));
    if (binding.has_corner_and_size()) rows = with_far_corner(picker, rows);
    decoding.rows.channels_first = false;
    if (is_padded(original, binding, box)) {
      const int count = std::max(usual_rows, original.options().max_detections.value_or(0));
      rows = pad_rows(picker, binding, rows, count);
      decoding.rows.count = count;
    }
  }
  decoding.heads.emplace_back().tensors = {rows};
  return decoding;
}

Decoding read_raw_rows(Export& original, const Binding& binding, const Coding& coding, std::vector<Head> grids,
                       std::int64_t classes) {
  const std::int64_t per_cell = binding.rows / count_cells(grids);
  Decoding decoding{.coding = std::string(coding.name),
                    .heads = std::move(grids),
                    .classes = static_cast<int>(std::min(classes, limits::detector_classes + 1)),
                    .activated = true};
  const std::int64_t record = decoding.record_size();
  Picker picker(original, binding);
  TailBuilder& graph = picker.graph;
  const std::string records = picker.pick({.count = record});
  for (std::int64_t first = 0; Head& head : decoding.heads) {
    head.anchors.resize(coding.has_anchors ? 2 * per_cell : 0);
    head.scale_xy = coding.scale_xy;
    const std::string rows = graph.slice(records, 1, first, first + head.boxes());
    const std::string planes = graph.transpose(graph.reshape(rows, {0, per_cell, -1, record}), {0, 1, 3, 2});
    head.tensors = {graph.reshape(planes, {0, per_cell * record, head.height, head.width})};
    first += head.boxes();
  }
  return decoding;
}

std::vector<Carried> read_extras(Export& original, const Binding& binding, const BoxForm& form,
                                 const PointForm& points) {
  std::vector<Carried> carried;
  for (const Columns& columns : binding.extras()) {
    if (is_padded(original, binding, form.x_first(binding.box()))) {
      original.refuse(
          fmt::format("its {} can be read only from rows of a fixed number that begin with x, y, the rest of the box, "
                      "a score and a class; export it without NMS",
                      columns.role));
    }
    if (form.swapped && columns.role == "angle")
      original.refuse("its boxes have y before x, so it is unclear which way its angles turn; export it with x first");
    Picker picker(original, binding);
    std::string picked = picker.pick(columns);
    if (columns.role == "keypoints" && points.swapped)
      picked = picker.graph.gather(picked, picker.axis, with_x_first(columns.count, stated_point_size(original)));
    // A whole output gives up its name, which the converted model may need.
    carried.push_back({.role = columns.role,
                       .tensors = {picker.graph.add("Identity", {picked})},
                       .space = columns.role == "keypoints" ? points.space : form.space,
                       .count = static_cast<int>(columns.count),
                       .point_size = columns.role == "keypoints" ? stated_point_size(original) : 0});
  }
  return carried;
}

}  // namespace opgraft::conversion
