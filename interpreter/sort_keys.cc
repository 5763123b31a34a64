#include "interpreter/sort_keys.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <memory>
#include <numeric>

#include "interpreter/arithmetic/vectorized.h"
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

// Keys of a type of up to 32 bits differ in their lower halves only. False for
// a NaN that has no place.
bool FillKeys(const Kernel& compare, const Lane* values, int64_t count,
              uint64_t* keys) {
  const int bits = BitWidth(compare.type) <= 32 ? 32 : 64;
  const uint64_t sign = uint64_t{1} << (bits - 1);
  if (!IsFloat(compare.type)) {
    const uint64_t offset = IsSigned(compare.type) ? sign : 0;
    for (int64_t i = 0; i < count; ++i) keys[i] = values[i].bits + offset;
    return true;
  }
  return Vectorized([=, order = compare.order] {
    uint64_t nans = 0;
    for (int64_t i = 0; i < count; ++i) {
      const bool is_nan = std::isnan(values[i].real());
      const Lane value = order == Order::kTotal
                             ? values[i]
                             : Lane::Of(is_nan ? NAN : values[i].real() + 0.0);
      const uint64_t wide = value.bits & ~kSignBit;
      // Converting would quiet a NaN.
      const uint64_t narrow =
          is_nan
              ? wide >> 29 & 0x7fffffff
              : std::bit_cast<uint32_t>(static_cast<float>(Lane{wide}.real()));
      const uint64_t magnitude = bits == 32 ? narrow : wide;
      keys[i] = value.bits == wide ? sign + magnitude : sign - 1 - magnitude;
      nans |= static_cast<uint64_t>(is_nan);
    }
    return nans == 0 || order != Order::kPartial;
  });
}

// Stably, by their upper halves. The lower halves must ascend.
void SortItems(uint64_t*& items, uint64_t*& spare, int64_t count) {
  if (count < 256) return std::sort(items, items + count);
  constexpr int kDigitBits = 11;
  constexpr int kDigits = 3;
  auto digit = [](uint64_t item, int place) {
    return item >> (32 + place * kDigitBits) & ((1 << kDigitBits) - 1);
  };
  uint32_t next[kDigits][1 << kDigitBits] = {};
  for (int64_t i = 0; i < count; ++i) {
    const uint64_t item = items[i];
#pragma unroll
    for (int place = 0; place < kDigits; ++place)
      ++next[place][digit(item, place)];
  }
#pragma unroll
  for (int place = 0; place < kDigits; ++place) {
    if (next[place][digit(items[0], place)] == count) continue;
    std::exclusive_scan(next[place], std::end(next[place]), next[place], 0U);
    uint64_t* to = spare;
    for (const uint64_t item : std::span(items, count))
      to[next[place][digit(item, place)]++] = item;
    std::swap(items, spare);
  }
}

}  // namespace

std::optional<std::vector<uint64_t>> FindSortKeys(
    std::span<const Literal> operands, ScalarFunction& less) {
  if (!less.program() || operands[0].element_count() > UINT32_MAX)
    return std::nullopt;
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
    if (std::memcmp(less.value(a), less.value(b), n * sizeof(Lane)) != 0 ||
        !FillKeys(compare, less.value(a), n, &keys[first]))
      return std::nullopt;
    for (int64_t i = 0; !ascends && i < n; ++i)
      keys[first + i] = ~keys[first + i];
  }
  return keys;
}

// Half a key and its place make one word, which is all that moves.
void SortByKeys(std::span<const uint64_t> keys, std::span<int64_t> positions) {
  const int64_t count = std::ssize(positions);
  const auto storage = std::make_unique_for_overwrite<uint64_t[]>(2 * count);
  uint64_t* items = storage.get();
  uint64_t* spare = items + count;
  uint64_t varying = 1;
  for (int shift = 0; shift < 64 && varying >> shift != 0; shift += 32) {
    const uint64_t first = keys[positions[0]];
    for (int64_t i = 0; i < count; ++i) {
      const uint64_t key = keys[positions[i]];
      varying |= key ^ first;
      items[i] = key >> shift << 32 | i;
    }
    SortItems(items, spare, count);
    for (int64_t i = 0; i < count; ++i)
      spare[i] = positions[items[i] & UINT32_MAX];
    std::copy_n(spare, count, positions.begin());
  }
}

}  // namespace hlocheck
