// The part of CUDA's driver API that opgraft calls, loaded from libcuda at run time.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

#include "opgraft/cuda.hpp"

namespace opgraft::cuda {

/// 0 is success.
using Status = int;

/// CUDA_MEMCPY2D.
struct RowCopy {
  struct Side {
    std::size_t x = 0;
    std::size_t y = 0;
    int memory_type = 4;  // Unified: the driver tells host from device by the address.
    const void* host = nullptr;
    const void* address = nullptr;
    void* array = nullptr;
    std::size_t pitch = 0;
  };
  Side from;
  Side to;
  std::size_t row_bytes;
  std::size_t rows;
};

struct Driver {
  Status (*init)(unsigned flags);
  Status (*error_text)(Status status, const char** text);
  Status (*version)(int* version);

  Status (*device_count)(int* count);
  Status (*device_at)(int* device, int index);
  Status (*device_name)(char* name, int size, int device);
  Status (*device_attribute)(int* value, int attribute, int device);
  Status (*retain_primary_context)(void** context, int device);
  Status (*current_context)(void** context);
  Status (*set_context)(void* context);
  Status (*context_device)(int* device);
  Status (*synchronize_context)();

  Status (*allocate)(void** data, std::size_t size);
  Status (*free)(void* data);
  Status (*allocate_pinned)(void** data, std::size_t size, unsigned flags);
  Status (*free_pinned)(void* data);
  Status (*pointer_attribute)(void* value, int attribute, const void* data);
  Status (*copy)(void* to, const void* from, std::size_t size, StreamHandle stream);
  Status (*copy_rows)(const RowCopy* copy, StreamHandle stream);
  Status (*fill)(void* to, unsigned char value, std::size_t size, StreamHandle stream);

  Status (*create_stream)(StreamHandle* stream, unsigned flags);
  Status (*destroy_stream)(StreamHandle stream);
  Status (*synchronize_stream)(StreamHandle stream);
  Status (*launch_host_function)(StreamHandle stream, void (*function)(void*), void* argument);

  Status (*create_event)(CUevent_st** event, unsigned flags);
  Status (*destroy_event)(CUevent_st* event);
  Status (*record_event)(CUevent_st* event, StreamHandle stream);
  Status (*wait_for_event)(StreamHandle stream, CUevent_st* event, unsigned flags);
  Status (*synchronize_event)(CUevent_st* event);
  Status (*elapsed_time)(float* milliseconds, CUevent_st* start, CUevent_st* end);

  Status (*begin_capture)(StreamHandle stream, int mode);
  Status (*end_capture)(StreamHandle stream, void** graph);
  Status (*instantiate_graph)(CUgraphExec_st** executable, void* graph, std::uint64_t flags);
  Status (*destroy_graph)(void* graph);
  Status (*launch_graph)(CUgraphExec_st* executable, StreamHandle stream);
  Status (*destroy_executable)(CUgraphExec_st* executable);
};

/// Makes sure that the calling thread has a device. Throws if there is no driver or no GPU.
const Driver& driver();

/// Throws "cannot `action`: ..." for a failure.
void check(Status status, std::string_view action);

}  // namespace opgraft::cuda
