// From 8-bit pictures to a network's input in one pass: resize, pad, reorder the colours and normalise.
#include <opgraft/op.hpp>

#include "bilinear.hpp"
#include "placement.hpp"

namespace opgraft::letterbox {
namespace {

using namespace kit;

struct Plane {
  int source_channel;
  float mean;
  float deviation;
};

/// Writes every plane of one pixel of the output.
template <class T>
struct PixelWriter {
  In<std::uint8_t, 4> pictures;
  Out<T, 4> output;
  Placement at;
  Axis columns;
  Axis rows;
  Plane planes[3];
  float border;

  OPGRAFT_HD void operator()(std::int64_t pixel) const {
    const std::int64_t picture = pixel / output.stride(1);
    const int within = static_cast<int>(pixel - (picture * output.stride(1)));
    const int y = within / static_cast<int>(output.dim(3));
    const int x = within % static_cast<int>(output.dim(3));
    float values[3] = {border, border, border};
    if (x >= at.left && x < at.left + at.width && y >= at.top && y < at.top + at.height) {
      const Taps row = rows.row(y - at.top);
      const Taps column = columns.column(x - at.left);
      int colour[3];
      for (int i = 0; i < 3; ++i) {
        const std::uint8_t* channel = &pictures(picture, 0, 0, planes[i].source_channel);
        colour[i] = blend(channel, pictures.stride(1), pictures.stride(2), row, column);
      }
      if (output.dim(1) == 1) colour[0] = ((9798 * colour[0]) + (19235 * colour[1]) + (3735 * colour[2]) + 16384) >> 15;
      for (int i = 0; i < 3; ++i) values[i] = static_cast<float>(colour[i]);
    }
    for (int i = 0; i < 3; ++i) {
      if (i < output.dim(1)) output(picture, i, y, x) = (values[i] - planes[i].mean) / planes[i].deviation;
    }
  }
};

}  // namespace

struct Letterbox {
  static constexpr Id id{"opgraft", "Letterbox", 1};
  static constexpr std::array input_names{"pictures"};
  static constexpr std::array output_names{"input"};
  static constexpr std::array examples{
      "uint8:B,H,W,3@0..255 H=1..40 W=1..50 width=24 height=16",
      "uint8:B,H,W,4@0..255 H=1..40 W=1..50 width=17 height=33 fit=corner source=bgr mean=1,2,3 fp16=1",
      "uint8:B,H,W,1@0..255 H=1..40 W=1..50 width=8 height=8 fit=stretch planes=gray",
  };
  using Dtypes = OneOf<float, Half>;

  Attr<"width", int, Positive, AtMost<32768>> width;
  Attr<"height", int, Positive, AtMost<32768>> height;
  Attr<"fit", std::string_view> fit = "letterbox";
  Attr<"source", std::string_view> source = "rgb";
  Attr<"planes", std::string_view> planes = "rgb";
  Attr<"border", float> border = 114.F;
  Attr<"mean", std::array<float, 3>> mean{0.F, 0.F, 0.F};
  Attr<"deviation", std::array<float, 3>, Positive> deviation{255.F, 255.F, 255.F};
  Attr<"fp16", bool> fp16 = false;

  void validate() const {
    require(*fit == "letterbox" || *fit == "corner" || *fit == "stretch",
            "fit must be letterbox, corner or stretch, not '", fit, "'");
    require(*source == "rgb" || *source == "bgr", "source must be rgb or bgr, not '", source, "'");
    require(*planes == "rgb" || *planes == "bgr" || *planes == "gray", "planes must be rgb, bgr or gray, not '", planes,
            "'");
    require(deviation[0] >= 1 || deviation[1] >= 1 || deviation[2] >= 1,
            "mean and deviation apply to pixels of 0 to 255, not 0 to 1: multiply them by 255");
  }

  template <class T>
  bool supports() const {
    return std::is_same_v<T, Half> == *fp16;
  }

  Shape<4> shape(Shape<4> pictures) const {
    const Dim channels = pictures[3];
    require(may_equal(channels, 1) || may_equal(channels, 3) || may_equal(channels, 4),
            "pictures must be [batch,height,width,1 or 3 or 4], not ", pictures);
    return {pictures[0], *planes == "gray" ? 1 : 3, height, width};
  }

  template <class Device, class T>
  void run(Device on, In<std::uint8_t, 4> pictures, Out<T, 4> output) const {
    const Size size{static_cast<int>(pictures.dim(2)), static_cast<int>(pictures.dim(1))};
    // A picture without pixels leaves only the border.
    const Placement at = pictures.size() == 0 ? Placement{} : place(size, {width, height}, *fit);
    PixelWriter<T> write{pictures, output, at, {size.width, at.width}, {size.height, at.height}, {}, border};
    const bool reverse = (*source == "bgr") != (*planes == "bgr");
    for (int i = 0; i < 3; ++i) {
      const int colour = reverse ? 2 - i : i;
      write.planes[i] = {pictures.dim(3) == 1 ? 0 : colour, mean[i], deviation[i]};
    }
    on.each(output.size() / output.dim(1), write);
  }
};
OPGRAFT_OP(Letterbox);

}  // namespace opgraft::letterbox
