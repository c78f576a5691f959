#include "check/worker/ports.hpp"

#include <fmt/format.h>

namespace opgraft::check {
namespace {

const char* format_name(trt::TensorFormat format) {
  using enum trt::TensorFormat;
  constexpr std::array<std::pair<trt::TensorFormat, const char*>, 9> names{{{chw2, "chw2"},
                                                                            {hwc8, "hwc8"},
                                                                            {chw4, "chw4"},
                                                                            {chw16, "chw16"},
                                                                            {chw32, "chw32"},
                                                                            {dhwc8, "dhwc8"},
                                                                            {cdhw32, "cdhw32"},
                                                                            {hwc, "hwc"},
                                                                            {hwc16, "hwc16"}}};
  for (const auto& [known, name] : names) {
    if (known == format) return name;
  }
  return "unknown";
}

}  // namespace

Combination Ports::combination() const {
  Combination encodings;
  for (const Port& port : all) encodings.push_back(port.encoding);
  return encodings;
}

std::string Ports::name_of(std::size_t position) const {
  const auto inputs = static_cast<std::size_t>(input_count);
  return position < inputs ? fmt::format("input {}", position) : fmt::format("output {}", position - inputs);
}

std::string to_string(trt::ElementType type) { return opgraft::to_string(data_type_of(type)); }

std::string to_string(Encoding encoding) {
  const std::string type = to_string(encoding.type);
  return encoding.format == trt::TensorFormat::linear ? type : type + ":" + format_name(encoding.format);
}

std::string to_string(std::span<const trt::ElementType> types) {
  std::string text;
  for (const trt::ElementType type : types) text += (text.empty() ? "" : ", ") + to_string(type);
  return text;
}

std::string to_string(const Ports& ports) {
  std::string text;
  for (const Port& port : std::span(ports.all).first(ports.input_count)) {
    text += (text.empty() ? "" : ", ") + to_string(port.encoding) + opgraft::to_string(port.dims);
  }
  return text;
}

}  // namespace opgraft::check
