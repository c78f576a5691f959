// Where each operator puts the rows of its inputs. One that is not listed here is taken to mix them.
#include <algorithm>
#include <climits>
#include <numeric>

#include "base/fail.hpp"
#include "base/text.hpp"
#include "graph/einsum.hpp"
#include "graph/rows/step.hpp"

namespace opgraft::rows {
namespace {

using Rule = Layout (*)(Step&);

bool contains_axis(const Ints& axes, std::size_t axis, std::size_t rank) {
  return std::ranges::any_of(axes, [&](std::int64_t each) { return from_front(each, rank) == axis; });
}

std::size_t count_before(const Ints& axes, std::size_t axis, std::size_t rank) {
  return std::ranges::count_if(axes, [&](std::int64_t each) { return from_front(each, rank) < axis; });
}

Ints first_axes(std::size_t count) {
  Ints axes(count);
  std::iota(axes.begin(), axes.end(), 0);
  return axes;
}

/// Two unknown inner sizes may differ by name only: the operator itself refuses unequal ones.
void require_aligned(const Layout& one, const Layout& other) {
  require_apart(one.axis == other.axis && one.outer == other.outer &&
                (one.inner == other.inner || !one.inner.number() || !other.inner.number()));
}

/// An operand of a result of `rank` axes must have its rows in the same place, or be the same for all of them.
void require_broadcast(const Step& step, std::size_t input, const Layout& result, std::size_t rank) {
  if (!step.has(input)) return;
  require_apart(step.rank(input) <= rank);
  const std::size_t missing = rank - step.rank(input);
  if (step.has_rows(input)) {
    require_aligned(step.rows(input).at(step.rows(input).axis + missing), result);
    return;
  }
  if (step.value(input).counts_rows) fail("computes with the batch size");
  require_apart(result.axis < missing || step.dims(input)[result.axis - missing].size == 1);
}

/// The one axis whose size is a multiple of the batch size.
Layout find_batch(const std::vector<std::optional<Extent>>& extents) {
  std::optional<Layout> found;
  for (std::size_t axis = 0; axis < extents.size(); ++axis) {
    if (!extents[axis]) fail("takes a size that depends on the batch in an unknown way");
    if (!extents[axis]->has_batch()) continue;
    require_apart(!found);
    found = Layout{.axis = axis, .inner = *extents[axis]->over(Extent::batch())};
  }
  require_apart(found && !found->inner.has_batch());
  return *found;
}

std::vector<std::optional<Extent>> sizes_in(const Step& step, std::size_t input) {
  auto elements = step.elements(input);
  if (!elements) fail("takes sizes that are not known");
  return *elements;
}

// Arithmetic

Layout first_input(Step& step) { return step.data(); }
Layout cast_like(Step& step) { return step.rows(0); }

Layout elementwise(Step& step) {
  const std::size_t rank = step.output_dims().size();
  std::size_t first = 0;
  while (first + 1 < step.inputs.size() && !step.has_rows(first)) ++first;
  require_apart(step.rank(first) <= rank && step.node.find("broadcast") == nullptr);
  const Layout result = step.rows(first).at(step.rows(first).axis + rank - step.rank(first));
  for (std::size_t input = 0; input < step.inputs.size(); ++input) require_broadcast(step, input, result, rank);
  return result;
}

/// [N,C,...] with shared weights. MaxPool's indices count through the batch, and training takes its statistics.
Layout per_image(Step& step) {
  require_apart(step.data().axis == 0 && step.position == 0 && step.integer("training_mode", 0) == 0);
  return step.data();
}

Layout all_lead(const Step& step, std::initializer_list<std::size_t> inputs) {
  require_apart(step.rows(0).axis == 0);
  for (const std::size_t input : inputs) {
    if (step.has(input)) require_aligned(step.rows(input), step.rows(0));
  }
  return step.rows(0);
}

Layout grid_sample(Step& step) { return all_lead(step, {1}); }

Layout deform_conv(Step& step) {
  step.require_shared(1);
  step.require_shared(3);
  return all_lead(step, {2, 4});
}

Layout attention(Step& step) {
  require_broadcast(step, 3, step.rows(0), 4);
  return all_lead(step, {1, 2, 4, 5, 6});
}

Layout rotary_embedding(Step& step) {
  if (!step.has(3)) return all_lead(step, {1, 2});
  step.require_shared(1);
  step.require_shared(2);
  return all_lead(step, {3});
}

Layout recurrent(Step& step) {
  require_apart(step.integer("layout", 0) == 0 && step.rows(0).axis == 1);
  for (const std::size_t weights : {1, 2, 3, 7}) step.require_shared(weights);
  if (step.has(4)) require_aligned(step.rows(4), step.rows(0).at(0));
  for (const std::size_t state : {5, 6}) {
    if (step.has(state)) require_aligned(step.rows(state), step.rows(0));
  }
  return step.rows(0).at(step.position == 0 ? 2 : 1);
}

Layout matmul(Step& step) {
  const std::size_t right = step.node.is("QLinearMatMul") ? 3 : 1;
  for (std::size_t input = 1; input < step.inputs.size(); ++input) {
    if (input != right) step.require_shared(input);
  }
  const std::size_t own = step.has_rows(0) ? 0 : right;
  const std::size_t other = right - own;
  const Layout& rows = step.rows(own);
  const std::size_t from_end = step.rank(own) - rows.axis;
  const std::size_t rank = step.output_dims().size();
  require_apart(step.rank(own) > 1 && from_end != (own == 0 ? 1 : 2));
  if (step.rank(other) == 1) {
    step.require_shared(other);
    return rows.at(from_end == 1 ? rank - 1 : rows.axis);
  }
  const Layout result = rows.at(rank - from_end);
  if (from_end <= 2) step.require_shared(other);
  if (from_end > 2) require_broadcast(step, other, result, rank);
  return result;
}

Layout gemm(Step& step) {
  require_apart(step.rows(0).axis == (step.integer("transA", 0) == 0 ? 0U : 1U));
  step.require_shared(1);
  require_broadcast(step, 2, step.rows(0).at(0), 2);
  return step.rows(0).at(0);
}

Layout einsum(Step& step) {
  std::vector<std::optional<std::size_t>> ranks;
  while (ranks.size() < step.inputs.size()) ranks.emplace_back(step.rank(ranks.size()));
  const std::optional<graph::EinsumLabels> labels = graph::einsum_labels(step.node, ranks);
  require_apart(labels.has_value());
  std::size_t first = 0;
  while (first + 1 < step.inputs.size() && !step.has_rows(first)) ++first;
  const Layout& rows = step.rows(first);
  const char batch = labels->inputs.at(first).at(rows.axis);
  for (std::size_t input = 0; input < step.inputs.size(); ++input) {
    const std::string& own = labels->inputs[input];
    require_apart(std::ranges::count(own, batch) == (step.has_rows(input) ? 1 : 0) && !step.value(input).counts_rows);
    if (step.has_rows(input)) require_aligned(step.rows(input), rows.at(own.find(batch)));
  }
  const std::size_t axis = labels->output.find(batch);
  require_apart(axis != std::string::npos);
  return rows.at(axis);
}

// Work along other axes

template <int Default>
Layout along_axis(Step& step) {
  require_apart(step.data().axis != step.axis(Default, step.rank(0)));
  return step.data();
}

template <int Default>
Layout from_axis_on(Step& step) {
  require_apart(step.data().axis < step.axis(Default, step.rank(0)));
  return step.data();
}

Layout softmax(Step& step) { return step.opset < 13 ? from_axis_on<1>(step) : along_axis<-1>(step); }

Layout cumulative(Step& step) {
  require_apart(!contains_axis(step.list("axis", 1).value(), step.data().axis, step.rank(0)));
  return step.data();
}

Layout matrices(Step& step) {
  require_apart(step.data().axis + 2 < step.rank(0));
  return step.data();
}

Layout without_axes(const Step& step, const Ints& axes, bool keep) {
  const Layout& rows = step.data();
  require_apart(!axes.empty() && !contains_axis(axes, rows.axis, step.rank(0)));
  return keep ? rows : rows.at(rows.axis - count_before(axes, rows.axis, step.rank(0)));
}

Layout reduce(Step& step) {
  return without_axes(step, step.list("axes", 1).value_or(Ints()), step.integer("keepdims", 1) != 0);
}
Layout arg_reduce(Step& step) {
  return without_axes(step, {step.integer("axis", 0)}, step.integer("keepdims", 1) != 0);
}

Layout one_hot(Step& step) {
  const Layout& rows = step.data();
  return rows.at(rows.axis + (step.axis(-1, step.rank(0) + 1) <= rows.axis ? 1 : 0));
}

Layout resize(Step& step) {
  const Layout& rows = step.rows(0);
  const Ints axes = step.node.get<Ints>("axes").value_or(first_axes(step.rank(0)));
  const auto is_batch = [&](std::int64_t axis) { return from_front(axis, step.rank(0)) == rows.axis; };
  const auto place = static_cast<std::size_t>(std::ranges::find_if(axes, is_batch) - axes.begin());
  if (place == axes.size()) return step.data();
  require_apart(step.node.get<std::string>("coordinate_transformation_mode") != "tf_crop_and_resize" &&
                step.node.get<std::string>("keep_aspect_ratio_policy").value_or("stretch") == "stretch");
  if (step.has(3)) {
    const Layout sized = find_batch(sizes_in(step, 3));
    require_apart(sized.axis == place && sized.extent() == rows.extent());
    return rows;
  }
  std::optional<long double> scale;
  if (const auto scales = step.node.get<Floats>("scales")) {
    scale = scales->at(place);
  } else if (const graph::Fact& fact = step.value(step.has(2) ? 2 : 1).fact; fact.constant) {
    scale = fact.constant->floats().at(place);
  } else if (fact.elements) {
    scale = fact.elements->at(place).number;
  }
  require_apart(scale == 1);
  return step.data();
}

// Moving elements

Layout squeeze(Step& step) { return without_axes(step, step.list("axes", 1).value_or(Ints()), false); }

Layout unsqueeze(Step& step) {
  const Ints axes = step.list("axes", 1).value();
  const std::size_t rank = step.rank(0) + axes.size();
  std::size_t axis = 0;
  for (std::size_t kept = 0;; ++axis) {
    if (!contains_axis(axes, axis, rank) && kept++ == step.data().axis) return step.data().at(axis);
  }
}

Layout transpose(Step& step) {
  const Layout& rows = step.data();
  const auto order = step.node.get<Ints>("perm");
  if (!order) return rows.at(step.rank(0) - 1 - rows.axis);
  return rows.at(std::ranges::find(*order, static_cast<std::int64_t>(rows.axis)) - order->begin());
}

Layout flatten(Step& step) {
  const Layout& rows = step.data();
  const std::span dims(step.dims(0));
  const std::size_t cut =
      std::cmp_equal(step.integer("axis", 1), dims.size()) ? dims.size() : step.axis(1, dims.size());
  step.output_dims() = {product(dims.first(cut)).dimension(), product(dims.subspan(cut)).dimension()};
  const bool in_first = rows.axis < cut;
  const std::size_t begin = in_first ? 0 : cut;
  const std::size_t end = in_first ? cut : dims.size();
  return {in_first ? 0U : 1U, product(dims.subspan(begin, rows.axis - begin)) * rows.outer,
          rows.inner * product(dims.subspan(rows.axis + 1, end - rows.axis - 1))};
}

/// In memory the input is [before][batch][after]. One axis of the output must hold the whole of the middle.
Layout reshape(Step& step) {
  const Layout& rows = step.rows(0);
  sizes_in(step, 1);
  const std::span input(step.dims(0));
  const Extent before = product(input.first(rows.axis)) * rows.outer;
  const Extent after = rows.inner * product(input.subspan(rows.axis + 1));

  Dimensions& dims = step.output_dims();
  std::vector<std::optional<Extent>> extents;
  for (Dimension& dimension : dims) {
    if (!dimension.is_fixed() && dimension.name.empty()) dimension = step.symbols.fresh().dimension();
    extents.emplace_back(Extent::of(dimension));
  }
  const Layout found = find_batch(extents);
  const std::span<const Dimension> output(dims);
  auto outer = before.over(product(output.first(found.axis)));
  auto inner = after.over(product(output.subspan(found.axis + 1)));
  if (outer && found.inner.over(*outer)) {
    inner = found.inner.over(*outer);
  } else if (inner && found.inner.over(*inner)) {
    outer = found.inner.over(*inner);
  }
  require_apart(outer && inner);
  return {found.axis, *outer, *inner};
}

Layout concat(Step& step) {
  for (std::size_t input = 1; input < step.inputs.size(); ++input) require_aligned(step.rows(input), step.rows(0));
  require_apart(step.rows(0).axis != step.axis(1, step.rank(0)));
  return step.rows(0);
}

Layout slice(Step& step) {
  const Layout& rows = step.data();
  const std::size_t count = step.has(1) ? sizes_in(step, 1).size() : step.list("starts", 1).value().size();
  const Ints axes = step.list("axes", 3).value_or(first_axes(count));
  for (std::size_t i = 0; i < axes.size(); ++i) {
    if (from_front(axes[i], step.rank(0)) != rows.axis) continue;
    require_apart(step.list("starts", 1).value().at(i) == 0 && step.list("ends", 2).value().at(i) >= INT32_MAX &&
                  step.list("steps", 4).value_or(Ints(count, 1)).at(i) == 1);
  }
  return rows;
}

Layout pad(Step& step) {
  const Layout& rows = step.data();
  const Ints axes = step.list("axes", 3).value_or(first_axes(step.rank(0)));
  const auto is_zero = [&](std::size_t i) {
    return step.has(1) ? sizes_in(step, 1).at(i) == Extent(0) : step.list("pads", 1).value().at(i) == 0;
  };
  for (std::size_t i = 0; i < axes.size(); ++i) {
    require_apart(from_front(axes[i], step.rank(0)) != rows.axis || (is_zero(i) && is_zero(i + axes.size())));
  }
  return rows;
}

Layout constant_of_shape(Step& step) { return find_batch(sizes_in(step, 0)); }

Layout range(Step& step) {
  step.require_shared(2);
  const Layout numbers = find_batch({Extent::of(step.output_dims().at(0))});
  require_apart(numbers.inner == Extent(1));
  return numbers;
}

Layout expand(Step& step) {
  const auto target = sizes_in(step, 1);
  const std::size_t rank = std::max(target.size(), step.rank(0));
  const std::size_t missing = rank - target.size();
  if (!step.output.fact.info.shape) step.output.fact.info.shape.emplace(rank);
  if (step.value(1).counts_rows) {
    Layout sized = find_batch(target);
    sized.axis += missing;
    if (!step.has_rows(0)) {
      require_broadcast(step, 0, sized, rank);
      return sized;
    }
    const Layout result = step.rows(0).at(step.rows(0).axis + rank - step.rank(0));
    require_apart(result.axis == sized.axis && result.extent() == sized.extent());
    return result;
  }
  const Layout result = step.rows(0).at(step.rows(0).axis + rank - step.rank(0));
  require_apart(result.axis < missing || target[result.axis - missing] == Extent(1));
  return result;
}

Layout tile(Step& step) {
  const auto repeats = sizes_in(step, 1);
  if (step.has_rows(0)) {
    require_apart(repeats.at(step.data().axis) == Extent(1));
    return step.data();
  }
  step.require_shared(0);
  Layout result = find_batch(repeats);
  result.inner = result.inner * Extent::of(step.dims(0).at(result.axis));
  return result;
}

// Indexing

Layout gather(Step& step) {
  const std::size_t axis = step.axis(0, step.rank(0));
  if (!step.has_rows(1)) {
    const Layout& rows = step.data();
    require_apart(rows.axis != axis);
    return rows.axis < axis ? rows : rows.at(rows.axis + step.rank(1) - 1);
  }
  if (!step.value(0).is_shared()) {
    // From a flattened batch, by indices that are known to stay within their own row.
    const Layout& rows = step.rows(0);
    const Content& indices = step.value(1).content;
    require_apart(rows.axis == axis && rows.outer == Extent(1) && indices.kind == Content::Kind::offset &&
                  indices.stride == rows.inner && indices.bound && rows.inner.over(*indices.bound));
  }
  return step.rows(1).at(axis + step.rows(1).axis);
}

/// GatherElements and ScatterElements, whose tensors all have the same rank.
Layout by_element(Step& step) {
  const Layout& rows = step.rows(1);
  const bool along_batch = rows.axis == step.axis(0, step.rank(0));
  if (along_batch && step.inputs.size() == 2 && step.value(0).is_shared()) return rows;
  for (std::size_t input = 0; input < step.inputs.size(); ++input) require_apart(step.rows(input) == rows);
  require_apart(!along_batch);
  return rows;
}

Layout gather_nd(Step& step) {
  const Layout& rows = step.rows(1);
  const std::int64_t batch_dims = step.integer("batch_dims", 0);
  require_apart(rows.axis + 1 < step.rank(1));
  if (batch_dims > 0) {
    require_apart(std::cmp_less(rows.axis, batch_dims));
    require_aligned(step.rows(0), rows);
  } else if (!step.value(0).is_shared()) {
    require_apart(step.rows(0) == Layout() && step.value(1).content.kind == Content::Kind::address);
  }
  return rows;
}

const std::map<std::string_view, Rule>& rules() {
  static const auto table = [] {
    std::map<std::string_view, Rule> by_name;
    const auto add = [&](Rule rule, std::string_view names) {
      for (const std::string_view name : split(names, ' ')) by_name[name] = rule;
    };
    add(first_input,
        "Abs Acos Acosh Asin Asinh Atan Atanh BitwiseNot Cast Ceil Celu Clip Cos Cosh DequantizeLinear Dropout Elu Erf "
        "Exp Floor Gelu HardSigmoid HardSwish Identity IsInf IsNaN LeakyRelu Log Mish Neg Not QuantizeLinear "
        "Reciprocal "
        "Relu Round Selu Shrink Sigmoid Sign Sin Sinh Softplus Softsign Sqrt Swish Tan Tanh ThresholdedRelu");
    add(elementwise,
        "Add And BitShift BitwiseAnd BitwiseOr BitwiseXor Div Equal Greater GreaterOrEqual Less LessOrEqual Max Mean "
        "Min Mod Mul Or Pow PRelu Sub Sum Where Xor");
    add(per_image,
        "AveragePool BatchNormalization Col2Im Conv ConvInteger ConvTranspose DepthToSpace GlobalAveragePool "
        "GlobalLpPool GlobalMaxPool GroupNormalization InstanceNormalization LpPool LRN MaxPool QLinearConv "
        "SpaceToDepth STFT");
    add(reduce,
        "ReduceL1 ReduceL2 ReduceLogSum ReduceLogSumExp ReduceMax ReduceMean ReduceMin ReduceProd ReduceSum "
        "ReduceSumSquare");
    add(along_axis<-1>, "LpNormalization TopK");
    add(along_axis<0>, "Split");
    add(arg_reduce, "ArgMax ArgMin");
    add(attention, "Attention");
    add(by_element, "GatherElements ScatterElements");
    add(cast_like, "CastLike");
    add(concat, "Concat");
    add(constant_of_shape, "ConstantOfShape");
    add(cumulative, "CumSum");
    add(deform_conv, "DeformConv");
    add(einsum, "Einsum");
    add(expand, "Expand");
    add(flatten, "Flatten");
    add(from_axis_on<-1>, "LayerNormalization RMSNormalization");
    add(gather, "Gather");
    add(gather_nd, "GatherND");
    add(gemm, "Gemm");
    add(grid_sample, "GridSample");
    add(matmul, "MatMul MatMulInteger QLinearMatMul");
    add(matrices, "Det Trilu");
    add(one_hot, "OneHot");
    add(pad, "Pad");
    add(range, "Range");
    add(recurrent, "GRU LSTM RNN");
    add(reshape, "Reshape");
    add(resize, "Resize Upsample");
    add(rotary_embedding, "RotaryEmbedding");
    add(slice, "Slice");
    add(softmax, "Hardmax LogSoftmax Softmax");
    add(squeeze, "Squeeze");
    add(tile, "Tile");
    add(transpose, "Transpose");
    add(unsqueeze, "Unsqueeze");
    return by_name;
  }();
  return table;
}

}  // namespace

void place_rows(Step& step) {
  const auto rule = rules().find(step.node.op_type);
  if (rule == rules().end() || !step.node.is(step.node.op_type)) fail("is not known to keep rows apart");
  step.output.rows = rule->second(step);
}

void place_plugin_rows(Step& step, bool broadcasts) {
  if (broadcasts && step.inputs.size() > 1) {
    step.output.rows = elementwise(step);
    return;
  }
  require_apart(step.rows(0).axis == 0);
  for (std::size_t input = 1; input < step.inputs.size(); ++input) {
    if (step.has(input)) require_broadcast(step, input, step.rows(0), step.rank(input));
  }
  step.output.rows = step.rows(0);
}

}  // namespace opgraft::rows
