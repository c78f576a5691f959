// Any Einsum is a chain of batched matrix products, after diagonals are taken and lone labels summed away.
#include <algorithm>

#include "base/text.hpp"
#include "lower/driver.hpp"

namespace opgraft::lowering::einsum_rule {
namespace {

struct Term {
  Value value;
  /// One for each axis. Those of an ellipsis are digits, counted from its end.
  std::string labels;
};

struct Equation {
  std::vector<Term> terms;
  std::string result;
};

bool has(std::string_view labels, char label) { return labels.find(label) != std::string_view::npos; }

std::string spell_out(std::string labels, std::int64_t ellipsis_axes) {
  const std::size_t dots = labels.find("...");
  if (dots == std::string::npos) return labels;
  std::string digits;
  for (std::int64_t i = ellipsis_axes; i-- > 0;) digits += static_cast<char>('0' + i);
  return labels.replace(dots, 3, digits);
}

Equation parse(const Site& at) {
  std::string text = at.node().get<std::string>("equation").value_or("");
  std::erase(text, ' ');
  const std::size_t arrow = text.find("->");
  Equation equation;
  std::string all;
  std::int64_t widest = 0;
  for (const std::string_view given : split(std::string_view(text).substr(0, arrow), ',')) {
    const Value value = at[equation.terms.size()];
    const std::int64_t ellipsis_axes = has(given, '.') ? value.rank() - std::ssize(given) + 3 : 0;
    const std::string labels = spell_out(std::string(given), ellipsis_axes);
    if (std::ssize(labels) != value.rank() || has(labels, '.'))
      refuse("its equation does not fit its inputs", "export the model again");
    equation.terms.push_back({value, labels});
    widest = std::max(widest, ellipsis_axes);
    all += labels;
  }
  std::string once;
  for (const char label : all) {
    if (std::ranges::count(all, label) == 1 && label > '9') once += label;
  }
  std::ranges::sort(once);
  equation.result = spell_out(arrow != std::string::npos ? text.substr(arrow + 2) : "..." + once, widest);
  return equation;
}

bool is_plain(const Site& at) {
  const std::string text = at.node().get<std::string>("equation").value_or("");
  if (at.node().inputs.size() > 2 ||
      std::ranges::any_of(text, [](char letter) { return letter == '.' || (letter >= 'A' && letter <= 'Z'); })) {
    return false;
  }
  if (!std::ranges::all_of(at.inputs(), &Value::has_rank)) return true;
  const std::vector<Term> terms = parse(at).terms;
  for (const Term& term : terms) {
    for (std::size_t axis = 0; axis < term.labels.size(); ++axis) {
      const std::size_t shared = terms[0].labels.find(term.labels[axis]);
      if (term.labels.find(term.labels[axis]) != axis) return false;
      if (shared != std::string::npos && (terms[0].value.extent(shared) == 1) != (term.value.extent(axis) == 1))
        return false;
    }
  }
  return true;
}

Finding check(const Site& at) {
  return at.unlisted() | at.gap("fused_product", at.driver().target().own_products) | at.gap("einsum", !is_plain(at));
}

/// Each label once, and only those that `needed` has.
Term simplified(Term term, const std::string& needed) {
  for (std::size_t axis = term.labels.size(); axis-- > 0;) {
    const std::size_t first = term.labels.find(term.labels[axis]);
    if (first == axis && has(needed, term.labels[axis])) continue;
    if (first != axis)
      term.value = where(equal(positions(term.value, first), positions(term.value, axis)), term.value, 0.);
    term.value = reduce("ReduceSum", term.value, {static_cast<std::int64_t>(axis)}, false);
    term.labels.erase(axis, 1);
  }
  return term;
}

Value arranged(const Term& term, const std::string& order) {
  Ints axes;
  for (const char label : order) axes.push_back(static_cast<std::int64_t>(term.labels.find(label)));
  return transpose(term.value, axes);
}

/// The axes from `begin` to `middle` as one, and the rest as another.
Value as_matrices(Value x, std::int64_t begin, std::int64_t middle) {
  const auto product = [&](std::int64_t from, std::int64_t to) {
    return from == to ? values_of({x, Ints{1}}).back() : reduce("ReduceProd", shape_of(x, from, to), {0});
  };
  return reshape(x, concat({shape_of(x, 0, begin), product(begin, middle), product(middle, x.rank())}));
}

Term multiplied(Term left, Term right, const std::string& needed) {
  // A summed label that one side broadcasts is the other side's alone to sum.
  for (Term* side : {&left, &right}) {
    for (std::size_t axis = side->labels.size(); axis-- > 0;) {
      if (has(needed, side->labels[axis]) || side->value.extent(axis) != 1) continue;
      side->value = squeeze(side->value, {static_cast<std::int64_t>(axis)});
      side->labels.erase(axis, 1);
    }
  }
  left = simplified(left, needed + right.labels);
  right = simplified(right, needed + left.labels);
  std::string batch;
  std::string rows;
  std::string summed;
  std::string columns;
  for (const char label : left.labels)
    (!has(right.labels, label) ? rows : has(needed, label) ? batch : summed) += label;
  for (const char label : right.labels) columns += has(left.labels, label) ? "" : std::string(1, label);

  const Value a = arranged(left, batch + rows + summed);
  const Value b = arranged(right, batch + summed + columns);
  const auto leading = std::ssize(batch);
  const Value product = apply("MatMul", {as_matrices(a, leading, leading + std::ssize(rows)),
                                         as_matrices(b, leading, leading + std::ssize(summed))});
  const Value shape = concat({shape_of(product, 0, leading), shape_of(a, leading, leading + std::ssize(rows)),
                              shape_of(b, leading + std::ssize(summed))});
  return {reshape(product, shape), batch + rows + columns};
}

Values rewrite(const Site& at) {
  const Equation equation = parse(at);
  const std::vector<Term>& terms = equation.terms;
  const std::string& result = equation.result;
  const auto labels_outside = [&](std::size_t begin, std::size_t end) {
    std::string labels = result;
    for (std::size_t i = 0; i < terms.size(); ++i) labels += i >= begin && i < end ? "" : terms[i].labels;
    return labels;
  };
  Term product = simplified(terms.front(), labels_outside(0, 1));
  for (std::size_t i = 1; i < terms.size(); ++i) {
    product = multiplied(product, simplified(terms[i], labels_outside(i, i + 1)), labels_outside(0, i + 1));
  }
  return {arranged(product, result)};
}

const Registered rule({
    .name = "einsum",
    .operators = "Einsum",
    .check = check,
    .rewrite = rewrite,
    .examples =
        {{17,
          R"((float[N,3,4,5] a, float[`N,3|N,1|1,3|1,1`,5,M] b) => (y) { y = Einsum<equation = "...ij,...jk`->...ik|->k...i|`">(a, b) })"},
         {17,
          R"((`float|int32`[2,N,N] a) => (y) { y = Einsum<equation = "`bii->bi|bii->b|...ii|bIJ->JbI|bii->`">(a) })"},
         {17,
          R"((float[2,N] a, float[N,3,4] b, float[2,4] c) => (y) { y = Einsum<equation = "bn,nam,bm->`ba|a|anb|`">(a, b, c) })"},
         {17, R"((float[`2|1`,3,1] a, float[2,4,5] b) => (y) { y = Einsum<equation = "bik,bjk->bij">(a, b) })"},
         {17, R"((float[2,N,4] a, float[2,M,4] b) => (y) { y = Einsum<equation = "bik,bjk`->bij|->ji|`">(a, b) })"}},
});

}  // namespace
}  // namespace opgraft::lowering::einsum_rule
