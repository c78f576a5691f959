// A node that is being lowered, as a rule sees it.
#pragma once

#include <string>
#include <string_view>

#include "lower/compose.hpp"
#include "tensorrt/releases/gaps.hpp"

namespace opgraft::lowering {

/// Why a node cannot pass as it is. It is false if there is no reason.
struct Finding {
  std::string reason;
  bool was_run = false;
  /// The node stays; its rule only has work to do inside or around it.
  bool is_native = false;

  explicit operator bool() const { return !reason.empty() || is_native; }
  static Finding visit_only() { return {.is_native = true}; }
};

/// The first that is true.
Finding operator|(Finding first, Finding second);

class Site {
 public:
  /// `node` is in the newest spelling and reads lowered values. `opset` is the one that it was written for.
  Site(Driver& driver, const Node& node, std::int64_t opset) : driver_(&driver), node_(&node), opset_(opset) {}

  Driver& driver() const { return *driver_; }
  const Node& node() const { return *node_; }
  bool is(std::string_view op_type) const { return node_->op_type == op_type; }
  bool is_one_of(std::initializer_list<std::string_view> op_types) const;
  std::int64_t opset() const { return opset_; }
  trt::Release release() const;

  /// An input, which is false if omitted.
  Value operator[](std::size_t position) const;
  Values inputs() const;
  /// What inference expects of an output, which is false if omitted. No new node may read it.
  Value output(std::size_t position = 0) const;

  bool has(std::string_view attribute) const { return node_->find(attribute) != nullptr; }
  std::int64_t integer(std::string_view attribute, std::int64_t absent = 0) const;
  float real(std::string_view attribute, float absent) const;
  /// Refuses a list of another length.
  Ints list(std::string_view attribute, std::int64_t length, std::int64_t absent) const;
  /// One of `words`, of which the first is the default. Any other is refused.
  std::string_view word(std::string_view attribute, std::initializer_list<std::string_view> words) const;
  /// The attribute "axis" of the first input, from 0.
  std::int64_t axis(std::int64_t absent) const { return (*this)[0].axis(integer("axis", absent)); }

  /// The row of gaps.hpp, if it holds for this release and `applies` to the node.
  Finding gap(trt::GapKey key, bool applies = true) const;
  /// The whitelist's objection, if it has one.
  Finding unlisted() const;

  Value constant(const Constant& value) const;
  /// Lowers the node again, with these inputs, with `changes` to its attributes and without those in `dropped`.
  Values again(const Values& inputs, Settings changes = {}, std::initializer_list<std::string_view> dropped = {}) const;
  /// Passes the node, with those changes, to the whitelist without asking any rule.
  Values pass(Settings changes = {}, std::initializer_list<std::string_view> dropped = {}) const;

 private:
  Node changed(Settings changes, std::initializer_list<std::string_view> dropped) const;

  Driver* driver_;
  const Node* node_;
  std::int64_t opset_;
};

}  // namespace opgraft::lowering
