#include <algorithm>
#include <cstring>
#include <limits>

#include "base/base64.hpp"
#include "base/fail.hpp"
#include "serve/server/service.hpp"
#include "serve/server/strings.hpp"
#include "serve/server/waiting_images.hpp"
#include "vision/tasks/task.hpp"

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

/// The value that a request's optional input has for one of its images.
std::optional<float> threshold_of(const Exchange& exchange, std::string_view name, std::size_t image,
                                  std::size_t images) {
  const auto found = exchange.inputs.find(name);
  if (found == exchange.inputs.end()) return std::nullopt;
  const Payload& payload = found->second;
  float value = 0;
  if (payload.type != DataType::float32 || payload.bytes.size() != images * sizeof value) {
    fail("'{}' must hold an FP32 for each of the {} images", name, images);
  }
  std::memcpy(&value, &payload.bytes[image * sizeof value], sizeof value);
  return value;
}

ImageThresholds thresholds_of(const Exchange& exchange, std::size_t image, std::size_t images) {
  const ImageThresholds thresholds{threshold_of(exchange, "score", image, images),
                                   threshold_of(exchange, "iou", image, images)};
  detector::check_thresholds(thresholds);
  return thresholds;
}

std::vector<tasks::Field> fields_of(const DetectorOutputs& outputs) {
  std::vector<tasks::Field> fields;
  for (const tasks::Task* task : tasks::tasks_of(outputs)) {
    fields.insert(fields.end(), task->served.begin(), task->served.end());
  }
  return fields;
}

/// With the extents that a signature leaves open.
std::vector<tasks::Field> fields_of(const Detector& detector) {
  constexpr std::size_t leading_axes = 2;
  std::vector<tasks::Field> fields = fields_of(detector.info().outputs);
  for (tasks::Field& field : fields) {
    const Dims own = detector.output_dims(field.name);
    for (std::size_t axis = leading_axes; std::int64_t& extent : field.dims) {
      if (extent < 0 && axis < own.size()) extent = own[axis];
      if (extent < 0) fail("the model's {} have no fixed size", field.name);
      ++axis;
    }
  }
  return fields;
}

Dims dims_of(const tasks::Field& field, std::int64_t images, std::int64_t detections) {
  Dims dims{images, detections};
  dims.insert(dims.end(), field.dims.begin(), field.dims.end());
  return dims;
}

/// Rows are as long as the longest of this request, and never empty.
Payloads to_payloads(std::span<const Detections> images, std::span<const tasks::Field> fields) {
  std::int64_t longest = 1;
  Payload counts{DataType::int32, {std::ssize(images), 1}};
  for (const Detections& detections : images) {
    longest = std::max(longest, std::ssize(detections));
    counts.bytes += tasks::bytes_of(static_cast<std::int32_t>(detections.size()));
  }
  Payloads payloads{{"num_detections", counts}};
  const Detection unused{.class_id = -1};
  for (const tasks::Field& field : fields) {
    Payload& payload = payloads[std::string(field.name)] = {field.type, dims_of(field, std::ssize(images), longest)};
    for (const Detections& detections : images) {
      for (std::int64_t i = 0; i < longest; ++i) {
        std::string bytes = field.bytes(i < std::ssize(detections) ? detections[i] : unused);
        if (field.type == DataType::string) {
          append_string(payload.bytes, bytes);
        } else {
          bytes.resize(element_count(field.dims) * size_of(field.type));
          payload.bytes += bytes;
        }
      }
    }
  }
  return payloads;
}

template <class Action>
void blaming(Exchange& exchange, const Action& action) try {
  action();
} catch (const Error& error) {
  exchange.error = error.what();
}

class ImageService final : public Service {
 public:
  explicit ImageService(Detector detector) : detector_(std::move(detector)), fields_(fields_of(detector_)) {}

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
        const auto add = [&] {
          has_room = waiting.add(files[j], thresholds_of(*batch[i], j, files.size()), results[i][j]);
        };
        blaming(*batch[i], add);
        if (has_room) continue;
        waiting.run();
        blaming(*batch[i], add);
      }
    }
    waiting.run();
    for (std::size_t i = 0; i < batch.size(); ++i) {
      if (batch[i]->error.empty()) batch[i]->outputs = to_payloads(results[i], fields_);
      batch[i]->batch = results[i].size();
    }
  }

  Detector detector_;
  std::vector<tasks::Field> fields_;
  mutable MemoryBudget budget_{WaitingImages::budget_bytes};
};

}  // namespace

Signature image_signature(const DetectorOutputs& detector, std::string why_rows_may_mix) {
  std::vector<TensorInfo> outputs{{"num_detections", DataType::int32, {-1, 1}}};
  for (const tasks::Field& field : fields_of(detector)) {
    outputs.push_back({std::string(field.name), field.type, dims_of(field, -1, -1)});
  }
  return {.inputs = {{"image", DataType::string, {-1, 1}}},
          .outputs = std::move(outputs),
          .batch_limit = std::numeric_limits<int>::max(),
          .default_batch = usual_batch,
          .always_batched = true,
          .why_rows_may_mix = std::move(why_rows_may_mix),
          .optional_inputs = {{"score", DataType::float32, {-1, 1}}, {"iou", DataType::float32, {-1, 1}}}};
}

std::unique_ptr<Service> make_image_service(Detector detector) {
  return std::make_unique<ImageService>(std::move(detector));
}

}  // namespace opgraft::serve
