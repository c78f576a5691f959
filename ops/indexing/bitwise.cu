// Bitwise: ONNX's BitwiseAnd, BitwiseOr, BitwiseXor and BitShift.
#include <opgraft/op.hpp>

#include "../common/broadcast.hpp"
#include "../common/choice.hpp"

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
  const T* a;
  const T* b;
  T* y;
  Operation operation;
  Broadcast offsets;

  OPGRAFT_HD void operator()(int index) const {
    const Broadcast::Offsets from = offsets(index);
    y[index] = compute(operation, a[from.a], b[from.b]);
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

  static Shape<> shape(const Shape<>& a, const Shape<>& b) { return broadcast_shape(a, b, a.rank()); }

  template <class Device, class T>
  void run(Device on, In<T> a, In<T> b, Out<T> y) const {
    if (indexable(y.size()) == 0) return;
    on.each(y.size(), Element<T>{a.data(), b.data(), y.data(), operation, Broadcast(a, b, y, y.rank())});
  }
};
OPGRAFT_OP(Bitwise);

}  // namespace opgraft::ops::bitwise
