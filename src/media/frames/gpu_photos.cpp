// Photos in two stages. Many threads read files, and decode those that are no plain JPEG. A few then give the rest to
// nvJPEG, a batch at a time.
#include <algorithm>
#include <cstdlib>
#include <utility>

#include "base/fail.hpp"
#include "base/ordered_workers.hpp"
#include "media/frames/sources.hpp"
#include "media/image/codecs.hpp"
#include "media/image/view.hpp"
#include "media/nvjpeg/nvjpeg.hpp"
#include "opgraft/error.hpp"
#include "runtime/cuda/buffer_pool.hpp"
#include "runtime/cuda/device_scope.hpp"

namespace opgraft::frames {
namespace {

constexpr std::size_t most_batch_photos = 32;
constexpr std::size_t most_batch_bytes = std::size_t{128} << 20;
constexpr std::size_t many_photos = 30000;

struct Photo {
  const Input* input;
  /// Complete, unless `file` waits for the GPU.
  Frame frame;
  std::string file;
  image::Extent size{};

  std::size_t gpu_bytes() const { return ((std::size_t{3} * size.width * size.height) + 255) / 256 * 256; }
};

using Group = std::vector<Photo>;

Photo prepare_photo(const Input& input) {
  Photo photo{&input, {}, {}};
  photo.frame = read_photo(input, photo.file);
  if (!photo.frame.error.empty()) return photo;
  const image::Bytes bytes(reinterpret_cast<const std::uint8_t*>(photo.file.data()), photo.file.size());
  if (const std::optional<image::Extent> size = image::plain_jpeg_size(bytes)) {
    photo.size = *size;
  } else {
    photo.frame = decode_photo(input, std::exchange(photo.file, {}));
  }
  return photo;
}

/// The decoders' threads need cores too, and all of them wait while one that is inside the driver has none.
std::size_t readers_among(std::size_t threads) { return threads - std::min(threads / 4, nvjpeg::hardware_decoders); }

class GpuPhotos : public FrameSource {
 public:
  GpuPhotos(std::span<const Input> inputs, std::size_t threads, const nvjpeg::Library& library)
      : library_(library),
        rest_(inputs),
        readers_(std::min(readers_among(threads), inputs.size())),
        decoders_(std::min(library.in_hardware ? nvjpeg::hardware_decoders : threads, inputs.size())),
        reading_(readers_),
        decoding_(decoders_) {}

  std::vector<Frame> read(std::size_t most) override {
    std::vector<Frame> frames;
    while (frames.size() < most) {
      if (ready_.empty()) {
        decode_ahead();
        if (decoding_.size() == 0) break;
        for (Photo& photo : decoding_.pop()) ready_.push_back(std::move(photo.frame));
        tell_trouble();
      }
      frames.push_back(std::move(ready_.front()));
      ready_.pop_front();
    }
    return frames;
  }

 private:
  void read_ahead() {
    for (; !rest_.empty() && reading_.size() < (2 * readers_) + most_batch_photos; rest_ = rest_.subspan(1)) {
      reading_.push(std::packaged_task<Photo()>([&input = rest_.front()] { return prepare_photo(input); }));
    }
  }

  void decode_ahead() {
    for (read_ahead(); reading_.size() != 0 && decoding_.size() <= decoders_;) {
      Group group;
      for (std::size_t bytes = 0;
           reading_.size() != 0 && group.size() < most_batch_photos && bytes < most_batch_bytes;) {
        const Photo& photo = group.emplace_back(reading_.pop());
        bytes += photo.gpu_bytes() + photo.frame.image.pixels().size();
        read_ahead();
      }
      decoding_.push(std::packaged_task<Group()>([this, group = std::move(group)]() mutable {
        decode(group);
        return std::move(group);
      }));
    }
  }

  void decode(Group& group) {
    try {
      decode_on_gpu(group);
    } catch (const Error& error) {
      // Such as a GPU without free memory. One that is lost fails the detector next.
      const std::scoped_lock lock(mutex_);
      trouble_ = error.what();
    }
    for (Photo& photo : group) {
      if (!photo.file.empty() && !photo.frame.held) photo.frame = decode_photo(*photo.input, photo.file);
      photo.file = std::string();
    }
  }

  void tell_trouble() {
    std::unique_lock lock(mutex_);
    if (trouble_.empty() || std::exchange(told_, true)) return;
    const std::string trouble = trouble_;
    lock.unlock();
    warn("some photos are decoded on the CPU instead: {}", trouble);
  }

  void decode_on_gpu(Group& group) {
    if (std::ranges::all_of(group, [](const Photo& photo) { return photo.file.empty(); })) return;
    cuda::set_device(library_.device);
    // These threads serve one source, and end with it.
    thread_local const std::shared_ptr<nvjpeg::Decoder> decoder = nvjpeg::borrow_decoder(library_);

    std::vector<Photo*> taken;
    std::size_t bytes = 0;
    for (Photo& photo : group) {
      if (photo.file.empty() || !decoder->supports(photo.file)) continue;
      taken.push_back(&photo);
      bytes += photo.gpu_bytes();
    }
    const std::shared_ptr<cuda::Buffer> buffer = pool_.take(bytes);
    std::vector<nvjpeg::Job> jobs;
    for (std::byte* free = buffer->data(); const Photo* photo : taken) {
      jobs.push_back({photo->file, std::exchange(free, free + photo->gpu_bytes()), photo->size.width});
    }
    // One bad file fails its batch, and must not change how the others are decoded.
    const bool together = decoder->decode(jobs);
    for (std::size_t i = 0; i < jobs.size(); ++i) {
      if (!together && !decoder->decode({&jobs[i], 1})) continue;
      taken[i]->frame.held = image::held_by(buffer, {.pixels = reinterpret_cast<const std::uint8_t*>(jobs[i].pixels),
                                                     .width = taken[i]->size.width,
                                                     .height = taken[i]->size.height,
                                                     .on_gpu = true});
    }
  }

  const nvjpeg::Library& library_;
  std::span<const Input> rest_;
  std::size_t readers_;
  std::size_t decoders_;
  cuda::BufferPool pool_;
  std::mutex mutex_;
  std::string trouble_;
  bool told_ = false;
  std::deque<Frame> ready_;
  OrderedWorkers<Photo> reading_;
  OrderedWorkers<Group> decoding_;
};

/// It is the first picture that starts a decoder.
std::shared_ptr<nvjpeg::Decoder> started_decoder(const nvjpeg::Library& library) {
  cuda::set_device(library.device);
  const Image blank(64, 64);
  const std::string file = image::encode_jpeg(blank);
  cuda::Buffer pixels(blank.pixels().size());
  std::shared_ptr<nvjpeg::Decoder> decoder = nvjpeg::borrow_decoder(library);
  decoder->decode(std::array{nvjpeg::Job{file, pixels.data(), blank.width()}});
  return decoder;
}

}  // namespace

/// A failure stays in the future. Whoever opens the photos meets it again.
std::future<void> start_photo_decoders(std::size_t photos, std::optional<int> device) {
  // nvJPEG's streams take turns on the GPU's work queues, and with CUDA's 8 they keep landing behind an engine's run.
  // All 32 cost the process 0.8 s, which only many photos repay.
  if (photos >= many_photos) setenv("CUDA_DEVICE_MAX_CONNECTIONS", "32", /*replace=*/0);
  return std::async(std::launch::async, [device, batches = (photos + most_batch_photos - 1) / most_batch_photos] {
    const cuda::DeviceScope scope(device);
    const nvjpeg::Library& library = nvjpeg::library();
    if (!library.in_hardware) return;
    std::vector<std::future<std::shared_ptr<nvjpeg::Decoder>>> starting(std::min(batches, nvjpeg::hardware_decoders));
    for (auto& each : starting) each = std::async(std::launch::async, started_decoder, std::cref(library));
    for (const auto& each : starting) each.wait();
  });
}

std::unique_ptr<FrameSource> open_photos_on_gpu(std::span<const Input> inputs, std::size_t threads,
                                                const nvjpeg::Library& library) {
  return std::make_unique<GpuPhotos>(inputs, threads, library);
}

}  // namespace opgraft::frames
