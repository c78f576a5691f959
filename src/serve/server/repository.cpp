// A model repository for Triton's own onnxruntime and tensorrt backends.
#include <fmt/ranges.h>

#include <algorithm>
#include <map>

#include "base/fail.hpp"
#include "base/files.hpp"
#include "base/output.hpp"
#include "base/text.hpp"
#include "graph/onnx/model_files.hpp"
#include "graph/plugin_nodes.hpp"
#include "opgraft/operator_library.hpp"
#include "opgraft/triton.hpp"
#include "runtime/tensorrt/engine_file.hpp"
#include "serve/server/config.hpp"
#include "vision/convert/names.hpp"

namespace opgraft {
namespace fs = std::filesystem;
namespace {

constexpr const char* config_file = "config.pbtxt";
constexpr const char* onnx_file = "1/model.onnx";
constexpr const char* plan_file = "1/model.plan";

/// Libraries in the order of loading, each after the name of its copy, which always ends in .so.
using Libraries = std::vector<std::pair<std::string, fs::path>>;

Libraries libraries_to_copy(const PluginPaths& plugins) {
  Libraries libraries;
  for (const OperatorLibrary& library : OperatorLibrary::builtin_and(plugins)) {
    const fs::path& path = library.path();
    const std::string name = path.filename().string() + (path.extension() == ".so" ? "" : ".so");
    const auto namesake = std::ranges::find(libraries, name, &Libraries::value_type::first);
    if (namesake == libraries.end()) {
      libraries.emplace_back(name, path);
    } else if (read_file(namesake->second) != read_file(path)) {
      fail("two different libraries are named {}", name);
    }
  }
  return libraries;
}

using EngineLibraries = std::map<std::string, fs::path>;

/// TensorRT's plugins belong to the whole server, so one file of each name has to serve every engine.
void add_engine_library(EngineLibraries& libraries, const std::string& name, const fs::path& file) {
  const auto [entry, is_new] = libraries.emplace(name, file);
  if (is_new) return;
  if (name == OperatorLibrary::builtin().path().filename()) {
    // A later release loads the engines of an earlier one.
    if (fs::last_write_time(file) > fs::last_write_time(entry->second)) entry->second = file;
  } else if (read_file(entry->second) != read_file(file)) {
    fail("{} and {} differ, and Triton would run both engines with one of them: make them the same",
         entry->second.string(), file.string());
  }
}

EngineLibraries libraries_of_engines(const fs::path& repository, std::string_view except = {}) {
  EngineLibraries libraries;
  std::error_code absent;
  for (const auto& model : fs::directory_iterator(repository, absent)) {
    if (model.path().filename() == except || !fs::exists(model.path() / plan_file, absent)) continue;
    for (const auto& file : fs::directory_iterator(model)) {
      if (file.path().extension() == ".so") add_engine_library(libraries, file.path().filename(), file.path());
    }
  }
  return libraries;
}

std::string start_command(const fs::path& repository, const fs::path& mounted) {
  EngineLibraries plugins = libraries_of_engines(repository);
  for (auto& [name, path] : plugins) path = mounted / path.parent_path().filename() / name;
  std::string command = "tritonserver " + shell_quote("--model-repository=" + mounted.string());
  std::string list;
  const auto append = [&](const std::string& path) { list += (list.empty() ? "" : ";") + path; };
  // The first library to bring a name keeps it, so the built-in one goes last.
  const auto builtin = plugins.extract(OperatorLibrary::builtin().path().filename());
  for (const auto& [name, path] : plugins) append(path);
  if (builtin) append(builtin.mapped());
  if (!list.empty()) command += " " + shell_quote("--backend-config=tensorrt,plugins=" + list);
  return command;
}

/// One model's folder. Whatever else its owner keeps there stays, and nothing appears until all is written.
class ModelFolder {
 public:
  ModelFolder(fs::path path, const fs::path& model, const TritonRepositoryOptions& options)
      : path_(std::move(path)), inputs_(options.plugins) {
    inputs_.insert(inputs_.end(), {model, options.labels});
    if (!fs::exists(path_)) return;
    if (!options.overwrite) fail("{} exists: choose another --name, or replace it with --force", path_.string());
    if (!fs::exists(path_ / config_file)) fail("{} is not a Triton model, so it is not replaced", path_.string());
    old_config_ = read_file(path_ / config_file);
  }

  /// Triton serves the latest version, unless it is told otherwise.
  bool has_later_version() const {
    std::error_code absent;
    return std::ranges::any_of(fs::directory_iterator(path_, absent), [](const fs::directory_entry& entry) {
      return entry.is_directory() && parse_integer(entry.path().filename().native()).value_or(0) > 1;
    });
  }

  void add_model(const Model& model) { graph::add_model(outputs_, model, place_for(onnx_file)); }
  void add_engine(const fs::path& engine) {
    outputs_.add(place_for(plan_file), trt::engine_files()).write(trt::plan_in(read_file(engine)));
  }

  void add_library(const std::string& name, const fs::path& library) {
    if (std::error_code absent; fs::equivalent(library, path_ / name, absent)) return;
    outputs_.add(place_for(name), files_like("a library", {}, {"\177ELF"})).write_copy_of(library);
  }

  void add_labels(std::string_view labels) {
    const bool is_in_use = mentions(fmt::format("label_filename: \"{}\"", serve::labels_file));
    outputs_.add(place_for(serve::labels_file), {"this model's labels", [=](const fs::path&) { return is_in_use; }})
        .write(labels);
  }

  void commit(std::string_view config) {
    outputs_.add(place_for(config_file), files_like("a config", {".pbtxt"})).write(config);
    if (mentions(R"(backend: "tensorrt")")) retire(path_ / plan_file, trt::engine_files());
    if (mentions(R"(backend: "onnxruntime")")) {
      retire(path_ / onnx_file, graph::model_files());
      retire(graph::data_path_for(path_ / onnx_file), {.includes = [](const fs::path&) { return true; }});
    }
    const auto is_listed = [&](const fs::path& file) {
      return serve::lists_companion(old_config_, file.filename().native());
    };
    std::error_code absent;
    for (const auto& entry : fs::directory_iterator(path_, absent)) retire(entry.path(), {.includes = is_listed});
    outputs_.commit();
  }

 private:
  bool mentions(std::string_view text) const { return old_config_.find(text) != std::string::npos; }

  fs::path place_for(const std::string& name) const {
    fs::path place = path_ / name;
    for (const fs::path& input : inputs_) refuse_overwriting(input, place);
    if (fs::is_symlink(place)) fail("{} is a link to a file of yours, so it is not replaced", place.string());
    return place;
  }

  void retire(const fs::path& file, const OutputKind& kind) {
    std::error_code absent;
    const auto is_file = [&](const fs::path& input) { return fs::equivalent(input, file, absent); };
    if (std::ranges::none_of(inputs_, is_file)) outputs_.retire(file, kind);
  }

  fs::path path_;
  std::vector<fs::path> inputs_;
  std::string old_config_;
  OutputSet outputs_;
};

Model load_onnx(const fs::path& path, const PluginPaths& plugins) {
  if (extension_of(path) == ".cfg") return convert(path, {.batch = ConvertOptions::dynamic_batch});
  Model model = Model::load(path);
  graph::require_plugin_nodes_as_declared(model, plugins);
  infer_shapes(model, plugins);
  return model;
}

/// Returns the text of the labels file, which is empty if there are none.
std::string add_labels(serve::Config& config, const std::optional<DetectorInfo>& detector, const fs::path& file) {
  if (detector) config.parameters[std::string(DetectorInfo::metadata_key)] = detector->to_json();
  if (config.signature.outputs.empty() || (file.empty() && !detector)) return {};
  config.labelled_output = detector ? detector->outputs.classes : config.signature.outputs.front().name;
  if (file.empty()) return fmt::format("{}\n", fmt::join(detector->names, "\n"));
  const std::string text = read_text_file(file);
  if (conversion::holds_yaml(file, text)) return fmt::format("{}\n", fmt::join(conversion::read_names(file), "\n"));
  return fmt::format("{}\n", fmt::join(split_lines(trim(text)), "\n"));
}

}  // namespace

std::string write_triton_repository(const fs::path& model, const fs::path& repository,
                                    const TritonRepositoryOptions& options) {
  serve::Config config{.name = serve::model_name_for(model, options.model), .scheduling = options.model};
  ModelFolder folder(repository / config.name, model, options);
  if (!options.mounted_at.empty() && options.mounted_at.is_relative()) {
    fail("the mount point {} must be an absolute path", options.mounted_at.string());
  }
  const fs::path mounted =
      options.mounted_at.empty() ? fs::weakly_canonical(fs::absolute(repository)) : options.mounted_at;
  const Libraries libraries = libraries_to_copy(options.plugins);

  EngineLibraries loaded_together = libraries_of_engines(repository, config.name);

  if (options.device && options.cpu) fail("--device and --cpu exclude each other");
  if (options.device.value_or(0) < 0) fail("--device cannot be negative");
  config.device = options.device;
  std::optional<Model> onnx;
  std::optional<DetectorInfo> detector;
  if (extension_of(model) != ".cfg" && is_engine(model)) {
    if (options.cpu) fail("{} is a TensorRT engine, which cannot run on the CPU", model.string());
    for (const auto& [name, path] : libraries) add_engine_library(loaded_together, name, path);
    const Engine engine(model, {options.plugins, options.device});
    config.backend = "tensorrt";
    config.placement = serve::Placement::gpu;
    config.signature = serve::signature_of(engine, model);
    detector = engine.detector_info();
  } else {
    onnx = load_onnx(model, options.plugins);
    config.backend = "onnxruntime";
    config.placement = options.cpu ? serve::Placement::cpu : serve::Placement::automatic;
    if (options.device) config.placement = serve::Placement::gpu;
    config.signature = serve::signature_of(*onnx, options.plugins);
    detector = detector_info(*onnx);
    for (const auto& [name, path] : libraries) config.operator_libraries.push_back(mounted / config.name / name);
  }
  const std::string labels = add_labels(config, detector, options.labels);
  config.pins_version = folder.has_later_version();
  for (const auto& [name, path] : libraries) config.companions.push_back(name);
  if (!labels.empty()) config.companions.emplace_back(serve::labels_file);
  const std::string pbtxt = serve::to_pbtxt(config);

  if (onnx) {
    folder.add_model(*onnx);
  } else {
    folder.add_engine(model);
  }
  for (const auto& [name, path] : libraries) folder.add_library(name, path);
  if (!labels.empty()) folder.add_labels(labels);
  folder.commit(pbtxt);

  if (const std::string reason = serve::why_alone(config.signature, options.model); !reason.empty()) {
    warn("requests will not be batched: {}", reason);
  }
  if (config.pins_version) warn("the later versions of {} are kept, but the config serves version 1", config.name);
  return start_command(repository, mounted);
}

}  // namespace opgraft
