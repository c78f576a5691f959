// What Triton must be told about a model's inputs and outputs.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "opgraft/engine.hpp"
#include "opgraft/graph.hpp"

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
  std::size_t profiles = 1;
};

/// The model's shapes must have been inferred.
Signature signature_of(const Model& model);
Signature signature_of(const Engine& engine);

/// The largest n for which the profiles take every batch from 1 to n, on all inputs alike.
int batch_limit_of(const std::vector<Profile>& profiles);

/// Triton's max_batch_size. A request beyond the model's limit is an Error.
int choose_max_batch(const Signature& signature, std::optional<int> requested);

inline constexpr int usual_batch = 8;

}  // namespace opgraft::serve
