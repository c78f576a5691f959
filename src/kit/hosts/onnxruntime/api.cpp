#include "kit/hosts/onnxruntime/api.hpp"

#include "kit/op/refuse.hpp"

namespace opgraft::hosts::onnxruntime {

bool Api::succeeds(OrtStatus* status) const {
  const Owned<OrtStatus> owned(status, table_->ReleaseStatus);
  return owned == nullptr;
}

void Api::check(OrtStatus* status) const {
  const Owned<OrtStatus> owned(status, table_->ReleaseStatus);
  if (owned != nullptr) op::refuse(table_->GetErrorMessage(owned.get()));
}

op::Tensor Api::describe(const OrtTensorTypeAndShapeInfo& info) const {
  ONNXTensorElementDataType type{};
  std::size_t rank = 0;
  check(table_->GetTensorElementType(&info, &type));
  check(table_->GetDimensionsCount(&info, &rank));
  op::Tensor tensor{static_cast<op::Type>(type), op::Shape(rank)};
  if (rank > 0) check(table_->GetDimensions(&info, tensor.shape.data(), rank));
  return tensor;
}

op::Tensor Api::view(const OrtValue& value) const {
  OrtTensorTypeAndShapeInfo* info = nullptr;
  check(table_->GetTensorTypeAndShape(&value, &info));
  const Owned<OrtTensorTypeAndShapeInfo> owned(info, table_->ReleaseTensorTypeAndShapeInfo);
  op::Tensor tensor = describe(*info);
  // The read-only accessor is newer than oldest_api.
  check(table_->GetTensorMutableData(const_cast<OrtValue*>(&value), &tensor.data));
  return tensor;
}

}  // namespace opgraft::hosts::onnxruntime
