// GatherKept: what the heads say of each detection besides its box, by Detect's indices.
#include <opgraft/op.hpp>

#include "../nms/nms.hpp"

namespace opgraft::ops::gather_kept {

using namespace kit;
using nms::HeadSource;

struct Grid {
  nms::Field values;
  int first_row = 0;
  int cells = 0;
  int width = 1;
  float stride_x = 1;
  float stride_y = 1;
};

/// Computes one element of the output.
struct Gather {
  Grid grids[HeadSource::max_heads];  // NOLINT(modernize-avoid-c-arrays): std::array is not for device code
  int grid_count = 0;
  int rows = 0;
  int slots = 0;
  int channels = 0;
  int point_size = 0;
  float gain = 1;
  float origin = 0;
  const int* indices = nullptr;
  float* kept = nullptr;

  OPGRAFT_HD void operator()(std::int64_t at) const {
    const std::int64_t slot = at / channels;
    const int row = indices[slot];
    kept[at] = row >= 0 && row < rows ? read(static_cast<int>(slot / slots), row, static_cast<int>(at % channels)) : 0;
  }

  OPGRAFT_HD float read(int image, int row, int channel) const {
    // Indexing the array by a variable would copy it to each thread's memory.
    Grid grid = grids[0];
    for (int i = 1; i < HeadSource::max_heads; ++i) {
      if (i < grid_count && row >= grids[i].first_row) grid = grids[i];
    }
    const int cell = (row - grid.first_row) % grid.cells;
    const float value = grid.values.at(image, (row - grid.first_row) / grid.cells, cell)[channel];
    if (point_size == 0) return value;
    const int axis = channel % point_size;
    if (axis == 2) return nms::sigmoid(value);
    const int place = axis == 0 ? cell % grid.width : cell / grid.width;
    return (static_cast<float>(place) + origin + gain * value) * (axis == 0 ? grid.stride_x : grid.stride_y);
  }
};

struct GatherKept {
  static constexpr Id id{"opgraft", "GatherKept", 1};
  static constexpr bool independent_rows = true;
  static constexpr std::array input_names{"indices", "heads"};
  static constexpr std::array output_names{"kept"};
  static constexpr std::array examples{
      "B,K@-1..40 B,6,6,5 B,6,3,3 channels=6 strides=8,8,16,16 point_size=3 point_gain=2",
      "B,K@-1..40 B,16,H,W channels=3 first_channel=5 strides=8,8 anchor_counts=2", "B,K@-1..9 B,N,5 channels=5"};

  Attr<"channels", int, Positive, AtMost<1 << 20>> channels;
  Attr<"first_channel", int, AtLeast<0>, AtMost<1 << 24>> first_channel = 0;
  Attr<"strides", List<float>, Positive> strides;
  Attr<"anchor_counts", List<int>, Positive, AtMost<HeadSource::max_anchors>> anchor_counts;
  Attr<"point_size", int, AtLeast<0>, AtMost<3>> point_size = 0;
  Attr<"point_gain", float> point_gain = 1.F;
  Attr<"point_origin", float> point_origin = 0.F;

  bool has_grids() const { return !strides.empty(); }
  std::size_t heads() const { return has_grids() ? strides.size() / 2 : 1; }
  int anchors_of(std::size_t head) const { return anchor_counts.empty() ? 1 : anchor_counts[head]; }
  int channel_axis() const { return has_grids() ? 1 : 2; }

  void validate() const {
    require(strides.size() % 2 == 0 && heads() <= HeadSource::max_heads, "strides has ", strides.size(),
            " values; expected an x, y pair for each of up to ", HeadSource::max_heads, " heads");
    require(anchor_counts.empty() || anchor_counts.size() == strides.size() / 2, "anchor_counts has ",
            anchor_counts.size(), " values for ", strides.size() / 2, " heads");
    require(point_size == 0 || (point_size > 1 && channels % point_size == 0 && has_grids()),
            "points need strides, and a point_size of 2 or 3 that divides the channels");
  }

  /// Rows come decoded, perhaps in pixels.
  InHalf in_half() const { return has_grids() ? InHalf::neutral : InHalf::exact_inputs; }

  Shape<3> shape(const Shape<2>& indices, const Shapes& inputs) const {
    require(inputs.size() == heads(), "got ", inputs.size(), " heads; the attributes describe ", heads());
    Dim values = 0;
    for (std::size_t head = 0; head < heads(); ++head) {
      const Shape<>& input = inputs[head];
      require(input.rank() == (has_grids() ? 4 : 3) && may_equal(input[0], indices[0]), "head ", head, " is ", input,
              "; expected ", has_grids() ? "[B,C,H,W]" : "[B,N,C]", " for the indices ", indices);
      const Dim own = input[channel_axis()];
      const int anchors = anchors_of(head);
      require(!own.known() || (own.value() % anchors == 0 && own.value() / anchors >= first_channel + channels),
              "head ", head, " is ", input, "; expected ", anchors, " x at least ", first_channel + channels,
              " channels");
      values = values + input[1] * input[2] * (has_grids() ? input[3] : 1);
    }
    nms::require_indexable(values);
    return {indices[0], indices[1], channels};
  }

  template <class Device, class T>
  void run(Device on, In<int, 2> indices, Inputs<T, any_rank, Layout::linear_or_hwc8> inputs,
           Out<float, 3> kept) const {
    Gather gather{.grids = {},
                  .slots = static_cast<int>(indices.dim(1)),
                  .channels = channels,
                  .point_size = point_size,
                  .gain = point_gain,
                  .origin = point_origin,
                  .indices = indices.data(),
                  .kept = kept.data()};
    for (std::size_t head = 0; head < heads(); ++head) {
      const auto input = inputs[head];
      if (input.size() == 0) continue;
      const int cell_axis = has_grids() ? 3 : 1;
      Grid& grid = gather.grids[gather.grid_count++];
      grid.values = nms::Field::of(input, channel_axis(), cell_axis, first_channel, anchors_of(head));
      grid.first_row = gather.rows;
      grid.width = static_cast<int>(input.dim(cell_axis));
      grid.cells = grid.width * static_cast<int>(has_grids() ? input.dim(2) : 1);
      grid.stride_x = has_grids() ? strides[2 * head] : 1;
      grid.stride_y = has_grids() ? strides[2 * head + 1] : 1;
      gather.rows += grid.cells * anchors_of(head);
    }
    on.each(kept.size(), gather);
  }
};
OPGRAFT_OP(GatherKept);

}  // namespace opgraft::ops::gather_kept
