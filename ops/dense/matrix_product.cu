// MatrixProduct: ONNX's MatMul with a bias and an activation, for the places where TensorRT 8 has none without cuBLAS.
#include <opgraft/op.hpp>

#include <vector>

#include "../common/choice.hpp"
#include "product.hpp"
#ifdef __CUDACC__
#include "product_cuda.cuh"
#endif

namespace opgraft::ops::matrix_product {

using namespace kit;

template <class T>
void multiply(const Cpu& on, const Products<T>& products) {
  on.parallel_for(products.count * products.rows, [&](std::size_t line) {
    const Broadcast::Offsets offsets = products.offsets(static_cast<int>(line) / products.rows);
    const T* left = products.a + offsets.a + (line % products.rows * products.depth);
    const T* right = products.b + offsets.b;
    std::vector<float> sums(products.columns);
    for (int k = 0; k < products.depth; ++k) {
      const float factor = left[k];
      for (float& sum : sums) sum += factor * static_cast<float>(*right++);
    }
    for (int n = 0; n < products.columns; ++n) products.y[(line * products.columns) + n] = products.finish(sums[n], n);
  });
}
template void multiply(const Cpu&, const Products<float>&);
template void multiply(const Cpu&, const Products<Half>&);

#ifdef __CUDACC__
template <class T>
void multiply(const Cuda& on, const Products<T>& products) {
  multiply(products, on.stream);
}
template void multiply(const Cuda&, const Products<float>&);
template void multiply(const Cuda&, const Products<Half>&);
#endif

struct MatrixProduct {
  static constexpr Id id{"opgraft", "MatrixProduct", 1};
  static InHalf in_half() { return InHalf::suited; }
  static constexpr std::array input_names{"a", "b", "bias"};
  static constexpr std::array output_names{"y"};
  static constexpr std::array examples{"B,2,N,24 B,1,24,9 9 N=1..100 activation=gelu"};

  Attr<"activation", std::string_view> activation_name = "none";
  Activation activation = Activation::none;

  void validate() { activation = choose<Activation>("activation", *activation_name, {"none", "gelu", "relu"}); }

  static Shape<> shape(const Shape<>& a, const Shape<>& b, const std::optional<Shape<1>>& bias) {
    require(a.rank() >= 2 && b.rank() >= 2 && may_equal(a[-1], b[-2]), "a ", a, " and b ", b,
            " must be [...,m,k] and [...,k,n]");
    if (bias) require(may_equal((*bias)[0], b[-1]), "bias ", *bias, " must have an element for each column of b ", b);
    Shape<> y = broadcast_shape(a, b, a.rank() - 2);
    y.push_back(a[-2]);
    y.push_back(b[-1]);
    return y;
  }

  template <class Device, class T>
  void run(Device on, In<T> a, In<T> b, OptionalIn<T, 1> bias, Out<T> y) const {
    if (y.size() != 0) multiply(on, products_of(a, b, bias.data(), activation, y));
  }
};
OPGRAFT_OP(MatrixProduct);

}  // namespace opgraft::ops::matrix_product
