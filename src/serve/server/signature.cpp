#include "serve/server/signature.hpp"

#include <algorithm>
#include <limits>

#include "base/fail.hpp"
#include "base/files.hpp"
#include "base/text.hpp"
#include "graph/rows/independence.hpp"
#include "runtime/tensorrt/engine_file.hpp"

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

Signature signature_of(const Model& model, const PluginPaths& plugins) {
  const std::vector<ValueInfo> inputs = model.graph.required_inputs();
  Signature signature{.inputs = describe(inputs), .outputs = describe(model.graph.outputs)};
  signature.limit_reason = why_not_batched(inputs, model.graph.outputs);
  if (signature.limit_reason.empty()) {
    signature.batch_limit = unlimited;
    signature.default_batch = usual_batch;
    signature.why_rows_may_mix = rows::why_not_independent(model, plugins);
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

std::string why_engine_may_mix_rows(const std::filesystem::path& file) {
  return trt::has_independent_rows(file) ? "" : "`opgraft build` did not record that the engine's rows are independent";
}

Signature signature_of(const Engine& engine, const std::filesystem::path& file) {
  Signature signature{.inputs = engine.inputs(), .outputs = engine.outputs()};
  for (const Profile& profile : engine.profiles()) {
    std::int64_t& least = signature.least_batches.emplace_back(0);
    for (const auto& [name, range] : profile) least = std::max(least, range.min.empty() ? 0 : range.min[0]);
  }
  const int limit = batch_limit_of(engine.profiles());
  if (limit < 2) {
    signature.limit_reason = "the engine has no profile with a batch that ranges from 1 (see `opgraft build --shape`)";
  } else if (!outputs_follow_batch(engine)) {
    signature.limit_reason = "not every output of the engine starts with the batch axis";
  } else {
    signature.batch_limit = signature.default_batch = limit;
    signature.limit_reason = fmt::format("the engine's profiles end at {}", limit);
    signature.why_rows_may_mix = why_engine_may_mix_rows(file);
  }
  return signature;
}

int choose_max_batch(const Signature& signature, const TritonModelOptions& options) {
  const bool may_batch = signature.always_batched || signature.why_rows_may_mix.empty() || options.independent_rows;
  if (!options.max_batch) return may_batch ? signature.default_batch : 0;
  const int requested = *options.max_batch;
  if (requested < 0) fail("the batch size cannot be negative");
  if (requested > signature.batch_limit) fail("cannot run batches of {}: {}", requested, signature.limit_reason);
  if (requested > 0 && !may_batch) {
    fail("cannot run batches of {}: {}; if you know that rows cannot affect each other, add --independent-rows",
         requested, signature.why_rows_may_mix);
  }
  return requested;
}

std::string why_alone(const Signature& signature, const TritonModelOptions& options) {
  if (options.max_batch == 0) return {};
  if (signature.batch_limit == 0) return signature.limit_reason;
  return options.independent_rows ? "" : signature.why_rows_may_mix;
}

}  // namespace opgraft::serve
