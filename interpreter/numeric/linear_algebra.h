// Factorizations of batches of matrices, in 64-bit precision and rounded once.
//
// The conventions are LAPACK's. Each operand is a float or complex array of
// rank two or more, and the caller has checked that the sizes fit.

#ifndef INTERPRETER_NUMERIC_LINEAR_ALGEBRA_H_
#define INTERPRETER_NUMERIC_LINEAR_ALGEBRA_H_

#include <optional>

#include "hlo/literal.h"

namespace hlocheck {

struct CholeskyFactor {
  Literal factor;  // The other triangle is the input's.
  Literal info;    // s32: 0, or the first column from 1 that was not positive.
};
CholeskyFactor Cholesky(const Literal& a, bool lower);

struct TriangularSystem {
  bool left_side;
  bool lower;
  bool unit_diagonal;
  bool transpose;
  bool conjugate;
};
Literal SolveTriangular(const Literal& a, const Literal& b,
                        TriangularSystem system);

struct LuFactors {
  Literal factors;
  Literal swaps;        // s32: the row, from 0, that each row was swapped with.
  Literal permutation;  // s32
  Literal info;         // s32: 0, or the first column from 1 with a zero pivot.
};
LuFactors Lu(const Literal& a);

struct QrFactors {
  Literal factors;  // R, with the reflectors below the diagonal.
  Literal taus;
  Literal columns;  // s32: from 1, where each column came from.
};
QrFactors Qr(const Literal& a, bool pivots);
// Q times `c`, or `c` times Q, for the Q that the reflectors make.
Literal ApplyReflectors(const Literal& factors, const Literal& taus,
                        const Literal& c, bool left_side, bool adjoint);
// The first columns of Q, as many as `factors` has.
Literal ExpandReflectors(const Literal& factors, const Literal& taus);

struct HessenbergForm {
  Literal factors;  // With the reflectors under the subdiagonal.
  Literal taus;
};
// The rows and columns outside [begin, end) are triangular already.
HessenbergForm Hessenberg(const Literal& a, int64_t begin, int64_t end);

struct TridiagonalForm {
  Literal factors;  // The other triangle is the input's.
  Literal diagonal;
  Literal off_diagonal;
  Literal taus;
};
TridiagonalForm Tridiagonalize(const Literal& a, bool lower);

// Batches of vectors with an entry for each row, so the first of `under` and
// the last of `over` are not used.
struct Diagonals {
  Literal under;
  Literal main;
  Literal over;
};
struct TridiagonalSolution {
  Diagonals factor;  // U, with its second diagonal above the main in `under`.
  Literal x;
  Literal info;  // s32: 0, or the first row from 1 with a zero pivot.
};
// With `perturbs`, a singular matrix is moved by about an ulp, and solved.
TridiagonalSolution SolveTridiagonal(const Diagonals& a, const Literal& b,
                                     bool perturbs);

// Vectors. Row i has the entries from starts[i] up to starts[i + 1].
struct SparseRows {
  Literal values;
  Literal starts;
  Literal columns;
};
// Exact, and rounded once; integers too. Nothing if an index is out of bounds.
std::optional<Literal> SparseProduct(const SparseRows& a, const Literal& b);

// These give NaN for a matrix that is not finite. Vectors are unique only up to
// a sign or a phase.
struct Eigenpairs {
  Literal vectors;
  Literal values;  // Ascending.
};
Eigenpairs Eigh(const Literal& a, bool lower);

struct SingularTriples {
  Literal values;  // Descending.
  Literal u;
  Literal v_adjoint;
};
enum class SingularVectors : uint8_t { kNone, kThin, kFull };
SingularTriples Svd(const Literal& a, SingularVectors wanted);

// These two are only as precise as their operand; schur.h says why.
struct GeneralEigenpairs {
  Literal values;  // Complex, as are the vectors.
  Literal left;    // Zero unless they are asked for.
  Literal right;
  Literal info;  // s32: 0 if it worked.
};
GeneralEigenpairs Eig(const Literal& a, bool left, bool right);

struct SchurFactors {
  Literal form;
  Literal vectors;
  Literal values;  // Complex.
  Literal info;    // s32: 0 if it worked.
};
SchurFactors Schur(const Literal& a);

}  // namespace hlocheck

#endif  // INTERPRETER_NUMERIC_LINEAR_ALGEBRA_H_
