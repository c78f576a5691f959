// The one TensorRT that this process uses, and the plugins in its registry.
#pragma once

#include <filesystem>
#include <span>
#include <string>
#include <string_view>

#include "tensorrt/abi/handle.hpp"
#include "tensorrt/abi/loaded.hpp"

namespace opgraft::trt {

class TensorRt {
 public:
  /// The copy that the process has loaded already, else the one that OPGRAFT_TENSORRT names, else pip's or the
  /// system's. Needs no GPU.
  static const TensorRt& get();

  Version version() const { return loaded_.version; }
  Major major() const { return loaded_.registry.major(); }
  const Registry& registry() const { return loaded_.registry; }
  const std::filesystem::path& path() const { return path_; }

  /// Registers NVIDIA's plugins, `plugins` and the built-in operators. Repeats are harmless.
  void load_plugins(std::span<const std::filesystem::path> plugins) const;
  /// TensorRT 8 fuses no matrix product without it. It comes with NVIDIA's plugins, unless an installation is cut down.
  bool has_cublas_lt() const;
  /// A lean runtime has none.
  bool has_builder() const { return symbol::create_builder.in(loaded_.library) != nullptr; }
  void require_builder() const;
  /// libnvonnxparser, for dlsym.
  void* parser_library() const;

  /// These need a GPU.
  OwnedHandle create_builder() const;
  OwnedHandle create_runtime() const;

 private:
  explicit TensorRt(const LoadedTensorRt& loaded);
  void* open_companion(std::string_view stem) const;
  void register_stock_plugins() const;

  LoadedTensorRt loaded_;
  std::filesystem::path path_;
};

}  // namespace opgraft::trt
