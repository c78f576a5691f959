// What the Triton backend does with a batch of requests, apart from Triton's interface.
#pragma once

#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "opgraft/detector.hpp"
#include "opgraft/session.hpp"
#include "serve/server/signature.hpp"

namespace opgraft::serve {

/// A tensor as Triton carries it: row-major, with a 32-bit length before each element of a string tensor.
struct Payload {
  DataType type = DataType::undefined;
  Dims dims;
  std::string bytes;
};
using Payloads = std::map<std::string, Payload, std::less<>>;

/// A request and its answer, which is either outputs or an error.
struct Exchange {
  Payloads inputs;
  Payloads outputs;
  std::string error;
  /// How many items the request held, for Triton's statistics.
  std::size_t batch = 1;
};

/// Several threads may call answer() at once.
class Service {
 public:
  Service() = default;
  virtual ~Service() = default;
  Service(const Service&) = delete;
  Service& operator=(const Service&) = delete;

  /// Answers each exchange that has no error yet, together if possible. A bad request fails alone.
  void answer(std::span<Exchange> exchanges) const;

 private:
  /// May set an exchange's error, or throw if it cannot tell which one is at fault.
  virtual void run(std::span<Exchange* const> batch) const = 0;
};

/// Encoded images in, detections out, with the tensors of image_signature().
std::unique_ptr<Service> make_image_service(Detector detector);
Signature image_signature(const DetectorOutputs& detector, std::string why_rows_may_mix);

/// With `batched`, requests are joined along their first axis.
std::unique_ptr<Service> make_tensor_service(Session session, bool batched);

/// What `opgraft serve` leaves in a model's folder for the backend.
struct Settings {
  std::filesystem::path model;
  SessionOptions session;
  bool images = false;
  /// For images, a Detector's max_batch; for tensors, Triton's max_batch_size.
  int max_batch = 0;
  /// In place of an engine's own.
  ImageThresholds thresholds = {};

  void save(const std::filesystem::path& folder) const;
};
std::unique_ptr<Service> open_service(const std::filesystem::path& folder);

}  // namespace opgraft::serve
