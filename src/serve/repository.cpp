// A model repository for Triton's own onnxruntime and tensorrt backends.
#include <fmt/ranges.h>

#include <algorithm>
#include <map>

#include "base/fail.hpp"
#include "base/files.hpp"
#include "base/folder.hpp"
#include "base/output.hpp"
#include "base/text.hpp"
#include "graph/plugin_nodes.hpp"
#include "opgraft/operator_library.hpp"
#include "opgraft/triton.hpp"
#include "serve/config.hpp"

namespace opgraft {
namespace fs = std::filesystem;
namespace {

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

/// TensorRT's plugins belong to the whole server, so the command loads those of every engine in the repository.
std::string start_command(const fs::path& repository, const fs::path& mounted) {
  std::map<std::string, std::string> plugins;
  for (const auto& model : fs::directory_iterator(repository)) {
    std::error_code unreadable;
    if (!fs::exists(model.path() / plan_file, unreadable)) continue;
    for (const auto& file : fs::directory_iterator(model)) {
      if (file.path().extension() != ".so") continue;
      plugins.emplace(file.path().filename(), mounted / model.path().filename() / file.path().filename());
    }
  }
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

bool lies_in(const fs::path& file, const fs::path& folder) {
  const fs::path relative = fs::weakly_canonical(file).lexically_relative(fs::weakly_canonical(folder));
  return !relative.empty() && *relative.begin() != "..";
}

void refuse_replacing(const fs::path& folder, const fs::path& model, const TritonRepositoryOptions& options) {
  if (!fs::exists(folder)) return;
  if (!options.overwrite) fail("{} exists: choose another --name, or replace it with --force", folder.string());
  if (!fs::exists(folder / "config.pbtxt")) fail("{} is not a Triton model, so it is not replaced", folder.string());
  if (lies_in(model, folder)) fail("replacing {} would delete the input {}", folder.string(), model.string());
}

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
  return fmt::format("{}\n", fmt::join(split_lines(trim(text)), "\n"));
}

}  // namespace

std::string write_triton_repository(const fs::path& model, const fs::path& repository,
                                    const TritonRepositoryOptions& options) {
  serve::Config config{.name = serve::model_name_for(model, options.model), .scheduling = options.model};
  const fs::path folder = repository / config.name;
  refuse_replacing(folder, model, options);
  if (!options.mounted_at.empty() && options.mounted_at.is_relative()) {
    fail("the mount point {} must be an absolute path", options.mounted_at.string());
  }
  const fs::path mounted =
      options.mounted_at.empty() ? fs::weakly_canonical(fs::absolute(repository)) : options.mounted_at;
  const Libraries libraries = libraries_to_copy(options.plugins);

  std::optional<Model> onnx;
  std::optional<DetectorInfo> detector;
  if (extension_of(model) != ".cfg" && is_engine(model)) {
    if (options.cpu) fail("{} is a TensorRT engine, which cannot run on the CPU", model.string());
    const Engine engine(model, {.plugins = options.plugins});
    config.backend = "tensorrt";
    config.placement = serve::Placement::gpu;
    config.signature = serve::signature_of(engine);
    detector = engine.detector_info();
  } else {
    onnx = load_onnx(model, options.plugins);
    config.backend = "onnxruntime";
    config.placement = options.cpu ? serve::Placement::cpu : serve::Placement::automatic;
    config.signature = serve::signature_of(*onnx);
    detector = detector_info(*onnx);
    for (const auto& [name, path] : libraries) config.operator_libraries.push_back(mounted / config.name / name);
  }
  const std::string labels = add_labels(config, detector, options.labels);
  const std::string pbtxt = serve::to_pbtxt(config);
  if (!options.model.max_batch && config.signature.batch_limit == 0) {
    warn("requests will not be batched: {}", config.signature.limit_reason);
  }

  // A server that watches the repository must never see half a model.
  make_folders(repository);
  {
    const TemporaryFolder scratch(repository);
    const fs::path staged = scratch.path() / "new";
    make_folders(staged / "1");
    if (onnx) {
      onnx->save(staged / "1/model.onnx");
    } else {
      copy_into_place(model, staged / plan_file);
    }
    for (const auto& [name, path] : libraries) copy_into_place(path, staged / name);
    if (!labels.empty()) write_file(staged / serve::labels_file, labels);
    write_file(staged / "config.pbtxt", pbtxt);
    if (fs::exists(folder)) fs::rename(folder, scratch.path() / "old");
    fs::rename(staged, folder);
  }
  return start_command(repository, mounted);
}

}  // namespace opgraft
