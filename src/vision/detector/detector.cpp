#include "opgraft/detector.hpp"

#include <algorithm>
#include <mutex>
#include <optional>
#include <thread>

#include "base/fail.hpp"
#include "base/files.hpp"
#include "graph/quantization.hpp"
#include "graph/rows/independence.hpp"
#include "media/image/view.hpp"
#include "runtime/cuda/device_scope.hpp"
#include "runtime/executor.hpp"
#include "runtime/tensorrt/engine_file.hpp"
#include "vision/convert/settings.hpp"
#include "vision/detector/lane_pool.hpp"
#include "vision/detector/outputs.hpp"

namespace opgraft {
namespace {

constexpr int default_dynamic_batch = 8;

unsigned core_count() { return std::max(1U, std::thread::hardware_concurrency()); }

bool asks_for_changes(const ConvertOptions& options) { return conversion::option_table().any_given(options); }

/// A model that carries its DetectorInfo runs as it is, even one that was put together by hand.
Model load_or_convert(const std::filesystem::path& path, const ConvertOptions& options) {
  if (extension_of(path) == ".onnx" && !asks_for_changes(options)) {
    if (Model model = Model::load(path); detector_info(model)) return model;
  }
  return convert(path, options);
}

/// An image's detections must not depend on the files beside it. Rows can be followed along a dynamic axis only.
bool may_mix_images(const Model& model, const PluginPaths& plugins) {
  const bool dynamic = std::ranges::any_of(model.graph.required_inputs(), [](const ValueInfo& input) {
    return !input.dims().empty() && input.dims().front() < 0;
  });
  return dynamic ? !rows::why_not_independent(model, plugins).empty() : graph::quantizes_dynamically(model);
}

}  // namespace

struct Detector::Impl {
  Impl(const std::filesystem::path& path, const DetectorOptions& options) {
    if (options.max_batch < 0) fail("the largest batch must be positive, or 0 to choose; got {}", options.max_batch);
    if (is_engine(path)) {
      ConvertOptions built_in = options.convert;
      built_in.score = built_in.iou = std::nullopt;
      if (asks_for_changes(built_in)) {
        fail(
            "{} is an engine, whose settings are built in, but for --score and --iou; give the others to 'opgraft "
            "convert' and build it again",
            path.string());
      }
      const Engine engine = runtime::open_engine(path, options.session);
      if (!engine.detector_info() && trt::has_ultralytics_header(path)) {
        fail(
            "{} is Ultralytics' engine, whose output opgraft cannot decode: give the .onnx that its export wrote "
            "beside it to 'opgraft convert', and 'opgraft build' the result; 'opgraft run' takes this one as it is",
            path.string());
      }
      if (!engine.detector_info()) {
        fail(
            "{} was not built from a model that 'opgraft convert' wrote: convert and build its ONNX model, or use "
            "'opgraft run'",
            path.string());
      }
      info = *engine.detector_info();
      own_thresholds = info.thresholds;
      const ShapeRange& shapes = engine.profiles().front().at(info.input);
      const bool may_mix = shapes.min.front() < shapes.max.front() && !trt::has_independent_rows(path);
      start(engine, options.max_batch == 0 && may_mix ? 1 : options.max_batch);
      conversion::validate(options.convert);
      set_usual({options.convert.score, options.convert.iou});
      return;
    }

    runtime::check_device(options.session);
    const ConvertOptions converting = conversion::with_plugins(options.convert, options.session.plugins);
    const Model model = load_or_convert(path, converting);
    info = detector_info(model).value();
    own_thresholds = info.thresholds;
    SessionOptions session_options = options.session;
    session_options.plugins = converting.plugins;
    const int batch = options.max_batch == 0 && may_mix_images(model, converting.plugins) ? 1 : options.max_batch;
    if (session_options.runtime == Runtime::tensorrt) {
      session_options.build.fp16 |= options.convert.fp16;
      if (auto& profiles = session_options.build.profiles; profiles.empty()) profiles = profiles_for(model, batch);
      start(runtime::open_engine(model, session_options), batch);
    } else {
      const cuda::DeviceScope scope(options.session.device);
      start(Session(model, session_options), batch);
    }
  }
  ~Impl() { home.enter_for_good(); }

  std::vector<Profile> profiles_for(const Model& model, int wanted_batch) const {
    const std::vector<ValueInfo> inputs = model.graph.required_inputs();
    if (inputs.size() != 1 || inputs.front().dims().size() != 4) return {};
    const std::int64_t fixed = inputs.front().dims().front();
    const int largest = wanted_batch == 0 ? default_dynamic_batch : wanted_batch;
    const auto dims = [&](int batch) {
      const Preprocessing& input = info.preprocessing;
      return Dims{fixed > 0 ? fixed : batch, input.channels, input.height, input.width};
    };
    return {{{info.input, {.min = dims(1), .opt = dims(largest), .max = dims(largest)}}}};
  }

  /// Sets `max_batch`, and narrows what the network can do to what that needs.
  detector::BatchRange choose_batches(detector::BatchRange possible, int wanted) {
    max_batch = wanted == 0 ? possible.max : std::min(wanted, possible.max);
    return {possible.min, std::max(possible.min, max_batch)};
  }

  void start(const Engine& engine, int wanted_batch) {
    reader.emplace(info, engine.inputs(), engine.outputs());
    const ShapeRange& shapes = engine.profiles().front().at(info.input);
    const auto batches =
        choose_batches({static_cast<int>(shapes.min.front()), static_cast<int>(shapes.max.front())}, wanted_batch);
    runtime = Runtime::tensorrt;
    home.device = engine.device();
    const cuda::DeviceScope scope = home.enter();
    lanes.emplace([this, engine, batches] { return detector::make_gpu_lane(engine, info, batches); },
                  detector::gpu_lanes);
  }

  void start(Session opened, int wanted_batch) {
    reader.emplace(info, opened.inputs(), opened.outputs());
    const int fixed = static_cast<int>(opened.inputs().front().dims.front());
    const int largest = wanted_batch == 0 ? default_dynamic_batch : wanted_batch;
    const auto batches = choose_batches({fixed > 0 ? fixed : 1, fixed > 0 ? fixed : largest}, wanted_batch);
    runtime = opened.runtime();
    if (runtime == Runtime::cuda) home.device = cuda::current_device().index;
    session.emplace(std::move(opened));
    lanes.emplace([this, batches] { return detector::make_host_lane(*session, info, batches); }, core_count());
  }

  void set_usual(const ImageThresholds& thresholds) {
    usual = thresholds;
    changes_for({&usual, 1});
    if (!info.thresholds) return;
    if (usual.score) info.thresholds->score = *usual.score;
    if (usual.iou && info.thresholds->iou) info.thresholds->iou = usual.iou;
    if (usual.iou && !info.thresholds->iou) warn("this model needs no NMS, so --iou has no effect");
  }

  /// What a run needs for these images' thresholds. Refuses those that the model would ignore.
  detector::RunThresholds changes_for(std::span<const ImageThresholds> given) {
    std::vector<ImageThresholds> images;
    for (const auto& [score, iou] : given) images.push_back({score ? score : usual.score, iou ? iou : usual.iou});
    detector::RunThresholds changes = detector::changes_from(own_thresholds, images);
    if (!changes.empty()) detector::require_honoured(changes, own_thresholds, try_thresholds());
    return changes;
  }

  /// Nothing but a run shows what an engine's nodes take. It is the first with thresholds, so no lane has it recorded.
  ops::CallThresholds try_thresholds() {
    const std::scoped_lock lock(trial_mutex);
    if (taken) return *taken;
    const cuda::DeviceScope on_gpu = home.enter();
    const Image pixel(1, 1);
    const ImageView picture = image::checked(pixel);
    const detector::RunThresholds strictest{{1, 1}};
    const detector::LanePool::Lease lane = lanes->borrow();
    const detector::ThresholdScope scope(strictest);
    lane->expect(strictest);
    lane->run({&picture, 1}, nullptr);
    return taken.emplace(scope.taken());
  }

  cuda::Home home;
  DetectorInfo info;
  std::optional<Thresholds> own_thresholds;  ///< Those in the graph.
  ImageThresholds usual;                     ///< In their place, for an image without its own.
  std::mutex trial_mutex;
  std::optional<ops::CallThresholds> taken;
  Runtime runtime = Runtime::cpu;
  int max_batch = 1;
  std::optional<Session> session;
  std::optional<detector::OutputReader> reader;
  std::optional<detector::LanePool> lanes;
};

Detector::Detector(const std::filesystem::path& model, const DetectorOptions& options)
    : impl_(std::make_unique<Impl>(model, options)) {}
Detector::Detector(Detector&&) noexcept = default;
Detector& Detector::operator=(Detector&&) noexcept = default;
Detector::~Detector() = default;

Detections Detector::detect(const ImageView& image, cuda::StreamHandle stream) const {
  return std::move(detect(std::span(&image, 1), stream).front());
}

std::vector<Detections> Detector::detect(std::span<const ImageView> images, cuda::StreamHandle stream) const {
  const ImageThresholds usual;
  return detect(images, {&usual, 1}, stream);
}

Detections Detector::detect(const ImageView& image, const ImageThresholds& thresholds,
                            cuda::StreamHandle stream) const {
  return std::move(detect(std::span(&image, 1), std::span(&thresholds, 1), stream).front());
}

std::vector<Detections> Detector::detect(std::span<const ImageView> images, std::span<const ImageThresholds> thresholds,
                                         cuda::StreamHandle stream) const {
  if (thresholds.size() != 1 && thresholds.size() != images.size()) {
    fail("there are {} images, but thresholds for {}", images.size(), thresholds.size());
  }
  std::ranges::for_each(thresholds, detector::check_thresholds);
  impl_->changes_for(thresholds);  // Its trial run needs a lane, so it comes before this call holds one.
  std::vector<ImageView> pictures(images.size());
  std::ranges::transform(images, pictures.begin(), image::checked);
  const cuda::DeviceScope on_gpu = impl_->home.enter();
  for (const ImageView& picture : pictures) {
    const auto holder = picture.on_gpu && device() ? cuda::device_holding(picture.pixels) : std::nullopt;
    if (holder && holder != device()) fail("an image is on GPU {}, but the detector on GPU {}", *holder, *device());
  }
  const detector::LanePool::Lease lane = impl_->lanes->borrow();
  std::vector<Detections> results;
  while (results.size() < pictures.size()) {
    const auto rest = std::span(pictures).subspan(results.size());
    const auto batch = rest.first(std::min<std::size_t>(rest.size(), max_batch()));
    const detector::RunThresholds changes =
        impl_->changes_for(thresholds.size() == 1 ? thresholds : thresholds.subspan(results.size(), batch.size()));
    const detector::ThresholdScope scope(changes);
    lane->expect(changes);
    const Tensors& outputs = lane->run(batch, stream);
    for (std::size_t i = 0; i < batch.size(); ++i) {
      results.push_back(impl_->reader->read(outputs, i, batch[i], *lane));
    }
  }
  return results;
}

const DetectorInfo& Detector::info() const { return impl_->info; }
const std::vector<std::string>& Detector::class_names() const { return impl_->info.names; }
Dims Detector::output_dims(std::string_view role) const { return impl_->reader->dims(role); }
Runtime Detector::runtime() const { return impl_->runtime; }
std::optional<int> Detector::device() const { return impl_->home.device; }
int Detector::max_batch() const { return impl_->max_batch; }

}  // namespace opgraft
