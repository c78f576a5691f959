#include <fmt/format.h>

#include <functional>
#include <memory>

#include "base/fail.hpp"
#include "base/text.hpp"
#include "cli/commands.hpp"
#include "graph/onnx/model_files.hpp"
#include "opgraft/edits.hpp"

namespace opgraft::cli {
namespace {

constexpr std::size_t warnings_shown = 20;

/// The flags of every edit; each command fills in those that it has.
struct EditArguments {
  std::filesystem::path model;
  std::filesystem::path output;
  PluginPaths plugins;
  Strings inputs;
  Strings outputs;
  Strings pairs;
  Strings names;
  Strings attributes;
  Target target;
  std::string text;
  std::string module;
  bool flag = false;
};

using Edit = std::function<EditReport(Model&, const EditArguments&)>;

/// A flag's value that cannot be read is misuse, not a failure.
template <class Parse>
auto parse_each(const Strings& texts, const Parse& parse) {
  std::vector<decltype(parse(std::string_view()))> values;
  try {
    for (const std::string& text : texts) values.push_back(parse(text));
  } catch (const Error& error) {
    throw CLI::ValidationError(error.what());
  }
  return values;
}

Renames parse_pairs(const Strings& pairs, bool name_alone_serves = false) {
  Renames map;
  for (const std::string& pair : pairs) {
    const std::size_t equals = pair.find('=');
    if (equals == std::string::npos && !name_alone_serves) throw CLI::ValidationError("expected OLD=NEW, not " + pair);
    const std::string key = pair.substr(0, equals);
    if (!map.emplace(key, equals == std::string::npos ? pair : pair.substr(equals + 1)).second) {
      throw CLI::ValidationError(key + " is given twice");
    }
  }
  return map;
}

Target target_of(const EditArguments& arguments) {
  Target target = arguments.target;
  target.attributes = parse_each(arguments.attributes, parse_attribute);
  return target;
}

void run(const EditArguments& arguments, const Edit& edit, bool must_change) {
  refuse_overwriting(arguments.model, arguments.output);
  check_output(arguments.output, graph::model_files());
  Model model = Model::load(arguments.model);
  const EditReport report = edit(model, arguments);
  const Strings& warnings = report.warnings;
  if (must_change && report.changes.empty()) {
    fail("{}{}", warnings.at(0), warnings.size() > 1 ? fmt::format(" (and {} more)", warnings.size() - 1) : "");
  }
  model.save(arguments.output);
  for (std::size_t i = 0; i < std::min(warnings.size(), warnings_shown); ++i) warn("{}", warnings[i]);
  if (warnings.size() > warnings_shown) warn("and {} more", warnings.size() - warnings_shown);
  for (const std::string& change : report.changes) fmt::print("{}\n", change);
  if (report.changes.empty()) fmt::print("nothing to change\n");
}

/// One `opgraft graph` command.
class Command {
 public:
  /// With `must_change`, finding nothing to do is a failure: the user named something that is not there.
  Command(CLI::App& parent, const char* name, const char* summary, const Edit& edit, bool must_change = false)
      : app_(parent.add_subcommand(name, summary)) {
    app_->add_option("model", arguments_->model, "An .onnx file")->required();
    app_->add_option("-o", arguments_->output, "The edited model")->required()->type_name("OUT.onnx");
    app_->add_option("--plugin", arguments_->plugins, "An operator library, for its operators' attributes and shapes")
        ->type_name("LIBRARY")
        ->allow_extra_args(false);
    app_->callback([arguments = arguments_, edit, must_change] { run(*arguments, edit, must_change); });
  }

  CLI::App* operator->() const { return app_; }
  EditArguments& arguments() const { return *arguments_; }

  /// A flag that may be repeated.
  CLI::Option* list(const char* flag, Strings EditArguments::* values, const char* type, const char* help) const {
    return app_->add_option(flag, (*arguments_).*values, help)->type_name(type)->allow_extra_args(false);
  }

  CLI::Option* module(const char* help) const {
    return app_->add_option("--module", arguments_->module, help)->type_name("PATH")->excludes("--input", "--output");
  }

  void target(const char* flag) const {
    app_->add_option(flag, arguments_->target.op, "The operator")->type_name("[DOMAIN::]NAME")->required();
    list("--attr", &EditArguments::attributes, "NAME[:KIND]=VALUE",
         "An attribute. KIND is int, float, string, ints, floats, strings or tensor (a .npy file)");
    app_->add_option("--plugin-version", arguments_->target.version, "Which version of the plugin")
        ->capture_default_str();
  }

 private:
  CLI::App* app_;
  std::shared_ptr<EditArguments> arguments_ = std::make_shared<EditArguments>();
};

void add_rename(CLI::App& graph) {
  const Command command(graph, "rename", "Rename tensors", [](Model& model, const EditArguments& arguments) {
    return rename_tensors(model, parse_pairs(arguments.pairs), arguments.plugins);
  });
  command->add_option("renames", command.arguments().pairs, "All at once")->type_name("OLD=NEW")->required();
}

void add_extract(CLI::App& graph) {
  const Command command(graph, "extract", "Keep the part between tensors",
                        [](Model& model, const EditArguments& arguments) {
                          ExtractOptions options{.module = arguments.module};
                          const auto read = [&](const Strings& texts, Strings& names) {
                            for (const ValueInfo& value : parse_each(texts, parse_value_info)) {
                              names.push_back(value.name);
                              if (value.shape) options.declare.push_back(value);
                            }
                          };
                          read(arguments.inputs, options.inputs);
                          read(arguments.outputs, options.outputs);
                          return extract(model, options, arguments.plugins);
                        });
  command.list("--input", &EditArguments::inputs, "NAME[=TYPE[SHAPE]]", "A tensor that becomes an input");
  command.list("--output", &EditArguments::outputs, "NAME[=TYPE[SHAPE]]", "A tensor that becomes an output");
  command.module("A PyTorch module to keep, such as encoder.layers.0.attn");
}

void add_collapse(CLI::App& graph) {
  const auto edit = [](Model& model, const EditArguments& arguments) {
    CollapseOptions options{target_of(arguments), arguments.inputs, arguments.outputs};
    options.lift = parse_pairs(arguments.pairs, true);
    const std::string& pattern = arguments.text;
    options.module = arguments.module;
    if (pattern.empty() && options.module.empty() && options.outputs.empty()) {
      throw CLI::ValidationError("--pattern, --module or --output is required");
    }
    if (pattern.find("=>") != std::string::npos) {
      options.pattern = parse_pattern(pattern);
    } else if (!pattern.empty()) {
      refuse_overwriting(pattern, arguments.output);
      options.pattern = load_pattern(pattern);
    }
    return collapse(model, options, arguments.plugins);
  };
  const Command command(graph, "collapse", "Replace a subgraph, or each match of a pattern, with one node", edit, true);
  command.target("--op");
  CLI::Option* pattern =
      command->add_option("--pattern", command.arguments().text, "ONNX text, or a text or .onnx file");
  command.list("--input", &EditArguments::inputs, "NAME", "An input of the subgraph")->excludes(pattern);
  command.list("--output", &EditArguments::outputs, "NAME", "An output of the subgraph")->excludes(pattern);
  command.module("PyTorch modules, such as 'encoder.layers.*.attn'")->excludes(pattern);
  command.list("--lift", &EditArguments::pairs, "ATTRIBUTE[=CONSTANT]", "Make a constant an attribute");
}

void add_append(CLI::App& graph) {
  const Command command(graph, "append", "Add a node at the end", [](Model& model, const EditArguments& arguments) {
    const auto outputs = parse_each(arguments.outputs, parse_value_info);
    return append(model, {target_of(arguments), arguments.inputs, outputs, arguments.flag}, arguments.plugins);
  });
  command.target("--op");
  command.list("--input", &EditArguments::inputs, "NAME", "An input of the node; by default the model's outputs");
  command.list("--output", &EditArguments::outputs, "NAME[=TYPE[SHAPE]]", "An output of the node, and of the model");
  command->add_flag("--keep-outputs", command.arguments().flag, "Outputs that the node reads stay outputs");
}

void add_retarget(CLI::App& graph) {
  const auto edit = [](Model& model, const EditArguments& arguments) {
    const RetargetOptions options{arguments.text, target_of(arguments), parse_pairs(arguments.pairs), arguments.names};
    return retarget(model, options, arguments.plugins);
  };
  const Command command(graph, "retarget", "Point the nodes of one type at another operator", edit, true);
  command->add_option("--from", command.arguments().text, "Their type")->type_name("[DOMAIN::]NAME")->required();
  command.target("--to");
  command.list("--rename-attr", &EditArguments::pairs, "OLD=NEW", "Pass an attribute on under another name");
  command.list("--drop-attr", &EditArguments::names, "NAME", "Remove an attribute");
}

void add_set_batch(CLI::App& graph) {
  const Command command(graph, "set-batch", "Change the batch size", [](Model& model, const EditArguments& arguments) {
    const auto number = parse_integer(arguments.text);
    if (arguments.text != "dynamic" && number.value_or(0) < 1) {
      throw CLI::ValidationError("--batch", "expected a positive number or dynamic, not " + arguments.text);
    }
    BatchOptions options{.inputs = arguments.inputs};
    if (number) options.batch = *number;
    return set_batch(model, options, arguments.plugins);
  });
  command->add_option("--batch,batch", command.arguments().text, "The new size")->type_name("N|dynamic")->required();
  command.list("--input", &EditArguments::inputs, "NAME", "An input whose first axis is the batch; found by default");
}

void add_fp16(CLI::App& graph) {
  const Command command(graph, "fp16", "Compute in half precision", [](Model& model, const EditArguments& arguments) {
    return to_fp16(model, {arguments.flag, arguments.names}, arguments.plugins);
  });
  command->add_flag("--convert-io", command.arguments().flag, "Make inputs and outputs float16 too");
  command.list("--keep", &EditArguments::names, "TYPE|NODE", "An operator type or a node to leave in float32");
}

void add_migrate(CLI::App& graph) {
  const Command command(graph, "migrate", "Make old NMS plugin nodes ready for TensorRT 11 and ONNX Runtime",
                        [](Model& model, const EditArguments& arguments) { return migrate(model, arguments.plugins); });
}

}  // namespace

void add_graph_command(CLI::App& app) {
  CLI::App& graph = *app.add_subcommand("graph", "Edit an ONNX model");
  graph.require_subcommand(1);
  for (const auto add :
       {add_rename, add_extract, add_collapse, add_append, add_retarget, add_set_batch, add_fp16, add_migrate}) {
    add(graph);
  }
}

}  // namespace opgraft::cli
