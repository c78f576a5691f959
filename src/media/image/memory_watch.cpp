#include "media/image/memory_watch.hpp"

#include <algorithm>
#include <utility>

#include "media/image/codecs.hpp"
#include "media/image/view.hpp"

namespace opgraft::image {
namespace {

thread_local const MemoryWatch* current_watch = nullptr;

}  // namespace

const MemoryWatch* MemoryWatch::exchange(const MemoryWatch* watch) { return std::exchange(current_watch, watch); }

void MemoryWatch::announce(std::int64_t bytes) {
  if (current_watch != nullptr) current_watch->listener_(bytes);
}

Image start_picture(std::int64_t width, std::int64_t height, std::int64_t work_bytes_per_pixel,
                    std::int64_t further_work_bytes) {
  check_size(width, height);
  const std::int64_t picture = 3 * width * height;
  // Turning it upright takes a second picture.
  MemoryWatch::announce(picture + std::max(picture, (work_bytes_per_pixel * width * height) + further_work_bytes));
  return {static_cast<int>(width), static_cast<int>(height)};
}

}  // namespace opgraft::image
