// A node's attributes. ONNX Runtime has one way to read them while it infers shapes, and another for kernels.
#pragma once

#include <functional>
#include <optional>
#include <span>

#include "kit/hosts/onnxruntime/api.hpp"
#include "kit/op/instance.hpp"

namespace opgraft::hosts::onnxruntime {

/// The node's value for a declared attribute, in the type that the model gives it.
using AttributeReader = std::function<std::optional<op::Value>(const opgraft_attribute&)>;

AttributeReader attributes_of(const Api& api, const OrtKernelInfo& node);
AttributeReader attributes_of(const Api& api, const OrtShapeInferContext& node);

/// Binds the one of `versions` that the node's plugin_version names, or the first if it names none.
op::Instance instantiate(std::span<const op::Operator> versions, const AttributeReader& read,
                         const op::WarningHandler& warn = {});

}  // namespace opgraft::hosts::onnxruntime
