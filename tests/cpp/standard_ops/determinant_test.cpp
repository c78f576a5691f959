#include "arrays.hpp"

namespace opgraft::op::determinant_test {
namespace {

using Determinant = StandardOperator;
INSTANTIATE_ON_BOTH_DEVICES(Determinant);

/// Leibniz's sum over permutations.
double by_definition(const double* matrix, Int n) {
  Index order(n);
  std::iota(order.begin(), order.end(), 0);
  double sum = 0;
  do {
    double term = 1;
    for (Int row = 0; row < n; ++row) {
      term *= matrix[(row * n) + order[row]];
      for (Int above = 0; above < row; ++above) term *= order[above] > order[row] ? -1 : 1;
    }
    sum += term;
  } while (std::next_permutation(order.begin(), order.end()));
  return sum;
}

TEST_P(Determinant, MatchesItsDefinition) {
  for (const Type type : real_types) {
    for (Int n = 0; n <= 7; ++n) {
      for (const Int count : {0, 5}) {
        const Array x = chance.uniform(type, {count, n, n}, -1, 1);
        const Array expected =
            tabulate(type, {count}, [&](const Index& i) { return by_definition(x.values.data() + (i[0] * n * n), n); });
        EXPECT_TRUE(matches(call("Determinant", {}, {x})[0], expected)) << n;
      }
    }
  }
}

// det(I + uv') is 1 + v'u, and each exchange of rows negates it. A GPU has other kernels beyond 6 and 104 rows.
TEST_P(Determinant, OfLargeMatricesThatNeedPivoting) {
  for (const Type type : real_types) {
    for (const Int n : {8, 33, 104, 105, 130}) {
      Array x{{type, {2, n, n}}};
      Array expected{{type, {2}}};
      for (int matrix = 0; matrix < 2; ++matrix) {
        const Numbers u = chance.multiples(type, {n}, 0.125, -0.25, 0.25).values;
        const Numbers v = chance.multiples(type, {n}, 0.125, -0.25, 0.25).values;
        double determinant = std::inner_product(u.begin(), u.end(), v.begin(), 1.0);
        Index rows(n);
        std::iota(rows.begin(), rows.end(), 0);
        for (Int row = 1 + matrix; row < n; ++row) {
          std::swap(rows[row], rows[chance.between(0, row - 1)]);
          determinant = -determinant;
        }
        for (const Int row : rows) {
          for (Int column = 0; column < n; ++column) x.values.push_back((row == column ? 1 : 0) + (u[row] * v[column]));
        }
        expected.values.push_back(determinant);
      }
      EXPECT_TRUE(matches(call("Determinant", {}, {x})[0], expected)) << n;
    }
  }
}

TEST_P(Determinant, OfSingularAndBadlyScaledMatrices) {
  for (const Int n : {4, 8, 106}) {
    const auto of_diagonal = [&](const std::function<double(Int)>& element) {
      const Array x = tabulate(Type::float32, {n, n}, [&](const Index& i) { return i[0] == i[1] ? element(i[0]) : 0; });
      return call("Determinant", {}, {x})[0].values.at(0);
    };
    EXPECT_EQ(of_diagonal([](Int i) { return i == 2 ? 0 : 1; }), 0);
    EXPECT_EQ(of_diagonal([](Int i) { return i < 4 ? std::ldexp(1, i < 2 ? 100 : -100) : 1; }), 1);
    EXPECT_TRUE(std::isnan(of_diagonal([](Int i) { return i == 1 ? NAN : 1; })));
  }
}

}  // namespace
}  // namespace opgraft::op::determinant_test
