#include "hlo/io/riegeli.h"

#include <cstdint>

#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "hlo/io/budget.h"
#include "hlo/status_macros.h"

namespace hlocheck {
namespace {

constexpr size_t kBlockSize = 1 << 16;
constexpr size_t kBlockHeaderSize = 24;
constexpr size_t kHashSize = 8;

absl::Status Damaged() {
  return absl::InvalidArgumentError("the riegeli file is truncated or damaged");
}

// Once it has run out of bytes it is not ok, and gives zeros.
class ByteReader {
 public:
  explicit ByteReader(std::string_view bytes) : rest_(bytes) {}

  bool ok() const { return ok_; }
  std::string_view rest() const { return rest_; }

  std::string_view Take(uint64_t count) {
    ok_ &= count <= rest_.size();
    const std::string_view taken = rest_.substr(0, count);
    rest_.remove_prefix(taken.size());
    return taken;
  }

  uint64_t LittleEndian(size_t size) {
    uint64_t value = 0;
    Take(size).copy(reinterpret_cast<char*>(&value), size);
    return value;
  }

  uint64_t Varint() {
    uint64_t value = 0;
    for (int shift = 0; shift < 64; shift += 7) {
      const uint64_t byte = LittleEndian(1);
      value |= (byte & 0x7F) << shift;
      if (byte < 0x80) break;
    }
    return value;
  }

 private:
  std::string_view rest_;
  bool ok_ = true;
};

// Each element is bytes as they are, or a copy of earlier ones.
absl::StatusOr<std::string> Unsnappy(ByteReader in, uint64_t size) {
  if (in.Varint() != size) return Damaged();
  std::string out;
  while (!in.rest().empty() && out.size() < size) {
    const uint64_t tag = in.LittleEndian(1);
    const uint64_t kind = tag & 3;
    uint64_t length = (tag >> 2) + 1;
    if (kind == 0) {
      out += in.Take(length > 60 ? in.LittleEndian(length - 60) + 1 : length);
      continue;
    }
    uint64_t distance = in.LittleEndian(size_t{1} << (kind - 1));
    if (kind == 1) {
      distance |= (tag >> 5) << 8;
      length = (tag >> 2 & 7) + 4;
    }
    if (distance == 0 || distance > out.size()) return Damaged();
    // The copy may overlap what it makes.
    for (; length > 0; --length) out.push_back(out[out.size() - distance]);
  }
  if (!in.ok() || !in.rest().empty() || out.size() != size) return Damaged();
  return out;
}

absl::StatusOr<std::string> Decompress(char method, std::string_view bytes,
                                       uint64_t most) {
  if (method == 0) return std::string(bytes);
  if (method != 's') {
    return absl::InvalidArgumentError(
        "the riegeli file is not compressed with Snappy, as XLA's are; dump "
        "with --xla_dump_hlo_as_proto");
  }
  ByteReader in(bytes);
  const uint64_t size = in.Varint();
  if (size > most) return Damaged();
  return Unsnappy(in, size);
}

std::string WithoutBlockHeaders(std::string_view bytes) {
  std::string chunks;
  for (size_t at = kBlockHeaderSize; at < bytes.size(); at += kBlockSize)
    chunks += bytes.substr(at, kBlockSize - kBlockHeaderSize);
  return chunks;
}

struct Records {
  std::string contents{};  // One after the other.
  uint64_t count = 0;
  uint64_t first_size = 0;
};

// Padding follows only a chunk that has more records than bytes, as none of
// XLA's has.
absl::Status ReadChunk(ByteReader& in, const ReadLimits& limits,
                       Records& records) {
  in.Take(kHashSize);
  const uint64_t data_size = in.LittleEndian(8);
  in.Take(kHashSize);
  const uint64_t type = in.LittleEndian(1);
  const uint64_t count = in.LittleEndian(7);
  const uint64_t decoded_size = in.LittleEndian(8);
  ByteReader data(in.Take(data_size));
  if (!in.ok()) return Damaged();
  if (count == 0) return absl::OkStatus();
  if (type != 'r') {
    return absl::InvalidArgumentError(
        "the riegeli file has other chunks than the simple ones that XLA "
        "writes; dump with --xla_dump_hlo_as_proto");
  }
  RETURN_IF_ERROR(CheckFileSize(decoded_size, limits));
  RETURN_IF_ERROR(
      CheckFileSize(records.contents.size() + decoded_size, limits));
  constexpr uint64_t kLongestVarint = 10;
  const auto method = static_cast<char>(data.LittleEndian(1));
  ASSIGN_OR_RETURN(
      const std::string sizes,
      Decompress(method, data.Take(data.Varint()), count * kLongestVarint));
  ASSIGN_OR_RETURN(const std::string values,
                   Decompress(method, data.rest(), decoded_size));
  if (!data.ok() || values.size() != decoded_size) return Damaged();
  if (records.count == 0) records.first_size = ByteReader(sizes).Varint();
  records.count += count;
  records.contents += values;
  return absl::OkStatus();
}

// XLA's SplitProtoManifest: the proto's type, and an entry for each record.
absl::Status CheckManifest(ByteReader in, uint64_t records) {
  // Such an entry says that the record is to be merged into the proto.
  constexpr std::string_view kMerge("\x12\x02\x12\x00", 4);
  const bool has_type = in.Take(1) == "\n";
  const std::string_view type = in.Take(in.Varint());
  if (!has_type || type != "xla.HloProto") {
    return absl::InvalidArgumentError(absl::StrCat(
        "the riegeli file holds no HloProto",
        has_type ? ", but " + absl::CHexEscape(type.substr(0, 80)) : ""));
  }
  for (; !in.rest().empty(); --records) {
    if (in.Take(kMerge.size()) != kMerge) {
      return absl::UnimplementedError(
          "the riegeli file has a kind of record that hlocheck does not know; "
          "dump with --xla_dump_hlo_as_proto");
    }
  }
  return records == 0 ? absl::OkStatus() : Damaged();
}

}  // namespace

absl::StatusOr<std::string> JoinRiegeliRecords(std::string_view bytes,
                                               const ReadLimits& limits) {
  const std::string chunks = WithoutBlockHeaders(bytes);
  Records records;
  for (ByteReader in(chunks); !in.rest().empty();)
    RETURN_IF_ERROR(ReadChunk(in, limits, records));
  if (records.count == 0 || records.first_size > records.contents.size())
    return Damaged();
  RETURN_IF_ERROR(CheckManifest(
      ByteReader(
          std::string_view(records.contents).substr(0, records.first_size)),
      records.count - 1));
  // Binary protos in a row read as their merger.
  records.contents.erase(0, records.first_size);
  return std::move(records.contents);
}

}  // namespace hlocheck
