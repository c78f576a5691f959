// The worker replaces free(), so that freed memory stays poisoned for a while and freeing it again is a finding.
#pragma once

#include <cstdint>

namespace opgraft::check {

/// Bytes allocated and not yet freed, by all of the process.
std::int64_t heap_in_use();

}  // namespace opgraft::check
