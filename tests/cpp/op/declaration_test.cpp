// Mistakes in an operator's struct that only show when its library is loaded.
#include <opgraft/op.hpp>

#include "kit/op/declared/descriptor.hpp"
#include "kit/op/operator.hpp"
#include "support/support.hpp"

namespace opgraft::kit {
namespace {

using test::fails_with;

struct Identity {
  static constexpr Id id{"test", "Same", 1};
  float operator()(float x) const { return x; }
};

template <class Op>
void describe() {
  const detail::Descriptor descriptor(detail::describe<Op>());
}

struct BadDefault : Identity {
  Attr<"size", int, AtLeast<1>> size = 0;
};
struct Repeated : Identity {
  Attr<"size", int> width = 1;
  Attr<"size", int> height = 1;
};
struct TooManyNames : Identity {
  static constexpr std::array input_names{"x", "y"};
};

TEST(Declaration, IsCheckedWhenItBecomesADescriptor) {
  EXPECT_TRUE(fails_with(describe<BadDefault>, "attribute 'size' must be at least 1, not 0"));
  EXPECT_TRUE(fails_with(describe<Repeated>, "attribute 'size' is declared twice"));
  EXPECT_TRUE(fails_with(describe<TooManyNames>, "input_names has more names than there are inputs"));
}

struct Twin : Identity {};
OPGRAFT_OP(Identity);
OPGRAFT_OP(Twin);

TEST(Declaration, TwoOperatorsOfOneIdMakeTheLibraryUnusable) {
  EXPECT_TRUE(fails_with([] { op::operators_of(op::this_library()); },
                         "Same: another operator is already version 1 of 'Same' in domain 'test'"));
}

}  // namespace
}  // namespace opgraft::kit
