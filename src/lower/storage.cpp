#include "lower/storage.hpp"

#include "lower/driver.hpp"

namespace opgraft::lowering {
namespace {

Value cast_as_it_is(Value x, DataType type) { return x.driver().keep(make_node("Cast", {x}, {{"to", type}})).front(); }

/// Only these two operators reach int8 in TensorRT 8 and 10.
Value by_unit_scale(std::string_view op_type, Value x) {
  const Values inputs = values_of({x, Constant::scalar(1.F), Constant::scalar<std::int8_t>(0)});
  return x.driver().keep(make_node(op_type, inputs)).front();
}

}  // namespace

DataType computed_as(DataType type, trt::Release release) {
  switch (type) {
    case DataType::int8:
    case DataType::uint8:
    case DataType::int16:
    case DataType::uint16: return DataType::int32;
    case DataType::float64: return DataType::float32;
    case DataType::bfloat16: return release.major == 8 ? DataType::float32 : type;
    default: return type;
  }
}

void require_int8_numbers(Value x) {
  const Node none;
  if (const Finding found = Site(x.driver(), none, 0).gap("int8_numbers", x.type() == DataType::int8)) {
    refuse(found.reason, "give that tensor the type uint8 or int32, or use TensorRT 10 or later");
  }
}

Value widen(Value x) {
  if (!x) return x;
  Driver& driver = x.driver();
  const DataType type = computed_as(x.type(), driver.target().release);
  if (type == x.type()) return x;
  if (const Value twin = driver.twin_of(x)) return twin;
  Value twin;
  if (x.constant() != nullptr) {
    twin = driver.constant(x.constant()->tensor().cast(type));
  } else {
    require_int8_numbers(x);
    twin = cast(x.type() == DataType::int8 ? by_unit_scale("DequantizeLinear", x) : cast_as_it_is(x, DataType::float32),
                type);
  }
  driver.set_twin(x, twin);
  return twin;
}

Value narrow(Value wide, DataType type) {
  Driver& driver = wide.driver();
  const DataType twin_type = computed_as(type, driver.target().release);
  if (twin_type == type) return cast(wide, type);
  if (wide.constant() != nullptr) return driver.constant(wide.constant()->tensor().cast(type));
  const Value floats = cast(wide, DataType::float32);
  const Value stored = type == DataType::int8 ? by_unit_scale("QuantizeLinear", floats) : cast_as_it_is(floats, type);
  driver.set_twin(stored, cast(wide, twin_type));
  return stored;
}

Value wrap(Value wide, DataType type) {
  const auto [least, most] = range_of(type);
  if (least == 0) return apply("Mod", {wide, most + 1});
  return apply("Mod", {wide - least, most - least + 1}) + least;
}

std::pair<double, double> range_of(DataType type) {
  switch (type) {
    case DataType::int8: return {INT8_MIN, INT8_MAX};
    case DataType::uint8: return {0, UINT8_MAX};
    case DataType::int16: return {INT16_MIN, INT16_MAX};
    case DataType::uint16: return {0, UINT16_MAX};
    default: refuse("this TensorRT cannot compute in " + to_string(type), "use a newer TensorRT, or quantise to int8");
  }
}

}  // namespace opgraft::lowering
