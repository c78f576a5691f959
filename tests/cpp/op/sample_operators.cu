// Operators that between them use every part of the kit.
#include <opgraft/op.hpp>

namespace samples {

using namespace opgraft::kit;

struct Affine {
  static constexpr Id id{"sample", "Affine", 1};
  using Dtypes = OneOf<float, Half, BFloat16, std::int8_t>;
  static constexpr std::array aliases{Alias{"Affine"}, Alias{"OldAffine", "legacy", 11}, Alias{"Stock", "TRT", never}};
  Attr<"gain", float, Positive, AtMost<100>> gain = 2.F;
  OPGRAFT_HD float operator()(float x, float y) const { return (gain * x) + y; }
};
OPGRAFT_OP(Affine);

struct Successor {
  static constexpr Id id{"sample", "Successor", 1};
  using Dtypes = OneOf<std::int32_t, std::int64_t, std::uint8_t>;
  OPGRAFT_HD std::int64_t operator()(std::int64_t x) const { return x + 1; }
};
OPGRAFT_OP(Successor);

/// A later version of the same name.
struct SecondSuccessor {
  static constexpr Id id{"sample", "Successor", 2};
  using Dtypes = OneOf<std::int32_t>;
  OPGRAFT_HD int operator()(int x) const { return x + 2; }
};
OPGRAFT_OP(SecondSuccessor);

struct Zoom {
  static constexpr Id id{"sample", "Zoom", 1};
  static constexpr std::array input_names{"image"};
  Attr<"scale", std::array<int, 2>, AtLeast<1>> scale = {2, 2};

  Shape<4> shape(const Shape<4>& x) const {
    auto [n, c, h, w] = x;
    return {n, c, h * scale[0], w * scale[1]};
  }
  template <class Device, class T>
  void run(Device on, In<T, 4, Layout::linear_or_hwc8> x, Out<T, 4, Layout::linear_or_hwc8> y) const {
    on.each(y,
            [=, *this] OPGRAFT_HD(int n, int c, int h, int w) { y(n, c, h, w) = x(n, c, h / scale[0], w / scale[1]); });
  }
};
OPGRAFT_OP(Zoom);

/// y = x * weights + bias along the last axis, by way of the workspace.
struct Scale {
  static constexpr Id id{"sample", "Scale", 1};
  static constexpr std::array input_names{"x", "unused", "bias"};
  static constexpr std::array examples{"B,3 weights=1,2,3"};
  Attr<"weights", Weights<float>> weights;

  Shape<> shape(const Shape<>& x, const std::optional<Shape<1>>& bias) const {
    require(may_equal(x[-1], weights.size()), "x must end in ", weights.size(), " channels, not ", x);
    require(!bias || may_equal((*bias)[0], x[-1]), "the bias must have one element per channel");
    return x;
  }
  static std::size_t workspace(const Shape<>& x) { return Workspace::bytes<float>(x.count()); }

  template <class Device>
  void run(Device on, In<float> x, Ignored /*unused*/, OptionalIn<float, 1> bias, Out<float> y) const {
    auto* product = on.workspace.template take<float>(x.size());
    on.each(x.size(), [=, *this] OPGRAFT_HD(std::int64_t i) { product[i] = x[i] * weights[i % x.dim(-1)]; });
    on.each(x.size(), [=] OPGRAFT_HD(std::int64_t i) { y[i] = product[i] + (bias ? bias[i % x.dim(-1)] : 0); });
  }
};
OPGRAFT_OP(Scale);

/// Joins its flattened inputs. Attributes choose the output's type, and whether the inputs' sizes are an output too.
struct Join {
  static constexpr Id id{"sample", "Join", 1};
  using Dtypes = OneOf<Mix<float, float>, Mix<Half, Half>, Mix<Half, float>>;
  static constexpr std::array examples{"B,3 5 with_count=1"};
  Attr<"widen", bool> widen = false;
  Attr<"with_count", bool> with_count = false;

  template <class From, class To>
  bool supports() const {
    return widen ? std::is_same_v<To, float> : std::is_same_v<To, From>;
  }
  int output_count() const { return with_count ? 2 : 1; }

  static Shapes shape(const Shapes& parts) {
    Dim total = 0;
    for (const Shape<>& part : parts) total = total + part.count();
    return {{total}, {1}};
  }
  template <class Device, class From, class To>
  void run(Device on, Inputs<From> parts, Out<To, 1> joined, OptionalOut<std::int32_t, 1> count) const {
    To* next = joined.data();
    for (std::size_t index = 0; index < parts.size(); ++index) {
      const In<From> part = parts[index];
      on.each(part.size(), [=] OPGRAFT_HD(std::int64_t i) { next[i] = static_cast<float>(part[i]); });
      next += part.size();
    }
    const auto part_count = static_cast<std::int32_t>(parts.size());
    if (count) on.each(count, [=] OPGRAFT_HD(int i) { count(i) = part_count; });
  }
};
OPGRAFT_OP(Join);

/// Writes {runs of this context so far, tactic}.
struct Counter {
  static constexpr Id id{"sample", "Counter", 1};
  static constexpr int tactics = 3;
  Attr<"start", int> start = 0;

  struct CpuState {
    explicit CpuState(const Counter& op) : runs(op.start) {}
    int runs;
  };
  using CudaState = CpuState;

  static Shape<1> shape() { return {2}; }
  static void cpu(Cpu /*on*/, CpuState& state, In<float> /*x*/, Out<std::int32_t, 1> y) {
    y(0) = ++state.runs;
    y(1) = 0;
  }
#ifdef __CUDACC__
  static void cuda(Cuda on, CudaState& state, In<float> /*x*/, Out<std::int32_t, 1> y) {
    const int runs = ++state.runs;
    const int tactic = on.tactic;
    on.each(y, [=] OPGRAFT_HD(int i) { y(i) = i == 0 ? runs : tactic; });
  }
#endif
};
OPGRAFT_OP(Counter);

struct InheritedAttributes {
  Attr<"big", std::int64_t> big = 0;
  Attr<"mode", std::string_view> mode = "fast";
};

/// Writes out its attributes. The mode also makes it misbehave.
struct Echo : InheritedAttributes {
  static constexpr Id id{"sample", "Echo", 1};
  static constexpr std::array examples{"3 level=1"};
  Attr<"level", int, AtLeast<0>, AtMost<9>> level;
  Attr<"sizes", List<int>> sizes = {4, 5};
  Attr<"gains", List<float>> gains;
  std::size_t length = 0;

  void validate() {
    require(mode != "broken", "mode ", mode, " is no good at level ", level);
    if (mode == "slow") warn("this will take ", 1.5, " times as long");
    length = 3 + sizes.size() + gains.size();
  }
  Shape<1> shape() const { return {length}; }

  void cpu(Cpu on, In<float> /*x*/, Out<std::int64_t, 1> y) const {
    on.parallel_for(4, [&](std::size_t task) { require(mode != "throwing" || task != 2, "task ", task, " failed"); });
    if (mode == "greedy") on.workspace.take<float>(1);
    std::int64_t* next = y.data();
    *next++ = big;
    *next++ = level;
    *next++ = static_cast<std::int64_t>(mode.size());
    for (const int size : sizes) *next++ = size;
    for (const float gain : gains) *next++ = static_cast<std::int64_t>(gain * 100);
  }
};
OPGRAFT_OP(Echo);

/// Its output's extents use every operation on a Dim.
struct Arithmetic {
  static constexpr Id id{"sample", "Arithmetic", 1};
  static constexpr std::array examples{"A,2 A=2..4"};

  static Shape<> shape(const Shape<2>& x) {
    auto [a, b] = x;
    return {a + b, a - b, a * 2, a / b, ceil_div(a, b), (a % b) + 1, min(a, 3), max(a, b)};
  }
  template <class Device>
  void run(Device on, In<float, 2> /*x*/, Out<bool> y) const {
    on.each(y.size(), [=] OPGRAFT_HD(std::int64_t i) { y[i] = true; });
  }
};
OPGRAFT_OP(Arithmetic);

}  // namespace samples
