#include "hlo/io/proto/saved.h"

#include <algorithm>
#include <cstring>

#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "google/protobuf/io/coded_stream.h"
#include "google/protobuf/io/tokenizer.h"
#include "google/protobuf/io/zero_copy_stream_impl_lite.h"
#include "google/protobuf/text_format.h"
#include "hlo/io/proto/reader.h"
#include "hlo/io/proto/unknown_fields.h"
#include "hlo/io/proto/values.h"
#include "hlo/status_macros.h"

#if __has_feature(address_sanitizer)
// Protobuf's inline code poisons arena memory, and the prebuilt library, which
// is not instrumented, hands it out again as it is.
extern "C" const char* __asan_default_options() {
  return "allow_user_poisoning=0:detect_container_overflow=0";
}
#endif

namespace hlocheck {
namespace {

namespace protobuf = google::protobuf;
using Literals = protobuf::RepeatedPtrField<pb::Literal>;

constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";

// The tag of field 2, which holds every computation's instructions. It is a
// control character, so no text has it.
bool IsBinary(std::string_view bytes) {
  return bytes.substr(0, 1 << 16).find('\x12') != std::string_view::npos;
}

// The first field of a text proto, or empty for any other text.
std::string_view FirstTextField(std::string_view text) {
  absl::ConsumePrefix(&text, kByteOrderMark);
  while ((text = absl::StripLeadingAsciiWhitespace(text)).starts_with('#')) {
    text.remove_prefix(std::min(text.find('\n'), text.size()));
  }
  Scanner in("", text);
  const std::string_view field = in.Word();
  if (field != "hlo" && field != "hlo_module" && field != "name") return "";
  // In HLO text, a computation of that name would go on with "x =".
  const bool goes_on =
      in.Accept(":") || (in.Accept("{") && !in.Word().empty() &&
                         (in.Accept(":") || in.Accept("{")));
  return goes_on ? field : "";
}

class FirstError : public protobuf::io::ErrorCollector {
 public:
  void RecordError(int line, int column, std::string_view message) override {
    RecordWarning(line, column, message);
    status.Update(absl::InvalidArgumentError(
        absl::StrCat("line ", line + 1, ", column ", column + 1,
                     " of the text proto: ", absl::CHexEscape(message))));
  }

  void RecordWarning(int line, int /*column*/,
                     std::string_view message) override {
    status.Update(
        Within(absl::StrCat("line ", line + 1), RequireKnownFields(message)));
  }

  absl::Status status;
};

// Parses one message, and stops when that has used up the budget: two bytes can
// stand for a message of hundreds.
class MeteredParser : private protobuf::io::CopyingInputStream {
 public:
  explicit MeteredParser(const ReadLimits& limits) : budget_(limits) {}

  // Null if `bytes` are no such message.
  template <typename Message>
  absl::StatusOr<const Message*> ParseBinary(std::string_view bytes) {
    Message* message = protobuf::Arena::Create<Message>(&arena_);
    rest_ = bytes;
    protobuf::io::CopyingInputStreamAdaptor stream(this);
    protobuf::io::CodedInputStream coded(&stream);
    coded.SetRecursionLimit(RecursionLimit());
    const bool parsed = bytes.size() < INT32_MAX &&
                        message->ParseFromCodedStream(&coded) &&
                        coded.ConsumedEntireMessage();
    RETURN_IF_ERROR(status_);
    return parsed ? message : nullptr;
  }

  template <typename Message>
  absl::StatusOr<const Message*> ParseText(std::string_view text) {
    Message* message = protobuf::Arena::Create<Message>(&arena_);
    rest_ = absl::StripPrefix(text, kByteOrderMark);
    protobuf::io::CopyingInputStreamAdaptor stream(this);
    FirstError error;
    protobuf::TextFormat::Parser parser;
    parser.RecordErrorsTo(&error);
    parser.AllowUnknownField(true);
    parser.SetRecursionLimit(RecursionLimit());
    const bool parsed = parser.Parse(&stream, message);
    RETURN_IF_ERROR(status_);
    RETURN_IF_ERROR(error.status);
    if (!parsed) return absl::InvalidArgumentError("the text proto is damaged");
    return message;
  }

  ReadBudget& budget() { return budget_; }

 private:
  // Tuples start this many messages down, at most.
  int RecursionLimit() const {
    return std::min<int64_t>(budget_.limits().max_nesting, 1 << 30) + 16;
  }

  int Read(void* buffer, int size) override {
    const int64_t used = arena_.SpaceAllocated();
    status_.Update(budget_.Spend(used - std::exchange(counted_, used)));
    if (!status_.ok()) return -1;
    const size_t count = rest_.copy(static_cast<char*>(buffer), size);
    rest_.remove_prefix(count);
    return count;
  }

  protobuf::Arena arena_;
  ReadBudget budget_;
  int64_t counted_ = 0;
  std::string_view rest_;
  absl::Status status_;
};

const pb::Module* ModuleIn(const pb::Module* proto) { return proto; }
const pb::Module* ModuleIn(const pb::ModuleWithInputs* proto) {
  return &proto->hlo_module();
}
const pb::Module* ModuleIn(const pb::Snapshot* proto) {
  return &proto->hlo().hlo_module();
}

// One message can parse as another, but does not then get this far down.
template <typename Message>
bool HasModule(const Message* proto) {
  if (proto == nullptr) return false;
  const auto& computations = ModuleIn(proto)->computations();
  return !computations.empty() && !computations[0].instructions().empty() &&
         computations[0].instructions(0).has_shape();
}

absl::Status Mismatch(std::string_view role, const Shape& wanted,
                      const Literal& got) {
  if (Compatible(wanted, got.shape())) return absl::OkStatus();
  return absl::InvalidArgumentError(
      absl::StrCat(role, " must be ", wanted.ToString(),
                   ", but the snapshot has ", got.shape().ToString()));
}

absl::Status SetArguments(std::vector<Literal> arguments, SavedModule& saved) {
  const Computation& entry = *saved.module.entry;
  if (arguments.size() != entry.parameters().size()) {
    return absl::InvalidArgumentError(absl::StrCat(
        "the snapshot has ", arguments.size(),
        " arguments, but the module needs ", entry.parameters().size()));
  }
  for (size_t i = 0; i < arguments.size(); ++i) {
    const Instruction& parameter = entry.at(entry.parameters()[i]);
    RETURN_IF_ERROR(
        Mismatch(absl::StrCat("parameter ", i, " (%", parameter.name, ")"),
                 parameter.shape, arguments[i]));
  }
  saved.arguments = std::move(arguments);
  return absl::OkStatus();
}

absl::StatusOr<std::vector<Literal>> ReadLiterals(const Literals& protos,
                                                  ReadBudget& budget) {
  std::vector<Literal> literals;
  for (const pb::Literal& proto : protos) {
    ASSIGN_OR_RETURN(literals.emplace_back(), LiteralFromProto(proto, budget));
  }
  return literals;
}

// The length of a shape's proto in eight bytes, that proto, and the elements.
absl::StatusOr<Literal> ReadRawArgument(std::string_view bytes,
                                        ReadBudget& budget) {
  uint64_t length = 0;
  bytes.remove_prefix(
      bytes.copy(reinterpret_cast<char*>(&length), sizeof length));
  MeteredParser parser(budget.limits());
  ASSIGN_OR_RETURN(const pb::Shape* proto,
                   parser.ParseBinary<pb::Shape>(bytes.substr(0, length)));
  if (proto == nullptr || length > bytes.size()) {
    return absl::InvalidArgumentError("an argument is damaged");
  }
  RETURN_IF_ERROR(RequireKnownFields(*proto));
  ASSIGN_OR_RETURN(const Shape shape, ShapeFromProto(*proto, budget));
  return LiteralFromPackedBytes(bytes.substr(length), shape, budget);
}

absl::StatusOr<SavedModule> Convert(const pb::Module& proto,
                                    ReadBudget& budget) {
  ASSIGN_OR_RETURN(Module module, ModuleFromProto(proto, budget));
  return SavedModule{.module = std::move(module)};
}

absl::StatusOr<SavedModule> Convert(const pb::ModuleWithInputs& proto,
                                    ReadBudget& budget,
                                    std::string_view raw_arguments = "") {
  ASSIGN_OR_RETURN(SavedModule saved, Convert(*ModuleIn(&proto), budget));
  // Several partitions hold shards, which are not what the module takes.
  if (proto.partitions_size() != 1) return saved;
  const pb::ModuleWithInputs::Inputs& inputs = proto.partitions(0);
  ASSIGN_OR_RETURN(std::vector<Literal> arguments,
                   ReadLiterals(inputs.arguments(), budget));
  for (const auto& extent : inputs.arguments_descriptors()) {
    if (extent.version() != 0) {
      return absl::UnimplementedError("the arguments are in a later encoding");
    }
    if (extent.argument_size_bytes() > raw_arguments.size()) {
      return absl::InvalidArgumentError("the arguments are truncated");
    }
    ASSIGN_OR_RETURN(
        arguments.emplace_back(),
        ReadRawArgument(raw_arguments.substr(0, extent.argument_size_bytes()),
                        budget));
    raw_arguments.remove_prefix(extent.argument_size_bytes());
  }
  RETURN_IF_ERROR(SetArguments(std::move(arguments), saved));
  return saved;
}

absl::StatusOr<SavedModule> Convert(const pb::Snapshot& proto,
                                    ReadBudget& budget) {
  ASSIGN_OR_RETURN(SavedModule saved, Convert(*ModuleIn(&proto), budget));
  if (proto.arguments().empty() && !proto.has_result()) return saved;
  ASSIGN_OR_RETURN(std::vector<Literal> arguments,
                   ReadLiterals(proto.arguments(), budget));
  RETURN_IF_ERROR(SetArguments(std::move(arguments), saved));
  if (!proto.has_result()) return saved;
  ASSIGN_OR_RETURN(saved.result, LiteralFromProto(proto.result(), budget));
  RETURN_IF_ERROR(
      Mismatch("the result", saved.module.entry->root().shape, *saved.result));
  return saved;
}

template <typename Message>
absl::StatusOr<SavedModule> DecodeText(std::string_view text,
                                       const ReadLimits& limits) {
  MeteredParser parser(limits);
  ASSIGN_OR_RETURN(const Message* proto, parser.ParseText<Message>(text));
  RETURN_IF_ERROR(RequireKnownFields(*proto));
  return Convert(*proto, parser.budget());
}

// Nothing if `bytes` are not that message.
template <typename Message, typename... Extra>
std::optional<absl::StatusOr<SavedModule>> TryBinary(std::string_view bytes,
                                                     const ReadLimits& limits,
                                                     Extra... extra) {
  MeteredParser parser(limits);
  const absl::StatusOr<const Message*> proto =
      parser.ParseBinary<Message>(bytes);
  if (!proto.ok()) return proto.status();
  if (!HasModule(*proto)) return std::nullopt;
  RETURN_IF_ERROR(RequireKnownFields(**proto));
  return Convert(**proto, parser.budget(), extra...);
}

// A length, a message of that length, and then its arguments.
std::optional<absl::StatusOr<SavedModule>> TryDelimited(
    std::string_view bytes, const ReadLimits& limits) {
  protobuf::io::CodedInputStream prefix(
      reinterpret_cast<const uint8_t*>(bytes.data()),
      std::min<size_t>(bytes.size(), 5));
  uint32_t length = 0;
  if (!prefix.ReadVarint32(&length)) return std::nullopt;
  bytes.remove_prefix(prefix.CurrentPosition());
  if (length > bytes.size()) return std::nullopt;
  return TryBinary<pb::ModuleWithInputs>(bytes.substr(0, length), limits,
                                         bytes.substr(length));
}

}  // namespace

bool IsSavedProto(std::string_view bytes) {
  return IsBinary(bytes) || !FirstTextField(bytes).empty();
}

absl::StatusOr<SavedModule> DecodeSavedProto(std::string_view bytes,
                                             const ReadLimits& limits) {
  if (!IsBinary(bytes)) {
    const std::string_view field = FirstTextField(bytes);
    if (field == "hlo") return DecodeText<pb::Snapshot>(bytes, limits);
    if (field == "hlo_module") {
      return DecodeText<pb::ModuleWithInputs>(bytes, limits);
    }
    return DecodeText<pb::Module>(bytes, limits);
  }
  auto saved = TryBinary<pb::Snapshot>(bytes, limits);
  if (!saved) saved = TryBinary<pb::ModuleWithInputs>(bytes, limits);
  if (!saved) saved = TryBinary<pb::Module>(bytes, limits);
  if (!saved) saved = TryDelimited(bytes, limits);
  if (saved) return *std::move(saved);
  return absl::InvalidArgumentError(
      "this is neither HLO text nor a whole HloProto, HloModuleProto or "
      "snapshot; it may be truncated, or nest deeper than --max-nesting "
      "allows");
}

}  // namespace hlocheck
