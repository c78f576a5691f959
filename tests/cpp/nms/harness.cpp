#include "harness.hpp"

#include <opgraft/cuda.hpp>

#include <algorithm>
#include <cmath>
#include <cstring>

#include "registry/find_operator.hpp"

namespace opgraft::test {
namespace {

constexpr std::byte dirt{0xFF};

std::vector<std::byte> bytes_in(const Tensor& tensor, op::Format format) {
  if (format == op::Format::linear) return {tensor.bytes().begin(), tensor.bytes().end()};
  const Dims& dims = tensor.dims();
  const std::int64_t cells = dims[2] * dims[3];
  const std::int64_t padded = (dims[1] + 7) / 8 * 8;
  std::vector<std::byte> bytes(dims[0] * cells * padded * 2, std::byte{0x70});  // a score that would win
  for (std::int64_t i = 0; std::cmp_less(i, tensor.size()); ++i) {
    const std::int64_t at = (i / cells / dims[1] * cells + i % cells) * padded + i / cells % dims[1];
    std::memcpy(&bytes[at * 2], &tensor.bytes()[i * 2], 2);
  }
  return bytes;
}

void run_on_cuda(op::Context& context, std::vector<op::Tensor> inputs, const std::vector<op::Tensor>& host_outputs) {
  const cuda::Stream stream;
  std::vector<cuda::Buffer> buffers;
  const auto dirty_buffer = [&](std::size_t size) -> void* {
    if (size == 0) return nullptr;
    cuda::fill(buffers.emplace_back(size).data(), dirt, size, stream.get());
    return buffers.back().data();
  };
  for (op::Tensor& input : inputs) {
    const void* host = std::exchange(input.data, dirty_buffer(op::byte_size(input)));
    if (input.data != nullptr) cuda::copy(input.data, host, op::byte_size(input), stream.get());
  }
  std::vector<op::Tensor> outputs = host_outputs;
  for (op::Tensor& output : outputs) output.data = dirty_buffer(op::byte_size(output));
  void* workspace = dirty_buffer(context.instance().workspace_size(op::Device::cuda, op::shapes_of(inputs)));

  const cuda::Graph graph(stream.get(), [&] { context.run(inputs, outputs, {workspace, stream.get()}); });
  graph.launch(stream.get());
  graph.launch(stream.get());
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    if (outputs[i].data == nullptr) continue;
    cuda::copy(host_outputs[i].data, outputs[i].data, op::byte_size(outputs[i]), stream.get());
  }
  stream.synchronize();
}

}  // namespace

op::Instance instance_of(std::string_view name, const op::Attributes& attributes, const op::WarningHandler& warn) {
  return {find_operator({&OperatorLibrary::builtin(), 1}, "opgraft", name).value(), attributes, warn};
}

std::vector<Tensor> run_operator(std::string_view name, const op::Attributes& attributes,
                                 const std::vector<Tensor>& inputs, op::Device device, op::Format format) {
  op::Context context(instance_of(name, attributes), device);
  std::vector<std::vector<std::byte>> storage;
  std::vector<op::Tensor> input_views;
  for (const Tensor& input : inputs) {
    void* data = storage.emplace_back(bytes_in(input, format)).data();
    input_views.push_back({static_cast<op::Type>(input.type()), input.dims(), data, format});
  }
  std::vector<op::Tensor> output_views = context.instance().describe_outputs(input_views);
  std::vector<Tensor> outputs;
  for (op::Tensor& view : output_views) {
    Tensor& output = outputs.emplace_back(static_cast<DataType>(view.type), view.shape);
    std::ranges::fill(output.bytes(), dirt);
    view.data = output.bytes().data();
  }
  if (device == op::Device::cuda) {
    run_on_cuda(context, input_views, output_views);
  } else {
    context.run(input_views, output_views);
  }
  return outputs;
}

Tensor generate(DataType type, const Dims& dims, const std::function<float(std::size_t)>& value) {
  std::vector<float> values(element_count(dims));
  for (std::size_t i = 0; i < values.size(); ++i) values[i] = value(i);
  return Tensor(dims, std::move(values)).cast(type);
}

testing::AssertionResult matches(const Tensor& actual, const std::vector<float>& expected, float tolerance) {
  const auto values = actual.to_vector<float>();
  if (values.size() != expected.size()) {
    return testing::AssertionFailure() << values.size() << " elements; expected " << expected.size();
  }
  for (std::size_t i = 0; i < values.size(); ++i) {
    if (values[i] == expected[i] || (std::isnan(values[i]) && std::isnan(expected[i]))) continue;
    if (std::abs(values[i] - expected[i]) <= tolerance * std::max(1.F, std::abs(expected[i]))) continue;
    return testing::AssertionFailure() << "element " << i << " of " << to_string(actual.dims()) << " is " << values[i]
                                       << "; expected " << expected[i];
  }
  return testing::AssertionSuccess();
}

}  // namespace opgraft::test
