// A symbolic value. An array is a function from an index to a term, so that it
// costs the same at any size.

#ifndef CHECK_JUDGES_SOLVER_ENCODING_VALUE_H_
#define CHECK_JUDGES_SOLVER_ENCODING_VALUE_H_

#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "check/judges/solver/terms/algebra.h"

namespace hlocheck::solver {

// An s64 term for each dimension.
using Index = TermList;

// Copies share the elements that have been worked out.
class Array {
 public:
  // An index that is out of range may give any term, and whoever asks for one
  // must not let that show.
  using Elements = std::function<Term(const Index&)>;

  // `sources` are the arrays that `elements` reads.
  Array(Terms& terms, Shape shape, std::span<const Array> sources,
        Elements elements);
  static Array Of(Terms& terms, const Literal& literal);
  // The n-th array among the parameters.
  static Array Input(Terms& terms, const Shape& shape, int64_t n);

  Term At(const Index& index) const;
  // By its position in row-major order.
  Term At(Term position) const;
  Array As(ElementType wanted) const;

  Terms& terms() const { return state_->terms; }
  ElementType type() const { return state_->shape.type(); }
  const Shape& shape() const { return state_->shape; }
  const Dims& dims() const { return state_->shape.dims(); }

 private:
  struct State {
    Terms& terms;
    Shape shape;
    int depth = 0;
    Elements elements{};
    absl::flat_hash_map<Index, Term> known{};
  };

  std::shared_ptr<State> state_;
};

// The arrays of an array, a token or a tuple, depth-first.
using Value = std::vector<Array>;

Term PositionOf(Terms& terms, const Index& index, const Dims& dims);
Index IndexOf(Term position, const Dims& dims);
Index ConstantIndex(Terms& terms, const Dims& index);
// New variables, which stand for any index.
Index AnyIndex(Terms& terms, const Dims& dims);

// Visits every index in row-major order, or just AnyIndex if `at_once`.
void ForEachIndex(Terms& terms, const Dims& dims, bool at_once,
                  absl::FunctionRef<void(const Index&)> visit);

// Where a position lies in an array of `size` that is spread `step` apart.
struct Place {
  Term exists;
  Term index;
};
Place PlaceInSpread(Term position, int64_t size, int64_t step);
// The place that tap `tap` of the window at `position` meets.
Place PlaceOfTap(const WindowDim& window, int64_t size, Term position,
                 Term tap);
// Whether each window is sure to meet an element.
bool EveryWindowMeets(const Window& window, const Dims& sizes);

}  // namespace hlocheck::solver

#endif  // CHECK_JUDGES_SOLVER_ENCODING_VALUE_H_
