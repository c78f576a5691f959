// The manual's operators with roles, and the corners that those leave out. One file, since each costs a run of nvcc.
#include "../../../examples/port_roles/port_roles.cu"  // NOLINT(bugprone-suspicious-include)

namespace roles {

using namespace opgraft::kit;

/// Every role at once: adds 1 to `first` and 2 to `second`, and lists the values that are not 0 with their positions.
struct Everything {
  static constexpr Id id{"roles", "Everything", 1};
  static constexpr std::array examples{"shape:A,0,3 B B,2 4"};
  /// Added to the count.
  Attr<"excess", int> excess = 0;

  static Shapes shape(const Shape<>& values) { return {{values.rank()}, values, {values.rank(), 1}}; }
  static std::size_t workspace(const Shape<>& values) { return Workspace::bytes<float>(values[0]); }

  template <class Device>
  void run(Device on, ShapeIn<> values, InOut<float> first, In<float> /*x*/, InOut<float> second,
           CountedOut<std::int32_t, 1> listed, Out<float> zeros, CountedOut<float, 2> positions, RowCount count) const {
    on.workspace.template take<float>(values[0]);
    on.each(first.size() + second.size() + zeros.size() + 1, [=, *this] OPGRAFT_HD(std::int64_t i) {
      if (i < first.size()) first[i] += 1;
      if (i < second.size()) second[i] += 2;
      if (i < zeros.size()) zeros[i] = 0;
      for (int position = 0; i == 0 && position < values.size(); ++position) {
        if (values[position] == 0) continue;
        listed(count()) = static_cast<std::int32_t>(values[position]);
        positions(count()++, 0) = static_cast<float>(position);
      }
      if (i == 0) count() += excess;
    });
  }
};
OPGRAFT_OP(Everything);

/// Tells where it updated its input.
struct Address {
  static constexpr Id id{"roles", "Address", 1};

  static Shape<1> shape() { return {1}; }
  static void cpu(Cpu /*on*/, InOut<float> x, Out<std::int64_t, 1> address) {
    address(0) = reinterpret_cast<std::int64_t>(x.data());
  }
};
OPGRAFT_OP(Address);

struct Negate {
  static constexpr Id id{"roles", "Negate", 1};

  static void cpu(Cpu on, InOut<float> x) {
    on.each(x.size(), [=](std::int64_t i) { x[i] = -x[i]; });
  }
};
OPGRAFT_OP(Negate);

/// Its own kernel was written for inputs of one shape.
struct Tuned {
  static constexpr Id id{"roles", "Tuned", 1};
  using Dtypes = OneOf<float>;

  OPGRAFT_HD float operator()(float a, float b) const { return a + b; }
  void cpu(Cpu on, In<float> a, In<float> b, Out<float> y) const {
    on.each(y.size(), [&](std::int64_t i) { y[i] = (*this)(a[i], b[i]); });
  }
};
OPGRAFT_OP(Tuned);

}  // namespace roles
