#include <cstdlib>

#include "check/driver/example.hpp"
#include "opgraft/error.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  namespace check = opgraft::check;
  try {
    const check::Example example = check::parse_example({reinterpret_cast<const char*>(data), size});
    if (check::to_string(example).empty() && !example.inputs.empty()) std::abort();
    for (const check::ExampleInput& input : example.inputs) {
      for (const std::int64_t extent : check::dims_at(input, example.middle())) {
        if (extent < 0) std::abort();
      }
    }
  } catch (const opgraft::Error&) {
    return 0;  // A refusal is the right answer to most inputs.
  }
  return 0;
}
