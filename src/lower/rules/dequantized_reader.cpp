// TensorRT 8 keeps a quantised pair in int8 up to the node that reads it, and only some nodes take that. For any other
// the pair is written again in uint8, which the quantize rule computes in float.
#include <algorithm>
#include <array>
#include <map>

#include "lower/driver.hpp"
#include "lower/rule.hpp"

namespace opgraft::lowering::dequantized_reader_rule {
namespace {

constexpr int most_movers = 16;
/// TensorRT carries a pair through these.
constexpr std::array movers{"Cast",  "Concat",  "Flatten",   "Identity", "Reshape",
                            "Slice", "Squeeze", "Transpose", "Unsqueeze"};

bool takes_int8(const Site& at) {
  if (at.driver().is_in_body()) return false;
  if (at.is("Cast")) return at.output().is_floating();
  if (at.is("Resize")) return at.node().get<std::string>("mode").value_or("nearest") == "nearest";
  return std::ranges::count(movers, at.node().op_type) != 0 ||
         at.is_one_of({"Conv", "ConvTranspose", "Einsum", "Gemm", "MatMul", "QuantizeLinear", "Shape", "Size"}) ||
         at.is_one_of({"Add", "Clip", "Max", "Mul", "Pow", "PRelu", "Relu", "Sigmoid", "Softmax", "Sub", "Tanh"}) ||
         at.is_one_of({"AveragePool", "GlobalAveragePool", "MaxPool", "Pad", "ReduceMean", "ReduceSum", "Split"});
}

/// The pairs whose results reach a node, and the nodes that move them there.
class Paths {
 public:
  explicit Paths(const Site& at) : driver_(&at.driver()) {
    for (const Value input : at.inputs()) follow(input, 0);
  }

  /// Each comes after those that it reads.
  const std::vector<Node>& nodes() const { return nodes_; }

 private:
  bool follow(Value value, int depth) {
    if (!value || depth > most_movers) return false;
    const auto [entry, is_new] = leads_to_pair_.try_emplace(value.name(), false);
    if (is_new) entry->second = follow_pair(value) || follow_mover(value, depth);
    return entry->second;
  }

  bool follow_pair(Value value) {
    const Node* second = driver_->producer(value, "DequantizeLinear");
    const Node* first =
        second != nullptr ? driver_->producer(driver_->value(second->input(0)), "QuantizeLinear") : nullptr;
    if (first != nullptr) nodes_.insert(nodes_.end(), {*first, *second});
    return first != nullptr;
  }

  bool follow_mover(Value value, int depth) {
    for (const char* op_type : movers) {
      const Node* mover = driver_->producer(value, op_type);
      if (mover == nullptr) continue;
      bool found = false;
      for (const std::string& input : mover->inputs) found |= follow(driver_->value(input), depth + 1);
      if (found) nodes_.push_back(*mover);
      return found;
    }
    return false;
  }

  Driver* driver_;
  std::map<std::string, bool> leads_to_pair_;
  std::vector<Node> nodes_;
};

void make_unsigned(const Site& at, Node& node) {
  constexpr float middle = 128;
  const Dims dims = at.driver().value(node.input(1)).dims();
  node.inputs.resize(3);
  node.inputs[2] = at.constant(Tensor(dims, Floats(element_count(dims), middle)).cast(DataType::uint8)).name();
}

Finding check(const Site& at) { return at.gap("dequantized_reader", !takes_int8(at) && !Paths(at).nodes().empty()); }

Values rewrite(const Site& at) {
  std::map<std::string, Value> copies;
  const auto copied = [&](Value value) {
    return value && copies.contains(value.name()) ? copies.at(value.name()) : value;
  };
  const Paths paths(at);
  for (const Node& original : paths.nodes()) {
    Node copy(original.op_type, original.inputs, Strings(), original.attributes);
    for (std::string& input : copy.inputs) {
      if (copies.contains(input)) input = copies.at(input).name();
    }
    if (copy.op_type.ends_with("uantizeLinear")) make_unsigned(at, copy);
    copies.insert_or_assign(original.outputs.front(), at.driver().add(std::move(copy), 1).front());
  }
  Values inputs = at.inputs();
  std::ranges::transform(inputs, inputs.begin(), copied);
  return at.again(inputs);
}

const Registered rule({
    .name = "dequantized_reader",
    .operators = "",
    .check = check,
    .rewrite = rewrite,
    .examples =
        {{17, R"((float[N,2] x, bool[N,2] c) => (y) <float`k:|[2]` s = {`k:0.0078125|0.5,0.0078125`},
                    int8`k:|[2]` z = {`k:0|0,0`}> {
                    q = QuantizeLinear(x, s, z)  d = DequantizeLinear(q, s, z)  y = `Where(c, d, x)|Less(x, d)` })"},
         {17, R"((float[N,4] x, bool[4,N] c) => (y) <float s = {0.5}, int8 z = {0}> {
                    q = QuantizeLinear(x, s, z)  d = DequantizeLinear(q, s, z)  e = `Identity|Cast<to = 1>|Flatten`(d)
                    t = Transpose(e)  y = Where(c, t, s) })"},
         {17, R"((float[N,4] x) => (y) <float s = {0.5}, int8 z = {0}> {
                    q = QuantizeLinear(x, s, z)  d = DequantizeLinear(q, s, z)
                    y = `Cast<to = 6>|Cast<to = 7>|Cast<to = 9>|IsNaN`(d) })"},
         {17, R"((float[N,4] x, int64[3] i) => (y) <float s = {0.5}, int8 z = {0}, int64[1] a = {1}, int64[1] b = {4}> {
                    q = QuantizeLinear(x, s, z)  d = DequantizeLinear(q, s, z)  e = Slice(d, a, b, a)
                    j = Concat<axis = 1>(`e, e|x, d|d, e, x`)  y = Gather<axis = 1>(j, i) })"},
         {17, R"((float[1,2,N,4] x) => (y) <float s = {0.5}, int8 z = {0}, float[4] zoom = {1,1,2,2}> {
                    q = QuantizeLinear(x, s, z)  d = DequantizeLinear(q, s, z)  y = Resize<mode = "linear">(d, , zoom) })"},
         {17, R"((float[2,4] x) => (y) <float s = {0.5}, int8 z = {0}, int64 n = {3}, bool go = {1}> {
                    q = QuantizeLinear(x, s, z)  d = DequantizeLinear(q, s, z)
                    y = Loop<body = step (int64 i, bool c, float[2,4] v) => (bool more, float[2,4] w) {
                      more = Identity(c)  w = Add(v, `k:d|x`) }>(n, go, `k:x|d`) })"},
         {17, R"((float[N,4] x, bool given) => (y) <float s = {0.5}, int8 z = {0}> { y = If<
                    then_branch = yes () => (float[N,4] a) { q = QuantizeLinear(x, s, z)  a = DequantizeLinear(q, s, z) },
                    else_branch = no () => (float[N,4] b) { b = Neg(x) }>(given) })"}},
});

}  // namespace
}  // namespace opgraft::lowering::dequantized_reader_rule
