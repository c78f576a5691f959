// Times each graph edit on models of 10,000 to 100,000 nodes, and prints a Markdown table.
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <ctime>
#include <functional>
#include <limits>
#include <stdexcept>

#include "opgraft/edits.hpp"

namespace {

using namespace opgraft;

constexpr std::array node_counts{10'000, 30'000, 100'000};
constexpr int block_nodes = 8;
constexpr int repeats = 2;

/// A chain of blocks, each with something for every edit to do.
Model make_model(int nodes) {
  Model model = Model::create("chain");
  GraphBuilder graph(model);
  std::string x = graph.input("x", DataType::float32, {1, 4, 4});
  const std::string shape = graph.constant(Constant::list(Ints{1, -1, 4}));
  for (int block = 0; block < nodes / block_nodes; ++block) {
    const std::string product = graph.add("MatMul", {x, graph.constant(Tensor(DataType::float32, {4, 4}))});
    const std::string sum = graph.add("Add", {graph.add("Add", {product, x}), graph.constant(Constant::scalar(1.F))});
    const std::string active = graph.add("MYSELU", {graph.add("Tanh", {graph.add("Reshape", {sum, shape})})});
    x = graph.add("Relu", {graph.add("Neg", {active})});
  }
  graph.output(x, "y");
  tidy(model);
  return model;
}

/// The least processor time of a few runs, from the bytes of the model to those of the result.
double seconds(const std::string& bytes, const std::function<EditReport(Model&)>& edit) {
  double best = std::numeric_limits<double>::max();
  for (int i = 0; i < repeats; ++i) {
    const std::clock_t start = std::clock();
    Model model = Model::from_bytes(bytes);
    if (edit(model).changes.empty() || model.to_bytes() == bytes) throw std::logic_error("the edit changed nothing");
    best = std::min(best, static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC);
  }
  return best;
}

}  // namespace

int main() {
  const CollapseOptions sums{.target = {"Test_Add_TRT"},
                             .pattern = parse_pattern("p (a, b, alpha) => (y) { s = Add(a, b) y = Add(s, alpha) }"),
                             .lift = {{"alpha", "alpha"}}};
  const std::vector<std::pair<std::string, std::function<EditReport(Model&)>>> edits{
      {"rename", [](Model& model) { return rename_tensors(model, {{"x", "input"}}); }},
      {"extract", [](Model& model) { return extract(model, {.inputs = {"Relu"}}); }},
      {"append", [](Model& model) { return append(model, {{"Softmax"}}); }},
      {"retarget", [](Model& model) { return retarget(model, {"Tanh", {"MYSELU"}}); }},
      {"collapse", [&](Model& model) { return collapse(model, sums); }},
      {"set-batch", [](Model& model) { return set_batch(model, {}); }},
      {"fp16", [](Model& model) { return to_fp16(model); }},
      {"migrate", [](Model& model) { return migrate(model); }},
  };
  std::vector<std::string> models;
  fmt::print("| Edit |");
  for (const int nodes : node_counts) {
    models.push_back(make_model(nodes).to_bytes());
    fmt::print(" {},000 nodes |", nodes / 1000);
  }
  fmt::print(" Growth |\n|---|---|---|---|---|\n");
  for (const auto& [name, edit] : edits) {
    std::vector<double> times;
    fmt::print("| `{}` |", name);
    for (const std::string& model : models) fmt::print(" {:.2f} s |", times.emplace_back(seconds(model, edit)));
    fmt::print(" {:.1f}× |\n", times.back() / times.front());
  }
}
