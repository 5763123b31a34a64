// Finds the module in other text: a bug report, a unit test, a mail or a log.
//
// There is one rule. A module starts at its first words, wherever in a line
// they are, and ends where its brackets close and no more of it follows. What
// its lines have in common before that is a margin, and is left out. A string
// with \n escapes is text of its own, to which the same applies.

#ifndef HLO_IO_FINDING_FINDER_H_
#define HLO_IO_FINDING_FINDER_H_

#include <optional>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"

namespace hlocheck {

struct FoundModule {
  bool is_mlir = false;
  // With nothing around it, but on the lines and in the columns of `place`.
  std::string text{};
  // The file, or "FILE:LINE: in the string".
  std::string place{};
};

// Nothing if the text has no module. Fails if it has two, or if a part of the
// module may have been lost. Other damage is left for the parser to find.
absl::StatusOr<std::optional<FoundModule>> FindModule(std::string_view text,
                                                      std::string_view file);

}  // namespace hlocheck

#endif  // HLO_IO_FINDING_FINDER_H_
