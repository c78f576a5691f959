// ONNX Runtime's C API, from the library that is found at run time.
#pragma once

#include <onnxruntime_c_api.h>

#include <memory>

namespace opgraft::onnxruntime {

/// Loads ONNX Runtime on first use. Its absence is an Error that says what to install.
const OrtApi& api();
const OrtEnv* environment();

/// Throws a failure as an Error of one line, and releases it.
void check(OrtStatus* status);

template <class T>
using Owned = std::unique_ptr<T, void (*)(T*)>;

/// Calls a function whose last parameter receives a new object, and takes ownership of that.
template <class T, class Create, class... Arguments>
Owned<T> make(void (*release)(T*), Create create, Arguments... arguments) {
  T* object = nullptr;
  check(create(arguments..., &object));
  return {object, release};
}

/// Makes a session prefer the GPU, or says what is missing.
void use_cuda_provider(OrtSessionOptions* options);

}  // namespace opgraft::onnxruntime
