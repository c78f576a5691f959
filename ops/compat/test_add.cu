// Test_Add_TRT: y = (a + alpha) + b.
#include <opgraft/op.hpp>

namespace opgraft::ops {

using namespace kit;

struct TestAdd {
  static constexpr Id id{"opgraft", "Test_Add_TRT", 1};
  static constexpr std::array aliases{Alias{"Test_Add_TRT"}, Alias{"TestAdd"}};
  static constexpr std::array input_names{"a", "b"};
  static constexpr std::array output_names{"y"};
  static constexpr std::array examples{"B,3,N B,3,N B=1..4 N=1..3000 alpha=2.5"};

  Attr<"alpha", float, AtLeast<0>> alpha;

  // The original pairs elements by their position in memory, so the extents themselves may differ.
  static Shape<> shape(const Shape<>& a, const Shape<>& b) {
    require(a.rank() == b.rank() && may_equal(a.count(), b.count()), "a and b must have the same rank and size, not ",
            a, " and ", b);
    return a;
  }

  OPGRAFT_HD float operator()(float a, float b) const { return (a + alpha) + b; }
};
OPGRAFT_OP(TestAdd);

}  // namespace opgraft::ops
