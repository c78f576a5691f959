#include "vision/layouts/count_classes.hpp"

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

}  // namespace

std::int64_t count_labels(Export& original, const Tail& tail, std::int64_t of_heads) {
  // A list that lacks a name would shift the others, so the model's own count comes first.
  if (const Strings own = parse_names_literal(original.metadata("names")); !own.empty()) return std::ssize(own);
  if (!original.names().empty()) return std::ssize(original.names());
  if (const std::int64_t divisor = ranking_divisor(original); divisor > 0) return divisor;
  // Beside sigmoid scores, a softmax belongs to the boxes.
  if (!tail.softmax.empty() && !tail.has("Sigmoid") && !tail.heads.empty()) {
    const Dims dims = original.dims(tail.softmax);
    const std::int64_t axis = original.index().producer(tail.softmax)->get<std::int64_t>("axis").value_or(-1);
    if (!dims.empty() && (axis == -1 || axis == std::ssize(dims) - 1)) return dims.back();
  }
  if (of_heads > 0) return of_heads;
  original.refuse("nothing in it says how many classes there are; give --names");
}

std::int64_t classes_of_heads(const Tail& tail) {
  constexpr int usual_anchors = 3;
  for (const Coding* coding : Enrolled<Coding>::all()) {
    if (const auto found = propose_decoding(tail, *coding, coding->has_anchors ? usual_anchors : 1))
      return found->classes;
  }
  return 0;
}

}  // namespace opgraft::conversion
