// The first byte chooses the layers; the rest is the weights file.
#include <cstddef>
#include <cstdint>

#include "base/files.hpp"
#include "opgraft/error.hpp"
#include "vision/convert/darknet/weights.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace opgraft;
  if (size < 2) return 0;
  const auto bit = [&](int index) { return (data[0] >> index & 1) != 0; };
  std::vector<darknet::WeightBlock> blocks{
      {.kernel_dims = {1 + (data[0] & 3), bit(2) ? 3 : 1, 1, 1}, .batch_norm = bit(3), .transposed = bit(4)}};
  if (bit(5)) blocks.push_back({.kernel_dims = {2, 1, 1, 1}, .batch_norm = true, .stores_kernel = false});

  std::vector<std::uint8_t> bytes(data + 1, data + size);
  const File file(fmemopen(bytes.data(), bytes.size(), "r"));
  try {
    darknet::read_weights(file.get(), std::ssize(bytes), "fuzz.weights", blocks, 1e-5F);
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): a refusal is a right answer
  }
  return 0;
}
