#include "serve/signature.hpp"

#include <algorithm>
#include <limits>

#include "base/fail.hpp"
#include "base/text.hpp"
#include "graph/quantization.hpp"

namespace opgraft::serve {
namespace {

constexpr int unlimited = std::numeric_limits<int>::max();

std::vector<TensorInfo> describe(const std::vector<ValueInfo>& values) {
  std::vector<TensorInfo> tensors;
  for (const ValueInfo& value : values) {
    if (value.type == DataType::undefined || !value.shape) {
      fail("Triton needs the type and rank of '{}', which the model does not give", printable(value.name));
    }
    tensors.push_back({value.name, value.type, value.dims()});
  }
  return tensors;
}

/// Only the axis's name tells a batch from another dynamic count, such as that of a flat list of detections.
std::string why_not_batched(const std::vector<ValueInfo>& inputs, const std::vector<ValueInfo>& outputs) {
  if (inputs.empty()) return "the model has no input";
  const auto first_axis = [](const ValueInfo& value) {
    return value.shape && !value.shape->empty() ? value.shape->front() : Dimension();
  };
  const Dimension batch = first_axis(inputs.front());
  if (batch.is_fixed() || batch.name.empty()) {
    return fmt::format("'{}' has no dynamic batch axis (see `opgraft graph set-batch`)", printable(inputs[0].name));
  }
  for (const auto* values : {&inputs, &outputs}) {
    for (const ValueInfo& value : *values) {
      if (first_axis(value) != batch) {
        return fmt::format("'{}' does not start with the axis '{}'", printable(value.name), printable(batch.name));
      }
    }
  }
  return {};
}

bool covers(const Profile& profile, std::int64_t batch) {
  return !profile.empty() && std::ranges::all_of(profile, [&](const auto& entry) {
    const ShapeRange& range = entry.second;
    return !range.min.empty() && range.min[0] <= batch && batch <= range.max[0];
  });
}

/// An engine's axes have no names, so it is asked what becomes of a batch of two.
bool outputs_follow_batch(const Engine& engine) {
  constexpr std::int64_t batch = 2;
  const auto profile = std::ranges::find_if(engine.profiles(), [](const Profile& each) { return covers(each, batch); });
  ExecutionContext context(engine, static_cast<std::size_t>(profile - engine.profiles().begin()));
  for (const auto& [name, range] : *profile) {
    Dims dims = range.opt;
    dims[0] = batch;
    context.set_shape(name, dims);
  }
  return std::ranges::all_of(engine.outputs(), [&](const TensorInfo& output) {
    return !output.dims.empty() && output.dims[0] < 0 && context.shape(output.name)[0] == batch;
  });
}

}  // namespace

Signature signature_of(const Model& model) {
  const std::vector<ValueInfo> inputs = model.graph.required_inputs();
  Signature signature{.inputs = describe(inputs), .outputs = describe(model.graph.outputs)};
  signature.limit_reason = why_not_batched(inputs, model.graph.outputs);
  if (signature.limit_reason.empty()) {
    signature.batch_limit = unlimited;
    signature.default_batch = graph::quantizes_dynamically(model) ? 0 : usual_batch;
  }
  return signature;
}

int batch_limit_of(const std::vector<Profile>& profiles) {
  std::int64_t limit = 0;
  for (;;) {
    const auto next = std::ranges::find_if(profiles, [&](const Profile& each) { return covers(each, limit + 1); });
    if (next == profiles.end() || limit == unlimited) return static_cast<int>(limit);
    limit = unlimited;
    for (const auto& [name, range] : *next) limit = std::min(limit, range.max[0]);
  }
}

Signature signature_of(const Engine& engine) {
  Signature signature{.inputs = engine.inputs(), .outputs = engine.outputs(), .profiles = engine.profiles().size()};
  const int limit = batch_limit_of(engine.profiles());
  if (limit < 2) {
    signature.limit_reason = "the engine has no profile with a batch that ranges from 1 (see `opgraft build --shape`)";
  } else if (!outputs_follow_batch(engine)) {
    signature.limit_reason = "not every output of the engine starts with the batch axis";
  } else {
    signature.batch_limit = signature.default_batch = limit;
    signature.limit_reason = fmt::format("the engine's profiles end at {}", limit);
  }
  return signature;
}

int choose_max_batch(const Signature& signature, std::optional<int> requested) {
  if (!requested) return signature.default_batch;
  if (*requested < 0) fail("the batch size cannot be negative");
  if (*requested > signature.batch_limit) fail("cannot run batches of {}: {}", *requested, signature.limit_reason);
  return *requested;
}

}  // namespace opgraft::serve
