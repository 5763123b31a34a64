#include "interpreter/envelope/linear_algebra/routines.h"

#include <cmath>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/strings/str_split.h"
#include "hlo/calls/call_options.h"
#include "interpreter/envelope/thresholds.h"

namespace hlocheck {
namespace {

constexpr std::string_view kLapack = "lapack_";

}  // namespace

Routine RoutineOf(const Instruction& op) {
  using enum Routine;
  constexpr std::pair<std::string_view, Routine> kRoutines[] = {
      {"potrf_ffi", kCholesky},
      {"trsm_ffi", kTriangularSolve},
      {"orgqr_ffi", kExpandReflectors},
      {"ungqr_ffi", kExpandReflectors},
      {"ProductOfElementaryHouseholderReflectors", kExpandReflectors},
      {"ormqr_ffi", kApplyReflectors},
      {"unmqr_ffi", kApplyReflectors},
      {"cpu_csr_sparse_dense_ffi", kSparseProduct},
      {"gtsv_ffi", kTridiagonalSolve},
      {"tridiagonal_solve_perturbed_ffi", kTridiagonalSolve},
      {"getrf_ffi", kLu},
      {"LuDecomposition", kLu},
      {"geqrf_ffi", kQr},
      {"Qr", kQr},
      {"geqp3_ffi", kPivotedQr},
      {"gehrd_ffi", kHessenberg},
      {"sytrd_ffi", kTridiagonal},
      {"hetrd_ffi", kTridiagonal},
      {"syevd_ffi", kEigh},
      {"heevd_ffi", kEigh},
      {"Eigh", kEigh},
      {"gesdd_ffi", kSvd},
      {"gesvd_ffi", kSvd},
      {"geev_ffi", kEig},
      {"gees_ffi", kSchur}};
  if (op.opcode != Opcode::kCustomCall) return kOther;
  std::string_view name = op.Get(attr::kCustomCallTarget);
  // A letter for the type follows.
  if (IsLapack(op) && name != kLapack) name.remove_prefix(kLapack.size() + 1);
  for (const auto& [known, routine] : kRoutines) {
    if (name == known) return routine;
  }
  return kOther;
}

bool IsLapack(const Instruction& op) {
  return op.Get(attr::kCustomCallTarget).starts_with(kLapack);
}

// XLA's configuration of eigh is "lower,sorted,iterations,tolerance".
bool ReadsLowerTriangle(const Instruction& op) {
  const CallOptions options(op);
  return IsLapack(op) ? options.Says("uplo", 'L')
                      : options.text().starts_with("1");
}

bool SortsEigenvalues(const Instruction& op) {
  const std::vector<std::string> words =
      absl::StrSplit(CallOptions(op).text(), ',');
  return IsLapack(op) || (words.size() > 1 && words[1] == "1");
}

double BackwardError(ElementType type, int64_t order, const Policy& policy) {
  return static_cast<double>(order) *
         (kRoundingsPerOrder * FormatOf(type).UnitRoundoff() +
          policy.highest_product_error);
}

bool IsOrdinaryNorm(ElementType type, double norm) {
  const FloatFormat& format = FormatOf(type);
  return norm == 0 ||
         (norm * format.UnitRoundoff() > std::sqrt(format.MinNormal()) &&
          norm < std::sqrt(format.MaxFinite()) / 4);
}

}  // namespace hlocheck
