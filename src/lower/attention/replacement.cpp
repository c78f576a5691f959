#include "lower/attention/replacement.hpp"

#include <fmt/format.h>

namespace opgraft::lowering::attention {
namespace {

class ReplacementWriter {
 public:
  ReplacementWriter(const Reading& reading, const Traces& traces, graph::NamePool& names)
      : reading_(&reading), traces_(&traces), names_(&names) {}

  Graph write(const Sampling& sampling) {
    const bool is_half =
        type_of(reading_->value) == DataType::float16 && type_of(reading_->result) == DataType::float16;
    const DataType type = is_half ? DataType::float16 : DataType::float32;
    const auto [shapes, starts] = level_tables(sampling);
    const std::string sampled =
        add("DeformableAttention", {value(type), shapes, starts, locations(type), weights(type)});
    if (sampled_info(reading_->locations).dims().size() == 5) graph_.nodes.back().set("points", reading_->points);
    graph_.nodes.back().domain = graph::own_domain;
    cast(result(sampled), type, type_of(reading_->result));
    return std::move(graph_);
  }

 private:
  const ValueInfo& sampled_info(const std::string& name) const { return (*traces_->samples().front())[name].info; }
  DataType type_of(const std::string& name) const { return sampled_info(name).type; }

  std::string add(const char* op_type, Strings inputs, std::vector<Attribute> attributes = {}) {
    std::string name = names_->take(fmt::format("{}/{}", reading_->result, op_type));
    graph_.nodes.emplace_back(op_type, std::move(inputs), Strings{name}, std::move(attributes)).name = name;
    return name;
  }

  std::string constant(const Constant& value) {
    graph_.initializers.push_back({names_->take(reading_->result + "/constant"), value});
    return graph_.initializers.back().name;
  }
  std::string list(Ints values) { return constant(Constant::list(std::move(values))); }

  std::string cast(const std::string& x, DataType from, DataType to) {
    return from == to ? x : add("Cast", {x}, {{"to", static_cast<std::int64_t>(to)}});
  }
  std::string reshape(const std::string& x, Ints shape) { return add("Reshape", {x, list(std::move(shape))}); }
  std::string transpose(const std::string& x, Ints order) {
    return add("Transpose", {x}, {{"perm", std::move(order)}});
  }
  std::string join(Strings parts) { return add("Concat", std::move(parts), {{"axis", std::int64_t{0}}}); }

  /// Lowering folds all of this if the maps have fixed sides.
  std::pair<std::string, std::string> level_tables(const Sampling& sampling) {
    Strings sides;
    Strings starts{list({0})};
    for (const Node* level : sampling.levels) {
      const Dims dims = traces_->general()[level->input(0)].info.dims();
      const bool is_fixed = dims.size() == 4 && dims[2] > 0 && dims[3] > 0;
      sides.push_back(is_fixed ? list({dims[2], dims[3]})
                               : add("Gather", {add("Shape", {level->input(0)}), list({2, 3})}));
      if (starts.size() == sampling.levels.size()) break;
      const std::string area =
          add("Mul", {add("Gather", {sides.back(), list({0})}), add("Gather", {sides.back(), list({1})})});
      starts.push_back(add("Add", {starts.back(), area}));
    }
    const std::string shapes = cast(reshape(join(sides), {std::ssize(sides), 2}), DataType::int64, DataType::int32);
    return {shapes, cast(join(starts), DataType::int64, DataType::int32)};
  }

  std::string value(DataType type) {
    std::string x = cast(reading_->value, type_of(reading_->value), type);
    if (reading_->value_layout == ValueLayout::bsc) return reshape(x, {0, 0, reading_->heads, reading_->channels});
    return reading_->value_layout == ValueLayout::bmds ? transpose(x, {0, 3, 1, 2}) : x;
  }

  std::string locations(DataType type) {
    const DataType given = type_of(reading_->locations);
    if (given == type && !reading_->is_grid) return reading_->locations;
    std::string x = cast(reading_->locations, given, DataType::float32);
    if (!reading_->is_grid) return x;
    const std::string half = constant(Constant::scalar(0.5F));
    return add("Add", {add("Mul", {x, half}), half});
  }

  std::string weights(DataType type) {
    std::string x = cast(reading_->weights, type_of(reading_->weights), type);
    Dims shape = sampled_info(reading_->locations).dims();
    shape.pop_back();
    if (shape.size() == sampled_info(reading_->weights).dims().size()) return x;
    shape[0] = shape[1] = 0;
    return reshape(x, shape);
  }

  std::string result(const std::string& bqmd) {
    if (reading_->result_layout == ResultLayout::bqmd) return bqmd;
    if (reading_->result_layout == ResultLayout::bqc)
      return reshape(bqmd, {0, 0, reading_->heads * reading_->channels});
    // With the queries first, a Reshape needs to know neither their number nor the batch.
    return transpose(reshape(transpose(bqmd, {1, 0, 2, 3}), {0, -1, reading_->channels}), {1, 2, 0});
  }

  const Reading* reading_;
  const Traces* traces_;
  graph::NamePool* names_;
  Graph graph_;
};

}  // namespace

Graph write_replacement(const Sampling& sampling, const Reading& reading, const Traces& traces,
                        graph::NamePool& names) {
  return ReplacementWriter(reading, traces, names).write(sampling);
}

}  // namespace opgraft::lowering::attention
