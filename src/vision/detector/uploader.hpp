#pragma once

#include "opgraft/cuda.hpp"
#include "opgraft/image.hpp"

namespace opgraft::detector {

/// Gets pictures from wherever they are to the GPU, without gaps between their rows.
class Uploader {
 public:
  /// Enqueues the copies for a checked view. Work on `stream` may read the result until the next upload.
  ImageView upload(const ImageView& picture, cuda::StreamHandle stream);

  /// Says that every upload so far has finished, so that the next one need not wait for room.
  void rewind() { staged_ = 0; }

 private:
  void upload_pageable(const ImageView& picture, cuda::StreamHandle stream);

  cuda::Buffer picture_;
  cuda::Buffer staging_;
  std::size_t staged_ = 0;
};

}  // namespace opgraft::detector
