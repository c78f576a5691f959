// TensorRT's part for one plugin and one example, in steps that checks put together. A step that the plugin refuses
// ends the check.
#pragma once

#include <map>
#include <memory>
#include <vector>

#include "check/worker/library.hpp"
#include "check/worker/negotiation.hpp"
#include "check/worker/run.hpp"

namespace opgraft::check {

/// What the builder keeps in the engine beside the plugin's own state.
struct Plan {
  Combination combination;
  std::size_t workspace_size = 0;
  /// Never empty.
  std::vector<std::int32_t> tactics;
};

/// A plugin that went from createPlugin to a context by the shortest way: what other ways are compared with.
struct Direct {
  std::unique_ptr<Plugin> plugin;
  Plan plan;
  Plugin& context;
};

class Host {
 public:
  explicit Host(const Task& task);

  const Task& task() const { return task_; }
  const Example& example() const { return task_.example; }
  const Library& library() const { return library_; }
  const Creators& creators() const { return creators_; }
  Creator& creator() const { return *creator_; }
  /// The example's attributes that the creator declares: the ONNX parser drops the others.
  const Fields& attributes() const { return attributes_; }

  bool can_run() const { return device_ != Device::none; }
  Device device() const { return device_; }
  /// Skips the check unless enqueue can run. `done` is what has been found in order so far.
  void require_device(std::string_view done = {}) const;

  std::unique_ptr<Plugin> create() const;
  std::unique_ptr<Plugin> reload(const Fields& state) const;

  /// The inputs at these points; an extent with one value throughout the profile is a constant.
  ShapeQuestion symbolic_inputs(const std::vector<Point>& points) const;
  /// What the shape rule gives for constant inputs, or nothing if it gives no valid shape.
  const std::optional<std::vector<Dims>>& output_dims(const Point& point);
  Ports ports_at(const Point& point, const Combination& combination);
  Ports profile(const Combination& combination);

  /// Offers the types that the builder would try for the network's own.
  Negotiation negotiation(std::size_t limit);
  /// The first combination that the plugin accepts, preferring the example's types.
  const Combination& preferred();
  /// Those that can be run. For an opgraft operator they span every type that the example leaves open.
  std::vector<Combination> runnable_combinations();

  /// The builder's calls up to configurePlugin, those from it on, and both.
  bool infer(Plugin& plugin);
  std::optional<Plan> try_configure(Plugin& plugin, const Combination& combination);
  Plan build(Plugin& plugin, const Combination& combination);
  Plan build(Plugin& plugin) { return build(plugin, preferred()); }

  Direct direct(const Combination& combination);
  Direct direct() { return direct(preferred()); }
  Launch launch(const Plan& plan, const Point& point);
  Values run(Plugin& context, const Plan& plan, const Point& point, std::uint32_t seed = 1);
  /// The outputs of a direct plugin. Skips the check if two runs disagree, since nothing can then be compared.
  Values reference(const Point& point, std::uint32_t seed = 1);

  /// The plugin said no to something valid. Without a GPU that proves nothing.
  [[noreturn]] void refused(const std::string& happened, const Advice& advice) const;

 private:
  Negotiation negotiation_with(std::vector<Types> offers, std::size_t limit) const;
  std::vector<Types> example_offers() const;

  const Task& task_;
  Library library_;
  Creators creators_;
  Creator* creator_ = nullptr;
  Fields attributes_;
  Device device_;
  std::map<Point, std::optional<std::vector<Dims>>> output_dims_;
  /// At the same points, as in ShapeAnswer.
  std::map<Point, std::map<std::int32_t, std::int64_t>> bounds_;
  Combination preferred_;
  /// For each output, once output_dims() has been called.
  std::vector<std::int32_t> aliased_inputs_;
};

/// Ends the check with a finding if they differ.
void require_same(const Values& actual, const Values& expected);

}  // namespace opgraft::check
