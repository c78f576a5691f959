#include "check/worker/pages.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include "base/fail.hpp"

namespace opgraft::check {

Pages::Pages(std::size_t size) {
  const auto page = static_cast<std::size_t>(sysconf(_SC_PAGESIZE));
  const std::size_t usable = round_up(size, page);
  void* const start =
      usable < size ? MAP_FAILED : mmap(nullptr, usable + 2 * page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (start == MAP_FAILED) fail("cannot allocate {} bytes", size);
  mapping_ = {static_cast<std::byte*>(start), usable + 2 * page};
  if (mprotect(&mapping_[page], usable, PROT_READ | PROT_WRITE) != 0) fail("cannot allocate {} bytes", size);
  bytes_ = mapping_.subspan(page + usable - size, size);
}

Pages::~Pages() { munmap(mapping_.data(), mapping_.size()); }

void Pages::revoke() const { mprotect(mapping_.data(), mapping_.size(), PROT_NONE); }

}  // namespace opgraft::check
