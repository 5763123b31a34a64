#include "hlo/io/text/packing_text.h"

#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "hlo/io/text/annotation_text.h"

namespace hlocheck {
namespace {

constexpr std::string_view kSides[] = {"lhs", "rhs"};

// "2x4"
Dims ReadFactors(Scanner& in) {
  Dims factors = {in.Integer()};
  while (in.Touches('x') && in.Accept("x")) factors.push_back(in.Integer());
  return factors;
}

// `read` takes a field's name and one side, and says whether it knew the name.
template <typename Side, typename Read>
std::array<Side, 2> ReadSides(Scanner& in, std::string_view attribute,
                              Read read) {
  std::array<Side, 2> sides{};
  auto lack = [&](std::string_view name) {
    in.LackAt(in.offset(), absl::StrCat("'", name, "' in ", attribute));
  };
  ReadFields(in, [&](std::string_view side) {
    if (side != kSides[0] && side != kSides[1]) return lack(side);
    ReadFields(in, [&](std::string_view name) {
      if (!read(name, sides[side == kSides[0] ? 0 : 1])) lack(name);
    });
  });
  return sides;
}

template <typename Side, typename Print>
std::string PrintSides(const std::array<Side, 2>& sides, Print print) {
  std::vector<std::string> parts;
  for (size_t i = 0; i < 2; ++i) {
    if (sides[i] != Side())
      parts.push_back(absl::StrCat(kSides[i], "={", print(sides[i]), "}"));
  }
  return absl::StrCat("{", absl::StrJoin(parts, " "), "}");
}

constexpr std::pair<std::string_view, Dims OperandScaling::*> kLists[] = {
    {"strides", &OperandScaling::strides},
    {"steps", &OperandScaling::steps},
    {"block_sizes", &OperandScaling::block_sizes}};

}  // namespace

BlockScaling ReadBlockScaling(Scanner& in) {
  return ReadSides<OperandScaling>(
      in, "block_scaling_config",
      [&](std::string_view name, OperandScaling& side) {
        for (const auto& [list, member] : kLists) {
          if (name != list) continue;
          side.*member = ReadFactors(in);
          return true;
        }
        if (name != "scale_idx" && name != "zero_idx") return false;
        (name == "scale_idx" ? side.scales : side.zero_points) = in.Integer();
        return true;
      });
}

std::string PrintBlockScaling(const BlockScaling& scaling) {
  return PrintSides(scaling, [](const OperandScaling& side) {
    std::string text = absl::StrCat("scale_idx=", side.scales);
    if (side.zero_points != 0)
      absl::StrAppend(&text, " zero_idx=", side.zero_points);
    for (const auto& [name, member] : kLists) {
      if (!(side.*member).empty())
        absl::StrAppend(&text, " ", name, "=",
                        absl::StrJoin(side.*member, "x"));
    }
    return text;
  });
}

Sparsity ReadSparsity(Scanner& in) {
  return ReadSides<OperandSparsity>(
      in, "sparsity_config", [&](std::string_view name, OperandSparsity& side) {
        int64_t* field = name == "sparsity"    ? &side.kept
                         : name == "dimension" ? &side.dimension
                         : name == "stride"    ? &side.stride
                         : name == "idx"       ? &side.slots
                                               : nullptr;
        if (field == nullptr) return false;
        *field = in.Integer();
        if (field == &side.kept) {
          in.Expect("x");
          side.group = in.Integer();
        }
        return true;
      });
}

std::string PrintSparsity(const Sparsity& sparsity) {
  return PrintSides(sparsity, [](const OperandSparsity& side) {
    return absl::StrCat(
        "sparsity=", side.kept, "x", side.group, " dimension=", side.dimension,
        " stride=", side.stride,
        side.slots == 0 ? "" : absl::StrCat(" idx=", side.slots));
  });
}

}  // namespace hlocheck
