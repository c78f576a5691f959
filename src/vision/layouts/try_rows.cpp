// Layouts with a row for each box. Each check below passes, or says why the model is only nearly of the layout.
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <numbers>
#include <utility>

#include "base/text.hpp"
#include "opgraft/limits.hpp"
#include "vision/convert/names.hpp"
#include "vision/layouts/count_classes.hpp"
#include "vision/layouts/extras.hpp"
#include "vision/layouts/inquiry.hpp"
#include "vision/layouts/read_rows.hpp"
#include "vision/layouts/row_ranges.hpp"

namespace opgraft::conversion {
namespace {

constexpr std::int64_t most_boxes_per_cell = 16;

/// The grids of the head convolutions, or else those of the usual strides, whose cells the rows count; or none.
std::vector<Head> grids_counted_by(std::int64_t rows, const Export& original, const Tail& tail) {
  const auto counts = [&](const std::vector<Head>& grids) {
    const std::int64_t cells = count_cells(grids);
    return cells > 0 && rows >= cells && rows % cells == 0 && rows / cells <= most_boxes_per_cell;
  };
  if (counts(tail.heads)) return tail.heads;
  for (const Ints& strides : {Ints{8, 16, 32}, Ints{8, 16, 32, 64}, Ints{4, 8, 16, 32}, Ints{16, 32}}) {
    if (original.width() % strides.back() != 0 || original.height() % strides.back() != 0) continue;
    std::vector<Head> grids;
    for (const std::int64_t stride : strides) {
      grids.push_back(original.head({}, original.height() / stride, original.width() / stride));
    }
    if (counts(grids)) return grids;
  }
  return {};
}

bool is_fraction(float value) {
  constexpr float rounding = 0.01F;  // Quantisation overshoots a little.
  return value >= -rounding && value <= 1 + rounding;
}

bool is_whole(float value) { return value >= -1 && value == std::floor(value); }

/// One layout, with its roles given to the outputs in one way.
class RowTrial {
 public:
  RowTrial(Inquiry& inquiry, const Layout& layout, Binding binding)
      : inquiry_(inquiry),
        original_(inquiry.original),
        layout_(layout),
        binding_(std::move(binding)),
        tail_(inquiry.tail(binding_.tensors())),
        vouched_(inquiry.is_vouched(layout)),
        identified_(inquiry.is_marked(layout) || (layout.has("angle") && turns_boxes(original_, tail_)) ||
                    (layout.marks.empty() && !layout.outputs.front().name.empty() && binding_.has_names)),
        form_{.corners = layout.has("x1"), .space = layout.space} {}

  void prove() {
    if (inquiry_.is_given && !binding_.has_names) return;
    if (!has_stage() || !check_grids() || !check_spares() || !heads_agree()) return;
    const bool is_raw = layout_.has("raw");
    if (binding_.outputs.size() > 1 || (!is_raw && !is_read_in_place(binding_, binding_.box()))) return;
    for (auto& [decoding, extras] : proposals_) {
      const Proof proof = prove_decoding(original_, tail_, row_layout(binding_), decoding, extras);
      if (proof == Proof::crossed) original_.refuse("its boxes are cx cy h w; a --layout that says so reads them");
      if (proof != (is_raw ? Proof::undecoded : Proof::decoded)) continue;
      proposal_ = decoding;
      extras_ = extras;
      return accept(Evidence::proof);
    }
  }

  void examine() {
    // Unproved, a few more columns could be anything: it takes prototypes or a mark to say what they are.
    const bool has_nameless_extras =
        !binding_.extras().empty() && !binding_.prototypes && !identified_ && !inquiry_.is_given;
    if (!has_stage() || has_nameless_extras) return;
    if (check_grids() && check_spares() && check_classes() && check_values() && check_identity()) {
      accept(heads_agree() ? Evidence::heads : Evidence::values);
      return;
    }
    // Advice for a layout that had to be turned round to come near would mislead.
    if (binding_.is_transposed && !vouched_ && !heads_agree()) return;
    inquiry_.misses.push_back(std::move(miss_));
  }

 private:
  bool miss(Step step, std::string reason) {
    miss_ = {&layout_, step, std::move(reason)};
    return false;
  }

  bool has_stage() const {
    if (inquiry_.is_given) return true;
    const bool has_nms = original_.has_node("NonMaxSuppression");
    if (has_nms || layout_.stage == Stage::suppressed) return has_nms && layout_.stage == Stage::suppressed;
    if (layout_.stage == Stage::ranked) return tail_.has("TopK") || identified_ || vouched_;
    return !tail_.has("TopK") && tail_.has("ArgMax") == layout_.has("class");
  }

  void propose(const Coding& coding) {
    const std::vector<Columns> extras = binding_.extras();
    if (extras.size() > 1) return;
    proposals_ = propose_readings(tail_, coding, per_cell_, extras.empty() ? nullptr : &extras.front());
    if (!proposals_.empty()) proposal_ = proposals_.front().decoding;
  }

  bool check_grids() {
    const BoundOutput& first = binding_.outputs.front();
    if (std::max(binding_.rows, first.columns) > limits::detector_boxes ||
        (binding_.rows < 1 && layout_.stage != Stage::suppressed)) {
      return miss(Step::grids, fmt::format("a detector has 1 to {} boxes", limits::detector_boxes));
    }
    const Coding* coding = layout_.coding.empty() ? nullptr : &coding_named(layout_.coding);
    if (layout_.stage != Stage::candidates) {
      if (coding != nullptr) propose(*coding);
      return true;
    }

    grids_ = grids_counted_by(binding_.rows, original_, tail_);
    // Boxes outnumber columns in any real detector.
    if (grids_.empty() && (!vouched_ || layout_.has("raw") || (!inquiry_.is_given && binding_.rows < first.columns))) {
      return miss(
          Step::shapes,
          "neither axis counts the cells of a YOLO's grids, so it is no detector that opgraft can recognise; if "
          "these are decoded boxes, --family says how to read them");
    }
    if (grids_.empty() || coding == nullptr) return true;
    per_cell_ = static_cast<int>(binding_.rows / count_cells(grids_));
    if (count_cells(tail_.heads) == count_cells(grids_)) propose(*coding);
    if (per_cell_ > 1 && !coding->has_anchors && (!vouched_ || layout_.has("raw"))) {
      return miss(Step::grids, fmt::format("it has {} boxes for each cell, not one", per_cell_));
    }
    return true;
  }

  bool check_spares() {
    if (!inquiry_.is_given && !layout_.has("angle") && turns_boxes(original_, tail_)) {
      return miss(Step::grids,
                  "its boxes are oriented, and mean nothing without their angles; --layout says where those are");
    }
    if (vouched_) return true;
    // Outputs that have their exporter's names leave no doubt, whatever else it gives.
    if (identified_ && layout_.stage == Stage::suppressed && !layout_.outputs.front().name.empty()) return true;
    if (!binding_.spare_output.empty()) {
      return miss(Step::spares, fmt::format("'{}' is more than a detector gives, perhaps masks; --family with --names "
                                            "reads the boxes in '{}' alone, and --layout describes all",
                                            printable(binding_.spare_output), printable(binding_.tensors().front())));
    }
    return !binding_.has_spare_columns ||
           miss(Step::spares, fmt::format("its rows are not just a box, a score and a class; --family {} reads the "
                                          "first six columns as those",
                                          layout_.family));
  }

  bool heads_agree() const {
    const Columns* classes = binding_.classes();
    return proposal_ && (classes == nullptr || classes->count == proposal_->classes);
  }

  /// Columns that the names or the heads do not account for are not classes, and only --family lets them be dropped.
  bool check_classes() {
    if (binding_.classes() == nullptr) return true;
    Columns& classes = *std::ranges::find(binding_.roles, binding_.classes()->role, &Columns::role);
    const std::int64_t named = std::ssize(original_.names());
    // A model that was trained on COCO's sparse numbers takes COCO's 80 names too, so final boxes are left to later.
    if (named == classes.count || layout_.stage != Stage::candidates) return true;
    // A softmax without some of its columns would give the others higher scores.
    const bool may_drop = named < classes.count && classes.role != "softmax";
    if (named > 0 && may_drop && vouched_ && original_.given_family() != nullptr) {
      classes.count = named;
      return true;
    }
    if (named > 0) {
      return miss(Step::classes, fmt::format("it has {} columns for classes but {} class names{}{}", classes.count,
                                             named, remark_on_comments(original_.options().names),
                                             may_drop ? "; --family reads the named classes alone" : ""));
    }
    const auto holds_classes = [&](std::int64_t channels) { return channels == classes.count * per_cell_; };
    if (inquiry_.is_given || tail_.channels.size() < 2 || std::ranges::any_of(tail_.channels, holds_classes))
      return true;
    return miss(
        Step::classes,
        fmt::format("its heads have {} channels, so not all {} columns are classes, as with masks, keypoints or "
                    "angles; --family with --names reads the boxes and classes alone",
                    fmt::join(tail_.channels, " + "), classes.count));
  }

  bool holds(const RowValues& values, std::string_view role, bool (*is_fit)(float)) const {
    const Columns* columns = binding_.find(role);
    for (std::int64_t row = 0; columns != nullptr && row < values.rows(); ++row) {
      for (std::int64_t column = 0; column < columns->count; ++column) {
        if (!is_fit(values.at(row, *columns, column))) return false;
      }
    }
    return true;
  }

  bool check_extras(const RowValues& values) {
    if (layout_.has("coefficients") && layout_.stage == Stage::candidates && !inquiry_.is_given &&
        original_.names().empty() && holds(values, "coefficients", is_fraction)) {
      return miss(Step::shapes,
                  "its last columns look like scores, not like the coefficients of masks; --layout says what they are");
    }
    // A network that regresses its angle freely may overshoot a turn, but not as degrees would.
    if (const Columns* angle = binding_.find("angle");
        angle != nullptr && largest_in(values, *angle) > 4 * std::numbers::pi_v<float>) {
      return miss(Step::boxes, "its angles are not in radians; export it with them so");
    }
    const Columns* points = binding_.find("keypoints");
    if (points == nullptr) return true;
    const int size = stated_point_size(original_);
    // Some exporters divide the boxes by the input's size and leave the points.
    constexpr float most_fractions = 8;
    if (const float farthest = largest_in(values, *points, 2, size); farthest > 0)
      point_space_ = farthest < most_fractions ? Space::fractions : Space::pixels;
    bool fits = points->count % size == 0;
    for (std::int64_t row = 0; size == 3 && row < values.rows(); ++row) {
      for (std::int64_t column = 2; column < points->count; column += size)
        fits &= is_fraction(values.at(row, *points, column));
    }
    return fits || miss(Step::scores,
                        "its keypoints are not each x, y and a score; for x and y alone, its metadata needs a "
                        "kpt_shape such as [17, 2]");
  }

  bool has_stray_image(const RowValues& values) const {
    const Columns* image = binding_.find("image");
    return image != nullptr && largest_in(values, *image) >= static_cast<float>(original_.batch());
  }

  /// Heads of a box and its classes alone leave nothing for a column of objectness to hold but 1.
  bool check_objectness(const RowValues& values) {
    if (repeats_best_score(values, binding_))
      std::erase_if(binding_.roles, [](const Columns& columns) { return columns.role == "objectness"; });
    const bool heads_lack_it = per_cell_ == 1 && tail_.channels.size() == 2 && binding_.classes() != nullptr &&
                               tail_.channels.front() % 4 == 0 && tail_.channels.back() == binding_.classes()->count;
    return !heads_lack_it || holds(values, "objectness", [](float it) { return it > 0.99F; }) ||
           miss(Step::boxes, "its heads have no objectness for the column after the box; --layout says what that is");
  }

  bool check_scores(const RowValues& values) {
    if (!holds(values, "objectness", is_fraction) || !holds(values, "classes", is_fraction)) {
      return miss(Step::scores,
                  "the columns after each box are not all scores between 0 and 1, as with keypoints, masks or logits; "
                  "--layout says what they are, and if the classes follow the box, --family with --names reads those");
    }
    if (!check_extras(values)) return false;
    // Classes 0 and 1 would pass for scores, but scores are not all whole unless they are padding.
    const bool scores_are_classes =
        holds(values, "score", is_whole) && !holds(values, "score", [](float it) { return it <= 0; });
    const bool is_padding = holds(values, "score", is_whole) && layout_.stage == Stage::suppressed && has_plants_;
    if (!holds(values, "score", is_fraction) || !holds(values, "class", is_whole) ||
        !holds(values, "image", is_whole) || has_stray_image(values) ||
        (layout_.has("score") && values.rows() > 0 &&
         ((scores_are_classes && !vouched_) || (is_padding && !identified_ && !vouched_)))) {
      return miss(Step::scores, "no score and class number are where it has them; --layout says where they are");
    }
    if (const Columns* labels = binding_.find("class")) {
      for (std::int64_t row = 0; row < values.rows(); ++row) top_label_ = std::max(top_label_, values.at(row, *labels));
    }
    return true;
  }

  bool check_values() {
    if (layout_.stage == Stage::suppressed) return check_suppressed();
    const RowValues values(binding_, original_.sample(binding_.tensors()));
    if (!check_scores(values)) return false;
    if (layout_.has("raw")) return check_raw_boxes(values);
    if (inquiry_.is_given) return true;
    if (!check_objectness(values)) return false;
    if (layout_.stage == Stage::ranked && heads_agree() && inquiry_.plants(binding_.tensors()))
      return check_ranked_boxes();
    if (grids_.empty()) return check_scattered_boxes(values);
    const std::optional<BoxForm> form = form_on_grid(original_, values, binding_.box(), grids_.front());
    if (form) form_ = *form;
    return form || miss(Step::boxes, strange_boxes());
  }

  bool check_ranked_boxes() {
    const std::optional<BoxForm> form =
        form_of_plants(original_, inquiry_.plants(binding_.tensors()).value(), binding_);
    if (form) form_ = *form;
    return form || miss(Step::boxes, "its boxes follow an object in no known form; --layout says what they are");
  }

  /// Without a proof, raw rows are safe to decode only if the heads or the user vouch for the coding.
  bool check_raw_boxes(const RowValues& values) {
    const float slope = slope_on_grid(values, *binding_.find("raw"), grids_.front());
    const bool squashes = coding_named(layout_.coding).squashes;
    if (squashes && !holds(values, "raw", is_fraction)) {
      return miss(Step::boxes,
                  inquiry_.is_given ? "its raw boxes have not been through the coding's sigmoid" : strange_boxes());
    }
    const bool is_raw = slope * static_cast<float>(squashes ? original_.width() : 1) < 0.3F;
    const bool is_disproved = tail_.obstacle.empty() && original_.options().fuse_heads;
    if (inquiry_.is_given || (is_raw && !binding_.is_transposed && (vouched_ || (heads_agree() && !is_disproved))))
      return true;
    return miss(Step::boxes, strange_boxes());
  }

  /// Rows in no order show only the boxes' range, and whether they end after they start.
  bool check_scattered_boxes(const RowValues& values) {
    const std::array<Columns, 4> box = binding_.box();
    bool are_small = true;
    for (std::int64_t row = 0; row < values.rows(); ++row) {
      const auto at = [&](int i) { return values.at(row, box.at(i)); };
      are_small &= std::abs(at(0)) < 2 && std::abs(at(1)) < 2 && std::abs(at(2)) < 2 && std::abs(at(3)) < 2;
    }
    if (layout_.space == Space::fractions) {
      if (!are_small) form_.space = Space::pixels;
      const std::array picture{static_cast<float>(original_.width()), static_cast<float>(original_.height())};
      form_.corners = can_only_be_corners(values, binding_, are_small ? std::array{1.F, 1.F} : picture);
      return are_small || (form_.corners && (identified_ || vouched_)) ||
             miss(Step::boxes, "its boxes are not normalised; --layout says what they are");
    }
    if (vouched_ && are_small) form_.space = Space::fractions;
    const bool are_corners = count_ordered_boxes(values, binding_) * 10 >= values.rows() * 9;
    // Large boxes end after they start in any form, so that speaks only against corners.
    const bool fits =
        vouched_ || identified_ ? are_corners || !form_.corners : !are_small && are_corners == form_.corners;
    return (fits && stretches_with_width(original_, binding_)) ||
           miss(Step::boxes, "its boxes do not look like those in pixels; --layout says what they are");
  }

  /// Rows are taken by their scores, so those beyond a count must have none.
  bool check_padding() {
    for (const TensorInfo& other : inquiry_.outputs) {
      Strings tensors = binding_.tensors();
      if (binding_.is_flat || std::cmp_not_equal(element_count(other.dims), original_.batch()) ||
          std::ranges::count(tensors, other.name) != 0) {
        continue;
      }
      tensors.push_back(other.name);
      const Tensors sample = original_.sample(tensors);
      const RowValues values(binding_, sample);
      const Floats counts = sample.at(other.name).to_vector<float>();
      const std::int64_t each = values.rows() / original_.batch();
      for (std::int64_t row = 0; row < values.rows(); ++row) {
        if (static_cast<float>(row % each) < counts.at(row / each) || values.at(row, *binding_.find("score")) <= 0)
          continue;
        return miss(Step::identity,
                    fmt::format("'{}' seems to count its rows, yet later ones have scores; export it with zeros there, "
                                "or drop that output with `opgraft graph extract` if it is no count",
                                printable(other.name)));
      }
    }
    return true;
  }

  bool check_suppressed() {
    const std::optional<Plants>& plants = inquiry_.plants(binding_.tensors());
    has_plants_ = plants.has_value();
    if (!check_scores(RowValues(binding_, plants ? plants->outputs[0] : original_.sample(binding_.tensors()))))
      return false;
    if (!check_padding()) return false;
    if (inquiry_.is_given) return true;
    const std::optional<BoxForm> form = plants ? form_of_plants(original_, *plants, binding_) : std::nullopt;
    if (form) form_ = *form;
    follows_plants_ = form.has_value();
    // Without that only the exporter or the user can vouch for the columns, and only for a family's own layout.
    return form || identified_ || (vouched_ && !layout_.family.empty()) ||
           miss(Step::boxes, "it has its own NMS, and running it does not show what its boxes are; --layout says so");
  }

  bool check_identity() {
    if (inquiry_.is_given) return binding_.has_names || miss(Step::identity, "its outputs have other names");
    if (vouched_ || follows_plants_) return true;
    bool is_distinct = identified_ || (layout_.marks.empty() && binding_.has_names);
    if (layout_.stage == Stage::candidates) {
      // Going by values alone, anchors make a YOLOv5, and otherwise the order of the axes is all that there is.
      const bool has_anchors = !layout_.coding.empty() && coding_named(layout_.coding).has_anchors;
      is_distinct = has_anchors ? per_cell_ > 1 : heads_agree() || !binding_.is_transposed;
    }
    return (is_distinct && binding_.has_names) ||
           miss(Step::identity,
                fmt::format("nothing but its shapes says so; if it is one, give --family {}", layout_.family));
  }

  int support() const {
    const Columns* classes = binding_.classes();
    const bool is_named = classes != nullptr && classes->count == std::ssize(original_.names());
    const Family* given = original_.given_family();
    int sum = follows_plants_ ? 16 : 0;
    if (is_named) sum += 8;
    if (!layout_.marks.empty()) sum += identified_ ? 4 : -4;
    if (given != nullptr && given->name == layout_.family) sum += 1;
    // A column that belongs to no class cannot be seen, so it takes the names to show one beside sigmoids.
    if (layout_.has("background") && layout_.has("logits") && !is_named) sum -= 2;
    if (!binding_.has_names) sum -= 8;
    if (!binding_.spare_output.empty() || binding_.has_spare_columns) sum -= 32;
    if (binding_.is_transposed) sum -= 1;
    return sum;
  }

  void accept(Evidence evidence) {
    // One convolution a grid, with a box for each cell, could be anything.
    if (evidence == Evidence::heads && layout_.stage == Stage::candidates && per_cell_ == 1 &&
        tail_.channels.size() == 1) {
      evidence = Evidence::values;
    }
    if (evidence == Evidence::heads && layout_.stage != Stage::candidates) evidence = Evidence::values;
    inquiry_.readings.push_back({&layout_, evidence, support(), [trial = *this, evidence] {
                                   return evidence == Evidence::proof ? trial.read_heads() : trial.read_rows();
                                 }});
  }

  const Family& choose_family() const {
    // An NMS says little of the network before it, whose heads may show other pre-processing than is usual.
    if (layout_.stage == Stage::suppressed && original_.given_family() == nullptr && !inquiry_.is_given) {
      const Family* seen = family_of_heads(tail_, 0);
      if (seen != nullptr && seen->preprocessing != Preprocessing()) return *seen;
    }
    return inquiry_.family(layout_);
  }

  Network read_heads() const {
    const Family& family = choose_family();
    Decoding decoding = *proposal_;
    if (layout_.has("raw") && decoding.formula().has_anchors) assign_anchors(original_, family, decoding);
    decoding.needs_nms = layout_.stage == Stage::candidates;
    decoding.multi_label = !decoding.needs_nms;
    return original_.cut(std::move(decoding), family, with_prototypes(extras_));
  }

  std::vector<Carried> with_prototypes(std::vector<Carried> carried) const {
    if (!binding_.prototypes) return carried;
    auto [name, type, dims] = *binding_.prototypes;
    if (layout_.has_prototypes_last()) {
      name = TailBuilder(original_.model()).transpose(name, {0, 3, 1, 2});
      dims = {dims[0], dims[3], dims[1], dims[2]};
    }
    if (dims[2] > original_.height() || dims[3] > original_.width())
      original_.refuse("its prototypes are larger than its input");
    carried.push_back(
        {.role = "prototypes", .tensors = {name}, .grid = {static_cast<int>(dims[3]), static_cast<int>(dims[2])}});
    return carried;
  }

  std::int64_t count_classes() const {
    if (const Columns* classes = binding_.classes()) return classes->count;
    const std::int64_t of_heads = proposal_                        ? proposal_->classes
                                  : layout_.stage == Stage::ranked ? 0
                                                                   : classes_of_heads(tail_);
    const std::string& labels = binding_.outputs[binding_.find("class")->output].tensor.name;
    const std::int64_t count = count_labels(original_, tail_, labels, of_heads);
    if (top_label_ >= static_cast<float>(count)) {
      original_.refuse(
          fmt::format("it gives class {}, but seems to have {} classes; give --names with a name for every "
                      "number from 0",
                      top_label_, count));
    }
    return count;
  }

  PointForm form_of_points() const {
    const Columns* points = binding_.find("keypoints");
    if (points == nullptr) return {};
    const RowValues values(binding_, original_.sample(binding_.tensors()));
    const std::array<Columns, 4> box = form_.x_first(binding_.box());
    return {.space = point_space_.value_or(form_.space),
            .swapped = points_have_y_first(values, *points, stated_point_size(original_), box[0], box[1])};
  }

  Network read_rows() const {
    const Family& family = choose_family();
    const std::int64_t classes = count_classes();
    if (layout_.has("raw")) {
      Decoding decoding = read_raw_rows(original_, binding_, coding_named(layout_.coding), grids_, classes);
      if (decoding.formula().has_anchors) assign_anchors(original_, family, decoding);
      return original_.cut(std::move(decoding), family);
    }
    const std::optional<OwnFrame>& frame = inquiry_.own_frame;
    if (frame && !follows_input(original_, *frame, form_) && (form_.centre || !identified_)) refuse_own_frame(*frame);
    if (!layout_.coding.empty()) note_fallback(original_, tail_);
    const PointForm points = form_of_points();
    Decoding decoding = read_decoded_rows(original_, binding_, form_, classes);
    decoding.needs_nms = layout_.stage == Stage::candidates;
    if (decoding.needs_nms) decoding.multi_label = false;
    return original_.cut(std::move(decoding), family, with_prototypes(read_extras(original_, binding_, form_, points)));
  }

  std::string strange_boxes() const {
    // Those two have the columns of a YOLOv5, and no other family could be meant.
    const bool may_be_raw = layout_.has("objectness") && !binding_.is_transposed && !vouched_;
    return fmt::format(
        "its boxes are not in pixels or fractions of the input, and its heads decode in no way that opgraft can "
        "prove; --layout says what they are{}",
        may_be_raw ? "; if it is one of them, give --family yolox or yolov5-lite" : "");
  }

  Inquiry& inquiry_;
  Export& original_;
  const Layout& layout_;
  Binding binding_;
  const Tail& tail_;
  bool vouched_;
  bool identified_;  ///< By the layout's marks, or by its names for the outputs.
  BoxForm form_;
  std::optional<Space> point_space_;
  std::vector<Head> grids_;  ///< Empty if the rows count none.
  int per_cell_ = 1;
  std::vector<Proposal> proposals_;
  std::optional<Decoding> proposal_;  ///< The first of those, or the one that was proved.
  std::vector<Carried> extras_;       ///< As they were proved.
  bool has_plants_ = false;
  bool follows_plants_ = false;
  float top_label_ = -1;
  Miss miss_{};
};

void for_each_trial(Inquiry& inquiry, const Layout& layout, void (RowTrial::*step)()) {
  const Export& original = inquiry.original;
  for (Binding& binding : bind_layout(layout, inquiry.outputs, original.batch(), known_widths(inquiry, layout))) {
    // The user's layout says where the rows are.
    if (inquiry.is_given && binding.is_transposed) continue;
    RowTrial trial(inquiry, layout, std::move(binding));
    (trial.*step)();
  }
}

}  // namespace

void prove_rows(Inquiry& inquiry, const Layout& layout) {
  if (!layout.coding.empty()) for_each_trial(inquiry, layout, &RowTrial::prove);
}

void try_rows(Inquiry& inquiry, const Layout& layout) { for_each_trial(inquiry, layout, &RowTrial::examine); }

}  // namespace opgraft::conversion
