#include "interpreter/calls/linear_algebra_calls.h"

#include <algorithm>
#include <tuple>

#include "absl/strings/str_cat.h"
#include "hlo/calls/call_options.h"
#include "interpreter/numeric/linear_algebra.h"

namespace hlocheck {
namespace {

using Arrays = std::vector<Literal>;
using Operands = std::span<const Literal>;
using Results = CallTarget::Results;

bool IsMatrix(const Literal& a) {
  return IsFloat(ComponentType(a.type())) && a.dims().size() >= 2;
}
int64_t Height(const Literal& a) { return a.dims().rbegin()[1]; }
int64_t Width(const Literal& a) { return a.dims().back(); }
bool IsSquare(const Literal& a) { return IsMatrix(a) && Height(a) == Width(a); }

// Whether `b` has the type and batch of the matrices `a`, and `rank` more
// dimensions.
bool GoesWith(const Literal& a, const Literal& b, size_t rank) {
  return IsMatrix(a) && a.type() == b.type() &&
         b.dims().size() == a.dims().size() - 2 + rank &&
         std::equal(a.dims().begin(), a.dims().end() - 2, b.dims().begin());
}

bool AreReflectors(const Literal& factors, const Literal& taus) {
  return GoesWith(factors, taus, 1) &&
         Width(taus) <= std::min(Height(factors), Width(factors));
}

Literal NoErrors(const Literal& a) {
  return {ElementType::kS32, Dims(a.dims().begin(), a.dims().end() - 2)};
}

Results Potrf(const Instruction& op, Operands in) {
  if (!IsSquare(in[0])) return std::nullopt;
  const auto [factor, info] =
      Cholesky(in[0], CallOptions(op).Says("uplo", 'L'));
  return Arrays{factor, info};
}

Results Trsm(const Instruction& op, Operands in) {
  const TriangularSystem system = SystemOfTrsm(op);
  if (!IsSquare(in[0]) || !GoesWith(in[0], in[1], 2) ||
      Width(in[0]) != (system.left_side ? Height(in[1]) : Width(in[1]))) {
    return std::nullopt;
  }
  return Arrays{SolveTriangular(in[0], in[1], system)};
}

Results Getrf(const Instruction& /*op*/, Operands in) {
  if (!IsMatrix(in[0])) return std::nullopt;
  LuFactors lu = Lu(in[0]);
  for (int64_t i = 0; i < lu.swaps.element_count(); ++i)
    lu.swaps.SetBits(i, lu.swaps.GetBits(i) + 1);
  return Arrays{lu.factors, lu.swaps, lu.info};
}

Results LuDecomposition(const Instruction& /*op*/, Operands in) {
  if (!IsMatrix(in[0])) return std::nullopt;
  const LuFactors lu = Lu(in[0]);
  return Arrays{lu.factors, lu.swaps, lu.permutation};
}

Results Geqrf(const Instruction& /*op*/, Operands in) {
  if (!IsMatrix(in[0])) return std::nullopt;
  const QrFactors qr = Qr(in[0], /*pivots=*/false);
  return Arrays{qr.factors, qr.taus};
}

// The second operand may fix columns in front, which JAX never does.
Results Geqp3(const Instruction& /*op*/, Operands in) {
  if (!IsMatrix(in[0]) || in[1] != Literal(in[1].shape())) return std::nullopt;
  const QrFactors qr = Qr(in[0], /*pivots=*/true);
  return Arrays{qr.factors, qr.columns, qr.taus};
}

Results Orgqr(const Instruction& /*op*/, Operands in) {
  if (!AreReflectors(in[0], in[1])) return std::nullopt;
  return Arrays{ExpandReflectors(in[0], in[1])};
}

Results Ormqr(const Instruction& op, Operands in) {
  const CallOptions options(op);
  const bool left = options.IsTrue("left");
  if (!AreReflectors(in[0], in[1]) || !GoesWith(in[0], in[2], 2) ||
      Height(in[0]) != (left ? Height(in[2]) : Width(in[2]))) {
    return std::nullopt;
  }
  return Arrays{
      ApplyReflectors(in[0], in[1], in[2], left, options.IsTrue("transpose"))};
}

Results Syevd(const Instruction& op, Operands in) {
  if (!IsSquare(in[0])) return std::nullopt;
  const auto [vectors, values] = Eigh(in[0], CallOptions(op).Says("uplo", 'L'));
  return Arrays{vectors, values, NoErrors(in[0])};
}

// The configuration is "lower,sorted,iterations,tolerance".
Results TpuEigh(const Instruction& op, Operands in) {
  if (!IsSquare(in[0])) return std::nullopt;
  const auto [vectors, values] =
      Eigh(in[0], CallOptions(op).text().starts_with("1"));
  return Arrays{vectors, values};
}

// The first result is LAPACK's scratch copy of the input.
Results Gesdd(const Instruction& op, Operands in) {
  const CallOptions options(op);
  if (!IsMatrix(in[0])) return std::nullopt;
  using enum SingularVectors;
  const SingularTriples svd = Svd(in[0], options.Says("mode", 'N')   ? kNone
                                         : options.Says("mode", 'S') ? kThin
                                                                     : kFull);
  return Arrays{in[0], svd.values, svd.u, svd.v_adjoint, NoErrors(in[0])};
}

// For a real matrix, LAPACK gives the two parts in arrays of their own.
Arrays EigenvaluesFor(const Literal& a, const Literal& values) {
  if (IsComplex(a.type())) return {values};
  Arrays parts(2, Literal(a.type(), values.dims()));
  for (int64_t i = 0; i < values.element_count(); ++i) {
    parts[0].SetDouble(i, values.GetComplex(i).real());
    parts[1].SetDouble(i, values.GetComplex(i).imag());
  }
  return parts;
}

Results Geev(const Instruction& op, Operands in) {
  if (!IsSquare(in[0])) return std::nullopt;
  const CallOptions options(op);
  const GeneralEigenpairs eig = Eig(in[0], options.Says("compute_left", 'V'),
                                    options.Says("compute_right", 'V'));
  Arrays results = EigenvaluesFor(in[0], eig.values);
  results.insert(results.end(), {eig.left, eig.right, eig.info});
  return results;
}

// The last result but one counts the eigenvalues that were sorted to the front,
// which jaxlib cannot do.
Results Gees(const Instruction& op, Operands in) {
  if (!IsSquare(in[0]) || CallOptions(op).Says("sort", 'S'))
    return std::nullopt;
  const SchurFactors schur = Schur(in[0]);
  Arrays results = EigenvaluesFor(in[0], schur.values);
  results.insert(results.begin(), {schur.form, schur.vectors});
  results.insert(results.end(), {NoErrors(in[0]), schur.info});
  return results;
}

Results Gehrd(const Instruction& op, Operands in) {
  const CallOptions options(op);
  const int64_t low = options.Integer("low").value_or(0);
  const int64_t high = options.Integer("high").value_or(0);
  if (!IsSquare(in[0]) || low < 1 || high > Width(in[0])) return std::nullopt;
  const auto [factors, taus] = Hessenberg(in[0], low - 1, high);
  return Arrays{factors, taus, NoErrors(in[0])};
}

Results Sytrd(const Instruction& op, Operands in) {
  if (!IsSquare(in[0])) return std::nullopt;
  const auto [factors, diagonal, off_diagonal, taus] =
      Tridiagonalize(in[0], CallOptions(op).Says("uplo", 'L'));
  return Arrays{factors, diagonal, off_diagonal, taus, NoErrors(in[0])};
}

// Three diagonals, and the right-hand sides.
bool IsTridiagonalSystem(Operands in) {
  return std::ranges::all_of(in.first(3), [&](const Literal& diagonal) {
    return GoesWith(in[3], diagonal, 1) && Width(diagonal) == Height(in[3]);
  });
}

Results Gtsv(const Instruction& /*op*/, Operands in) {
  if (!IsTridiagonalSystem(in)) return std::nullopt;
  const auto [u, x, info] =
      SolveTridiagonal({in[0], in[1], in[2]}, in[3], /*perturbs=*/false);
  return Arrays{u.under, u.main, u.over, x, info};
}

Results PerturbedSolve(const Instruction& /*op*/, Operands in) {
  if (!IsTridiagonalSystem(in)) return std::nullopt;
  return Arrays{
      SolveTridiagonal({in[0], in[1], in[2]}, in[3], /*perturbs=*/true).x};
}

Results CsrProduct(const Instruction& /*op*/, Operands in) {
  const SparseRows a{in[0], in[1], in[2]};
  if (!IsInteger(a.starts.type()) || !IsInteger(a.columns.type()) ||
      a.starts.element_count() == 0 || a.columns.dims() != a.values.dims() ||
      in[3].dims().empty() || in[3].type() != a.values.type() ||
      in[3].type() == ElementType::kPred) {
    return std::nullopt;
  }
  const std::optional<Literal> product = SparseProduct(a, in[3]);
  return product ? Results({*product}) : std::nullopt;
}

CallTargets MakeTargets() {
  CallTargets targets = {
      {"Eigh", {1, TpuEigh}},
      {"LuDecomposition", {1, LuDecomposition}},
      {"ProductOfElementaryHouseholderReflectors", {2, Orgqr}},
      {"Qr", {1, Geqrf}},
      {"cpu_csr_sparse_dense_ffi", {4, CsrProduct}},
      {"tridiagonal_solve_perturbed_ffi", {4, PerturbedSolve}}};
  const std::tuple<const char*, const char*, CallTarget> routines[] = {
      {"potrf", "potrf", {1, Potrf}}, {"trsm", "trsm", {2, Trsm}},
      {"getrf", "getrf", {1, Getrf}}, {"geqrf", "geqrf", {1, Geqrf}},
      {"geqp3", "geqp3", {2, Geqp3}}, {"orgqr", "ungqr", {2, Orgqr}},
      {"ormqr", "unmqr", {3, Ormqr}}, {"syevd", "heevd", {1, Syevd}},
      {"gesdd", "gesdd", {1, Gesdd}}, {"gesvd", "gesvd", {1, Gesdd}},
      {"geev", "geev", {1, Geev}},    {"gees", "gees", {1, Gees}},
      {"gehrd", "gehrd", {1, Gehrd}}, {"sytrd", "hetrd", {1, Sytrd}},
      {"gtsv", "gtsv", {4, Gtsv}}};
  for (const auto& [real, complex, target] : routines) {
    for (const char* type : {"s", "d"})
      targets[absl::StrCat("lapack_", type, real, "_ffi")] = target;
    for (const char* type : {"c", "z"})
      targets[absl::StrCat("lapack_", type, complex, "_ffi")] = target;
  }
  return targets;
}

}  // namespace

TriangularSystem SystemOfTrsm(const Instruction& op) {
  const CallOptions options(op);
  return {.left_side = options.Says("side", 'L'),
          .lower = options.Says("uplo", 'L'),
          .unit_diagonal = options.Says("diag", 'U'),
          .transpose = !options.Says("trans_x", 'N'),
          .conjugate = options.Says("trans_x", 'C')};
}

const CallTargets& LinearAlgebraTargets() {
  static const auto* const kTargets = new auto(MakeTargets());
  return *kTargets;
}

}  // namespace hlocheck
