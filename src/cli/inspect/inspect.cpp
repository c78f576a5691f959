// Each fact is added to the JSON and to the text in one place, so that the two cannot drift apart.
#include "cli/inspect/inspect.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <array>

#include "base/fail.hpp"
#include "base/files.hpp"
#include "base/options/spelling.hpp"
#include "base/text.hpp"
#include "cli/inspect/coverage.hpp"
#include "cli/inspect/report.hpp"
#include "cli/inspect/verdicts.hpp"
#include "kit/op/attributes.hpp"
#include "kit/op/operator.hpp"
#include "opgraft/convert.hpp"
#include "opgraft/engine.hpp"
#include "opgraft/operator_library.hpp"
#include "vision/metadata/metadata.hpp"

namespace opgraft::inspect {
namespace {

namespace fs = std::filesystem;

std::string qualified(const std::string& domain, const std::string& name) {
  return printable(domain.empty() ? name : domain + "::" + name);
}

void add_values(Report& report, const std::string& role, std::span<const ValueInfo> values) {
  Json& list = report.json[role + "s"] = Json::array();
  for (const ValueInfo& value : values) {
    Json shape = value.shape ? Json::array() : Json();
    for (const Dimension& axis : value.shape.value_or(Dimensions())) {
      shape.push_back(axis.name.empty() ? Json(axis.size) : Json(axis.name));
    }
    list.push_back({{"name", value.name}, {"type", to_string(value.type)}, {"shape", shape}});
    report.line(role, fmt::format("{}  {} {}", printable(value.name), to_string(value.type),
                                  value.shape ? printable(to_string(*value.shape)) : "of unknown rank"));
  }
}

void add_values(Report& report, const std::string& role, std::span<const TensorInfo> tensors) {
  std::vector<ValueInfo> values;
  for (const auto& [name, type, dims] : tensors) values.emplace_back(name, type, Dimensions(dims.begin(), dims.end()));
  add_values(report, role, values);
}

void add_detector(Report& report, const std::optional<DetectorInfo>& info) {
  if (!info) return;
  report.json["detector"] = Json::parse(info->to_json());
  report.line("detector", fmt::format("{}, {}x{}, {} classes: {}", printable(info->family), info->preprocessing.width,
                                      info->preprocessing.height, info->names.size(),
                                      printable(fmt::format("{}", fmt::join(info->names, ", ")))));
  if (!info->thresholds) return;
  const auto& [score, iou, max_detections, by_class] = *info->thresholds;
  report.line("thresholds",
              fmt::format("score {}{}, {}, at most {} detections", score, by_class ? " (some classes differ)" : "",
                          iou ? fmt::format("IoU {}", *iou) : "no NMS", max_detections));
}

/// A model's recipe has each class's score, and the thresholds of a file that did not yet record them otherwise.
void add_detector(Report& report, const Model& model) {
  std::optional<DetectorInfo> info = detector_info(model);
  const std::optional<conversion::Recipe> recipe = info ? conversion::load_recipe(model) : std::nullopt;
  if (!recipe) return add_detector(report, info);
  const conversion::Settings& settings = recipe->settings;
  if (!info->thresholds) {
    info->thresholds = thresholds_of(
        settings, recipe->decoding.needs_nms ? std::optional(settings[&ConvertOptions::iou]) : std::nullopt);
  }
  add_detector(report, info);
  if (!info->thresholds) return;
  const auto name = [&](int number) {
    return number < std::ssize(info->names) ? printable(info->names[number]) : std::to_string(number);
  };
  for (const auto& [number, score] : settings.class_scores) {
    report.json["detector"]["thresholds"]["class_scores"][std::to_string(number)] =
        Json::parse(fmt::format("{}", score));
    report.line("", fmt::format("score {} for {}", score, name(number)));
  }
  if (settings.classes.empty()) return;
  report.json["detector"]["thresholds"]["classes"] = settings.classes;
  Strings kept;
  std::ranges::transform(settings.classes, std::back_inserter(kept), name);
  report.line("", fmt::format("only {}", fmt::join(kept, ", ")));
}

void add_operators(Report& report, const std::vector<OperatorUse>& uses) {
  const auto verdict = [](std::optional<bool> runs) { return runs ? Json(*runs) : Json(); };
  const auto word = [](std::optional<bool> runs) { return !runs ? "?" : *runs ? "yes" : "NO"; };
  constexpr std::string_view row = "{:<36} {:>6}  {:<12} {:<9} {}\n";
  report.text += '\n' + fmt::format(row, "operator", "nodes", "onnxruntime", "tensorrt", "from");
  Json operators = Json::array();
  Json unsupported = Json::array();
  std::string complaints;
  for (const OperatorUse& use : uses) {
    const std::string name = qualified(use.domain, use.name);
    operators.push_back({{"domain", use.domain},
                         {"name", use.name},
                         {"count", use.nodes.size()},
                         {"source", use.source.empty() ? Json() : Json(use.source)},
                         {"onnxruntime", verdict(use.onnxruntime)},
                         {"tensorrt", verdict(use.tensorrt)}});
    report.text += fmt::format(row, name, use.nodes.size(), word(use.onnxruntime), word(use.tensorrt),
                               use.source.empty() ? "-" : fs::path(use.source).filename().string());
    if (!use.runs_nowhere()) continue;
    const std::string reason =
        use.problem.empty() ? options::spelled("no loaded library or host has it; try --plugin") : use.problem;
    unsupported.push_back({{"domain", use.domain}, {"name", use.name}, {"nodes", use.nodes}, {"reason", reason}});
    complaints +=
        fmt::format("cannot run {} ({}): {}\n", name, printable(fmt::format("{}", fmt::join(use.nodes, ", "))), reason);
  }
  report.json["operators"] = operators;
  report.json["unsupported"] = unsupported;
  if (!complaints.empty()) report.text += '\n' + complaints;
}

void add_model(Report& report, const Model& model, const PluginPaths& plugins, const std::string& tensorrt) {
  report.json["kind"] = "model";
  Strings opsets;
  for (const Opset& opset : model.opsets) {
    const std::string domain = opset.domain.empty() ? "ai.onnx" : opset.domain;
    report.json["opsets"][domain] = opset.version;
    opsets.push_back(fmt::format("{} {}", printable(domain), opset.version));
  }
  report.line("ONNX model", fmt::format("{}", fmt::join(opsets, ", ")));
  add_values(report, "input", model.graph.required_inputs());
  add_values(report, "output", model.graph.outputs);
  add_detector(report, model);
  const std::optional<LoweringReport> verdicts = verdicts_for(model, plugins, tensorrt);
  add_operators(report, operator_uses(model, plugins, verdicts ? &*verdicts : nullptr));
  if (verdicts) add_verdicts(report, *verdicts, tensorrt.empty() ? Detail::kinds : Detail::nodes);
  // Opening a large model takes as long as all the rest, and says nothing about TensorRT.
  if (!tensorrt.empty()) return;
  const std::string refusal = onnxruntime_refusal(model, plugins);
  report.json["onnxruntime_error"] = refusal.empty() ? Json() : Json(refusal);
  if (!refusal.empty() && report.json["unsupported"].empty())
    report.text += "\nit does not open on the CPU: " + refusal + '\n';
}

void add_engine(Report& report, const Engine& engine) {
  report.json = {{"kind", "engine"}, {"tensorrt", tensorrt_version()}};
  report.line("engine", "TensorRT " + tensorrt_version());
  add_values(report, "input", engine.inputs());
  add_values(report, "output", engine.outputs());
  Json profiles = Json::array();
  for (const Profile& profile : engine.profiles()) {
    Json ranges = Json::object();
    for (const auto& [name, range] : profile) {
      ranges[name] = {{"min", range.min}, {"opt", range.opt}, {"max", range.max}};
      if (range.min == range.max && engine.profiles().size() == 1) continue;
      report.line(fmt::format("profile {}", profiles.size()),
                  fmt::format("{}  {} to {}, tuned for {}", printable(name), to_string(range.min), to_string(range.max),
                              to_string(range.opt)));
    }
    profiles.push_back(ranges);
  }
  report.json["profiles"] = profiles;
  add_detector(report, engine.detector_info());
}

/// A list of texts in the JSON, and a line for each in the text.
void add_list(Report& report, const char* key, std::string_view label, const Strings& items) {
  report.json[key] = items;
  for (const std::string& item : items) report.line(std::exchange(label, ""), item);
}

void add_ports(Report& report, const char* key, std::span<const opgraft_port> ports, const op::Operator& op,
               op::Role (op::Operator::*role_of)(std::size_t) const) {
  constexpr std::array roles{"data", "shape", "in_place", "counted", "count"};
  constexpr std::array role_marks{"", " (decides a shape)", " (in place)", " (counted)", " (the count)"};
  constexpr std::array kinds{"required", "optional", "ignored", "variadic"};
  constexpr std::array marks{"", "?", " (ignored)", "..."};
  Json& list = report.json[key] = Json::array();
  Strings names;
  for (const opgraft_port& port : ports) {
    const Json rank = port.rank == OPGRAFT_ANY_RANK ? Json() : Json(port.rank);
    const op::Role role = (op.*role_of)(names.size());
    Json& entry = list.emplace_back(Json{{"name", port.name}, {"kind", kinds.at(port.kind)}, {"rank", rank}});
    if (role != op::Role::data) entry["role"] = roles.at(static_cast<std::size_t>(role));
    if (role == op::Role::shape) entry.update({{"rank", 1}, {"values", rank}});
    names.push_back(std::string(port.name) + marks.at(port.kind) + role_marks.at(static_cast<std::size_t>(role)));
  }
  report.line(fmt::format("  {}", key), fmt::format("{}", fmt::join(names, ", ")));
}

Report describe(const op::Operator& op) {
  Strings devices;
  if (op.runs_on(op::Device::cpu)) devices.emplace_back("cpu");
  if (op.runs_on(op::Device::cuda)) devices.emplace_back("cuda");
  Report report{{{"domain", op.domain()}, {"name", op.name()}, {"version", op.version()}, {"devices", devices}},
                fmt::format("{}, version {}, on {}\n", qualified(op.domain(), op.name()), op.version(),
                            fmt::join(devices, " and "))};
  Strings aliases;
  for (const op::Name& name : op.onnx_names()) aliases.push_back(qualified(name.domain, name.name));
  aliases.erase(aliases.begin());
  add_list(report, "aliases", "  also", aliases);
  add_ports(report, "inputs", op.inputs(), op, &op::Operator::input_role);
  add_ports(report, "outputs", op.outputs(), op, &op::Operator::output_role);

  Strings signatures;
  for (const opgraft_signature& signature : op.signatures()) signatures.push_back(op.describe(signature));
  add_list(report, "signatures", "  types", signatures);

  Json& attributes = report.json["attributes"] = Json::array();
  for (const opgraft_attribute& attribute : op.attributes()) {
    report.line(attributes.empty() ? "  attributes" : "", op::describe(attribute));
    Json fallback = std::visit([](const auto& values) { return Json(values); }, op::default_value(attribute));
    if (attribute.kind == OPGRAFT_ATTRIBUTE_SCALAR && !fallback.empty()) fallback = Json(fallback.front());
    attributes.push_back({{"name", attribute.name},
                          {"description", op::describe(attribute)},
                          {"default", attribute.required != 0 ? Json() : fallback}});
  }
  return report;
}

void add_library(Report& report, const OperatorLibrary& library) {
  if (library.symbol(OPGRAFT_LIBRARY_SYMBOL) == nullptr) {
    fail("{} was not built with opgraft; 'opgraft check' lists the plugins of any TensorRT library",
         library.path().string());
  }
  report.json = {{"kind", "library"}, {"operators", Json::array()}};
  for (const opgraft_operator* descriptor : library.operators()) {
    const Report one = describe(op::Operator(*descriptor));
    report.json["operators"].push_back(one.json);
    report.text += (report.text.empty() ? "" : "\n") + one.text;
  }
}

bool is_shared_object(const fs::path& path) {
  std::array<char, 4> magic{};
  const std::size_t count = std::fread(magic.data(), 1, magic.size(), open_for_reading(path).get());
  return std::string_view(magic.data(), count) == "\177ELF";
}

}  // namespace

std::string inspect(const fs::path& path, const Options& options) {
  const PluginPaths& paths = options.plugins;
  if (!options.tensorrt.empty() && (is_shared_object(path) || is_engine(path))) {
    fail("--tensorrt judges a model's nodes, and {} is no model", path.string());
  }
  Report report;
  if (is_shared_object(path)) {
    add_library(report, OperatorLibrary(path));
  } else if (is_engine(path)) {
    add_engine(report, Engine(path, {paths, options.device}));
  } else {
    add_model(report, extension_of(path) == ".cfg" ? convert(path) : Model::load(path), paths, options.tensorrt);
  }
  return !options.json ? report.text : report.json.dump(2, ' ', false, Json::error_handler_t::replace) + '\n';
}

}  // namespace opgraft::inspect
