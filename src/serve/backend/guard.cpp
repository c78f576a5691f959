// Preloaded into tritonserver. Asked for the `classification` of an output that holds text or nothing, Triton divides
// by zero, and a backend cannot see that request. Both of its front ends fetch the output and then, only in order to
// classify it, ask whether the model batches. An error from that call goes to the client.
#include <dlfcn.h>

#include <cstddef>

#include "serve/backend/triton_api.hpp"

namespace opgraft::triton {
namespace {

thread_local bool can_be_classified = true;

template <class Function>
Function* tritons_own(const char* name) {
  return reinterpret_cast<Function*>(dlsym(RTLD_NEXT, name));
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming)
#pragma GCC visibility push(default)
extern "C" {

Status* TRITONSERVER_InferenceResponseOutput(void* response, std::uint32_t index, const char** name, Type* type,
                                             const std::int64_t** dims, std::uint64_t* rank, const void** data,
                                             std::size_t* size, Memory* memory, std::int64_t* device, void** user) {
  static auto* const fetch = tritons_own<decltype(TRITONSERVER_InferenceResponseOutput)>(__func__);
  Status* status = fetch(response, index, name, type, dims, rank, data, size, memory, device, user);
  can_be_classified = status != nullptr || (*type != Type::bytes && *size != 0);
  return status;
}

Status* TRITONSERVER_ServerModelBatchProperties(void* server, const char* model, std::int64_t version,
                                                std::uint32_t* flags, void** reserved) {
  static auto* const ask = tritons_own<decltype(TRITONSERVER_ServerModelBatchProperties)>(__func__);
  static auto* const make_error = tritons_own<decltype(TRITONSERVER_ErrorNew)>("TRITONSERVER_ErrorNew");
  if (can_be_classified) return ask(server, model, version, flags, reserved);
  can_be_classified = true;
  return make_error(StatusCode::invalid_argument, "an output that holds text, or nothing, has no classification");
}
}
#pragma GCC visibility pop
// NOLINTEND(readability-identifier-naming)

}  // namespace opgraft::triton
