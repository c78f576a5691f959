// opgraft.compare.
#include "opgraft/compare.hpp"

#include "keywords.hpp"
#include "runtime/tensorrt/option_table.hpp"

namespace opgraft::python {
namespace {

namespace fs = std::filesystem;
using Outcome = Annotated<std::string, "typing.Literal['agrees', 'differs', 'skipped']">;

options::Table<BuildOptions> comparison_table() { return trt::option_table().without("compare"); }

ComparisonReport compare_model(const std::variant<Model, fs::path>& model, const std::optional<fs::path>& engine,
                               const Arrays& inputs, std::uint64_t seed, const nb::kwargs& keywords) {
  const CompareOptions options{.build = read_keywords(comparison_table(), keywords),
                               .engine = engine.value_or(""),
                               .inputs = tensors_of(inputs),
                               .seed = seed};
  const nb::gil_scoped_release unlocked;
  const auto* path = std::get_if<fs::path>(&model);
  return compare_engine(path != nullptr ? Model::load(*path) : std::get<Model>(model), options);
}

void bind_comparison_report(nb::module_& module) {
  nb::class_<OutputComparison> output(module, "OutputComparison", "One output, against ONNX Runtime's.");
  output.def_ro("name", &OutputComparison::name)
      .def_ro("agrees", &OutputComparison::agrees, "False only for what rounding and near-ties do not explain.")
      .def_ro("error", &OutputComparison::error, "The largest absolute difference; infinite for another shape.")
      .def("__str__", [](const OutputComparison& self) { return self.summary; });
  pickle_members(output, &OutputComparison::name, &OutputComparison::agrees, &OutputComparison::error,
                 &OutputComparison::summary);

  nb::class_<Departure> departure(module, "Departure",
                                  "The first tensor that an engine computes wrongly, and the node that writes it.");
  departure.def_ro("tensor", &Departure::tensor)
      .def_ro("node", &Departure::node, "The node's name, which may be empty.")
      .def_ro("op_type", &Departure::op_type)
      .def_ro("module", &Departure::module, "The PyTorch module that it came from; empty if the export does not say.")
      .def_ro("error", &Departure::error, "The largest absolute difference, from the engine's own earlier tensors.")
      .def("__str__", [](const Departure& self) { return self.summary; });
  pickle_members(departure, &Departure::tensor, &Departure::node, &Departure::op_type, &Departure::module,
                 &Departure::error, &Departure::summary);

  nb::class_<ComparisonReport> report(module, "ComparisonReport",
                                      "How an engine compares with ONNX Runtime. It prints as one line.");
  report.def_prop_ro("outcome", [](const ComparisonReport& self) { return Outcome{to_string(self.outcome)}; })
      .def_ro("precision", &ComparisonReport::precision,
              "The arithmetic that the tolerances allow for: float32, float16, bfloat16 or int8.")
      .def_ro("outputs", &ComparisonReport::outputs,
              "For the inputs on which the engine differs, or else for the first that were tried.")
      .def_ro("departure", &ComparisonReport::departure,
              "None if the engine agrees, or if no inner tensor shows the difference.")
      .def_ro("notes", &ComparisonReport::notes, "Why the comparison was skipped, or what limits it.")
      .def("__str__", &ComparisonReport::summary);
  pickle_members(report, &ComparisonReport::outcome, &ComparisonReport::precision, &ComparisonReport::outputs,
                 &ComparisonReport::departure, &ComparisonReport::notes);
}

}  // namespace

void bind_compare(nb::module_& module) {
  bind_comparison_report(module);
  declare_keywords(module, "_CompareOptions", comparison_table());
  const std::string doc = with_keywords(
      "Checks an engine, or one that it builds, against ONNX Runtime. A wrong engine raises nothing: see `outcome`.\n\n"
      "Inputs that `inputs` leaves out are made from `seed`. The keywords say how the engine is built, or was.",
      comparison_table());
  module.def("compare", compare_model, "model"_a, "engine"_a = nb::none(), nb::kw_only(), "inputs"_a = nb::dict(),
             "seed"_a = 0, "options"_a,
             nb::sig("def compare(model: str | os.PathLike[str] | Model, engine: str | os.PathLike[str] | None = None, "
                     "*, inputs: Mapping[str, numpy.typing.ArrayLike] = {}, seed: int = 0, "
                     "**options: typing_extensions.Unpack[_CompareOptions]) -> ComparisonReport"),
             doc.c_str());
}

}  // namespace opgraft::python
