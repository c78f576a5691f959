// lower() and judge() stand here, above the rest of lowering, so that they can lend it ONNX Runtime.
#include "opgraft/lower.hpp"

#include "lower/lowered.hpp"
#include "opgraft/session.hpp"
#include "runtime/evaluator.hpp"

namespace opgraft {

Tensors runtime::evaluate_on_cpu(const Model& model, const Tensors& inputs) {
  return Session(model, {.runtime = Runtime::cpu, .optimize = false}).run(inputs);
}

LoweringReport judge(const Model& model, const LowerOptions& options) {
  LowerOptions typed_as_it_is = options;
  typed_as_it_is.fp16 = false;
  return lowering::lower_for(model, typed_as_it_is, {.evaluate = runtime::evaluate_on_cpu}).report;
}

LoweringReport lower(Model& model, const LowerOptions& options) {
  lowering::Lowered lowered = lowering::lower_for(model, options, {.evaluate = runtime::evaluate_on_cpu});
  lowering::require_accepted(lowered.report);
  model = std::move(lowered.model);
  return std::move(lowered.report);
}

}  // namespace opgraft
