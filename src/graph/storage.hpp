#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>

#include "opgraft/graph.hpp"

namespace opgraft {

struct Constant::Storage {
  /// Where the elements stood in the file, which is where they go again.
  enum class Field : std::uint8_t {
    raw,
    typed,   ///< float_data and the like.
    extras,  ///< Strings and packed types that are not in raw_data: `bytes` is empty.
  };

  DataType type = DataType::undefined;
  Dims dims;
  Field field = Field::raw;
  std::span<const std::byte> bytes;
  std::shared_ptr<void> owner;
  /// The external data file that the elements came from, if any.
  std::string source;
  std::string extras;
};

namespace graph {

/// Tensors up to this size may be shapes, axes or scales, which ONNX's tools read. Larger ones are weights.
inline constexpr std::size_t small_tensor_bytes = 1024;

inline constexpr DataType uint4{21};
inline constexpr DataType int4{22};

/// `original` with other elements. It keeps its annotations, and stays external if it was.
Constant with_elements(const Constant& original, const Tensor& elements);

/// The elements of an int4 or uint4 constant, as float32. Nothing for any other.
std::optional<Tensor> unpacked(const Constant& constant);

/// Lets the system take back the memory of external data, which it reads again if that is needed.
void page_out(const Constant& constant);

}  // namespace graph
}  // namespace opgraft
