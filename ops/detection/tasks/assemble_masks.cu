// AssembleMasks: each detection's mask as logits at the prototypes' resolution, within its box alone. These windows lie
// end to end in one output, whose size does not depend on how many detections there may be.
#include <opgraft/op.hpp>

#include "../nms/nms.hpp"

namespace opgraft::ops::assemble_masks {

using namespace kit;

/// In cells of the prototypes.
struct Window {
  int left = 0;
  int top = 0;
  int width = 0;
  int height = 0;
  int offset = -1;  ///< Of its first logit; -1 if it has none.
};

struct Problem {
  const int* counts;
  const float* boxes;
  const float* coefficients;
  const float* prototypes;
  Window* windows;
  float* masks;
  int* used;  ///< Logits, of each image.
  int slots;
  int channels;
  int height;
  int width;
  int room;
  float stride_x;
  float stride_y;

  OPGRAFT_HD int count(std::int64_t image) const { return counts[image] < slots ? counts[image] : slots; }

  /// Interpolating at a coordinate reads the cell at or before it, and the next.
  OPGRAFT_HD static int cell_at(float pixels, float stride, float margin, int extent) {
    const float cell = floorf(pixels / stride - 0.5F) + margin;
    return cell > 0 ? static_cast<int>(nms::smaller(cell, static_cast<float>(extent))) : 0;
  }

  /// It has a cell to spare on each side, since a picture's last pixel in the box has its centre outside.
  OPGRAFT_HD Window window(std::int64_t image, int slot) const {
    const float* box = boxes + (image * slots + slot) * 4;
    const int left = cell_at(box[0], stride_x, -1, width);
    const int top = cell_at(box[1], stride_y, -1, height);
    const int right = cell_at(box[2], stride_x, 3, width);
    const int bottom = cell_at(box[3], stride_y, 3, height);
    return right > left && bottom > top ? Window{left, top, right - left, bottom - top} : Window{};
  }
};

/// For each slot, and once more for each image to find how much of its room is used.
struct PlaceWindow : Problem {
  OPGRAFT_HD void operator()(std::int64_t task) const {
    const std::int64_t image = task / (slots + 1);
    const int slot = static_cast<int>(task % (slots + 1));
    const int kept = count(image);
    if (slot >= kept && slot < slots) {
      windows[image * slots + slot] = {};
      return;
    }
    int offset = 0;
    bool fits = true;
    for (int earlier = 0; earlier < slot && earlier < kept && fits; ++earlier) {
      const Window other = window(image, earlier);
      fits = other.width * other.height <= room - offset;
      if (fits) offset += other.width * other.height;
    }
    if (slot == slots) {
      used[image] = offset;
      return;
    }
    Window own = window(image, slot);
    if (fits && own.width * own.height <= room - offset) own.offset = offset;
    windows[image * slots + slot] = own;
  }
};

/// For each element of the masks.
struct FillWindows : Problem {
  OPGRAFT_HD void operator()(std::int64_t element) const {
    const std::int64_t image = element < room ? 0 : element / room;
    const auto at = static_cast<int>(element - image * room);
    masks[element] = at < used[image] ? logit(image, at) : 0;
  }

  OPGRAFT_HD float logit(std::int64_t image, int at) const {
    const Window* own = windows + image * slots;
    int slot = 0;
    for (int end = count(image); end - slot > 1;) {
      const int middle = (slot + end) / 2;
      (own[middle].offset >= 0 && own[middle].offset <= at ? slot : end) = middle;
    }
    const Window window = own[slot];
    const int within = at - window.offset;
    const float* weights = coefficients + (image * slots + slot) * channels;
    const float* values = prototypes + (image * channels * height + window.top + within / window.width) * width +
                          window.left + within % window.width;
    float sum = 0;
    for (int channel = 0; channel < channels; ++channel) sum += weights[channel] * values[channel * height * width];
    return sum;
  }
};

struct AssembleMasks {
  static constexpr Id id{"opgraft", "AssembleMasks", 1};
  static constexpr bool independent_rows = true;
  static constexpr std::array input_names{"num_detections", "boxes", "coefficients", "prototypes"};
  static constexpr std::array output_names{"windows", "masks"};
  static constexpr std::array examples{"B,1@0..9 B,9,4@0..40 B,9,3 B,3,H,W planes=2"};

  Attr<"strides", std::array<float, 2>, Positive> strides{4.F, 4.F};
  Attr<"planes", int, Positive, AtMost<1 << 20>> planes = 16;

  Shapes shape(const Shape<2>& counts, const Shape<3>& boxes, const Shape<3>& coefficients,
               const Shape<4>& prototypes) const {
    const auto [batch, channels, height, width] = prototypes;
    const Dim slots = boxes[1];
    require(may_equal(counts, Shape<2>{batch, 1}) && may_equal(boxes, Shape<3>{batch, slots, 4}) &&
                may_equal(coefficients, Shape<3>{batch, slots, channels}),
            "for prototypes ", prototypes, ", expected [B,1], [B,K,4] and [B,K,", channels, "], not ", counts, ", ",
            boxes, " and ", coefficients);
    nms::require_indexable(slots);
    nms::require_indexable(max(channels, planes) * height * width);
    return {{batch, slots, 5}, {batch, height * width * planes}};
  }

  static std::size_t workspace(const Shape<2>& counts) { return Workspace::bytes<int>(counts[0]); }

  template <class Device>
  void run(Device on, In<int, 2> counts, In<float, 3> boxes, In<float, 3> coefficients, In<float, 4> prototypes,
           Out<int, 3> windows, Out<float, 2> masks) const {
    const Problem problem{counts.data(),
                          boxes.data(),
                          coefficients.data(),
                          prototypes.data(),
                          reinterpret_cast<Window*>(windows.data()),
                          masks.data(),
                          on.workspace.template take<int>(counts.dim(0)),
                          static_cast<int>(boxes.dim(1)),
                          static_cast<int>(prototypes.dim(1)),
                          static_cast<int>(prototypes.dim(2)),
                          static_cast<int>(prototypes.dim(3)),
                          static_cast<int>(masks.dim(1)),
                          strides[0],
                          strides[1]};
    on.each(counts.dim(0) * (problem.slots + 1), PlaceWindow{problem});
    on.each(masks.size(), FillWindows{problem});
  }
};
OPGRAFT_OP(AssembleMasks);

}  // namespace opgraft::ops::assemble_masks
