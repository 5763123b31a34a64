#include "hlo/io/proto/unknown_fields.h"

#include <algorithm>
#include <vector>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "hlo/io/proto/hlo.pb.h"
#include "hlo/io/text/annotation_text.h"
#include "hlo/status_macros.h"

namespace hlocheck {
namespace {

using google::protobuf::FieldDescriptor;
using google::protobuf::Message;

bool OnlyDescribes(std::string_view type) {
  return type == "hlocheck.pb.Metadata" ||
         type.starts_with("hlocheck.pb.StackFrames");
}

template <typename... Parts>
absl::Status Unknown(const Parts&... parts) {
  return absl::UnimplementedError(
      absl::StrCat("hlocheck does not know ", parts...));
}

absl::Status CheckValues(const Message& message, const FieldDescriptor& field) {
  const auto& fields = *message.GetReflection();
  const bool is_list = field.is_repeated();
  const int count = is_list ? fields.FieldSize(message, &field) : 1;
  for (int i = 0; i < count; ++i) {
    if (field.message_type() != nullptr) {
      RETURN_IF_ERROR(RequireKnownFields(
          is_list ? fields.GetRepeatedMessage(message, &field, i)
                  : fields.GetMessage(message, &field)));
      continue;
    }
    const int value = is_list ? fields.GetRepeatedEnumValue(message, &field, i)
                              : fields.GetEnumValue(message, &field);
    if (field.enum_type()->FindValueByNumber(value) == nullptr)
      return Unknown("the value ", value, " of ", field.name());
  }
  return absl::OkStatus();
}

absl::Status CheckFields(const Message& message) {
  const auto& type = *message.GetDescriptor();
  const auto& unknown = message.GetReflection()->GetUnknownFields(message);
  for (int i = 0; i < unknown.field_count(); ++i) {
    const int number = unknown.field(i).number();
    if (!type.IsReservedNumber(number))
      return Unknown("field ", number, " in the proto of ", type.name());
  }
  std::vector<const FieldDescriptor*> present;
  message.GetReflection()->ListFields(message, &present);
  for (const FieldDescriptor* field : present) {
    if (field->message_type() != nullptr || field->enum_type() != nullptr)
      RETURN_IF_ERROR(CheckValues(message, *field));
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status RequireKnownFields(const Message& message) {
  if (OnlyDescribes(message.GetDescriptor()->full_name()))
    return absl::OkStatus();
  absl::Status status = CheckFields(message);
  const auto* op =
      status.ok()
          ? nullptr
          : google::protobuf::DynamicCastMessage<pb::Instruction>(&message);
  if (op == nullptr) return status;
  return Within(absl::StrCat(ToName(op->opcode()), " %", ToName(op->name())),
                status);
}

absl::Status RequireKnownFields(std::string_view complaint) {
  // The two names that it quotes are parts 1 and 3.
  const std::vector<std::string_view> parts = absl::StrSplit(complaint, '"');
  if (parts.size() < 4) return absl::OkStatus();
  if (absl::StrContains(parts[0], "Unknown enumeration value"))
    return Unknown("the value ", ToName(parts[1]), " of ", ToName(parts[3]));
  if (!absl::StrContains(parts[2], "has no field named") ||
      OnlyDescribes(parts[1])) {
    return absl::OkStatus();
  }
  return Unknown("the field '", ToName(parts[3]), "' in the proto of ",
                 parts[1].substr(parts[1].rfind('.') + 1));
}

}  // namespace hlocheck
