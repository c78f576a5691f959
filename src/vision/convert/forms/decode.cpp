// Writes one decode for the rows of all heads together: TensorRT compiles each distinct pointwise expression.
#include <algorithm>

#include "vision/codings/coding.hpp"
#include "vision/convert/forms/forms.hpp"

namespace opgraft::conversion {
namespace {

BoxWriter gather_records(TailBuilder& graph, const Network& network) {
  const Decoding& decoding = network.decoding;
  const GraphIndex index(network.model.graph);
  const auto as_float = [&](const std::string& tensor) {
    return index.info(tensor).type == DataType::float32 ? tensor : graph.cast(tensor, DataType::float32);
  };
  if (decoding.is_rows()) {
    const std::string rows = as_float(decoding.heads.front().tensors.front());
    return {graph, decoding, decoding.rows.channels_first ? graph.transpose(rows, {0, 2, 1}) : rows,
            decoding.rows.count};
  }

  Strings heads;
  std::int64_t count = 0;
  for (const Head& head : decoding.heads) {
    Strings parts;
    for (const std::string& tensor : head.tensors) parts.push_back(as_float(tensor));
    // An anchor's record may go on with what another task reads.
    const Dims dims = index.info(head.tensors.front()).dims();
    const std::int64_t record =
        std::max<std::int64_t>(decoding.record_size(), dims.size() == 4 ? dims[1] / head.boxes_per_cell() : 0);
    const Ints by_anchor{0, head.boxes_per_cell(), record, std::int64_t{head.width} * head.height};
    const std::string cells = graph.transpose(graph.reshape(graph.concat(parts, 1), by_anchor), {0, 1, 3, 2});
    heads.push_back(graph.reshape(cells, {0, head.boxes(), record}));
    count += head.boxes();
  }
  const RowGeometry geometry = row_geometry(decoding);
  return {graph,
          decoding,
          graph.concat(heads, 1),
          count,
          graph.floats({count, 2}, geometry.offset),
          graph.floats({count, 2}, geometry.gain)};
}

std::string row_boxes(const BoxWriter& with, const Preprocessing& input) {
  const RowLayout& rows = with.decoding.rows;
  std::string boxes = rows.corners ? with.columns(0, 4) : with.corners(with.columns(0, 2), with.columns(2, 2));
  if (!rows.normalized) return boxes;
  const auto width = static_cast<float>(input.width);
  const auto height = static_cast<float>(input.height);
  return with.times(boxes, with.graph.floats({4}, {width, height, width, height}));
}

std::string class_scores(const BoxWriter& with) {
  const Decoding& decoding = with.decoding;
  const int first = decoding.record_size() - decoding.classes;
  std::string classes = with.columns(first, decoding.classes);
  if (decoding.class_activation == Activation::sigmoid) classes = with.sigmoid(classes);
  if (decoding.class_activation == Activation::softmax && !decoding.activated && !decoding.is_rows()) {
    classes = with.graph.add("Softmax", {classes}, {{"axis", std::int64_t{2}}});
  }
  return decoding.has_objectness() ? with.times(classes, with.sigmoid(with.columns(first - 1, 1))) : classes;
}

std::string labelled_scores(const BoxWriter& with) {
  TailBuilder& graph = with.graph;
  const std::string is_label = graph.add("Equal", {with.columns(5, 1), graph.counting(with.decoding.classes)});
  return graph.add("Where", {is_label, with.columns(4, 1), graph.scalar(0)});
}

}  // namespace

Decoded append_decode(TailBuilder& graph, const Network& network) {
  const Decoding& decoding = network.decoding;
  const BoxWriter with = gather_records(graph, network);
  if (!decoding.is_rows()) return {decoding.formula().write(with), class_scores(with), with.count};
  return {row_boxes(with, network.info.preprocessing),
          decoding.rows.labelled ? labelled_scores(with) : class_scores(with), with.count};
}

}  // namespace opgraft::conversion
