// The Triton backend behind `opgraft serve`: moves requests to a Service, and its answers back.
#include <algorithm>
#include <array>
#include <chrono>

#include "base/fail.hpp"
#include "base/options/spelling.hpp"
#include "opgraft/limits.hpp"
#include "serve/backend/triton_api.hpp"
#include "serve/server/service.hpp"

namespace opgraft::triton {
namespace {

/// Indexed by Triton's Type.
constexpr std::array data_types{DataType::undefined, DataType::boolean, DataType::uint8,   DataType::uint16,
                                DataType::uint32,    DataType::uint64,  DataType::int8,    DataType::int16,
                                DataType::int32,     DataType::int64,   DataType::float16, DataType::float32,
                                DataType::float64,   DataType::string,  DataType::bfloat16};

void check(Status* status) {
  if (status == nullptr) return;
  const std::string message = TRITONSERVER_ErrorMessage(status);
  TRITONSERVER_ErrorDelete(status);
  fail("{}", message);
}

void ignore(Status* status) {
  if (status != nullptr) TRITONSERVER_ErrorDelete(status);
}

template <class Action>
Status* guarded(const Action& action) noexcept {
  try {
    action();
    return nullptr;
  } catch (const std::exception& error) {
    return TRITONSERVER_ErrorNew(StatusCode::invalid_argument, error.what());
  }
}

std::uint64_t now() {
  return static_cast<std::uint64_t>(std::chrono::steady_clock::now().time_since_epoch() / std::chrono::nanoseconds(1));
}

serve::Service* service_of(ModelHandle* model) {
  void* state = nullptr;
  check(TRITONBACKEND_ModelState(model, &state));
  return static_cast<serve::Service*>(state);
}

serve::Payloads read_inputs(Request* request) {
  std::uint32_t count = 0;
  check(TRITONBACKEND_RequestInputCount(request, &count));
  serve::Payloads inputs;
  std::uint64_t total = 0;
  for (std::uint32_t index = 0; index < count; ++index) {
    Input* input = nullptr;
    const char* name = nullptr;
    Type type{};
    const std::int64_t* dims = nullptr;
    std::uint32_t rank = 0;
    std::uint64_t size = 0;
    std::uint32_t pieces = 0;
    check(TRITONBACKEND_RequestInputByIndex(request, index, &input));
    check(TRITONBACKEND_InputProperties(input, &name, &type, &dims, &rank, &size, &pieces));
    total += size;
    if (total > limits::request_bytes) fail("the request is above the limit of {} bytes", limits::request_bytes);

    serve::Payload& payload = inputs[name];
    payload = {data_types.at(static_cast<std::size_t>(type)), Dims(dims, dims + rank)};
    payload.bytes.reserve(size);
    for (std::uint32_t piece = 0; piece < pieces; ++piece) {
      const void* data = nullptr;
      Memory memory = Memory::cpu;
      std::int64_t device = 0;
      check(TRITONBACKEND_InputBuffer(input, piece, &data, &size, &memory, &device));
      if (memory == Memory::gpu) fail("inputs in CUDA shared memory are not supported");
      payload.bytes.append(static_cast<const char*>(data), size);
    }
  }
  return inputs;
}

void write_outputs(Request* request, Response* response, const serve::Exchange& exchange) {
  if (!exchange.error.empty()) fail("{}", exchange.error);
  std::uint32_t count = 0;
  check(TRITONBACKEND_RequestOutputCount(request, &count));
  for (std::uint32_t index = 0; index < count; ++index) {
    const char* name = nullptr;
    check(TRITONBACKEND_RequestOutputName(request, index, &name));
    const serve::Payload& payload = exchange.outputs.at(name);
    const auto type = static_cast<Type>(std::ranges::find(data_types, payload.type) - data_types.begin());
    Output* output = nullptr;
    check(TRITONBACKEND_ResponseOutput(response, &output, name, type, payload.dims.data(),
                                       static_cast<std::uint32_t>(payload.dims.size())));
    void* data = nullptr;
    Memory memory = Memory::cpu;
    std::int64_t device = 0;
    check(TRITONBACKEND_OutputBuffer(output, &data, payload.bytes.size(), &memory, &device));
    if (memory == Memory::gpu) fail("outputs in CUDA shared memory are not supported");
    std::ranges::copy(payload.bytes, static_cast<char*>(data));
  }
}

/// Returns whether the client got outputs rather than an error.
bool respond(Request* request, const serve::Exchange& exchange) noexcept {
  Response* response = nullptr;
  Status* status = TRITONBACKEND_ResponseNew(&response, request);
  if (status == nullptr) {
    status = guarded([&] { write_outputs(request, response, exchange); });
    ignore(TRITONBACKEND_ResponseSend(response, final_response, status));
  }
  const bool answered = status == nullptr;
  ignore(status);
  return answered;
}

/// If this throws, Triton still owns the requests and fails them itself, so nothing throws after the first response.
void execute(Instance* instance, std::span<Request*> requests) {
  const std::uint64_t start = now();
  ModelHandle* model = nullptr;
  check(TRITONBACKEND_ModelInstanceModel(instance, &model));
  std::vector<serve::Exchange> exchanges(requests.size());
  for (std::size_t i = 0; i < requests.size(); ++i) {
    try {
      exchanges[i].inputs = read_inputs(requests[i]);
    } catch (const std::exception& error) {
      exchanges[i].error = error.what();
    }
  }
  const serve::Service& service = *service_of(model);
  const std::uint64_t compute_start = now();
  service.answer(exchanges);
  const std::uint64_t compute_end = now();

  std::uint64_t batch = 0;
  for (std::size_t i = 0; i < requests.size(); ++i) {
    const bool answered = respond(requests[i], exchanges[i]);
    if (answered) batch += exchanges[i].batch;
    ignore(TRITONBACKEND_ModelInstanceReportStatistics(instance, requests[i], answered, start, compute_start,
                                                       compute_end, now()));
    ignore(TRITONBACKEND_RequestRelease(requests[i], release_all));
  }
  if (batch > 0) {
    ignore(TRITONBACKEND_ModelInstanceReportBatchStatistics(instance, batch, start, compute_start, compute_end, now()));
  }
}

}  // namespace

// A model's instances share one Service, so its weights are loaded once.
Status* TRITONBACKEND_ModelInitialize(ModelHandle* model) {
  return guarded([&] {
    options::set_caller(options::Caller::command);  // Triton's log is shown by `opgraft serve`.
    std::int32_t kind = 0;
    const char* folder = nullptr;
    check(TRITONBACKEND_ModelRepository(model, &kind, &folder));
    check(TRITONBACKEND_ModelSetState(model, serve::open_service(folder).release()));
  });
}

Status* TRITONBACKEND_ModelFinalize(ModelHandle* model) {
  return guarded([&] { delete service_of(model); });
}

Status* TRITONBACKEND_ModelInstanceExecute(Instance* instance, Request** requests, std::uint32_t count) {
  return guarded([&] { execute(instance, {requests, count}); });
}

}  // namespace opgraft::triton
