#include "interpreter/custom_calls.h"

#include <algorithm>
#include <map>
#include <optional>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "hlo/io/annotation_text.h"
#include "interpreter/devices/tiling.h"
#include "interpreter/dynamic_shapes.h"
#include "interpreter/elementwise.h"
#include "interpreter/numeric/linear_algebra.h"
#include "interpreter/sort.h"

namespace hlocheck {
namespace {

using Arrays = std::vector<Literal>;
using Operands = std::span<const Literal>;
// The arrays of the result, or nothing if the operands do not fit.
using Results = std::optional<Arrays>;

// backend_config, without blanks and quotes.
std::string ConfigOf(const Instruction& op) {
  const std::string* text = FindAnnotation(op.annotations, "backend_config");
  return text == nullptr ? ""
                         : absl::StrReplaceAll(*text, {{" ", ""}, {"\"", ""}});
}

// LAPACK's options are letters, written as in {uplo = 76 : ui8}.
bool Says(const Instruction& op, std::string_view option, char letter) {
  return ConfigOf(op).find(absl::StrCat(option, "=", int{letter})) !=
         std::string::npos;
}

bool SaysTrue(const Instruction& op, std::string_view option) {
  return ConfigOf(op).find(absl::StrCat(option, "=true")) != std::string::npos;
}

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
  const auto [factor, info] = Cholesky(in[0], Says(op, "uplo", 'L'));
  return Arrays{factor, info};
}

Results Trsm(const Instruction& op, Operands in) {
  const bool left = Says(op, "side", 'L');
  if (!IsSquare(in[0]) || !GoesWith(in[0], in[1], 2) ||
      Width(in[0]) != (left ? Height(in[1]) : Width(in[1]))) {
    return std::nullopt;
  }
  return Arrays{SolveTriangular(in[0], in[1],
                                {.left_side = left,
                                 .lower = Says(op, "uplo", 'L'),
                                 .unit_diagonal = Says(op, "diag", 'U'),
                                 .transpose = !Says(op, "trans_x", 'N'),
                                 .conjugate = Says(op, "trans_x", 'C')})};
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
  const bool left = SaysTrue(op, "left");
  if (!AreReflectors(in[0], in[1]) || !GoesWith(in[0], in[2], 2) ||
      Height(in[0]) != (left ? Height(in[2]) : Width(in[2]))) {
    return std::nullopt;
  }
  return Arrays{
      ApplyReflectors(in[0], in[1], in[2], left, SaysTrue(op, "transpose"))};
}

Results Syevd(const Instruction& op, Operands in) {
  if (!IsSquare(in[0])) return std::nullopt;
  const auto [vectors, values] = Eigh(in[0], Says(op, "uplo", 'L'));
  return Arrays{vectors, values, NoErrors(in[0])};
}

// The configuration is "lower,sorted,iterations,tolerance".
Results TpuEigh(const Instruction& op, Operands in) {
  if (!IsSquare(in[0])) return std::nullopt;
  const auto [vectors, values] = Eigh(in[0], ConfigOf(op).starts_with("1"));
  return Arrays{vectors, values};
}

// The first result is LAPACK's scratch copy of the input.
Results Gesdd(const Instruction& op, Operands in) {
  if (!IsMatrix(in[0])) return std::nullopt;
  using enum SingularVectors;
  const SingularTriples svd = Svd(in[0], Says(op, "mode", 'N')   ? kNone
                                         : Says(op, "mode", 'S') ? kThin
                                                                 : kFull);
  return Arrays{in[0], svd.values, svd.u, svd.v_adjoint, NoErrors(in[0])};
}

Results LargestK(const Instruction& op, Operands in) {
  const std::vector<Shape> results = op.shape.Leaves();
  if (results.empty() || results[0].rank() == 0 || in[0].dims().empty() ||
      IsComplex(in[0].type()) || results[0].dims().back() > Width(in[0])) {
    return std::nullopt;
  }
  return TakeTopK(in[0], results[0].dims().back(), /*largest=*/true);
}

Results PadToStatic(const Instruction& op, Operands in) {
  const std::vector<Shape> results = op.shape.Leaves();
  if (results.empty() || results[0].dims().size() != in[0].dims().size())
    return std::nullopt;
  Arrays arrays = {Resized(in[0], results[0].dims())};
  for (int64_t size : in[0].dims())
    arrays.push_back(Literal::FromIntegers(ElementType::kS32, {}, {size}));
  return arrays;
}

Results SliceToDynamic(const Instruction& /*op*/, Operands in) {
  if (in.empty() || !in[0].is_array() || in.size() != in[0].dims().size() + 1)
    return std::nullopt;
  Dims dims = in[0].dims();
  for (size_t d = 0; d < dims.size(); ++d) {
    if (!Compatible(in[d + 1].shape(), Shape(ElementType::kS32)))
      return std::nullopt;
    dims[d] = std::clamp<int64_t>(in[d + 1].GetInteger(0), 0, dims[d]);
  }
  return Arrays{Resized(in[0], dims)};
}

Results Gamma(const Instruction& op, Operands in) {
  const std::optional<Kernel> kernel = Kernel::For(op, {{in[0].type()}});
  if (!kernel || op.shape.type() != in[0].type()) return std::nullopt;
  Literal x = in[0];
  return Arrays{ApplyKernel(*kernel, {&x, 1}, in[0].dims())};
}

Results Same(const Instruction& /*op*/, Operands in) {
  return Literal::Tuple({in.begin(), in.end()}).Leaves();
}

Results Zeros(const Instruction& op, Operands /*in*/) {
  return Literal(op.shape).Leaves();
}

struct Target {
  int arrays;  // That it takes, or kVariadic for any values.
  Results (*apply)(const Instruction& op, Operands operands);
};

std::map<std::string, Target> MakeTargets() {
  std::map<std::string, Target> targets = {
      {"AllocateBuffer", {0, Zeros}},
      {"Eigh", {1, TpuEigh}},
      {"LuDecomposition", {1, LuDecomposition}},
      {"PadToStatic", {1, PadToStatic}},
      {"ProductOfElementaryHouseholderReflectors", {2, Orgqr}},
      {"Qr", {1, Geqrf}},
      {"SliceToDynamic", {kVariadic, SliceToDynamic}},
      {"TopK", {1, LargestK}},
      {"xla.sdy.ShardingGroup", {kVariadic, Zeros}}};
  for (const char* marker :
       {"LayoutConstraint", "MoveToDevice", "MoveToHost", "Sharding",
        "annotate_device_placement", "xla.sdy.FuncResultSharding",
        "xla.sdy.PropagationBarrier", "xla.sdy.GlobalToLocalShape",
        "xla.sdy.LocalToGlobalShape", "SPMDFullToShardShape",
        "SPMDShardToFullShape"}) {
    targets[marker] = {kVariadic, Same};
  }
  for (const auto& [name, function] : kGammaTargets)
    targets[std::string(name)] = {1, Gamma};
  const std::tuple<const char*, const char*, Target> routines[] = {
      {"potrf", "potrf", {1, Potrf}}, {"trsm", "trsm", {2, Trsm}},
      {"getrf", "getrf", {1, Getrf}}, {"geqrf", "geqrf", {1, Geqrf}},
      {"geqp3", "geqp3", {2, Geqp3}}, {"orgqr", "ungqr", {2, Orgqr}},
      {"ormqr", "unmqr", {3, Ormqr}}, {"syevd", "heevd", {1, Syevd}},
      {"gesdd", "gesdd", {1, Gesdd}}, {"gesvd", "gesvd", {1, Gesdd}}};
  for (const auto& [real, complex, target] : routines) {
    for (const char* type : {"s", "d"})
      targets[absl::StrCat("lapack_", type, real, "_ffi")] = target;
    for (const char* type : {"c", "z"})
      targets[absl::StrCat("lapack_", type, complex, "_ffi")] = target;
  }
  return targets;
}

const std::map<std::string, Target>& Targets() {
  static const auto* const kTargets = new auto(MakeTargets());
  return *kTargets;
}

}  // namespace

std::vector<std::string> KnownCustomCallTargets() {
  std::vector<std::string> names;
  for (const auto& [name, target] : Targets()) names.push_back(name);
  return names;
}

bool IsKnownCustomCall(const Instruction& op) {
  return Targets().contains(op.Get(attr::kCustomCallTarget));
}

bool IsMarker(const Instruction& op) {
  return IsKnownCustomCall(op) &&
         Targets().at(op.Get(attr::kCustomCallTarget)).apply == Same &&
         !EntersManualRegion(op) && !LeavesManualRegion(op);
}

absl::StatusOr<Literal> ApplyCustomCall(const Instruction& op,
                                        std::span<const Literal> operands) {
  const std::string& name = op.Get(attr::kCustomCallTarget);
  const Target& target = Targets().at(name);
  const bool takes_them = target.arrays == kVariadic ||
                          (target.arrays == std::ssize(operands) &&
                           std::ranges::all_of(operands, &Literal::is_array));
  const Results results =
      takes_them ? target.apply(op, operands) : std::nullopt;
  if (results && FitsIn(Shape::Tuple(op.shape.Leaves()),
                        Literal::Tuple(*results).shape())) {
    std::span<const Literal> leaves = *results;
    return Literal::FromLeaves(op.shape, leaves);
  }
  return absl::InvalidArgumentError(absl::StrCat(
      "custom-call %", op.name, ": ", name, " cannot give ",
      op.shape.ToString(), " from ",
      Literal::Tuple({operands.begin(), operands.end()}).shape().ToString()));
}

}  // namespace hlocheck
