#include "vision/codings/coding.hpp"

#include "base/stored_json.hpp"

namespace opgraft::conversion {

std::string BoxWriter::columns(std::int64_t first, std::int64_t width) const {
  return graph.slice(records, 2, first, first + width);
}

std::string BoxWriter::times(const std::string& a, const std::string& b) const { return graph.add("Mul", {a, b}); }

std::string BoxWriter::sigmoid(const std::string& value) const {
  return decoding.activated || decoding.is_rows() ? value : graph.add("Sigmoid", {value});
}

std::string BoxWriter::corners(const std::string& centre, const std::string& before, const std::string& after) const {
  return graph.concat({graph.add("Sub", {centre, before}), graph.add("Add", {centre, after})}, 2);
}

std::string BoxWriter::corners(const std::string& centre, const std::string& size) const {
  const std::string half = times(size, graph.scalar(0.5F));
  return corners(centre, half, half);
}

std::string BoxWriter::place(const std::string& position, const std::string& multiple) const {
  return corners(graph.add("Add", {times(position, gain), offset}),
                 times(multiple, graph.floats({count, 2}, row_geometry(decoding).size)));
}

const Coding& coding_named(std::string_view name) {
  const Coding* coding = Enrolled<Coding>::find(name);
  if (coding == nullptr) stored::refuse_word("coding", name);
  return *coding;
}

}  // namespace opgraft::conversion
