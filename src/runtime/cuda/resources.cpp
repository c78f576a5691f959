#include "base/fail.hpp"
#include "runtime/cuda/device_scope.hpp"
#include "runtime/cuda/driver.hpp"
#include "runtime/cuda/wait.hpp"

namespace opgraft::cuda {
namespace {

constexpr unsigned non_blocking_stream = 1;
constexpr unsigned blocking_untimed_event = 1 | 2;
constexpr unsigned portable_and_mapped = 1 | 2;
constexpr int capture_this_thread_only = 1;
constexpr int memory_type_attribute = 2;
constexpr unsigned host_memory = 1;

/// Releasing fails only once the GPU is lost or the process is ending, when nothing is left to release.
template <class Resource>
void release(Status (*Driver::*function)(Resource), std::type_identity_t<Resource> resource) noexcept {
  try {
    (driver().*function)(resource);
  } catch (const Error&) {
    return;
  }
}

}  // namespace

void Release::operator()(CUstream_st* stream) const noexcept { release(&Driver::destroy_stream, stream); }
void Release::operator()(CUevent_st* event) const noexcept { release(&Driver::destroy_event, event); }
void Release::operator()(CUgraphExec_st* graph) const noexcept { release(&Driver::destroy_executable, graph); }

Stream::Stream() {
  StreamHandle stream = nullptr;
  check(driver().create_stream(&stream, non_blocking_stream), "create a CUDA stream");
  handle_.reset(stream);
}

void Stream::synchronize() const { cuda::synchronize(get()); }

Event::Event() {
  CUevent_st* event = nullptr;
  check(driver().create_event(&event, 0), "create a CUDA event");
  handle_.reset(event);
}

void Event::record(StreamHandle stream) { check(driver().record_event(handle_.get(), stream), "record a CUDA event"); }

void Event::order_before(StreamHandle stream) const {
  check(driver().wait_for_event(stream, handle_.get(), 0), "order a CUDA stream");
}

void Event::synchronize() const { check(driver().synchronize_event(handle_.get()), "finish the GPU's work"); }

float Event::milliseconds_since(const Event& start) const {
  float milliseconds = 0;
  check(driver().elapsed_time(&milliseconds, start.handle_.get(), handle_.get()), "time the GPU's work");
  return milliseconds;
}

Buffer::Buffer(std::size_t size, Memory memory) : data_(nullptr, Free{memory}), size_(size) {
  if (size == 0) return;
  void* data = nullptr;
  const bool pinned = memory == Memory::pinned;
  check(pinned ? driver().allocate_pinned(&data, size, portable_and_mapped) : driver().allocate(&data, size),
        fmt::format("allocate {} bytes of {} memory", size, pinned ? "pinned" : "GPU"));
  data_.reset(static_cast<std::byte*>(data));
}

void Buffer::Free::operator()(std::byte* data) const noexcept {
  // A frame may be dropped by a thread that has no GPU, and must not start the first one for that.
  Home home;
  home.device = device_holding(data);
  home.enter_for_good();
  release(memory == Memory::pinned ? &Driver::free_pinned : &Driver::free, data);
}

Graph::Graph(StreamHandle stream, const std::function<void()>& work) {
  const Driver& api = driver();
  constexpr std::string_view action = "record a CUDA graph";
  check(api.begin_capture(stream, capture_this_thread_only), action);
  void* recorded = nullptr;
  try {
    work();
  } catch (...) {
    if (api.end_capture(stream, &recorded) == 0) api.destroy_graph(recorded);
    throw;
  }
  check(api.end_capture(stream, &recorded), action);

  CUgraphExec_st* executable = nullptr;
  const Status status = api.instantiate_graph(&executable, recorded, 0);
  api.destroy_graph(recorded);
  check(status, action);
  handle_.reset(executable);
}

void Graph::launch(StreamHandle stream) const {
  check(driver().launch_graph(handle_.get(), stream), "launch a CUDA graph");
}

void copy(void* to, const void* from, std::size_t size, StreamHandle stream) {
  if (size != 0) check(driver().copy(to, from, size, stream), "copy to or from the GPU");
}

void copy_2d(void* to, std::size_t to_pitch, const void* from, std::size_t from_pitch, std::size_t row_bytes,
             std::size_t rows, StreamHandle stream) {
  if (row_bytes == 0 || rows == 0) return;
  const RowCopy rows_to_copy{
      {.address = from, .pitch = from_pitch}, {.address = to, .pitch = to_pitch}, row_bytes, rows};
  check(driver().copy_rows(&rows_to_copy, stream), "copy rows to or from the GPU");
}

void fill(void* to, std::byte value, std::size_t size, StreamHandle stream) {
  if (size != 0) check(driver().fill(to, static_cast<unsigned char>(value), size, stream), "fill GPU memory");
}

void synchronize(StreamHandle stream) { check(driver().synchronize_stream(stream), "finish the GPU's work"); }

void sleep_until_done(StreamHandle stream) {
  CUevent_st* event = nullptr;
  check(driver().create_event(&event, blocking_untimed_event), "create a CUDA event");
  const std::unique_ptr<CUevent_st, Release> owned(event);
  check(driver().record_event(event, stream), "record a CUDA event");
  check(driver().synchronize_event(event), "finish the GPU's work");
}

bool is_pinned(const void* data) {
  unsigned type = 0;
  return driver().pointer_attribute(&type, memory_type_attribute, data) == 0 && type == host_memory;
}

}  // namespace opgraft::cuda
