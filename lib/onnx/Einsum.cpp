#include "lib/onnx/Einsum.h"

#include "llvm/ADT/StringExtras.h"

namespace graphc::onnx {
namespace {

struct Term {
  Tensor tensor;
  Labels labels;
};

bool has(const Labels &labels, char label) {
  return labels.find(label) != Labels::npos;
}

Labels filter(const Labels &labels, llvm::function_ref<bool(char)> keep) {
  Labels kept;
  llvm::copy_if(labels, std::back_inserter(kept), keep);
  return kept;
}

Labels parseLabels(llvm::StringRef term, int64_t ellipsisRank) {
  auto [before, after] = term.split("...");
  if (!llvm::all_of(before, llvm::isAlpha) ||
      !llvm::all_of(after, llvm::isAlpha))
    refuse("\"{}\" is not a term of an equation", term.str());
  Labels labels = before.str();
  for (int64_t left = term.contains("...") ? ellipsisRank : 0; left > 0; --left)
    labels += char(left);
  return labels + after.str();
}

Tensor arranged(const Term &term, const Labels &labels) {
  Ints order;
  for (char label : labels)
    order.push_back(term.labels.find(label));
  return transpose(term.tensor, order);
}

Dims extentsOf(const Term &term, const Labels &labels) {
  Dims extents;
  for (char label : labels)
    extents.push_back(term.tensor.dim(term.labels.find(label)));
  return extents;
}

/// Takes the diagonal of each pair of axes that share a label.
Term withoutRepeats(Term term) {
  for (char label : Labels(term.labels)) {
    size_t first = term.labels.find(label), last = term.labels.rfind(label);
    if (first == last)
      continue;
    Dim extent = term.tensor.dim(first);
    requireEqual(term.tensor.builder(), extent, term.tensor.dim(last),
                 text("the axes named {} must have equal extents", label));
    Tensor square =
        mergeAxes(moveAxis(term.tensor, last, first + 1), first, first + 2);
    term.tensor = gather(square,
                         iota(square.builder(), extent) *
                             scalarOf(square.builder(), extent + 1, DType::I32),
                         first);
    term.labels.erase(last, 1);
  }
  return term;
}

Term summedExcept(const Term &term, const Labels &needed) {
  Ints axes;
  for (auto [axis, label] : llvm::enumerate(term.labels))
    if (!has(needed, label))
      axes.push_back(axis);
  return {squeeze(reduce(ReduceKind::Sum, term.tensor, axes), axes),
          filter(term.labels, [&](char label) { return has(needed, label); })};
}

/// Multiplies two terms, and sums over the labels that are not `needed`.
Term contract(Term a, Term b, const Labels &needed) {
  a = summedExcept(a, needed + b.labels);
  b = summedExcept(b, needed + a.labels);
  Labels batch = filter(
      a.labels, [&](char c) { return has(b.labels, c) && has(needed, c); });
  Labels inner = filter(a.labels, [&](char c) { return !has(needed, c); });
  Labels rows = filter(a.labels, [&](char c) { return !has(b.labels, c); });
  Labels columns = filter(b.labels, [&](char c) { return !has(a.labels, c); });

  Dims outer = broadcastShapes(extentsOf(a, batch), extentsOf(b, batch));
  Dims depth = broadcastShapes(extentsOf(a, inner), extentsOf(b, inner));
  Dims height = extentsOf(a, rows), width = extentsOf(b, columns);
  auto asMatrices = [&](const Tensor &x, const Dims &down, const Dims &across) {
    return reshape(broadcastTo(x, join(outer, join(down, across))),
                   join(outer, {product(down), product(across)}));
  };
  Tensor lhs = asMatrices(arranged(a, batch + rows + inner), height, depth);
  Tensor rhs = asMatrices(arranged(b, batch + inner + columns), depth, width);
  return {reshape(inner.empty() ? lhs * rhs : matmul(lhs, rhs),
                  join(outer, join(height, width))),
          batch + rows + columns};
}

/// Without an arrow: the ellipsis, then the labels used once, in order.
Labels implicitOutput(const Labels &all, int64_t ellipsisRank) {
  Labels once = filter(all, [&](char c) {
    return llvm::isAlpha(c) && llvm::count(all, c) == 1;
  });
  llvm::sort(once);
  return parseLabels("...", ellipsisRank) + once;
}

} // namespace

Equation parseEquation(llvm::StringRef equation, ArrayRef<Dims> shapes) {
  std::string compact = filter(equation.str(), [](char c) { return c != ' '; });
  auto [left, right] = llvm::StringRef(compact).split("->");
  llvm::SmallVector<llvm::StringRef> spellings;
  left.split(spellings, ',');
  if (spellings.size() != shapes.size())
    refuse("the equation has {} terms, but there are {} inputs",
           spellings.size(), shapes.size());

  Equation parsed;
  Labels all;
  int64_t ellipsisRank = 0;
  for (auto [spelling, shape] : llvm::zip(spellings, shapes)) {
    int64_t unnamed = std::ssize(shape) - std::ssize(parseLabels(spelling, 0));
    Labels labels = parseLabels(spelling, unnamed);
    if (labels.size() != shape.size())
      refuse("the term \"{}\" does not fit the shape {}", spelling.str(),
             pretty(shape));
    ellipsisRank = std::max(ellipsisRank, unnamed);
    all += labels;
    parsed.operands.push_back(labels);
  }
  parsed.result = equation.contains("->") ? parseLabels(right, ellipsisRank)
                                          : implicitOutput(all, ellipsisRank);
  for (char label : parsed.result)
    if (!has(all, label) || llvm::count(parsed.result, label) > 1)
      refuse("the output's label {} must be an input's, and appear once",
             label);
  return parsed;
}

Tensor einsum(llvm::StringRef equation, ArrayRef<Tensor> operands) {
  auto [inputs, output] = parseEquation(
      equation,
      llvm::map_to_vector(operands, [](const Tensor &x) { return x.shape(); }));
  std::vector<Term> terms;
  for (auto [operand, labels] : llvm::zip(operands, inputs))
    terms.push_back(withoutRepeats({operand, labels}));

  Term result = terms.front();
  for (size_t next = 1; next < terms.size(); ++next) {
    Labels needed = output;
    for (const Term &later : ArrayRef(terms).drop_front(next + 1))
      needed += later.labels;
    result = contract(result, terms[next], needed);
  }
  return arranged(summedExcept(result, output), output);
}

} // namespace graphc::onnx
