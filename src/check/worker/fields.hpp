// Attributes and serialized state, and the temporary memory in which a plugin receives them.
#pragma once

#include <cstdint>
#include <string>
#include <tuple>
#include <vector>

#include "check/driver/example.hpp"
#include "check/worker/pages.hpp"
#include "tensorrt/abi/types.hpp"

namespace opgraft::check {

struct OwnedField {
  std::string name;
  trt::FieldType type = trt::FieldType::bytes;
  std::int32_t length = 0;
  std::string data;

  auto members() { return std::tie(name, type, length, data); }
};

/// The state of a V2 plugin is one field of bytes, without a name.
using Fields = std::vector<OwnedField>;

/// Typed as TensorRT's ONNX parser types them: by the value, whatever the creator declares.
Fields fields_of(const std::map<std::string, ExampleValue>& attributes);
Fields copy_of(const trt::FieldList& list);

/// What one call to a creator is lent.
class Loan {
 public:
  explicit Loan(const Fields& fields);

  const char* layer_name() const { return layer_name_; }
  const trt::FieldList* list() const { return list_; }
  /// From now on, any use of what was lent crashes.
  void revoke() const { pages_.revoke(); }

 private:
  Pages pages_;
  const char* layer_name_ = nullptr;
  const trt::FieldList* list_ = nullptr;
};

}  // namespace opgraft::check
