#include "attributes.hpp"

#include <algorithm>
#include <string>
#include <vector>

namespace opgraft::ops {
namespace {

using nms::Activation;
using nms::BoxCoding;
using nms::HeadSource;

enum class ScoreActivation : std::uint8_t { none, sigmoid, softmax, objectness_only };

/// `names` are in the order of the enumerators.
template <class Enum>
Enum parse(const char* attribute, std::string_view value, const std::vector<std::string_view>& names) {
  std::string known;
  for (const std::string_view name : names) known.append(known.empty() ? "" : ", ").append(name);
  const auto found = std::ranges::find(names, value);
  require(found != names.end(), attribute, " is '", value, "'; expected one of ", known);
  return static_cast<Enum>(found - names.begin());
}

}  // namespace

void DetectAttributes::validate() {
  layout = parse<DetectLayout>("layout", *layout_name, {"heads", "split_heads", "rows", "columns", "labelled_rows"});
  const auto coding =
      parse<BoxCoding>("box_coding", *box_coding, {nms::box_coding_names.begin(), nms::box_coding_names.end()});
  require(has_grids() || coding == BoxCoding::center || coding == BoxCoding::corners, "box_coding '", box_coding,
          "' needs heads, but the layout is '", layout_name, "'");
  require(distance_bins == 1 || coding == BoxCoding::distances, "distance_bins needs box_coding 'distances'");
  source.decoder = {coding, *activation == "none", distance_bins, {box_scale[0], box_scale[1]}};
  require(bin_values.empty() || std::cmp_equal(bin_values.size(), *distance_bins), "bin_values has ", bin_values.size(),
          " values for ", distance_bins, " bins");
  for (int bin = 0; bin < distance_bins; ++bin) {
    source.decoder.bin_values[bin] = bin_values.empty() ? static_cast<float>(bin) : bin_values[bin];
  }
  rules = {.overlap = {.diou_exponent = diou_exponent}, .agnostic = agnostic};
  set_iou(rules, iou_threshold);
  read_scoring();
  read_thresholds();
  read_heads();
}

void DetectAttributes::read_scoring() {
  const auto kind =
      parse<ScoreActivation>("activation", *activation, {"none", "sigmoid", "softmax", "objectness_only"});
  source.classes = num_classes;
  source.labelled = layout == DetectLayout::labelled_rows;
  source.has_objectness = objectness && !source.labelled;
  source.multi_label = multi_label && !source.labelled;
  source.objectness_activation = kind == ScoreActivation::none ? Activation::none : Activation::sigmoid;
  if (kind == ScoreActivation::sigmoid) source.class_activation = Activation::sigmoid;
  if (kind == ScoreActivation::softmax) source.class_activation = Activation::softmax;
  require(!source.labelled || kind != ScoreActivation::softmax, "labelled_rows have no class scores for a softmax");
}

void DetectAttributes::read_thresholds() {
  require(class_thresholds.empty() || std::cmp_equal(class_thresholds.size(), *num_classes), "class_thresholds has ",
          class_thresholds.size(), " values; expected one for each of ", num_classes, " classes");
  thresholds.assign(class_thresholds.begin(), class_thresholds.end());
  if (!class_filter.empty()) {
    thresholds.assign(num_classes, INFINITY);
    for (const int label : class_filter) {
      require(label < num_classes, "class_filter names class ", label, ", but num_classes is ", num_classes);
      thresholds[label] = class_thresholds.empty() ? *score_threshold : class_thresholds[label];
    }
  }
  std::ranges::replace(thresholds, *score_threshold, -1.F);
  set_score(source, score_threshold);
}

void DetectAttributes::set_score(HeadSource& of, float score) const {
  of.usual_threshold = score;
  of.threshold = thresholds.empty() ? score : INFINITY;
  for (const float own : thresholds) of.threshold = std::min(of.threshold, own < 0 ? score : own);
  of.objectness_cutoff = nms::raw_cutoff(of.objectness_activation, of.threshold);
}

void DetectAttributes::set_iou(nms::Rules& of, float iou) const {
  of.overlap.threshold = iou;
  of.suppress = suppress && iou < 1;
}

void DetectAttributes::read_heads() {
  source.head_count = 1;
  if (!has_grids()) return;
  const std::size_t heads = strides.size() / 2;
  require(strides.size() % 2 == 0 && heads >= 1 && heads <= HeadSource::max_heads, "strides has ", strides.size(),
          " values; expected an x, y pair for each of 1 to ", HeadSource::max_heads, " heads");
  require(anchor_counts.empty() || anchor_counts.size() == heads, "anchor_counts has ", anchor_counts.size(),
          " values for ", heads, " heads");
  require(scale_xy.empty() || scale_xy.size() == heads, "scale_xy has ", scale_xy.size(), " values for ", heads,
          " heads");

  source.head_count = static_cast<int>(heads);
  int anchor_total = 0;
  for (std::size_t i = 0; i < heads; ++i) {
    source.heads[i] = {.first_anchor = anchor_total,
                       .anchor_count = anchor_counts.empty() ? 1 : anchor_counts[i],
                       .stride_x = strides[2 * i],
                       .stride_y = strides[2 * i + 1],
                       .scale_xy = scale_xy.empty() ? 1 : scale_xy[i]};
    anchor_total += source.heads[i].anchor_count;
  }
  require(anchor_total <= HeadSource::max_anchors, "the heads have ", anchor_total, " anchors; the limit is ",
          HeadSource::max_anchors);
  require(layout == DetectLayout::heads || anchor_total == source.head_count, "split_heads have one anchor each");

  if (!nms::needs_anchors(source.decoder.coding)) return;
  require(std::cmp_equal(anchors.size(), 2 * anchor_total), "anchors has ", anchors.size(),
          " values; expected a width, height pair for each of ", anchor_total, " anchors");
  for (int i = 0; i < anchor_total; ++i) source.anchors[i] = {anchors[2 * i], anchors[2 * i + 1]};
}

}  // namespace opgraft::ops
