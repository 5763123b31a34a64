// A sort is a gather, by an order that depends only on what its comparator says
// of each two elements of a row.

#include "check/judges/solver/encoding/ops.h"
#include "check/judges/solver/terms/folds.h"

namespace hlocheck::solver {
namespace {

Term SourceOf(const OpToEncode& in, const ScalarProgram& less, Index index) {
  const int64_t d = in.op.Get(attr::kDimensions)[0];
  const int64_t size = in.operands[0].dims()[d];
  const Term position = index[d];
  if (size == 1) return position;
  const Term pair[] = {in.terms.Variable(size), in.terms.Variable(size)};
  TermList arguments;
  for (const Array& x : in.operands) {
    for (const Term place : pair) {
      index[d] = place;
      arguments.push_back(x.At(index));
    }
  }
  const Term precedes = RunProgram(less, in.policy, in.terms, arguments)[0];
  return in.terms.Make(
      {.kind = Kind::kOrder,
       .type = ElementType::kS64,
       .numbers = {in.op.Get(attr::kIsStable) ? 1 : 0},
       .operands = {position, Bound(pair[0], Bound(pair[1], precedes))}});
}

}  // namespace

std::optional<Value> EncodeSort(const OpToEncode& in) {
  const std::optional<ScalarProgram> less =
      ScalarProgram::From(*in.op.called[0]);
  if (!less) return std::nullopt;
  const Array sources(in.terms,
                      in.operands[0].shape().WithType(ElementType::kS64),
                      in.operands, [in, less = *less](const Index& index) {
                        return SourceOf(in, less, index);
                      });
  const int64_t d = in.op.Get(attr::kDimensions)[0];
  Value results;
  for (const Shape& shape : in.op.shape.Leaves()) {
    const Array x = in.operands[results.size()].As(shape.type());
    results.emplace_back(in.terms, shape, Value{x, sources}, [=](Index index) {
      index[d] = sources.At(index);
      return x.At(index);
    });
  }
  return results;
}

}  // namespace hlocheck::solver
