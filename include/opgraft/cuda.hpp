// Owners of CUDA resources. They load the driver when first used, so a program needs neither nvcc nor CUDA's headers,
// and they mix freely with the CUDA runtime: they work on the calling thread's device, or on the first if it has none.
#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <string>

// CUDA's own names, which make the handles below its types.
struct CUstream_st;
struct CUevent_st;
struct CUgraphExec_st;

namespace opgraft::cuda {

/// A cudaStream_t.
using StreamHandle = CUstream_st*;

/// A GPU and its driver.
struct DeviceInfo {
  int index = 0;
  std::string name;
  int compute_capability = 0;  ///< 90 for sm_90.
  int driver_version = 0;      ///< The newest CUDA that the driver supports: 13000 for 13.0.
};

/// Whether there is a driver and a device. If not, everything else here throws an Error that says which is missing.
bool available();
/// The calling thread's device.
DeviceInfo current_device();
/// Chooses the calling thread's device.
void set_device(int index);

/// The deleter of the classes below.
struct Release {
  void operator()(CUstream_st* stream) const noexcept;
  void operator()(CUevent_st* event) const noexcept;
  void operator()(CUgraphExec_st* graph) const noexcept;
};

/// A stream that does not wait for the default one.
class Stream {
 public:
  Stream();

  StreamHandle get() const { return handle_.get(); }
  void synchronize() const;

 private:
  std::unique_ptr<CUstream_st, Release> handle_;
};

/// A point in a stream.
class Event {
 public:
  Event();

  void record(StreamHandle stream);
  /// Makes later work on `stream` wait for that point, without blocking the caller.
  void order_before(StreamHandle stream) const;
  void synchronize() const;
  /// Both events must have completed.
  float milliseconds_since(const Event& start) const;

 private:
  std::unique_ptr<CUevent_st, Release> handle_;
};

enum class Memory {
  device,  ///< Aligned to 256 bytes.
  pinned,  ///< On the host and page-locked, so that copies are asynchronous. Kernels can reach it too.
};

/// Uninitialised bytes.
class Buffer {
 public:
  Buffer() = default;
  explicit Buffer(std::size_t size, Memory memory = Memory::device);

  std::byte* data() const { return data_.get(); }
  std::size_t size() const { return data_ ? size_ : 0; }

 private:
  struct Free {
    Memory memory;
    void operator()(std::byte* data) const noexcept;
  };

  std::unique_ptr<std::byte, Free> data_;
  std::size_t size_ = 0;
};

/// Work that is recorded once and replayed with a single launch.
class Graph {
 public:
  /// Records what `work` enqueues on `stream`, without running it. The default stream cannot be recorded.
  /// Other threads may go on using CUDA. If recording fails, the stream stays usable.
  Graph(StreamHandle stream, const std::function<void()>& work);

  void launch(StreamHandle stream) const;

 private:
  std::unique_ptr<CUgraphExec_st, Release> handle_;
};

/// Enqueues a copy; either side may be on the host or the device.
void copy(void* to, const void* from, std::size_t size, StreamHandle stream);
/// The same for rows that lie `to_pitch` and `from_pitch` bytes apart.
void copy_2d(void* to, std::size_t to_pitch, const void* from, std::size_t from_pitch, std::size_t row_bytes,
             std::size_t rows, StreamHandle stream);
/// Enqueues setting device bytes.
void fill(void* to, std::byte value, std::size_t size, StreamHandle stream);
/// Waits for everything on `stream`.
void synchronize(StreamHandle stream);
/// Whether host memory is page-locked, by a Buffer or by anyone else.
bool is_pinned(const void* data);

}  // namespace opgraft::cuda
