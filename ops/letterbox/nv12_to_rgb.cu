// From a hardware decoder's 4:2:0 planes to an upright RGB picture, which Letterbox takes.
#include <opgraft/op.hpp>

namespace opgraft::nv12 {
namespace {

using namespace kit;

struct ColourWriter {
  In<std::uint8_t, 2> luma;
  In<std::uint8_t, 2> chroma;
  Out<std::uint8_t, 3> picture;
  int width;
  int sample_bytes;
  int orientation;
  float red_weight;
  float blue_weight;
  bool full_range;

  /// In 8-bit steps. Wider samples are little-endian, with their bits at the top.
  OPGRAFT_HD float sample(const In<std::uint8_t, 2>& plane, int row, int column) const {
    const std::uint8_t* bytes = &plane(row, column * sample_bytes);
    return sample_bytes == 1 ? bytes[0] : bytes[1] + (bytes[0] / 256.F);
  }

  static OPGRAFT_HD std::uint8_t byte(float value) {
    return static_cast<std::uint8_t>(rintf(fminf(fmaxf(value, 0.F), 255.F)));
  }

  OPGRAFT_HD void operator()(std::int64_t pixel) const {
    const int y = static_cast<int>(pixel) / static_cast<int>(picture.dim(1));
    const int x = static_cast<int>(pixel) % static_cast<int>(picture.dim(1));
    int column = orientation >= 5 ? y : x;
    int row = orientation >= 5 ? x : y;
    if (orientation == 2 || orientation == 3 || orientation >= 7) column = width - 1 - column;
    if (orientation == 3 || orientation == 4 || orientation == 6 || orientation == 7) {
      row = static_cast<int>(luma.dim(0)) - 1 - row;
    }
    const float full_gain = sample_bytes == 1 ? 1.F : 256.F / 257;
    const float grey =
        full_range ? sample(luma, row, column) * full_gain : (sample(luma, row, column) - 16) * 255 / 219;
    const float gain = full_range ? 2 * full_gain : 2 * 255.F / 224;
    const float to_blue = (sample(chroma, row / 2, column / 2 * 2) - 128) * gain * (1 - blue_weight);
    const float to_red = (sample(chroma, row / 2, (column / 2 * 2) + 1) - 128) * gain * (1 - red_weight);
    const float to_green = ((red_weight * to_red) + (blue_weight * to_blue)) / (red_weight + blue_weight - 1);
    picture(y, x, 0) = byte(grey + to_red);
    picture(y, x, 1) = byte(grey + to_green);
    picture(y, x, 2) = byte(grey + to_blue);
  }
};

}  // namespace

struct Nv12ToRgb {
  static constexpr Id id{"opgraft", "Nv12ToRgb", 1};
  static constexpr std::array input_names{"luma", "chroma"};
  static constexpr std::array output_names{"picture"};
  static constexpr std::array examples{
      "uint8:H,16@0..255 uint8:H,16@0..255 H=1..20 width=16",
      "uint8:H,32@0..255 uint8:4,24@0..255 H=1..7 width=11 sample_bytes=2 full_range=1 orientation=6",
  };

  Attr<"width", int, Positive, AtMost<32768>> width;
  Attr<"sample_bytes", int, Positive, AtMost<2>> sample_bytes = 1;
  Attr<"red_weight", float, Positive> red_weight = 0.299F;
  Attr<"blue_weight", float, Positive> blue_weight = 0.114F;
  Attr<"full_range", bool> full_range = false;
  Attr<"orientation", int, Positive, AtMost<8>> orientation = 1;

  void validate() const {
    require(red_weight + blue_weight < 1, "red_weight and blue_weight must leave some to green");
  }

  Shape<3> shape(Shape<2> luma, Shape<2> chroma) const {
    const auto reaches = [](Dim extent, Dim least) { return may_equal(min(extent, least), least); };
    const Dim height = luma[0];
    require(reaches(32768, height), "luma has more than 32768 rows: ", luma);
    require(reaches(luma[1], width * sample_bytes), "the rows of luma ", luma, " are too short for the width ", width);
    require(reaches(chroma[0], ceil_div(height, 2)) && reaches(chroma[1], (width + 1) / 2 * 2 * sample_bytes),
            "chroma ", chroma, " must have a pair of samples for each 2x2 pixels");
    return orientation >= 5 ? Shape<3>{width, height, 3} : Shape<3>{height, width, 3};
  }

  template <class Device>
  void run(Device on, In<std::uint8_t, 2> luma, In<std::uint8_t, 2> chroma, Out<std::uint8_t, 3> picture) const {
    on.each(picture.size() / 3,
            ColourWriter{luma, chroma, picture, width, sample_bytes, orientation, red_weight, blue_weight, full_range});
  }
};
OPGRAFT_OP(Nv12ToRgb);

}  // namespace opgraft::nv12
