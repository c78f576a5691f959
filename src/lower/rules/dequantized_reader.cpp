// TensorRT 8 keeps a quantised pair in int8 up to the node that reads it, and only some nodes take that. For any other
// the pair is written again in uint8, which the quantize rule computes in float.
#include <map>

#include "lower/driver.hpp"
#include "lower/rule.hpp"

namespace opgraft::lowering::dequantized_reader_rule {
namespace {

bool takes_int8(const Site& at) {
  if (at.driver().is_in_body()) return false;
  if (at.is("Resize")) return at.node().get<std::string>("mode").value_or("nearest") == "nearest";
  return moves_pair(at) || at.is_one_of({"Dropout", "QuantizeLinear", "Shape", "Size"}) ||
         at.is_one_of({"Conv", "ConvTranspose", "Einsum", "Gemm", "MatMul"}) ||
         at.is_one_of({"Add", "Clip", "Max", "Mul", "Pow", "PRelu", "Relu", "Sigmoid", "Softmax", "Sub", "Tanh"}) ||
         at.is_one_of({"AveragePool", "GlobalAveragePool", "MaxPool", "Pad", "ReduceMean", "ReduceSum", "Split"});
}

/// Writes pairs again, with the nodes that move their results.
class Copier {
 public:
  explicit Copier(Driver& driver) : driver_(&driver) {}

  Value in_float(Value value) {
    // Not by recursion, since a path may be as long as the graph.
    for (Values pending{value}; !pending.empty();) {
      const Value next = pending.back();
      if (copy_of(next) || !next) {
        pending.pop_back();
        continue;
      }
      const Node writer = *driver_->producer(next, driver_->int8_pairs().find(next)->writer);
      const std::size_t waiting = pending.size();
      for (const std::string& input : writer.inputs) {
        if (!input.empty() && !copy_of(driver_->value(input))) pending.push_back(driver_->value(input));
      }
      if (pending.size() == waiting) remember(next, writer.is("DequantizeLinear") ? copy_pair(writer) : copy(writer));
    }
    return copy_of(value);
  }

 private:
  /// Itself, unless it comes from a pair. False if it has none yet.
  Value copy_of(Value value) {
    const Int8Pairs::Held* held = driver_->int8_pairs().find(value);
    if (held == nullptr) return value;
    return held->float_copy ? held->float_copy : in_body_[held];
  }

  void remember(Value value, Value copied) {
    Int8Pairs::Held* held = driver_->int8_pairs().find(value);
    (driver_->is_in_body() ? in_body_[held] : held->float_copy) = copied;
  }

  Value copy(const Node& original) {
    Node node(original.op_type, original.inputs, Strings(), original.attributes);
    for (std::string& input : node.inputs) {
      if (const Value copied = copy_of(driver_->value(input))) input = copied.name();
    }
    return driver_->add(std::move(node), 1).front();
  }

  Value copy_pair(const Node& dequantize) {
    const auto copy_unsigned = [&](Node node, Value data) {
      constexpr float middle = 128;
      const Dims dims = driver_->value(node.input(1)).dims();
      const Tensor zero = Tensor(dims, Floats(element_count(dims), middle)).cast(DataType::uint8);
      node.inputs = {data.name(), node.inputs[1], driver_->constant(zero).name()};
      return copy(node);
    };
    const Node quantize = *driver_->producer(driver_->value(dequantize.input(0)), "QuantizeLinear");
    return copy_unsigned(dequantize, copy_unsigned(quantize, driver_->value(quantize.input(0))));
  }

  Driver* driver_;
  /// Nothing outside that body may read these.
  std::map<const Int8Pairs::Held*, Value> in_body_;
};

Finding check(const Site& at) {
  return at.gap("dequantized_reader", at.driver().int8_pairs().are_read_by(at) && !takes_int8(at));
}

Values rewrite(const Site& at) {
  Copier copier(at.driver());
  Values inputs = at.inputs();
  for (Value& input : inputs) input = copier.in_float(input);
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
