// What opgraft reads around an engine: the plan's header, its label, and the text of a shape range.
#include <cstdlib>

#include "opgraft/engine.hpp"
#include "opgraft/error.hpp"
#include "runtime/tensorrt/engine_file.hpp"
#include "runtime/tensorrt/label.hpp"
#include "tensorrt/abi/plan.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using opgraft::trt::Label;
  const std::string bytes(reinterpret_cast<const char*>(data), size);
  opgraft::trt::PlanHeader::read(opgraft::trt::plan_in(bytes));
  try {
    const std::optional<Label> label = Label::find(bytes);
    if (label && Label::find(label->text()) != label) std::abort();
    opgraft::parse_profiles({&bytes, 1});
  } catch (const opgraft::Error&) {
    return 0;
  }
  return 0;
}
