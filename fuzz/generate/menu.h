// The kinds of step that the generator can take, each of which adds an op or a
// few, and the choice of those that one program draws from: its menu.

#ifndef FUZZ_GENERATE_MENU_H_
#define FUZZ_GENERATE_MENU_H_

#include "fuzz/generate/scope.h"

namespace hlocheck {

struct StepKind {
  enum Place : uint8_t {
    kAnywhere,
    kUnsharded,  // A partitioner does not take it.
    kEntry,      // Nor this, which has a side effect.
    kDevices,    // In the entry of a program that has replicas.
    kPeers,      // Wherever several devices go in step.
    kSharded,    // Among whole arrays that will be partitioned.
  };

  bool needs_replicas() const { return place == kDevices || place == kPeers; }

  Opcode opcode;
  int weight;
  Kinds kinds;  // Of its main operand.
  Op (*draw)(Scope& s);
  Place place = kAnywhere;
};

// The kind whose step makes this op, such as all-reduce for all-reduce-done.
// Null for an op that every program has, such as a tuple.
const StepKind* StepKindFor(Opcode opcode);

// Fills in `draft.menu`, from the first two features.
void ChooseMenu(Choices choose, ProgramDraft& draft);

}  // namespace hlocheck

#endif  // FUZZ_GENERATE_MENU_H_
