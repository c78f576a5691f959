// What is known of each tensor's relation to the batch, and one node as the rules see it.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "graph/rows/extent.hpp"

namespace opgraft::rows {

/// Where the rows lie: `axis` has outer × batch × inner positions, in that order. No other axis depends on the batch.
struct Layout {
  std::size_t axis = 0;
  Extent outer;
  Extent inner;

  Extent extent() const { return outer * Extent::batch() * inner; }
  Layout at(std::size_t new_axis) const { return {new_axis, outer, inner}; }
  bool operator==(const Layout&) const = default;
};

/// Exporters index a batch with arange(batch). Such a tensor differs in company, and yet what it fetches does not.
struct Content {
  enum class Kind : std::uint8_t {
    own,      ///< As it would be alone.
    offset,   ///< That, plus `stride` times the row's number.
    address,  ///< The same, but the row's number leads the last axis.
    foreign,  ///< Anything else: only its shape is of use.
  };
  Kind kind = Kind::own;
  Extent stride;
  /// Alone, every element is at least 0 and below this.
  std::optional<Extent> bound;
};

struct Value {
  graph::Fact fact;
  /// Nothing for a tensor that holds no rows.
  std::optional<Layout> rows;
  /// A short vector, such as a shape, with an element that depends on the batch size.
  bool counts_rows = false;
  Content content;
  /// The elements of a small shared matrix, row after row.
  std::optional<graph::Elements> matrix;

  /// The same for every request, alone or in company.
  bool is_shared() const { return !rows && !counts_rows; }
};

/// Unknown sizes that do not depend on the batch.
class Symbols {
 public:
  Extent fresh() { return Extent::symbol(++count_); }
  /// The same one for the same key.
  Extent named(const std::string& key);

 private:
  int count_ = Extent::batch_symbol;
  std::map<std::string, Extent> named_;
};

/// Whatever cannot be shown is an Error whose message completes "the X node ...".
struct Step {
  const Node& node;
  std::int64_t opset;
  Symbols& symbols;
  /// Null where one is omitted.
  std::vector<const Value*> inputs;
  /// The output in question. It starts with the type and shape that ONNX infers.
  std::size_t position = 0;
  Value output;

  bool has(std::size_t input) const { return input < inputs.size() && inputs[input] != nullptr; }
  bool has_rows(std::size_t input) const { return has(input) && inputs[input]->rows; }
  const Value& value(std::size_t input) const;
  const Layout& rows(std::size_t input) const;
  const Dimensions& dims(std::size_t input) const;
  std::size_t rank(std::size_t input) const { return dims(input).size(); }
  Dimensions& output_dims();
  /// The elements of a short vector. Those that depend on the batch in an unknown way are empty.
  std::optional<std::vector<std::optional<Extent>>> elements(std::size_t input) const;

  std::int64_t integer(std::string_view attribute, std::int64_t absent) const;
  /// The attribute `axis`, counted from the front.
  std::size_t axis(std::int64_t absent, std::size_t rank) const;
  /// A list that old opsets have as an attribute, and new ones as an input. Nothing if it is absent.
  std::optional<Ints> list(std::string_view attribute, std::size_t input) const;

  /// The layout of the first input. Every other one must be shared.
  const Layout& data() const;
  void require_shared(std::size_t input) const;
};

std::size_t from_front(std::int64_t axis, std::size_t rank);
/// Fails unless rows stay apart.
void require_apart(bool apart);

/// Sets `output.rows`, for a standard operator or for one that a library says works row by row.
void place_rows(Step& step);
void place_plugin_rows(Step& step, bool broadcasts);
/// Sets `output.content`.
void follow_content(Step& step);
/// Adds what ONNX does not infer when sizes are computed in the graph.
void sharpen_shape(Step& step);
/// Sets the elements of a short vector, and `output.counts_rows`.
void follow_sizes(Step& step, graph::InputFacts facts);

}  // namespace opgraft::rows
