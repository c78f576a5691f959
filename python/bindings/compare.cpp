// opgraft.compare.
#include "opgraft/compare.hpp"

#include "bindings.hpp"

namespace opgraft::python {
namespace {

namespace fs = std::filesystem;

ComparisonReport compare_model(const std::variant<Model, fs::path>& model, const std::optional<fs::path>& engine,
                               const std::map<std::string, nb::object>& inputs, std::uint64_t seed, bool fp16,
                               const Strings& shapes, const Strings& values, const PluginPaths& plugins,
                               const std::optional<fs::path>& timing_cache, bool stock_plugins, bool cublas_and_cudnn) {
  CompareOptions options{.build = {.fp16 = fp16,
                                   .profiles = parse_profiles(shapes),
                                   .value_ranges = parse_value_ranges(values),
                                   .plugins = plugins,
                                   .timing_cache = timing_cache.value_or(""),
                                   .stock_plugins = stock_plugins,
                                   .cublas_and_cudnn = cublas_and_cudnn},
                         .engine = engine.value_or(""),
                         .seed = seed};
  const nb::object as_array = nb::module_::import_("numpy").attr("asarray");
  for (const auto& [name, value] : inputs) options.inputs[name] = to_tensor(as_array(value));
  const nb::gil_scoped_release unlocked;
  const auto* path = std::get_if<fs::path>(&model);
  return compare_engine(path != nullptr ? Model::load(*path) : std::get<Model>(model), options);
}

}  // namespace

void bind_compare(nb::module_& module) {
  nb::class_<OutputComparison>(module, "OutputComparison")
      .def_ro("name", &OutputComparison::name)
      .def_ro("agrees", &OutputComparison::agrees)
      .def_ro("error", &OutputComparison::error)
      .def("__str__", [](const OutputComparison& self) { return self.summary; });
  nb::class_<Departure>(module, "Departure")
      .def_ro("tensor", &Departure::tensor)
      .def_ro("node", &Departure::node)
      .def_ro("op_type", &Departure::op_type)
      .def_ro("module", &Departure::module)
      .def_ro("error", &Departure::error)
      .def("__str__", [](const Departure& self) { return self.summary; });
  nb::class_<ComparisonReport>(module, "ComparisonReport")
      .def_prop_ro("outcome", [](const ComparisonReport& self) { return to_string(self.outcome); })
      .def_ro("precision", &ComparisonReport::precision)
      .def_ro("outputs", &ComparisonReport::outputs)
      .def_ro("departure", &ComparisonReport::departure)
      .def_ro("notes", &ComparisonReport::notes)
      .def("__str__", &ComparisonReport::summary);
  module.def("compare", compare_model, "model"_a, "engine"_a = nb::none(), nb::kw_only(), "inputs"_a = nb::dict(),
             "seed"_a = 0, "fp16"_a = false, "shapes"_a = nb::tuple(), "values"_a = nb::tuple(),
             "plugins"_a = nb::tuple(), "timing_cache"_a = nb::none(), "stock_plugins"_a = false,
             "cublas_and_cudnn"_a = false);
}

}  // namespace opgraft::python
