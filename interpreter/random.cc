#include "interpreter/random.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <numbers>

#include "interpreter/arithmetic/functions.h"

namespace hlocheck {
namespace {

using enum ElementType;
using Uint128 = unsigned __int128;

// Both generators are from Salmon et al., "Parallel random numbers: as easy as
// 1, 2, 3". The first word of a block is in the lowest bits.
uint64_t ThreeFry(uint64_t key, uint64_t counter) {
  constexpr int kRotations[] = {13, 15, 26, 6, 17, 29, 16, 24};
  const auto low = static_cast<uint32_t>(key);
  const auto high = static_cast<uint32_t>(key >> 32);
  const uint32_t keys[] = {low, high, low ^ high ^ 0x1BD11BDA};
  auto a = static_cast<uint32_t>(counter);
  auto b = static_cast<uint32_t>(counter >> 32);
  for (int round = 0;; ++round) {
    if (const int injection = round / 4; round % 4 == 0) {
      a += keys[injection % 3];
      b += keys[(injection + 1) % 3] + injection;
    }
    if (round == 20) return uint64_t{b} << 32 | a;
    a += b;
    b = std::rotl(b, kRotations[round % 8]) ^ a;
  }
}

Uint128 Philox(uint64_t key, Uint128 counter) {
  auto x = std::bit_cast<std::array<uint32_t, 4>>(counter);
  auto keys = std::bit_cast<std::array<uint32_t, 2>>(key);
  for (int round = 0; round < 10; ++round) {
    const uint64_t p = uint64_t{0xD2511F53} * x[0];
    const uint64_t q = uint64_t{0xCD9E8D57} * x[2];
    x = {static_cast<uint32_t>(q >> 32) ^ x[1] ^ keys[0],
         static_cast<uint32_t>(q),
         static_cast<uint32_t>(p >> 32) ^ x[3] ^ keys[1],
         static_cast<uint32_t>(p)};
    keys[0] += 0x9E3779B9;
    keys[1] += 0xBB67AE85;
  }
  return std::bit_cast<Uint128>(x);
}

// The state is the key and the counter. The two words of a block go to
// neighbours along the first even dimension, or else the longest.
void FillWithThreeFry(Literal& state, Literal& bits) {
  const uint64_t key = state.GetBits(0);
  const uint64_t first = state.GetBits(1);
  const bool wide = BitWidth(bits.type()) == 64;
  const Dims dims = bits.dims().empty() ? Dims{1} : bits.dims();
  auto split = std::ranges::find_if(dims, [](int64_t n) { return n % 2 == 0; });
  if (split == dims.end()) split = std::ranges::max_element(dims);
  const int64_t inner = Product({split + 1, dims.end()});
  const int64_t pairs = (*split + 1) / 2;
  for (int64_t i = 0; i < bits.element_count(); ++i) {
    const int64_t along = i / inner % *split;
    const int64_t block =
        (i / inner / *split * pairs + along / 2) * inner + i % inner;
    bits.SetBits(i, wide ? ThreeFry(key, first + i)
                         : ThreeFry(key, first + block) >> (32 * (along % 2)));
  }
  state.SetBits(
      1, first + (wide ? bits.element_count()
                       : Product({dims.begin(), split}) * pairs * inner));
}

// The state is the key and the counter's halves. With no room for the high
// half, the key stands in for it.
void FillWithPhilox(Literal& state, Literal& bits) {
  const bool has_high = state.element_count() > 2;
  const uint64_t key = state.GetBits(0);
  Uint128 counter =
      Uint128{has_high ? state.GetBits(2) : key} << 64 | state.GetBits(1);
  const int width = std::max(32, BitWidth(bits.type()));
  Uint128 block = 0;
  for (int64_t i = 0; i < bits.element_count(); ++i, block >>= width) {
    if (i % (128 / width) == 0) block = Philox(key, counter++);
    bits.SetBits(i, static_cast<uint64_t>(block));
  }
  state.SetBits(1, static_cast<uint64_t>(counter));
  if (has_high) state.SetBits(2, static_cast<uint64_t>(counter >> 64));
}

// Correctly rounded, so that the numbers do not depend on the C library.
double Function(Opcode opcode, double x) {
  Lane lane = Lane::Of(x);
  EvaluateFunction(opcode, kF64, &lane, &lane, &lane, 1);
  return lane.real();
}

Literal Draw(const Instruction& op, const Literal& a, const Literal& b,
             uint64_t stream, uint64_t& counter) {
  Literal result(op.shape);
  const bool normal = op.Get(attr::kDistribution).word == "rng_normal";
  for (int64_t i = 0; i < result.element_count(); ++i) {
    const Uint128 block = Philox(stream, counter++);
    if (!IsFloat(result.type())) {
      const uint64_t low = a.GetInteger(0);
      const uint64_t span = b.GetInteger(0) - low;
      result.SetBits(
          i, low + (span == 0 ? 0 : static_cast<uint64_t>(block % span)));
      continue;
    }
    const double u =
        static_cast<double>(static_cast<uint64_t>(block) >> 11) * 0x1p-53;
    const double v =
        static_cast<double>(static_cast<uint64_t>(block >> 75)) * 0x1p-53;
    const double x = a.GetDouble(0);
    const double y = b.GetDouble(0);
    if (normal) {
      const double radius = std::sqrt(-2 * Function(Opcode::kLog, 1 - u));
      result.SetDouble(
          i, x + y * radius * Function(Opcode::kCos, 2 * std::numbers::pi * v));
    } else {
      result.SetDouble(i, x * (1 - u) + y * u);
      // The upper end is excluded, even after rounding.
      if (result.GetDouble(i) >= y || result.GetDouble(i) < x)
        result.SetDouble(i, x);
    }
  }
  return result;
}

}  // namespace

bool IsDefaultRng(const Instruction& op) {
  return op.opcode == Opcode::kRngBitGenerator &&
         op.Get(attr::kAlgorithm).word == "rng_default";
}

bool CanGenerateBits(const Instruction& op, const Shape& state) {
  const Shape& bits = op.shape.is_tuple() ? op.shape.element(1) : op.shape;
  return state.type() == kU64 && state.rank() == 1 && state.dim(0) >= 2 &&
         !state.is_dynamic() &&
         (IsInteger(bits.type()) || IsFloat(bits.type()));
}

Literal ApplyRandom(const Instruction& op, std::span<const Literal> operands,
                    uint64_t stream, uint64_t& counter) {
  if (op.opcode == Opcode::kRng)
    return Draw(op, operands[0], operands[1], stream, counter);
  if (op.opcode == Opcode::kRngGetAndUpdateState) {
    constexpr uint64_t kFirstStateOfXla = 0x7012395;
    Literal state(op.shape);
    if (state.element_count() > 0) state.SetBits(0, kFirstStateOfXla + counter);
    counter += op.Get(attr::kDelta);
    return state;
  }
  Literal state = operands[0];
  Literal bits(op.shape.is_tuple() ? op.shape.element(1) : op.shape);
  const bool three_fry = op.Get(attr::kAlgorithm).word == "rng_three_fry";
  (three_fry ? FillWithThreeFry : FillWithPhilox)(state, bits);
  return op.shape.is_tuple() ? Literal::Tuple({state, bits}) : bits;
}

}  // namespace hlocheck
