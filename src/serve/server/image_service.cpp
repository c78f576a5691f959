#include <algorithm>
#include <limits>

#include "base/base64.hpp"
#include "base/fail.hpp"
#include "serve/server/service.hpp"
#include "serve/server/strings.hpp"
#include "serve/server/waiting_images.hpp"

namespace opgraft::serve {
namespace {

std::vector<std::string_view> files_of(const Exchange& exchange) {
  const Payload& payload = exchange.inputs.at("image");
  std::vector<std::string_view> elements = unpack_strings(payload.bytes);
  if (elements.size() != element_count(payload.dims)) {
    fail("'image' has the shape {} and {} elements", to_string(payload.dims), elements.size());
  }
  return elements;
}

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
    WaitingImages waiting(detector_, budget_);
    for (std::size_t i = 0; i < batch.size(); ++i) {
      std::vector<std::string_view> files;
      blaming(*batch[i], [&] { files = files_of(*batch[i]); });
      results[i].resize(files.size());
      for (std::size_t j = 0; j < files.size() && batch[i]->error.empty(); ++j) {
        bool has_room = true;
        const auto add = [&] { has_room = waiting.add(files[j], results[i][j]); };
        blaming(*batch[i], add);
        if (has_room) continue;
        waiting.run();
        blaming(*batch[i], add);
      }
    }
    waiting.run();
    for (std::size_t i = 0; i < batch.size(); ++i) {
      if (batch[i]->error.empty()) batch[i]->outputs = to_payloads(results[i]);
      batch[i]->batch = results[i].size();
    }
  }

  Detector detector_;
  mutable MemoryBudget budget_{WaitingImages::budget_bytes};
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
