// Conversion between graph.hpp's structs and ONNX's messages. Only this folder includes protobuf.
#pragma once

#include <onnx/onnx_pb.h>

#include <functional>
#include <string_view>

#include "graph/storage.hpp"
#include "opgraft/graph.hpp"

namespace opgraft::graph {

namespace onnx = ONNX_NAMESPACE;

/// Gives a storage the bytes that a tensor's external_data refers to.
using Resolver = std::function<void(const onnx::TensorProto&, Constant::Storage&)>;
/// May record in the message that the constant's elements are elsewhere, and then returns true.
using Placer = std::function<bool(const Constant&, onnx::TensorProto&)>;

// Reading takes the message apart: weights are moved, not copied.
Model read_model(onnx::ModelProto& proto, const Resolver& resolve);
Constant read_tensor(onnx::TensorProto& proto, const Resolver& resolve);
/// For one that has no external data.
Attribute read_attribute(onnx::AttributeProto& proto);
ValueInfo read_value(onnx::ValueInfoProto& proto);

/// Everything but the main graph's dense initializers, which callers treat in their own ways.
void write_model(const Model& model, onnx::ModelProto& proto, const Placer& place);
void write_graph(const Graph& graph, onnx::GraphProto& proto, const Placer& place);
void write_function(const Function& function, onnx::FunctionProto& proto, const Placer& place);
void write_node(const Node& node, onnx::NodeProto& proto, const Placer& place);
void write_attribute(const Attribute& attribute, onnx::AttributeProto& proto, const Placer& place);
void write_initializer(const Initializer& initializer, onnx::TensorProto& proto, const Placer& place);
void write_tensor(const Constant& constant, onnx::TensorProto& proto, const Placer& place = {});
void write_value(const ValueInfo& value, onnx::ValueInfoProto& proto);

/// Starts a message from the fields that its struct did not spell out.
void restore(const std::string& extras, google::protobuf::MessageLite& proto);
void set_external(onnx::TensorProto& proto, std::string_view key, const std::string& value);
/// The value of an external_data entry, or an empty string.
std::string external_entry(const onnx::TensorProto& proto, std::string_view key);

/// The model as one of ONNX's tools leaves it. Weights are replaced by their numbers for the trip.
Model through_onnx(const Model& model, const std::function<void(onnx::ModelProto&)>& change);

/// A Placer that leaves weights out. ONNX's tools take a location that starts with '#' on trust.
bool detach_weights(const Constant& constant, onnx::TensorProto& proto);

}  // namespace opgraft::graph
