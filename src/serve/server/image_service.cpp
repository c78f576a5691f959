#include <algorithm>
#include <limits>
#include <mutex>

#include "base/fail.hpp"
#include "media/image/size_watch.hpp"
#include "serve/server/service.hpp"
#include "serve/server/strings.hpp"

namespace opgraft::serve {
namespace {

/// JSON cannot carry a file as it is, so base64 is accepted too. Every image file has bytes that are not its digits.
Image decode(std::string_view element) {
  const std::optional<std::string> decoded = decode_base64(element);
  return decode_image(std::as_bytes(std::span(decoded ? std::string_view(*decoded) : element)));
}

std::vector<std::string_view> files_of(const Exchange& exchange) {
  const Payload& payload = exchange.inputs.at("image");
  std::vector<std::string_view> elements = unpack_strings(payload.bytes);
  if (elements.size() != element_count(payload.dims)) {
    fail("'image' has the shape {} and {} elements", to_string(payload.dims), elements.size());
  }
  return elements;
}

/// Decoded images that wait for a run. A small file may hold a huge picture, so they run as soon as they are large, and
/// a model's instances take turns with the largest.
class Waiting {
 public:
  Waiting(const Detector& detector, std::mutex& turn) : detector_(&detector), turn_(turn, std::defer_lock) {}

  void add(std::string_view file, Detections& result) {
    const image::SizeWatch watch([this](std::int64_t pixels) {
      if (pixels >= most_pixels && !turn_) turn_.lock();
    });
    const Image& image = images_.emplace_back(decode(file));
    pixels_ += std::int64_t{image.width()} * image.height();
    results_.push_back(&result);
  }
  bool is_full() const { return pixels_ >= most_pixels || turn_; }

  void run() {
    std::vector<Detections> found = detector_->detect(std::vector<ImageView>(images_.begin(), images_.end()));
    for (std::size_t i = 0; i < found.size(); ++i) *results_[i] = std::move(found[i]);
    images_.clear();
    results_.clear();
    pixels_ = 0;
    if (turn_) turn_.unlock();
  }

 private:
  static constexpr std::int64_t most_pixels = 32'000'000;

  const Detector* detector_;
  std::unique_lock<std::mutex> turn_;
  std::vector<Image> images_;
  std::vector<Detections*> results_;
  std::int64_t pixels_ = 0;
};

template <class... Values>
void append(Payload& payload, Values... values) {
  (payload.bytes.append(reinterpret_cast<const char*>(&values), sizeof values), ...);
}

/// Rows are as long as the longest of this request, and never empty.
Payloads to_payloads(std::span<const Detections> images) {
  std::size_t longest = 1;
  for (const Detections& detections : images) longest = std::max(longest, detections.size());
  const Dims table{static_cast<std::int64_t>(images.size()), static_cast<std::int64_t>(longest)};
  Payload counts{DataType::int32, {table[0], 1}};
  Payload boxes{DataType::float32, {table[0], table[1], 4}};
  Payload scores{DataType::float32, table};
  Payload classes{DataType::int32, table};
  Payload names{DataType::string, table};
  const Detection unused{.class_id = -1};
  for (const Detections& detections : images) {
    append(counts, static_cast<std::int32_t>(detections.size()));
    for (std::size_t i = 0; i < longest; ++i) {
      const Detection& detection = i < detections.size() ? detections[i] : unused;
      append(boxes, detection.box.x1, detection.box.y1, detection.box.x2, detection.box.y2);
      append(scores, detection.score);
      append(classes, std::int32_t{detection.class_id});
      append_string(names.bytes, detection.name);
    }
  }
  return {{"num_detections", counts}, {"boxes", boxes}, {"scores", scores}, {"classes", classes}, {"names", names}};
}

template <class Action>
void blaming(Exchange& exchange, const Action& action) try {
  action();
} catch (const Error& error) {
  exchange.error = error.what();
}

class ImageService final : public Service {
 public:
  explicit ImageService(Detector detector) : detector_(std::move(detector)) {}

 private:
  void run(std::span<Exchange* const> batch) const override {
    std::vector<std::vector<Detections>> results(batch.size());
    Waiting waiting(detector_, large_image_turn_);
    for (std::size_t i = 0; i < batch.size(); ++i) {
      std::vector<std::string_view> files;
      blaming(*batch[i], [&] { files = files_of(*batch[i]); });
      results[i].resize(files.size());
      for (std::size_t j = 0; j < files.size() && batch[i]->error.empty(); ++j) {
        blaming(*batch[i], [&] { waiting.add(files[j], results[i][j]); });
        if (waiting.is_full()) waiting.run();
      }
    }
    waiting.run();
    for (std::size_t i = 0; i < batch.size(); ++i) {
      if (batch[i]->error.empty()) batch[i]->outputs = to_payloads(results[i]);
      batch[i]->batch = results[i].size();
    }
  }

  Detector detector_;
  mutable std::mutex large_image_turn_;
};

}  // namespace

Signature image_signature(std::string why_rows_may_mix) {
  return {.inputs = {{"image", DataType::string, {-1, 1}}},
          .outputs = {{"num_detections", DataType::int32, {-1, 1}},
                      {"boxes", DataType::float32, {-1, -1, 4}},
                      {"scores", DataType::float32, {-1, -1}},
                      {"classes", DataType::int32, {-1, -1}},
                      {"names", DataType::string, {-1, -1}}},
          .batch_limit = std::numeric_limits<int>::max(),
          .default_batch = usual_batch,
          .always_batched = true,
          .why_rows_may_mix = std::move(why_rows_may_mix)};
}

std::unique_ptr<Service> make_image_service(Detector detector) {
  return std::make_unique<ImageService>(std::move(detector));
}

}  // namespace opgraft::serve
