// Images in, detections out.
#pragma once

#include <filesystem>
#include <functional>
#include <initializer_list>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "opgraft/convert.hpp"
#include "opgraft/cuda.hpp"
#include "opgraft/detection.hpp"
#include "opgraft/frames.hpp"
#include "opgraft/image.hpp"
#include "opgraft/session.hpp"

namespace opgraft {

/// Thresholds for one image, in place of the detector's. Classes with a score of their own keep it.
struct ImageThresholds {
  std::optional<float> score = {};
  std::optional<float> iou = {};  ///< Nothing to a model that needs no NMS.
};

/// How a Detector prepares and runs its model.
struct DetectorOptions {
  /// For a model that is converted on the fly. An engine takes `score` and `iou` alone.
  ConvertOptions convert;
  SessionOptions session;
  /// The most images in one run. 0 chooses: as many as suit the model and runtime, but one at a time for a model with
  /// dynamic quantisation, whose answers depend on the rest of the batch.
  int max_batch = 0;
};

/// What Detector::detect_files() found in one file.
struct FileDetections {
  std::filesystem::path path;
  /// Why the file could not be read; empty if it could.
  std::string error;
  Image image;
  Detections detections;
};

/// What was found in one frame. There is nothing in one that holds an error.
struct FrameDetections {
  Frame frame;
  Detections detections;
};

/// The results of Detector::stream(), in the order of the frames. Reading, copying and detecting overlap, and it holds
/// a bounded number of frames. The detector must outlive it, and stay where it is.
class DetectionStream {
 public:
  DetectionStream(DetectionStream&&) noexcept;
  DetectionStream& operator=(DetectionStream&&) noexcept;
  ~DetectionStream();

  /// Waits for the next result. Nothing means the end.
  std::optional<FrameDetections> next();
  /// Makes the end come after the frames that are under way. Any thread may call it, even while another waits.
  void stop();

 private:
  friend class Detector;
  struct Impl;
  explicit DetectionStream(std::unique_ptr<Impl> impl);
  std::unique_ptr<Impl> impl_;
};

/// A detector with its pre- and post-processing. Several threads may use one at once.
/// It stays on one GPU, whichever is current on its callers' threads, and leaves those as they were.
class Detector {
 public:
  /// Opens a Darknet .cfg, an ONNX export, a converted model or an engine built from one.
  explicit Detector(const std::filesystem::path& model, const DetectorOptions& options = {});
  Detector(Detector&&) noexcept;
  Detector& operator=(Detector&&) noexcept;
  ~Detector();

  /// Returns when the detections are in host memory. With TensorRT, the image may be on the GPU, and the work joins
  /// `stream`, behind whatever produces the image; without a stream, the image must be complete.
  Detections detect(const ImageView& image, cuda::StreamHandle stream = nullptr) const;
  /// Any number of images of any sizes, run in batches of up to max_batch().
  std::vector<Detections> detect(std::span<const ImageView> images, cuda::StreamHandle stream = nullptr) const;
  /// The same with other thresholds, which need no new engine: one for each image, or one for all. A model whose NMS is
  /// not opgraft's fused one refuses those that it cannot honour.
  Detections detect(const ImageView& image, const ImageThresholds& thresholds,
                    cuda::StreamHandle stream = nullptr) const;
  std::vector<Detections> detect(std::span<const ImageView> images, std::span<const ImageThresholds> thresholds,
                                 cuda::StreamHandle stream = nullptr) const;

  /// Decodes, copies and detects at the same time, holding a bounded number of images. `consume` is called on this
  /// thread, once per file and in order. A file that cannot be read is reported to it, and the rest go on.
  void detect_files(std::span<const std::filesystem::path> files,
                    const std::function<void(FileDetections&)>& consume) const;

  /// Detects in photos, folders, video files, cameras and URLs, which it reads as open_frames() does.
  DetectionStream stream(std::span<const std::string> inputs) const;
  DetectionStream stream(std::initializer_list<std::string> inputs) const { return stream(std::span(inputs)); }
  DetectionStream stream(const std::string& input) const;
  /// The same for any source.
  DetectionStream stream(std::unique_ptr<FrameSource> source) const;
  /// The way of decoding that suits this detector, which stream() uses. Only TensorRT takes frames on the GPU.
  FrameOptions frame_options(FrameDecoder decoder = FrameDecoder::automatic) const;

  const DetectorInfo& info() const;
  const std::vector<std::string>& class_names() const;
  /// The extents of the model's output that has a role in info(), such as "keypoints"; none if it has no such output.
  Dims output_dims(std::string_view role) const;
  Runtime runtime() const;
  /// Its GPU, which images and streams must be on; nothing on the CPU.
  std::optional<int> device() const;
  int max_batch() const;

 private:
  struct Impl;
  std::unique_ptr<Impl> impl_;
};

/// Draws each detection's box and a label with its name and score.
void draw_detections(Image& image, std::span<const Detection> detections);

}  // namespace opgraft
