#include "hlo/io/arrays/npz.h"

#include <zip.h>

#include <algorithm>
#include <cerrno>
#include <deque>
#include <filesystem>
#include <memory>
#include <tuple>
#include <utility>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "hlo/io/arrays/array_names.h"
#include "hlo/io/arrays/npy.h"
#include "hlo/io/budget.h"
#include "hlo/io/file.h"
#include "hlo/io/other_formats.h"
#include "hlo/status_macros.h"

namespace hlocheck {
namespace {

namespace fs = std::filesystem;

using Archive = std::unique_ptr<zip_t, decltype(&zip_discard)>;
using Source = std::unique_ptr<zip_source_t, decltype(&zip_source_free)>;

std::string MemberName(size_t i) { return absl::StrCat("arr_", i, ".npy"); }

Archive OpenArchive(const Source& source, int flags) {
  Archive archive(zip_open_from_source(source.get(), flags, nullptr),
                  zip_discard);
  // The archive took a reference, which `source` still counts as its own.
  if (archive) zip_source_keep(source.get());
  return archive;
}

// Such a file is read or written piece by piece, and never held whole.
bool IsStreamed(const std::string& path, uint64_t size) {
  constexpr uint64_t kLeastStreamed = 1 << 24;
  std::error_code error;
  const fs::file_status status = fs::symlink_status(path, error);
  return size >= kLeastStreamed && path != kStandardInput &&
         (!fs::exists(status) || fs::is_regular_file(status));
}

// The arrays of an npz archive, or the one of an npy file.
class ArrayFile {
 public:
  static absl::StatusOr<ArrayFile> Load(const std::string& path,
                                        const ReadLimits& limits) {
    std::error_code error;
    const uintmax_t size = fs::file_size(path, error);
    if (!error && std::cmp_less_equal(size, limits.max_file_size) &&
        IsStreamed(path, size)) {
      ArrayFile file("");
      file.archive_.reset(zip_open(path.c_str(), ZIP_RDONLY, nullptr));
      if (file.archive_ && file.ListMembers()) return file;
    }
    ASSIGN_OR_RETURN(std::string bytes, ReadFile(path, limits));
    auto contents = std::make_unique<std::string>(std::move(bytes));
    ASSIGN_OR_RETURN(ArrayFile file, Open(*contents, path));
    file.contents_ = std::move(contents);
    return file;
  }

  // `bytes` must outlive it.
  static absl::StatusOr<ArrayFile> Open(std::string_view bytes,
                                        std::string_view path) {
    ArrayFile file(bytes);
    if (IsNpy(bytes)) {
      file.keys_ = {"arr_0"};
      return file;
    }
    file.archive_ = OpenArchive(file.source_, ZIP_RDONLY);
    if (file.archive_ && file.ListMembers()) return file;
    const std::optional<OtherFormat> format = OtherBinaryFormat(bytes);
    std::string what = "is no .npz or .npy file";
    if (bytes.empty()) {
      what = "is empty";
    } else if (!file.archive_ && bytes.starts_with("PK")) {
      what = "is a truncated or damaged archive";
    } else if (format) {
      what = absl::StrCat("is ", format->name, ", and no .npz or .npy file");
    }
    return absl::InvalidArgumentError(absl::StrCat(
        path, " ", what, "; save the arrays with np.savez(file, a, b, ...)"));
  }

  const std::vector<std::string>& keys() const { return keys_; }

  uint64_t SizeOf(size_t key) const {
    zip_stat_t stat{.size = bytes_.size()};
    if (archive_) zip_stat_index(archive_.get(), members_[key], 0, &stat);
    return stat.size;
  }

  // Inflates its header, and little more than `size` bytes after that.
  absl::StatusOr<std::string_view> Read(size_t key, uint64_t size) {
    if (!archive_) return bytes_;
    zip_file_t* file = zip_fopen_index(archive_.get(), members_[key], 0);
    if (file == nullptr) {
      return absl::InvalidArgumentError(
          absl::StrCat("cannot be read: ", zip_strerror(archive_.get())));
    }
    const absl::Cleanup close = [file] { zip_fclose(file); };
    char block[1 << 16];
    inflated_.clear();
    inflated_.reserve(std::min(size, SizeOf(key)) + sizeof block);
    while (inflated_.size() <= size + 2 * sizeof block) {
      const zip_int64_t count = zip_fread(file, block, sizeof block);
      if (count < 0) {
        return absl::InvalidArgumentError(
            absl::StrCat("is damaged: ", zip_file_strerror(file)));
      }
      if (count == 0) break;
      inflated_.append(block, count);
    }
    return inflated_;
  }

  absl::StatusOr<Literal> Decode(size_t key, uint64_t size,
                                 const std::optional<Shape>& shape) {
    ASSIGN_OR_RETURN(const std::string_view bytes, Read(key, size));
    return DecodeNpy(bytes, shape);
  }

 private:
  explicit ArrayFile(std::string_view bytes)
      : bytes_(bytes),
        source_(
            zip_source_buffer_create(bytes.data(), bytes.size(), 0, nullptr),
            zip_source_free) {}

  // Gives whether all are arrays, but for what a desktop's zip tool adds.
  bool ListMembers() {
    for (int64_t i = 0; i < zip_get_num_entries(archive_.get(), 0); ++i) {
      std::string_view name =
          absl::NullSafeStringView(zip_get_name(archive_.get(), i, 0));
      if (name.ends_with('/') || name.starts_with("__MACOSX/")) continue;
      if (!absl::ConsumeSuffix(&name, ".npy")) return false;
      keys_.emplace_back(name);
      members_.push_back(i);
    }
    return true;
  }

  std::unique_ptr<std::string> contents_;
  std::string_view bytes_;
  Source source_;
  Archive archive_{nullptr, zip_discard};
  std::vector<std::string> keys_;
  std::vector<int64_t> members_;  // Of each key.
  std::string inflated_;
};

std::vector<ArraySlot> Numbered(std::string_view role, size_t count) {
  std::vector<ArraySlot> slots;
  for (size_t i = 0; i < count; ++i) slots.push_back({absl::StrCat(role, i)});
  return slots;
}

bool IsPositional(const std::string& key) { return key.starts_with("arr_"); }

absl::StatusOr<std::vector<Literal>> DecodeArrays(
    ArrayFile& file, std::string_view path, std::span<const ArraySlot> slots,
    std::span<const Shape> shapes, const ReadLimits& limits) {
  const size_t count = file.keys().size();
  if (count != slots.size() && std::ranges::all_of(file.keys(), IsPositional)) {
    return absl::InvalidArgumentError(absl::StrCat(
        path, " has ", count, " arrays, but the module needs ", slots.size(),
        count < slots.size()
            ? absl::StrCat("; ", slots[count].role, ", ",
                           shapes[count].ToString(), ", has none")
            : ""));
  }
  const absl::StatusOr<std::vector<size_t>> keys =
      MatchKeys(file.keys(), slots);
  RETURN_IF_ERROR(Within(path, keys.status()));
  ReadBudget budget(limits);
  for (size_t i = 0; i < count; ++i) {
    if (const absl::Status status = budget.SpendOnArray(shapes[i]);
        !status.ok()) {
      return Within(
          absl::StrCat(path, ": ", slots[i].role, ", ", shapes[i].ToString()),
          status);
    }
  }
  std::vector<Literal> arrays;
  for (size_t i = 0; i < count; ++i) {
    const Shape& shape = shapes[i];
    absl::StatusOr<Literal> array = file.Decode(
        (*keys)[i], shape.element_count() * ByteSize(shape.type()), shape);
    if (!array.ok()) {
      return absl::InvalidArgumentError(absl::StrCat(
          path, ": ", file.keys()[(*keys)[i]], ", for ", slots[i].role,
          ", must be ", shape.ToString(), ", but ", array.status().message()));
    }
    arrays.push_back(*std::move(array));
  }
  return arrays;
}

absl::StatusOr<Literal> ResultIn(ArrayFile& file, std::string_view path,
                                 const Shape& shape, const ReadLimits& limits) {
  const std::vector<Shape> shapes = shape.Leaves();
  ASSIGN_OR_RETURN(const std::vector<Literal> arrays,
                   DecodeArrays(file, path, Numbered("result ", shapes.size()),
                                shapes, limits));
  std::span<const Literal> leaves = arrays;
  return Literal::FromLeaves(shape, leaves);
}

// Writes and closes it. Gives 0, or else errno.
int WriteArchive(Archive archive, const std::vector<Literal>& arrays) {
  zip_set_archive_flag(archive.get(),
                       ZIP_AFL_CREATE_OR_KEEP_FILE_FOR_EMPTY_ARCHIVE, 1);
  std::deque<std::string> headers;
  for (size_t i = 0; i < arrays.size(); ++i) {
    std::string& header = headers.emplace_back(NpyHeader(arrays[i]));
    const zip_buffer_fragment_t parts[] = {
        {reinterpret_cast<zip_uint8_t*>(header.data()), header.size()},
        {reinterpret_cast<zip_uint8_t*>(
             const_cast<std::byte*>(arrays[i].data())),
         static_cast<zip_uint64_t>(arrays[i].byte_size())}};
    zip_source_t* member = zip_source_buffer_fragment(
        archive.get(), parts, parts[1].length > 0 ? 2 : 1, /*freep=*/0);
    constexpr zip_uint16_t kFirstDayOf1980 = 0x21;
    if (zip_file_add(archive.get(), MemberName(i).c_str(), member, 0) < 0 ||
        zip_set_file_compression(archive.get(), i, ZIP_CM_STORE, 0) < 0 ||
        zip_file_set_dostime(archive.get(), i, 0, kFirstDayOf1980, 0) < 0) {
      return ENOMEM;
    }
  }
  if (zip_close(archive.get()) < 0) {
    const int error = zip_error_code_system(zip_get_error(archive.get()));
    return error != 0 ? error : EIO;
  }
  std::ignore = archive.release();
  return 0;
}

absl::StatusOr<std::string> Zip(const std::vector<Literal>& arrays) {
  absl::Status failure =
      absl::ResourceExhaustedError("cannot build a zip archive in memory");
  const Source buffer(zip_source_buffer_create(nullptr, 0, 0, nullptr),
                      zip_source_free);
  Archive archive = OpenArchive(buffer, ZIP_TRUNCATE);
  zip_stat_t stat;
  if (!archive || WriteArchive(std::move(archive), arrays) != 0 ||
      zip_source_stat(buffer.get(), &stat) < 0 ||
      zip_source_open(buffer.get()) < 0) {
    return failure;
  }
  std::string bytes(stat.size, '\0');
  if (zip_source_read(buffer.get(), bytes.data(), bytes.size()) !=
      std::ssize(bytes)) {
    return failure;
  }
  return bytes;
}

}  // namespace

absl::StatusOr<std::vector<Literal>> LoadArguments(const std::string& path,
                                                   const Computation& entry,
                                                   const ReadLimits& limits) {
  std::vector<ArraySlot> slots;
  for (InstructionId id : entry.parameters()) {
    const Instruction& parameter = entry.at(id);
    ArraySlot slot{absl::StrCat("parameter ", parameter.parameter_number, " (%",
                                parameter.name, ")")};
    const size_t count = parameter.shape.Leaves().size();
    if (count == 1) {
      slot.name = parameter.name;
      slot.op_name = parameter.metadata.op_name;
    }
    slots.insert(slots.end(), count, slot);
  }
  ASSIGN_OR_RETURN(ArrayFile file, ArrayFile::Load(path, limits));
  const Shape shape = Shape::Tuple(entry.ParameterShapes());
  ASSIGN_OR_RETURN(const std::vector<Literal> arrays,
                   DecodeArrays(file, path, slots, shape.Leaves(), limits));
  std::span<const Literal> leaves = arrays;
  return Literal::FromLeaves(shape, leaves).elements();
}

absl::StatusOr<std::vector<Dims>> LoadArgumentSizes(
    const std::string& path, std::span<const std::string> names,
    const ReadLimits& limits) {
  std::vector<ArraySlot> slots;
  for (const std::string& name : names)
    slots.push_back({absl::StrCat("parameter ", slots.size()), name});
  ASSIGN_OR_RETURN(ArrayFile file, ArrayFile::Load(path, limits));
  const absl::StatusOr<std::vector<size_t>> keys =
      MatchKeys(file.keys(), slots);
  RETURN_IF_ERROR(Within(path, keys.status()));
  std::vector<Dims> sizes;
  for (const size_t key : *keys) {
    const absl::StatusOr<std::string_view> header = file.Read(key, 0);
    absl::StatusOr<Dims> dims =
        header.ok() ? NpyDims(*header) : header.status();
    RETURN_IF_ERROR(
        Within(absl::StrCat(path, ": ", file.keys()[key]), dims.status()));
    sizes.push_back(*std::move(dims));
  }
  return sizes;
}

absl::StatusOr<Literal> LoadResult(const std::string& path, const Shape& shape,
                                   const ReadLimits& limits) {
  ASSIGN_OR_RETURN(ArrayFile file, ArrayFile::Load(path, limits));
  return ResultIn(file, path, shape, limits);
}

absl::StatusOr<Literal> DecodeResult(std::string_view bytes,
                                     std::string_view file, const Shape& shape,
                                     const ReadLimits& limits) {
  ASSIGN_OR_RETURN(ArrayFile arrays, ArrayFile::Open(bytes, file));
  return ResultIn(arrays, file, shape, limits);
}

absl::StatusOr<std::vector<Literal>> LoadArrays(const std::string& path,
                                                const ReadLimits& limits) {
  ASSIGN_OR_RETURN(ArrayFile file, ArrayFile::Load(path, limits));
  const absl::StatusOr<std::vector<size_t>> keys =
      MatchKeys(file.keys(), Numbered("array ", file.keys().size()));
  RETURN_IF_ERROR(Within(path, keys.status()));
  std::vector<Literal> arrays;
  uint64_t room = limits.max_memory;
  for (const size_t key : *keys) {
    const uint64_t size = file.SizeOf(key);
    if (size > room) {
      return absl::InvalidArgumentError(
          absl::StrCat(path, " inflates past the limit (--max-memory)"));
    }
    room -= size;
    absl::StatusOr<Literal> array = file.Decode(key, size, std::nullopt);
    RETURN_IF_ERROR(
        Within(absl::StrCat(path, ": ", file.keys()[key]), array.status()));
    arrays.push_back(*std::move(array));
  }
  return arrays;
}

absl::Status SaveNpz(const std::string& path, std::span<const Literal> values) {
  const std::vector<Literal> arrays =
      Literal::Tuple({values.begin(), values.end()}).Leaves();
  uint64_t size = 0;
  for (const Literal& array : arrays) size += array.byte_size();
  if (IsStreamed(path, size)) {
    Archive archive(zip_open(path.c_str(), ZIP_CREATE | ZIP_TRUNCATE, nullptr),
                    zip_discard);
    const int error =
        archive ? WriteArchive(std::move(archive), arrays) : errno;
    return error == 0 ? absl::OkStatus() : FileError("write " + path, error);
  }
  ASSIGN_OR_RETURN(const std::string bytes, Zip(arrays));
  return WriteFile(path, bytes);
}

}  // namespace hlocheck
