// Operators whose outputs show what TensorRT and the adapters did with them.
#include <opgraft/op.hpp>

namespace probes {

using namespace opgraft::kit;

/// y = x * gain, and what it was given: {bytes per element, whether HWC8}.
struct Negotiated {
  static constexpr Id id{"probe", "Negotiated", 1};
  using Dtypes = OneOf<float, Half, std::int8_t>;
  static constexpr std::array aliases{Alias{"Negotiated"}, Alias{"ROIAlign_TRT"}, Alias{"Clip_TRT"}};
  Attr<"gain", float, Positive> gain = 2.F;

  static Shapes shape(const Shape<4>& x) { return {x, {2}}; }

  template <class Device, class T>
  void run(Device on, In<T, 4, Layout::linear_or_hwc8> x, Out<T, 4> y, Out<std::int32_t, 1> given) const {
    on.each(y, [=, *this] OPGRAFT_HD(int n, int c, int h, int w) {
      const float value = static_cast<float>(x(n, c, h, w)) * x.scale() * gain / y.scale();
      y(n, c, h, w) = static_cast<T>(sizeof(T) == 1 ? rintf(value) : value);
    });
    on.each(given, [=] OPGRAFT_HD(int i) { given(i) = i == 0 ? static_cast<int>(sizeof(T)) : x.is_hwc8(); });
  }
};
OPGRAFT_OP(Negotiated);

struct Int8Only {
  static constexpr Id id{"probe", "Int8Only", 1};
  using Dtypes = OneOf<std::int8_t>;
  OPGRAFT_HD float operator()(float x) const { return x + 1; }
};
OPGRAFT_OP(Int8Only);

/// Writes {runs of this context so far, tactic}.
struct Counter {
  static constexpr Id id{"probe", "Counter", 1};
  static constexpr int tactics = 3;
  Attr<"start", int> start = 0;

  struct CpuState {
    explicit CpuState(const Counter& op) : runs(op.start) {}
    int runs;
  };
  using CudaState = CpuState;

  static Shape<1> shape() { return {2}; }

  template <class Device>
  void run(Device on, CpuState& state, In<float> /*x*/, Out<std::int32_t, 1> y) const {
    const int runs = ++state.runs;
    int tactic = 0;
    if constexpr (std::is_same_v<Device, Cuda>) tactic = on.tactic;
    on.each(y, [=] OPGRAFT_HD(int i) { y(i) = i == 0 ? runs : tactic; });
  }
};
OPGRAFT_OP(Counter);

/// Its output's extents use every operation, and each element is the sum of `terms`, by way of the workspace.
struct Arithmetic {
  static constexpr Id id{"probe", "Arithmetic", 1};
  Attr<"terms", Weights<float>> terms;

  static Shape<> shape(const Shape<2>& x) {
    auto [a, b] = x;
    return {a + b, a - b, a * 2, a / b, ceil_div(a, b), min(a, 3), max(a, b)};
  }
  static std::size_t workspace(const Shape<2>& x) {
    require(x.count().value() <= 1000000, "it takes a million elements at most");
    return Workspace::bytes<float>(x.count());
  }

  template <class Device>
  void run(Device on, In<float, 2> x, Out<float> y) const {
    auto* sums = on.workspace.template take<float>(x.size());
    const auto term_count = static_cast<int>(terms.size());
    on.each(x.size(), [=, *this] OPGRAFT_HD(std::int64_t i) {
      sums[i] = 0;
      for (int term = 0; term < term_count; ++term) sums[i] += terms[term];
    });
    on.each(y.size(), [=] OPGRAFT_HD(std::int64_t i) { y[i] = sums[i % x.size()]; });
  }
};
OPGRAFT_OP(Arithmetic);

}  // namespace probes
