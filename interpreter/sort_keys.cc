#include "interpreter/sort_keys.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include "interpreter/elementwise.h"

namespace hlocheck {
namespace {

constexpr uint64_t kSignBit = uint64_t{1} << 63;

// For each register: bit 0 if it depends on the left element, bit 1 on the
// right.
std::vector<int> SidesOf(const ScalarProgram& program) {
  std::vector<int> sides(program.types.size());
  for (int i = 0; i < program.parameter_count; ++i) sides[i] = 1 << (i % 2);
  for (const ScalarProgram::Step& step : program.steps) {
    for (int i = 0; i < step.kernel.arity; ++i)
      sides[step.result] |= sides[step.operands[i]];
  }
  return sides;
}

std::optional<uint64_t> KeyOf(const Kernel& compare, Lane value) {
  if (!IsFloat(compare.type))
    return IsSigned(compare.type) ? value.bits ^ kSignBit : value.bits;
  if (compare.order != Order::kTotal) {
    const bool is_nan = std::isnan(value.real());
    if (is_nan && compare.order == Order::kPartial) return std::nullopt;
    value = Lane::Of(is_nan ? NAN : value.real() + 0.0);
  }
  // Negating keeps the low zeros of a narrow float, which then need no sorting.
  const uint64_t magnitude = value.bits & ~kSignBit;
  const uint64_t lowest_bit = uint64_t{1}
                              << (BitWidth(compare.type) <= 32 ? 29 : 0);
  return value.bits == magnitude ? kSignBit + magnitude
                                 : kSignBit - magnitude - lowest_bit;
}

}  // namespace

std::optional<std::vector<uint64_t>> FindSortKeys(
    std::span<const Literal> operands, ScalarFunction& less) {
  if (!less.program()) return std::nullopt;
  const ScalarProgram& program = *less.program();
  const auto last = std::ranges::find(program.steps, program.results[0],
                                      &ScalarProgram::Step::result);
  if (last == program.steps.end()) return std::nullopt;
  const Kernel& compare = last->kernel;
  const auto [a, b, unused] = last->operands;
  const std::vector<int> sides = SidesOf(program);
  if (compare.opcode != Opcode::kCompare || IsComplex(compare.type) ||
      (compare.direction != Direction::kLt &&
       compare.direction != Direction::kGt) ||
      sides[a] * sides[b] != 2) {
    return std::nullopt;
  }
  const bool ascends = (compare.direction == Direction::kLt) == (sides[a] == 1);
  std::vector<Literal> arguments;
  for (int i = 0; i < program.parameter_count; ++i) {
    arguments.push_back(ConvertTo(less.parameter_type(i), operands[i / 2]));
  }
  // With an element on both sides, both keys must come out the same.
  std::vector<uint64_t> keys(operands[0].element_count());
  for (int64_t first = 0; first < std::ssize(keys); first += kBlock) {
    const int64_t n = std::min(kBlock, std::ssize(keys) - first);
    for (int i = 0; i < program.parameter_count; ++i)
      LoadLanes(arguments[i], first, n, less.argument(i));
    less.Run(n);
    for (int64_t i = 0; i < n; ++i) {
      const std::optional<uint64_t> key = KeyOf(compare, less.value(a)[i]);
      if (!key || less.value(a)[i].bits != less.value(b)[i].bits)
        return std::nullopt;
      keys[first + i] = ascends ? *key : ~*key;
    }
  }
  return keys;
}

Dims OrderOfKeys(std::vector<uint64_t> keys) {
  constexpr int kDigitBits = 11;
  constexpr uint64_t kDigitMask = (1 << kDigitBits) - 1;
  Dims order = DimsExcept(keys.size());
  if (keys.size() < 400) {
    std::ranges::stable_sort(order, {}, [&](int64_t i) { return keys[i]; });
    return order;
  }
  uint64_t varying = 0;
  for (uint64_t key : keys) varying |= key ^ keys[0];
  std::vector<uint64_t> moved_keys(keys.size());
  Dims moved_order(keys.size());
  while (varying != 0) {
    const int shift = std::countr_zero(varying);
    varying &= ~(kDigitMask << shift);
    Dims next(kDigitMask + 2);
    for (uint64_t key : keys) ++next[(key >> shift & kDigitMask) + 1];
    for (size_t digit = 1; digit < next.size(); ++digit)
      next[digit] += next[digit - 1];
    for (size_t i = 0; i < keys.size(); ++i) {
      const int64_t to = next[keys[i] >> shift & kDigitMask]++;
      moved_keys[to] = keys[i];
      moved_order[to] = order[i];
    }
    keys.swap(moved_keys);
    order.swap(moved_order);
  }
  return order;
}

}  // namespace hlocheck
