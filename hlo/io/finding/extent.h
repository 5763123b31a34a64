// Where a module starts and ends, told from no more of the grammar than its
// first words and its brackets.

#ifndef HLO_IO_FINDING_EXTENT_H_
#define HLO_IO_FINDING_EXTENT_H_

#include <cstdint>

#include "hlo/io/finding/cursor.h"

namespace hlocheck {

enum class Extent : uint8_t {
  kNone,  // Words that only look like the start of a module.
  kInstruction,
  kWithoutEntry,  // HLO that may be whole, or may have lost its end.
  kWithoutRoot,   // The same, with an ENTRY.
  kWhole,
  kUnclosed,  // It runs to the end of the text.
};

// NAME = SHAPE OPCODE(, with or without ROOT and the name.
bool AtInstruction(Cursor in);
// [ENTRY] NAME [SIGNATURE] { and an instruction.
bool AtComputation(Cursor in);
// The same without the instruction.
bool AtComputationHead(Cursor in);
// A module, a function or an alias such as #loc1.
bool AtMlir(Cursor in);
// The end of a string or of a fence.
bool AtClosingQuote(Cursor in);

// Each moves `in` from the start of such a thing to its end.
Extent SkipHlo(Cursor& in);
Extent SkipInstruction(Cursor& in);
Extent SkipMlir(Cursor& in);

}  // namespace hlocheck

#endif  // HLO_IO_FINDING_EXTENT_H_
