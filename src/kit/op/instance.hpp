// An operator with its attributes bound, and its execution. Every error message starts with the operator's name.
#pragma once

#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "kit/op/attributes.hpp"
#include "kit/op/operator.hpp"
#include "kit/op/shape_program.hpp"

namespace opgraft::op {

using WarningHandler = std::function<void(const std::string&)>;

struct SavedName {
  std::string domain;
  std::string name;
};

/// The operator of each serialized Instance that lies somewhere in `bytes`, such as an engine's.
std::vector<SavedName> saved_names(std::string_view bytes);

/// Immutable: copies are cheap, share ownership and may be used from any thread.
class Instance {
 public:
  /// Fills in defaults and checks every value. An attribute that the operator does not declare is refused.
  Instance(Operator op, const Attributes& attributes, const WarningHandler& warn = {});

  /// Versioned bytes, equal for equal instances.
  std::string serialize() const;
  static Instance deserialize(Operator op, std::string_view bytes);

  const Operator& op() const;
  /// Every declared attribute, in its declared type.
  const Attributes& attributes() const;
  std::size_t output_count() const;
  /// One of OPGRAFT_HALF_*.
  int half_precision() const;

  /// The indices in op().signatures() that these attributes allow, in order of preference.
  std::span<const int> signatures() const;
  /// From the first signature that takes these inputs (Type::none where absent). Throws, listing those it would take.
  std::vector<Type> output_types(std::span<const Type> inputs) const;
  /// Format negotiation: whether a signature agrees with `decided`, the first few of a node's `input_count` inputs
  /// followed by its outputs. Reads only their types, formats and ranks.
  bool supports(std::span<const Tensor> decided, std::size_t input_count) const;

  // Here and in Context, a shape input is given as its carrier, and a counted output has its bound of rows.

  /// Checks the inputs' number and ranks, and runs the shape rule.
  ShapeProgram shape_program(const InputShapes& inputs) const;
  /// An extent that depends on an unknown one is -1.
  std::vector<Shape> output_shapes(const InputShapes& inputs) const;
  /// The linear outputs that `inputs` give, for the caller to allocate.
  std::vector<Tensor> describe_outputs(std::span<const Tensor> inputs) const;
  /// Enough for these shapes and all smaller ones, at any alignment.
  std::size_t workspace_size(Device device, const InputShapes& inputs) const;

 private:
  friend class Context;
  struct Bound;
  std::shared_ptr<const Bound> bound_;
};

struct RunOptions {
  /// At least Instance::workspace_size() bytes on the context's device. A CPU context allocates its own if it is null.
  void* workspace = nullptr;
  void* stream = nullptr;
  int tactic = 0;
  opgraft_threads threads = {};
};

/// An instance with its per-context state on one device. Use it from one thread at a time.
/// Creating one touches the GPU only if the operator has CUDA state or tensor attributes.
class Context {
 public:
  Context(Instance instance, Device device);

  const Instance& instance() const { return instance_; }

  /// Checks types, formats and shapes, then runs the kernel. On CUDA it only enqueues, and may be captured in a graph.
  void run(std::span<const Tensor> inputs, std::span<const Tensor> outputs, const RunOptions& options = {});

 private:
  Instance instance_;
  Device device_;
  std::unique_ptr<opgraft_context, void (*)(opgraft_context*)> handle_;
  std::vector<std::byte> cpu_workspace_;
};

}  // namespace opgraft::op
