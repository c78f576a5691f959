// CUDA's current device belongs to a thread. Whatever lives on one GPU enters it for each call, and then leaves the
// caller's thread as it was.
#pragma once

#include <optional>

namespace opgraft::cuda {

/// An Error unless the machine has that GPU. It does not start using it.
void require_device(int index);

/// The GPU that holds this device memory.
std::optional<int> device_holding(const void* data);

/// Makes a GPU this thread's, while it lasts. Without one it does nothing, and needs no driver.
class DeviceScope {
 public:
  explicit DeviceScope(std::optional<int> device);
  ~DeviceScope();
  DeviceScope(const DeviceScope&) = delete;
  DeviceScope& operator=(const DeviceScope&) = delete;

 private:
  bool entered_ = false;
  void* previous_ = nullptr;
};

/// The GPU of an object. As its first member, this outlasts the others, which are then released on that GPU.
class Home {
 public:
  std::optional<int> device;

  [[nodiscard]] DeviceScope enter() const { return DeviceScope(device); }
  /// For the owner's destructor.
  void enter_for_good() noexcept;

 private:
  std::optional<DeviceScope> closing_;
};

}  // namespace opgraft::cuda
