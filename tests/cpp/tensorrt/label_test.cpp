#include "runtime/tensorrt/label.hpp"

#include <random>

#include "support/support.hpp"

namespace opgraft::test {
namespace {

using trt::Label;

TEST(Label, OfTheFirstReleaseIsRead) {
  EXPECT_EQ(Label::find(R"(opgraft-engine:1:10.16.1:7:{"a":1})"), (Label{"10.16.1", R"({"a":1})"}));
}

TEST(Label, IsFoundAmongOtherBytes) {
  std::mt19937 random(5);
  const auto noise = [&] {
    std::string bytes(random() % 300, '\0');
    for (char& byte : bytes) byte = static_cast<char>(random());
    return bytes;
  };
  for (int trial = 0; trial < 100; ++trial) {
    const Label label{"8.5.3", noise()};
    EXPECT_EQ(Label::find(noise() + label.text() + noise()), label);
    EXPECT_EQ(Label::find(noise()), std::nullopt);
  }
}

TEST(Label, APackedOneIsReadWhole) {
  for (const std::size_t size : {1, 2, 3, 4, 5, 1000, 100'000}) {
    std::string json;
    for (std::size_t i = 0; i < size; ++i) json += static_cast<char>(i * i);
    const Label label{"8.5.3", json, size % 2 == 0};
    EXPECT_EQ(Label::find("before" + label.packed() + "after"), label);
  }
  // As Python's zlib and base64 write it.
  EXPECT_EQ(Label::find("opgraft-engine:2:8.5.3:14:eJyrrgUAAXUA+Q"), (Label{"8.5.3", "{}"}));
  EXPECT_TRUE(fails_with([] { Label::find("opgraft-engine:2:8.5.3:4:eJyr"); }, "damaged"));
}

TEST(Label, TheFullestWins) {
  const Label brief{"8.5.3", "{}"};
  const Label full{"8.5.3", R"({"names":["opgraft-engine:9:"]})"};
  EXPECT_EQ(Label::find(brief.text() + full.text() + brief.text()), full);
}

TEST(Label, IndependentRowsAreRecordedAfterTheDetector) {
  const Label brief{"8.5.3", "{}", true};
  EXPECT_EQ(brief.text(), "opgraft-engine:1:8.5.3:2:{}:rows");
  EXPECT_EQ(Label::find(Label{"8.5.3", "{...}"}.text() + brief.text()), (Label{"8.5.3", "{...}", true}));
}

TEST(Label, ACutOneIsIgnoredAndANewerOneRefused) {
  const std::string text = Label{"8.5.3", "{}"}.text();
  for (std::size_t size = 0; size < text.size(); ++size) EXPECT_EQ(Label::find(text.substr(0, size)), std::nullopt);
  EXPECT_TRUE(fails_with([] { Label::find("opgraft-engine:3:anything"); }, "a newer opgraft"));
}

}  // namespace
}  // namespace opgraft::test
