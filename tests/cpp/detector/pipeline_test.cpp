#include "vision/detector/pipeline.hpp"

#include <atomic>

#include "base/files.hpp"
#include "base/output.hpp"
#include "opgraft/error.hpp"
#include "support/support.hpp"

namespace opgraft::detector {
namespace {

struct Threads {
  int decoders;
  std::size_t detectors;
  std::size_t batch;
};

void run_pipeline(std::span<const std::filesystem::path> files, const Threads& shape, const DetectBatch& detect,
                  const std::function<void(FrameDetections&)>& consume) {
  const std::vector<std::string> inputs(files.begin(), files.end());
  Pipeline pipeline(open_frames(inputs, {.threads = shape.decoders}), {shape.detectors, shape.batch}, detect);
  while (std::optional<FrameDetections> result = pipeline.next()) consume(*result);
}

/// File i is i + 1 pixels wide, and every seventh is broken.
class PhotoPipeline : public testing::Test {
 protected:
  PhotoPipeline() {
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

TEST_F(PhotoPipeline, DeliversEachFileOnceAndInOrder) {
  for (const Threads shape : {Threads{1, 1, 1}, {4, 3, 1}, {3, 2, 8}, {2, 4, 100}}) {
    int next = 0;
    run_pipeline(files, shape, report_widths, [&](FrameDetections& file) {
      EXPECT_EQ(file.frame.source, files[next]);
      const bool broken = next++ % 7 == 0;
      EXPECT_EQ(file.frame.error.empty(), !broken);
      EXPECT_EQ(file.detections.empty() ? 0 : file.detections.front().class_id, broken ? 0 : next);
    });
    EXPECT_EQ(next, files.size());
  }
}

TEST_F(PhotoPipeline, ReadsOnlyABoundedWayAhead) {
  const Threads shape{.decoders = 2, .detectors = 2, .batch = 3};
  const std::size_t bound = (2 * shape.decoders) + ((shape.detectors + 2) * shape.batch);
  // Each file comes to exist only when the pipeline is allowed to read it.
  for (std::size_t i = 0; i < files.size(); ++i) {
    save_image(Image(1, 1), files[i]);
    if (i >= bound) std::filesystem::remove(files[i]);
  }
  std::size_t released = bound;
  run_pipeline(files, shape, report_widths, [&](FrameDetections& file) {
    EXPECT_EQ(file.frame.error, "");
    if (released < files.size()) save_image(Image(1, 1), files[released++]);
  });
  EXPECT_EQ(released, files.size());
}

TEST_F(PhotoPipeline, AnExceptionOnEitherSideEndsIt) {
  std::atomic<int> batches = 0;
  const auto failing = [&](std::span<const ImageView> images) {
    if (++batches == 5) throw Error("the GPU is gone");
    return report_widths(images);
  };
  EXPECT_TRUE(
      test::fails_with([&] { run_pipeline(files, {2, 2, 1}, failing, [](FrameDetections&) {}); }, "GPU is gone"));
  EXPECT_LT(batches, 10);
  const auto full_disk = [](FrameDetections&) { throw Error("the disk is full"); };
  EXPECT_TRUE(test::fails_with([&] { run_pipeline(files, {2, 2, 1}, report_widths, full_disk); }, "disk is full"));
}

/// Frame i is one pixel of a buffer of its own, with the value i. After five, it fails.
struct Counting : FrameSource {
  explicit Counting(bool is_live) : is_live(is_live) {}

  std::vector<Frame> read(std::size_t /*most*/) override {
    if (reads == 5) throw Error("the cable is out");
    std::vector<Frame> frames(1);
    frames.front().held = std::make_shared<ImageView>(
        ImageView{.pixels = &values.at(reads++), .width = 1, .height = 1, .format = PixelFormat::gray});
    return frames;
  }
  bool live() const override { return is_live; }

  bool is_live;
  std::array<std::uint8_t, 5> values{0, 1, 2, 3, 4};
  int reads = 0;
};

TEST(Pipeline, ReadsALiveSourceOnlyWhenAskedAndAnyOtherAhead) {
  const auto nothing = [](std::span<const ImageView> images) { return std::vector<Detections>(images.size()); };
  for (const bool live : {true, false}) {
    auto owned = std::make_unique<Counting>(live);
    const Counting& source = *owned;
    Pipeline pipeline(std::move(owned), {.detectors = 2, .batch = 1}, nothing);
    for (int i = 0; i < 5; ++i) {
      EXPECT_EQ(*pipeline.next().value().frame.to_host().at(0, 0), i);
      EXPECT_EQ(source.reads, live ? i + 1 : std::min(i + 3, 5));
    }
    EXPECT_TRUE(test::fails_with([&] { pipeline.next(); }, "cable is out"));
    EXPECT_FALSE(pipeline.next());
  }
}

}  // namespace
}  // namespace opgraft::detector
