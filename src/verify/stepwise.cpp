#include "verify/stepwise.hpp"

#include <algorithm>
#include <span>

#include "graph/facts.hpp"
#include "graph/names.hpp"
#include "opgraft/error.hpp"
#include "verify/claims.hpp"
#include "verify/detections.hpp"
#include "verify/shaken.hpp"
#include "verify/ties.hpp"

namespace opgraft::verify {
namespace {

/// The model cut at each judged tensor: its readers get the engine's value, and its writer gives an output.
class Steps {
 public:
  Steps(const Anatomy& anatomy, std::span<const std::string> judged, Tensors inputs, const Tensors& shown,
        const PluginPaths& plugins)
      : anatomy_(&anatomy), judged_(judged), shown_(&shown), feeds_(std::move(inputs)), model_(anatomy.model()) {
    cut();
    expected_ = open_reference(model_, plugins)(feeds_);
  }

  std::optional<Fault> first_fault(const Terms& terms, const PluginPaths& plugins) const {
    const NameSet stepped = behind_steps();
    std::vector<std::unique_ptr<Claim>> claims;
    NameSet reads;
    for (const std::string& tensor : judged_) {
      std::unique_ptr<Claim> claim = claim_for(tensor, stepped.contains(tensor), terms);
      claim->tensor = tensor;
      claim->misfit = claim->measure();
      if (claim->misfit.fits()) continue;
      reads.insert(claim->reads.begin(), claim->reads.end());
      claims.push_back(std::move(claim));
    }
    if (claims.empty()) return std::nullopt;
    ShakenModel shaken(Anatomy(model_, plugins), {reads.begin(), reads.end()}, terms.precision, plugins);
    settle(claims, [&] { return shaken.run(feeds_, 1); });
    if (claims.empty()) return std::nullopt;
    return Fault{claims.front()->tensor, claims.front()->misfit};
  }

 private:
  const GraphIndex& index() const { return anatomy_->index(); }

  Tie tie_at(const Node* node) const { return node != nullptr ? anatomy_->tie_of(*node) : Tie::none; }

  Strings operands_of(const Node* node) const {
    if (tie_at(node) == Tie::choice) return {node->input(0)};
    if (tie_at(node) != Tie::collision) return {};
    return {node->inputs.begin(), node->inputs.begin() + (node->is("MaxUnpool") ? 2 : 3)};
  }

  void cut() {
    Graph& graph = model_.graph;
    GraphBuilder builder(model_);
    graph.values.insert(graph.values.end(), graph.outputs.begin(), graph.outputs.end());
    graph.outputs.clear();
    const auto copy_out = [&](const std::string& tensor) {
      const std::string copy = builder.add("Identity", {tensor});
      return graph.outputs.emplace_back(copy, index().info(tensor).type).name;
    };
    if (model_.opset() == 0) model_.set_opset("", 13);
    for (const std::string& tensor : judged_) {
      const Node* node = index().producer(tensor);
      if (node == nullptr || !anatomy_->varies(tensor)) {
        results_[tensor] = copy_out(tensor);
        continue;
      }
      const DataType type = index().info(tensor).type;
      results_[tensor] = cuts_[tensor] = graph.outputs.emplace_back(builder.unique_name(tensor), type).name;
      graph.inputs.push_back(graph::info_of(tensor, type, shown_->at(tensor).dims()));
      feeds_[tensor] = shown_->at(tensor).cast(type);
      for (const std::string& operand : operands_of(node)) {
        if (!operands_.contains(operand)) operands_[operand] = copy_out(operand);
      }
    }
    for (Node& node : graph.nodes) {
      for (std::string& output : node.outputs) {
        if (const auto renamed = cuts_.find(output); renamed != cuts_.end()) output = renamed->second;
      }
    }
    std::erase_if(graph.values, [&](const ValueInfo& value) { return cuts_.contains(value.name); });
    for (ValueInfo& value : graph.values) value.shape.reset();  // The engine's shapes may be others.
    clean_up(model_);
  }

  /// The tensors with a discontinuous node between them and the engine's values.
  NameSet behind_steps() const {
    NameSet stepped;
    for (const Node& node : anatomy_->model().graph.nodes) {
      const auto hides_step = [&](std::string_view input) {
        if (cuts_.contains(input)) return false;
        return stepped.contains(std::string(input)) || tie_at(index().producer(input)) != Tie::none;
      };
      if (tie_at(&node) == Tie::step || std::ranges::any_of(graph::reads_of(node), hides_step)) {
        stepped.insert(node.outputs.begin(), node.outputs.end());
      }
    }
    return stepped;
  }

  std::unique_ptr<Claim> detections_of(const Node& node, const Terms& terms) const {
    Strings reads;
    std::vector<Tensor> expected;
    std::vector<Tensor> actual;
    for (const std::string& output : node.outputs) {
      if (!results_.contains(output)) continue;
      expected.push_back(expected_.at(reads.emplace_back(results_.at(output))));
      actual.push_back(shown_->at(output));
    }
    auto claim = std::make_unique<DetectionsClaim>(std::move(expected), std::move(actual), terms.precision);
    claim->reads = std::move(reads);
    return claim;
  }

  std::unique_ptr<Claim> claim_for(const std::string& tensor, bool is_stepped, const Terms& terms) const {
    const Node* node = index().producer(tensor);
    if (tie_at(node) == Tie::detections) return detections_of(*node, terms);
    const Tensor& expected = expected_.at(results_.at(tensor));
    Tensor actual = shown_->at(tensor);
    Leeway leeway = is_stepped ? Leeway::jumps : Leeway::smooth;
    if (const Strings names = operands_of(node); !names.empty()) {
      std::vector<Tensor> operands;
      for (const std::string& name : names) operands.push_back(expected_.at(operands_.at(name)));
      const auto output = static_cast<std::size_t>(std::ranges::find(node->outputs, tensor) - node->outputs.begin());
      actual = forgive_ties(*node, output, operands, expected, actual, terms.precision);
      // The ties are settled, unless the engine kept the operand to itself.
      if (tie_at(node) == Tie::choice && feeds_.contains(names.front())) leeway = Leeway::small;
    }
    auto claim = std::make_unique<ValueClaim>(Envelope(expected, terms), std::move(actual), leeway);
    claim->reads = {results_.at(tensor)};
    return claim;
  }

  const Anatomy* anatomy_;
  std::span<const std::string> judged_;
  const Tensors* shown_;
  Tensors feeds_;
  Model model_;
  /// From the model's names to the cut model's outputs: for the judged tensors, those of them that were cut, and
  /// what their nodes read.
  Renames results_;
  Renames cuts_;
  Renames operands_;
  Tensors expected_;
};

Strings in_order_of_computing(const Anatomy& anatomy, const Tensors& shown) {
  Strings order;
  for (const auto& [name, value] : shown) {
    if (anatomy.index().defines(name) && anatomy.index().producer(name) == nullptr) order.push_back(name);
  }
  for (const Node& node : anatomy.model().graph.nodes) {
    for (const std::string& output : node.outputs) {
      if (shown.contains(output) && !anatomy.is_random(output)) order.push_back(output);
    }
  }
  return order;
}

}  // namespace

std::optional<Fault> first_fault(const Anatomy& anatomy, const Tensors& inputs, const Tensors& shown,
                                 const Terms& terms, const PluginPaths& plugins) {
  const Strings judged = in_order_of_computing(anatomy, shown);
  const auto among_first = [&](std::size_t count) {
    return Steps(anatomy, std::span(judged).first(count), inputs, shown, plugins).first_fault(terms, plugins);
  };
  try {
    return among_first(judged.size());
  } catch (const Error&) {
    // A wrong shape or index stops the reference at a later node, so look among the tensors before that.
    std::size_t right = 0;
    for (std::size_t stopped = judged.size(); stopped - right > 1;) {
      const std::size_t middle = (right + stopped) / 2;
      try {
        if (auto fault = among_first(middle)) return fault;
        right = middle;
      } catch (const Error&) {
        stopped = middle;
      }
    }
    throw;
  }
}

}  // namespace opgraft::verify
