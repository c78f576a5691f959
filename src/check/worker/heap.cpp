#include "check/worker/heap.hpp"

#include <malloc.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <mutex>
#include <utility>

#include "check/worker/journal.hpp"

// NOLINTBEGIN(bugprone-reserved-identifier): glibc's and the sanitizers' own names.
extern "C" void __libc_free(void* block);
extern "C" std::size_t __sanitizer_get_current_allocated_bytes();
// NOLINTEND(bugprone-reserved-identifier)

namespace opgraft::check {

#if OPGRAFT_SANITIZED
// A sanitizer has its own allocator, which does all of this.
std::int64_t heap_in_use() { return static_cast<std::int64_t>(__sanitizer_get_current_allocated_bytes()); }
#else
namespace {

/// Starts each block that is held back. It is no valid address, so a stale pointer crashes too.
constexpr std::uint64_t freed_mark = 0xdead'f4ee'dead'f4eeULL;
constexpr std::size_t largest_held = 16384;

std::mutex held_mutex;
std::array<void*, 8192> held{};
std::size_t next_held = 0;

bool is_held(void* block) {
  const std::scoped_lock lock(held_mutex);
  return std::ranges::find(held, block) != held.end();
}

}  // namespace

extern "C" void free(void* block) noexcept {
  const std::size_t size = malloc_usable_size(block);
  if (size < sizeof freed_mark || size > largest_held) return __libc_free(block);
  if (std::memcmp(block, &freed_mark, sizeof freed_mark) == 0 && is_held(block)) find_double_free();
  std::memset(block, static_cast<int>(~dirt()), size);
  std::memcpy(block, &freed_mark, sizeof freed_mark);
  const std::scoped_lock lock(held_mutex);
  __libc_free(std::exchange(held[next_held++ % held.size()], block));
}

std::int64_t heap_in_use() {
  const std::scoped_lock lock(held_mutex);
  for (void*& block : held) __libc_free(std::exchange(block, nullptr));
#if __GLIBC_PREREQ(2, 33)
  const auto heap = mallinfo2();
#else
  const auto heap = mallinfo();
#endif
  return static_cast<std::int64_t>(heap.uordblks + heap.hblkhd);
}
#endif

}  // namespace opgraft::check
