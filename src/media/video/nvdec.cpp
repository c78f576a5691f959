#include "media/video/nvdec.hpp"

#include <dlfcn.h>

#include <array>

#include "base/fail.hpp"
#include "media/image/view.hpp"
#include "registry/find_operator.hpp"
#include "runtime/cuda/driver.hpp"

namespace opgraft::video {
namespace {

/// 0 unless the picture is on the GPU as a plane of luma and one of 4:2:0 chroma.
int nv12_sample_bytes(av::RawPicture* picture) {
  av::Reference* surfaces = at(picture, av::picture_hw_frames_ctx);
  if (surfaces == nullptr) return 0;
  const int format = at(static_cast<av::Surfaces*>(at(surfaces, av::reference_data)), av::surfaces_sw_format);
  const auto is = [&](const char* name) { return format == av::ffmpeg().av_get_pix_fmt(name); };
  if (is("nv12")) return 1;
  return is("p010le") || is("p012le") || is("p016le") ? 2 : 0;
}

/// From libswscale's own table, so that a matrix means the same on the CPU. That has 2 (1 - weight) 255 / 224, scaled.
float luma_weight(int matrix, int colour) {
  return 1 - (static_cast<float>(av::ffmpeg().sws_getCoefficients(matrix)[colour]) / 65536 * 112 / 255);
}

/// Of its rows, those from `top` and from the byte `left`.
op::Tensor plane_of(av::RawPicture* picture, std::size_t plane, int top, int left, int rows) {
  const std::int64_t pitch = at(picture, av::picture_linesize)[plane];
  return {.type = op::Type::uint8,
          .shape = {rows, pitch},
          .data = at(picture, av::picture_data)[plane] + (top * pitch) + left};
}

}  // namespace

bool driver_has_nvdec() {
  static const bool found = dlopen("libnvcuvid.so.1", RTLD_LAZY | RTLD_LOCAL) != nullptr;
  return found;
}

Nvdec::Nvdec(int device, op::Device kernels) : kernels_(kernels) {
  home_.device = device;
  const cuda::DeviceScope scope = home_.enter();
  const av::Quiet quiet;
  device_.reset(av::ffmpeg().av_hwdevice_ctx_alloc(av::cuda_device));
  if (!device_) {
    fail("the installed FFmpeg was built without NVDEC; run 'pip install av', and set OPGRAFT_FFMPEG to its av.libs");
  }
  // Left to itself FFmpeg makes another context, or refuses the one that TensorRT has started.
  av::CudaDevice* shared = at(static_cast<av::Device*>(at(device_.get(), av::reference_data)), av::device_hwctx);
  cuda::check(cuda::driver().current_context(&at(shared, av::device_cuda_ctx)), "find this thread's GPU");
  at(shared, av::device_stream) = stream_.emplace().get();
  if (const int status = av::ffmpeg().av_hwdevice_ctx_init(device_.get()); status < 0) {
    fail("the installed FFmpeg cannot use this GPU's driver: {}", av::describe(status));
  }
}

void Nvdec::serve(av::Codec* codec) const {
  at(codec, av::codec_hw_device_ctx) = av::allocated(av::ffmpeg().av_buffer_ref(device_.get()));
}

std::shared_ptr<const ImageView> Nvdec::to_rgb(av::RawPicture* picture, std::uint32_t orientation) {
  const int sample_bytes = nv12_sample_bytes(picture);
  if (sample_bytes == 0) return nullptr;
  // On the GPU, FFmpeg crops only the other two sides. In 4:2:0 these are even.
  const auto top = static_cast<int>(at(picture, av::picture_crop_top));
  const auto left = static_cast<int>(at(picture, av::picture_crop_left));
  const int width = at(picture, av::picture_width) - left;
  const int height = at(picture, av::picture_height) - top;
  image::check_size(width, height);
  const int matrix = at(picture, av::picture_colorspace);

  const cuda::DeviceScope scope = home_.enter();
  op::Context& conversion = conversion_for({
      {"width", op::Ints{width}},
      {"sample_bytes", op::Ints{sample_bytes}},
      {"red_weight", op::Floats{luma_weight(matrix, 0)}},
      {"blue_weight", op::Floats{luma_weight(matrix, 1)}},
      {"full_range", op::Ints{at(picture, av::picture_color_range) == av::full_range ? 1 : 0}},
      {"orientation", op::Ints{orientation}},
  });
  const std::array planes{plane_of(picture, 0, top, left * sample_bytes, height),
                          plane_of(picture, 1, top / 2, left * sample_bytes, (height + 1) / 2)};
  std::vector<op::Tensor> rgb = conversion.instance().describe_outputs(planes);
  std::shared_ptr<cuda::Buffer> buffer = pool_.take(std::size_t{3} * width * height);
  rgb.front().data = buffer->data();
  conversion.run(planes, rgb, {.stream = stream_->get()});
  stream_->synchronize();
  return image::held_by(std::move(buffer), {.pixels = static_cast<const std::uint8_t*>(rgb.front().data),
                                            .width = static_cast<int>(rgb.front().shape[1]),
                                            .height = static_cast<int>(rgb.front().shape[0]),
                                            .on_gpu = true});
}

av::Picture Nvdec::download(av::RawPicture* picture) const {
  if (at(picture, av::picture_hw_frames_ctx) == nullptr) return nullptr;
  const av::Functions& api = av::ffmpeg();
  const av::Quiet quiet;
  av::Picture copy(av::allocated(api.av_frame_alloc()));
  int status = api.av_hwframe_transfer_data(copy.get(), picture, 0);
  if (status >= 0) status = api.av_frame_copy_props(copy.get(), picture);
  if (status >= 0) status = api.av_frame_apply_cropping(copy.get(), av::crop_exactly);
  if (status < 0) fail("cannot fetch a frame from the GPU: {}", av::describe(status));
  return copy;
}

op::Context& Nvdec::conversion_for(const op::Attributes& attributes) {
  if (!conversion_ || attributes != prepared_for_) {
    conversion_.emplace(op::Instance(builtin_operator("Nv12ToRgb"), attributes), kernels_);
    prepared_for_ = attributes;
  }
  return *conversion_;
}

}  // namespace opgraft::video
