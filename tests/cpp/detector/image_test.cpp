#include <algorithm>

#include "base/files.hpp"
#include "base/output.hpp"
#include "detector/pictures.hpp"
#include "media/image/codecs.hpp"
#include "media/image/font.hpp"
#include "opgraft/detector.hpp"
#include "opgraft/error.hpp"
#include "support/support.hpp"

namespace opgraft {
namespace {

using test::fails_with;
using test::noise;

Image decode(const std::string& file) { return decode_image(std::as_bytes(std::span(file))); }

TEST(Image, PngKeepsEveryPixel) {
  const Image image = noise(37, 21, 1);
  EXPECT_TRUE(std::ranges::equal(decode(image::encode_png(image)).pixels(), image.pixels()));
}

TEST(Image, EveryTruncationIsRefused) {
  const Image image = noise(9, 7, 2);
  for (const std::string& file : {image::encode_png(image), image::encode_jpeg(image)}) {
    EXPECT_EQ(decode(file).width(), 9);
    for (std::size_t size = 0; size < file.size(); ++size) EXPECT_THROW(decode(file.substr(0, size)), Error) << size;
  }
}

TEST(Image, DamageGivesAnErrorOrAWholePicture) {
  const Image image = noise(24, 16, 3);
  std::mt19937 random(3);
  int refused = 0;
  for (const std::string& file : {image::encode_png(image), image::encode_jpeg(image)}) {
    for (int trial = 0; trial < 200; ++trial) {
      std::string damaged = file;
      damaged[random() % damaged.size()] ^= static_cast<char>(1U << (random() % 8));
      try {
        const Image decoded = decode(damaged);
        EXPECT_EQ(decoded.pixels().size(), 3 * decoded.width() * decoded.height());
      } catch (const Error&) {
        ++refused;
      }
    }
  }
  EXPECT_GT(refused, 200);
}

TEST(Image, DamagedExifLeavesThePictureAsItIs) {
  const std::vector<std::uint8_t> exif{'I', 'I', 42, 0, 8, 0, 0, 0, 1, 0, 0x12, 1, 3, 0, 1, 0, 0, 0, 6, 0};
  EXPECT_EQ(image::upright(Image(3, 2), exif).width(), 2);
  for (std::size_t size = 0; size < exif.size(); ++size) {
    const std::vector<std::uint8_t> cut(exif.begin(), exif.begin() + size);
    EXPECT_EQ(image::upright(Image(3, 2), cut).width(), 3);
  }
}

TEST(Image, CopiesViewsOfEveryFormat) {
  const std::vector<std::uint8_t> bytes{1, 2, 3, 4, 0, 5, 6, 7, 8};
  const auto pixels = [&](PixelFormat format) {
    const Image image(ImageView{.pixels = bytes.data(), .width = 1, .height = 2, .pitch = 5, .format = format});
    return std::vector<int>(image.pixels().begin(), image.pixels().end());
  };
  EXPECT_EQ(pixels(PixelFormat::rgba), (std::vector{1, 2, 3, 5, 6, 7}));
  EXPECT_EQ(pixels(PixelFormat::bgr), (std::vector{3, 2, 1, 7, 6, 5}));
  EXPECT_EQ(pixels(PixelFormat::gray), (std::vector{1, 1, 1, 5, 5, 5}));
  EXPECT_TRUE(
      fails_with([&] { Image(ImageView{.pixels = bytes.data(), .width = 2, .height = 1, .pitch = 5}); }, "pitch"));
  EXPECT_TRUE(fails_with([] { Image(60'000, 60'000); }, "above the limit"));
}

TEST(Image, FoldersAreSearchedInOrderWithoutHiddenFiles) {
  const test::ScratchDir folder;
  std::filesystem::create_directories(folder / "sub.png");
  std::filesystem::create_directories(folder / ".cache");
  for (const char* name : {"b.JPG", "a.png", "notes.txt", "._a.png", "sub.png/c.jpeg", ".cache/d.png"}) {
    write_file(folder / name, "");
  }
  const std::vector<std::filesystem::path> arguments{"named", folder.path()};
  EXPECT_EQ(find_images(arguments), (std::vector<std::filesystem::path>{"named", folder / "a.png", folder / "b.JPG",
                                                                        folder / "sub.png/c.jpeg"}));
}

std::vector<float> ink(std::string_view text) { return image::letter(text, 20).cover; }

TEST(Font, ACapitalHasTheHeightAskedForAndStandsOnTheBaseline) {
  const image::Lettering text = image::letter("H", 20);
  std::vector<int> rows;
  for (int i = 0; i < std::ssize(text.cover); ++i) {
    if (text.cover[i] > 0.5F) rows.push_back(text.top + (i / text.width));
  }
  EXPECT_EQ(rows.front(), -20);
  EXPECT_EQ(rows.back(), -1);
  EXPECT_LT(image::width_of("ill", 20), image::width_of("WWW", 20) / 2);
}

TEST(Font, HasLettersOfManyScripts) {
  std::vector<std::vector<float>> seen{ink("犬")};
  for (const char* letter : {"e", "é", "ř", "ệ", "λ", "ж", "շ", "ძ", "\u05e9", "\u0643"}) {
    EXPECT_TRUE(image::is_legible(letter)) << letter;
    EXPECT_EQ(std::ranges::count(seen, ink(letter)), 0) << letter;
    seen.push_back(ink(letter));
  }
  for (const char* text : {"", " ", "犬 猫", "\xe2"}) EXPECT_FALSE(image::is_legible(text)) << text;
}

TEST(Font, HebrewAndArabicRunFromTheRightAndArabicIsJoined) {
  const std::string from_the_left{'\xe2', '\x80', '\xad'};  // U+202D
  EXPECT_EQ(ink("\u05db\u05dc\u05d1"), ink(from_the_left + "\u05d1\u05dc\u05db"));
  // Kaf, lam and beh, against their final, medial and initial forms.
  EXPECT_EQ(ink("\u0643\u0644\u0628"), ink(from_the_left + "\ufe90\ufee0\ufedb"));
}

TEST(Draw, PaintsTheOutlineAndALabelAndNothingElse) {
  Image image(200, 120);
  const Detection detection{.class_id = 0, .name = "dog", .score = 0.9F, .box = {40, 50, 160, 100}};
  draw_detections(image, {&detection, 1});
  int white_pixels = 0;
  for (int y = 0; y < image.height(); ++y) {
    for (int x = 0; x < image.width(); ++x) {
      const bool untouched = x < 39 || x > 160 || y < 28 || y > 100 || (x > 43 && x < 157 && y > 53 && y < 97);
      ASSERT_TRUE(!untouched || image.at(x, y)[0] == 0) << x << "," << y;
      white_pixels += image.at(x, y)[1] > 200 ? 1 : 0;
    }
  }
  EXPECT_GT(white_pixels, 60);
  for (const auto& [x, y] : {std::pair{40, 75}, {160, 75}, {140, 50}, {100, 100}}) EXPECT_GT(image.at(x, y)[0], 200);
}

TEST(Draw, LeavesACrowdVisible) {
  Detections crowd;
  for (int i = 0; i < 100; ++i) {
    const auto [row, column] = std::div(i, 10);
    const auto x = static_cast<float>(100 + (14 * column));
    const auto y = static_cast<float>(100 + (14 * row));
    crowd.push_back({.class_id = 0, .name = "ship", .score = 0.9F, .box = {x, y, x + 12, y + 12}});
  }
  Image image(340, 340);
  draw_detections(image, crowd);
  for (const Detection& each : crowd) EXPECT_EQ(image.at(each.box.x1 + 6, each.box.y1 + 6)[0], 0);
  EXPECT_GT(image.at(103, 92)[0], 0) << "the first has room for its label";
}

TEST(Draw, StaysInsideAnyImage) {
  const Detections wild{{.class_id = -7, .name = std::string(500, 'W'), .score = NAN, .box = {-1e30F, NAN, 1e30F, 5}},
                        {.class_id = 3, .name = "犬", .score = 1, .box = {9, 9, 0, 0}}};
  for (const int size : {2, 7, 30}) {
    Image image(size, size);
    draw_detections(image, wild);
    EXPECT_GT(std::ranges::max(image.pixels()), 0);
  }
}

}  // namespace
}  // namespace opgraft
