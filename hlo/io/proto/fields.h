// The attributes and annotations of an instruction, between its proto and HLO
// text. Going by way of text gives both forms one set of checks.

#ifndef HLO_IO_PROTO_FIELDS_H_
#define HLO_IO_PROTO_FIELDS_H_

#include <span>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "hlo/io/proto/hlo.pb.h"
#include "hlo/io/text/scanner.h"
#include "hlo/opcode.h"

namespace hlocheck {

struct FieldContext {
  Opcode opcode;
  const Shape& first_operand;  // The empty tuple if there is none.
  const pb::Module& module;
  ReadBudget& budget;
};

// The annotations that have a field, in the order in which XLA prints them.
std::span<const std::string_view> AnnotationsWithFields();

// Unimplemented if `op` has a field that we know only on other opcodes.
absl::Status RequireFieldsOf(Opcode opcode, const pb::Instruction& op);

// What would follow "name=". Empty if the field is unset, unless `required`.
absl::StatusOr<std::string> FieldText(const pb::Instruction& op,
                                      const FieldContext& context,
                                      std::string_view name, bool required);
// Skips the text if `name` has no field.
void ReadField(Scanner& in, Opcode opcode, std::string_view name,
               pb::Instruction& op);

std::string FrontendAttributesText(const pb::FrontendAttributes& attributes);
void ReadFrontendAttributes(Scanner& in, pb::FrontendAttributes& attributes);

}  // namespace hlocheck

#endif  // HLO_IO_PROTO_FIELDS_H_
