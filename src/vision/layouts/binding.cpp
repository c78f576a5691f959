#include "vision/layouts/binding.hpp"

#include <algorithm>
#include <utility>

namespace opgraft::conversion {
namespace {

/// More than any detector has. The search grows with a power of it.
constexpr std::size_t most_bound_outputs = 12;

class Binder {
 public:
  Binder(const Layout& layout, const std::vector<TensorInfo>& outputs, std::int64_t batch, const Widths& widths)
      : layout_(layout), outputs_(outputs), batch_(batch), widths_(widths) {}

  /// Adds every completion of `partial` to `found`.
  void complete(const Binding& partial, std::vector<Binding>& found) const {
    const std::size_t bound = partial.outputs.size() + (partial.prototypes ? 1 : 0);
    if (bound == layout_.outputs.size()) {
      found.emplace_back(partial).spare_output = find_spare(partial);
      return;
    }
    const OutputForm& form = layout_.outputs[bound];
    for (auto output = outputs_.begin(); output != outputs_.end(); ++output) {
      // YOLOv9 puts the predictions of its auxiliary branch first.
      const bool is_auxiliary = layout_.outputs.size() == 1 && form.name != output->name &&
                                std::ranges::count(output + 1, outputs_.end(), output->dims, &TensorInfo::dims) != 0;
      if (is_auxiliary || is_bound(partial, *output)) continue;
      for (const bool transposed : {false, true}) {
        if (Binding next = partial; bind(form, *output, transposed, next)) complete(next, found);
      }
    }
  }

 private:
  static bool is_bound(const Binding& binding, const TensorInfo& output) {
    return std::ranges::count(binding.tensors(), output.name) != 0 ||
           (binding.prototypes && binding.prototypes->name == output.name);
  }

  bool bind(const OutputForm& form, const TensorInfo& output, bool transposed, Binding& binding) const {
    Dims dims = output.dims;
    // BatchedNMS takes boxes with an axis for their classes, which all share them.
    if (form.axes == "BNC" && dims.size() == 4 && dims[2] == 1 && dims[3] == 4 && !transposed)
      dims.erase(dims.begin() + 2);
    const bool lacks_columns = dims.size() + 1 == form.axes.size() && form.axes.back() == 'C';
    if (dims.size() != form.axes.size() && !lacks_columns) return false;
    if (transposed && (layout_.stage != Stage::candidates || dims.size() != 3 || dims[2] == 1)) return false;
    if (form.axes.front() == 'B' && dims.front() != batch_) return false;
    binding.has_names &= form.name.empty() || form.name == output.name;
    if (form.is_grid()) {
      binding.prototypes = output;
      return std::ranges::min(dims) > 0;
    }
    binding.is_flat = form.axes.front() != 'B';
    binding.is_transposed |= transposed;

    const bool columns_first = (form.axes == "BCN") != transposed;
    const std::int64_t columns = lacks_columns ? 1 : columns_first ? dims[1] : dims.back();
    const std::int64_t rows = binding.is_flat ? dims[0] : dims[columns_first ? 2 : 1];
    if (!binding.outputs.empty() && rows != binding.rows) return false;
    binding.rows = rows;
    binding.outputs.push_back({output, columns_first, columns});
    return divide(form, columns, binding);
  }

  /// Shares the columns out. Classes beside a wide role of unknown width are as many as their names.
  bool divide(const OutputForm& form, std::int64_t columns, Binding& binding) const {
    const bool is_shared = std::ranges::any_of(
        form.roles, [&](const std::string& role) { return is_carried_role(role) && !widths_.contains(role); });
    const auto fixed_width = [&](const std::string& role) -> std::optional<std::int64_t> {
      if (!is_wide_role(role)) return role == "raw" ? 4 : 1;
      if (is_carried_role(role)) return widths_.contains(role) ? std::optional(widths_.at(role)) : std::nullopt;
      if (!is_shared) return std::nullopt;
      return widths_.contains("classes") ? widths_.at("classes") : 0;
    };
    std::int64_t rest = columns;
    for (const std::string& role : form.roles) rest -= fixed_width(role).value_or(0);
    std::int64_t first = 0;
    for (const std::string& role : form.roles) {
      const std::int64_t width = fixed_width(role) ? *fixed_width(role) : std::exchange(rest, 0);
      if (width < 1) return false;
      binding.roles.push_back({role, binding.outputs.size() - 1, first, width});
      first += width;
    }
    // Final rows may go on with masks or keypoints.
    binding.has_spare_columns |= rest > 0;
    return rest == 0 || (rest > 0 && form.roles.back() == "class" && form.roles.size() == 6 &&
                         layout_.stage != Stage::candidates && !binding.is_flat);
  }

  std::string find_spare(const Binding& binding) const {
    const Dims& main = binding.outputs.front().tensor.dims;
    for (const TensorInfo& other : outputs_) {
      const bool is_auxiliary = binding.outputs.size() == 1 && other.dims == main;
      const bool is_raw_head = other.dims.size() == 5 && other.dims.back() == main.back();
      const bool is_count = layout_.stage == Stage::suppressed && std::cmp_equal(element_count(other.dims), batch_);
      if (!is_auxiliary && !is_raw_head && !is_count && !is_bound(binding, other)) {
        return other.name;
      }
    }
    return {};
  }

  const Layout& layout_;
  const std::vector<TensorInfo>& outputs_;
  std::int64_t batch_;
  const Widths& widths_;
};

}  // namespace

const Columns* Binding::find(std::string_view role) const {
  const auto found = std::ranges::find(roles, role, &Columns::role);
  return found == roles.end() ? nullptr : &*found;
}

const Columns* Binding::classes() const {
  for (const char* role : {"classes", "logits", "softmax"}) {
    if (const Columns* found = find(role)) return found;
  }
  return nullptr;
}

std::vector<Columns> Binding::extras() const {
  std::vector<Columns> carried = roles;
  std::erase_if(carried, [](const Columns& columns) { return !is_carried_role(columns.role); });
  return carried;
}

std::array<Columns, 4> Binding::box() const {
  if (has_corner_and_size()) return {*find("x1"), *find("y1"), *find("w"), *find("h")};
  if (find("x1") != nullptr) return {*find("x1"), *find("y1"), *find("x2"), *find("y2")};
  return {*find("cx"), *find("cy"), *find("w"), *find("h")};
}

Strings Binding::tensors() const {
  Strings names;
  for (const BoundOutput& output : outputs) names.push_back(output.tensor.name);
  return names;
}

std::vector<Binding> bind_layout(const Layout& layout, const std::vector<TensorInfo>& outputs, std::int64_t batch,
                                 const Widths& widths) {
  std::vector<Binding> found;
  if (layout.outputs.size() == 1 || outputs.size() <= most_bound_outputs) {
    Binder(layout, outputs, batch, widths).complete({}, found);
  }
  return found;
}

RowValues::RowValues(const Binding& binding, const Tensors& tensors) : binding_(&binding) {
  for (const BoundOutput& output : binding.outputs) {
    values_.push_back(tensors.at(output.tensor.name).to_vector<float>());
    // After an NMS the outputs may agree on the rows in one run and not in another.
    const std::int64_t rows = std::ssize(values_.back()) / output.columns;
    rows_ = values_.size() == 1 ? rows : std::min(rows_, rows);
  }
}

float RowValues::at(std::int64_t row, const Columns& columns, std::int64_t column) const {
  const BoundOutput& output = binding_->outputs[columns.output];
  const std::int64_t count = binding_->rows;
  column += columns.first;
  return values_[columns.output].at(output.columns_first ? (row / count * output.columns + column) * count + row % count
                                                         : row * output.columns + column);
}

}  // namespace opgraft::conversion
