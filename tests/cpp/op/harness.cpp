#include "harness.hpp"

#include <dlfcn.h>

#include <opgraft/op/number.hpp>

#include <cmath>
#include <cstring>
#include <memory>

#include "kit/op/refuse.hpp"

#if OPGRAFT_WITH_CUDA
#include <cuda_runtime_api.h>
#endif

namespace opgraft::op {
namespace {

using Memory = std::shared_ptr<void>;

template <class Action>
void with_element_type(Type type, const Action& action) {
  switch (type) {
    case Type::float32: return action(float{});
    case Type::float16: return action(kit::Half{});
    case Type::bfloat16: return action(kit::BFloat16{});
    case Type::int8: return action(std::int8_t{});
    case Type::boolean:
    case Type::uint8: return action(std::uint8_t{});
    case Type::int32: return action(std::int32_t{});
    case Type::int64: return action(std::int64_t{});
    default: return;
  }
}

#if OPGRAFT_WITH_CUDA
void check(cudaError_t status) {
  if (status != cudaSuccess) refuse(cudaGetErrorString(status));
}
#endif

/// Exactly `bytes`, so that a sanitizer sees an overrun; dirty; and within the reach of both devices.
Memory allocate([[maybe_unused]] Device device, std::size_t bytes) {
  if (bytes == 0) return nullptr;
  Memory memory(std::malloc(bytes), std::free);
#if OPGRAFT_WITH_CUDA
  if (device == Device::cuda) {
    void* managed = nullptr;
    check(cudaMallocManaged(&managed, bytes));
    memory.reset(managed, cudaFree);
  }
#endif
  std::memset(memory.get(), 0x7B, bytes);
  return memory;
}

void execute([[maybe_unused]] Device device, const std::function<void(void* stream)>& enqueue) {
#if OPGRAFT_WITH_CUDA
  if (device == Device::cuda) {
    cudaStream_t stream = nullptr;
    cudaGraph_t graph = nullptr;
    cudaGraphExec_t replay = nullptr;
    check(cudaStreamCreate(&stream));
    check(cudaStreamBeginCapture(stream, cudaStreamCaptureModeThreadLocal));
    EXPECT_NO_THROW(enqueue(stream));
    check(cudaStreamEndCapture(stream, &graph));
    check(cudaGraphInstantiate(&replay, graph, 0));
    check(cudaGraphLaunch(replay, stream));
    check(cudaStreamSynchronize(stream));
    check(cudaGraphExecDestroy(replay));
    check(cudaGraphDestroy(graph));
    check(cudaStreamDestroy(stream));
    return;
  }
#endif
  enqueue(nullptr);
}

}  // namespace

Operator find_operator(std::string_view name, int version) {
  for (const char* path : {"tests/libsample_ops.so", "lib/libopgraft_ops.so", "tests/librole_ops.so"}) {
    void* library = dlopen((test::build_dir() / path).c_str(), RTLD_NOW);
    if (library == nullptr) refuse(dlerror());
    const auto get_library = reinterpret_cast<decltype(&opgraft_get_library)>(dlsym(library, OPGRAFT_LIBRARY_SYMBOL));
    for (const Operator& op : operators_of(*get_library())) {
      if (op.name() == name && op.version() == version) return op;
    }
  }
  refuse("no library has ", name);
}

std::vector<Array> run(Context& context, Device device, const std::vector<Array>& inputs, std::vector<Tensor> outputs,
                       const RunSettings& settings) {
  std::vector<Memory> buffers;
  const auto place = [&](Tensor& tensor) {
    const std::size_t shift = settings.misalignment * size_of(tensor.type);
    tensor.data = static_cast<char*>(buffers.emplace_back(allocate(device, shift + byte_size(tensor))).get()) + shift;
  };

  std::vector<Tensor> tensors;
  for (const Array& input : inputs) {
    Tensor& tensor = tensors.emplace_back(input.tensor);
    place(tensor);
    with_element_type(tensor.type, [&]<class T>(T) {
      for (std::size_t i = 0; i < input.values.size(); ++i) static_cast<T*>(tensor.data)[i] = input.values[i];
    });
  }
  if (outputs.empty()) outputs = context.instance().describe_outputs(tensors);
  for (Tensor& output : outputs) place(output);

  Tensor workspace{Type::uint8,
                   {static_cast<std::int64_t>(context.instance().workspace_size(device, shapes_of(tensors)))}};
  place(workspace);
  execute(device, [&](void* stream) {
    context.run(tensors, outputs, {.workspace = workspace.data, .stream = stream, .tactic = settings.tactic});
  });

  std::vector<Array> results;
  for (const Tensor& output : outputs) {
    with_element_type(output.type, [&]<class T>(T) {
      const T* elements = static_cast<const T*>(output.data);
      results.push_back({output, Numbers(elements, elements + (byte_size(output) / sizeof(T)))});
    });
  }
  return results;
}

std::vector<Array> run(const Instance& instance, Device device, const std::vector<Array>& inputs,
                       std::vector<Tensor> outputs, const RunSettings& settings) {
  Context context(instance, device);
  return run(context, device, inputs, std::move(outputs), settings);
}

Array random_array(std::mt19937& random, Type type, const Shape& shape, double low, double high) {
  Array array{{type, shape}};
  std::uniform_real_distribution<double> uniform(low, high);
  with_element_type(type, [&]<class T>(T) {
    array.values.resize(byte_size(array.tensor) / sizeof(T));
    for (double& value : array.values) value = static_cast<T>(uniform(random));
  });
  return array;
}

testing::AssertionResult all_close(const Numbers& actual, const Numbers& expected, double tolerance) {
  if (actual.size() != expected.size()) {
    return testing::AssertionFailure() << actual.size() << " elements, not " << expected.size();
  }
  for (std::size_t i = 0; i < actual.size(); ++i) {
    if (actual[i] == expected[i] || (std::isnan(actual[i]) && std::isnan(expected[i]))) continue;
    if (std::isfinite(expected[i]) &&
        std::abs(actual[i] - expected[i]) <= tolerance * std::max(1.0, std::abs(expected[i])))
      continue;
    return testing::AssertionFailure() << "element " << i << " is " << actual[i] << ", not " << expected[i];
  }
  return testing::AssertionSuccess();
}

}  // namespace opgraft::op
