#include "interpreter/envelope/open_factors.h"

#include <algorithm>
#include <random>
#include <string>
#include <vector>

namespace hlocheck {
namespace {

// A dimension of one result that counts the factors.
struct Axis {
  size_t result;
  int from_last;  // 1 for columns, 2 for rows.
  bool has_sign;
};

struct Openings {
  std::vector<Axis> axes{};
  bool has_open_order = false;
};

Openings OpeningsOf(const Instruction& op) {
  const std::string& target = op.Get(attr::kCustomCallTarget);
  // The eigenvalues of a real matrix come in two arrays, so those that follow
  // are counted from the end.
  const size_t count = op.shape.elements().size();
  if (target == "Eigh" || target.ends_with("evd_ffi")) return {{{0, 1, true}}};
  if (target.ends_with("gesdd_ffi") || target.ends_with("gesvd_ffi"))
    return {{{2, 1, true}, {3, 2, true}}};
  Openings general{.has_open_order = true};
  if (target.ends_with("geev_ffi")) {
    general.axes = {{count - 3, 1, true}, {count - 2, 1, true}};
    for (size_t i = 0; i + 3 < count; ++i)
      general.axes.push_back({i, 1, false});
  } else if (target.ends_with("gees_ffi")) {
    general.axes = {{0, 1, true}, {0, 2, true}, {1, 1, true}};
    for (size_t i = 2; i + 2 < count; ++i)
      general.axes.push_back({i, 1, false});
  }
  return general;
}

// Factor k becomes what factor k + `turn` was. One seed flips the same factors
// along every axis.
Literal Rearranged(const Literal& x, const Axis& axis, uint64_t turn,
                   uint64_t seed) {
  const int64_t size = x.dims().rbegin()[axis.from_last - 1];
  const int64_t stride = axis.from_last == 1 ? 1 : x.dims().back();
  std::mt19937_64 bits(seed);
  std::vector<double> signs(size);
  for (double& sign : signs) sign = axis.has_sign && bits() % 2 == 1 ? -1 : 1;
  Literal y = x;
  for (int64_t i = 0; i < x.element_count(); ++i) {
    const int64_t k = i / stride % size;
    const auto from = static_cast<int64_t>((k + turn) % size);
    const std::complex<double> value =
        signs[k] * x.GetComplex(i + (from - k) * stride);
    IsComplex(x.type()) ? y.SetComplex(i, value) : y.SetDouble(i, value.real());
  }
  return y;
}

}  // namespace

bool HasOpenFactors(const Module& module) {
  return std::ranges::any_of(
      module.Computations(), [](const ComputationPtr& computation) {
        return std::ranges::any_of(
            computation->instructions(),
            [](const Instruction& op) { return !OpeningsOf(op).axes.empty(); });
      });
}

void ChooseOtherFactors(const Instruction& op, uint64_t seed, Literal& result) {
  if (op.opcode != Opcode::kCustomCall || !result.is_tuple()) return;
  const auto [axes, has_open_order] = OpeningsOf(op);
  const uint64_t turn = has_open_order ? std::minstd_rand(seed)() : 0;
  for (const Axis& axis : axes) {
    // Results that are nested in another way are left as they are.
    if (axis.result >= result.elements().size()) continue;
    Literal& array = result.mutable_elements()[axis.result];
    if (std::ssize(array.dims()) >= axis.from_last)
      array = Rearranged(array, axis, turn, seed);
  }
}

}  // namespace hlocheck
