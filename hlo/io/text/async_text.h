// XLA's short form for async ops, where "fft-start(x)" stands for an
// async-start that calls a computation made of one fft.

#ifndef HLO_IO_TEXT_ASYNC_TEXT_H_
#define HLO_IO_TEXT_ASYNC_TEXT_H_

#include <map>
#include <optional>
#include <string_view>
#include <utility>
#include <vector>

#include "hlo/module.h"

namespace hlocheck {

struct AsyncShortForm {
  Opcode async;
  Opcode wrapped;
};
std::optional<AsyncShortForm> AsyncShortFormFromName(std::string_view name);

// Whether an annotation of the short form goes on the async op, and not on the
// instruction that it wraps.
bool BelongsToAsyncOp(Opcode wrapped, std::string_view annotation);

// Gives each async-start among the keys a computation that holds its wrapped
// instruction. This needs the whole body, because updates may bring more
// operands and only the done is sure to state the result.
void WrapAsyncOps(std::map<InstructionId, Instruction> wrapped,
                  std::vector<Instruction>& body);

}  // namespace hlocheck

#endif  // HLO_IO_TEXT_ASYNC_TEXT_H_
