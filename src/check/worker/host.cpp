#include "check/worker/host.hpp"

#include "base/fail.hpp"
#include "tensorrt/abi/plugin_v3.hpp"

namespace opgraft::check {
namespace {

/// An extent that is the same at `smallest` and `largest` is a constant.
ShapeQuestion sample(const Example& example, const std::vector<Point>& points, const Point& smallest,
                     const Point& largest) {
  const auto shape_of = [&](const ExampleInput& input) {
    SampledShape shape(input.extents.size());
    for (std::size_t axis = 0; axis < shape.size(); ++axis) {
      shape[axis].constant = dims_at(input, smallest)[axis] == dims_at(input, largest)[axis];
      for (const Point& point : points) shape[axis].values.push_back(dims_at(input, point)[axis]);
    }
    return shape;
  };
  ShapeQuestion question;
  for (const ExampleInput& input : example.inputs) question.inputs.push_back(shape_of(input));
  for (const ExampleInput& input : example.shape_inputs) question.shape_inputs.push_back(shape_of(input));
  return question;
}

std::vector<std::int32_t> aliased_inputs_of(Plugin& plugin, std::size_t input_count, std::size_t output_count) {
  std::vector<std::int32_t> aliased;
  while (aliased.size() < output_count) {
    const std::int32_t input = plugin.aliased_input(static_cast<std::int32_t>(aliased.size()));
    if (input < -1 || std::cmp_greater_equal(input, input_count) ||
        (input >= 0 && std::ranges::count(aliased, input) != 0)) {
      find_fault(fmt::format("it returned {}", input),
                 {Job::shapes, "an output shares the memory of one input at most, and that with no other output",
                  "return -1 for an output with memory of its own"});
    }
    aliased.push_back(input);
  }
  return aliased;
}

std::optional<std::vector<Dims>> dims_of(const ShapeAnswer& answer) {
  if (!answer.problem.empty() || answer.outputs.empty()) return std::nullopt;
  std::vector<Dims> outputs;
  for (const SampledShape& shape : answer.outputs) {
    Dims& dims = outputs.emplace_back();
    for (const SampledExtent& extent : shape) dims.push_back(extent.values[0]);
    if (std::ranges::any_of(dims, [](std::int64_t extent) { return extent < 0; })) return std::nullopt;
  }
  return outputs;
}

}  // namespace

Host::Host(const Task& task) : task_(task), library_(task), creators_(library_.all_creators()), device_(task.device) {
  const FoundCreator* found = find_creator(creators_, task.plugin);
  if (found == nullptr) give_up("the library offers other creators each time it is loaded");
  creator_ = found->creator.get();
  if (device_ == Device::cpu) library_.run_on_cpu();

  const std::vector<DeclaredField> declared = creator_->declared_fields().value_or(std::vector<DeclaredField>());
  const Fields given = fields_of(example().attributes);
  for (const DeclaredField& field : declared) {
    const auto value = std::ranges::find(given, field.name, &OwnedField::name);
    if (value != given.end()) attributes_.push_back(*value);
  }
}

void Host::require_device(std::string_view done) const {
  if (!can_run()) skip(done.empty() ? "needs a GPU" : fmt::format("{}; the rest needs a GPU", done));
}

void Host::refused(const std::string& happened, const Advice& advice) const {
  if (!can_run()) skip_quoting("the plugin refused, perhaps for want of a GPU");
  find_fault(happened, advice);
}

std::unique_ptr<Plugin> Host::create() const {
  std::unique_ptr<Plugin> plugin = creator_->create(attributes_);
  if (plugin) return plugin;
  if (example().inputs.empty()) skip(needs_example);
  refused("it returned null", {Job::attributes, "a plugin for these attributes",
                               "give the attributes that it requires with --attr, and list them in getFieldNames"});
}

std::unique_ptr<Plugin> Host::reload(const Fields& state) const {
  std::unique_ptr<Plugin> plugin = creator_->reload(state);
  if (plugin && plugin->initialize() == 0) return plugin;
  refused("it refused", {Job::round_trip, "the state that a plugin serialized loads again",
                         "read the same members, in the same order, as were written"});
}

ShapeQuestion Host::symbolic_inputs(const std::vector<Point>& points) const {
  return sample(example(), points, example().smallest(), example().largest());
}

const std::optional<std::vector<Dims>>& Host::output_dims(const Point& point) {
  if (!output_dims_.contains(point)) {
    const std::unique_ptr<Plugin> plugin = create();
    const ShapeAnswer answer = plugin->output_shapes(sample(example(), {point}, point, point));
    if (aliased_inputs_.empty())
      aliased_inputs_ = aliased_inputs_of(*plugin, example().inputs.size(), answer.outputs.size());
    output_dims_[point] = dims_of(answer);
    bounds_[point] = answer.bounds;
    const std::vector<Point> profile = example().points();
    if (!output_dims_[point] && std::ranges::find(profile, point) != profile.end()) {
      find_fault(answer.problem.empty() ? "it gave no outputs, or a negative extent" : answer.problem,
                 {Job::shapes, "a shape for each output",
                  "build each extent from the inputs' expressions, never from a literal -1; also see that the inputs "
                  "given to the checker, shape inputs too, are those the plugin takes"});
    }
  }
  return output_dims_[point];
}

Ports Host::ports_at(const Point& point, const Combination& combination) {
  std::vector<Dims> shapes;
  for (const ExampleInput& input : example().inputs) shapes.push_back(dims_at(input, point));
  for (const Dims& dims : output_dims(point).value()) shapes.push_back(dims);
  Ports ports{.input_count = static_cast<std::int32_t>(example().inputs.size())};
  for (const Dims& dims : shapes) {
    ports.all.push_back({combination.empty() ? Encoding() : combination.at(ports.all.size()), dims, dims, dims, dims});
  }
  for (std::size_t output = 0; output < aliased_inputs_.size(); ++output) {
    ports.all.at(ports.input_count + output).aliased_input = aliased_inputs_[output];
  }
  for (const auto& [output, bound] : bounds_.at(point)) ports.all.at(ports.input_count + output).bound = bound;
  return ports;
}

Ports Host::profile(const Combination& combination) {
  Ports ports = ports_at(example().largest(), combination);
  const Ports smallest = ports_at(example().smallest(), combination);
  const Ports middle = ports_at(example().middle(), combination);
  for (std::size_t index = 0; index < ports.all.size(); ++index) {
    Port& port = ports.all[index];
    port.min = smallest.all.at(index).dims;
    port.opt = middle.all.at(index).dims;
    for (std::size_t axis = 0; axis < port.dims.size(); ++axis) {
      if (port.min.at(axis) != port.max[axis]) port.dims[axis] = -1;
    }
  }
  return ports;
}

Negotiation Host::negotiation_with(std::vector<Types> offers, std::size_t limit) const {
  return {task_.major, !creator_->is_v3() && trt::chooses_precision(task_.major), std::move(offers), limit};
}

std::vector<Types> Host::example_offers() const {
  const Types known = all_types(task_.major);
  std::vector<Types> offers;
  for (const ExampleInput& input : example().inputs) {
    auto type = std::ranges::find(known, input.type, [](trt::ElementType each) { return data_type_of(each); });
    // TensorRT 8's parser narrows int64.
    if (type == known.end() && input.type == DataType::int64) type = std::ranges::find(known, trt::ElementType::int32);
    if (type == known.end() && input.type != DataType::undefined) {
      skip(fmt::format("TensorRT {} has no {}", static_cast<int>(task_.major), opgraft::to_string(input.type)));
    }
    offers.push_back(type == known.end() ? known : interchangeable_with(*type, task_.major));
  }
  return offers;
}

const Combination& Host::preferred() {
  if (preferred_.empty()) {
    const Ports ports = profile({});
    const std::unique_ptr<Plugin> plugin = create();
    plugin->output_shapes(symbolic_inputs({example().largest()}));
    const std::vector<Combination> found = negotiate(*plugin, ports, negotiation_with(example_offers(), 1));
    if (found.empty() && !task_.lacked_type.empty()) {
      skip(fmt::format("TensorRT {} gives a plugin no {}", static_cast<int>(task_.major), task_.lacked_type));
    }
    if (found.empty()) {
      find_fault("it accepted no combination",
                 {Job::formats, "some combination of types and formats that agrees with the declared output types",
                  "accept each output in the type that getOutputDataType gives it; `pos` counts inputs, then outputs"});
    }
    preferred_ = found[0];
  }
  return preferred_;
}

Negotiation Host::negotiation(std::size_t limit) {
  std::vector<Types> offers;
  for (const Encoding& encoding : std::span(preferred()).first(example().inputs.size())) {
    offers.push_back(interchangeable_with(encoding.type, task_.major));
  }
  return negotiation_with(std::move(offers), limit);
}

std::vector<Combination> Host::runnable_combinations() {
  // Inputs that a plugin ignores would otherwise crowd out the types of the first.
  constexpr std::size_t limit_per_type = 12;
  Negotiation search = negotiation(limit_per_type);
  if (library_.is_opgrafts()) search.offers = example_offers();
  const Ports ports = profile({});
  const std::unique_ptr<Plugin> plugin = create();
  infer(*plugin);
  std::vector<Combination> runnable;
  for (const trt::ElementType type : Types(search.offers[0])) {
    search.offers[0] = {type};
    for (const Combination& combination : negotiate(*plugin, ports, search)) {
      if (can_lay_out(profile(combination))) runnable.push_back(combination);
    }
  }
  return runnable;
}

bool Host::infer(Plugin& plugin) {
  const Negotiation search = negotiation(1);
  const Types inputs = types_of(std::span(preferred()).first(example().inputs.size()));
  return declared_types(plugin, inputs, search.weakly_typed) &&
         plugin.output_shapes(symbolic_inputs({example().largest()})).problem.empty();
}

std::optional<Plan> Host::try_configure(Plugin& plugin, const Combination& combination) {
  const Ports ports = profile(combination);
  if (plugin.configure(ports) != 0) return std::nullopt;
  Plan plan{combination, plugin.workspace_size(ports), plugin.tactics()};
  if (plan.tactics.empty()) plan.tactics = {trt::default_tactic};
  if (plugin.initialize() != 0) return std::nullopt;
  return plan;
}

Plan Host::build(Plugin& plugin, const Combination& combination) {
  const std::optional<Plan> plan = infer(plugin) ? try_configure(plugin, combination) : std::nullopt;
  if (plan) return *plan;
  refused("it refused", {Job::shapes, "the plugin builds for the example's range of shapes",
                         "at build time a dynamic extent is not a constant, and is -1 in a descriptor; take limits "
                         "from `max`. If the plugin needs fixed shapes, give the checker numbers instead of names"});
}

Direct Host::direct(const Combination& combination) {
  std::unique_ptr<Plugin> plugin = create();
  Plan plan = build(*plugin, combination);
  Plugin& context = plugin->attach_directly();
  return {std::move(plugin), std::move(plan), context};
}

Launch Host::launch(const Plan& plan, const Point& point) {
  return {device_, point, ports_at(point, plan.combination), plan.workspace_size, plan.tactics[0]};
}

Values Host::run(Plugin& context, const Plan& plan, const Point& point, std::uint32_t seed) {
  const Launch settings = launch(plan, point);
  return execute(context, settings, make_inputs(example(), settings, seed));
}

Values Host::reference(const Point& point, std::uint32_t seed) {
  const Direct made = direct();
  Values outputs = run(made.context, made.plan, point, seed);
  if (const auto differs = difference(run(made.context, made.plan, point, seed), outputs)) {
    skip("nothing can be compared, because a second run with the same inputs differs: " + *differs);
  }
  return outputs;
}

void require_same(const Values& actual, const Values& expected) {
  if (const std::optional<std::string> differs = difference(actual, expected)) find_fault(*differs);
}

}  // namespace opgraft::check
