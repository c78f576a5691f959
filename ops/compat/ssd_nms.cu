// NMSDynamic_TRT: SSD's DetectionOutput. One pass decodes the boxes, and the shared NMS selects among them.
#include <opgraft/op.hpp>

#include "../common/index.hpp"
#include "../common/reals.hpp"
#include "../detection/batched_nms/per_class.hpp"

namespace opgraft::ops::ssd_nms {

using namespace kit;

enum class Coding : std::uint8_t { corner, centre_size, corner_size, tensorflow };

/// A thread decodes a box, converts a score and numbers a detection, so far as there are so many.
struct Prepare {
  Reals locations;
  Reals confidences;
  Reals priors;
  nms::Box* boxes;
  float* scores;
  nms::Column image_numbers;
  int box_count;
  int score_count;
  int slot_count;
  int slots;
  int rows;
  int boxes_per_row;
  int prior_stride;  ///< From one image's to the next's.
  Coding coding;
  bool has_variances;
  bool has_logits;

  OPGRAFT_HD void operator()(int index) const {
    if (index < box_count) boxes[index] = decode(index);
    if (index < score_count) scores[index] = has_logits ? nms::sigmoid(confidences[index]) : confidences[index];
    if (index < slot_count) {
      const int image = index / slots;
      image_numbers.set(index, 0, static_cast<float>(image));
    }
  }

  OPGRAFT_HD nms::Box decode(int index) const {
    const int row = index / boxes_per_row;
    const int prior = (row / rows * prior_stride) + (row % rows * 4);
    float corners[4];
    for (int axis = 0; axis < 2; ++axis) {
      const auto offset = [&](int part) {
        const float variance = has_variances ? priors[prior + (4 * rows) + part] : 1;
        return variance * locations[(4 * index) + (coding == Coding::tensorflow ? part ^ 1 : part)];
      };
      const float low = priors[prior + axis];
      const float high = priors[prior + axis + 2];
      const float unit = coding == Coding::corner ? 1 : high - low;
      if (coding == Coding::corner || coding == Coding::corner_size) {
        corners[axis] = low + (offset(axis) * unit);
        corners[axis + 2] = high + (offset(axis + 2) * unit);
      } else {
        const float centre = ((low + high) / 2) + (offset(axis) * unit);
        const float size = nms::exponential(offset(axis + 2)) * unit;
        corners[axis] = centre - (size / 2);
        corners[axis + 2] = centre + (size / 2);
      }
    }
    return {corners[0], corners[1], corners[2], corners[3]};
  }
};

struct SsdNms {
  static constexpr Id id{"opgraft", "NMSDynamic_TRT", 1};
  static constexpr bool selects = true;
  static constexpr std::array aliases{Alias{id.name, "", 11}, Alias{id.name, "TRT", 11}};
  static constexpr std::array input_names{"first", "second", "third"};
  static constexpr std::array output_names{"detections", "count"};
  static constexpr std::array examples{
      "B,2,160,1@0..1 B,160,1,1@-1..1 B,120,1,1@-2..2 inputOrder=1,2,0 shareLocation=1 backgroundLabelId=0 "
      "numClasses=3 topK=30 keepTopK=20 confidenceThreshold=0.25 nmsThreshold=0.45 codeType=1 confSigmoid=1"};

  Attr<"shareLocation", bool> share_location;
  Attr<"backgroundLabelId", int> background;
  Attr<"numClasses", int, Positive> classes;
  Attr<"topK", int, Positive> top_k;
  Attr<"keepTopK", int, Positive> keep_top_k;
  Attr<"confidenceThreshold", float> score_threshold;
  Attr<"nmsThreshold", float> iou_threshold;
  Attr<"codeType", int, AtLeast<0>, AtMost<3>> code_type = 3;
  Attr<"inputOrder", std::array<int, 3>, AtLeast<0>, AtMost<2>> order = {0, 2, 1};
  Attr<"varianceEncodedInTarget", bool> variance_in_target = false;
  Attr<"confSigmoid", bool> has_logits = false;
  Attr<"isNormalized", bool> is_normalized = true;
  Attr<"isBatchAgnostic", bool> is_batch_agnostic = false;
  Attr<"scoreBits", int> score_bits = 16;  // Unused: the order is always exact.

  void validate() const {
    require(order[0] != order[1] && order[1] != order[2] && order[0] != order[2],
            "inputOrder must hold each of 0, 1 and 2");
  }

  /// The offsets, the scores and the priors.
  template <class Tensor>
  std::array<Tensor, 3> by_role(const std::array<Tensor, 3>& given) const {
    return {given[order[0]], given[order[1]], given[order[2]]};
  }

  int boxes_per_row() const { return share_location ? 1 : *classes; }

  static Dim per_image(const Shape<>& shape) {
    require(shape.rank() >= 2, "each input must have a batch axis and another, unlike ", shape);
    Dim count = 1;
    for (int axis = 1; axis < shape.rank(); ++axis) count = count * shape[axis];
    return count;
  }

  Shapes shape(const Shape<>& first, const Shape<>& second, const Shape<>& third) const {
    const auto [locations, scores, priors] = by_role<Shape<>>({first, second, third});
    const Dim rows = per_image(scores) / classes;
    require(may_equal(per_image(scores), rows * classes), "the scores are ", scores, ", but numClasses is ", classes);
    require(may_equal(per_image(locations), rows * boxes_per_row() * 4) && may_equal(locations[0], scores[0]),
            "for scores ", scores, ", the offsets must be ", Shape<>{scores[0], rows * boxes_per_row() * 4, 1, 1},
            ", not ", locations, "; see inputOrder and shareLocation");
    require(may_equal(per_image(priors), rows * 8) && may_equal(priors[1], 2) &&
                (may_equal(priors[0], 1) || may_equal(priors[0], scores[0])),
            "for scores ", scores, ", the priors must be ", Shape<>{scores[0], 2, rows * 4, 1}, ", not ", priors);
    nms::require_indexable(per_image(scores));
    return {{scores[0], 1, keep_top_k, 7}, {scores[0], 1, 1, 1}};
  }

  std::size_t workspace(const Shape<>& first, const Shape<>& second, const Shape<>& third) const {
    const auto [locations, scores, priors] = by_role<Shape<>>({first, second, third});
    return Workspace::bytes<float>(locations.count()) + Workspace::bytes<float>(scores.count());
  }

  std::size_t cuda_workspace(const Shape<>& first, const Shape<>& second, const Shape<>& third) const {
    const Shape<> scores = by_role<Shape<>>({first, second, third})[1];
    return workspace(first, second, third) +
           nms::cuda_workspace(Shape<>{scores[0], per_image(scores) / classes, classes}, true, keep_top_k);
  }

  template <class Device, class T>
  void run(Device on, In<T> first, In<T> second, In<T> third, Out<T, 4> detections, Out<float, 4> count) const {
    if (indexable(detections.size()) == 0) return;
    const auto [locations, confidences, priors] = by_role<In<T>>({first, second, third});
    const auto images = static_cast<int>(detections.dim(0));
    const int rows = indexable(confidences.size()) / images / classes;
    const bool has_own_priors = indexable(priors.size()) > 8 * std::int64_t{rows} && !is_batch_agnostic;
    const auto coding = static_cast<Coding>(*code_type);
    const Prepare prepare{.locations = Reals::of(locations.data()),
                          .confidences = Reals::of(confidences.data()),
                          .priors = Reals::of(priors.data()),
                          .boxes = on.workspace.template take<nms::Box>(locations.size() / 4),
                          .scores = on.workspace.template take<float>(confidences.size()),
                          .image_numbers = nms::Column::of(detections.data(), 7),
                          .box_count = indexable(locations.size()) / 4,
                          .score_count = indexable(confidences.size()),
                          .slot_count = images * keep_top_k,
                          .slots = keep_top_k,
                          .rows = rows,
                          .boxes_per_row = boxes_per_row(),
                          .prior_stride = has_own_priors ? 8 * rows : 0,
                          .coding = coding,
                          .has_variances = !variance_in_target || coding == Coding::tensorflow,
                          .has_logits = has_logits};
    on.each(std::max(prepare.score_count, prepare.slot_count), prepare);

    nms::Problem<nms::ScoreSource> problem{.images = images,
                                           .source = {.scores = prepare.scores,
                                                      .boxes = prepare.boxes,
                                                      .rows = rows,
                                                      .classes = classes,
                                                      .box_per_class = !share_location}};
    select_per_class(problem, score_threshold, background, top_k);
    const float pixel = is_normalized ? 0 : 1;
    problem.rules.overlap = {.threshold = iou_threshold, .order_ends = true, .area_pad = pixel, .overlap_pad = pixel};
    nms::Results& results = problem.results;
    results.capacity = keep_top_k;
    // Programs read the original's count as an integer, although its tensor is declared as float.
    results.counts = reinterpret_cast<std::int32_t*>(count.data());
    results.float_classes = nms::Column::of(detections.data() + 1, 7);
    results.scores = nms::Column::of(detections.data() + 2, 7);
    results.boxes = nms::Column::of(detections.data() + 3, 7);
    results.clip = true;
    nms::run(on, problem);
  }
};
OPGRAFT_OP(SsdNms);

}  // namespace opgraft::ops::ssd_nms
