// Lowering: Model.lower(), Model.judge() and their report.
#include "opgraft/lower.hpp"

#include "bindings.hpp"

namespace opgraft::python {

void bind_lowering(nb::module_& module, nb::class_<Model>& model) {
  nb::class_<NodeVerdict>(module, "NodeVerdict")
      .def_ro("name", &NodeVerdict::name)
      .def_ro("op_type", &NodeVerdict::op_type)
      .def_ro("domain", &NodeVerdict::domain)
      .def_ro("module", &NodeVerdict::module)
      .def_prop_ro("verdict", [](const NodeVerdict& self) { return to_string(self.verdict); })
      .def_ro("reason", &NodeVerdict::reason)
      .def_ro("next_step", &NodeVerdict::next_step)
      .def_ro("was_run", &NodeVerdict::was_run)
      .def("__repr__",
           [](nb::handle self) { return describe_members(self, {"name", "op_type", "verdict", "reason"}); });

  nb::class_<LoweringReport>(module, "LoweringReport")
      .def_ro("tensorrt", &LoweringReport::tensorrt)
      .def_ro("nodes", &LoweringReport::nodes)
      .def_ro("notes", &LoweringReport::notes)
      .def("summary", &LoweringReport::summary)
      .def("refusals", &LoweringReport::refusals);

  const auto plugins = "plugins"_a = nb::tuple();
  const auto stock_plugins = "stock_plugins"_a = false;
  model
      .def(
          "lower",
          [](Model& self, const std::string& tensorrt, bool fp16, const PluginPaths& libraries, bool stock) {
            return lower(self, {tensorrt, fp16, libraries, stock});
          },
          "tensorrt"_a, nb::kw_only(), "fp16"_a = false, plugins, stock_plugins)
      .def(
          "judge",
          [](const Model& self, const std::string& tensorrt, const PluginPaths& libraries, bool stock) {
            return judge(self, {tensorrt, false, libraries, stock});
          },
          "tensorrt"_a, nb::kw_only(), plugins, stock_plugins);
}

}  // namespace opgraft::python
