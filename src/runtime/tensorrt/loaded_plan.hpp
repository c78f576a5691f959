// A deserialized plan, which Engine and its execution contexts share.
#pragma once

#include <any>
#include <cstddef>
#include <deque>
#include <mutex>
#include <set>
#include <span>
#include <vector>

#include "opgraft/engine.hpp"
#include "runtime/cuda/device_scope.hpp"
#include "tensorrt/abi/handle.hpp"

namespace opgraft {

struct Engine::Impl {
  /// One deserialization. There is a second only where TensorRT cannot share a profile between contexts.
  struct Copy {
    trt::OwnedHandle engine;
    std::vector<bool> profile_in_use;
  };

  /// TensorRT's context, which holds its profile until the lease ends.
  class Lease {
   public:
    Lease(std::shared_ptr<Impl> owner, std::size_t profile);
    ~Lease();
    Lease(const Lease&) = delete;
    Lease& operator=(const Lease&) = delete;

    const Impl& engine() const { return *owner_; }
    const Profile& profile() const { return owner_->profiles[profile_]; }
    const ValueRanges& value_ranges() const { return owner_->value_ranges[profile_]; }
    trt::Handle context() const { return context_; }

   private:
    std::shared_ptr<Impl> owner_;
    std::size_t profile_;
    Copy* copy_ = nullptr;
    /// TensorRT 8 goes on using the stream on which the profile was chosen.
    cuda::Stream profile_stream_;
    trt::OwnedHandle context_;
  };

  Impl(std::span<const std::byte> plan, const EngineOptions& options);
  ~Impl() { home.enter_for_good(); }

  cuda::Home home;
  std::vector<TensorInfo> inputs;
  std::vector<TensorInfo> outputs;
  std::vector<Profile> profiles;
  std::vector<ValueRanges> value_ranges;
  /// The inputs whose values decide a shape, and any output that TensorRT writes from the CPU.
  std::set<std::string, std::less<>> host_tensors;
  /// From the label. The layer that understands it keeps what it read beside it.
  std::string interface;
  std::once_flag interface_was_read;
  std::any read_interface;
  /// Why host tensors cannot be bound to this engine; empty if they can.
  std::string unusual_tensor;

 private:
  Copy& add_copy(std::span<const std::byte> plan);
  Copy& copy_for(std::size_t profile);
  void describe_tensors(trt::Handle engine);

  std::vector<std::filesystem::path> plugins_;
  trt::OwnedHandle runtime_;
  std::mutex mutex_;
  std::deque<Copy> copies_;
  /// Kept only if more copies may be needed.
  std::vector<std::byte> plan_;
};

}  // namespace opgraft
