// The fields of an instruction's proto that need code of their own on the way
// to and from HLO text. plain_fields.h does the rest by reflection.

#ifndef HLO_IO_PROTO_STRUCTURED_FIELDS_H_
#define HLO_IO_PROTO_STRUCTURED_FIELDS_H_

#include <span>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "hlo/io/proto/fields.h"

namespace hlocheck {

struct StructuredField {
  std::string_view name;    // In the text.
  std::string_view fields;  // Of the proto, with blanks between.
  absl::StatusOr<std::string> (*text)(const pb::Instruction&,
                                      const FieldContext&);
  void (*read)(Scanner&, pb::Instruction&);
};

std::span<const StructuredField> AttributeFields();
std::span<const StructuredField> AnnotationFields();

}  // namespace hlocheck

#endif  // HLO_IO_PROTO_STRUCTURED_FIELDS_H_
