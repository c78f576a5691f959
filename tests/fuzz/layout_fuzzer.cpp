// A layout file, and what it makes of some outputs' shapes.
#include <cstddef>
#include <cstdint>

#include "opgraft/error.hpp"
#include "vision/layouts/binding.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace opgraft;
  const std::vector<TensorInfo> outputs{{"a", DataType::float32, {1, 20, 4}},
                                        {"b", DataType::float32, {1, 20, 7}},
                                        {"c", DataType::int64, {1, 20}},
                                        {"d", DataType::float32, {20, 7}}};
  try {
    const conversion::Layout layout = conversion::parse_layout({reinterpret_cast<const char*>(data), size});
    if (layout.stage != conversion::Stage::heads) conversion::bind_layout(layout, outputs, 1, {{"classes", 2}});
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): a refusal is a right answer
  }
  return 0;
}
