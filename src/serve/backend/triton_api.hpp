// The part of Triton's stable C interface that the backend calls. The server's pip package has no headers; the server
// supplies these symbols when it loads the backend.
#pragma once

#include <cstdint>

namespace opgraft::triton {

struct Status;  // Null means success.
struct ModelHandle;
struct Instance;
struct Request;
struct Response;
struct Input;
struct Output;

enum class StatusCode : std::int32_t { invalid_argument = 3 };
enum class Memory : std::int32_t { cpu = 0, pinned = 1, gpu = 2 };
enum class Type : std::int32_t {
  invalid,
  boolean,
  uint8,
  uint16,
  uint32,
  uint64,
  int8,
  int16,
  int32,
  int64,
  float16,
  float32,
  float64,
  bytes,
  bfloat16,
};

inline constexpr std::uint32_t final_response = 1;
inline constexpr std::uint32_t release_all = 1;

// NOLINTBEGIN(readability-identifier-naming)
#pragma GCC visibility push(default)
extern "C" {

Status* TRITONSERVER_ErrorNew(StatusCode code, const char* message);
const char* TRITONSERVER_ErrorMessage(Status* status);
void TRITONSERVER_ErrorDelete(Status* status);

Status* TRITONBACKEND_ModelRepository(ModelHandle* model, std::int32_t* kind, const char** folder);
Status* TRITONBACKEND_ModelState(ModelHandle* model, void** state);
Status* TRITONBACKEND_ModelSetState(ModelHandle* model, void* state);
Status* TRITONBACKEND_ModelInstanceModel(Instance* instance, ModelHandle** model);
Status* TRITONBACKEND_ModelInstanceReportStatistics(Instance* instance, Request* request, bool success,
                                                    std::uint64_t start, std::uint64_t compute_start,
                                                    std::uint64_t compute_end, std::uint64_t end);
Status* TRITONBACKEND_ModelInstanceReportBatchStatistics(Instance* instance, std::uint64_t batch, std::uint64_t start,
                                                         std::uint64_t compute_start, std::uint64_t compute_end,
                                                         std::uint64_t end);

Status* TRITONBACKEND_RequestInputCount(Request* request, std::uint32_t* count);
Status* TRITONBACKEND_RequestInputByIndex(Request* request, std::uint32_t index, Input** input);
Status* TRITONBACKEND_RequestOutputCount(Request* request, std::uint32_t* count);
Status* TRITONBACKEND_RequestOutputName(Request* request, std::uint32_t index, const char** name);
Status* TRITONBACKEND_RequestRelease(Request* request, std::uint32_t flags);

Status* TRITONBACKEND_InputProperties(Input* input, const char** name, Type* type, const std::int64_t** dims,
                                      std::uint32_t* rank, std::uint64_t* size, std::uint32_t* pieces);
Status* TRITONBACKEND_InputBuffer(Input* input, std::uint32_t piece, const void** data, std::uint64_t* size,
                                  Memory* memory, std::int64_t* device);

Status* TRITONBACKEND_ResponseNew(Response** response, Request* request);
Status* TRITONBACKEND_ResponseOutput(Response* response, Output** output, const char* name, Type type,
                                     const std::int64_t* dims, std::uint32_t rank);
Status* TRITONBACKEND_OutputBuffer(Output* output, void** data, std::uint64_t size, Memory* memory,
                                   std::int64_t* device);
Status* TRITONBACKEND_ResponseSend(Response* response, std::uint32_t flags, Status* status);

// What the backend defines, and the server calls.
Status* TRITONBACKEND_ModelInitialize(ModelHandle* model);
Status* TRITONBACKEND_ModelFinalize(ModelHandle* model);
Status* TRITONBACKEND_ModelInstanceExecute(Instance* instance, Request** requests, std::uint32_t count);
}
#pragma GCC visibility pop
// NOLINTEND(readability-identifier-naming)

}  // namespace opgraft::triton
