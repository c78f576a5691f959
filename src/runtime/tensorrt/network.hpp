// A TensorRT network, with the parser that fills it and holds its weights.
#pragma once

#include <map>
#include <memory>
#include <string>

#include "opgraft/graph.hpp"
#include "runtime/tensorrt/library.hpp"

namespace opgraft::trt {

class Network {
 public:
  Network(const TensorRt& tensorrt, Handle builder);

  Handle handle() const { return network_; }
  /// Whether the parser imports this standard operator.
  bool imports(const std::string& op_type) const;

  /// A failure names the node.
  void parse(const Model& model);
  void set_int8_ranges(std::map<std::string, float, std::less<>> ranges);

 private:
  struct DestroyParser {
    Major major;
    void operator()(void* parser) const;
  };

  bool parse_bytes(const Model& model);
  void refuse_shape_inputs() const;

  OwnedHandle network_;
  std::unique_ptr<void, DestroyParser> parser_;
};

}  // namespace opgraft::trt
