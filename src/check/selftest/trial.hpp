// One example of one operator, as part of an engine and as a CPU reference.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "check/driver/example.hpp"
#include "kit/op/instance.hpp"
#include "opgraft/engine.hpp"
#include "opgraft/graph.hpp"
#include "tensorrt/abi/version.hpp"

namespace opgraft::selftest {

class Trial {
 public:
  /// Nothing if that TensorRT cannot give the operator the example's inputs in `precision`.
  /// `name` starts the names of the trial's tensors.
  static std::optional<Trial> make(const op::Operator& op, const check::Example& example, DataType precision,
                                   trt::Major major, std::string name);

  /// Adds the node, with its inputs, outputs and their ranges.
  void add_to(Model& model, Profile& profile) const;
  Tensors inputs(bool largest) const;
  /// How an engine's outputs differ from the CPU kernel's; empty if they do not.
  std::string difference(const Tensors& inputs, const Tensors& outputs) const;

 private:
  Trial(op::Instance instance, check::Example example, std::vector<op::Type> types, std::string name);
  std::string difference_from_cpu(const Tensors& inputs, const Tensors& outputs) const;
  std::string input_name(std::size_t index) const { return name_ + "/in" + std::to_string(index); }
  std::string output_name(std::size_t index) const { return name_ + "/out" + std::to_string(index); }

  op::Instance instance_;
  check::Example example_;
  std::vector<op::Type> input_types_;
  std::string name_;
};

}  // namespace opgraft::selftest
