#pragma once

#include <cstdint>
#include <functional>

namespace opgraft::image {

/// While one exists, it hears of each file that this thread is about to decode, whatever its format: the most bytes
/// that the picture and the decoder's own buffers will take. It may wait, or throw.
class MemoryWatch {
 public:
  using Listener = std::function<void(std::int64_t bytes)>;

  explicit MemoryWatch(Listener listener) : listener_(std::move(listener)), outer_(exchange(this)) {}
  ~MemoryWatch() { exchange(outer_); }
  MemoryWatch(const MemoryWatch&) = delete;
  MemoryWatch& operator=(const MemoryWatch&) = delete;

  static void announce(std::int64_t bytes);

 private:
  /// Makes `watch` this thread's, and returns the one that was.
  static const MemoryWatch* exchange(const MemoryWatch* watch);

  Listener listener_;
  const MemoryWatch* outer_;
};

}  // namespace opgraft::image
