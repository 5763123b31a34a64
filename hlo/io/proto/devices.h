// Shardings and replica groups, between protos and HLO text.

#ifndef HLO_IO_PROTO_DEVICES_H_
#define HLO_IO_PROTO_DEVICES_H_

#include <string>

#include "hlo/io/proto/hlo.pb.h"
#include "hlo/io/text/scanner.h"

namespace hlocheck {

std::string ShardingText(const pb::Sharding& sharding);
void ReadSharding(Scanner& in, pb::Sharding& sharding);

// From whichever of its fields holds them.
std::string ReplicaGroupsText(const pb::Instruction& op);

}  // namespace hlocheck

#endif  // HLO_IO_PROTO_DEVICES_H_
