// Sort: a stable sort along one axis, or its first k places, which is ONNX's TopK.
#include <opgraft/op.hpp>

#include "../common/index.hpp"
#include "../common/sort.hpp"
#ifdef __CUDACC__
#include "../common/sort.cuh"
#endif

namespace opgraft::ops::sorting {

using namespace kit;

template <class T>
struct Rows {
  const T* x;
  T* values;
  int* indices;
  Lines in;
  Lines out;
  bool descending;

  OPGRAFT_HD int count() const { return in.count; }
  OPGRAFT_HD int length() const { return in.length; }
  OPGRAFT_HD int kept() const { return out.length; }

  OPGRAFT_HD auto rank(int row, int index) const {
    const auto bits = ordered_bits(x[in.offset(row, index)]);
    return descending ? ~bits : bits;
  }
  OPGRAFT_HD void write(int row, int place, int index) const {
    values[out.offset(row, place)] = x[in.offset(row, index)];
    indices[out.offset(row, place)] = index;
  }
};

struct Sort {
  static constexpr Id id{"opgraft", "Sort", 1};
  static constexpr std::array input_names{"x"};
  static constexpr std::array output_names{"values", "indices"};
  static constexpr std::array examples{"B,N@-90..90 N=1..5000 axis=1 k=2100"};
  using Dtypes = Numbers;

  Attr<"axis", int, AtLeast<0>> axis = 0;
  Attr<"descending", bool> descending = true;
  Attr<"k", int, AtLeast<0>> k = 0;

  Shapes shape(Shape<> x) const {
    require_axis(axis, x);
    if (k > 0) x[axis] = min(x[axis], *k);
    return {x, x};
  }

#ifdef __CUDACC__
  std::size_t cuda_workspace(const Shape<>& x) const { return sort_workspace<std::uint64_t>(x.count(), x[axis]); }
#endif

  template <class Device, class T>
  void run(Device on, In<T> x, Out<T> values, Out<int> indices) const {
    if (x.size() == 0) return;
    sort_rows(on, Rows<T>{x.data(), values.data(), indices.data(), Lines::along(axis, x), Lines::along(axis, values),
                          descending});
  }
};
OPGRAFT_OP(Sort);

}  // namespace opgraft::ops::sorting
