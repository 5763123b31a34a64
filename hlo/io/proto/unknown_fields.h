// Protobuf skips what its schema lacks, and so would we, with a wrong result.
// These find such fields, and make the module unsupported.

#ifndef HLO_IO_PROTO_UNKNOWN_FIELDS_H_
#define HLO_IO_PROTO_UNKNOWN_FIELDS_H_

#include <string_view>

#include "absl/status/status.h"
#include "google/protobuf/message.h"

namespace hlocheck {

// Unimplemented if there is a field or an enum value, at any depth, that
// hlo.proto neither declares nor reserves.
absl::Status RequireKnownFields(const google::protobuf::Message& message);

// The same for an error or a warning of protobuf's text parser. OK if it is
// about something else, or about a message that only describes.
absl::Status RequireKnownFields(std::string_view complaint);

}  // namespace hlocheck

#endif  // HLO_IO_PROTO_UNKNOWN_FIELDS_H_
