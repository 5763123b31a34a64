#include "interpreter/reduction.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>
#include <limits>
#include <optional>
#include <type_traits>
#include <utility>

#include "interpreter/arithmetic/exact_sum.h"
#include "interpreter/arithmetic/machine_floats.h"
#include "interpreter/arithmetic/rounding.h"
#include "interpreter/arithmetic/vectorized.h"
#include "interpreter/cumulative.h"
#include "interpreter/elementwise.h"
#include "interpreter/index_space.h"
#include "interpreter/movement.h"

namespace hlocheck {
namespace {

void LoadMembers(const Literal& input, const Group& group, int64_t first,
                 int64_t count, Lane* to) {
  if (group.offsets == nullptr)
    return LoadLanes(input, group.base + first, count, to);
  GatherLanes(input, group.base, group.offsets + first, count, to);
}

// Calls visit(lanes, count) on the members, a block at a time.
template <typename Visit>
void ForEachBlock(const Literal& input, const Group& group, Visit visit) {
  Lane lanes[2 * kBlock];
  for (int64_t first = 0; first < group.count; first += kBlock) {
    const int64_t n = std::min(kBlock, group.count - first);
    LoadMembers(input, group, first, n, lanes);
    visit(lanes, n);
  }
}

struct PlainSum {
  // Up to kPart terms, in any order.
  void Add(int64_t count, auto term) {
    const auto [part, part_size] = Vectorized([=] {
#pragma clang fp reassociate(on)
      double sum = 0;
      decltype(term(0)) size = 0;
      for (int64_t i = 0; i < count; ++i) {
        sum += term(i);
        size += std::fabs(term(i));
      }
      return std::pair<double, double>(sum, size);
    });
    sum += part;
    size += part_size;
  }

  static constexpr int64_t kPart = 2048;
  double sum;
  double size;  // Of the terms together, to within 2^-13 if summed in float.
};

// A double has so many more digits than a narrow type that a plain sum mostly
// settles the rounding.
std::optional<double> TryPlainSum(const Literal& input, const Group& group,
                                  double initial) {
  PlainSum total{initial, std::fabs(initial)};
  if (group.offsets == nullptr && IsMachineFloat(input.type())) {
    WithStorageOf(input.type(), [&]<typename T>(T) {
      for (int64_t first = 0; first < group.count; first += PlainSum::kPart) {
        total.Add(std::min(PlainSum::kPart, group.count - first),
                  [data = input.data() + (group.base + first) * sizeof(T)](
                      int64_t i) { return ReadFloat<T>(data, i); });
      }
    });
  } else {
    ForEachBlock(input, group, [&](const Lane* lanes, int64_t n) {
      total.Add(n, [=](int64_t i) { return lanes[i].real(); });
    });
  }
  if (total.size == 0) return std::nullopt;  // The sign of the zero is lost.
  // Each is at most 2^-53 of the size; the rest covers the error in the size.
  const int64_t roundings =
      std::min(group.count, PlainSum::kPart) + group.count / kBlock + 2;
  return TryRound(FormatOf(input.type()), total.sum, 0,
                  static_cast<double>(roundings) * 0x1.1p-53 * total.size);
}

double SumPart(const Literal& input, const Group& group, double initial,
               int part) {
  const int width = LanesPer(input.type());
  const FloatFormat& format = FormatOf(input.type());
  if (width == 1 && !IsDouble(format) && group.count >= kBlock / 4) {
    if (const auto rounded = TryPlainSum(input, group, initial))
      return *rounded;
  }
  QuickSum quick(initial);
  ForEachBlock(input, group, [&](Lane* lanes, int64_t n) {
    for (int64_t i = 0; width == 2 && i < n; ++i)
      lanes[i] = lanes[2 * i + part];
    quick.Add(lanes, n);
  });
  if (const auto rounded = quick.TryRound(format)) return *rounded;
  ExactSum exact;
  exact.Add(initial);
  ForEachBlock(input, group, [&](const Lane* lanes, int64_t n) {
    for (int64_t i = 0; i < n; ++i) exact.Add(lanes[width * i + part].real());
  });
  return exact.Round(format);
}

void FoldSums(const Literal& input, const Grouping& groups, Literal& result) {
  groups([&](const Group& group) {
    Lane sum[2];
    LoadLanes(result, group.result, 1, sum);
    for (int part = 0; part < LanesPer(input.type()); ++part) {
      sum[part] = Lane::Of(SumPart(input, group, sum[part].real(), part));
    }
    StoreLanes(sum, group.result, 1, result);
  });
}

// The least and the greatest of IEEE floats, by their bits. A NaN is either.
template <typename Bits>
std::array<double, 2> ExtremesOf(const Literal& input, const Group& group) {
  auto ordered = [](Bits x) -> Bits {
    return x < 0 ? x ^ std::numeric_limits<Bits>::max() : x;
  };
  const auto [least, greatest] =
      Vectorized([ordered, count = group.count,
                  data = input.data() + group.base * sizeof(Bits)] {
        Bits low = std::numeric_limits<Bits>::max();
        Bits high = std::numeric_limits<Bits>::min();
        for (int64_t i = 0; i < count; ++i) {
          Bits x = 0;
          std::memcpy(&x, data + i * sizeof x, sizeof x);
          low = std::min(low, ordered(x));
          high = std::max(high, ordered(x));
        }
        return std::pair(low, high);
      });
  auto decode = [&](Bits key) {
    return FormatOf(input.type())
        .Decode(static_cast<std::make_unsigned_t<Bits>>(ordered(key)));
  };
  return {decode(least), decode(greatest)};
}

// Of a long run of floats with no NaN, without widening them.
std::optional<Lane> TryExtreme(Opcode opcode, const Literal& input,
                               const Group& group) {
  const int size = ByteSize(input.type());
  if ((opcode != Opcode::kMaximum && opcode != Opcode::kMinimum) ||
      !IsFloat(input.type()) || size == 1 || group.offsets != nullptr ||
      group.count < kBlock / 4) {
    return std::nullopt;
  }
  const auto [least, greatest] = size == 2 ? ExtremesOf<int16_t>(input, group)
                                 : size == 4
                                     ? ExtremesOf<int32_t>(input, group)
                                     : ExtremesOf<int64_t>(input, group);
  if (std::isnan(least) || std::isnan(greatest)) return std::nullopt;
  return Lane::Of(opcode == Opcode::kMaximum ? greatest : least);
}

// For an op whose result does not depend on the order.
void FoldByHalves(const Kernel& kernel, const Literal& input,
                  const Grouping& groups, Literal& result) {
  groups([&](const Group& group) {
    auto fold = [&](Lane* into, const Lane* from, int64_t n) {
      kernel.Run(std::array<const Lane*, 2>{into, from}.data(), into, n);
    };
    Lane total;
    LoadLanes(result, group.result, 1, &total);
    if (const auto extreme = TryExtreme(kernel.opcode, input, group)) {
      fold(&total, &*extreme, 1);
      return StoreLanes(&total, group.result, 1, result);
    }
    // The first block takes in the others.
    Lane partial[kBlock];
    int64_t held = std::min(kBlock, group.count);
    LoadMembers(input, group, 0, held, partial);
    for (int64_t first = kBlock; first < group.count; first += kBlock) {
      const int64_t n = std::min(kBlock, group.count - first);
      Lane lanes[kBlock];
      LoadMembers(input, group, first, n, lanes);
      fold(partial, lanes, n);
    }
    for (; held > 1; held -= held / 2)
      fold(partial, partial + held - held / 2, held / 2);
    fold(&total, partial, held);
    StoreLanes(&total, group.result, 1, result);
  });
}

void FoldInOrder(ScalarFunction& combiner, std::span<const Literal> inputs,
                 const Grouping& groups, std::span<Literal> results) {
  const int n = inputs.size();
  std::vector<Lane> members(n * 2 * kBlock);
  std::vector<Lane> totals(n * 2);
  groups([&](const Group& group) {
    for (int k = 0; k < n; ++k) {
      LoadLanes(results[k], group.result, 1, &totals[2 * k]);
    }
    for (int64_t i = 0; i < group.count; ++i) {
      for (int k = 0; k < n; ++k) {
        Lane* block = &members[k * 2 * kBlock];
        if (i % kBlock == 0) {
          LoadMembers(inputs[k], group, i, std::min(kBlock, group.count - i),
                      block);
        }
        std::copy_n(&totals[2 * k], 2, combiner.argument(k));
        std::copy_n(block + i % kBlock * LanesPer(inputs[k].type()), 2,
                    combiner.argument(n + k));
      }
      combiner.Run(1);
      for (int k = 0; k < n; ++k) {
        std::copy_n(combiner.result(k), 2, &totals[2 * k]);
        if (combiner.result_type(k) != results[k].type()) {
          NarrowLanes(results[k].type(), &totals[2 * k], 1);
        }
      }
    }
    for (int k = 0; k < n; ++k) {
      StoreLanes(&totals[2 * k], group.result, 1, results[k]);
    }
  });
}

// The op of result k, if the order of the members cannot matter to it.
std::optional<Opcode> OrderlessOp(const ScalarFunction& combiner, int k) {
  if (!combiner.program()) return std::nullopt;
  const std::optional<Opcode> op = combiner.program()->CombiningOp(k);
  const ElementType type = combiner.result_type(k);
  const bool depends_on_order = IsComplex(type)
                                    ? op != Opcode::kAdd
                                    : IsFloat(type) && op == Opcode::kMultiply;
  return depends_on_order ? std::nullopt : op;
}

Grouping SelectedGroups(const Instruction& op, const Literal& operand,
                        const Dims& source, ScalarFunction& select) {
  const Literal kept = ConvertTo(select.parameter_type(0), operand);
  const Literal challengers = ConvertTo(select.parameter_type(1), operand);
  std::vector<Membership> memberships;
  WindowGroups(operand.dims(), op.Get(attr::kWindow),
               source)([&](const Group& window) {
    int64_t selected = window.member(0);
    for (int64_t i = 1; i < window.count; ++i) {
      LoadLanes(kept, selected, 1, select.argument(0));
      LoadLanes(challengers, window.member(i), 1, select.argument(1));
      select.Run(1);
      if (select.result(0)->bits == 0) selected = window.member(i);
    }
    memberships.push_back({selected, window.result});
  });
  // The windows may come in any order, and the source is scattered in its own.
  std::ranges::sort(memberships, {}, &Membership::member);
  return GroupByResult(std::move(memberships), operand.element_count());
}

}  // namespace

ReductionOperands::ReductionOperands(const Instruction& op)
    : count(std::ssize(op.operands) / 2), first_input(0), first_initial(count) {
  if (op.opcode == Opcode::kScatter) {
    first_input = count + 1;
    first_initial = 0;
  } else if (op.opcode == Opcode::kSelectAndScatter) {
    first_input = 1;
    first_initial = 2;
  }
}

Grouping GroupsOf(const Instruction& op, std::span<const Literal> operands,
                  ScalarFunction* select) {
  const Dims& dims = operands[0].dims();
  switch (op.opcode) {
    case Opcode::kReduce:
      return ReduceGroups(dims, op.Get(attr::kDimensions));
    case Opcode::kReduceWindow:
      return WindowGroups(dims, op.Get(attr::kWindow),
                          op.shape.Leaves()[0].dims());
    case Opcode::kScatter:
      return ScatterGroups(op, dims, operands[operands.size() / 2],
                           operands.back().dims());
    default:
      return SelectedGroups(op, operands[0], operands[1].dims(), *select);
  }
}

std::vector<Literal> Fold(const Instruction& op, std::span<Literal> operands,
                          const Grouping& groups, ScalarFunction& combiner,
                          bool stepwise) {
  const auto [n, first_input, first_initial] = ReductionOperands(op);
  const std::vector<Shape> shapes = op.shape.Leaves();
  std::vector<Literal> inputs;
  std::vector<Literal> results;
  for (int k = 0; k < n; ++k) {
    inputs.push_back(
        ConvertTo(combiner.parameter_type(n + k), operands[first_input + k]));
    Literal initial = ConvertTo(combiner.parameter_type(k),
                                std::move(operands[first_initial + k]));
    results.push_back(op.opcode == Opcode::kScatter
                          ? std::move(initial)
                          : BroadcastTo(shapes[k].dims(), initial));
  }
  std::vector<Literal> in_order;
  for (int k = 0; k < n && in_order.empty(); ++k) {
    if (!stepwise && OrderlessOp(combiner, k)) continue;
    // A copy would double the cost of a small scatter into a large array.
    in_order = n == 1 ? std::exchange(results, {Literal()}) : results;
    FoldInOrder(combiner, inputs, groups, in_order);
  }
  for (int k = 0; k < n; ++k) {
    const std::optional<Opcode> opcode =
        stepwise ? std::nullopt : OrderlessOp(combiner, k);
    const ElementType type = inputs[k].type();
    std::optional<Literal> running;
    if (opcode && op.opcode == Opcode::kReduceWindow &&
        results[k].element_count() > 0) {
      running =
          FoldCumulative(op.Get(attr::kWindow), *Kernel::For(*opcode, type),
                         inputs[k], results[k]);
    }
    if (running) {
      results[k] = *std::move(running);
    } else if (!opcode) {
      results[k] = std::move(in_order[k]);
    } else if (opcode == Opcode::kAdd && IsFloat(ComponentType(type))) {
      FoldSums(inputs[k], groups, results[k]);
    } else {
      FoldByHalves(*Kernel::For(*opcode, type), inputs[k], groups, results[k]);
    }
    results[k] = ConvertTo(shapes[k].type(), std::move(results[k]));
  }
  return results;
}

Literal FoldArrays(std::span<const Literal> arrays, ScalarFunction& combiner) {
  const std::optional<Opcode> opcode = OrderlessOp(combiner, 0);
  const std::optional<Kernel> kernel =
      opcode ? Kernel::For(*opcode, arrays[0].type()) : std::nullopt;
  const int64_t size = arrays[0].element_count();
  std::vector<Literal> flat;
  for (const Literal& x : arrays)
    flat.push_back(x.Reinterpret(x.type(), {size}));
  Literal all = Concatenated(flat, 0);
  Literal result = arrays[0];
  const Dims offsets = Offsets({{std::ssize(arrays) - 1}}, {{size}});
  const Grouping groups = [&](absl::FunctionRef<void(const Group&)> visit) {
    for (int64_t i = 0; i < size && !offsets.empty(); ++i)
      visit({i, std::ssize(offsets), size + i, offsets.data()});
  };
  if (!kernel) {
    all = ConvertTo(combiner.parameter_type(1), all);
    result = ConvertTo(combiner.parameter_type(0), result);
    FoldInOrder(combiner, {&all, 1}, groups, {&result, 1});
  } else if (opcode == Opcode::kAdd && IsFloat(ComponentType(all.type()))) {
    FoldSums(all, groups, result);
  } else {
    FoldByHalves(*kernel, all, groups, result);
  }
  return ConvertTo(arrays[0].type(), result);
}

}  // namespace hlocheck
