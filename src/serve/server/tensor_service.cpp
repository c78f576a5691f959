#include <algorithm>

#include "base/fail.hpp"
#include "base/text.hpp"
#include "serve/server/service.hpp"

namespace opgraft::serve {
namespace {

std::int64_t rows_of(const Exchange& exchange) { return exchange.inputs.begin()->second.dims.at(0); }

/// One input of every request, end to end.
Tensor join(std::span<Exchange* const> batch, const TensorInfo& input) {
  Dims dims;
  std::vector<const Payload*> parts;
  for (const Exchange* exchange : batch) {
    const auto found = exchange->inputs.find(input.name);
    if (found == exchange->inputs.end()) fail("the input '{}' is missing", printable(input.name));
    const Payload& part = found->second;
    if (part.type != input.type || part.bytes.size() != element_count(part.dims) * size_of(input.type)) {
      fail("the data of '{}' is not {} {}", printable(input.name), to_string(input.type), to_string(part.dims));
    }
    if (parts.empty()) {
      dims = part.dims;
    } else if (dims.size() == part.dims.size() && std::equal(dims.begin() + 1, dims.end(), part.dims.begin() + 1)) {
      dims[0] += part.dims[0];
    } else {
      fail("requests of different shapes cannot be joined");
    }
    parts.push_back(&part);
  }
  // Triton has no scalars, so one travels as a tensor of one element.
  if (input.dims.empty() && dims == Dims{1}) dims.clear();
  Tensor joined(input.type, dims);
  auto end = joined.bytes().begin();
  for (const Payload* part : parts) end = std::ranges::copy(std::as_bytes(std::span(part->bytes)), end).out;
  return joined;
}

Payload to_payload(DataType type, Dims dims, std::span<const std::byte> bytes) {
  if (dims.empty()) dims = {1};
  return {type, std::move(dims), std::string(reinterpret_cast<const char*>(bytes.data()), bytes.size())};
}

/// Gives each request its rows of an output.
void share(const std::string& name, const Tensor& output, std::span<Exchange* const> batch) {
  std::int64_t rows = 0;
  for (const Exchange* exchange : batch) rows += rows_of(*exchange);
  if (output.dims().empty() || output.dims()[0] != rows) {
    fail("the output '{}' is {} for a batch of {}: its rows are not the requests'", printable(name),
         to_string(output.dims()), rows);
  }
  std::span<const std::byte> rest = output.bytes();
  for (Exchange* exchange : batch) {
    Dims dims = output.dims();
    dims[0] = rows_of(*exchange);
    const std::size_t size = element_count(dims) * size_of(output.type());
    exchange->outputs[name] = to_payload(output.type(), dims, rest.first(size));
    exchange->batch = static_cast<std::size_t>(dims[0]);
    rest = rest.subspan(size);
  }
}

class TensorService final : public Service {
 public:
  TensorService(Session session, bool batched) : session_(std::move(session)), batched_(batched) {}

 private:
  void run(std::span<Exchange* const> batch) const override {
    if (!batched_ && batch.size() > 1) fail("this model takes one request at a time");
    Tensors inputs;
    for (const TensorInfo& input : session_.inputs()) inputs[input.name] = join(batch, input);
    for (const auto& [name, output] : session_.run(inputs)) {
      if (batched_) {
        share(name, output, batch);
      } else {
        batch.front()->outputs[name] = to_payload(output.type(), output.dims(), output.bytes());
      }
    }
  }

  Session session_;
  bool batched_;
};

}  // namespace

std::unique_ptr<Service> make_tensor_service(Session session, bool batched) {
  return std::make_unique<TensorService>(std::move(session), batched);
}

}  // namespace opgraft::serve
