#include "lower/examples.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <random>
#include <set>

#include "base/text.hpp"
#include "graph/names.hpp"
#include "opgraft/edits.hpp"

namespace opgraft::test {
namespace {

/// `linked` remembers the choices that have a letter.
std::string choose(std::string_view text, std::mt19937& random, std::map<char, std::size_t>& linked) {
  std::string chosen;
  bool is_choice = true;
  for (std::string_view piece : split(text, '`')) {
    is_choice = !is_choice;
    if (!is_choice) {
      chosen += piece;
      continue;
    }
    std::size_t pick = random();
    if (piece.size() > 1 && piece[1] == ':') {
      pick = linked.try_emplace(piece[0], pick).first->second;
      piece.remove_prefix(2);
    }
    const std::vector<std::string_view> options = split(piece, '|');
    chosen += options[pick % options.size()];
  }
  return chosen;
}

}  // namespace

Model parse_graph(std::int64_t opset, std::string_view graph) {
  Model model = parse_pattern(fmt::format(R"(<ir_version: {}, opset_import: ["" : {}]> example {})",
                                          Model::create("", opset).ir_version, opset, graph));
  for (const Node& node : model.graph.nodes) graph::import_domain(model.opsets, node.domain);
  infer_shapes(model);
  return model;
}

Tensors seeded_inputs(const Model& model, unsigned seed) {
  std::mt19937 random(seed);
  std::map<std::string, std::int64_t> sizes;
  Tensors inputs;
  for (const ValueInfo& input : model.graph.required_inputs()) {
    Dims dims;
    for (const Dimension& axis : *input.shape) {
      dims.push_back(axis.is_fixed() ? axis.size : sizes.try_emplace(axis.name, 5 + random() % 5).first->second);
    }
    std::vector<double> values(element_count(dims));
    for (double& value : values) {
      const auto bits = static_cast<double>(random() % 65536);
      if (graph::is_floating(input.type)) {
        value = (bits + 0.37) / 16384 - 2;
      } else if (size_of(input.type) > 1) {
        value = static_cast<int>(bits) % 9 - 4;
      } else {
        value = static_cast<int>(bits) % (input.type == DataType::boolean ? 2 : 256) -
                (input.type == DataType::int8 ? 128 : 0);
      }
    }
    inputs[input.name] = Tensor(dims, std::move(values)).cast(input.type);
  }
  return inputs;
}

std::vector<ExampleCase> cases_of(const lowering::Example& example, unsigned count) {
  std::vector<ExampleCase> cases;
  std::set<std::string> seen;
  std::mt19937 random(1);
  for (unsigned attempt = 0; attempt < 8 * count && cases.size() < count; ++attempt) {
    std::map<char, std::size_t> linked;
    const std::string text = choose(example.graph, random, linked);
    if (!seen.insert(text).second) continue;
    const Model model = parse_graph(example.opset, text);
    cases.push_back(
        {text, model, example.reference.empty() ? model : parse_graph(17, choose(example.reference, random, linked))});
  }
  return cases;
}

}  // namespace opgraft::test
