// Just enough of TensorRT's side to call a plugin.
#pragma once

#include <deque>
#include <stdexcept>
#include <string_view>
#include <vector>

#include "support/support.hpp"
#include "tensorrt/abi/elements.hpp"
#include "tensorrt/abi/plugin_v2.hpp"
#include "tensorrt/abi/plugin_v3.hpp"
#include "tensorrt/abi/symbols.hpp"

namespace opgraft::test {

using Shape = std::vector<std::int64_t>;

inline std::filesystem::path builtin_library() { return build_dir() / "lib/libopgraft_ops.so"; }
inline std::filesystem::path probe_library() { return build_dir() / "tests/libtensorrt_probes.so"; }
inline std::filesystem::path role_library() { return build_dir() / "tests/librole_ops.so"; }

inline void* open_library(const std::filesystem::path& path) {
  void* library = dlopen(path.c_str(), RTLD_LAZY | RTLD_LOCAL);
  if (library == nullptr) throw std::runtime_error(dlerror());
  return library;
}

template <trt::Major M>
using CreatorOf = std::conditional_t<M == trt::Major::v8, trt::CreatorV2<trt::Major::v8>, trt::CreatorV3>;

/// What an opgraft library offers that generation under the name, or null.
template <trt::Major M>
CreatorOf<M>* find_creator(void* library, std::string_view name_space, std::string_view name) {
  std::int32_t count = 0;
  void* const* creators = trt::symbol::opgraft_creators.in(library)(static_cast<std::int32_t>(M), &count);
  for (std::int32_t i = 0; i < count; ++i) {
    auto* creator = static_cast<CreatorOf<M>*>(creators[i]);
    if (creator->name() == name && creator->name_space() == name_space) return creator;
  }
  return nullptr;
}

/// A probe that runs on the CPU.
template <trt::Major M>
CreatorOf<M>& probe(std::string_view name) {
  void* library = open_library(probe_library());
  trt::symbol::opgraft_run_on_cpu.in(library)();
  return *find_creator<M>(library, "probe", name);
}

struct Fields {
  Fields(std::initializer_list<trt::Field> given) : fields(given) {}
  const trt::FieldList* get() {
    list = {static_cast<std::int32_t>(fields.size()), fields.data()};
    return &list;
  }

  std::vector<trt::Field> fields;
  trt::FieldList list{};
};

struct Destroy {
  void operator()(trt::PluginV2Base<trt::Major::v8>* plugin) const { plugin->destroy(); }
};
using OwnedV2 = std::unique_ptr<trt::PluginV2<trt::Major::v8>, Destroy>;

inline OwnedV2 own(trt::PluginV2Base<trt::Major::v8>* plugin) {
  return OwnedV2(static_cast<trt::PluginV2<trt::Major::v8>*>(plugin));
}
inline std::unique_ptr<trt::PluginV3> own(trt::PluginV3* plugin) { return std::unique_ptr<trt::PluginV3>(plugin); }

inline trt::CoreV3& core_of(trt::PluginV3& plugin) {
  return *static_cast<trt::CoreV3*>(plugin.capability(trt::Capability::core));
}
inline trt::BuildV3& build_of(trt::PluginV3& plugin) {
  return *static_cast<trt::BuildV3*>(plugin.capability(trt::Capability::build));
}
inline trt::RuntimeV3& runtime_of(trt::PluginV3& plugin) {
  return *static_cast<trt::RuntimeV3*>(plugin.capability(trt::Capability::runtime));
}

inline std::string serialized(const trt::PluginV2<trt::Major::v8>& plugin) {
  std::string bytes(plugin.serialized_size(), '\0');
  plugin.serialize(bytes.data());
  return bytes;
}

template <class E>
trt::TensorDesc<E> desc(const Shape& shape, trt::ElementType type = trt::ElementType::float32,
                        trt::TensorFormat format = trt::TensorFormat::linear) {
  return {trt::to_extents<E>(shape), type, format, -1};
}

template <class E>
trt::TensorRange<E> range(const trt::TensorDesc<E>& tensor) {
  trt::TensorRange<E> range{};
  range.desc = tensor;
  range.min = range.max = tensor.dims;
  return range;
}

/// An expression builder whose expressions carry their value, also those that it calls dynamic.
template <class E>
class Calculator final : public trt::ExpressionBuilderImpl<E> {
 public:
  trt::ExpressionBuilder<E> builder{this};
  /// The outputs that were declared to be such.
  std::vector<std::int32_t> size_tensors;

  trt::SymbolicExtents<E> shape(const Shape& extents, bool constant) {
    trt::SymbolicExtents<E> dims{static_cast<std::int32_t>(extents.size()), {}};
    for (std::size_t i = 0; i < extents.size(); ++i) dims.extent[i] = make(static_cast<E>(extents[i]), constant);
    return dims;
  }
  static Shape values(const trt::SymbolicExtents<E>& dims) {
    Shape extents;
    for (std::int32_t i = 0; i < dims.rank; ++i) extents.push_back(value_of(*dims.extent[i]));
    return extents;
  }

  const trt::Expression<E>* constant(E value) noexcept override { return make(value, true); }
  const trt::Expression<E>* operation(trt::Operation operation, const trt::Expression<E>& first,
                                      const trt::Expression<E>& second) noexcept override {
    const E a = value_of(first);
    const E b = value_of(second);
    const E divisor = std::max<E>(b, 1);
    const std::array<E, 9> by_operation{
        a + b, a * b, std::max(a, b), std::min(a, b), a - b, a == b, a < b, a / divisor, (a + divisor - 1) / divisor};
    return make(by_operation.at(static_cast<std::size_t>(operation)), false);
  }
  const trt::Expression<E>* declare_size_tensor(std::int32_t output, const trt::Expression<E>& /*optimum*/,
                                                const trt::Expression<E>& bound) noexcept override {
    size_tensors.push_back(output);
    return make(value_of(bound), false);
  }

 private:
  struct Value final : trt::ExpressionImpl<E> {
    Value(E number, bool known) : value(number), constant(known) {}
    bool is_constant() const noexcept override { return constant; }
    E constant_value() const noexcept override { return constant ? value : std::numeric_limits<E>::min(); }

    E value;
    bool constant;
    trt::Expression<E> expression{this};
  };

  static E value_of(const trt::Expression<E>& expression) { return static_cast<Value&>(expression.impl()).value; }
  const trt::Expression<E>* make(E value, bool constant) { return &values_.emplace_back(value, constant).expression; }

  std::deque<Value> values_;
};

}  // namespace opgraft::test
