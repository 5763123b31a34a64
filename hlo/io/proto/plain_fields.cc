#include "hlo/io/proto/plain_fields.h"

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "hlo/io/text/annotation_text.h"
#include "hlo/io/text/attribute_text.h"

namespace hlocheck {
namespace {

using google::protobuf::EnumValueDescriptor;
using google::protobuf::FieldDescriptor;
using google::protobuf::Message;

// Takes the first part off `path`.
const FieldDescriptor* NextField(const Message& message,
                                 std::string_view& path) {
  const std::string_view name = path.substr(0, path.find('.'));
  path.remove_prefix(std::min(name.size() + 1, path.size()));
  return message.GetDescriptor()->FindFieldByName(name);
}

// A number that has no name fails when its text is read.
std::string EnumText(const FieldDescriptor& field, int number) {
  const EnumValueDescriptor* value =
      field.enum_type()->FindValueByNumber(number);
  return value != nullptr ? EnumWord(*value) : absl::StrCat(number);
}

int ReadEnum(Scanner& in, const FieldDescriptor& field) {
  for (int i = 0; i < field.enum_type()->value_count(); ++i) {
    const EnumValueDescriptor& value = *field.enum_type()->value(i);
    if (absl::EqualsIgnoreCase(in.PeekWord(), EnumWord(value))) {
      in.Word();
      return value.number();
    }
  }
  if (in.PeekWord().empty())
    in.FailExpecting(absl::StrCat("a value of ", field.name()));
  in.LackAt(in.offset(), absl::StrCat(field.name(), "=", in.PeekWord()));
  return 0;
}

// These strings go without quotes.
bool HoldsWord(const FieldDescriptor& field) {
  return field.name() == "fusion_kind" ||
         field.name().starts_with("comparison_");
}

bool ReadBool(Scanner& in) {
  return std::get<bool>(ReadAttribute(in, AttributeId::kLower));
}

std::string ListItemText(const Message& message, const FieldDescriptor* field,
                         int i) {
  const auto& fields = *message.GetReflection();
  switch (field->cpp_type()) {
    case FieldDescriptor::CPPTYPE_ENUM:
      return EnumText(*field, fields.GetRepeatedEnumValue(message, field, i));
    case FieldDescriptor::CPPTYPE_BOOL:
      return PrintAttribute(fields.GetRepeatedBool(message, field, i));
    default:
      return absl::StrCat(fields.GetRepeatedInt64(message, field, i));
  }
}

void ReadListItem(Scanner& in, const FieldDescriptor* field, Message& message) {
  const auto& fields = *message.GetReflection();
  switch (field->cpp_type()) {
    case FieldDescriptor::CPPTYPE_ENUM:
      return fields.AddEnumValue(&message, field, ReadEnum(in, *field));
    case FieldDescriptor::CPPTYPE_BOOL:
      return fields.AddBool(&message, field, ReadBool(in));
    default:
      return fields.AddInt64(&message, field, in.Integer());
  }
}

}  // namespace

std::string EnumWord(const EnumValueDescriptor& value) {
  std::string_view word = value.name();
  const std::string_view type = value.type()->name();
  const bool is_lower_case = absl::ConsumePrefix(&word, "ALG_") ||
                             absl::ConsumePrefix(&word, "CONVOLUTION_KIND_") ||
                             absl::ConsumePrefix(&word, "TRI_STATE_") ||
                             word.starts_with("RNG_") || type == "Level" ||
                             type == "Mode";
  return is_lower_case ? absl::AsciiStrToLower(word) : std::string(word);
}

std::string PlainFieldText(const Message& message, std::string_view path,
                           bool required) {
  const FieldDescriptor* field = NextField(message, path);
  const auto& fields = *message.GetReflection();
  if (!path.empty()) {
    return PlainFieldText(fields.GetMessage(message, field), path, required);
  }
  if (field->is_repeated()) {
    std::string text;
    for (int i = 0; i < fields.FieldSize(message, field); ++i) {
      absl::StrAppend(&text, i == 0 ? "" : ",",
                      ListItemText(message, field, i));
    }
    return text.empty() && !required ? "" : absl::StrCat("{", text, "}");
  }
  if (!required && !fields.HasField(message, field)) return "";
  switch (field->cpp_type()) {
    case FieldDescriptor::CPPTYPE_ENUM:
      return EnumText(*field, fields.GetEnumValue(message, field));
    case FieldDescriptor::CPPTYPE_BOOL:
      return PrintAttribute(fields.GetBool(message, field));
    case FieldDescriptor::CPPTYPE_FLOAT:
      return PrintAttribute(double{fields.GetFloat(message, field)});
    case FieldDescriptor::CPPTYPE_STRING:
      return HoldsWord(*field) ? fields.GetString(message, field)
                               : Quote(fields.GetString(message, field));
    default:
      return absl::StrCat(fields.GetInt64(message, field));
  }
}

void ReadPlainField(Scanner& in, std::string_view path, Message& message) {
  const FieldDescriptor* field = NextField(message, path);
  const auto& fields = *message.GetReflection();
  if (!path.empty()) {
    return ReadPlainField(in, path, *fields.MutableMessage(&message, field));
  }
  if (field->is_repeated()) {
    return in.List("{", "}", [&] { ReadListItem(in, field, message); });
  }
  switch (field->cpp_type()) {
    case FieldDescriptor::CPPTYPE_ENUM:
      return fields.SetEnumValue(&message, field, ReadEnum(in, *field));
    case FieldDescriptor::CPPTYPE_BOOL:
      return fields.SetBool(&message, field, ReadBool(in));
    case FieldDescriptor::CPPTYPE_FLOAT:
      return fields.SetFloat(
          &message, field,
          std::get<double>(ReadAttribute(in, AttributeId::kEpsilon)));
    case FieldDescriptor::CPPTYPE_STRING:
      return fields.SetString(
          &message, field,
          HoldsWord(*field) ? std::string(in.Word()) : in.QuotedString());
    default:
      return fields.SetInt64(&message, field, in.Integer());
  }
}

}  // namespace hlocheck
