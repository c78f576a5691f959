// `opgraft serve`: decides what a model takes, and lays it out for opgraft's own Triton backend.
#include "base/fail.hpp"
#include "base/files.hpp"
#include "base/folder.hpp"
#include "base/output.hpp"
#include "base/text.hpp"
#include "graph/quantization.hpp"
#include "graph/rows/independence.hpp"
#include "opgraft/triton.hpp"
#include "runtime/executor.hpp"
#include "serve/server/config.hpp"
#include "serve/server/service.hpp"
#include "serve/server/tritonserver.hpp"
#include "vision/convert/settings.hpp"

namespace opgraft {
namespace fs = std::filesystem;
namespace {

struct Served {
  fs::path file;
  bool images = false;
  serve::Signature signature;
  Strings notes;
};

bool gives_detections(const std::optional<DetectorInfo>& info) { return info && !info->outputs.count.empty(); }

Served from_engine(const fs::path& path, const ServerOptions& options) {
  const bool has_thresholds = options.convert.score || options.convert.iou;
  if (options.input == ServedInput::images || (options.input == ServedInput::automatic && has_thresholds)) {
    // This refuses an engine that is no detector, and settings that would need another build.
    const Detector trial(path, {.convert = options.convert, .session = options.session});
    return {fs::absolute(path), true,
            serve::image_signature(trial.info().outputs, serve::why_engine_may_mix_rows(path))};
  }
  const Engine engine(path, {options.session.plugins, options.session.device});
  const bool images = options.input == ServedInput::automatic && gives_detections(engine.detector_info());
  if (images)
    return {fs::absolute(path), true,
            serve::image_signature(engine.detector_info()->outputs, serve::why_engine_may_mix_rows(path))};
  return {fs::absolute(path), false, serve::signature_of(engine, path)};
}

/// With a dynamic batch where that is harmless and possible, so that joined requests share a run.
Model convert_for_batches(const fs::path& path, const ServerOptions& options) {
  Model model = convert(path, options.convert);
  if (options.convert.batch || graph::quantizes_dynamically(model)) return model;
  try {
    return convert(model, {.batch = ConvertOptions::dynamic_batch, .plugins = options.convert.plugins});
  } catch (const Error& error) {
    warn("images will run one batch of the model's own size at a time: {}", error.what());
    return model;
  }
}

/// Nothing for a model that is to be served as it is.
std::optional<Model> as_detector(const fs::path& path, const ServerOptions& options, Strings& notes) {
  if (extension_of(path) == ".cfg" || options.input == ServedInput::images) return convert_for_batches(path, options);
  if (options.input == ServedInput::tensors) return std::nullopt;
  Model::load(path);  // A broken file is an error, not a model of another kind.
  try {
    return convert_for_batches(path, options);
  } catch (const Error& error) {
    if (options.convert.on_note) options.convert.on_note(fmt::format("not served as a detector: {}", error.what()));
    notes.push_back(fmt::format("Not served as a detector: {}", error.what()));
    return std::nullopt;
  }
}

Served from_model(const fs::path& path, const fs::path& folder, const ServerOptions& options) {
  Served served{.file = fs::absolute(path)};
  std::optional<Model> model = as_detector(path, options, served.notes);
  if (model) {
    served.file = folder / "1/model.onnx";
    served.images = options.input != ServedInput::tensors && gives_detections(detector_info(*model));
    model->save(served.file);
  } else {
    model = Model::load(path);
    infer_shapes(*model, options.session.plugins);
  }
  const PluginPaths& plugins = options.session.plugins;
  served.signature =
      served.images ? serve::image_signature(detector_info(*model)->outputs, rows::why_not_independent(*model, plugins))
                    : serve::signature_of(*model, plugins);
  return served;
}

/// Triton has no scalars; the tensor service takes and gives them as tensors of one element.
void widen_scalars(std::vector<TensorInfo>& tensors) {
  for (TensorInfo& tensor : tensors) {
    if (tensor.dims.empty()) tensor.dims = {1};
  }
}

void refuse_strings(const serve::Signature& signature) {
  for (const auto* tensors : {&signature.inputs, &signature.outputs}) {
    for (const TensorInfo& tensor : *tensors) {
      if (tensor.type != DataType::string) continue;
      fail("'{}' holds strings, which `opgraft serve` cannot pass: use `opgraft triton`", printable(tensor.name));
    }
  }
}

}  // namespace

struct Server::Impl {
  ServerOptions options;
  fs::path program = serve::find_tritonserver();
  TemporaryFolder repository{fs::absolute(fs::temp_directory_path())};
  serve::Process process;
  Strings notes;
};

Server::Server(const fs::path& model, ServerOptions options) {
  constexpr int last_port = 65535 - 2;
  if (options.port < 1 || options.port > last_port) fail("the port must be from 1 to {}", last_port);
  if (options.host.empty()) fail("the host is empty: 0.0.0.0 listens on every interface");
  options.model.name = serve::model_name_for(model, options.model);
  options.convert = conversion::with_plugins(std::move(options.convert), options.session.plugins);
  options.session.plugins = options.convert.plugins;
  impl_ = std::make_unique<Impl>();
  const fs::path folder = impl_->repository.path() / options.model.name;
  make_folders(folder / "1");

  const bool engine = extension_of(model) != ".cfg" && is_engine(model);
  if (!engine) runtime::check_device(options.session);
  Served served = engine ? from_engine(model, options) : from_model(model, folder, options);
  // Every image request has a batch axis, so that clients need not know how the server was started.
  if (served.images && options.model.max_batch == 0) options.model.max_batch = 1;
  if (!served.images) refuse_strings(served.signature);
  widen_scalars(served.signature.inputs);
  widen_scalars(served.signature.outputs);
  write_file(folder / "config.pbtxt", serve::to_pbtxt({.name = options.model.name,
                                                       .backend = "opgraft",
                                                       .signature = served.signature,
                                                       .scheduling = options.model,
                                                       .placement = serve::Placement::cpu}));
  const int max_batch = serve::choose_max_batch(served.signature, options.model);
  const std::string why_alone = serve::why_alone(served.signature, options.model);
  if (!why_alone.empty()) served.notes.push_back("Requests run alone: " + why_alone);
  // Unless it is told a size, a detector decides for itself whether its images may share a run.
  const bool decides = served.images && !options.model.independent_rows;
  const int run_batch = decides ? options.model.max_batch.value_or(0) : max_batch;
  options.session.build.fp16 |= options.convert.fp16;
  const ImageThresholds thresholds =
      engine ? ImageThresholds{options.convert.score, options.convert.iou} : ImageThresholds();
  serve::Settings{served.file, options.session, served.images, run_batch, thresholds}.save(folder);
  options.input = served.images ? ServedInput::images : ServedInput::tensors;
  options.model.max_batch = why_alone.empty() ? max_batch : 0;
  impl_->notes = std::move(served.notes);
  impl_->options = std::move(options);
}

Server::Server(Server&&) noexcept = default;
Server& Server::operator=(Server&&) noexcept = default;
Server::~Server() = default;

const std::string& Server::model_name() const { return impl_->options.model.name; }
ServedInput Server::input() const { return impl_->options.input; }
int Server::max_batch() const { return impl_->options.model.max_batch.value(); }
const Strings& Server::notes() const { return impl_->notes; }

void Server::run() {
  serve::run_tritonserver(impl_->process, impl_->program, impl_->repository.path(), impl_->options);
}
void Server::stop() noexcept { impl_->process.stop(); }

}  // namespace opgraft
