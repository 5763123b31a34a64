// The files of --xla_dump_hlo_as_riegeli: an HloProto, split into records that
// are compressed with Snappy. The formats are those of riegeli's
// doc/riegeli_records_file_format.md and Snappy's format_description.txt.

#ifndef HLO_IO_RIEGELI_H_
#define HLO_IO_RIEGELI_H_

#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "hlo/io/limits.h"

namespace hlocheck {

inline bool IsRiegeli(std::string_view bytes) {
  return bytes.starts_with("\x83\xAF\x70\xD1\x0D\x88\x4A\x3F");
}

// Gives the binary proto. Sizes and the number of records are checked, and
// hashes are not.
absl::StatusOr<std::string> JoinRiegeliRecords(std::string_view bytes,
                                               const ReadLimits& limits);

}  // namespace hlocheck

#endif  // HLO_IO_RIEGELI_H_
