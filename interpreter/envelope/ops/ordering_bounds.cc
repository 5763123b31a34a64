// Bounds for sort and topk: which elements can land at each position.

#include <algorithm>
#include <optional>

#include "absl/functional/function_ref.h"
#include "hlo/annotations/meaning.h"
#include "interpreter/elementwise.h"
#include "interpreter/envelope/elements/element_bounds.h"
#include "interpreter/envelope/ops/bounded_program.h"
#include "interpreter/envelope/ops/op_bounds.h"
#include "interpreter/movement.h"
#include "interpreter/sort.h"

namespace hlocheck {
namespace {

// Past this length, a row with an undecided comparison may be in any order.
constexpr int64_t kMaxPairwiseRow = 512;

// Of an element to a later one in the reference's order.
enum class Relation { kBefore, kFirstOfEquals, kEqual, kAfter, kUndecided };

// The positions that an element may take.
struct Ranks {
  int64_t first;
  int64_t last;

  bool operator==(const Ranks&) const = default;
};

// One row. Elements go by their position in the reference's order.
class RowRanks {
 public:
  RowRanks(int64_t size, absl::FunctionRef<Relation(int64_t, int64_t)> relate)
      : size_(size), relate_(relate) {}

  std::vector<Ranks> Find(bool is_surely_an_order) {
    if (auto ranks = FromNeighbors()) return *ranks;
    if (undecided_ && is_surely_an_order && size_ <= kMaxPairwiseRow) {
      if (auto ranks = FromAllPairs()) return *ranks;
    }
    gave_up_ = undecided_ && is_surely_an_order && size_ > kMaxPairwiseRow;
    return std::vector(size_, Ranks{0, size_ - 1});
  }

  // Whether any order was admitted only because the row is long.
  bool gave_up() const { return gave_up_; }

 private:
  // Also samples distant pairs, since a comparator such as LT on NaNs can agree
  // with all neighbors and still be no order.
  std::optional<std::vector<Ranks>> FromNeighbors() {
    std::vector<Ranks> ranks(size_);
    Dims run_of_equals(size_);
    for (int64_t gap = 1; gap < size_; gap *= 2) {
      for (int64_t i = gap; i < size_; ++i) {
        const Relation relation = relate_(i - gap, i);
        undecided_ = relation == Relation::kUndecided;
        if (undecided_ || relation == Relation::kAfter) return std::nullopt;
        const bool before = relation == Relation::kBefore;
        if (gap == 1) {
          run_of_equals[i] = before ? i : run_of_equals[i - 1];
          ranks[i].first =
              relation == Relation::kEqual ? ranks[i - 1].first : i;
        } else if (before != (run_of_equals[i] != run_of_equals[i - gap])) {
          return std::nullopt;
        }
      }
    }
    for (int64_t i = size_; i-- > 0;) {
      const bool shares = i + 1 < size_ && ranks[i + 1].first == ranks[i].first;
      ranks[i].last = shares ? ranks[i + 1].last : i;
    }
    return ranks;
  }

  std::optional<std::vector<Ranks>> FromAllPairs() {
    std::vector<Ranks> ranks(size_, {0, size_ - 1});
    for (int64_t i = 0; i < size_; ++i) {
      for (int64_t j = i + 1; j < size_; ++j) {
        const Relation relation = relate_(i, j);
        if (relation == Relation::kAfter) return std::nullopt;
        if (relation != Relation::kBefore &&
            relation != Relation::kFirstOfEquals) {
          continue;
        }
        --ranks[i].last;
        ++ranks[j].first;
      }
    }
    return ranks;
  }

  int64_t size_;
  absl::FunctionRef<Relation(int64_t, int64_t)> relate_;
  bool undecided_ = false;
  bool gave_up_ = false;
};

// Widens each element of a sorted row by those that may take its place.
std::vector<Range> SpreadOverRanks(ElementType type,
                                   const std::vector<Bounded>& sorted,
                                   const std::vector<Ranks>& ranks) {
  std::vector<Bounded> result = sorted;
  for (size_t i = 0; i < sorted.size();) {
    Bounded run = sorted[i];
    const Ranks shared = ranks[i];
    for (++i; i < sorted.size() && ranks[i] == shared; ++i) {
      run.range = Either(type, run, sorted[i]);
    }
    if (shared.first == shared.last) continue;
    for (int64_t j = shared.first; j <= shared.last; ++j) {
      result[j].range = Either(type, result[j], run);
    }
  }
  std::vector<Range> ranges;
  ranges.reserve(result.size());
  for (const Bounded& element : result) ranges.push_back(element.range);
  return ranges;
}

ScalarProgram TopKComparator(ElementType type, bool largest, Order order) {
  Instruction compare{.opcode = Opcode::kCompare,
                      .shape = Shape(ElementType::kPred)};
  compare.attributes.Set(attr::kDirection,
                         largest ? Direction::kGt : Direction::kLt);
  if (IsFloat(type)) SetOrder(order, compare.attributes);
  return {.parameter_count = 4,
          .types = {type, type, ElementType::kS32, ElementType::kS32,
                    ElementType::kPred},
          .constants = {},
          .steps = {{*Kernel::For(compare, {{type, type}}), {0, 1, 0}, 4}},
          .results = {4}};
}

// `sources` has the position in the operands of each element of the sorted
// arrays.
std::vector<Enclosure> BoundSorted(std::span<const Enclosure> operands,
                                   const Literal& sources, int64_t dimension,
                                   BoundedProgram program, bool is_stable,
                                   const Policy& policy) {
  const int n = operands.size();
  std::vector<Enclosure> arguments;
  arguments.reserve(2 * n);
  for (int i = 0; i < 2 * n; ++i) {
    arguments.push_back(
        BoundConverted(program.parameter_type(i), policy, operands[i / 2]));
  }
  const bool is_total =
      program.flat() != nullptr &&
      std::ranges::any_of(program.flat()->steps, [](const auto& step) {
        return step.kernel.order != Order::kPartial;
      });
  const bool are_known = std::ranges::all_of(operands, &Enclosure::pinned);
  Dims order(sources.element_count());
  for (size_t i = 0; i < order.size(); ++i) order[i] = sources.GetInteger(i);

  const Rows rows(sources.dims(), dimension);
  const int64_t size = std::ssize(rows.offsets);
  std::vector ranges(n, std::vector<Range>(order.size()));
  std::vector row(2 * n, std::vector<Bounded>(size));
  for (int64_t start : rows.starts) {
    auto source = [&](int64_t i) { return order[start + rows.offsets[i]]; };
    bool may_nan = false;
    for (int k = 0; k < 2 * n; ++k) {
      for (int64_t i = 0; i < size; ++i) {
        row[k][i] = arguments[k].Read(source(i), policy);
        may_nan |= row[k][i].range.may_nan;
      }
    }
    auto is_less = [&](int64_t a, int64_t b) {
      for (int k = 0; k < 2 * n; ++k) {
        program.argument(k) = row[k][k % 2 == 0 ? a : b];
      }
      program.Run();
      return program.result(0).range;
    };
    auto relate = [&](int64_t a, int64_t b) {
      const Range forward = is_less(a, b);
      const Range backward = is_less(b, a);
      if (!forward.pinned || !backward.pinned) return Relation::kUndecided;
      if (forward.lo > backward.lo) return Relation::kBefore;
      if (forward.lo < backward.lo) return Relation::kAfter;
      // A comparator that holds for equal elements promises no stability.
      return is_stable && forward.lo == 0 ? Relation::kFirstOfEquals
                                          : Relation::kEqual;
    };
    RowRanks finder(size, relate);
    const std::vector<Ranks> ranks = finder.Find(is_total || !may_nan);
    const bool is_choice = are_known && !finder.gave_up();
    for (int k = 0; k < n; ++k) {
      std::vector<Bounded> sorted(size);
      for (int64_t i = 0; i < size; ++i) sorted[i] = operands[k].at(source(i));
      const std::vector<Range> spread =
          SpreadOverRanks(operands[k].type(), sorted, ranks);
      for (int64_t i = 0; i < size; ++i) {
        ranges[k][start + rows.offsets[i]] = spread[i];
        if (is_choice)
          ranges[k][start + rows.offsets[i]].basis = Basis::kChoice;
      }
    }
  }
  std::vector<Enclosure> results;
  results.reserve(n);
  for (int k = 0; k < n; ++k) {
    const Literal center =
        TakeElements(operands[k].center(), order, sources.dims());
    results.push_back(program.failed()
                          ? Enclosure::Unbounded(center)
                          : Enclosure(center, std::move(ranges[k])));
  }
  return results;
}

Enclosure BoundTopK(const OpToBound& in) {
  const Enclosure& x = in.operands[0];
  const Dims dims = x.center().dims();
  const int64_t size = dims.back();
  const int64_t k = in.op.shape.element(0).dims().back();
  const bool largest = in.op.Get(attr::kLargest);
  Literal sources =
      ConvertTo(ElementType::kS64,
                TakeTopK(x.center(), size, largest, OrderOfTopK(in.op))[1]);
  for (int64_t i = 0; i < sources.element_count(); ++i) {
    sources.SetBits(i, i - i % size + sources.GetInteger(i));
  }
  const Enclosure operands[] = {
      x, Enclosure(MakeIota(Shape(ElementType::kS32, dims), dims.size() - 1))};
  const ScalarProgram less =
      TopKComparator(x.type(), largest, OrderOfTopK(in.op));
  std::vector<Enclosure> results =
      BoundSorted(operands, sources, dims.size() - 1, {less, in.policy},
                  IsStableTopK(in.op), in.policy);
  for (Enclosure& sorted : results) {
    Literal center = SliceAt(sorted.center(), Dims(dims.size()),
                             in.op.shape.element(0).dims());
    std::vector<Range> ranges(center.element_count());
    for (int64_t i = 0; i < center.element_count(); ++i) {
      ranges[i] = sorted.at(i / k * size + i % k).range;
    }
    sorted = Enclosure(std::move(center), std::move(ranges));
  }
  return in.Result(std::move(results));
}

}  // namespace

Enclosure BoundOrdering(const OpToBound& in) {
  if (in.op.opcode != Opcode::kSort) return BoundTopK(in);
  ScalarFunction& less = in.evaluator.Prepared(*in.op.called[0]);
  const int64_t dimension = in.op.Get(attr::kDimensions)[0];
  const std::vector<Literal> centers = CentersOf(in.operands);
  const Literal sources =
      Literal::FromIntegers(ElementType::kS64, centers[0].dims(),
                            SortOrder(centers, dimension, less));
  return in.Result(BoundSorted(in.operands, sources, dimension,
                               {in, *in.op.called[0]},
                               in.op.Get(attr::kIsStable), in.policy));
}

}  // namespace hlocheck
