// One name under which one TensorRT generation finds an operator: what its creators have in common.
#pragma once

#include <string>
#include <vector>

#include "kit/op/instance.hpp"
#include "tensorrt/abi/types.hpp"
#include "tensorrt/abi/version.hpp"

namespace opgraft::trt {

/// Lives as long as the library, so plugins refer to it.
class Entry {
 public:
  Entry(Major major, op::Operator op, op::Name name);
  Entry(const Entry&) = delete;
  Entry& operator=(const Entry&) = delete;

  Major major() const { return major_; }
  const op::Operator& op() const { return op_; }
  const char* name() const { return name_.name.c_str(); }
  const char* name_space() const { return name_.domain.c_str(); }
  const char* version() const { return version_.c_str(); }

  /// The attributes that the ONNX parser is to pass on.
  const FieldList* declared_fields() const { return &declared_; }
  /// Copies and checks the fields of a new plugin.
  op::Instance bind(const FieldList* fields) const;

 private:
  op::Value read(const opgraft_attribute& attribute, const Field& field) const;

  Major major_;
  op::Operator op_;
  op::Name name_;
  std::string version_;
  std::vector<Field> fields_;
  FieldList declared_;
};

}  // namespace opgraft::trt
