#include "vision/convert/forms/forms.hpp"

namespace opgraft::conversion {
namespace {

/// Writes one decode for the rows of all heads together: TensorRT compiles each distinct pointwise expression.
class Decoder {
 public:
  Decoder(TailBuilder& graph, const Network& network)
      : graph_(graph), network_(network), decoding_(network.decoding), index_(network.model.graph) {}

  Decoded run() {
    if (decoding_.coding == Coding::rows) {
      const std::string rows = as_float(decoding_.heads.front().tensors.front());
      records_ = decoding_.rows.channels_first ? graph_.transpose(rows, {0, 2, 1}) : rows;
      count_ = decoding_.rows.count;
      return {row_boxes(), decoding_.rows.labelled ? labelled_scores() : scores(), count_};
    }
    gather_records();
    return {grid_boxes(), scores(), count_};
  }

 private:
  std::string as_float(const std::string& tensor) {
    return index_.info(tensor).type == DataType::float32 ? tensor : graph_.cast(tensor, DataType::float32);
  }

  void gather_records() {
    const std::int64_t record = decoding_.record_size();
    Strings heads;
    for (const Head& head : decoding_.heads) {
      Strings parts;
      for (const std::string& tensor : head.tensors) parts.push_back(as_float(tensor));
      const Ints by_anchor{0, head.boxes_per_cell(), record, std::int64_t{head.width} * head.height};
      const std::string cells = graph_.transpose(graph_.reshape(graph_.concat(parts, 1), by_anchor), {0, 1, 3, 2});
      heads.push_back(graph_.reshape(cells, {0, head.boxes(), record}));
      count_ += head.boxes();
    }
    records_ = graph_.concat(heads, 1);
  }

  std::string columns(std::int64_t first, std::int64_t count) {
    return graph_.slice(records_, 2, first, first + count);
  }
  std::string times(const std::string& a, const std::string& b) { return graph_.add("Mul", {a, b}); }
  bool activated() const { return decoding_.activated || decoding_.coding == Coding::rows; }
  std::string sigmoid(const std::string& value) { return activated() ? value : graph_.add("Sigmoid", {value}); }

  std::string corners(const std::string& centre, const std::string& before, const std::string& after) {
    return graph_.concat({graph_.add("Sub", {centre, before}), graph_.add("Add", {centre, after})}, 2);
  }

  std::string corners(const std::string& centre, const std::string& size) {
    const std::string half = times(size, graph_.scalar(0.5F));
    return corners(centre, half, half);
  }

  std::string row_boxes() {
    std::string boxes = decoding_.rows.corners ? columns(0, 4) : corners(columns(0, 2), columns(2, 2));
    if (!decoding_.rows.normalized) return boxes;
    const auto width = static_cast<float>(network_.info.preprocessing.width);
    const auto height = static_cast<float>(network_.info.preprocessing.height);
    return times(boxes, graph_.floats({4}, {width, height, width, height}));
  }

  std::string distances() {
    const int bins = decoding_.bins;
    if (bins == 1) return columns(0, 4);
    const std::string sides = graph_.reshape(columns(0, 4 * bins), {0, count_, 4, bins});
    const std::string weights = graph_.add("Softmax", {sides}, {{"axis", std::int64_t{3}}});
    const std::string values =
        decoding_.bin_values.empty() ? graph_.counting(bins) : graph_.floats({bins}, decoding_.bin_values);
    return graph_.reshape(graph_.sum(times(weights, values), 3), {0, count_, 4});
  }

  std::string grid_boxes() {
    const RowGeometry geometry = row_geometry(decoding_);
    const std::string offset = graph_.floats({count_, 2}, geometry.offset);
    const std::string gain = graph_.floats({count_, 2}, geometry.gain);
    if (decoding_.coding == Coding::distances) {
      const std::string sides = distances();
      return corners(offset, times(graph_.slice(sides, 2, 0, 2), gain), times(graph_.slice(sides, 2, 2, 4), gain));
    }
    const std::string position = decoding_.coding == Coding::grid_exp ? columns(0, 2) : sigmoid(columns(0, 2));
    std::string multiple;
    if (decoding_.coding == Coding::anchor_square) {
      const std::string root = times(sigmoid(columns(2, 2)), graph_.scalar(2));
      multiple = times(root, root);
    } else {
      multiple = graph_.add("Exp", {columns(2, 2)});
    }
    return corners(graph_.add("Add", {times(position, gain), offset}),
                   times(multiple, graph_.floats({count_, 2}, geometry.size)));
  }

  std::string scores() {
    const int first = decoding_.record_size() - decoding_.classes;
    std::string classes = columns(first, decoding_.classes);
    if (decoding_.class_activation == Activation::sigmoid) classes = sigmoid(classes);
    if (decoding_.class_activation == Activation::softmax && !activated()) {
      classes = graph_.add("Softmax", {classes}, {{"axis", std::int64_t{2}}});
    }
    return decoding_.has_objectness() ? times(classes, sigmoid(columns(first - 1, 1))) : classes;
  }

  std::string labelled_scores() {
    const std::string is_label = graph_.add("Equal", {columns(5, 1), graph_.counting(decoding_.classes)});
    return graph_.add("Where", {is_label, columns(4, 1), graph_.scalar(0)});
  }

  TailBuilder& graph_;
  const Network& network_;
  const Decoding& decoding_;
  GraphIndex index_;
  std::string records_;  ///< [B,count,record]
  std::int64_t count_ = 0;
};

}  // namespace

Decoded append_decode(TailBuilder& graph, const Network& network) { return Decoder(graph, network).run(); }

}  // namespace opgraft::conversion
