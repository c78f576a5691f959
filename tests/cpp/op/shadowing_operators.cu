// A user's library whose names the built-in one has too.
#include <opgraft/op.hpp>

namespace shadowing {

using namespace opgraft::kit;

struct Myselu {
  static constexpr Id id{"mine", "MYSELU", 1};
  static constexpr std::array aliases{Alias{"MYSELU"}};
  Attr<"mine", float> mine = 7.F;
  OPGRAFT_HD float operator()(float x) const { return x + mine; }
};
OPGRAFT_OP(Myselu);

struct LaterTestAdd {
  static constexpr Id id{"opgraft", "Test_Add_TRT", 2};
  OPGRAFT_HD float operator()(float x, float y) const { return x - y; }
};
OPGRAFT_OP(LaterTestAdd);

}  // namespace shadowing
