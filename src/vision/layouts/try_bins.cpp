// Rows of scores and undecoded bins, as NanoDet exports them. Its heads only pass a sigmoid, which shows where the
// scores end.
#include <algorithm>
#include <bit>
#include <cmath>

#include "vision/layouts/inquiry.hpp"

namespace opgraft::conversion {
namespace {

/// For each column, what the rows of the first image hold.
using Table = std::vector<Floats>;

Table columns_of_heads(const Tail& tail, const Tensors& sample) {
  Table columns;
  for (const Head& head : tail.heads) {
    const std::int64_t cells = std::int64_t{head.width} * head.height;
    std::size_t column = 0;
    for (const std::string& tensor : head.tensors) {
      const Floats values = sample.at(tensor).to_vector<float>();
      for (std::int64_t channel = 0; channel < sample.at(tensor).dims()[1]; ++channel, ++column) {
        if (column == columns.size()) columns.emplace_back();
        const auto plane = values.begin() + (channel * cells);
        columns[column].insert(columns[column].end(), plane, plane + cells);
      }
    }
  }
  return columns;
}

/// How many columns are the heads' sigmoids, if all later ones are the heads' own values; otherwise 0.
std::int64_t count_scores(const Table& heads, const Floats& rows) {
  constexpr float rounding = 2e-3F;
  const auto holds = [&](std::size_t column, float (*of)(float)) {
    for (std::size_t row = 0; row < heads[column].size(); ++row) {
      if (!(std::abs(rows[(row * heads.size()) + column] - of(heads[column][row])) <= rounding)) return false;
    }
    return true;
  };
  std::size_t scores = 0;
  while (scores < heads.size() && holds(scores, sigmoid_of)) ++scores;
  for (std::size_t column = scores; column < heads.size(); ++column) {
    if (!holds(column, [](float value) { return value; })) return 0;
  }
  return static_cast<std::int64_t>(scores);
}

/// A grid is rounded up, so its stride need not divide the input. False if no power of two gives the grid.
bool set_strides(const Export& original, std::vector<Head>& heads) {
  return std::ranges::all_of(heads, [&](Head& head) {
    const auto stride = static_cast<int>(std::bit_ceil(static_cast<unsigned>(std::max(head.stride_x, head.stride_y))));
    head.stride_x = head.stride_y = static_cast<float>(stride);
    return (original.width() + stride - 1) / stride == head.width &&
           (original.height() + stride - 1) / stride == head.height;
  });
}

Network read_bins(Export& original, const Family& family, const TensorInfo& output, const Decoding& binned) {
  TailBuilder graph(original.model());
  const std::int64_t count = output.dims[1];
  const std::string rows = output.type == DataType::float32 ? output.name : graph.cast(output.name, DataType::float32);
  RowGeometry geometry = row_geometry(binned);
  for (std::size_t i = 0; i < geometry.offset.size(); ++i) {
    geometry.offset[i] += (family.cell_origin - binned.formula().origin) * geometry.gain[i];
  }
  const std::string boxes =
      binned.formula().write({graph, binned, graph.slice(rows, 2, binned.classes, output.dims[2]), count,
                              graph.floats({count, 2}, geometry.offset), graph.floats({count, 2}, geometry.gain)});
  Decoding decoded{
      .coding = std::string(Decoding::decoded), .classes = binned.classes, .rows = {.count = count, .corners = true}};
  decoded.heads.emplace_back().tensors = {graph.concat({boxes, graph.slice(rows, 2, 0, binned.classes)}, 2)};
  return original.cut(std::move(decoded), family);
}

}  // namespace

void try_bins(Inquiry& inquiry, const Layout& layout) {
  Export& original = inquiry.original;
  if (inquiry.outputs.size() != 1 || inquiry.outputs.front().dims.size() != 3) return;
  const TensorInfo& output = inquiry.outputs.front();
  const Tail& tail = inquiry.tail({output.name});
  const bool decodes = std::ranges::any_of(Strings{"Add", "Mul", "Exp", "Softmax"}, std::bind_front(&Tail::has, &tail));
  if (tail.channels.empty() || !tail.obstacle.empty() || decodes || count_cells(tail.heads) != output.dims[1]) return;

  Decoding binned{.coding = "distances", .heads = tail.heads};
  Strings tensors = binned.tensors();
  tensors.push_back(output.name);
  const Tensors& sample = original.sample(tensors);
  const Table heads = columns_of_heads(tail, sample);
  if (std::ssize(heads) != output.dims[2]) return;
  const std::int64_t classes = count_scores(heads, sample.at(output.name).to_vector<float>());
  const std::int64_t sides = output.dims[2] - classes;
  if (classes == 0 || sides < 8 || sides % 4 != 0 || !set_strides(original, binned.heads)) return;
  binned.classes = static_cast<int>(classes);
  binned.bins = static_cast<int>(sides / 4);

  // The graph does not show where a cell measures from. Only NanoDet-Plus has a fourth grid.
  const int support = layout.family == "nanodet-plus" && binned.heads.size() == 4 ? 1 : 0;
  inquiry.readings.push_back({&layout, Evidence::proof, support, [&inquiry, &layout, &output, binned] {
                                return read_bins(inquiry.original, inquiry.family(layout), output, binned);
                              }});
}

}  // namespace opgraft::conversion
