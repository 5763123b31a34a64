// Which elements of its operands one element of an op's result reads.
//
// All positions are row-major. It shares nothing with the solver's encoding, so
// that it can confirm what the solver finds.

#ifndef CHECK_JUDGES_LARGE_READS_H_
#define CHECK_JUDGES_LARGE_READS_H_

#include <cstdint>
#include <span>
#include <vector>

#include "hlo/literal.h"
#include "hlo/module.h"

namespace hlocheck {

struct Source {
  int64_t operand;
  int64_t position;
};

// Whether SourcesOf knows the op.
bool OnlyMoves(const Computation& computation, const Instruction& op);
// `indices` are the values of the operands that follow those with the data.
std::vector<Source> SourcesOf(const Computation& computation,
                              const Instruction& op,
                              std::span<const int64_t> positions,
                              std::span<const Literal> indices);

// Whether UpdatesOf knows the op: a scatter into one array.
bool Scatters(const Computation& computation, const Instruction& op);
struct Updates {
  Dims targets;    // Each is a place in the positions that were asked for.
  Dims positions;  // In the updates, in their order.
};
Updates UpdatesOf(const Computation& computation, const Instruction& op,
                  std::span<const int64_t> positions, const Literal& indices);

// Whether it is a reduce, a reduce-window, a dot or a convolution.
bool Folds(const Instruction& op);
// How many meet in one result, padding included. 1 for an op that does not
// fold.
int64_t TermsInAResult(const Computation& computation, const Instruction& op);

inline constexpr int64_t kNoElement = -1;
// So many for each position, one after another.
struct FoldedTerms {
  Dims first;   // In each input, or in the left factor.
  Dims second;  // In the right factor.
};
FoldedTerms TermsOf(const Computation& computation, const Instruction& op,
                    std::span<const int64_t> positions);

}  // namespace hlocheck

#endif  // CHECK_JUDGES_LARGE_READS_H_
