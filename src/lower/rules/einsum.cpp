// Any Einsum is a chain of batched matrix products, after diagonals are taken and lone labels summed away.
#include "graph/einsum.hpp"

#include <algorithm>

#include "lower/driver.hpp"

namespace opgraft::lowering::einsum_rule {
namespace {

struct Term {
  Value value;
  std::string labels;
};

struct Equation {
  std::vector<Term> terms;
  std::string result;
};

bool has(std::string_view labels, char label) { return labels.find(label) != std::string_view::npos; }

Equation parse(const Site& at) {
  std::vector<std::optional<std::size_t>> ranks;
  for (const Value& input : at.inputs()) ranks.emplace_back(input.rank());
  const std::optional<graph::EinsumLabels> labels = graph::einsum_labels(at.node(), ranks);
  if (!labels) refuse("its equation does not fit its inputs", "export the model again");
  Equation equation{{}, labels->output};
  for (const std::string& term : labels->inputs) equation.terms.push_back({at[equation.terms.size()], term});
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
