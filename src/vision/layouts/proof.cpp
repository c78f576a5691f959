// The numerical half of a fusion's proof.
#include <algorithm>
#include <array>
#include <cmath>
#include <functional>
#include <numbers>
#include <random>

#include "opgraft/session.hpp"
#include "vision/layouts/heads.hpp"

namespace opgraft::conversion {
namespace {

using Box = std::array<float, 4>;
using Values = std::span<const float>;

constexpr float largest_logit = 6;
constexpr float float32_tolerance = 2e-5F;
constexpr float float16_tolerance = 2e-3F;

Box to_corners(const Box& box) {
  const auto [x, y, width, height] = box;
  return {x - width / 2, y - height / 2, x + width / 2, y + height / 2};
}

/// One run of the tail on random heads.
class Trial {
 public:
  Trial(Export& original, const Tail& tail, const RowLayout& layout, Decoding& decoding, Carried extra)
      : layout_(layout),
        decoding_(decoding),
        coding_(decoding.formula()),
        extra_(std::move(extra)),
        heads_(decoding.heads),
        record_size_(decoding.record_size() + extra_.count),
        side_(static_cast<float>(std::max(original.width(), original.height()))) {
    for (std::size_t i = 0; extra_.first == 0 && i < extra_.tensors.size(); ++i)
      heads_[i].tensors.push_back(extra_.tensors[i]);
    const std::vector<TensorInfo> heads = original.measure(Decoding{.heads = heads_}.tensors());
    images_ = heads.front().dims[0];
    for (const Head& head : decoding.heads) rows_ += head.boxes();
    draw_records();

    Tensors inputs = spread_over_heads(heads);
    inputs[original.input()] = original.picture();
    const Session session(tail_alone(original, tail, heads), {.plugins = original.options().plugins});
    const Tensor output = session.run(inputs).at(tail.outputs.front());
    if (output.type() == DataType::float16 || heads.front().type == DataType::float16) tolerance_ = float16_tolerance;
    output_ = output.to_vector<float>();
    columns_ = std::ssize(output_) / (images_ * layout.count);
    first_extra_ = columns_ - extra_.count;
    geometry_ = row_geometry(decoding_);
  }

  /// `extra` has the channels of the one that the trial was made with.
  Proof judge(const Carried& extra) {
    extra_ = extra;
    if (layout_.labelled) return first_extra_ == 6 && holds_best_pairs() ? Proof::decoded : Proof::none;
    if (layout_.count != rows_ || first_extra_ != 4 + (layout_.objectness ? 1 : 0) + decoding_.classes)
      return Proof::none;
    if (decoding_.has_objectness() && !layout_.objectness) return Proof::none;
    for (std::int64_t row = 0; row < images_ * rows_; ++row) {
      if (!extras_agree(row, row)) return Proof::none;
    }
    if (!scores_agree()) return Proof::none;
    if (decoding_.bins == 1 && boxes_agree(1, std::bind_front(&Trial::undecoded, this))) {
      return Proof::undecoded;
    }
    read_anchors();
    geometry_ = row_geometry(decoding_);
    const auto crossed = [this](std::int64_t row) {
      const auto [x, y, width, height] = decoded(row);
      return Box{x, y, height, width};
    };
    if (boxes_agree(side_, crossed)) return Proof::crossed;
    const auto corners = [this](std::int64_t row) { return to_corners(decoded(row)); };
    return boxes_agree(side_, std::bind_front(&Trial::decoded, this)) || boxes_agree(side_, corners) ? Proof::decoded
                                                                                                     : Proof::none;
  }

 private:
  // Below, a row counts through the whole batch.
  Values record(std::int64_t row) const {
    return Values(records_).subspan(row * record_size_, decoding_.record_size());
  }

  float extra(std::int64_t row, int column) const {
    const float t = records_[(row + 1) * record_size_ - extra_.count + column];
    if (extra_.squashed) return (sigmoid_of(t) - 0.25F) * std::numbers::pi_v<float>;
    if (extra_.point_size == 0) return t;
    const int axis = column % extra_.point_size;
    if (axis == 2) return sigmoid_of(t);
    const std::int64_t at = row % rows_ * 2 + axis;
    return geometry_.offset[at] + geometry_.gain[at] * (extra_.origin - coding_.origin + extra_.gain * t);
  }

  bool extras_agree(std::int64_t output_row, std::int64_t row) const {
    for (int column = 0; column < extra_.count; ++column) {
      const bool is_place = extra_.point_size != 0 && column % extra_.point_size != 2;
      if (!near(output(output_row, first_extra_ + column), extra(row, column), is_place ? side_ : 1)) return false;
    }
    return true;
  }

  bool is_turned() const { return extra_.role == "angle"; }

  float output(std::int64_t row, std::int64_t column) const {
    const std::int64_t count = layout_.count;
    return output_[layout_.channels_first ? (row / count * columns_ + column) * count + row % count
                                          : row * columns_ + column];
  }

  bool near(float actual, float expected, float unit) const {
    return std::abs(actual - expected) <= tolerance_ * (std::abs(expected) + unit);
  }

  /// Calls `visit` with each anchor's size and its first row.
  void for_each_anchor(const std::function<void(std::span<float>, std::int64_t)>& visit) {
    std::int64_t row = 0;
    for (Head& head : decoding_.heads) {
      for (std::size_t pair = 0; pair < head.anchors.size(); pair += 2, row += head.width * head.height) {
        visit(std::span(head.anchors).subspan(pair, 2), row);
      }
    }
  }

  void draw_records() {
    // Multiples of 1/256 this small are exact in half precision too.
    constexpr int steps = 256;
    std::minstd_rand random;
    std::uniform_int_distribution<int> logit(-largest_logit * steps, largest_logit * steps);
    records_.resize(images_ * rows_ * record_size_);
    for (float& value : records_) value = static_cast<float>(logit(random)) / steps;
    // Where the size logits are 0, a box is exactly its anchor.
    for_each_anchor([&](auto, std::int64_t row) { std::fill_n(&records_[row * record_size_ + 2], 2, 0.F); });
  }

  void read_anchors() {
    for_each_anchor([&](std::span<float> size, std::int64_t row) {
      size[0] = output(row, 2);
      size[1] = output(row, 3);
    });
  }

  Tensors spread_over_heads(const std::vector<TensorInfo>& infos) const {
    Tensors tensors;
    auto info = infos.begin();
    std::int64_t first_row = 0;
    for (const Head& head : heads_) {
      const std::int64_t cells = std::int64_t{head.width} * head.height;
      std::int64_t first_column = 0;
      for (const std::string& name : head.tensors) {
        const std::int64_t channels = info->dims[1];
        const std::int64_t columns = channels / head.boxes_per_cell();
        Floats values;
        for (std::int64_t plane = 0; plane < images_ * channels; ++plane) {
          const std::int64_t row = plane / channels * rows_ + first_row + plane % channels / columns * cells;
          const std::int64_t column = first_column + plane % columns;
          for (std::int64_t cell = 0; cell < cells; ++cell)
            values.push_back(records_[(row + cell) * record_size_ + column]);
        }
        tensors[name] = Tensor(info->dims, std::move(values)).cast(info->type);
        first_column += columns;
        ++info;
      }
      first_row += head.boxes();
    }
    return tensors;
  }

  Box undecoded(std::int64_t row) const {
    const Values t = record(row);
    if (!coding_.squashes) return {t[0], t[1], t[2], t[3]};
    return {sigmoid_of(t[0]), sigmoid_of(t[1]), sigmoid_of(t[2]), sigmoid_of(t[3])};
  }

  /// Centre and size, in pixels.
  Box decoded(std::int64_t row) const {
    Box box = coding_.reference(record(row), decoding_);
    if (is_turned()) {
      const float cos = std::cos(extra(row, 0));
      const float sin = std::sin(extra(row, 0));
      box = {box[0] * cos - box[1] * sin, box[0] * sin + box[1] * cos, box[2], box[3]};
    }
    for (int axis = 0; axis < 2; ++axis) {
      float& centre = box.at(axis);
      float& size = box.at(axis + 2);
      const std::int64_t at = row % rows_ * 2 + axis;
      centre = geometry_.offset[at] + geometry_.gain[at] * centre;
      size *= geometry_.size[at];
    }
    return box;
  }

  bool box_agrees(std::int64_t output_row, const Box& expected, float unit) const {
    for (int column = 0; column < 4; ++column) {
      if (!near(output(output_row, column), expected.at(column), unit)) return false;
    }
    return true;
  }

  bool boxes_agree(float unit, const std::function<Box(std::int64_t)>& expected) const {
    for (std::int64_t row = 0; row < images_ * rows_; ++row) {
      if (!box_agrees(row, expected(row), unit)) return false;
    }
    return true;
  }

  bool scores_agree() const {
    // YOLOv6 has an objectness column of ones, which no head computes.
    const bool ones = layout_.objectness && !decoding_.has_objectness();
    for (std::int64_t row = 0; row < images_ * rows_; ++row) {
      if (ones && output(row, 4) != 1) return false;
      const Values logits = record(row).subspan(4 * decoding_.bins);
      for (std::int64_t i = 0; i < std::ssize(logits); ++i) {
        if (!near(output(row, first_extra_ - std::ssize(logits) + i), sigmoid_of(logits[i]), 1)) return false;
      }
    }
    return true;
  }

  /// Whether the output lists, best first, the pairs of a box and a class that score highest.
  bool holds_best_pairs() const {
    if (layout_.count > rows_ * decoding_.classes) return false;
    for (std::int64_t image = 0; image < images_; ++image) {
      Floats best;
      for (std::int64_t row = image * rows_; row < (image + 1) * rows_; ++row) {
        const Values logits = record(row).last(decoding_.classes);
        best.insert(best.end(), logits.begin(), logits.end());
      }
      std::ranges::partial_sort(best, best.begin() + layout_.count, std::greater());
      for (std::int64_t rank = 0; rank < layout_.count; ++rank) {
        const std::int64_t listed = image * layout_.count + rank;
        if (!near(output(listed, 4), sigmoid_of(best[rank]), 1) || !has_source(image, listed)) return false;
      }
    }
    return true;
  }

  bool has_source(std::int64_t image, std::int64_t listed) const {
    const float label = output(listed, 5);
    if (label < 0 || label >= decoding_.classes || label != std::floor(label)) return false;
    for (std::int64_t row = image * rows_; row < (image + 1) * rows_; ++row) {
      const float score = sigmoid_of(record(row).last(decoding_.classes)[static_cast<std::size_t>(label)]);
      if (!near(output(listed, 4), score, 1) || !extras_agree(listed, row)) continue;
      if (box_agrees(listed, is_turned() ? decoded(row) : to_corners(decoded(row)), side_)) return true;
    }
    return false;
  }

  const RowLayout& layout_;
  Decoding& decoding_;
  const Coding& coding_;
  Carried extra_;            ///< Its count is 0 if there is none.
  std::vector<Head> heads_;  ///< With the extra tensors.
  std::int64_t record_size_;
  float side_;
  float tolerance_ = float32_tolerance;
  std::int64_t images_ = 0;
  std::int64_t rows_ = 0;     ///< Of the heads, per image.
  std::int64_t columns_ = 0;  ///< Of the output.
  std::int64_t first_extra_ = 0;
  Floats records_;
  Floats output_;
  RowGeometry geometry_;
};

}  // namespace

Proof prove_decoding(Export& original, const Tail& tail, const RowLayout& layout, Decoding& decoding,
                     std::vector<Carried>& extras) {
  if (!original.options().fuse_heads || !tail.obstacle.empty() || tail.has("TopK") != layout.labelled)
    return Proof::none;
  if (extras.empty()) return Trial(original, tail, layout, decoding, {}).judge({});
  Trial trial(original, tail, layout, decoding, extras.front());
  for (const Carried& extra : extras) {
    const Proof proof = trial.judge(extra);
    if (proof != Proof::decoded && proof != Proof::crossed) continue;
    extras = {extra};
    return proof;
  }
  return Proof::none;
}

}  // namespace opgraft::conversion
