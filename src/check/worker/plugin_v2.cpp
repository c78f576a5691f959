// IPluginV2DynamicExt and IPluginCreator.
#include "tensorrt/abi/plugin_v2.hpp"

#include <fmt/format.h>

#include "check/worker/plugin.hpp"

namespace opgraft::check {
namespace {

/// Room after the promised size, in which a serialize that writes too much can be caught alive.
constexpr std::size_t serialization_slack = 4096;

template <trt::Major M>
class PluginOfV2 final : public Plugin {
  using E = trt::Extent<M>;

 public:
  PluginOfV2(trt::PluginV2Base<M>& object, std::shared_ptr<const Loan> loan) : Plugin(std::move(loan)), base_(object) {}

  ~PluginOfV2() override {
    if (attached_) tear_down("detachFromContext", [&] { dynamic().detach(); });
    if (initialized_) tear_down("terminate", [&] { base_.terminate(); });
    tear_down("destroy", [&] { base_.destroy(); });
  }

  Identity identity() override { return identity_of(base_, label(), "getPluginType"); }

  std::unique_ptr<Plugin> clone() override {
    begin(Job::clones, "clone");
    trt::PluginV2Base<M>* copy = base_.clone();
    if (copy == nullptr || copy == &base_) fail_to_clone();
    return end_call_with(std::make_unique<PluginOfV2>(*copy, loan()));
  }

  Fields serialize() override {
    begin(Job::round_trip, "getSerializationSize");
    const std::size_t size = base_.serialized_size();
    end_call(std::to_string(size));
    const Pages buffer(size + serialization_slack);
    const std::span<std::byte> bytes = buffer.bytes();
    std::ranges::fill(bytes, dirt());
    begin(Job::round_trip, "serialize");
    base_.serialize(bytes.data());
    end_call();

    const auto last = std::find_if(bytes.rbegin(), bytes.rend(), [](std::byte value) { return value != dirt(); });
    if (const auto written = static_cast<std::size_t>(bytes.rend() - last); written > size) {
      find_fault(fmt::format("it wrote {} bytes into a buffer of {}", written, size),
                 {Job::round_trip, "serialize writes exactly getSerializationSize bytes",
                  "count every member that serialize writes in getSerializationSize"});
    }
    return {
        {"", trt::FieldType::bytes, static_cast<std::int32_t>(size), {reinterpret_cast<char*>(bytes.data()), size}}};
  }

  std::optional<Types> output_types(const Types& inputs) override {
    begin(Job::shapes, "getNbOutputs");
    Types outputs(output_count());
    end_call(std::to_string(outputs.size()));
    for (std::size_t index = 0; index < outputs.size(); ++index) {
      begin(Job::formats, fmt::format("getOutputDataType({}; {})", index, to_string(inputs)));
      outputs[index] = dynamic().output_type(index, inputs.data(), inputs.size());
      end_call(to_string(outputs[index]));
    }
    return outputs;
  }

  ShapeAnswer output_shapes(const ShapeQuestion& question) override {
    if (!question.shape_inputs.empty()) skip("only a V3 plugin takes shape inputs");
    const std::vector<SampledShape>& inputs = question.inputs;
    Expressions<E> expressions(question);
    std::vector<trt::SymbolicExtents<E>> outputs;
    ShapeAnswer answer;
    for (std::size_t index = 0, count = output_count(); index < count && answer.problem.empty(); ++index) {
      begin(Job::shapes, fmt::format("getOutputDimensions({}; {})", index, to_string(inputs)));
      outputs.push_back(dynamic().output_shape(index, expressions.inputs(), inputs.size(), expressions.builder()));
      answer = expressions.read(outputs);
      end_call(answer.outputs.empty() ? "" : to_string(std::vector<SampledShape>{answer.outputs.back()}));
    }
    return answer;
  }

  bool supports(std::int32_t position, const Ports& ports) override {
    const auto descs = descs_of<E>(ports);
    begin(Job::formats,
          fmt::format("supportsFormatCombination({}, {})", position, to_string(ports.all[position].encoding)));
    const bool supported = dynamic().supports_format(position, descs.data(), ports.input_count, ports.output_count());
    end_call();
    return supported;
  }

  int configure(const Ports& ports) override {
    const auto ranges = ranges_of<E>(ports);
    begin(Job::shapes, fmt::format("configurePlugin({})", to_string(ports)));
    dynamic().configure(ranges.data(), ports.input_count, ranges.data() + ports.input_count, ports.output_count());
    return end_call_with(0);
  }

  std::size_t workspace_size(const Ports& ports) override {
    Ports largest = ports;
    for (Port& port : largest.all) port.dims = port.max;
    const auto descs = descs_of<E>(largest);
    begin(Job::workspace, fmt::format("getWorkspaceSize({})", to_string(largest)));
    const std::size_t size = dynamic().workspace_size(descs.data(), ports.input_count, descs.data() + ports.input_count,
                                                      ports.output_count());
    end_call(std::to_string(size));
    return size;
  }

  int initialize() override {
    begin(Job::shapes, "initialize");
    const int status = base_.initialize();
    initialized_ = status == 0;
    return end_call_with(status);
  }

  std::unique_ptr<Plugin> make_context() override {
    std::unique_ptr<Plugin> context = clone();
    context->attach_directly();
    return context;
  }

  // TensorRT passes null handles too, when their tactic sources are off.
  Plugin& attach_directly() override {
    begin(Job::clones, "attachToContext(no cuDNN, cuBLAS or allocator)");
    dynamic().attach(nullptr, nullptr, nullptr);
    end_call();
    attached_ = true;
    return *this;
  }

  int set_shapes(const Ports& ports, std::int32_t /*tactic*/) override { return configure(ports); }

  int enqueue(const Ports& ports, std::span<void* const> tensors, void* workspace, CUstream_st* stream) override {
    const auto descs = descs_of<E>(ports);
    begin(Job::arbitrary_data, fmt::format("enqueue({})", to_string(ports)));
    return end_call_with(dynamic().enqueue(descs.data(), descs.data() + ports.input_count, tensors.data(),
                                           tensors.data() + ports.input_count, workspace, stream));
  }

 private:
  trt::PluginV2<M>& dynamic() const {
    if (trt::V2Stamp::decode(base_.stamp()).kind != trt::V2Kind::dynamic_ext) {
      skip("covers IPluginV2DynamicExt and V3, not the older interfaces for static shapes");
    }
    return static_cast<trt::PluginV2<M>&>(base_);
  }

  std::size_t output_count() const { return std::max(base_.output_count(), 0); }

  void tear_down(const char* method, const auto& call) const {
    begin(Job::resources, method);
    call();
    end_call();
  }

  trt::PluginV2Base<M>& base_;
  bool initialized_ = false;
  bool attached_ = false;
};

template <trt::Major M>
class CreatorOfV2 final : public Creator {
 public:
  explicit CreatorOfV2(void* creator) : creator_(*static_cast<trt::CreatorV2<M>*>(creator)) {}

  bool is_v3() const override { return false; }
  Identity identity() override { return identity_of(creator_, "creator", "getPluginName"); }

  std::optional<std::vector<DeclaredField>> declared_fields() override {
    begin_call(Job::attributes, "creator getFieldNames");
    auto declared = declared_in(creator_.field_names());
    end_call();
    return declared;
  }

  std::unique_ptr<Plugin> create(const Fields& attributes) override {
    const auto loan = std::make_shared<const Loan>(attributes);
    begin_call(Job::attributes, fmt::format("creator createPlugin({})", names_of(attributes)));
    return adopt(creator_.create(loan->layer_name(), loan->list()), loan);
  }

  std::unique_ptr<Plugin> reload(const Fields& state) override {
    const auto loan = std::make_shared<const Loan>(state);
    const trt::Field& bytes = loan->list()->fields[0];
    begin_call(Job::round_trip, fmt::format("creator deserializePlugin({} bytes)", bytes.length));
    return adopt(creator_.deserialize(loan->layer_name(), bytes.data, bytes.length), loan);
  }

 private:
  static std::unique_ptr<Plugin> adopt(trt::PluginV2Base<M>* object, const std::shared_ptr<const Loan>& loan) {
    return end_call_with(object == nullptr ? nullptr : std::make_unique<PluginOfV2<M>>(*object, loan));
  }

  trt::CreatorV2<M>& creator_;
};

}  // namespace

std::unique_ptr<Creator> wrap_v2_creator(trt::Major major, void* creator) {
  return trt::visit(
      major, [&]<trt::Major M>() -> std::unique_ptr<Creator> { return std::make_unique<CreatorOfV2<M>>(creator); });
}

}  // namespace opgraft::check
