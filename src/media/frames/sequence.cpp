// Inputs of every kind, as one source.
#include <algorithm>
#include <mutex>
#include <set>
#include <thread>

#include "base/fail.hpp"
#include "media/frames/sources.hpp"
#include "media/video/nvdec.hpp"
#include "runtime/cuda/device_scope.hpp"

namespace opgraft::frames {
namespace {

constexpr unsigned most_photo_threads = 16;

class Sequence : public FrameSource {
 public:
  Sequence(std::vector<Input> inputs, const FrameOptions& options) : inputs_(std::move(inputs)), options_(options) {
    // Streams may never end, so they come last.
    live_ = !std::ranges::stable_partition(inputs_, [](const Input& it) { return it.kind != Kind::stream; }).empty();
    rest_ = inputs_;
    const auto photos = std::ranges::count(inputs_, Kind::photo, &Input::kind);
    if (photos != 0) try_gpu([this] { choose_nvjpeg(); });
    if (photos != std::ssize(inputs_)) try_gpu([this] { choose_nvdec(); });
    if (options_.threads == 0)
      options_.threads = std::clamp(std::thread::hardware_concurrency(), 1U, most_photo_threads);
  }

  std::vector<Frame> read(std::size_t most) override {
    while (FrameSource* source = current()) {
      if (std::vector<Frame> frames = source->read(most); !frames.empty()) {
        if (demands_gpu()) tell_of_videos_on_cpu(frames);
        return frames;
      }
      const std::scoped_lock lock(mutex_);
      current_.reset();
    }
    return {};
  }

  bool live() const override { return live_; }

  void stop() override {
    const std::scoped_lock lock(mutex_);
    stopped_ = true;
    if (current_) current_->stop();
  }

 private:
  bool demands_gpu() const { return options_.decoder == FrameDecoder::gpu; }

  /// A refusal comes before any work.
  void try_gpu(const std::function<void()>& choose) const {
    if (options_.decoder == FrameDecoder::cpu) return;
    try {
      const cuda::DeviceScope scope(options_.device);
      choose();
    } catch (const Error&) {
      if (demands_gpu()) throw;
    }
  }

  void choose_nvjpeg() {
    const nvjpeg::Library& library = nvjpeg::library();
    if (demands_gpu() || library.in_hardware) nvjpeg_ = &library;
  }

  void choose_nvdec() {
    if (!demands_gpu() && !video::driver_has_nvdec()) return;
    const int device = cuda::current_device().index;
    video::nvdec_on(device);
    gpu_ = device;
  }

  void tell_of_videos_on_cpu(std::span<const Frame> frames) {
    for (const Frame& frame : frames) {
      if (!frame.video || frame.held || !told_.insert(frame.input).second) continue;
      warn("{} goes through the CPU: NVDEC is missing here, or does not give this kind of video in 4:2:0",
           frame.source);
    }
  }

  FrameSource* current() {
    const std::scoped_lock lock(mutex_);
    if (stopped_) return nullptr;
    if (!current_ && !rest_.empty()) current_ = open_next();
    return current_.get();
  }

  std::unique_ptr<FrameSource> open_next() {
    const Kind kind = rest_.front().kind;
    const auto other = std::ranges::find_if(rest_, [&](const Input& input) { return input.kind != kind; });
    const std::span<const Input> alike = rest_.first(kind == Kind::video ? 1 : other - rest_.begin());
    rest_ = rest_.subspan(alike.size());
    if (kind == Kind::video) return open_video_file(alike.front(), gpu_);
    if (kind == Kind::stream) return open_streams(alike, gpu_);
    return nvjpeg_ != nullptr ? open_photos_on_gpu(alike, options_.threads, *nvjpeg_)
                              : open_photos(alike, options_.threads);
  }

  std::vector<Input> inputs_;
  FrameOptions options_;
  std::optional<int> gpu_;
  std::set<std::size_t> told_;
  const nvjpeg::Library* nvjpeg_ = nullptr;
  std::span<const Input> rest_;
  bool live_;
  std::mutex mutex_;
  bool stopped_ = false;
  std::unique_ptr<FrameSource> current_;
};

}  // namespace

std::unique_ptr<FrameSource> open(std::vector<Input> inputs, const FrameOptions& options) {
  if (options.threads < 0) fail("the number of threads must be positive, or 0 to choose; got {}", options.threads);
  require_decoders(inputs);
  return std::make_unique<Sequence>(std::move(inputs), options);
}

}  // namespace opgraft::frames

std::unique_ptr<opgraft::FrameSource> opgraft::open_frames(std::span<const std::string> inputs,
                                                           const FrameOptions& options) {
  std::vector<frames::Input> listed = frames::list_inputs(inputs);
  if (listed.empty() && !inputs.empty()) frames::refuse_empty_folder(inputs.front());
  return frames::open(std::move(listed), options);
}
