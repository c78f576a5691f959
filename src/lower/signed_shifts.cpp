//   x << n = signed(unsigned(x) << n)
//   x >> n = Where(x < 0, signed(s | ~(ones >> n)), signed(s)), where s = unsigned(x) >> n
#include "lower/signed_shifts.hpp"

#include <algorithm>

#include "graph/names.hpp"

namespace opgraft::lowering {
namespace {

class SignedShifts {
 public:
  explicit SignedShifts(const Graph& graph) : index_(graph) {}

  /// The unsigned shift that `last` completes to a signed one.
  const Node* completed_by(const Node& last) const {
    if (last.is("Cast")) return shift_under(&last, "LEFT");
    const Node* shift = last.is("Where") ? shift_under(producer(last.input(2), "Cast"), "RIGHT") : nullptr;
    const Node* is_negative = producer(last.input(0), "Less");
    const Node* cast = producer(last.input(1), "Cast");
    const Node* filled = cast != nullptr ? producer(cast->input(0), "BitwiseOr") : nullptr;
    if (shift == nullptr || is_negative == nullptr || filled == nullptr) return nullptr;
    const bool tests_sign = is_negative->input(0) == operand(*shift) && is_all(is_negative->input(1), 0);
    const bool fills_sign = filled->input(0) == shift->outputs[0] && is_top_bits(filled->input(1), shift->input(1));
    return tests_sign && fills_sign ? shift : nullptr;
  }

  const std::string& operand(const Node& shift) const { return producer(shift.input(0), "Cast")->input(0); }
  DataType type_of(const std::string& name) const { return index_.info(name).type; }

  /// The tensor that was cast to give a shift's count, or else that count.
  const std::string& count(const Node& shift) const {
    const Node* cast = producer(shift.input(1), "Cast");
    return cast != nullptr ? cast->input(0) : shift.input(1);
  }

 private:
  const Node* producer(const std::string& name, std::string_view op_type) const {
    const Node* node = index_.producer(name);
    return node != nullptr && node->is(op_type) ? node : nullptr;
  }

  const Node* shift_under(const Node* cast, std::string_view direction) const {
    const Node* shift = cast != nullptr ? producer(cast->input(0), "BitShift") : nullptr;
    const Node* source = shift != nullptr ? producer(shift->input(0), "Cast") : nullptr;
    if (source == nullptr || shift->get<std::string>("direction") != direction) return nullptr;
    const auto target = [](const Node* node) {
      return static_cast<DataType>(node->get<std::int64_t>("to").value_or(0));
    };
    const DataType type = type_of(source->input(0));
    const DataType twin = type == DataType::int32 ? DataType::uint32 : DataType::uint64;
    const bool is_wide = type == DataType::int32 || type == DataType::int64;
    return is_wide && target(source) == twin && target(cast) == type ? shift : nullptr;
  }

  /// A constant's elements, as the signed numbers of the same bits.
  Ints bits_of(const std::string& name) const {
    const Constant* constant = index_.constant(name);
    if (constant == nullptr) return {};
    const DataType type = size_of(constant->type()) == 4 ? DataType::int32 : DataType::int64;
    if (size_of(constant->type()) != size_of(type)) return {};
    return Tensor::copy_of(type, constant->dims(), constant->tensor().bytes()).to_vector<std::int64_t>();
  }

  bool is_all(const std::string& name, std::int64_t value) const { return bits_of(name) == Ints{value}; }

  bool is_top_bits(const std::string& mask, const std::string& count) const {
    if (const Node* inverse = producer(mask, "BitwiseNot")) {
      const Node* shift = producer(inverse->input(0), "BitShift");
      return shift != nullptr && shift->get<std::string>("direction") == "RIGHT" && shift->input(1) == count &&
             is_all(shift->input(0), -1);
    }
    const auto width = static_cast<std::int64_t>(8 * size_of(type_of(mask)));
    Ints expected = bits_of(count);
    for (std::int64_t& n : expected) n = n <= 0 ? 0 : n >= width ? -1 : std::int64_t{-1} << (width - n);
    return !expected.empty() && expected == bits_of(mask);
  }

  GraphIndex index_;
};

}  // namespace

std::unordered_set<std::string> restore_signed_shifts(Model& model) {
  std::unordered_set<std::string> replaced;
  std::optional<graph::NamePool> names;
  graph::for_each_graph(model.graph, [&](Graph& graph) {
    if (std::ranges::none_of(graph.nodes, [](const Node& node) { return node.is("BitShift"); })) return;
    if (!names) names = graph::NamePool::of_values(model.graph);
    const SignedShifts shifts(graph);
    std::deque<Node> nodes;
    for (const Node& node : graph.nodes) {
      const Node* shift = shifts.completed_by(node);
      if (shift == nullptr) {
        nodes.push_back(node);
        continue;
      }
      const std::string& x = shifts.operand(*shift);
      const std::string count = names->take(shift->outputs[0] + "_count");
      nodes.push_back(Node("CastLike", {shifts.count(*shift), x}, {count}));
      Node& whole = nodes.emplace_back(Node("BitShift", {x, count}, node.outputs, shift->attributes));
      whole.name = names->take(shift->outputs[0] + "_signed");
      replaced.insert({count, whole.name});
    }
    graph.nodes = std::move(nodes);
  });
  if (!replaced.empty()) clean_up(model);
  return replaced;
}

}  // namespace opgraft::lowering
