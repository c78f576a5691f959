// Host memory that turns a stray access into a crash.
#pragma once

#include <cstddef>
#include <span>

namespace opgraft::check {

/// Bytes that end exactly at an inaccessible page. They are not on the heap, which stays the plugin's alone.
class Pages {
 public:
  explicit Pages(std::size_t size);
  Pages(const Pages&) = delete;
  Pages& operator=(const Pages&) = delete;
  ~Pages();

  std::span<std::byte> bytes() const { return bytes_; }
  /// From now on, any access crashes.
  void revoke() const;

 private:
  std::span<std::byte> mapping_;
  std::span<std::byte> bytes_;
};

constexpr std::size_t round_up(std::size_t size, std::size_t step) { return (size + step - 1) / step * step; }

}  // namespace opgraft::check
