// Proto fields that hold a number, a word, a string or a list of them, as HLO
// text. A path such as "cholesky_options.lower" names the field.

#ifndef HLO_IO_PROTO_PLAIN_FIELDS_H_
#define HLO_IO_PROTO_PLAIN_FIELDS_H_

#include <string>
#include <string_view>

#include "google/protobuf/message.h"
#include "hlo/io/text/scanner.h"

namespace hlocheck {

// As the text spells it.
std::string EnumWord(const google::protobuf::EnumValueDescriptor& value);

// Empty if the field is unset, unless `required`.
std::string PlainFieldText(const google::protobuf::Message& message,
                           std::string_view path, bool required = false);
void ReadPlainField(Scanner& in, std::string_view path,
                    google::protobuf::Message& message);

}  // namespace hlocheck

#endif  // HLO_IO_PROTO_PLAIN_FIELDS_H_
