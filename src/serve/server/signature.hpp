// What Triton must be told about a model's inputs and outputs.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "opgraft/engine.hpp"
#include "opgraft/graph.hpp"
#include "opgraft/triton.hpp"

namespace opgraft::serve {

struct Signature {
  /// Complete shapes, the batch axis included.
  std::vector<TensorInfo> inputs;
  std::vector<TensorInfo> outputs;
  /// The largest batch that the model accepts, with every smaller one; 0 if requests cannot be joined.
  int batch_limit = 0;
  /// Why no larger batch is possible.
  std::string limit_reason;
  /// The batch size when the user names none.
  int default_batch = 0;
  /// Whether requests have a batch axis even if they are never joined.
  bool always_batched = false;
  /// Why the rows of a batch may affect each other; empty if they are known not to.
  std::string why_rows_may_mix;
  /// The smallest batch of each of an engine's profiles.
  Ints least_batches;
  /// Further inputs, which a request may leave out.
  std::vector<TensorInfo> optional_inputs = {};
};

/// The model's shapes must have been inferred.
Signature signature_of(const Model& model, const PluginPaths& plugins);
Signature signature_of(const Engine& engine, const std::filesystem::path& file);

/// Goes by what `opgraft build` recorded, since an engine has no graph to look at.
std::string why_engine_may_mix_rows(const std::filesystem::path& file);

/// The largest n for which the profiles take every batch from 1 to n, on all inputs alike.
int batch_limit_of(const std::vector<Profile>& profiles);

/// Triton's max_batch_size. A request beyond the model's limit is an Error.
int choose_max_batch(const Signature& signature, const TritonModelOptions& options);
/// Why the requests of different clients never share a run; empty if they may, or if the user turned that off.
std::string why_alone(const Signature& signature, const TritonModelOptions& options);

inline constexpr int usual_batch = 8;

}  // namespace opgraft::serve
