#include "check/judges/solver/encoding/value.h"

#include <algorithm>
#include <cstring>

#include "interpreter/index_space.h"

namespace hlocheck::solver {
namespace {

// Asking for an element recurses through the arrays that it is made of, and
// this keeps that well within a stack of 8 MB.
constexpr int kDeepestArray = 2000;

bool IsSplat(const Literal& x) {
  const int size = ByteSize(x.type());
  return x.element_count() > 0 &&
         std::memcmp(x.data(), x.data() + size, x.byte_size() - size) == 0;
}

Term Read(Kind kind, ElementType type, int64_t array, Term position) {
  return FromParts(type, [&](int part) {
    return position.terms().Make({.kind = kind,
                                  .type = ComponentType(type),
                                  .numbers = {array, part},
                                  .operands = {position}});
  });
}

}  // namespace

Array::Array(Terms& terms, Shape shape, std::span<const Array> sources,
             Elements elements)
    : state_(std::make_shared<State>(terms, std::move(shape))) {
  terms.Spend(1);
  for (const Array& source : sources)
    state_->depth = std::max(state_->depth, source.state_->depth + 1);
  if (state_->depth > kDeepestArray) terms.Fail("too deep");
  if (!terms.ok()) return;
  state_->elements = std::move(elements);
  // A loop's counter would otherwise grow deeper with each trip.
  if (dims().empty()) {
    At(Index());
    state_->elements = nullptr;
    state_->depth = 0;
  }
}

Array Array::Of(Terms& terms, const Literal& literal) {
  const int64_t table = terms.TableOf(literal);
  const bool is_splat = IsSplat(literal);
  terms.Spend(literal.byte_size() / 1024);
  return {terms, literal.shape(), {}, [=, &terms](const Index& index) {
            return Read(Kind::kTable, literal.type(), table,
                        is_splat ? terms.Index(0)
                                 : PositionOf(terms, index, literal.dims()));
          }};
}

Array Array::Input(Terms& terms, const Shape& shape, int64_t n) {
  return {terms, shape, {}, [=, &terms](const Index& index) {
            return Read(Kind::kInput, shape.type(), n,
                        PositionOf(terms, index, shape.dims()));
          }};
}

Term Array::At(const Index& index) const {
  if (!terms().ok()) return Zero(terms(), type());
  if (const auto found = state_->known.find(index);
      found != state_->known.end())
    return found->second;
  const Term element = state_->elements(index);
  terms().Keep();
  return state_->known[index] = element;
}

Term Array::At(Term position) const { return At(IndexOf(position, dims())); }

Array Array::As(ElementType wanted) const {
  if (wanted == type()) return *this;
  return {terms(),
          shape().WithType(wanted),
          {this, 1},
          [x = *this, wanted](const Index& index) {
            return Convert(x.At(index), wanted);
          }};
}

Term PositionOf(Terms& terms, const Index& index, const Dims& dims) {
  Dims strides = RowMajorStrides(dims);
  for (size_t d = 0; d < dims.size(); ++d) {
    if (dims[d] == 1) strides[d] = 0;
  }
  return Linear(terms, ElementType::kS64, 0, strides, index);
}

Index IndexOf(Term position, const Dims& dims) {
  Index index(dims.size(), position.terms().Index(0));
  int64_t stride = 1;
  const int64_t count = Product(dims);
  for (size_t d = dims.size(); count > 0 && d-- > 0; stride *= dims[d]) {
    if (dims[d] == 1) continue;
    index[d] = Quotient(position, stride);
    if (stride * dims[d] < count) index[d] = Residue(index[d], dims[d]);
  }
  return index;
}

Index ConstantIndex(Terms& terms, const Dims& index) {
  Index constants;
  for (const int64_t i : index) constants.push_back(terms.Index(i));
  return constants;
}

Index AnyIndex(Terms& terms, const Dims& dims) {
  Index index;
  for (const int64_t size : dims) index.push_back(terms.Variable(size));
  return index;
}

void ForEachIndex(Terms& terms, const Dims& dims, bool at_once,
                  absl::FunctionRef<void(const Index&)> visit) {
  if (Product(dims) == 0) return;
  if (at_once) return visit(AnyIndex(terms, dims));
  if (Product(dims) > terms.steps_left()) return terms.Fail(kOutOfSteps);
  Dims index(dims.size());
  do {
    terms.Keep();
    visit(ConstantIndex(terms, index));
  } while (terms.ok() && NextIndex(dims, index));
}

Place PlaceInSpread(Term position, int64_t size, int64_t step) {
  Term exists = InRange(position, (size - 1) * step + 1);
  if (step > 1) exists = And(exists, IsZero(Residue(position, step)));
  return {exists, Quotient(position, step)};
}

Place PlaceOfTap(const WindowDim& window, int64_t size, Term position,
                 Term tap) {
  return PlaceInSpread(
      Linear(tap.terms(), ElementType::kS64, -window.pad_low,
             {{window.stride, window.window_dilation}}, {{position, tap}}),
      size, window.base_dilation);
}

bool EveryWindowMeets(const Window& window, const Dims& sizes) {
  for (size_t d = 0; d < window.size(); ++d) {
    const WindowDim& w = window[d];
    const int64_t reach = w.window_dilation == 1 ? w.size : 1;
    if (sizes[d] == 0 || w.base_dilation > 1 ||
        std::max(w.pad_low, w.pad_high) >= reach)
      return false;
  }
  return true;
}

}  // namespace hlocheck::solver
