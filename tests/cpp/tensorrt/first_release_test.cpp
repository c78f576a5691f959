#include "base/text.hpp"
#include "opgraft/detector_info.hpp"
#include "runtime/tensorrt/label.hpp"
#include "support/support.hpp"

namespace opgraft::test {
namespace {

TEST(FirstRelease, AnEnginesLabelStillDescribesItsDetector) {
  const std::string name = read_text_file(source_dir() / "tests/fixtures/first_release/label.txt");
  const auto [tensorrt, json, independent_rows] = trt::Label::find("ptrt" + name + '\0').value();
  EXPECT_EQ(tensorrt, "8.5.3");
  EXPECT_FALSE(independent_rows);
  const DetectorInfo info = DetectorInfo::from_json(json);
  EXPECT_EQ(info.input, "input");
  EXPECT_EQ(info.names, (std::vector<std::string>{"circle", "square", "triangle", "star", "ring"}));
  EXPECT_EQ(info.preprocessing, (Preprocessing{.width = 256, .height = 160, .fit = Fit::stretch, .border = 127.5F}));
  EXPECT_EQ(info.outputs, DetectorOutputs());
}

}  // namespace
}  // namespace opgraft::test
