// Which of a model's outputs and columns play the roles of a layout of rows, going by their shapes.
#pragma once

#include <array>
#include <map>
#include <vector>

#include "opgraft/session.hpp"
#include "vision/layouts/layout.hpp"

namespace opgraft::conversion {

/// Neighbouring columns of one output.
struct Columns {
  std::string role;
  std::size_t output = 0;  ///< In Binding::outputs.
  std::int64_t first = 0;
  std::int64_t count = 1;
};

struct BoundOutput {
  TensorInfo tensor;
  bool columns_first = false;
  std::int64_t columns = 1;
};

struct Binding {
  std::vector<BoundOutput> outputs;
  std::vector<Columns> roles;
  std::optional<TensorInfo> prototypes = {};  ///< They have no rows, and are not among the `outputs`.
  std::int64_t rows = 0;                      ///< Of an image, or of the whole batch if it is flat.
  bool is_flat = false;
  bool is_transposed = false;  ///< Rows and columns are not where the layout has them.
  bool has_names = true;       ///< Each output that the layout names has that name.
  bool has_spare_columns = false;
  /// The first of the model's other outputs that is not plainly a by-product; empty if there is none.
  std::string spare_output;

  [[nodiscard]] const Columns* find(std::string_view role) const;
  /// The class scores, in whichever form; null if there is a score and a class number.
  [[nodiscard]] const Columns* classes() const;
  /// Those that other tasks read.
  [[nodiscard]] std::vector<Columns> extras() const;
  /// x, y, and the far corner or the size, as the layout has them. Not for raw boxes.
  [[nodiscard]] std::array<Columns, 4> box() const;
  [[nodiscard]] bool has_corner_and_size() const { return find("x1") != nullptr && find("w") != nullptr; }
  [[nodiscard]] Strings tensors() const;
};

/// The number of columns of some wide roles. That of "classes" is for class scores in any form.
using Widths = std::map<std::string, std::int64_t, std::less<>>;

/// Every way in which the shapes fit.
std::vector<Binding> bind_layout(const Layout& layout, const std::vector<TensorInfo>& outputs, std::int64_t batch,
                                 const Widths& widths);

/// What one run left in a binding's outputs.
class RowValues {
 public:
  RowValues(const Binding& binding, const Tensors& tensors);

  /// Of the whole batch.
  [[nodiscard]] std::int64_t rows() const { return rows_; }
  [[nodiscard]] float at(std::int64_t row, const Columns& columns, std::int64_t column = 0) const;

 private:
  const Binding* binding_;
  std::vector<Floats> values_;
  std::int64_t rows_ = 0;
};

}  // namespace opgraft::conversion
