// opgraft.build and opgraft.Engine. Building, loading and running release the GIL.
#include "opgraft/engine.hpp"

#include "keywords.hpp"
#include "opgraft/error.hpp"
#include "runtime/executor.hpp"
#include "runtime/tensorrt/option_table.hpp"
#include "verify/engines.hpp"

namespace opgraft::python {
namespace {

namespace fs = std::filesystem;
using NumpyArray = Annotated<nb::object, "numpy.typing.NDArray[Any]">;

std::optional<ComparisonReport> build_file(const std::variant<Model, fs::path>& model, const fs::path& engine,
                                           const nb::kwargs& keywords) {
  const BuildOptions options = read_keywords(trt::option_table(), keywords);
  const nb::gil_scoped_release unlocked;
  return std::visit([&](const auto& source) { return verify::build_and_compare(source, engine, options); }, model);
}

struct OpenEngine {
  Engine engine;
  std::unique_ptr<runtime::Executor> executor;
};

void open_engine(OpenEngine* self, const std::variant<nb::bytes, fs::path>& source, const PluginPaths& plugins,
                 std::optional<int> device) {
  const auto* plan = std::get_if<nb::bytes>(&source);
  std::span<const std::byte> bytes;
  if (plan != nullptr) bytes = {static_cast<const std::byte*>(plan->data()), plan->size()};
  const nb::gil_scoped_release unlocked;
  const EngineOptions options{plugins, device};
  const Engine engine = plan != nullptr ? Engine(bytes, options) : Engine(std::get<fs::path>(source), options);
  new (self) OpenEngine{engine, runtime::tensorrt_executor(engine)};
}

NumpyArray to_array(const Tensor& tensor) {
  if (tensor.type() == DataType::bfloat16) return to_array(tensor.cast(DataType::float32));
  const nb::bytearray elements(tensor.bytes().data(), tensor.bytes().size());
  const nb::object flat = nb::module_::import_("numpy").attr("frombuffer")(elements, to_string(tensor.type()));
  return {flat.attr("reshape")(tensor.dims())};
}

std::map<std::string, NumpyArray> run_engine(OpenEngine& self, const Arrays& inputs) {
  const Tensors feeds = tensors_of(inputs);
  for (const TensorInfo& input : self.engine.inputs()) {
    if (!feeds.contains(input.name)) throw Error("the input '" + input.name + "' is missing");
  }
  const Tensors outputs = [&] {
    const nb::gil_scoped_release unlocked;
    return self.executor->run(feeds);
  }();
  std::map<std::string, NumpyArray> arrays;
  for (const auto& [name, tensor] : outputs) arrays[name] = to_array(tensor);
  return arrays;
}

std::vector<ValueInfo> values_of(const std::vector<TensorInfo>& tensors) {
  std::vector<ValueInfo> values;
  for (const auto& [name, type, dims] : tensors) values.emplace_back(name, type, Dimensions(dims.begin(), dims.end()));
  return values;
}

void bind_build(nb::module_& module) {
  declare_keywords(module, "_BuildOptions", trt::option_table());
  const std::string doc = with_keywords(
      "Lowers a model and builds the TensorRT engine `engine` from it. It needs a GPU.\n\n"
      "The file appears only when it is complete; an engine that differs from ONNX Runtime is an Error. The result is\n"
      "that comparison, whose outcome is 'skipped' if ONNX Runtime cannot run the model, or None without one.",
      trt::option_table());
  module.def("build", build_file, "model"_a, "engine"_a, "options"_a,
             nb::sig("def build(model: str | os.PathLike[str] | Model, engine: str | os.PathLike[str], "
                     "**options: typing_extensions.Unpack[_BuildOptions]) -> ComparisonReport | None"),
             doc.c_str());
}

}  // namespace

void bind_engine(nb::module_& module) {
  bind_build(module);

  nb::class_<ShapeRange> range(module, "ShapeRange",
                               "The shapes that an input may take or, element by element, its values.");
  range.def_ro("min", &ShapeRange::min)
      .def_ro("opt", &ShapeRange::opt, "What the kernels were chosen for.")
      .def_ro("max", &ShapeRange::max)
      .def("__repr__", [](nb::handle self) { return describe_members(self, {"min", "opt", "max"}); });
  pickle_members(range, &ShapeRange::min, &ShapeRange::opt, &ShapeRange::max);

  nb::class_<OpenEngine>(module, "Engine", "A loaded TensorRT engine. An engine is code: load only those you trust.")
      .def("__init__", open_engine, "engine"_a, nb::kw_only(), "plugins"_a = nb::tuple(), "device"_a = nb::none(),
           "Loads a file or its bytes, on the GPU `device` or else the current one.\n\n"
           "`plugins` are the libraries, besides the built-in one, that it was built with.")
      .def("run", run_engine, "inputs"_a,
           "Computes every output, in the first profile that admits the inputs.\n\n"
           "Threads may share an engine, and take turns. A bfloat16 output comes as float32.")
      .def_prop_ro(
          "device", [](const OpenEngine& self) { return self.engine.device(); }, "The GPU that it is on.")
      .def_prop_ro("inputs", [](const OpenEngine& self) { return values_of(self.engine.inputs()); })
      .def_prop_ro("outputs", [](const OpenEngine& self) { return values_of(self.engine.outputs()); })
      .def_prop_ro(
          "profiles", [](const OpenEngine& self) { return self.engine.profiles(); },
          "At least one, and each has a range for every input, fixed or not.")
      .def_prop_ro(
          "value_ranges", [](const OpenEngine& self) { return self.engine.value_ranges(); },
          "For each profile, the ranges of the inputs whose values decide a shape.");
}

}  // namespace opgraft::python
