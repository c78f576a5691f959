// Exports with a row for each cell and anchor: YOLOv5 to YOLO12, and YOLOX.
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "base/fail.hpp"
#include "vision/convert/names.hpp"
#include "vision/convert/tail_builder.hpp"
#include "vision/layouts/exports.hpp"
#include "vision/layouts/heads.hpp"

namespace opgraft::conversion {
namespace {

constexpr std::int64_t most_boxes_per_cell = 16;

/// The grids of the head convolutions, then those of the usual strides.
std::vector<std::vector<Head>> candidate_grids(const Export& original, const Tail& tail) {
  std::vector<std::vector<Head>> candidates{tail.heads};
  for (const Ints& strides : {Ints{8, 16, 32}, Ints{8, 16, 32, 64}, Ints{4, 8, 16, 32}, Ints{16, 32}}) {
    if (original.width() % strides.back() != 0 || original.height() % strides.back() != 0) continue;
    std::vector<Head>& grids = candidates.emplace_back();
    for (const std::int64_t stride : strides) {
      grids.push_back(original.head({}, original.height() / stride, original.width() / stride));
    }
  }
  return candidates;
}

class DenseReader {
 public:
  DenseReader(Export& original, const Tail& tail)
      : original_(original), tail_(tail), given_(original.given_family()), dims_(original.dims(tail.output)) {}

  Network read() {
    find_layout();
    if (std::optional<Network> fused = fuse()) return std::move(*fused);

    values_ = original_.sample(tail_.output).to_vector<float>();
    const std::int64_t classes = count_classes();
    if (!within_unit_range(4, 4 + (layout_.objectness ? 1 : 0) + classes)) {
      original_.refuse(
          "the columns after each box are not all scores between 0 and 1, as with keypoints, masks or logits; if the "
          "classes come first, --family with --names reads them alone");
    }
    const bool decoded = grids_.empty() || sweep(0) > 0.5F;
    if (!decoded) return read_undecoded(classes);
    layout_.corners = !grids_.empty() && sweep(2) > 0.5F;
    note_fallback(original_, tail_);
    return original_.cut(decoded_rows(tail_.output, layout_, classes), original_.family(kind_));
  }

 private:
  bool match_grids(const std::vector<Head>& grids, bool channels_first) {
    std::int64_t cells = 0;
    for (const Head& grid : grids) cells += std::int64_t{grid.width} * grid.height;
    const std::int64_t rows = dims_[channels_first ? 2 : 1];
    if (cells == 0 || rows % cells != 0 || rows / cells > most_boxes_per_cell) return false;
    grids_ = grids;
    boxes_per_cell_ = static_cast<int>(rows / cells);
    layout_.channels_first = channels_first;
    return true;
  }

  void find_layout() {
    // Boxes outnumber columns in any real detector, so the longer axis is tried first.
    const bool last_is_longer = dims_[2] > dims_[1];
    const bool matched = std::ranges::any_of(candidate_grids(original_, tail_), [&](const auto& grids) {
      return match_grids(grids, last_is_longer) || match_grids(grids, !last_is_longer);
    });
    if (!matched && given_ == nullptr) {
      original_.refuse(
          "neither axis counts the cells of a YOLO's grids, so it is no detector that opgraft can recognise; if these "
          "are decoded boxes, --family says how to read them");
    }
    if (!matched) layout_.channels_first = last_is_longer;
    layout_.count = dims_[layout_.channels_first ? 2 : 1];
    columns_ = dims_[layout_.channels_first ? 1 : 2];
    if (matched && tail_.cells() * boxes_per_cell_ == layout_.count)
      proposal_ = propose_decoding(tail_, boxes_per_cell_);
    kind_ = choose_kind();
    layout_.objectness = kind_ != Kind::yolov8;
  }

  Kind choose_kind() const {
    if (proposal_ && proposal_->coding == Coding::grid_exp && columns_ == proposal_->classes + 5) return Kind::yolox;
    if (proposal_ && proposal_->coding == Coding::distances) {
      if (columns_ == proposal_->classes + 4) return Kind::yolov8;
      if (columns_ == proposal_->classes + 5) return Kind::yolov6;
    }
    if (given_ != nullptr) return given_->kind;
    if (boxes_per_cell_ > 1) return Kind::yolov5;
    if (layout_.channels_first) return Kind::yolov8;
    original_.refuse(
        "YOLOX, YOLOv6 and a transposed YOLOv8 all give that, and the heads do not say which; give --family");
  }

  std::optional<Network> fuse() {
    if (!proposal_) return std::nullopt;
    Decoding decoding = *proposal_;
    const Proof proof = prove_decoding(original_, tail_, layout_, decoding);
    if (proof == Proof::none) return std::nullopt;
    if (proof == Proof::decoded || decoding.coding != Coding::anchor_square) {
      return original_.cut(std::move(decoding), original_.family(kind_));
    }
    const Family& family = lite_family();
    assign_anchors(original_, family, decoding);
    return original_.cut(std::move(decoding), family);
  }

  const Family& lite_family() const {
    return given_ != nullptr ? original_.family(Kind::yolov5) : find_family("yolov5-lite");
  }

  /// Columns that the names or the heads do not account for are not classes, and only --family lets them be dropped.
  std::int64_t count_classes() const {
    const std::int64_t room = columns_ - (layout_.objectness ? 5 : 4);
    const std::int64_t named = std::ssize(original_.names());
    if (room < 1) original_.refuse("that leaves no column for a class, so it is no detector");
    if (named == room || (named > 0 && named < room && given_ != nullptr)) return named;
    if (named > 0) {
      original_.refuse(fmt::format("it has {} columns for classes but {} class names{}{}", room, named,
                                   remark_on_comments(original_.options().names),
                                   named < room ? "; --family reads the named classes alone" : ""));
    }
    if (tail_.channels.size() > 1 && std::ranges::count(tail_.channels, room) == 0) {
      original_.refuse(fmt::format(
          "its heads have {} channels, so not all {} columns are classes, as with masks, keypoints or angles; --family "
          "with --names reads the boxes and classes alone",
          fmt::join(tail_.channels, " + "), room));
    }
    return room;
  }

  float value(std::int64_t row, std::int64_t column) const {
    return values_[layout_.channels_first ? column * layout_.count + row : row * columns_ + column];
  }

  bool within_unit_range(std::int64_t first_column, std::int64_t end_column) const {
    constexpr float rounding = 0.01F;  // Quantisation overshoots a little.
    for (std::int64_t row = 0; row < layout_.count; ++row) {
      for (std::int64_t column = first_column; column < end_column; ++column) {
        if (const float score = value(row, column); std::isnan(score) || score < -rounding || score > 1 + rounding)
          return false;
      }
    }
    return true;
  }

  /// How far a column moves from the first grid's left edge to its right edge, as a share of that distance in pixels.
  /// It is near 1 for a decoded x, and near 0 for a width or an offset within the cell.
  float sweep(std::int64_t column) const {
    const Head& grid = grids_.front();
    float moved = 0;
    for (std::int64_t y = 0; y < grid.height; ++y) {
      moved += value((y + 1) * grid.width - 1, column) - value(y * grid.width, column);
    }
    return moved / (grid.height * std::max(grid.width - 1, 1) * grid.stride_x);
  }

  /// Turns the rows back into heads. Without a proof, that is safe only if the heads or the user vouch for the family.
  Network read_undecoded(std::int64_t classes) {
    const bool lite = kind_ == Kind::yolov5 && within_unit_range(0, 4) && sweep(0) * original_.width() < 0.5F;
    const bool disproved = tail_.obstacle.empty() && original_.options().fuse_heads;
    const bool vouched = given_ != nullptr || (proposal_ && !disproved);
    if (!vouched || layout_.channels_first || (!lite && kind_ != Kind::yolox)) {
      original_.refuse(
          "its boxes are not in pixels, and its heads decode in no way that opgraft can prove; if it is one of them, "
          "give --family yolox or yolov5-lite");
    }
    Decoding decoding;
    decoding.coding = lite ? Coding::anchor_square : Coding::grid_exp;
    decoding.classes = static_cast<int>(classes);
    decoding.activated = true;
    decoding.heads = grids_;
    const Family& family = lite ? lite_family() : original_.family(kind_);
    if (lite) {
      for (Head& head : decoding.heads) {
        head.anchors.resize(2 * boxes_per_cell_);
        head.scale_xy = 2;
      }
      assign_anchors(original_, family, decoding);
    } else if (boxes_per_cell_ != 1) {
      original_.refuse(fmt::format("that is {} boxes per cell, and YOLOX has one", boxes_per_cell_));
    }

    TailBuilder graph(original_.model());
    const std::int64_t record = decoding.record_size();
    const std::string records = record == columns_ ? tail_.output : graph.slice(tail_.output, 2, 0, record);
    for (std::int64_t first = 0; Head& head : decoding.heads) {
      const std::string rows = graph.slice(records, 1, first, first + head.boxes());
      const std::string planes = graph.transpose(graph.reshape(rows, {0, boxes_per_cell_, -1, record}), {0, 1, 3, 2});
      head.tensors = {graph.reshape(planes, {0, boxes_per_cell_ * record, head.height, head.width})};
      first += head.boxes();
    }
    return original_.cut(std::move(decoding), family);
  }

  Export& original_;
  const Tail& tail_;
  const Family* given_;
  Dims dims_;
  std::vector<Head> grids_;  ///< Empty if the rows match none.
  int boxes_per_cell_ = 1;
  RowLayout layout_;
  std::int64_t columns_ = 0;
  std::optional<Decoding> proposal_;
  Kind kind_ = Kind::yolov5;
  Floats values_;  ///< The output for the sample picture.
};

}  // namespace

Network read_dense(Export& original, const Tail& tail) { return DenseReader(original, tail).read(); }

}  // namespace opgraft::conversion
