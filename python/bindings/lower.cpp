// Lowering: Model.lower(), Model.judge() and their report.
#include "opgraft/lower.hpp"

#include "bindings.hpp"

namespace opgraft::python {

void bind_lowering(nb::module_& module, nb::class_<Model>& model) {
  using Word = Annotated<std::string, "typing.Literal['native', 'rewritten', 'grafted', 'refused']">;
  nb::class_<NodeVerdict> verdict(module, "NodeVerdict", "What lowering does with one node, and why.");
  verdict.def_ro("name", &NodeVerdict::name, "The node's name, or else that of its first output.")
      .def_ro("op_type", &NodeVerdict::op_type)
      .def_ro("domain", &NodeVerdict::domain)
      .def_ro("module", &NodeVerdict::module, "The PyTorch module that it came from; empty if the export does not say.")
      .def_prop_ro("verdict", [](const NodeVerdict& self) { return Word{to_string(self.verdict)}; })
      .def_ro("reason", &NodeVerdict::reason)
      .def_ro("next_step", &NodeVerdict::next_step, "What to do about a refusal.")
      .def_ro("was_run", &NodeVerdict::was_run,
              "Whether the reason was seen by running that release, rather than read from its parser.")
      .def("__repr__",
           [](nb::handle self) { return describe_members(self, {"name", "op_type", "verdict", "reason"}); });
  pickle_members(verdict, &NodeVerdict::name, &NodeVerdict::op_type, &NodeVerdict::domain, &NodeVerdict::module,
                 &NodeVerdict::verdict, &NodeVerdict::reason, &NodeVerdict::next_step, &NodeVerdict::was_run);

  nb::class_<LoweringReport> report(module, "LoweringReport", "What lowering does with a model, for one release.");
  report.def_ro("tensorrt", &LoweringReport::tensorrt, "The release, as MAJOR.MINOR.")
      .def_ro("nodes", &LoweringReport::nodes, "Those in subgraphs and in the calls of local functions included.")
      .def_ro("notes", &LoweringReport::notes, "What changed about the model as a whole, a sentence each.")
      .def("summary", &LoweringReport::summary, "A line for each kind of change. Empty if nothing changed.")
      .def("refusals", &LoweringReport::refusals,
           "Each refused node with its reason and the next step. Empty if there is none.");
  pickle_members(report, &LoweringReport::tensorrt, &LoweringReport::nodes, &LoweringReport::notes);

  const auto plugins = "plugins"_a = nb::tuple();
  const auto stock_plugins = "stock_plugins"_a = false;
  const auto fuse_attention = "fuse_attention"_a = true;
  model
      .def(
          "lower",
          [](Model& self, const std::string& tensorrt, bool fp16, const PluginPaths& libraries, bool stock, bool fuse) {
            return lower(self, {tensorrt, fp16, libraries, stock, fuse});
          },
          "tensorrt"_a, nb::kw_only(), "fp16"_a = false, plugins, stock_plugins, fuse_attention,
          "Rewrites the model for one release, such as \"10.3\". The Error of a refusal lists every refused node.")
      .def(
          "judge",
          [](const Model& self, const std::string& tensorrt, const PluginPaths& libraries, bool stock, bool fuse) {
            return judge(self, {tensorrt, false, libraries, stock, fuse});
          },
          "tensorrt"_a, nb::kw_only(), plugins, stock_plugins, fuse_attention,
          "What lower() would do with each node. A refused node is a verdict here, not an Error.");
}

}  // namespace opgraft::python
