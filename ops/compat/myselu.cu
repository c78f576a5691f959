// MYSELU, from the plugin tutorials. Despite its name it is SiLU.
#include <opgraft/op.hpp>

namespace opgraft::ops {

using namespace kit;

struct Myselu {
  static constexpr Id id{"opgraft", "MYSELU", 1};
  static constexpr std::array aliases{Alias{"MYSELU"}};
  static constexpr std::array input_names{"x"};
  static constexpr std::array output_names{"y"};
  static constexpr std::array examples{"B,3,N B=1..4 N=1..3000"};

  // Exported models pass these, and two constant tensors, to show how it is done. None affects the result.
  static constexpr int ignored_inputs = 2;
  Attr<"attr1", std::string_view> attr1 = "";
  Attr<"attr2", List<int>> attr2;
  Attr<"attr3", float> attr3 = 0.F;

  OPGRAFT_HD float operator()(float x) const { return x / (1 + expf(-x)); }
};
OPGRAFT_OP(Myselu);

}  // namespace opgraft::ops
