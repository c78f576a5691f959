// Bitwise: ONNX's BitwiseAnd, BitwiseOr, BitwiseXor and BitShift.
#include <opgraft/op.hpp>

#include "../common/choice.hpp"
#include "../common/index.hpp"
#include "../common/unroll.hpp"

namespace opgraft::ops::bitwise {

using namespace kit;

enum class Operation : std::uint8_t { both, either, differ, left, right };

template <class T>
OPGRAFT_HD T compute(Operation operation, T a, T b) {
  using Bits = std::make_unsigned_t<T>;
  constexpr Bits width = 8 * sizeof(T);
  const bool shifts_all_out = static_cast<Bits>(b) >= width;
  switch (operation) {
    case Operation::both: return a & b;
    case Operation::either: return a | b;
    case Operation::differ: return a ^ b;
    case Operation::left: return shifts_all_out ? 0 : static_cast<T>(static_cast<Bits>(a) << b);
    default: return a >> (shifts_all_out ? width - 1 : static_cast<Bits>(b));
  }
}

template <class T>
struct Element {
  struct Axis {
    Divisor extent;
    int a_stride = 0;
    int b_stride = 0;
  };

  const T* a;
  const T* b;
  T* y;
  Operation operation;
  int rank = 0;
  Axis axes[OPGRAFT_MAX_RANK] = {};  ///< From the last.

  /// Joins it to the one before where both inputs allow, which saves a division.
  void add_axis(int extent, int a_stride, int b_stride) {
    if (extent == 1) return;
    if (rank > 0) {
      Axis& last = axes[rank - 1];
      const int inner = last.extent.value();
      if (a_stride == last.a_stride * inner && b_stride == last.b_stride * inner) {
        last.extent = Divisor(inner * extent);
        return;
      }
    }
    axes[rank++] = {Divisor(extent), a_stride, b_stride};
  }

  OPGRAFT_HD void operator()(int index) const {
    int in_a = 0;
    int in_b = 0;
    int flat = index;
    OPGRAFT_UNROLL
    for (int i = 0; i < OPGRAFT_MAX_RANK; ++i) {
      if (i == rank) break;
      const auto [rest, coordinate] = axes[i].extent.divide(flat);
      in_a += coordinate * axes[i].a_stride;
      in_b += coordinate * axes[i].b_stride;
      flat = rest;
    }
    y[index] = compute(operation, a[in_a], b[in_b]);
  }
};

struct Bitwise {
  static constexpr Id id{"opgraft", "Bitwise", 1};
  static constexpr std::array input_names{"a", "b"};
  static constexpr std::array output_names{"y"};
  static constexpr std::array examples{"B,1,N@-999..999 B,3,1@-2..40 N=1..300 operation=left"};
  using Dtypes = OneOf<std::int32_t, std::int64_t>;

  Attr<"operation", std::string_view> operation_name = "and";
  Operation operation = Operation::both;

  void validate() {
    operation = choose<Operation>("operation", *operation_name, {"and", "or", "xor", "left", "right"});
  }

  static Shape<> shape(const Shape<>& a, const Shape<>& b) {
    require(a.rank() == b.rank(), "a ", a, " and b ", b, " must have one rank");
    Shape<> y;
    for (int i = 0; i < a.rank(); ++i) {
      require(may_equal(a[i], b[i]) || may_equal(a[i], 1) || may_equal(b[i], 1), "a ", a, " and b ", b,
              " do not broadcast");
      y.push_back(broadcast(a[i], b[i]));
    }
    return y;
  }

  static Dim broadcast(Dim a, Dim b) {
    if (a.known()) return a.value() == 1 ? b : a;
    if (b.known()) return b.value() == 1 ? a : b;
    return max(a, b) * min(min(a, b), 1);  // 0 with 1 gives 0.
  }

  template <class Device, class T>
  void run(Device on, In<T> a, In<T> b, Out<T> y) const {
    if (indexable(y.size()) == 0) return;
    Element<T> element{a.data(), b.data(), y.data(), operation};
    for (int i = y.rank() - 1; i >= 0; --i) {
      element.add_axis(y.dim(i), a.dim(i) == 1 ? 0 : a.stride(i), b.dim(i) == 1 ? 0 : b.stride(i));
    }
    on.each(y.size(), element);
  }
};
OPGRAFT_OP(Bitwise);

}  // namespace opgraft::ops::bitwise
