#include "runtime/executor.hpp"

#include "base/fail.hpp"
#include "base/folder.hpp"
#include "graph/plugin_nodes.hpp"
#include "graph/quantization.hpp"
#include "graph/unsigned_products.hpp"
#include "opgraft/graph.hpp"
#include "opgraft/operator_library.hpp"
#include "runtime/onnxruntime/api.hpp"

namespace opgraft::runtime {
namespace {

using onnxruntime::api;
using onnxruntime::check;
using onnxruntime::make;
using onnxruntime::Owned;

Owned<OrtSessionOptions> session_options(const Model& model, const SessionOptions& wanted) {
  onnxruntime::environment();  // Providers and libraries log through it.
  auto options = make(api().ReleaseSessionOptions, api().CreateSessionOptions);
  check(api().SetIntraOpNumThreads(options.get(), wanted.threads));
  if (!wanted.optimize) check(api().SetSessionGraphOptimizationLevel(options.get(), ORT_DISABLE_ALL));
  // Idle workers would otherwise spin on the cores that decode the next images.
  check(api().AddSessionConfigEntry(options.get(), "session.force_spinning_stop", "1"));
  // On processors without VNNI, the int8 products that it makes of Q/DQ pairs saturate.
  check(api().AddSessionConfigEntry(options.get(), "session.x64quantprecision", "1"));
  // To avoid that it adds a zero point where there is none: a scalar, which it then refuses beside per-axis scales.
  if (graph::omits_zero_points(model))
    check(api().AddSessionConfigEntry(options.get(), "session.disable_quant_qdq", "1"));
  if (wanted.runtime == Runtime::cuda) onnxruntime::use_cuda_provider(options.get());
  for (const OperatorLibrary& library : OperatorLibrary::builtin_and(wanted.plugins)) {
    if (library.symbol("RegisterCustomOps") == nullptr) continue;  // It serves TensorRT only.
    check(api().RegisterCustomOpsLibrary_V2(options.get(), library.path().c_str()));
  }
  return options;
}

TensorInfo describe(std::string name, const OrtTensorTypeAndShapeInfo* tensor) {
  if (tensor == nullptr) return {.name = std::move(name), .type = DataType::undefined, .dims = {}};
  ONNXTensorElementDataType type{};
  std::size_t rank = 0;
  check(api().GetTensorElementType(tensor, &type));
  check(api().GetDimensionsCount(tensor, &rank));
  Dims dims(rank);
  check(api().GetDimensions(tensor, dims.data(), rank));
  return {.name = std::move(name), .type = static_cast<DataType>(type), .dims = std::move(dims)};
}

/// A session's inputs or its outputs, whichever the three functions ask about.
std::vector<TensorInfo> describe_all(const OrtSession* session, decltype(OrtApi::SessionGetInputCount) get_count,
                                     decltype(OrtApi::SessionGetInputName) get_name,
                                     decltype(OrtApi::SessionGetInputTypeInfo) get_type) {
  OrtAllocator* allocator = nullptr;
  std::size_t count = 0;
  check(api().GetAllocatorWithDefaultOptions(&allocator));
  check(get_count(session, &count));
  std::vector<TensorInfo> infos;
  for (std::size_t i = 0; i < count; ++i) {
    char* allocated = nullptr;
    check(get_name(session, i, allocator, &allocated));
    std::string name = allocated;
    allocator->Free(allocator, allocated);
    const auto type = make(api().ReleaseTypeInfo, get_type, session, i);
    const OrtTensorTypeAndShapeInfo* tensor = nullptr;
    check(api().CastTypeInfoToTensorInfo(type.get(), &tensor));
    infos.push_back(describe(std::move(name), tensor));
  }
  return infos;
}

Tensor copy_out(const TensorInfo& output, OrtValue* value) {
  if (size_of(output.type) == 0) fail("the output '{}' is not a tensor of numbers", output.name);
  const auto shape = make(api().ReleaseTensorTypeAndShapeInfo, api().GetTensorTypeAndShape, value);
  const TensorInfo info = describe({}, shape.get());
  void* data = nullptr;
  check(api().GetTensorMutableData(value, &data));
  const std::span bytes(static_cast<const std::byte*>(data), element_count(info.dims) * size_of(info.type));
  return Tensor::copy_of(info.type, info.dims, bytes);
}

class OnnxRuntimeExecutor : public Executor {
 public:
  explicit OnnxRuntimeExecutor(Owned<OrtSession> session)
      : session_(std::move(session)),
        host_memory_(make(api().ReleaseMemoryInfo, api().CreateCpuMemoryInfo, OrtDeviceAllocator, OrtMemTypeDefault)) {
    inputs = describe_all(session_.get(), api().SessionGetInputCount, api().SessionGetInputName,
                          api().SessionGetInputTypeInfo);
    outputs = describe_all(session_.get(), api().SessionGetOutputCount, api().SessionGetOutputName,
                           api().SessionGetOutputTypeInfo);
  }

  Tensors run(const Tensors& feeds) override {
    std::vector<Owned<OrtValue>> owners;
    owners.reserve(feeds.size() + outputs.size());
    std::vector<const char*> input_names;
    std::vector<const OrtValue*> input_values;
    for (const auto& [name, tensor] : feeds) {
      input_names.push_back(name.c_str());
      input_values.push_back(owners.emplace_back(borrow(tensor)).get());
    }
    std::vector<const char*> output_names;
    for (const TensorInfo& output : outputs) output_names.push_back(output.name.c_str());

    std::vector<OrtValue*> output_values(outputs.size());
    check(api().Run(session_.get(), nullptr, input_names.data(), input_values.data(), feeds.size(), output_names.data(),
                    outputs.size(), output_values.data()));
    for (OrtValue* value : output_values) owners.emplace_back(value, api().ReleaseValue);

    Tensors results;
    for (std::size_t i = 0; i < outputs.size(); ++i) results[outputs[i].name] = copy_out(outputs[i], output_values[i]);
    return results;
  }

 private:
  Owned<OrtValue> borrow(const Tensor& tensor) const {
    return make(api().ReleaseValue, api().CreateTensorWithDataAsOrtValue, host_memory_.get(),
                const_cast<std::byte*>(tensor.bytes().data()), tensor.bytes().size(), tensor.dims().data(),
                tensor.dims().size(), static_cast<ONNXTensorElementDataType>(tensor.type()));
  }

  Owned<OrtSession> session_;
  Owned<OrtMemoryInfo> host_memory_;
};

Owned<OrtSession> create_session(const Model& model, const OrtSessionOptions* options) {
  const OrtEnv* environment = onnxruntime::environment();
  if (model.fits_in_bytes()) {
    const std::string bytes = model.to_bytes();
    return make(api().ReleaseSession, api().CreateSessionFromArray, environment, bytes.data(), bytes.size(), options);
  }
  const TemporaryFolder folder;
  const std::filesystem::path file = folder.path() / "model.onnx";
  model.save(file);
  return make(api().ReleaseSession, api().CreateSession, environment, file.c_str(), options);
}

}  // namespace

std::unique_ptr<Executor> onnxruntime_executor(const Model& model, const SessionOptions& options) {
  graph::require_plugin_nodes_as_declared(model, options.plugins);
  const std::optional<Model> shifted = graph::with_unsigned_products(model, options.plugins);
  const Model& exact = shifted ? *shifted : model;
  return std::make_unique<OnnxRuntimeExecutor>(create_session(exact, session_options(exact, options).get()));
}

}  // namespace opgraft::runtime
