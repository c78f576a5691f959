// A TensorRT network, with the parser that fills it and holds its weights.
#pragma once

#include <map>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "opgraft/graph.hpp"
#include "runtime/tensorrt/library.hpp"
#include "runtime/tensorrt/node_layers.hpp"

namespace opgraft::trt {

class Network {
 public:
  Network(const TensorRt& tensorrt, Handle builder);

  Handle handle() const { return network_; }

  /// A failure names the node.
  void parse(const Model& model);
  /// Those of the parsed model's inputs whose values decide a shape.
  std::vector<ValueInfo> shape_deciding(std::vector<ValueInfo> inputs) const;
  /// Pins the layers of the nodes with these first outputs. Returns whether there was any to pin.
  bool keep_in_float32(const std::set<std::string, std::less<>>& nodes);
  void set_int8_ranges(std::map<std::string, float, std::less<>> ranges);

 private:
  struct DestroyParser {
    Major major;
    void operator()(void* parser) const;
  };

  bool parse_bytes(const Model& model);

  OwnedHandle network_;
  std::unique_ptr<void, DestroyParser> parser_;
  NodeLayers node_layers_;
};

}  // namespace opgraft::trt
