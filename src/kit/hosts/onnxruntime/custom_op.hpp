// This library's operators as ONNX Runtime's OrtCustomOp tables.
#pragma once

#include <list>
#include <map>
#include <string>
#include <vector>

#include "kit/hosts/onnxruntime/api.hpp"
#include "kit/op/operator.hpp"

namespace opgraft::hosts::onnxruntime {

/// One name, on one provider, for one combination of types.
struct CustomOp : OrtCustomOp {
  Api api;
  std::string name;
  op::Device device;
  /// Of the inputs and then the outputs.
  std::vector<op::Type> types;
  /// ONNX Runtime has one schema for a name, so a node's plugin_version chooses among these.
  std::vector<op::Operator> versions;
};

using Catalog = std::map<op::Name, std::list<CustomOp>>;

Catalog make_catalog(const Api& api);

}  // namespace opgraft::hosts::onnxruntime
