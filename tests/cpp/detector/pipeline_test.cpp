#include "vision/detector/pipeline.hpp"

#include <atomic>

#include "base/files.hpp"
#include "base/output.hpp"
#include "opgraft/error.hpp"
#include "support/support.hpp"

namespace opgraft::detector {
namespace {

/// File i is i + 1 pixels wide, and every seventh is broken.
class Pipeline : public testing::Test {
 protected:
  Pipeline() {
    for (int i = 0; i < 60; ++i) {
      files.push_back(folder / (std::to_string(i) + ".png"));
      if (i % 7 == 0) {
        write_file(files.back(), "broken");
      } else {
        save_image(Image(i + 1, 1), files.back());
      }
    }
  }

  static std::vector<Detections> report_widths(std::span<const ImageView> images) {
    std::vector<Detections> results;
    for (const ImageView& image : images) results.emplace_back(1).front().class_id = image.width;
    return results;
  }

  test::ScratchDir folder;
  std::vector<std::filesystem::path> files;
};

TEST_F(Pipeline, DeliversEachFileOnceAndInOrder) {
  for (const PipelineShape shape : {PipelineShape{1, 1, 1}, {4, 3, 1}, {3, 2, 8}, {2, 4, 100}}) {
    int next = 0;
    run_pipeline(files, shape, report_widths, [&](FileDetections& file) {
      EXPECT_EQ(file.path, files[next]);
      const bool broken = next++ % 7 == 0;
      EXPECT_EQ(file.error.empty(), !broken);
      EXPECT_EQ(file.detections.empty() ? 0 : file.detections.front().class_id, broken ? 0 : next);
    });
    EXPECT_EQ(next, files.size());
  }
}

TEST_F(Pipeline, ReadsOnlyABoundedWayAhead) {
  const PipelineShape shape{.decoders = 2, .detectors = 2, .batch = 3};
  const std::size_t bound = (2 * shape.decoders) + ((shape.detectors + 2) * shape.batch);
  // Each file comes to exist only when the pipeline is allowed to read it.
  for (std::size_t i = 0; i < files.size(); ++i) {
    save_image(Image(1, 1), files[i]);
    if (i >= bound) std::filesystem::remove(files[i]);
  }
  std::size_t released = bound;
  run_pipeline(files, shape, report_widths, [&](FileDetections& file) {
    EXPECT_EQ(file.error, "");
    if (released < files.size()) save_image(Image(1, 1), files[released++]);
  });
  EXPECT_EQ(released, files.size());
}

TEST_F(Pipeline, AnExceptionOnEitherSideEndsIt) {
  std::atomic<int> batches = 0;
  const auto failing = [&](std::span<const ImageView> images) {
    if (++batches == 5) throw Error("the GPU is gone");
    return report_widths(images);
  };
  EXPECT_TRUE(
      test::fails_with([&] { run_pipeline(files, {2, 2, 1}, failing, [](FileDetections&) {}); }, "GPU is gone"));
  EXPECT_LT(batches, 10);
  const auto full_disk = [](FileDetections&) { throw Error("the disk is full"); };
  EXPECT_TRUE(test::fails_with([&] { run_pipeline(files, {2, 2, 1}, report_widths, full_disk); }, "disk is full"));
}

}  // namespace
}  // namespace opgraft::detector
