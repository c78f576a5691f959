#pragma once

#include <cmath>

#include "lower/examples.hpp"
#include "opgraft/session.hpp"
#include "support/support.hpp"

namespace opgraft::test {

/// Integers must be equal. Floats may differ by `tolerance`, relative to the value if that is above 1.
inline testing::AssertionResult same_outputs(const Tensors& expected, const Tensors& actual, double tolerance = 1e-4) {
  for (const auto& [name, wanted] : expected) {
    const Tensor& got = actual.at(name);
    if (got.type() != wanted.type() || got.dims() != wanted.dims()) {
      return testing::AssertionFailure() << name << " is " << to_string(got.type()) << to_string(got.dims()) << ", not "
                                         << to_string(wanted.type()) << to_string(wanted.dims());
    }
    const double slack = !graph::is_floating(got.type()) ? 0 : got.type() == DataType::float16 ? 4e-3 : tolerance;
    const auto right = wanted.to_vector<double>();
    const auto given = got.to_vector<double>();
    for (std::size_t i = 0; i < right.size(); ++i) {
      if (given[i] == right[i] || (std::isnan(given[i]) && std::isnan(right[i]))) continue;
      if (std::isfinite(right[i]) && std::abs(given[i] - right[i]) <= slack * std::max(1., std::abs(right[i])))
        continue;
      return testing::AssertionFailure() << name << '[' << i << "] is " << given[i] << ", not " << right[i];
    }
  }
  return testing::AssertionSuccess();
}

inline Tensors run_on_cpu(const Model& model, const Tensors& inputs) {
  return Session(model, {.threads = 1}).run(inputs);
}

}  // namespace opgraft::test
