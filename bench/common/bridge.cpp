// Lets a Python benchmark enqueue an opgraft operator, one of NVIDIA's plugins or an engine on buffers that it owns.
#include <nlohmann/json.hpp>
#include <opgraft/engine.hpp>

#include <deque>
#include <memory>

#include "base/fail.hpp"
#include "kit/op/instance.hpp"
#include "registry/find_operator.hpp"
#include "runtime/tensorrt/library.hpp"
#include "tensorrt/abi/plugin_v2.hpp"

namespace opgraft {
namespace {

using Json = nlohmann::json;

struct Job {
  std::function<void(cuda::StreamHandle)> enqueue;
  std::size_t workspace_bytes = 0;
};

std::vector<op::Tensor> tensors_of(const Json& list) {
  std::vector<op::Tensor> tensors;
  for (const Json& tensor : list) {
    tensors.push_back({static_cast<op::Type>(parse_data_type(tensor["type"].get<std::string>())), tensor["shape"],
                       reinterpret_cast<void*>(tensor["address"].get<std::uintptr_t>()),
                       tensor["hwc8"] ? op::Format::hwc8 : op::Format::linear});
  }
  return tensors;
}

op::Value value_of(const Json& value) {
  const Json list = value.is_array() ? value : Json::array({value});
  if (list.empty() || list[0].is_number_integer()) return list.get<op::Ints>();
  if (list[0].is_number()) return list.get<op::Floats>();
  return list.get<op::Strings>();
}

Job open_operator(const Json& request) {
  op::Attributes attributes;
  for (const auto& [name, value] : request["attributes"].items()) attributes[name] = value_of(value);
  const auto libraries = OperatorLibrary::builtin_and(request["libraries"].get<std::vector<std::filesystem::path>>());
  const std::string name = request["name"];
  const auto declared = find_operator(libraries, "opgraft", name);
  if (!declared) fail("no library has the operator {}", name);
  const op::Instance instance(*declared, attributes);
  const op::Device device = request["on_gpu"] ? op::Device::cuda : op::Device::cpu;
  const auto inputs = tensors_of(request["inputs"]);
  const auto outputs = tensors_of(request["outputs"]);
  const std::size_t bytes = instance.workspace_size(device, op::shapes_of(inputs));
  const auto workspace =
      std::make_shared<cuda::Buffer>(device == op::Device::cuda ? cuda::Buffer(bytes) : cuda::Buffer());
  const auto context = std::make_shared<op::Context>(instance, device);
  return {[=](cuda::StreamHandle stream) { context->run(inputs, outputs, {workspace->data(), stream}); }, bytes};
}

template <trt::Major M>
struct PluginTensors {
  explicit PluginTensors(const Json& list) {
    for (const op::Tensor& tensor : tensors_of(list)) {
      typename trt::PluginV2<M>::Range range{};
      range.desc.type = tensor.type == op::Type::float16 ? trt::ElementType::float16
                        : tensor.type == op::Type::int32 ? trt::ElementType::int32
                                                         : trt::ElementType::float32;
      for (const std::int64_t extent : tensor.shape) range.desc.dims.extent[range.desc.dims.rank++] = extent;
      range.min = range.max = range.desc.dims;
      ranges.push_back(range);
      descs.push_back(range.desc);
      addresses.push_back(tensor.data);
    }
  }

  std::vector<typename trt::PluginV2<M>::Range> ranges;
  std::vector<typename trt::PluginV2<M>::Desc> descs;
  std::vector<void*> addresses;
};

template <trt::Major M>
std::shared_ptr<trt::PluginV2<M>> create_plugin(void* creator, const Json& attributes) {
  std::deque<std::int32_t> integers;
  std::deque<float> reals;
  std::vector<trt::Field> fields;
  for (const auto& [name, value] : attributes.items()) {
    fields.push_back(value.is_number_integer()
                         ? trt::Field{name.c_str(), &integers.emplace_back(value), trt::FieldType::int32, 1}
                         : trt::Field{name.c_str(), &reals.emplace_back(value), trt::FieldType::float32, 1});
  }
  const trt::FieldList list{static_cast<std::int32_t>(fields.size()), fields.data()};
  auto* plugin = static_cast<trt::CreatorV2<M>*>(creator)->create("benchmark", &list);
  if (plugin == nullptr) fail("NVIDIA's plugin refused {}", attributes.dump());
  return {static_cast<trt::PluginV2<M>*>(plugin), [](auto* owned) { owned->destroy(); }};
}

Job open_plugin(const Json& request) {
  const trt::TensorRt& tensorrt = trt::TensorRt::get();
  tensorrt.load_plugins({});
  const std::string name = request["name"];
  void* creator = tensorrt.registry().find(name.c_str(), "1", "");
  if (creator == nullptr || tensorrt.major() == trt::Major::v11) fail("{} needs TensorRT 8 or 10", name);
  return trt::visit(tensorrt.major(), [&]<trt::Major M>() {
    const auto plugin = create_plugin<M>(creator, request["attributes"]);
    const PluginTensors<M> in(request["inputs"]);
    const PluginTensors<M> out(request["outputs"]);
    plugin->configure(in.ranges.data(), in.ranges.size(), out.ranges.data(), out.ranges.size());
    if (plugin->initialize() != 0) fail("{} did not initialize", name);
    const auto workspace = std::make_shared<cuda::Buffer>(
        plugin->workspace_size(in.descs.data(), in.descs.size(), out.descs.data(), out.descs.size()));
    const auto enqueue = [=](cuda::StreamHandle stream) {
      const int status = plugin->enqueue(in.descs.data(), out.descs.data(), in.addresses.data(), out.addresses.data(),
                                         workspace->data(), stream);
      if (status != 0) fail("{} failed with status {}", name, status);
    };
    return Job{enqueue, workspace->size()};
  });
}

ExecutionContext context_at_shapes(const Engine& engine, const Json& shapes) {
  ExecutionContext context(engine);
  for (const auto& [name, shape] : shapes.items()) context.set_shape(name, shape.get<Dims>());
  return context;
}

Json describe_engine(const Json& request) {
  const Engine engine(request["path"].get<std::string>());
  const ExecutionContext context = context_at_shapes(engine, request["shapes"]);
  const auto describe = [&](const std::vector<TensorInfo>& tensors) {
    Json list = Json::array();
    for (const TensorInfo& info : tensors) list.push_back({info.name, to_string(info.type), context.shape(info.name)});
    return list;
  };
  return {{"inputs", describe(engine.inputs())}, {"outputs", describe(engine.outputs())}};
}

Job open_engine(const Json& request) {
  const Engine engine(request["path"].get<std::string>());
  const auto context = std::make_shared<ExecutionContext>(context_at_shapes(engine, request["shapes"]));
  for (const auto& [name, address] : request["bindings"].items()) {
    context->bind(name, reinterpret_cast<void*>(address.get<std::uintptr_t>()));
  }
  return {[=](cuda::StreamHandle stream) { context->enqueue(stream); }};
}

Json answer(const Json& request) {
  static std::vector<Job> jobs;
  const std::string action = request["action"];
  if (action == "tensorrt_version") return tensorrt_version();
  if (action == "tensors") return describe_engine(request);
  if (action == "enqueue") {
    jobs.at(request["job"]).enqueue(reinterpret_cast<cuda::StreamHandle>(request["stream"].get<std::uintptr_t>()));
    return {};
  }
  if (action == "close") {
    jobs.at(request["job"]) = {};
    return {};
  }
  jobs.push_back(action == "operator" ? open_operator(request)
                 : action == "plugin" ? open_plugin(request)
                                      : open_engine(request));
  return {{"job", jobs.size() - 1}, {"workspace", jobs.back().workspace_bytes}};
}

}  // namespace
}  // namespace opgraft

/// JSON in, JSON out: {"result": ...} or {"error": "..."}. The reply lasts until the next call.
extern "C" const char* bench_request(const char* request) {
  static std::string reply;
  try {
    reply = opgraft::Json{{"result", opgraft::answer(opgraft::Json::parse(request))}}.dump();
  } catch (const std::exception& error) {
    reply = opgraft::Json{{"error", error.what()}}.dump();
  }
  return reply.c_str();
}
