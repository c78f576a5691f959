// What an application gives TensorRT, and TensorRT gives a plugin library: loggers, monitors and allocators.
#pragma once

#include <cstdint>

#include "tensorrt/abi/interface.hpp"
#include "tensorrt/abi/type_names.hpp"
#include "tensorrt/abi/types.hpp"

namespace opgraft::trt {

enum class Severity : std::int32_t { internal_error = 0, error = 1, warning = 2, info = 3, verbose = 4 };

template <Major M>
class Logger : Pinned, public nvinfer1::ILogger {
 public:
  virtual void log(Severity severity, const char* message) noexcept = 0;
  virtual ~Logger() = default;
};

template <>
class Logger<Major::v11> : public Versioned, public nvinfer1::v_1_0::ILogger {
 public:
  InterfaceInfo interface_info() const noexcept override { return {"ILogger", 1, 0}; }
  virtual void log(Severity severity, const char* message) noexcept = 0;
};

template <Major M>
class LoggerFinder : Pinned, public nvinfer1::ILoggerFinder {
 public:
  /// May be null.
  virtual Logger<M>* find() noexcept = 0;
  virtual ~LoggerFinder() = default;
};

template <>
class LoggerFinder<Major::v11> : public Versioned, public nvinfer1::v_1_0::ILoggerFinder {
 public:
  InterfaceInfo interface_info() const noexcept override { return {"ILoggerFinder", 1, 0}; }
  virtual Logger<Major::v11>* find() noexcept = 0;
};

template <Major M>
class Profiler : Pinned, public nvinfer1::IProfiler {
 public:
  virtual void layer_ran(const char* layer, float milliseconds) noexcept = 0;
  virtual ~Profiler() = default;
};

template <>
class Profiler<Major::v11> : public Versioned, public nvinfer1::v_1_0::IProfiler {
 public:
  InterfaceInfo interface_info() const noexcept override { return {"IProfiler", 1, 0}; }
  virtual void layer_ran(const char* layer, float milliseconds) noexcept = 0;
};

/// From TensorRT 10. Phases nest; an outermost one has a null parent.
class ProgressMonitor : public Versioned, public nvinfer1::v_1_0::IProgressMonitor {
 public:
  InterfaceInfo interface_info() const noexcept override { return {"IProgressMonitor", 1, 0}; }
  virtual void phase_started(const char* phase, const char* parent, std::int32_t steps) noexcept = 0;
  /// False cancels the build.
  virtual bool step_completed(const char* phase, std::int32_t step) noexcept = 0;
  virtual void phase_finished(const char* phase) noexcept = 0;
};

/// Provides the memory of an output whose shape depends on the data, and learns that shape, during an enqueue.
template <Major M>
class OutputAllocator : public Versioned, public nvinfer1::v_1_0::IOutputAllocator {
 public:
  InterfaceInfo interface_info() const noexcept override { return {"IOutputAllocator", 1, 0}; }
  virtual void* allocate(const char* tensor, void* current, std::uint64_t size, std::uint64_t alignment) noexcept = 0;
  virtual void* allocate_on(const char* tensor, void* current, std::uint64_t size, std::uint64_t alignment,
                            CUstream_st* /*stream*/) noexcept {
    return allocate(tensor, current, size, alignment);
  }
  virtual void shape_known(const char* tensor, const Extents<Extent<M>>& dims) noexcept = 0;
};

template <>
class OutputAllocator<Major::v8> : Pinned, public nvinfer1::IOutputAllocator {
 public:
  virtual std::int32_t interface_version() const noexcept { return 1; }
  virtual void* allocate(const char* tensor, void* current, std::uint64_t size, std::uint64_t alignment) noexcept = 0;
  virtual void shape_known(const char* tensor, const Extents<std::int32_t>& dims) noexcept = 0;
  virtual ~OutputAllocator() = default;
};

}  // namespace opgraft::trt
