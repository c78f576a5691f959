// NVIDIA's video decoder, which FFmpeg drives.
#pragma once

#include <memory>
#include <optional>

#include "kit/op/instance.hpp"
#include "media/video/ffmpeg.hpp"
#include "opgraft/image.hpp"
#include "runtime/cuda/buffer_pool.hpp"
#include "runtime/cuda/device_scope.hpp"

namespace opgraft::video {

/// One input's share of a GPU. It must outlive that input's decoders and their pictures.
class Nvdec {
 public:
  /// Throws if FFmpeg was built without it. Only a mock GPU, whose memory is the host's, needs other `kernels`.
  explicit Nvdec(int device, op::Device kernels = op::Device::cuda);
  ~Nvdec() { home_.enter_for_good(); }

  /// Before the codec is opened. FFmpeg decodes on the CPU whatever the GPU then refuses.
  void serve(av::Codec* codec) const;

  /// Complete pixels on the GPU, or null unless the picture is there, in 4:2:0. One thread may call it at a time.
  std::shared_ptr<const ImageView> to_rgb(av::RawPicture* picture, std::uint32_t orientation);
  /// A copy in host memory, or null if the picture is there already.
  av::Picture download(av::RawPicture* picture) const;

 private:
  op::Context& conversion_for(const op::Attributes& attributes);

  cuda::Home home_;
  op::Device kernels_;
  std::optional<cuda::Stream> stream_;
  av::Owned<av::Reference> device_;
  cuda::BufferPool pool_;
  op::Attributes prepared_for_;
  std::optional<op::Context> conversion_;
};

/// A container has the driver's library for it only on request.
bool driver_has_nvdec();

/// Null without a device.
inline std::unique_ptr<Nvdec> nvdec_on(std::optional<int> device) {
  return device ? std::make_unique<Nvdec>(*device) : nullptr;
}

}  // namespace opgraft::video
