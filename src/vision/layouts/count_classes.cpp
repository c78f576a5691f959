#include "vision/layouts/count_classes.hpp"

#include <algorithm>

#include "graph/names.hpp"
#include "vision/convert/names.hpp"

namespace opgraft::conversion {
namespace {

/// A model that ranks pairs of a box and a class divides each winner's position by the number of classes.
std::int64_t ranking_divisor(const Export& original) {
  const GraphIndex& index = original.index();
  std::int64_t divisor = 0;
  for (const Node& node : original.model().graph.nodes) {
    if (!is_one_of(node, {"Mod", "Div"})) continue;
    const Node* source = producer_behind(index, node.input(0), {"Cast", "Unsqueeze", "Reshape"});
    const Constant* constant = index.constant(node.input(1));
    if (source != nullptr && source->is("TopK") && constant != nullptr && constant->size() == 1) {
      divisor = constant->ints().front();
    }
  }
  return divisor;
}

/// TensorFlow adds 1 to its class numbers.
std::int64_t first_label(const GraphIndex& index, const std::string& labels) {
  const Node* add =
      producer_behind(index, labels, {"Identity", "Cast", "Reshape", "Squeeze", "Unsqueeze", "Transpose"});
  const Constant* offset = add != nullptr && add->is("Add") ? index.constant(add->input(1)) : nullptr;
  return offset != nullptr && offset->size() == 1 && offset->floats().front() == 1 ? 1 : 0;
}

/// By one NMS for all classes, or one for each.
std::int64_t classes_suppressed(const Export& original) {
  std::int64_t count = 0;
  graph::for_each_graph(original.model().graph, [&](const Graph& each) {
    for (const Node& node : each.nodes) {
      if (!node.is("NonMaxSuppression")) continue;
      const Dims dims = original.index().info(node.input(1)).dims();
      count += dims.size() == 3 ? std::max<std::int64_t>(dims[1], 1) : 1;
    }
  });
  return count;
}

}  // namespace

std::int64_t count_labels(Export& original, const Tail& tail, const std::string& labels, std::int64_t of_heads) {
  // A list that lacks a name would shift the others, so the model's own count comes first.
  if (const Strings own = parse_names_literal(original.metadata("names")); !own.empty()) return std::ssize(own);
  const std::int64_t named = std::ssize(original.names());
  const std::int64_t first = first_label(original.index(), labels);
  const std::int64_t suppressed = classes_suppressed(original);
  // The heads may have a channel for the background, which the NMS does not get.
  if (first > 0 && suppressed > 0 && (of_heads == suppressed || of_heads == suppressed + 1)) {
    if (named > 0 && named <= suppressed) {
      original.refuse(fmt::format("its {} classes are numbered from 1, so --names needs a line for 0 too", suppressed));
    }
    return std::max(named, suppressed + 1);
  }
  // Beside an NMS, or in a layout that we do not know, a ranking may be of something else.
  const std::int64_t divisor = ranking_divisor(original);
  if (divisor > 0 && (named == 0 || (suppressed == 0 && original.options().layout.empty()))) return divisor;
  if (named > 0) return named;
  // Beside sigmoid scores, a softmax belongs to the boxes.
  if (!tail.softmax.empty() && !tail.has("Sigmoid") && !tail.heads.empty()) {
    const Dims dims = original.dims(tail.softmax);
    const std::int64_t axis = original.index().producer(tail.softmax)->get<std::int64_t>("axis").value_or(-1);
    if (!dims.empty() && (axis == -1 || axis == std::ssize(dims) - 1)) return dims.back();
  }
  if (of_heads > 0) return of_heads + first;
  original.refuse("nothing in it says how many classes there are; give --names with a name for every number from 0");
}

std::int64_t classes_of_heads(const Tail& tail) {
  constexpr int usual_anchors = 3;
  for (const Coding* coding : Enrolled<Coding>::all()) {
    const auto found = propose_decoding(tail, *coding, coding->has_anchors ? usual_anchors : 1);
    if (!found) continue;
    // Without a softmax, what looks like bins is an SSD's anchors.
    const bool are_anchors = !tail.has("Softmax") && found->bins > 1 && found->classes % found->bins == 0;
    return are_anchors ? found->classes / found->bins : found->classes;
  }
  return 0;
}

}  // namespace opgraft::conversion
