#include "opgraft/frames.hpp"

#include <cmath>
#include <random>

#include "base/files.hpp"
#include "base/output.hpp"
#include "media/image/codecs.hpp"
#include "media/nvjpeg/nvjpeg.hpp"
#include "opgraft/error.hpp"
#include "pictures.hpp"
#include "support/support.hpp"

namespace opgraft {
namespace {

Image waves(int width, int height) {
  Image image(width, height);
  for (int y = 0; y < height; ++y) {
    for (int x = 0; x < width; ++x) {
      for (int c = 0; c < 3; ++c) image.at(x, y)[c] = std::lround(128 + (100 * std::sin((x + (c * y) + width) / 9.)));
    }
  }
  return image;
}

std::string with_orientation(std::string jpeg, char code) {
  using std::string_literals::operator""s;
  return jpeg.insert(2, "\xff\xe1\0\x1e"s + "Exif\0\0MM\0*\0\0\0\x08\0\1\1\x12\0\3\0\0\0\1\0"s + code + "\0\0"s);
}

std::vector<Frame> read_all(FrameSource& source) {
  std::vector<Frame> all;
  for (std::vector<Frame> frames; !(frames = source.read(7)).empty();)
    std::ranges::move(frames, std::back_inserter(all));
  return all;
}

/// Of 53 by 37 pixels, from another encoder.
std::vector<std::string> small_photos() {
  const std::filesystem::path folder = test::source_dir() / "tests/fuzz/seeds/image";
  return {folder / "plain-420-restarts.jpg", folder / "plain-422.jpg", folder / "plain-grey.jpg"};
}

/// 0 unless it is plain.
int width_of(const std::string& file) {
  const auto size = image::plain_jpeg_size({reinterpret_cast<const std::uint8_t*>(file.data()), file.size()});
  return size ? size->width : 0;
}

TEST(PlainJpeg, IsWholeAndUpright) {
  const std::string jpeg = image::encode_jpeg(waves(40, 24));
  EXPECT_EQ(width_of(jpeg), 40);
  EXPECT_EQ(width_of(jpeg + "a phone's trailer"), 40);
  for (char code = 1; code <= 8; ++code) EXPECT_EQ(width_of(with_orientation(jpeg, code)), code == 1 ? 40 : 0);
  for (std::size_t size = 0; size < jpeg.size(); ++size) EXPECT_EQ(width_of(jpeg.substr(0, size)), 0) << size;
  EXPECT_EQ(width_of(image::encode_png(waves(40, 24))), 0);
}

TEST(PlainJpeg, HasNoDamageThatLibjpegWouldReport) {
  std::vector<std::string> files{image::encode_jpeg(waves(53, 37))};
  for (const std::string& path : small_photos()) files.push_back(read_file(path));
  std::minstd_rand random(1);
  for (const std::string& whole : files) {
    EXPECT_EQ(width_of(whole), 53);
    const std::size_t data = whole.find("\xff\xda") + 14;
    int damaged = 0;
    for (int trial = 0; trial < 300; ++trial) {
      std::string file = whole;
      const std::size_t at = data + (random() % (file.size() - 2 - data));
      const std::size_t length = std::min<std::size_t>(1 + (random() % 40), file.size() - 2 - at);
      file.replace(at, length, std::string(trial % 3 == 0 ? 0 : length, static_cast<char>(trial % 2 * random())));
      if (!test::fails_with([&] { decode_image(std::as_bytes(std::span(file))); }, "JPEG")) continue;
      ++damaged;
      EXPECT_EQ(width_of(file), 0) << trial;
    }
    EXPECT_GT(damaged, 50);
  }
}

class FramesGpu : public testing::Test {
 protected:
  void SetUp() override {
    SKIP_WITHOUT_GPU();
    try {
      nvjpeg::library();
    } catch (const Error& error) {
      GTEST_SKIP() << error.what();
    }
  }
};

TEST_F(FramesGpu, SubsampledAndGreyPhotosAreNearlyTheCpus) {
  for (const std::string& file : small_photos()) {
    Frame found = open_frames({&file, 1}, {.decoder = FrameDecoder::gpu})->read(1).at(0);
    EXPECT_TRUE(found.view().on_gpu) << file;
    EXPECT_LT(test::mean_distance(found.to_host(), load_image(file)), 1) << file;
  }
}

TEST_F(FramesGpu, PhotosAreTheCpusAndInOrder) {
  const test::ScratchDir folder;
  std::vector<std::string> files;
  for (int i = 0; i < 300; ++i) {
    const Image image = waves(17 + (i * 37 % 300), 9 + (i * 53 % 200));
    std::string file = i % 10 == 1 ? image::encode_png(image) : image::encode_jpeg(image);
    if (i % 10 == 2) file = with_orientation(file, static_cast<char>(2 + (i / 10 % 7)));
    if (i % 20 == 3) file.resize(file.size() - 20);
    if (i % 20 == 13) file.erase(file.size() - 42, 40);
    files.push_back(folder / (std::to_string(i) + ".jpg"));
    if (i % 10 != 4) write_file(files.back(), file);
  }
  const std::vector<Frame> expected = read_all(*open_frames(files));
  std::vector<Frame> found = read_all(*open_frames(files, {.decoder = FrameDecoder::gpu}));
  ASSERT_EQ(found.size(), files.size());
  for (std::size_t i = 0; i < files.size(); ++i) {
    SCOPED_TRACE(i);
    EXPECT_EQ(found[i].source, files[i]);
    EXPECT_EQ(found[i].error, expected[i].error);
    EXPECT_EQ(found[i].view().on_gpu, i % 10 == 0 || i % 10 > 4);
    const Image& image = found[i].to_host();
    ASSERT_EQ(image.width(), expected[i].image.width());
    ASSERT_EQ(image.height(), expected[i].image.height());
    // JPEG leaves the rounding of the inverse transform to the decoder.
    EXPECT_TRUE(std::ranges::equal(image.pixels(), expected[i].image.pixels(),
                                   [](int a, int b) { return std::abs(a - b) <= 4; }));
  }
}

}  // namespace
}  // namespace opgraft
