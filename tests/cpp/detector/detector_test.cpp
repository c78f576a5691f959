#include "opgraft/detector.hpp"

#include <atomic>
#include <sstream>
#include <thread>

#include "detector/pictures.hpp"
#include "support/support.hpp"

namespace opgraft {
namespace {

using test::fails_with;
using test::noise;

/// A detector without weights, which reads its input as rows of four corners and two scores. Its detections change with
/// any pixel that is misplaced, and need no arithmetic that could differ between devices.
Model transparent_detector(const Dimension& batch, DataType type, bool quantizes = false) {
  Model model = Model::create("transparent");
  GraphBuilder graph(model);
  std::string input = graph.input("input", type, {batch, 3, 24, 32});
  if (quantizes) {
    graph.add(Node("DynamicQuantizeLinear", {input}, {"quantized", "scale", "zero"}));
    input = graph.add("DequantizeLinear", {"quantized", "scale", "zero"});
  }
  const std::string rows = graph.add("Reshape", {input, graph.constant(Constant::list(Ints{0, 384, 6}))});
  const Strings outputs{"num_detections", "boxes", "scores", "classes", "indices"};
  graph.add_plugin(Node("Detect", {rows}, outputs,
                        {{"layout", "rows"},
                         {"box_coding", "corners"},
                         {"num_classes", std::int64_t{2}},
                         {"box_scale", Floats{32, 24}},
                         {"iou_threshold", 1.F},
                         {"max_detections", std::int64_t{384}}}));
  for (const std::string& output : outputs) graph.output(output);
  tidy(model);
  DetectorInfo info;
  info.family = "yolov8";
  info.input = "input";
  info.names = {"cat", "dog"};
  info.preprocessing.width = 32;
  info.preprocessing.height = 24;
  model.set_metadata(DetectorInfo::metadata_key, info.to_json());
  return model;
}

/// `image` in another format, with gaps between its rows.
struct PaddedFrame {
  PaddedFrame(const Image& image, PixelFormat format, std::size_t gap) {
    const int step = bytes_per_pixel(format);
    const std::size_t pitch = (image.width() * step) + gap;
    const bool reversed = format == PixelFormat::bgr || format == PixelFormat::bgra;
    bytes.assign(pitch * image.height(), 77);
    for (int y = 0; y < image.height(); ++y) {
      for (int x = 0; x < image.width(); ++x) {
        for (int c = 0; c < 3; ++c) bytes[(y * pitch) + (x * step) + (reversed ? 2 - c : c)] = image.at(x, y)[c];
      }
    }
    view = {.pixels = bytes.data(), .width = image.width(), .height = image.height(), .pitch = pitch, .format = format};
  }

  std::vector<std::uint8_t> bytes;
  ImageView view;
};

class DetectorTest : public testing::Test {
 protected:
  DetectorTest() {
    for (int i = 0; i < 11; ++i) images.push_back(noise(5 + (i * 37 % 90), 3 + (i * 53 % 70), i));
    views.assign(images.begin(), images.end());
  }

  Detector open(const Model& model, Runtime runtime = Runtime::cpu, int max_batch = 0) const {
    model.save(folder / "model.onnx");
    DetectorOptions options;
    options.session.runtime = runtime;
    options.session.threads = 1;
    options.max_batch = max_batch;
    return Detector(folder / "model.onnx", options);
  }

  std::vector<Detections> one_by_one(const Detector& detector) const {
    std::vector<Detections> results;
    for (const Image& image : images) EXPECT_GT(results.emplace_back(detector.detect(image)).size(), 50);
    return results;
  }

  void expect_threads_and_files_give(const std::vector<Detections>& expected, const Detector& detector) const {
    std::atomic<int> agreeing = 0;
    {
      std::vector<std::jthread> threads;
      while (threads.size() < 6) {
        threads.emplace_back(
            [&] { agreeing += one_by_one(detector) == expected && detector.detect(views) == expected; });
      }
    }
    EXPECT_EQ(agreeing, 6);

    std::vector<std::filesystem::path> files;
    for (const Image& image : images)
      save_image(image, files.emplace_back(folder / (std::to_string(files.size()) + ".png")));
    std::vector<Detections> found;
    detector.detect_files(files, [&](FileDetections& file) { found.push_back(file.detections); });
    EXPECT_TRUE(found == expected);
  }

  test::ScratchDir folder;
  std::vector<Image> images;
  std::vector<ImageView> views;
};

TEST(Detector, FindsTheShapesOfTheDemo) {
  const std::filesystem::path model = test::source_dir() / "demo/shapes.cfg";
  const std::filesystem::path photo = test::source_dir() / "demo/scene.png";
  std::ostringstream out;
  const opgraft::Detector detector(model);
  for (const opgraft::Detection& found : detector.detect(opgraft::load_image(photo))) {
    out << found.name << ' ' << found.score << '\n';
  }
  EXPECT_NE(out.str().find("star 0."), std::string::npos) << out.str();
}

TEST(Detector, StreamsAFolder) {
  const opgraft::Detector detector(test::source_dir() / "demo/shapes.cfg");
  const std::string input = test::source_dir() / "demo";
  std::ostringstream out;
  opgraft::DetectionStream results = detector.stream(input);
  while (const std::optional<opgraft::FrameDetections> result = results.next()) {
    const opgraft::Frame& frame = result->frame;
    if (!frame.error.empty()) throw std::runtime_error(frame.error);
    out << frame.source << ' ' << (frame.video ? frame.video->time : 0) << ' ' << result->detections.size() << '\n';
  }
  const std::string photo = input + "/scene.png";
  EXPECT_EQ(out.str(), photo + " 0 " + std::to_string(detector.detect(load_image(photo)).size()) + '\n');
}

TEST(Detector, StreamsTwoNamesInBraces) {
  const opgraft::Detector detector(test::source_dir() / "demo/shapes.cfg");
  opgraft::DetectionStream results = detector.stream({"a.png", "b.png"});
  for (const char* name : {"a.png", "b.png"}) EXPECT_EQ(results.next().value().frame.source, name);
}

TEST_F(DetectorTest, BoxesComeBackInThePicturesPixelsAndClipped) {
  // Letterboxed, a 320x120 picture lies between rows 6 and 18 of the input. A grey of 204 is 0.8, the border 0.447.
  Image image(320, 120);
  std::ranges::fill(image.pixels(), 204);
  const Detections found = open(transparent_detector(1, DataType::float32)).detect(image);
  ASSERT_FALSE(found.empty());
  EXPECT_EQ(found.front().name, "cat");
  EXPECT_FLOAT_EQ(found.front().score, 0.8F);
  EXPECT_FLOAT_EQ(found.front().box.x2, 256);
  EXPECT_FLOAT_EQ(found.front().box.y2, 120);
  EXPECT_NEAR(found.back().box.y2, ((114 / 255. * 24) - 6) * 10, 1e-3);
}

TEST_F(DetectorTest, BatchesThreadsAndFilesEqualSingleImages) {
  const auto expected = one_by_one(open(transparent_detector(1, DataType::float32)));
  const Detector dynamic = open(transparent_detector("batch", DataType::float32), Runtime::cpu, 4);
  EXPECT_EQ(dynamic.max_batch(), 4);
  expect_threads_and_files_give(expected, dynamic);
  EXPECT_TRUE(open(transparent_detector(3, DataType::float32)).detect(views) == expected);
}

TEST_F(DetectorTest, DynamicQuantisationIsBatchedOnlyOnRequest) {
  const Model model = transparent_detector("batch", DataType::float32, true);
  const Detector detector = open(model);
  EXPECT_EQ(detector.max_batch(), 1);
  EXPECT_TRUE(detector.detect(views) == one_by_one(detector));
  EXPECT_FALSE(open(model, Runtime::cpu, 4).detect(views) == one_by_one(detector));
}

TEST_F(DetectorTest, TakesAnyPixelFormatAndPitch) {
  const Detector detector = open(transparent_detector(1, DataType::float16));
  for (const PixelFormat format : {PixelFormat::rgb, PixelFormat::bgr, PixelFormat::rgba, PixelFormat::bgra}) {
    EXPECT_TRUE(detector.detect(PaddedFrame(images[1], format, 5).view) == detector.detect(images[1]));
  }
  ImageView view = images[1];
  view.format = PixelFormat::gray;
  EXPECT_TRUE(detector.detect(view) == detector.detect(Image(view)));
  view.on_gpu = true;
  EXPECT_TRUE(fails_with([&] { detector.detect(view); }, "needs the tensorrt runtime"));
  EXPECT_TRUE(fails_with([&] { detector.detect(Image()); }, "empty"));
}

class DetectorGpu : public DetectorTest {
 protected:
  void SetUp() override { SKIP_WITHOUT_GPU(); }
};

TEST_F(DetectorGpu, DynamicBatchEqualsTheCpu) {
  const Model model = transparent_detector("batch", DataType::float32);
  images.push_back(noise(3000, 2000, 1));  // Larger than the staging buffer.
  views.assign(images.begin(), images.end());
  expect_threads_and_files_give(one_by_one(open(model)), open(model, Runtime::tensorrt, 5));
}

TEST_F(DetectorGpu, FixedBatchInHalfPrecisionEqualsTheCpu) {
  const Model model = transparent_detector(3, DataType::float16);
  expect_threads_and_files_give(one_by_one(open(model)), open(model, Runtime::tensorrt));
}

TEST_F(DetectorGpu, TakesPitchedFramesFromAnyMemoryOnTheCallersStream) {
  const Model model = transparent_detector(1, DataType::float32);
  const Detector detector = open(model, Runtime::tensorrt);
  const Image image = noise(640, 480, 5);
  const Detections expected = open(model).detect(image);
  const cuda::Stream stream;
  const cuda::Buffer ballast(std::size_t{1} << 30);
  for (const auto& [format, gap] : {std::pair{PixelFormat::rgb, 0}, {PixelFormat::bgr, 7}, {PixelFormat::bgra, 512}}) {
    const PaddedFrame frame(image, format, gap);
    EXPECT_TRUE(detector.detect(frame.view, stream.get()) == expected);

    const cuda::Buffer pinned(frame.bytes.size(), cuda::Memory::pinned);
    ImageView view = frame.view;
    view.pixels = reinterpret_cast<const std::uint8_t*>(pinned.data());
    std::ranges::copy(std::as_bytes(std::span(frame.bytes)), pinned.data());
    EXPECT_TRUE(detector.detect(view) == expected);

    // The frame arrives behind slow work, so a detector that ignored the stream would see zeros.
    const cuda::Buffer device(pinned.size());
    cuda::fill(device.data(), std::byte{0}, device.size(), stream.get());
    for (int i = 0; i < 20; ++i) cuda::fill(ballast.data(), std::byte{1}, ballast.size(), stream.get());
    cuda::copy(device.data(), pinned.data(), pinned.size(), stream.get());
    const auto* device_pointer = reinterpret_cast<const std::uint8_t*>(device.data());
    const std::size_t pitch = frame.view.pitch;
    const opgraft::ImageView on_device{
        .pixels = device_pointer, .width = 640, .height = 480, .pitch = pitch, .format = format, .on_gpu = true};
    const opgraft::Detections found = detector.detect(on_device, stream.get());
    EXPECT_TRUE(found == expected);
  }
}

}  // namespace
}  // namespace opgraft
