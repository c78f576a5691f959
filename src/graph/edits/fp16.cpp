// A node that goes to half precision reads and writes float16 twins of its tensors, and each original is made again
// from its twin by a cast. Whatever stays in float32 needs no change, and cleaning up removes the casts that nothing
// reads. Twins then take over the names of originals that are gone.
#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <unordered_map>

#include "base/fail.hpp"
#include "graph/edits/edit.hpp"
#include "graph/edits/masks.hpp"
#include "graph/edits/precision.hpp"
#include "graph/inference.hpp"
#include "graph/names.hpp"
#include "graph/onnx/schemas.hpp"
#include "graph/origin.hpp"
#include "graph/storage.hpp"

namespace opgraft {
namespace {

using graph::Fact;

/// Which of a node's tensors become float16.
struct HalfForm {
  std::vector<bool> inputs;
  std::vector<bool> outputs;
};

Node cast_node(const std::string& from, const std::string& to, DataType type) {
  return {"Cast", {from}, {to}, {{"to", static_cast<std::int64_t>(type)}}};
}

class Conversion {
 public:
  /// `source` is tidy. The result goes to `target`, a copy of it.
  Conversion(const Model& source, Model& target, const PluginPaths& plugins)
      : source_(&source.graph),
        index_(source.graph),
        rules_(source, plugins),
        inference_(Graph(), rules_),
        target_(&target),
        builder_(target) {
    target.graph.nodes.clear();
  }

  void convert_inputs() {
    for (ValueInfo& input : target_->graph.inputs) {
      if (input.type != DataType::float32 || index_.constant(input.name) != nullptr) continue;
      const std::string twin = new_twin(input.name);
      builder_.add(cast_node(twin, input.name, DataType::float32));
      boundary_.insert(input.name);
      input.name = twin;
      input.type = DataType::float16;
    }
  }

  void convert_nodes(const Strings& keep, const graph::NodeNames& given, EditReport& report) {
    const auto full = graph::needs_full_precision(*source_, index_, given, rules_.plugins);
    std::set<std::string> unmatched(keep.begin(), keep.end());
    std::size_t converted = 0;
    std::size_t kept = 0;
    for (const Node& node : source_->nodes) {
      const bool is_listed = std::ranges::count(keep, node.op_type) + std::ranges::count(keep, node.name) != 0;
      unmatched.erase(node.op_type);
      unmatched.erase(node.name);
      const bool is_constant = node.outputs.size() == 1 && index_.constant(node.outputs[0]) != nullptr;
      const bool stays = is_listed || is_constant || full.contains(&node) || graph::is_quantized(node, index_) ||
                         casts_better_after(node);
      const auto form = stays ? std::nullopt : half_form(node);
      if (form) {
        convert(node, *form);
        ++converted;
      } else {
        target_->graph.nodes.push_back(node);
        if (!is_constant && std::ranges::any_of(node.inputs, [&](const auto& name) { return is_float32(name); }))
          ++kept;
      }
    }
    for (const std::string& name : unmatched) {
      // One list of types may serve many models. Anything else is a slip, which would halve what it was to protect.
      if (!graph::is_standard_operator(name)) fail("no node has the type or name '{}', so it cannot be kept", name);
      report.warnings.push_back("the model has no " + name + " node to keep");
    }
    if (converted == 0) return;
    report.changes.push_back(fmt::format("converted {} to float16", graph::count_of(converted, "node")));
    if (kept != 0) report.changes.back() += fmt::format(" and left {} in float32", kept);
  }

  void convert_outputs() {
    for (ValueInfo& output : target_->graph.outputs) {
      if (!born_half_.contains(output.name)) continue;
      boundary_.insert(output.name);
      output.name = twins_.at(output.name);
      output.type = DataType::float16;
    }
  }

  std::size_t converted_boundary() const { return boundary_.size(); }

  void restore_names() {
    clean_up(*target_);
    const auto alive = graph::NamePool::of_values(target_->graph);
    Renames renames;
    for (const auto& [original, twin] : twins_) {
      if (!alive.contains(twin) || (alive.contains(original) && !boundary_.contains(original))) continue;
      renames[twin] = original;
      if (alive.contains(original)) renames[original] = builder_.unique_name(original + "_fp32");
    }
    graph::rename_values(target_->graph, renames);
  }

 private:
  bool is_float32(const std::string& name) const { return index_.info(name).type == DataType::float32; }

  /// ONNX Runtime 1.32 crashes on a cast to float16 before the Transpose of a MatMul's operand.
  bool casts_better_after(const Node& node) const {
    return node.is("Transpose") && !born_half_.contains(node.input(0)) && index_.constant(node.input(0)) == nullptr &&
           std::ranges::any_of(index_.consumers(node.outputs.at(0)),
                               [](const Node* next) { return next->is("MatMul"); });
  }

  bool is_always_float32(const Node& node, std::size_t input) const {
    const auto op = rules_.schemas.has_standard(node) ? std::nullopt : rules_.plugins.find(node);
    return op && input < op->inputs().size() &&
           std::ranges::all_of(
               op->signatures(),
               [&](const auto& signature) { return signature.inputs[input].type == OPGRAFT_TYPE_FLOAT32; });
  }

  /// Asks the operator's own rule what it would give for float16. Subgraphs and functions hold float32 of their own.
  std::optional<HalfForm> half_form(const Node& node) const {
    if (graph::has_body(node) || rules_.schemas.has_function(node)) return {};
    const bool is_standard = rules_.schemas.has_standard(node);
    HalfForm form;
    std::vector<Fact> facts;
    for (std::size_t i = 0; i < node.inputs.size(); ++i) {
      Fact& fact = facts.emplace_back(Fact{index_.info(node.inputs[i])});
      if (!node.inputs[i].empty() && fact.info.type == DataType::undefined) return {};
      const bool is_position = graph::is_position_input(node, i, rules_.plugins);
      // In the empty namespace TensorRT may find NVIDIA's plugin, which has one type for positions and data.
      if (is_position && node.get<std::string>("plugin_namespace") == "") return {};
      const bool is_geometry = is_position || (i > 0 && (node.is("Resize") || node.is("Upsample")));
      form.inputs.push_back(is_float32(node.inputs[i]) && !is_geometry && !is_always_float32(node, i) &&
                            (!is_standard || rules_.schemas.takes_half(node, i)));
      if (form.inputs.back()) fact.info.type = DataType::float16;
    }
    if (std::ranges::count(form.inputs, true) == 0) return {};
    const std::vector<ValueInfo> outputs = try_infer(node, facts);
    if (outputs.size() != node.outputs.size()) return {};
    for (std::size_t i = 0; i < outputs.size(); ++i) {
      form.outputs.push_back(is_float32(node.outputs[i]) && outputs[i].type == DataType::float16);
      const bool is_same =
          outputs[i].type != DataType::undefined && outputs[i].type == index_.info(node.outputs[i]).type;
      if (!node.outputs[i].empty() && !form.outputs.back() && !is_same) return {};
    }
    return form;
  }

  std::vector<ValueInfo> try_infer(const Node& node, const std::vector<Fact>& facts) const {
    std::vector<const Fact*> inputs;
    for (std::size_t i = 0; i < facts.size(); ++i) inputs.push_back(node.inputs[i].empty() ? nullptr : &facts[i]);
    try {
      return inference_.infer(node, inputs);
    } catch (const std::runtime_error&) {
      return {};
    }
  }

  void convert(const Node& original, const HalfForm& form) {
    Node node = original;
    for (std::size_t i = 0; i < node.inputs.size(); ++i) {
      if (form.inputs[i]) node.inputs[i] = half_of(original.inputs[i]);
    }
    std::vector<Node> casts;
    for (std::size_t i = 0; i < node.outputs.size(); ++i) {
      if (!form.outputs[i]) continue;
      node.outputs[i] = new_twin(original.outputs[i]);
      born_half_.insert(original.outputs[i]);
      casts.push_back(cast_node(node.outputs[i], original.outputs[i], DataType::float32));
      // Not every shape can be inferred again.
      ValueInfo& twin =
          target_->graph.values.emplace_back(graph::without_invented_extents(index_.info(original.outputs[i])));
      twin.name = node.outputs[i];
      twin.type = DataType::float16;
    }
    target_->graph.nodes.push_back(std::move(node));
    for (Node& cast : casts) builder_.add(std::move(cast));
  }

  std::string half_of(const std::string& name) {
    if (const auto twin = twins_.find(name); twin != twins_.end()) return twin->second;
    const Node* producer = index_.producer(name);
    if (producer != nullptr && producer->is("Cast") && index_.info(producer->input(0)).type == DataType::float16) {
      return producer->input(0);
    }
    std::string twin = new_twin(name);
    if (const Constant* constant = index_.constant(name)) {
      const Tensor half = constant->tensor().cast(DataType::float16);
      target_->graph.initializers.push_back({twin, graph::with_elements(*constant, half)});
      graph::page_out(*constant);
    } else {
      builder_.add(cast_node(name, twin, DataType::float16));
    }
    return twin;
  }

  std::string new_twin(const std::string& name) { return twins_[name] = builder_.unique_name(name + "_fp16"); }

  const Graph* source_;
  GraphIndex index_;
  graph::Rules rules_;
  graph::Inference inference_;
  Model* target_;
  GraphBuilder builder_;
  std::unordered_map<std::string, std::string> twins_;
  /// Tensors that a converted node writes, and inputs and outputs that became float16.
  std::unordered_set<std::string> born_half_;
  std::unordered_set<std::string> boundary_;
};

}  // namespace

EditReport graph::convert_to_fp16(Model& model, const Fp16Options& options, const NodeNames& given,
                                  const PluginPaths& plugins) {
  EditReport report;
  soften_masks(model);
  const Model source = model;
  Conversion conversion(source, model, plugins);
  if (options.convert_io) conversion.convert_inputs();
  conversion.convert_nodes(options.keep, given, report);
  if (options.convert_io) conversion.convert_outputs();
  if (const std::size_t count = conversion.converted_boundary(); count != 0) {
    report.changes.push_back(fmt::format("made {} of the inputs and outputs float16", count));
  }
  conversion.restore_names();
  return report;
}

EditReport to_fp16(Model& model, const Fp16Options& options, const PluginPaths& plugins) {
  return graph::apply_edit(model, plugins, [&](Model& edited, EditReport& report) {
    tidy(edited, plugins);
    report = graph::convert_to_fp16(edited, options, {}, plugins);
  });
}

}  // namespace opgraft
