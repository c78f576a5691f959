#include <cstdlib>

#include "base/tensor/npy.hpp"
#include "opgraft/error.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  try {
    const opgraft::Tensor tensor = opgraft::tensor::parse_npy({reinterpret_cast<const char*>(data), size});
    if (tensor.bytes().size() > size || tensor.to_vector<std::int32_t>().size() != tensor.size()) std::abort();
  } catch (const opgraft::Error&) {
    return 0;  // A refusal is the right answer to most inputs.
  }
  return 0;
}
