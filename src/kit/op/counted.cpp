#include "kit/op/counted.hpp"

#include <cstring>

#include "kit/op/bound.hpp"

namespace opgraft::op {

void copy_from(const Operator& op, Device device, const void* from, Device to_device, void* to, std::size_t bytes,
               void* stream) {
  if (bytes == 0) return;
  if (device == Device::cpu) {
    std::memcpy(to, from, bytes);
    return;
  }
  CallLog log(op);
  const opgraft_operator& descriptor = op.descriptor();
  log.check(descriptor.copy_from_gpu(&descriptor, static_cast<std::int32_t>(to_device), to, from, bytes, stream,
                                     log.get()) == 0);
}

void cut_to_count(const Operator& op, Device device, std::span<Tensor> outputs, void* stream) {
  if (!op.counts_rows()) return;
  std::int32_t count = 0;
  copy_from(op, device, outputs.back().data, Device::cpu, &count, sizeof count, stream);
  for (std::size_t output = 0; output < outputs.size(); ++output) {
    if (op.output_role(output) != Role::counted) continue;
    std::int64_t& rows = outputs[output].shape.at(0);
    if (count < 0 || count > rows) {
      refuse(op.name(), ": its kernel counted ", count, " rows, but '", op.outputs()[output].name, "' has room for ",
             rows);
    }
    rows = count;
  }
}

}  // namespace opgraft::op
