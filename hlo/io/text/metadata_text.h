// Source locations as HLO text.

#ifndef HLO_IO_TEXT_METADATA_TEXT_H_
#define HLO_IO_TEXT_METADATA_TEXT_H_

#include <string>

#include "hlo/io/text/scanner.h"
#include "hlo/module.h"

namespace hlocheck {

Metadata ReadMetadata(Scanner& in);
// Empty if there is nothing to say.
std::string PrintMetadata(const Metadata& metadata);

// The tables between the module's header and its first computation.
StackFrames ReadStackFrames(Scanner& in);
std::string PrintStackFrames(const StackFrames& tables);

}  // namespace hlocheck

#endif  // HLO_IO_TEXT_METADATA_TEXT_H_
