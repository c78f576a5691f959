#pragma once

#include <cstdint>
#include <functional>

namespace opgraft::image {

/// While one exists, it hears of each picture that this thread is about to take memory for, whatever its format.
class SizeWatch {
 public:
  using Listener = std::function<void(std::int64_t pixels)>;

  explicit SizeWatch(Listener listener) : listener_(std::move(listener)), outer_(current_) { current_ = this; }
  ~SizeWatch() { current_ = outer_; }
  SizeWatch(const SizeWatch&) = delete;
  SizeWatch& operator=(const SizeWatch&) = delete;

  static void announce(std::int64_t pixels) {
    if (current_ != nullptr) current_->listener_(pixels);
  }

 private:
  static inline thread_local const SizeWatch* current_ = nullptr;

  Listener listener_;
  const SizeWatch* outer_;
};

}  // namespace opgraft::image
