// The routines of plan.h that need no state, in plain C++.

#ifndef BACKENDS_CPU_RUNTIME_LIBRARY_H_
#define BACKENDS_CPU_RUNTIME_LIBRARY_H_

#include <cstddef>

#include "backends/plan/plan.h"

namespace hlocheck {

// Each gets the step's operands and then its results.
void RunFft(const LibraryStep& step, std::byte* const* buffers);
// kCholesky, kSolve, kLu, kQr, kReflect, kHessenberg, kTridiagonalize and
// kSolveTridiagonal.
void RunFactorization(const LibraryStep& step, std::byte* const* buffers);
// kEigh and kSvd.
void RunSpectrum(const LibraryStep& step, std::byte* const* buffers);
// kThreeFry and kPhilox.
void RunBitGenerator(const LibraryStep& step, std::byte* const* buffers);

// Behind kComplexFunctionSymbol.
void RunComplexFunction(int opcode, double z_real, double z_imag, double w_real,
                        double w_imag, double* result);

}  // namespace hlocheck

#endif  // BACKENDS_CPU_RUNTIME_LIBRARY_H_
