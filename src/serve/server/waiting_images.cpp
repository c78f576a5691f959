#include "serve/server/waiting_images.hpp"

#include <utility>

#include "base/fail.hpp"
#include "media/image/memory_watch.hpp"
#include "serve/server/strings.hpp"

namespace opgraft::serve {
namespace {

/// Enough to fill a batch with photos, and little enough to leave room for other instances.
constexpr std::int64_t most_waiting_bytes = WaitingImages::budget_bytes / 8;

struct NoRoom : std::exception {};

/// JSON cannot carry a file as it is, so base64 is accepted too. Every image file has bytes that are not its digits.
Image decode_element(std::string_view element) {
  const std::optional<std::string> decoded = decode_base64(element);
  return decode_image(std::as_bytes(std::span(decoded ? std::string_view(*decoded) : element)));
}

}  // namespace

WaitingImages::~WaitingImages() {
  images_.clear();
  keep_only_the_images();
}

bool WaitingImages::add(std::string_view file, const ImageThresholds& thresholds, Detections& result) try {
  if (held_ >= most_waiting_bytes) return false;
  const image::MemoryWatch watch([this](std::int64_t bytes) { claim(bytes); });
  images_.push_back(decode_element(file));
  thresholds_.push_back(thresholds);
  results_.push_back(&result);
  keep_only_the_images();
  return true;
} catch (const NoRoom&) {
  return false;
} catch (...) {
  keep_only_the_images();
  throw;
}

void WaitingImages::run() {
  std::vector<Detections> found =
      detector_->detect(std::vector<ImageView>(images_.begin(), images_.end()), thresholds_);
  for (std::size_t i = 0; i < found.size(); ++i) *results_[i] = std::move(found[i]);
  images_.clear();
  thresholds_.clear();
  results_.clear();
  keep_only_the_images();
}

void WaitingImages::claim(std::int64_t bytes) {
  if (bytes > budget_bytes) {
    fail(
        "decoding the image takes {} MiB, above the server's limit of {}: send a smaller one, or a baseline JPEG or "
        "PNG",
        (bytes >> 20) + 1, budget_bytes >> 20);
  }
  if (images_.empty()) {
    budget_->take(bytes);
  } else if (!budget_->try_take(bytes)) {
    throw NoRoom();
  }
  held_ += bytes;
}

void WaitingImages::keep_only_the_images() {
  std::int64_t kept = 0;
  for (const Image& image : images_) kept += std::ssize(image.pixels());
  budget_->give_back(std::exchange(held_, kept) - kept);
}

}  // namespace opgraft::serve
