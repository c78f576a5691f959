#include <algorithm>

#include "base/fail.hpp"
#include "media/image/view.hpp"
#include "vision/detector/lane.hpp"
#include "vision/detector/preprocessor.hpp"

namespace opgraft::detector {
namespace {

class HostLane : public Lane {
 public:
  HostLane(const Session& session, const DetectorInfo& info, BatchRange batches)
      : session_(session),
        input_(session.inputs().front()),
        min_batch_(batches.min),
        preprocessor_(info.preprocessing, input_.type, op::Device::cpu) {}

  const Tensors& run(std::span<const ImageView> pictures, cuda::StreamHandle /*stream*/) override {
    const Dims dims = preprocessor_.dims(std::max<int>(min_batch_, pictures.size()));
    if (batch_.dims() != dims) batch_ = Tensor(input_.type, dims);
    const std::size_t slot_bytes = preprocessor_.slot_bytes();
    std::span<std::byte> free = batch_.bytes();
    for (const ImageView& picture : pictures) {
      preprocessor_.run(without_gaps(picture), free.data());
      free = free.subspan(slot_bytes);
    }
    // Copies of a picture leave the ranges of dynamic quantisation as they are, which blank padding would not.
    for (; !free.empty(); free = free.subspan(slot_bytes)) std::copy_n(batch_.bytes().data(), slot_bytes, free.data());
    outputs_ = session_.run({{input_.name, batch_}});
    return outputs_;
  }

 private:
  ImageView without_gaps(ImageView picture) {
    if (picture.on_gpu) fail("an image on the GPU needs the tensorrt runtime, not {}", to_string(session_.runtime()));
    if (picture.pitch == image::row_bytes(picture)) return picture;
    packed_.resize(image::row_bytes(picture) * picture.height);
    image::pack_rows(picture, packed_.data());
    picture.pixels = reinterpret_cast<const std::uint8_t*>(packed_.data());
    return picture;
  }

  const Session& session_;
  TensorInfo input_;
  int min_batch_;
  Preprocessor preprocessor_;
  std::vector<std::byte> packed_;
  Tensor batch_;
  Tensors outputs_;
};

}  // namespace

std::unique_ptr<Lane> make_host_lane(const Session& session, const DetectorInfo& info, BatchRange batches) {
  return std::make_unique<HostLane>(session, info, batches);
}

}  // namespace opgraft::detector
