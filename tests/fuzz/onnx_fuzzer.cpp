// The bytes of an .onnx file: read, tidied and written again.
#include <cstddef>
#include <cstdint>

#include "opgraft/error.hpp"
#include "opgraft/graph.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  try {
    opgraft::Model model = opgraft::Model::from_bytes({reinterpret_cast<const char*>(data), size});
    opgraft::clean_up(model);
    model.to_bytes();
  } catch (const opgraft::Error&) {  // NOLINT(bugprone-empty-catch): a refusal is a right answer
  }
  return 0;
}
