// What opgraft.torch, opgraft.tensorrt and opgraft.onnxruntime need from an operator library.
#include <nanobind/stl/tuple.h>

#include <algorithm>
#include <array>
#include <mutex>

#include "bindings.hpp"
#include "graph/plugin_nodes.hpp"
#include "kit/op/counted.hpp"
#include "kit/op/instance.hpp"
#include "kit/op/shape_input.hpp"
#include "opgraft/error.hpp"
#include "registry/tensorrt.hpp"
#include "tensorrt/abi/loaded.hpp"

namespace opgraft::python {
namespace {

/// A tensor that Python owns: its ONNX element type (0 when absent), shape and address.
using Borrowed = std::tuple<int, op::Shape, std::uintptr_t>;

using PortKind = Annotated<std::string, "typing.Literal['required', 'optional', 'ignored', 'variadic']">;
using PortRole = Annotated<std::string, "typing.Literal['data', 'shape', 'in_place', 'counted', 'count']">;
using AttributeType = Annotated<std::string, "typing.Literal['int', 'float', 'str']">;
using AttributeKind = Annotated<std::string, "typing.Literal['scalar', 'list', 'tensor']">;
using GivenAttributes = Annotated<op::Attributes, "Mapping[str, Sequence[Any]]">;
using HeldAttributes = Annotated<op::Attributes, "dict[str, list[Any]]">;
using Warn = nb::typed<nb::callable, void(std::string)>;

void* pointer(std::uintptr_t address) {
  return reinterpret_cast<void*>(address);  // NOLINT(performance-no-int-to-ptr)
}

std::vector<op::Tensor> to_tensors(const std::vector<Borrowed>& borrowed) {
  std::vector<op::Tensor> tensors;
  tensors.reserve(borrowed.size());
  for (const auto& [type, shape, address] : borrowed) tensors.push_back({op::Type{type}, shape, pointer(address)});
  return tensors;
}

PortRole name_of(op::Role role) {
  return {std::array{"data", "shape", "in_place", "counted", "count"}.at(static_cast<std::size_t>(role))};
}

op::Device device_of(bool cuda) { return cuda ? op::Device::cuda : op::Device::cpu; }

/// A context that any Python thread may call.
struct SharedContext {
  SharedContext(const op::Instance& instance, bool cuda) : context(instance, device_of(cuda)) {}
  op::Context context;
  std::mutex mutex;
};

/// The built-in library is content to leave names to the user's.
void register_libraries(const PluginPaths& plugins) {
  for (const OperatorLibrary& library : OperatorLibrary::builtin_and(plugins)) {
    if (register_with_tensorrt(library) == -1 && library.path() != OperatorLibrary::builtin().path()) {
      throw Error(library.path().string() + " has a plugin whose name TensorRT already gave to another");
    }
  }
}

void bind_declarations(nb::module_& module) {
  nb::class_<opgraft_port>(module, "Port")
      .def_ro("name", &opgraft_port::name)
      .def_prop_ro("kind", [](opgraft_port port) {
        return PortKind{std::array{"required", "optional", "ignored", "variadic"}.at(port.kind)};
      });

  nb::class_<opgraft_attribute>(module, "Attribute")
      .def_ro("name", &opgraft_attribute::name)
      .def_prop_ro("type",
                   [](const opgraft_attribute& attribute) -> AttributeType {
                     if (attribute.type == OPGRAFT_TYPE_STRING) return {"str"};
                     return {attribute.type == OPGRAFT_TYPE_INT64 ? "int" : "float"};
                   })
      .def_prop_ro("kind",
                   [](const opgraft_attribute& attribute) {
                     return AttributeKind{std::array{"scalar", "list", "tensor"}.at(attribute.kind)};
                   })
      .def_prop_ro("required", [](const opgraft_attribute& attribute) { return attribute.required != 0; });

  const auto copy = []<class T>(std::span<const T> items) { return std::vector<T>(items.begin(), items.end()); };
  nb::class_<op::Operator>(module, "Operator")
      .def_prop_ro("domain", &op::Operator::domain)
      .def_prop_ro("name", &op::Operator::name)
      .def_prop_ro("version", &op::Operator::version)
      .def_prop_ro("inputs", [copy](const op::Operator& self) { return copy(self.inputs()); })
      .def_prop_ro("outputs", [copy](const op::Operator& self) { return copy(self.outputs()); })
      .def(
          "input_role", [](const op::Operator& self, std::size_t i) { return name_of(self.input_role(i)); },
          "position"_a)
      .def(
          "output_role", [](const op::Operator& self, std::size_t i) { return name_of(self.output_role(i)); },
          "position"_a)
      .def(
          "carrier",
          [](const op::Operator& self, std::size_t i, const op::Shape& values) {
            return op::carrier_of(self, i, values);
          },
          "position"_a, "values"_a)
      .def(
          "cut_shapes",
          [](const op::Operator& self, const std::vector<Borrowed>& outputs, bool cuda, std::uintptr_t stream) {
            const nb::gil_scoped_release unlocked;
            std::vector<op::Tensor> tensors = to_tensors(outputs);
            op::cut_to_count(self, device_of(cuda), tensors, pointer(stream));
            std::vector<op::Shape> shapes(tensors.size());
            std::ranges::transform(tensors, shapes.begin(), &op::Tensor::shape);
            return shapes;
          },
          "outputs"_a, "cuda"_a, "stream"_a)
      .def_prop_ro("attributes", [copy](const op::Operator& self) { return copy(self.attributes()); });
}

void bind_execution(nb::module_& module) {
  nb::class_<op::Instance>(module, "Instance")
      .def(
          "__init__",
          [](op::Instance* self, const op::Operator& op, const GivenAttributes& attributes, const Warn& warn) {
            std::vector<std::string> warnings;
            op::Instance instance(op, attributes.value, [&](const std::string& text) { warnings.push_back(text); });
            for (const std::string& text : warnings) warn(text);
            new (self) op::Instance(std::move(instance));
          },
          "op"_a, "attributes"_a, "warn"_a)
      .def_prop_ro("attributes", [](const op::Instance& self) { return HeldAttributes{self.attributes()}; })
      .def_prop_ro("output_count", &op::Instance::output_count)
      .def(
          "output_types",
          [](const op::Instance& self, const std::vector<int>& inputs) {
            std::vector<op::Type> types(inputs.size());
            std::ranges::transform(inputs, types.begin(), [](int type) { return op::Type{type}; });
            std::vector<int> outputs;
            for (const op::Type type : self.output_types(types)) outputs.push_back(static_cast<int>(type));
            return outputs;
          },
          "inputs"_a)
      .def("output_shapes", &op::Instance::output_shapes, "inputs"_a)
      .def(
          "symbolic_shapes",
          [](const op::Instance& self, const op::InputShapes& inputs, const nb::callable& extent,
             const nb::callable& apply) {
            static constexpr std::array names{"add",         "subtract", "multiply", "floor_divide",
                                              "ceil_divide", "min",      "max",      "broadcast"};
            return self.shape_program(inputs).replay<nb::object>(
                [](std::int64_t value) { return nb::cast(value); }, extent,
                [&](op::DimOperation operation, const nb::object& left, const nb::object& right) {
                  return apply(names.at(static_cast<std::size_t>(operation)), left, right);
                });
          },
          "inputs"_a, "extent"_a, "apply"_a,
          nb::sig("def symbolic_shapes(self, inputs: Sequence[Sequence[int] | None], "
                  "extent: Callable[[int, int], _Extent], apply: Callable[[str, _Extent, _Extent], _Extent]"
                  ") -> list[list[_Extent]]"))
      .def(
          "workspace_size",
          [](const op::Instance& self, bool cuda, const op::InputShapes& inputs) {
            return self.workspace_size(device_of(cuda), inputs);
          },
          "cuda"_a, "inputs"_a);

  nb::class_<SharedContext>(module, "Context")
      .def(nb::init<const op::Instance&, bool>(), "instance"_a, "cuda"_a)
      .def(
          "run",
          [](SharedContext& self, const std::vector<Borrowed>& inputs, const std::vector<Borrowed>& outputs,
             std::uintptr_t workspace, std::uintptr_t stream) {
            const nb::gil_scoped_release unlocked;
            const std::scoped_lock lock(self.mutex);
            self.context.run(to_tensors(inputs), to_tensors(outputs),
                             {.workspace = pointer(workspace), .stream = pointer(stream)});
          },
          "inputs"_a, "outputs"_a, "workspace"_a, "stream"_a);
}

}  // namespace

void bind_operators(nb::module_& module) {
  bind_declarations(module);
  bind_execution(module);
  module.def("require_plugin_nodes_as_declared", graph::require_plugin_nodes_as_declared, "model"_a, "plugins"_a);
  module.def("has_loaded_tensorrt", [] { return !trt::loaded_tensorrts().empty(); });
  module.def("register_with_tensorrt", register_libraries, "plugins"_a);
  module.def(
      "libraries",
      [](const PluginPaths& plugins) {
        PluginPaths paths;
        for (const OperatorLibrary& library : OperatorLibrary::builtin_and(plugins)) paths.push_back(library.path());
        return paths;
      },
      "plugins"_a);
  module.def(
      "operators",
      [](const std::filesystem::path& path) {
        const OperatorLibrary library(path);
        std::vector<op::Operator> operators;
        for (const opgraft_operator* descriptor : library.operators()) operators.emplace_back(*descriptor);
        if (operators.empty()) throw Error(path.string() + " holds no opgraft operators");
        return operators;
      },
      "library"_a);
}

}  // namespace opgraft::python
