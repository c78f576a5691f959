#include <algorithm>
#include <limits>

#include "base/fail.hpp"
#include "serve/service.hpp"
#include "serve/strings.hpp"

namespace opgraft::serve {
namespace {

/// JSON cannot carry a file as it is, so base64 is accepted too. No JPEG or PNG starts with one of its digits.
Image decode(std::string_view element) {
  const std::optional<std::string> decoded = decode_base64(element);
  return decode_image(std::as_bytes(std::span(decoded ? std::string_view(*decoded) : element)));
}

std::vector<Image> images_of(const Exchange& exchange) {
  const Payload& payload = exchange.inputs.at("image");
  const std::vector<std::string_view> elements = unpack_strings(payload.bytes);
  if (elements.size() != element_count(payload.dims)) {
    fail("'image' has the shape {} and {} elements", to_string(payload.dims), elements.size());
  }
  std::vector<Image> images(elements.size());
  std::ranges::transform(elements, images.begin(), decode);
  return images;
}

template <class... Values>
void append(Payload& payload, Values... values) {
  (payload.bytes.append(reinterpret_cast<const char*>(&values), sizeof values), ...);
}

/// Rows are as long as the longest of this request, and never empty: Triton 2.51 crashes when an HTTP client asks
/// it to classify an empty output.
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

class ImageService final : public Service {
 public:
  explicit ImageService(Detector detector) : detector_(std::move(detector)) {}

 private:
  void run(std::span<Exchange* const> batch) const override {
    std::vector<std::vector<Image>> images(batch.size());
    std::vector<ImageView> views;
    for (std::size_t i = 0; i < batch.size(); ++i) {
      try {
        images[i] = images_of(*batch[i]);
      } catch (const Error& error) {
        batch[i]->error = error.what();
      }
      views.insert(views.end(), images[i].begin(), images[i].end());
    }
    const std::vector<Detections> detections = detector_.detect(views);
    std::span<const Detections> rest = detections;
    for (std::size_t i = 0; i < batch.size(); ++i) {
      if (batch[i]->error.empty()) batch[i]->outputs = to_payloads(rest.first(images[i].size()));
      batch[i]->batch = images[i].size();
      rest = rest.subspan(images[i].size());
    }
  }

  Detector detector_;
};

}  // namespace

Signature image_signature() {
  return {.inputs = {{"image", DataType::string, {-1, 1}}},
          .outputs = {{"num_detections", DataType::int32, {-1, 1}},
                      {"boxes", DataType::float32, {-1, -1, 4}},
                      {"scores", DataType::float32, {-1, -1}},
                      {"classes", DataType::int32, {-1, -1}},
                      {"names", DataType::string, {-1, -1}}},
          .batch_limit = std::numeric_limits<int>::max(),
          .default_batch = usual_batch};
}

std::unique_ptr<Service> make_image_service(Detector detector) {
  return std::make_unique<ImageService>(std::move(detector));
}

}  // namespace opgraft::serve
