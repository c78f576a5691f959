// Calls into the classes that only TensorRT implements. Their tables are long and change with every generation, so
// just the slots in use are named, each with its signature.
#pragma once

#include <type_traits>

#include "tensorrt/abi/version.hpp"

namespace opgraft::trt {

template <class Signature>
struct Method;

template <class Result, class... Parameters>
struct Method<Result(Parameters...)> {
  PerMajor slot;

  /// A typed call, so that the compiler places arguments and struct results as the platform requires.
  Result operator()(Major major, void* self, std::type_identity_t<Parameters>... arguments) const {
    using Function = Result (*)(void*, Parameters...);
    const Function* table = *static_cast<const Function* const*>(self);
    return table[slot[major]](self, arguments...);
  }
};

}  // namespace opgraft::trt
