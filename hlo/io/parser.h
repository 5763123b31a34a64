// Reads HLO text, in XLA's long or short form, and verifies the module.
//
//   absl::StatusOr<Module> module = ParseModule(R"(
//     ENTRY main {
//       x = f32[4] parameter(0)
//       ROOT y = f32[4] tanh(x)
//     })");
//
// decoding.h takes the bytes of a file in any form, protos included.

#ifndef HLO_IO_PARSER_H_
#define HLO_IO_PARSER_H_

#include <string_view>

#include "absl/status/statusor.h"
#include "hlo/io/limits.h"
#include "hlo/module.h"

namespace hlocheck {

// An error, in syntax or in shapes, reads "file:line:column: cause" and shows
// the line. Computations that the entry does not reach are dropped. A lone
// instruction makes a module whose parameters are its operands.
absl::StatusOr<Module> ParseModule(std::string_view text,
                                   std::string_view file = "<text>",
                                   const ReadLimits& limits = {});

}  // namespace hlocheck

#endif  // HLO_IO_PARSER_H_
