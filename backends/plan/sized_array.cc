#include "backends/plan/sized_array.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "backends/plan/kernel_form.h"
#include "backends/plan/step_writer.h"
#include "hlo/builder/library.h"
#include "hlo/builder/ops.h"
#include "hlo/io/text/annotation_text.h"

namespace hlocheck {
namespace {

using ElementType::kPred;
using ElementType::kS32;
using ElementType::kS64;
using enum Opcode;

// Either may be a bound.
Op Lesser(Op a, Op b) { return !a.valid() ? b : !b.valid() ? a : Min(a, b); }

class SizedOp {
 public:
  SizedOp(Builder& b, const Instruction& op, SizedArrays in)
      : b_(b), op_(op), in_(std::move(in)) {}

  SizedArrays Apply() {
    if (FamilyOf(op_.opcode) == OpFamily::kElementwise || op_.opcode == kMap)
      return Statically(CommonSizes(in_.size()));
    const Dims& axes = op_.Get(attr::kDimensions);
    switch (op_.opcode) {
      case kBitcastConvert:
        if (x().data.rank() != op_.shape.rank()) return Lack();
        return Statically(x().sizes);
      case kBroadcast:
        return Statically(Placed(x().sizes, axes, op_.shape.rank()));
      case kConcatenate:
        return Concatenated(axes[0]);
      case kConvolution:
        return Convolved();
      case kCustomCall:
        return Custom();
      case kDot:
        return Dotted();
      case kDynamicReshape:
        return {Rearranged(GivenSizes())};
      case kDynamicSlice:
        return DynamicallySliced();
      case kDynamicUpdateSlice:
        return Updated();
      case kGather:
      case kScatter:
        return Indexed();
      case kGetDimensionSize:
        return {
            SizedArray::Whole(Convert(x().Size(axes[0]), op_.shape.type()))};
      case kPad:
        return Padded();
      case kReduce:
      case kReduceWindow:
        return Reduced();
      case kReshape:
        return {Rearranged(ReshapedSizes())};
      case kReverse:
        return Reversed(axes);
      case kSetDimensionSize: {
        SizedArray result{Filled(x(), Blank(x().data.type()), axes), x().sizes};
        result.sizes[axes[0]] = Within(in_[1].data, x().data.dims()[axes[0]]);
        return {result};
      }
      case kSlice:
        return Sliced();
      case kSort:
        return Sorted(axes[0]);
      case kTranspose:
        return Statically(Picked(x().sizes, axes));
      default:
        return Lack();
    }
  }

 private:
  SizedArray& x() { return in_[0]; }
  // All bits zero, since one type has no zero.
  Op Blank(ElementType type) { return b_.Constant(Literal(type, {})); }
  Op Number(int64_t value) { return IntegerScalar(b_, kS32, value); }
  Op Within(Op size, int64_t bound) {
    return Clamp(Number(0), Convert(size, kS32), Number(bound));
  }

  SizedArrays Lack() {
    b_.Fail(absl::UnimplementedError(
        absl::StrCat(NameOf(op_.opcode), " at dynamic sizes")));
    return {};
  }

  static Ops Picked(const Ops& sizes, const Dims& axes) {
    Ops picked;
    for (int64_t d : axes) picked.push_back(sizes[d]);
    return picked;
  }

  static Ops Placed(const Ops& sizes, const Dims& axes, int64_t rank) {
    Ops placed(rank);
    for (size_t i = 0; i < axes.size(); ++i) placed[axes[i]] = sizes[i];
    return placed;
  }

  Ops Data() const {
    Ops data;
    for (const SizedArray& array : in_) data.push_back(array.data);
    return data;
  }

  static SizedArrays WithSizes(const Ops& results, const Ops& sizes) {
    SizedArrays arrays;
    for (Op result : results) arrays.push_back({result, sizes});
    return arrays;
  }

  // The op itself, on the bounds.
  SizedArrays Statically(const Ops& sizes) {
    Instruction whole = op_;
    whole.shape = WithoutDynamicDims(op_.shape);
    whole.control_predecessors.clear();
    // Whether a product may round to TF32 goes by its sizes, not their bounds.
    if (FamilyOf(op_.opcode) == OpFamily::kContraction) {
      whole.attributes.Set(attr::kOperandPrecision,
                           {Keyword{"highest"}, Keyword{"highest"}});
    }
    return WithSizes(Untuple(b_.Copy(std::move(whole), Data())), sizes);
  }

  // The smallest among the first operands, but for scalars.
  Ops CommonSizes(size_t count) const {
    Ops sizes;
    for (const SizedArray& array : std::span(in_).first(count)) {
      if (sizes.empty()) sizes.resize(array.sizes.size());
      for (size_t d = 0; d < array.sizes.size(); ++d)
        sizes[d] = Lesser(sizes[d], array.sizes[d]);
    }
    return sizes;
  }

  Ops GivenSizes() {
    Ops sizes;
    for (int64_t d = 0; d < op_.shape.rank(); ++d) {
      sizes.push_back(op_.shape.is_dynamic_dim(d)
                          ? Within(in_[d + 1].data, op_.shape.dim(d))
                          : Op());
    }
    return sizes;
  }

  // Whether each element is within the sizes along these dimensions.
  Op Live(const SizedArray& array, const Dims& axes) {
    const Dims& dims = array.data.dims();
    Op live = Broadcast(One(b_, kPred), dims);
    for (int64_t d : axes) {
      if (!array.is_dynamic(d)) continue;
      live = live & Compare(Iota(b_, Shape(kS32, dims), d), array.sizes[d],
                            Direction::kLt);
    }
    return live;
  }

  Op Filled(const SizedArray& array, Op value, const Dims& axes) {
    if (!array.is_dynamic()) return array.data;
    return Select(Live(array, axes), array.data,
                  Convert(value, array.data.type()));
  }

  Op ZeroFilled(const SizedArray& array) {
    return Filled(array, Blank(array.data.type()),
                  DimsExcept(array.data.rank()));
  }

  // In each run of dimensions that is split or merged, the dynamic one takes up
  // what is live.
  Ops ReshapedSizes() {
    const Dims& from = x().data.dims();
    const Dims& to = op_.shape.dims();
    const std::string* inferred =
        FindAnnotation(op_.annotations, "inferred_dimension");
    Ops sizes(to.size());
    size_t read = 0;
    for (size_t written = 0; written < to.size() && Product(to) > 0;) {
      const size_t first_read = read;
      const size_t first = written++;
      auto lead = [&] {
        return Product(std::span(from).first(read)) -
               Product(std::span(to).first(written));
      };
      while (lead() != 0 || (read < from.size() && from[read] == 1))
        ++(lead() <= 0 ? read : written);
      Op live;
      int64_t fixed = 1;
      for (size_t d = first_read; d < read; ++d) {
        if (!x().is_dynamic(d)) fixed *= from[d];
        if (x().is_dynamic(d))
          live = live.valid() ? live * x().sizes[d] : x().sizes[d];
      }
      if (!live.valid()) continue;
      size_t flexible = first;
      for (size_t d = first; d < written; ++d) {
        if (op_.shape.is_dynamic_dim(d)) flexible = d;
        if (flexible == d && inferred != nullptr &&
            *inferred == absl::StrCat(d))
          break;
      }
      const int64_t others =
          Product(std::span(to).subspan(first, written - first)) / to[flexible];
      sizes[flexible] = live * Number(fixed) / Number(others);
    }
    return sizes;
  }

  // The live elements in row-major order, and then zeros.
  SizedArray Rearranged(const Ops& sizes) {
    const Dims& dims = op_.shape.dims();
    const Dims& from = x().data.dims();
    SizedArray result{Broadcast(Blank(x().data.type()), dims), sizes};
    if (Product(dims) == 0 || Product(from) == 0) return result;
    Op position = Broadcast(Number(0), dims);
    for (size_t d = 0; d < dims.size(); ++d)
      position = position * result.Size(d) + Iota(b_, Shape(kS32, dims), d);
    Op count = Number(1);
    Op source = Broadcast(Number(0), dims);
    for (size_t d = from.size(); d-- > 0;) {
      source = source + position / count % x().Size(d) *
                            Number(RowMajorStrides(from)[d]);
      count = count * x().Size(d);
    }
    const Op taken = Gather(Reshape(x().data, {Product(from)}), source,
                            {.collapsed_dims = {0},
                             .index_to_operand = {0},
                             .index_vector_dim = source.rank()},
                            {1});
    result.data =
        Select(Compare(position, count, Direction::kLt), taken, result.data);
    return result;
  }

  // With room after it for a window of these sizes, so that no start is
  // clamped.
  Op WithRoom(Op data, const Dims& window) {
    Padding padding;
    for (int64_t size : window) padding.push_back({0, size});
    return Pad(data, Blank(data.type()), padding);
  }

  SizedArrays Reversed(const Dims& axes) {
    const Dims& dims = x().data.dims();
    Ops starts(dims.size(), Number(0));
    for (int64_t d : axes) starts[d] = Number(dims[d]) - x().Size(d);
    return {
        {DynamicSlice(WithRoom(Reverse(x().data, axes), dims), starts, dims),
         x().sizes}};
  }

  SizedArrays Concatenated(int64_t axis) {
    const ElementType type = op_.shape.type();
    SizedArray result{Broadcast(Blank(type), op_.shape.dims()),
                      CommonSizes(in_.size())};
    Ops starts(op_.shape.rank(), Number(0));
    for (const SizedArray& part : in_) {
      result.data =
          DynamicUpdateSlice(result.data, Convert(part.data, type), starts);
      starts[axis] = starts[axis] + part.Size(axis);
    }
    if (result.is_dynamic(axis)) result.sizes[axis] = starts[axis];
    return {result};
  }

  SizedArrays Padded() {
    Ops sizes = x().sizes;
    for (size_t d = 0; d < sizes.size(); ++d) {
      if (!sizes[d].valid()) continue;
      const auto [low, high, interior] = op_.Get(attr::kPadding)[d];
      const Op gaps = Max(sizes[d] - Number(1), Number(0));
      sizes[d] = Within(sizes[d] + gaps * Number(interior) + Number(low + high),
                        op_.shape.dim(d));
    }
    x().data = Filled(x(), in_[1].data, DimsExcept(sizes.size()));
    return Statically(sizes);
  }

  // A static result reads zeros past what is live.
  SizedArrays Sliced() {
    Ops sizes(op_.shape.rank());
    for (size_t d = 0; d < sizes.size(); ++d) {
      if (!x().is_dynamic(d) || (!op_.shape.is_dynamic_dim(d) &&
                                 op_.shape.dim(d) < x().data.dims()[d])) {
        continue;
      }
      const auto [start, limit, stride] = op_.Get(attr::kSlice)[d];
      const Op span = Within(x().sizes[d] - Number(start), limit - start);
      sizes[d] = (span + Number(stride - 1)) / Number(stride);
    }
    x().data = ZeroFilled(x());
    return Statically(sizes);
  }

  // Cuts the window to the operand, and gives its clamped start.
  Ops FitWindow(SizedArray& window, size_t first_start) {
    Ops starts;
    for (int64_t d = 0; d < x().data.rank(); ++d) {
      Op start = in_[first_start].data;
      start = start.rank() == 0 ? in_[first_start + d].data
                                : Reshape(Slice(start, {{d, d + 1}}), {});
      if (start.type() == ElementType::kU64)
        start = Min(start, IntegerScalar(b_, start.type(), INT32_MAX));
      if (x().is_dynamic(d))
        window.sizes[d] = Min(window.Size(d), x().sizes[d]);
      starts.push_back(Clamp(Zero(b_, kS64), Convert(start, kS64),
                             Convert(x().Size(d) - window.Size(d), kS64)));
    }
    return starts;
  }

  SizedArrays DynamicallySliced() {
    SizedArray window =
        SizedArray::Whole(Broadcast(Blank(x().data.type()), op_.shape.dims()));
    const Ops starts = FitWindow(window, 1);
    window.data = DynamicSlice(x().data, starts, op_.shape.dims());
    return {window};
  }

  SizedArrays Updated() {
    SizedArray& update = in_[1];
    const Ops starts = FitWindow(update, 2);
    const Dims& window = update.data.dims();
    const Op roomy = WithRoom(x().data, window);
    const Op merged = Select(Live(update, DimsExcept(window.size())),
                             Convert(update.data, roomy.type()),
                             DynamicSlice(roomy, starts, window));
    SliceBounds bounds;
    for (int64_t size : x().data.dims()) bounds.push_back({0, size});
    return {
        {Slice(DynamicUpdateSlice(roomy, merged, starts), bounds), x().sizes}};
  }

  // Only the list of indices may be dynamic.
  SizedArrays Indexed() {
    const IndexingDims dims = IndexingDims::Of(op_);
    const size_t count = in_.size() / 2;
    SizedArray& indices = in_[count];
    const Dims positions = dims.IndicesPositionDims(indices.data.rank());
    const int64_t rank =
        op_.opcode == kGather ? op_.shape.rank() : in_.back().data.rank();
    const Dims slices = DimsExcept(rank, dims.window_dims);
    auto any_dynamic = [](const Ops& sizes) {
      return std::ranges::any_of(sizes, &Op::valid);
    };
    if (any_dynamic(CommonSizes(count)) ||
        any_dynamic(Picked(indices.sizes,
                           DimsExcept(indices.data.rank(), positions)))) {
      return Lack();
    }
    if (op_.opcode == kGather)
      return Statically(Placed(Picked(indices.sizes, positions), slices, rank));
    for (const SizedArray& updates : std::span(in_).last(count)) {
      if (any_dynamic(Picked(updates.sizes, dims.window_dims)) ||
          dims.index_to_operand.empty()) {
        return Lack();
      }
      for (size_t i = 0; i < slices.size(); ++i) {
        Op& size = indices.sizes[positions[i]];
        size = Lesser(size, updates.sizes[slices[i]]);
      }
    }
    // A window that is out of bounds is skipped.
    indices.data = Convert(indices.data, kS64);
    indices.data = Filled(indices, Number(-1), positions);
    return Statically(x().sizes);
  }

  Op WindowCount(Op size, const WindowDim& w) {
    if (!size.valid()) return size;
    const Op spread = Max(
        (size - Number(1)) * Number(w.base_dilation) + Number(1), Number(0));
    const int64_t reach = (w.size - 1) * w.window_dilation + 1;
    return Max(spread + Number(w.pad_low + w.pad_high - reach + w.stride),
               Number(0)) /
           Number(w.stride);
  }

  // Takes a pred after the other arrays, and skips an element where that is
  // false. This backend folds with such a combiner in order.
  ComputationPtr SkippingCombiner(const ComputationPtr& combiner) {
    Builder b(b_, "skipping_combiner");
    const std::vector<Shape> shapes = combiner->ParameterShapes();
    Ops arguments;
    Op counts;
    for (const Shape& shape : shapes) {
      arguments.push_back(b.Parameter(shape));
      if (arguments.size() % (shapes.size() / 2) == 0)
        counts = b.Parameter(Shape(kPred));
    }
    Ops next = Untuple(Call(b, combiner, arguments));
    for (size_t k = 0; k < next.size(); ++k)
      next[k] =
          Select(counts, Convert(next[k], arguments[k].type()), arguments[k]);
    next.push_back(counts);
    return b.BuildForParent(Tuple(b, next));
  }

  SizedArrays Reduced() {
    const size_t count = in_.size() / 2;
    x().sizes = CommonSizes(count);
    const Dims all = DimsExcept(x().data.rank());
    const Window& window = op_.Get(attr::kWindow);
    const Dims& axes = op_.Get(attr::kDimensions);
    Ops sizes = Picked(x().sizes, DimsExcept(all.size(), axes));
    for (size_t d = 0; d < window.size(); ++d)
      sizes[d] = WindowCount(sizes[d], window[d]);

    const ComputationPtr& combiner = op_.called[0];
    const ElementType type = x().data.type();
    const std::optional<Opcode> fold = ReorderableOpOf(*combiner);
    // The narrowest floats may have no identity.
    if (fold && combiner->root().shape.type() == type &&
        (!IsFloat(type) || BitWidth(type) > 8)) {
      x().data = Filled(x(), b_.Constant(NeutralElementOf(*fold, type)), all);
      return Statically(sizes);
    }
    Ops inputs;
    Ops initials;
    for (size_t k = 0; k < count; ++k) {
      const ElementType own = combiner->ParameterShapes()[k].type();
      inputs.push_back(Convert(in_[k].data, own));
      initials.push_back(Convert(in_[count + k].data, own));
    }
    inputs.push_back(Live(x(), all));
    initials.push_back(One(b_, kPred));
    const ComputationPtr skipping = SkippingCombiner(combiner);
    Ops results =
        Untuple(op_.opcode == kReduce
                    ? Reduce(inputs, initials, skipping, axes)
                    : ReduceWindow(inputs, initials, skipping, window));
    results.resize(count);
    return WithSizes(results, sizes);
  }

  // What is not live goes last.
  SizedArrays Sorted(int64_t axis) {
    x().sizes = CommonSizes(in_.size());
    Builder b(b_, "live_first");
    Ops arguments;
    for (const Shape& shape : op_.called[0]->ParameterShapes())
      arguments.push_back(b.Parameter(shape));
    const Op first = b.Parameter(Shape(kPred));
    const Op second = b.Parameter(Shape(kPred));
    const Op less = Call(b, op_.called[0], arguments);
    Ops inputs = Data();
    inputs.push_back(Live(x(), {axis}));
    Ops results =
        Untuple(Sort(inputs, b.BuildForParent(first & (~second | less)), axis,
                     /*is_stable=*/true));
    results.resize(in_.size());
    return WithSizes(results, x().sizes);
  }

  SizedArrays Dotted() {
    const Dims batch[] = {op_.Get(attr::kLhsBatchDims),
                          op_.Get(attr::kRhsBatchDims)};
    const Dims depth[] = {op_.Get(attr::kLhsContractingDims),
                          op_.Get(attr::kRhsContractingDims)};
    const Dims shared[] = {Joined({batch[0], depth[0]}),
                           Joined({batch[1], depth[1]})};
    for (size_t i = 0; i < shared[0].size(); ++i) {
      Op& left = in_[0].sizes[shared[0][i]];
      Op& right = in_[1].sizes[shared[1][i]];
      left = right = Lesser(left, right);
    }
    Ops sizes = Picked(x().sizes, batch[0]);
    for (int side = 0; side < 2; ++side) {
      SizedArray& factor = in_[side];
      for (int64_t d : DimsExcept(factor.data.rank(), shared[side]))
        sizes.push_back(factor.sizes[d]);
      factor.data = ZeroFilled(factor);
    }
    return Statically(sizes);
  }

  SizedArrays Convolved() {
    const ConvolutionDims& d = op_.Get(attr::kDimLabels);
    if (in_[1].is_dynamic() || x().is_dynamic(d.input_feature) ||
        op_.Get(attr::kBatchGroupCount) > 1) {
      return Lack();
    }
    Ops sizes(op_.shape.rank());
    sizes[d.output_batch] = x().sizes[d.input_batch];
    for (size_t s = 0; s < d.input_spatial.size(); ++s) {
      sizes[d.output_spatial[s]] =
          WindowCount(x().sizes[d.input_spatial[s]], op_.Get(attr::kWindow)[s]);
    }
    x().data = ZeroFilled(x());
    return Statically(sizes);
  }

  SizedArrays Custom() {
    const std::string& target = op_.Get(attr::kCustomCallTarget);
    if (target == "SliceToDynamic" && std::ssize(in_) == op_.shape.rank() + 1)
      return {{x().data, GivenSizes()}};
    if (target != "PadToStatic" || in_.size() != 1) return Lack();
    SizedArrays results = {SizedArray::Whole(ZeroFilled(x()))};
    for (int64_t d = 0; d < x().data.rank(); ++d)
      results.push_back(SizedArray::Whole(x().Size(d)));
    return results;
  }

  Builder& b_;
  const Instruction& op_;
  SizedArrays in_;
};

}  // namespace

bool SizedArray::is_dynamic() const {
  return std::ranges::any_of(sizes, &Op::valid);
}

Op SizedArray::Size(int64_t d) const {
  if (is_dynamic(d)) return sizes[d];
  return IntegerScalar(data.builder(), kS32, data.valid() ? data.dims()[d] : 0);
}

Shape WithoutDynamicDims(Shape shape) {
  for (int64_t d = 0; d < shape.rank(); ++d) shape.set_dynamic_dim(d, false);
  if (!shape.is_tuple()) return shape;
  std::vector<Shape> elements;
  for (const Shape& element : shape.elements())
    elements.push_back(WithoutDynamicDims(element));
  return Shape::Tuple(std::move(elements));
}

bool WorksOnSizes(const Instruction& op) {
  const std::string& target = op.Get(attr::kCustomCallTarget);
  return FamilyOf(op.opcode) == OpFamily::kDynamicShape ||
         target == "PadToStatic" || target == "SliceToDynamic";
}

SizedArrays ApplyAtSizes(Builder& b, const Instruction& op,
                         SizedArrays operands) {
  return SizedOp(b, op, std::move(operands)).Apply();
}

}  // namespace hlocheck
