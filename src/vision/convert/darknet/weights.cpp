#include "vision/convert/darknet/weights.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>

#include "base/fail.hpp"

namespace opgraft::darknet {
namespace {

static_assert(std::endian::native == std::endian::little, "weights files are little-endian");

template <class T>
std::vector<T> read_values(std::FILE* file, std::size_t count, const std::string& name) {
  std::vector<T> values(count);
  if (std::fread(values.data(), sizeof(T), count, file) != count) fail("cannot read {} to its end", name);
  return values;
}

/// Reads the header and returns its length. Since version 0.2 its count of images seen has 8 bytes.
std::int64_t skip_header(std::FILE* file, std::int64_t size, const std::string& name) {
  constexpr std::int64_t short_header = 16;
  constexpr std::int64_t long_header = 20;
  if (size < long_header) return long_header;
  const auto fields = read_values<std::int32_t>(file, 4, name);
  const std::int64_t major = fields[0];
  const std::int64_t minor = fields[1];
  if (10 * major + minor < 2 || major >= 1000 || minor >= 1000) return short_header;
  read_values<std::int32_t>(file, 1, name);
  return long_header;
}

void check_length(std::int64_t size, std::int64_t header, const std::string& name,
                  std::span<const WeightBlock> blocks) {
  std::int64_t expected = header;
  std::string ending = size < header ? "it ends in the header" : "";
  for (const WeightBlock& block : blocks) {
    expected += block.stored_bytes();
    if (ending.empty() && expected > size) ending = "it ends in " + block.layer;
  }
  if (size == expected) return;
  if (ending.empty()) {
    ending = fmt::format("{} are left after {}", size - expected, blocks.empty() ? "the header" : blocks.back().layer);
  }
  fail("{} has {} bytes, but the cfg needs {}: {}", name, size, expected, ending);
}

Floats transpose(const Floats& matrix, std::size_t columns) {
  const std::size_t rows = matrix.size() / columns;
  Floats result(matrix.size());
  for (std::size_t i = 0; i < matrix.size(); ++i) result[i % columns * rows + i / columns] = matrix[i];
  return result;
}

/// `norm` holds the scales, then the means, then the variances.
void fold_batch_norm(const Floats& norm, float epsilon, Floats& kernel, Floats& bias) {
  const std::size_t filters = bias.size();
  const std::size_t filter_size = kernel.size() / filters;
  for (std::size_t f = 0; f < filters; ++f) {
    const double gain = norm[f] / std::sqrt(double{norm[2 * filters + f]} + epsilon);
    bias[f] = static_cast<float>(bias[f] - gain * norm[filters + f]);
    for (float& weight : std::span(kernel).subspan(f * filter_size, filter_size))
      weight = static_cast<float>(gain * weight);
  }
}

bool all_finite(const Floats& values) {
  return std::ranges::all_of(values, [](float value) { return std::isfinite(value); });
}

}  // namespace

std::int64_t WeightBlock::stored_bytes() const {
  const auto kernel = stores_kernel ? static_cast<std::int64_t>(element_count(kernel_dims)) : 0;
  return std::int64_t{sizeof(float)} * (kernel + kernel_dims[0] * (batch_norm ? 4 : 1));
}

std::vector<Initializer> read_weights(std::FILE* file, std::int64_t size, const std::string& name,
                                      std::span<const WeightBlock> blocks, float epsilon) {
  check_length(size, skip_header(file, size, name), name, blocks);
  std::vector<Initializer> initializers;
  for (const WeightBlock& block : blocks) {
    const auto filters = static_cast<std::size_t>(block.kernel_dims[0]);
    Floats bias = read_values<float>(file, filters, name);
    const Floats norm = block.batch_norm ? read_values<float>(file, 3 * filters, name) : Floats{};
    Floats kernel =
        block.stores_kernel ? read_values<float>(file, element_count(block.kernel_dims), name) : Floats(filters, 1);
    if (block.transposed) kernel = transpose(kernel, filters);
    if (block.batch_norm) fold_batch_norm(norm, epsilon, kernel, bias);
    if (!all_finite(bias) || !all_finite(kernel)) {
      fail("{}: the weights of {} are not finite: the file is damaged, belongs to another cfg, or training diverged",
           name, block.layer);
    }
    initializers.push_back({block.kernel_name, Tensor(block.kernel_dims, std::move(kernel))});
    initializers.push_back({block.bias_name, Constant::list(std::move(bias))});
  }
  return initializers;
}

}  // namespace opgraft::darknet
