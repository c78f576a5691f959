// opgraft.Model, whose methods are the graph edits.
#include "bindings.hpp"
#include "opgraft/edits.hpp"

namespace opgraft::python {
namespace {

namespace fs = std::filesystem;
using Attributes = std::map<std::string, Annotated<nb::object, "_Value">>;
using Axis = std::optional<std::variant<std::int64_t, std::string>>;
using Axes = std::optional<std::vector<Axis>>;
using Batch = Annotated<std::variant<int, std::string>, "int | typing.Literal['dynamic']">;
using Pattern = Annotated<nb::object, "str | os.PathLike[str] | Model">;
using Shape = Annotated<nb::object, "tuple[int | str | None, ...] | None">;

AttributeValue to_attribute_value(const std::string& name, nb::object value) {
  const nb::module_ numpy = nb::module_::import_("numpy");
  if (nb::isinstance(value, numpy.attr("ndarray"))) return Constant(to_tensor(value));
  if (nb::isinstance(value, numpy.attr("generic"))) value = value.attr("item")();
  if (nb::isinstance<nb::bool_>(value)) return std::int64_t{nb::cast<bool>(value) ? 1 : 0};
  std::variant<std::int64_t, double, std::string, Ints, std::vector<double>, Strings> plain;
  if (!nb::try_cast(value, plain)) fail_type("the attribute " + name, value);
  return std::visit(
      []<class T>(const T& held) -> AttributeValue {
        if constexpr (std::is_same_v<T, double>) {
          return static_cast<float>(held);
        } else if constexpr (std::is_same_v<T, std::vector<double>>) {
          return Floats(held.begin(), held.end());
        } else {
          return held;
        }
      },
      plain);
}

Target to_target(const std::string& op, const Attributes& attributes, const std::string& version) {
  Target target{.op = op, .version = version};
  for (const auto& [name, given] : attributes) {
    target.attributes.emplace_back(name, to_attribute_value(name, given.value));
  }
  return target;
}

ValueInfo make_value(const std::string& name, const std::optional<std::string>& type, const Axes& shape) {
  ValueInfo value(name, type ? parse_data_type(*type) : DataType::undefined);
  if (!shape) return value;
  value.shape.emplace();
  for (const Axis& axis : *shape) {
    value.shape->push_back(axis ? std::visit([](const auto& held) { return Dimension(held); }, *axis) : Dimension());
  }
  return value;
}

Shape shape_of(const ValueInfo& value) {
  if (!value.shape) return {nb::none()};
  nb::list axes;
  for (const Dimension& axis : *value.shape) {
    if (axis.is_fixed()) {
      axes.append(axis.size);
    } else {
      axes.append(axis.name.empty() ? std::nullopt : std::optional(axis.name));
    }
  }
  return {nb::tuple(axes)};
}

void bind_parts(nb::module_& module) {
  nb::class_<ValueInfo>(module, "ValueInfo",
                        "A tensor's name, with its NumPy type name and its shape where they are known.")
      .def(
          "__init__",
          [](ValueInfo* self, const std::string& name, const std::optional<std::string>& type, const Axes& shape) {
            new (self) ValueInfo(make_value(name, type, shape));
          },
          "name"_a, "dtype"_a = nb::none(), "shape"_a = nb::none())
      .def_ro("name", &ValueInfo::name)
      .def_prop_ro("dtype",
                   [](const ValueInfo& self) {
                     return self.type == DataType::undefined ? std::nullopt : std::optional(to_string(self.type));
                   })
      .def_prop_ro("shape", shape_of, "Each extent is a number, a name, or None where nothing is known.")
      .def("__reduce__",
           [](nb::handle self) {
             return nb::make_tuple(self.type(),
                                   nb::make_tuple(self.attr("name"), self.attr("dtype"), self.attr("shape")));
           })
      .def("__repr__", [](nb::handle self) { return describe_members(self, {"name", "dtype", "shape"}); });

  nb::class_<Node> node(module, "Node", "A copy of a node's identity and its tensors' names.");
  node.def_ro("name", &Node::name)
      .def_ro("domain", &Node::domain)
      .def_ro("op_type", &Node::op_type)
      .def_ro("inputs", &Node::inputs)
      .def_ro("outputs", &Node::outputs)
      .def("__repr__", [](nb::handle self) { return describe_members(self, {"op_type", "inputs", "outputs"}); });
  pickle_members(node, &Node::name, &Node::domain, &Node::op_type, &Node::inputs, &Node::outputs);

  nb::class_<EditReport> report(module, "EditReport", "The result of an edit.");
  report.def_ro("changes", &EditReport::changes, "What the edit did, a sentence each.")
      .def_ro("warnings", &EditReport::warnings, "What it left alone and why.")
      .def("__repr__", [](nb::handle self) { return describe_members(self, {"changes", "warnings"}); });
  pickle_members(report, &EditReport::changes, &EditReport::warnings);
}

/// Copies, since an edit moves the originals.
template <class Range>
auto copies(const Range& items) {
  return std::vector(items.begin(), items.end());
}

void bind_storage(nb::class_<Model>& model) {
  model
      .def_static("load", &Model::load, "path"_a, nb::call_guard<nb::gil_scoped_release>(),
                  "Reads an .onnx file, with any external weights.")
      .def_static(
          "from_bytes", [](const nb::bytes& data) { return Model::from_bytes({data.c_str(), data.size()}); }, "data"_a,
          "Reads a serialized ModelProto.")
      .def("save", &Model::save, "path"_a, "Writes an .onnx file, with external weights if it is too large for one.")
      .def(
          "to_bytes",
          [](const Model& self) {
            const std::string data = self.to_bytes();
            return nb::bytes(data.data(), data.size());
          },
          "A serialized ModelProto, which must be under 2 GB.")
      .def("__getstate__", [](nb::handle self) { return self.attr("to_bytes")(); })
      .def("__setstate__",
           [](Model* self, const nb::bytes& data) { new (self) Model(Model::from_bytes({data.c_str(), data.size()})); })
      .def(
          "copy", [](const Model& self) { return self; },
          "A model to edit separately. The weights are shared, not copied.")
      .def_prop_ro(
          "inputs", [](const Model& self) { return copies(self.graph.required_inputs()); },
          "Those that have no initializer.")
      .def_prop_ro("outputs", [](const Model& self) { return copies(self.graph.outputs); })
      .def_prop_ro(
          "nodes", [](const Model& self) { return copies(self.graph.nodes); }, "Those of the main graph.")
      .def_prop_ro(
          "metadata", [](const Model& self) { return Renames(self.metadata.begin(), self.metadata.end()); },
          "A copy of the model's metadata.");
}

EditReport append_node(Model& model, const std::string& op,
                       const std::vector<std::variant<std::string, ValueInfo>>& outputs, const Strings& inputs,
                       const Attributes& attributes, const std::string& version, bool keep_outputs,
                       const PluginPaths& plugins) {
  AppendOptions options{.target = to_target(op, attributes, version), .inputs = inputs, .keep_outputs = keep_outputs};
  for (const auto& output : outputs) {
    options.outputs.push_back(std::visit([](const auto& held) { return ValueInfo(held); }, output));
  }
  return append(model, options, plugins);
}

/// A str is ONNX text, and any other path names a file.
std::optional<Model> to_pattern(const nb::object& pattern) {
  if (pattern.is_none()) return std::nullopt;
  if (nb::isinstance<Model>(pattern)) return nb::cast<Model>(pattern);
  if (nb::isinstance<nb::str>(pattern)) return parse_pattern(nb::cast<std::string>(pattern));
  fs::path path;
  if (!nb::try_cast(pattern, path)) fail_type("the pattern", pattern);
  return load_pattern(path);
}

/// Nothing for a dynamic batch.
std::optional<int> fixed_size(const Batch& batch) {
  if (const auto* word = std::get_if<std::string>(&batch.value); word != nullptr && *word == "dynamic") return {};
  const int* size = std::get_if<int>(&batch.value);
  if (size == nullptr || *size < 1) throw nb::value_error("the batch must be a positive number or 'dynamic'");
  return *size;
}

void bind_edits(nb::class_<Model>& model) {
  const auto plugins = "plugins"_a = nb::tuple();
  const auto attributes = "attributes"_a = nb::dict();
  const auto version = "version"_a = "1";
  const auto inputs = "inputs"_a = nb::tuple();
  const auto outputs = "outputs"_a = nb::tuple();

  model.def("rename", rename_tensors, "names"_a, nb::kw_only(), plugins, "Renames tensors, all at once.")
      .def(
          "extract",
          [](Model& self, const Strings& from, const Strings& to, const std::string& module,
             const PluginPaths& libraries) {
            return extract(self, {.inputs = from, .outputs = to, .module = module}, libraries);
          },
          nb::kw_only(), inputs, outputs, "module"_a = "", plugins,
          "Keeps only what computes the outputs from the inputs, which default to the model's own; or one PyTorch "
          "`module`.")
      .def("append", append_node, "op"_a, nb::kw_only(), "outputs"_a, inputs, attributes, version,
           "keep_outputs"_a = false, plugins,
           "Adds a node, which reads the model's outputs unless `inputs` names other tensors.")
      .def(
          "retarget",
          [](Model& self, const std::string& from, const std::string& op, const Attributes& values,
             const std::string& number, const Renames& renamed, const Strings& dropped, const PluginPaths& libraries) {
            return retarget(self, {from, to_target(op, values, number), renamed, dropped}, libraries);
          },
          "op_type"_a, "op"_a, nb::kw_only(), attributes, version, "rename_attributes"_a = nb::dict(),
          "drop_attributes"_a = nb::tuple(), plugins, "Points every node of `op_type` at `op`.")
      .def(
          "set_batch",
          [](Model& self, const Batch& batch, const Strings& batched, const PluginPaths& libraries) {
            BatchOptions options{.inputs = batched};
            if (const auto size = fixed_size(batch)) options.batch = *size;
            return set_batch(self, options, libraries);
          },
          "batch"_a, nb::kw_only(), inputs, plugins,
          "Changes the batch size, also where an export baked it into constants.")
      .def(
          "to_fp16",
          [](Model& self, bool convert_io, const Strings& keep, const PluginPaths& libraries) {
            return to_fp16(self, {.convert_io = convert_io, .keep = keep}, libraries);
          },
          nb::kw_only(), "convert_io"_a = false, "keep"_a = nb::tuple(), plugins,
          "Computes in half precision, except in the operator types or nodes that `keep` names.")
      .def(
          "collapse",
          [](Model& self, const std::string& op, const Strings& from, const Strings& to, const Pattern& pattern,
             const std::string& module, const Renames& lift, const Attributes& values, const std::string& number,
             const PluginPaths& libraries) {
            return collapse(self, {to_target(op, values, number), from, to, to_pattern(pattern.value), lift, module},
                            libraries);
          },
          "op"_a, nb::kw_only(), inputs, outputs, "pattern"_a = nb::none(), "module"_a = "", "lift"_a = nb::dict(),
          attributes, version, plugins,
          "Replaces the subgraph between `inputs` and `outputs`, each match of `pattern`, or each PyTorch module whose "
          "path matches `module`, with one node.\n\n"
          "A `pattern` that is a str is ONNX text. `lift` maps an attribute's name to the constant that gives its "
          "value.")
      .def("migrate", migrate, nb::kw_only(), plugins,
           "Points stock, removed and TRT_PluginV2 NMS nodes at opgraft's operators.");
}

}  // namespace

Tensor to_tensor(const nb::object& array) {
  const auto type = parse_data_type(nb::cast<std::string>(array.attr("dtype").attr("name")));
  const nb::object native = array.attr("astype")(array.attr("dtype").attr("newbyteorder")("="));
  const auto bytes = nb::cast<nb::bytes>(native.attr("tobytes")());
  return Tensor::copy_of(type, nb::cast<Dims>(array.attr("shape")),
                         {static_cast<const std::byte*>(bytes.data()), bytes.size()});
}

Tensors tensors_of(const Arrays& arrays) {
  Tensors tensors;
  for (const auto& [name, array] : arrays) {
    tensors[name] = to_tensor(nb::module_::import_("numpy").attr("asarray")(array.value));
  }
  return tensors;
}

nb::object describe_members(nb::handle self, std::initializer_list<const char*> members) {
  nb::list parts;
  for (const char* member : members) parts.append(nb::str("{}={!r}").format(member, self.attr(member)));
  return nb::str("{}({})").format(self.type().attr("__name__"), nb::str(", ").attr("join")(parts));
}

void bind_graph(nb::module_& module) {
  bind_parts(module);
  nb::class_<Model> model(
      module, "Model",
      "An ONNX model. Each edit works in place, and one that raises leaves the model as it was.\n\n"
      "An `op` is \"Name\" or \"domain::Name\". `plugins` are the libraries, besides the built-in one, whose\n"
      "operators the model uses.");
  bind_storage(model);
  bind_edits(model);
  bind_lowering(module, model);
}

}  // namespace opgraft::python
