// The detector over a source of frames.
#include "base/fail.hpp"
#include "media/frames/sources.hpp"
#include "vision/detector/lane.hpp"
#include "vision/detector/pipeline.hpp"

namespace opgraft {

struct DetectionStream::Impl : detector::Pipeline {
  using Pipeline::Pipeline;
};

DetectionStream::DetectionStream(std::unique_ptr<Impl> impl) : impl_(std::move(impl)) {}
DetectionStream::DetectionStream(DetectionStream&&) noexcept = default;
DetectionStream& DetectionStream::operator=(DetectionStream&&) noexcept = default;
DetectionStream::~DetectionStream() = default;

std::optional<FrameDetections> DetectionStream::next() { return impl_->next(); }
void DetectionStream::stop() { impl_->stop(); }

FrameOptions Detector::frame_options(FrameDecoder decoder) const {
  if (runtime() == Runtime::tensorrt) return {.decoder = decoder, .device = device()};
  if (decoder == FrameDecoder::gpu)
    fail("decoding on the GPU needs the tensorrt runtime, not {}", to_string(runtime()));
  // On the CPU one run has every core already, and is far slower than decoding.
  return {.threads = runtime() == Runtime::cpu ? 2 : 0};
}

DetectionStream Detector::stream(std::span<const std::string> inputs) const {
  return stream(open_frames(inputs, frame_options()));
}

DetectionStream Detector::stream(const std::string& input) const { return stream({&input, 1}); }

DetectionStream Detector::stream(std::unique_ptr<FrameSource> source) const {
  const detector::PipelineShape shape{.detectors = runtime() == Runtime::cpu ? 1 : detector::gpu_lanes,
                                      .batch = static_cast<std::size_t>(max_batch())};
  const auto detect_batch = [this](std::span<const ImageView> images) { return detect(images); };
  return DetectionStream(std::make_unique<DetectionStream::Impl>(std::move(source), shape, detect_batch));
}

void Detector::detect_files(std::span<const std::filesystem::path> files,
                            const std::function<void(FileDetections&)>& consume) const {
  std::vector<frames::Input> photos;
  for (const std::filesystem::path& file : files) photos.push_back({file.string(), frames::Kind::photo, photos.size()});
  // Its caller gets every picture in host memory.
  DetectionStream results = stream(frames::open(std::move(photos), frame_options(FrameDecoder::cpu)));
  while (std::optional<FrameDetections> result = results.next()) {
    Frame& frame = result->frame;
    FileDetections file{frame.source, std::move(frame.error), std::move(frame.image), std::move(result->detections)};
    consume(file);
  }
}

}  // namespace opgraft
