// IPluginV3 with its three capabilities, and IPluginCreatorV3One.
#include "tensorrt/abi/plugin_v3.hpp"

#include <fmt/format.h>

#include "check/worker/plugin.hpp"
#include "tensorrt/abi/aliasing.hpp"

namespace opgraft::check {
namespace {

using E = std::int64_t;

class NoResources final : public trt::ResourceContext {
  void* allocator() const noexcept override { return nullptr; }
  void* error_recorder() const noexcept override { return nullptr; }
};

class PluginOfV3 final : public Plugin {
 public:
  PluginOfV3(trt::PluginV3& object, std::shared_ptr<const Loan> loan) : Plugin(std::move(loan)), object_(object) {}

  ~PluginOfV3() override {
    attached_.reset();
    begin(Job::resources, "destructor");
    delete &object_;
    end_call();
  }

  Identity identity() override {
    return identity_of(capability<trt::CoreV3>(trt::Capability::core, "core"), label(), "getPluginName");
  }

  std::unique_ptr<Plugin> clone() override {
    begin(Job::clones, "clone");
    return adopt_copy(object_.clone());
  }

  Fields serialize() override {
    begin(Job::round_trip, "getFieldsToSerialize");
    const trt::FieldList* list = runtime().fields_to_serialize();
    if (list == nullptr) {
      find_fault("it returned null",
                 {Job::round_trip, "a list of fields to serialize", "return a list, even an empty one"});
    }
    Fields fields = copy_of(*list);
    end_call(names_of(fields));
    return fields;
  }

  std::optional<Types> output_types(const Types& inputs) override {
    Types outputs(std::max(ask("getNbOutputs", &trt::BuildV3::output_count), 0));
    begin(Job::formats, fmt::format("getOutputDataTypes({})", to_string(inputs)));
    const int status = build().output_types(outputs.data(), outputs.size(), inputs.data(), inputs.size());
    end_call(status == 0 ? to_string(outputs) : "refused");
    return status == 0 ? std::optional(outputs) : std::nullopt;
  }

  ShapeAnswer output_shapes(const ShapeQuestion& question) override {
    Expressions<E> expressions(question);
    std::vector<trt::SymbolicExtents<E>> outputs(std::max(build().output_count(), 0));
    const auto ask_with = [&](std::size_t shape_inputs) {
      return build().output_shapes(expressions.inputs(), expressions.input_count(), expressions.shape_inputs(),
                                   shape_inputs, outputs.data(), outputs.size(), expressions.builder());
    };
    begin(Job::shapes, fmt::format("getOutputShapes({})", to_string(question.inputs)));
    const int status = ask_with(question.shape_inputs.size());
    bool wants_more = false;
    for (int more = 1; status != 0 && !wants_more && more <= Expressions<E>::spare_shape_inputs; ++more) {
      wants_more = ask_with(question.shape_inputs.size() + more) == 0;
    }
    if (wants_more || expressions.used_spare_shape_input(outputs)) {
      skip("it takes a shape input: give its values, as in --input shape:B,12");
    }
    const ShapeAnswer answer =
        status == 0 ? expressions.read(outputs) : ShapeAnswer{.problem = fmt::format("it returned {}", status)};
    end_call(to_string(answer.outputs));
    return answer;
  }

  std::int32_t aliased_input(std::int32_t output) override {
    if (build().interface_info().major < 2) return -1;
    begin(Job::shapes, fmt::format("getAliasedInput({})", output));
    return end_call_with(static_cast<trt::AliasingBuildV3&>(build()).aliased_input(output));
  }

  bool supports(std::int32_t position, const Ports& ports) override {
    const auto ranges = ranges_of<E>(ports);
    begin(Job::formats,
          fmt::format("supportsFormatCombination({}, {})", position, to_string(ports.all[position].encoding)));
    const bool supported = build().supports_format(position, ranges.data(), ports.input_count, ports.output_count());
    end_call();
    return supported;
  }

  std::int32_t combination_limit() override {
    return ask("getFormatCombinationLimit", &trt::BuildV3::combination_limit);
  }

  int configure(const Ports& ports) override {
    const auto ranges = ranges_of<E>(ports);
    begin(Job::shapes, fmt::format("configurePlugin({})", to_string(ports)));
    return end_call_with(
        build().configure(ranges.data(), ports.input_count, ranges.data() + ports.input_count, ports.output_count()));
  }

  std::size_t workspace_size(const Ports& ports) override {
    const auto ranges = ranges_of<E>(ports);
    begin(Job::workspace, fmt::format("getWorkspaceSize({})", to_string(ports)));
    const std::size_t size = build().workspace_size(ranges.data(), ports.input_count, ranges.data() + ports.input_count,
                                                    ports.output_count());
    end_call(std::to_string(size));
    return size;
  }

  std::vector<std::int32_t> tactics() override {
    std::vector<std::int32_t> tactics(std::max(ask("getNbTactics", &trt::BuildV3::tactic_count), 0));
    if (!tactics.empty()) {
      begin(Job::formats, "getValidTactics");
      end_call_with(build().list_tactics(tactics.data(), tactics.size()));
    }
    ask_for_text("getTimingCacheID", &trt::BuildV3::timing_cache_id);
    ask_for_text("getMetadataString", &trt::BuildV3::metadata);
    return tactics;
  }

  std::unique_ptr<Plugin> make_context() override {
    static NoResources resources;
    begin(Job::clones, "attachToContext(no allocator)");
    return adopt_copy(runtime().attach(&resources));
  }

  Plugin& attach_directly() override {
    attached_ = make_context();
    return *attached_;
  }

  int set_shapes(const Ports& ports, std::int32_t tactic) override {
    begin(Job::formats, fmt::format("setTactic({})", tactic));
    if (const int status = end_call_with(runtime().set_tactic(tactic)); status != 0) return status;
    const auto descs = descs_of<E>(ports);
    begin(Job::shapes, fmt::format("onShapeChange({})", to_string(ports)));
    return end_call_with(runtime().on_shape_change(descs.data(), ports.input_count, descs.data() + ports.input_count,
                                                   ports.output_count()));
  }

  int enqueue(const Ports& ports, std::span<void* const> tensors, void* workspace, CUstream_st* stream) override {
    const auto descs = descs_of<E>(ports);
    begin(Job::arbitrary_data, fmt::format("enqueue({})", to_string(ports)));
    return end_call_with(runtime().enqueue(descs.data(), descs.data() + ports.input_count, tensors.data(),
                                           tensors.data() + ports.input_count, workspace, stream));
  }

 private:
  template <class Interface>
  Interface& capability(trt::Capability which, const char* name) const {
    trt::Versioned* found = object_.capability(which);
    if (found == nullptr) {
      find_fault(fmt::format("getCapabilityInterface gave no {} capability", name),
                 {Job::identity, "core and runtime capabilities, and in the build phase the build capability",
                  "return `this`, cast to the interface that was asked for"});
    }
    return *static_cast<Interface*>(found);
  }

  trt::BuildV3& build() const { return capability<trt::BuildV3>(trt::Capability::build, "build"); }
  trt::RuntimeV3& runtime() const { return capability<trt::RuntimeV3>(trt::Capability::runtime, "runtime"); }

  std::int32_t ask(const char* method, auto getter) const {
    begin(Job::formats, method);
    const std::int32_t answer = (build().*getter)();
    end_call(std::to_string(answer));
    return answer;
  }

  // The text is copied so that a dangling pointer shows.
  void ask_for_text(const char* method, auto getter) const {
    begin(Job::formats, method);
    const char* text = (build().*getter)();
    end_call(text == nullptr ? "null" : fmt::format("{} characters", std::string(text).size()));
  }

  std::unique_ptr<Plugin> adopt_copy(trt::PluginV3* copy) const {
    if (copy == nullptr || copy == &object_) fail_to_clone();
    return end_call_with(std::make_unique<PluginOfV3>(*copy, loan()));
  }

  trt::PluginV3& object_;
  std::unique_ptr<Plugin> attached_;
};

class CreatorOfV3 final : public Creator {
 public:
  explicit CreatorOfV3(void* creator) : creator_(*static_cast<trt::CreatorV3*>(creator)) {}

  bool is_v3() const override { return true; }
  Identity identity() override { return identity_of(creator_, "creator", "getPluginName"); }

  std::optional<std::vector<DeclaredField>> declared_fields() override {
    begin_call(Job::attributes, "creator getFieldNames");
    auto declared = declared_in(creator_.field_names());
    end_call();
    return declared;
  }

  std::unique_ptr<Plugin> create(const Fields& attributes) override {
    return make(Job::attributes, attributes, trt::Phase::build, "kBUILD");
  }
  std::unique_ptr<Plugin> reload(const Fields& state) override {
    return make(Job::round_trip, state, trt::Phase::runtime, "kRUNTIME");
  }

 private:
  std::unique_ptr<Plugin> make(Job owner, const Fields& fields, trt::Phase phase, const char* phase_name) {
    const auto loan = std::make_shared<const Loan>(fields);
    begin_call(owner, fmt::format("creator createPlugin({}; {})", phase_name, names_of(fields)));
    trt::PluginV3* object = creator_.create(loan->layer_name(), loan->list(), phase);
    return end_call_with(object == nullptr ? nullptr : std::make_unique<PluginOfV3>(*object, loan));
  }

  trt::CreatorV3& creator_;
};

}  // namespace

std::unique_ptr<Creator> wrap_v3_creator(void* creator) { return std::make_unique<CreatorOfV3>(creator); }

}  // namespace opgraft::check
