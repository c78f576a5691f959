// NVIDIA's JPEG decoder, loaded at run time.
#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <string_view>

#include "opgraft/cuda.hpp"

struct nvjpegHandle;
struct nvjpegJpegState;
struct nvjpegJpegStream;

namespace opgraft::nvjpeg {

struct Functions;

/// nvJPEG on one GPU. Threads share it.
struct Library {
  const Functions* api;
  nvjpegHandle* handle;
  int device;
  /// Whether the GPU has units that decode JPEG, as A100 and H100 do. Otherwise the CPU and CUDA share the work.
  bool in_hardware;
};

/// For the current GPU. Throws one line, with the command that installs it, if there is none that works.
const Library& library();

struct Job {
  std::string_view file;
  /// On the GPU: RGB, with rows of `width` pixels and no gaps.
  std::byte* pixels;
  int width;
};

/// One thread may use it at a time.
class Decoder {
 public:
  explicit Decoder(const Library& library);
  ~Decoder();
  Decoder(const Decoder&) = delete;
  Decoder& operator=(const Decoder&) = delete;

  bool supports(std::string_view file);
  /// Returns when the pixels are complete, or false if any file is refused.
  bool decode(std::span<const Job> jobs);

 private:
  const Library& library_;
  cuda::Stream stream_;
  nvjpegJpegState* state_ = nullptr;
  nvjpegJpegStream* header_ = nullptr;
  std::size_t batch_ = 0;
};

/// More only wait for each other in the driver. Each takes as long to start as thousands of photos take to decode.
inline constexpr std::size_t hardware_decoders = 4;

/// It goes back when the last pointer to it goes, and up to `hardware_decoders` are kept for the next caller.
std::shared_ptr<Decoder> borrow_decoder(const Library& library);

}  // namespace opgraft::nvjpeg
