#pragma once

#include <cstddef>
#include <cstdint>

namespace opgraft::detector {

/// Packs rows that lie `pitch` bytes apart, for a device to read. Where the processor can, it writes past the cache:
/// the CPU then need not fetch the lines it overwrites, nor the device pull them out of the CPU's cache.
void copy_rows_past_cache(std::byte* to, const std::uint8_t* from, std::size_t pitch, std::size_t row_bytes, int rows);

}  // namespace opgraft::detector
