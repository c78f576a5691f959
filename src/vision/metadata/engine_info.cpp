#include "graph/metadata.hpp"
#include "opgraft/detector_info.hpp"
#include "runtime/tensorrt/loaded_plan.hpp"

namespace opgraft {

static_assert(DetectorInfo::metadata_key == graph::interface_key);

const std::optional<DetectorInfo>& Engine::detector_info() const {
  // A failure is kept too, since std::call_once can hang after an exception on some platforms.
  std::call_once(impl_->interface_was_read, [&] {
    try {
      const std::string& json = impl_->interface;
      impl_->read_interface = json.empty() ? std::nullopt : std::optional(DetectorInfo::from_json(json));
    } catch (...) {
      impl_->read_interface = std::current_exception();
    }
  });
  if (const auto* error = std::any_cast<std::exception_ptr>(&impl_->read_interface)) std::rethrow_exception(*error);
  return std::any_cast<const std::optional<DetectorInfo>&>(impl_->read_interface);
}

}  // namespace opgraft
