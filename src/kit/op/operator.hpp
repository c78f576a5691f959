// A host's view of an operator's declaration. Like all of the kit, it reports failure by throwing opgraft::Error.
#pragma once

#include <compare>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "kit/op/tensor.hpp"

namespace opgraft::op {

/// `domain` is an ONNX domain or a TensorRT namespace.
struct Name {
  std::string domain;
  std::string name;
  auto operator<=>(const Name&) const = default;
};

enum class Role : std::int32_t {
  data = OPGRAFT_ROLE_DATA,
  shape = OPGRAFT_ROLE_SHAPE,
  in_place = OPGRAFT_ROLE_IN_PLACE,
  counted = OPGRAFT_ROLE_COUNTED,
  count = OPGRAFT_ROLE_COUNT,
};

/// A cheap handle, valid while the library stays loaded.
class Operator {
 public:
  explicit Operator(const opgraft_operator& descriptor) : descriptor_(&descriptor) {}

  const opgraft_operator& descriptor() const { return *descriptor_; }
  std::string domain() const { return descriptor_->domain; }
  std::string name() const { return descriptor_->name; }
  int version() const { return descriptor_->version; }
  bool runs_on(Device device) const { return (descriptor_->devices & static_cast<int>(device)) != 0; }
  bool has_trait(std::int64_t trait) const;
  bool declares_half_precision() const;
  /// At least 1. Only CUDA kernels have alternatives.
  int tactic_count() const { return static_cast<int>(descriptor_->tactic_count); }

  std::span<const opgraft_attribute> attributes() const {
    return {descriptor_->attributes, descriptor_->attribute_count};
  }
  std::span<const opgraft_port> inputs() const { return {descriptor_->inputs, descriptor_->input_count}; }
  std::span<const opgraft_port> outputs() const { return {descriptor_->outputs, descriptor_->output_count}; }
  std::span<const opgraft_signature> signatures() const {
    return {descriptor_->signatures, descriptor_->signature_count};
  }
  std::span<const char* const> examples() const { return {descriptor_->examples, descriptor_->example_count}; }

  /// Null if there is none of that name.
  const opgraft_attribute* find_attribute(std::string_view name) const;
  /// The index in inputs() of a node's input `position`: they differ for a variadic input. Throws if there is none.
  std::size_t input_port(std::size_t position) const;

  /// By a node's positions. One beyond the ports is data.
  Role input_role(std::size_t position) const;
  Role output_role(std::size_t position) const;
  /// The positions of the inputs that decide a shape.
  std::vector<std::size_t> shape_inputs() const;
  /// The input that an output is the update of, if any.
  std::optional<std::size_t> updated_input(std::size_t output) const;
  /// Whether its last output is the number of rows in the counted ones.
  bool counts_rows() const { return output_role(outputs().size() - 1) == Role::count; }
  /// Of the inputs and then the outputs; empty if all are data.
  std::span<const std::int32_t> roles() const;

  /// Every spelling to register, without repeats; the operator's own comes first.
  std::vector<Name> onnx_names() const;
  std::vector<Name> tensorrt_names(int tensorrt_major) const;

  /// For people: "(float16:hwc8..., int32?) -> (float32)".
  std::string describe(const opgraft_signature& signature) const;

 private:
  const opgraft_operator* descriptor_;
};

/// What opgraft_get_library() returned, as operators. Refuses a library that is broken or has a newer ABI.
std::vector<Operator> operators_of(const opgraft_library& library);

/// The operators that OPGRAFT_OP declared in the calling shared object or program, sorted by name. Safe to call from a
/// static initialiser.
const opgraft_library& this_library() noexcept;

}  // namespace opgraft::op
