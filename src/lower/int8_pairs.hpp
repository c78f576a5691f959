// Follows the values that TensorRT may hold in int8, although the graph has dequantised them.
#pragma once

#include <string>
#include <unordered_map>

#include "lower/site.hpp"

namespace opgraft::lowering {

/// Whether TensorRT carries a quantised pair through the node.
bool moves_pair(const Site& at);

class Int8Pairs {
 public:
  struct Held {
    std::string writer;  ///< The operator.
    /// The same numbers, computed in float. There is none until a node needs one.
    Value float_copy = {};
  };

  /// For each node that is written.
  void visit(const Site& at);
  bool are_read_by(const Site& at);
  /// Null unless the value comes from a pair, through nodes that only move it.
  Held* find(Value value);

 private:
  std::unordered_map<const graph::Fact*, Held> held_;
};

}  // namespace opgraft::lowering
