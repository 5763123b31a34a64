#include <algorithm>
#include <map>
#include <vector>

#include "absl/strings/str_cat.h"
#include "check/report/pages/figures.h"

namespace hlocheck {
namespace {

constexpr int kMostDepth = 3;
constexpr size_t kMostAncestors = 12;
constexpr size_t kMostUsers = 4;
constexpr size_t kLongestLabel = 24;

constexpr int kBoxWidth = 196;
constexpr int kBoxHeight = 42;
constexpr int kWireWidth = 8;
constexpr int kGap = 16;
constexpr int kRowHeight = 76;

// Each chosen instruction's row, counted upwards from the users in row 0.
using Rows = std::map<InstructionId, int>;

Rows Neighbourhood(const Computation& computation, InstructionId center) {
  Rows rows = {{center, 1}};
  std::vector<InstructionId> queue = {center};
  for (size_t i = 0; i < queue.size() && rows[queue[i]] <= kMostDepth; ++i) {
    for (const InstructionId id : computation.at(queue[i]).operands) {
      if (queue.size() <= kMostAncestors &&
          rows.emplace(id, rows[queue[i]] + 1).second) {
        queue.push_back(id);
      }
    }
  }
  // Each goes above the highest of its users, which come later.
  for (auto user = rows.rbegin(); user != rows.rend(); ++user) {
    for (const InstructionId id : computation.at(user->first).operands) {
      if (rows.contains(id)) rows[id] = std::max(rows[id], user->second + 1);
    }
  }
  for (InstructionId id = center + 1;
       id < computation.size() && rows.size() < queue.size() + kMostUsers;
       ++id) {
    if (std::ranges::count(computation.at(id).operands, center) > 0)
      rows[id] = 0;
  }
  return rows;
}

// An instruction's box, or a wire that takes its value past a row.
struct Slot {
  int width() const { return (is_box ? kBoxWidth : kWireWidth) + kGap; }

  InstructionId id;
  bool is_box;
  std::vector<size_t> targets{};  // In the row below.
  int x = 0;                      // Of its middle.
};

// Slots stand in the order of what they feed, which keeps most edges apart.
std::vector<std::vector<Slot>> SlotsOf(const Computation& computation,
                                       const Rows& rows) {
  std::vector<std::vector<Slot>> slots(1);
  const int lowest =
      std::ranges::min_element(rows, {}, &Rows::value_type::second)->second;
  for (const auto& [id, row] : rows) {
    if (row == lowest) slots[0].push_back({id, true});
  }
  for (int row = lowest + 1;; ++row) {
    std::vector<Slot> above;
    for (size_t k = 0; k < slots.back().size(); ++k) {
      const Slot& slot = slots.back()[k];
      for (const InstructionId id : slot.is_box
                                        ? computation.at(slot.id).operands
                                        : std::vector{slot.id}) {
        if (!rows.contains(id) || rows.at(id) < row) continue;
        auto found = std::ranges::find(above, id, &Slot::id);
        if (found == above.end())
          found = above.insert(found, {id, rows.at(id) == row});
        if (std::ranges::count(found->targets, k) == 0)
          found->targets.push_back(k);
      }
    }
    if (above.empty()) return slots;
    slots.push_back(std::move(above));
  }
}

// Centres the rows, and gives the width of the widest.
int Place(std::vector<std::vector<Slot>>& slots) {
  std::vector<int> widths;
  for (std::vector<Slot>& row : slots) {
    int& width = widths.emplace_back(0);
    for (Slot& slot : row) {
      slot.x = width + slot.width() / 2;
      width += slot.width();
    }
  }
  const int widest = std::ranges::max(widths);
  for (size_t row = 0; row < slots.size(); ++row) {
    for (Slot& slot : slots[row]) slot.x += (widest - widths[row]) / 2;
  }
  return widest;
}

std::string Label(std::string_view text) {
  return text.size() <= kLongestLabel
             ? std::string(text)
             : absl::StrCat(text.substr(0, kLongestLabel - 1), "…");
}

Markup Box(const Instruction& op, std::string_view kind, int x, int y) {
  const std::string shape = op.shape.ToString();
  const std::string what =
      op.literal && op.shape.is_scalar()
          ? absl::StrCat(shape, " ", op.literal->ElementToString(0))
          : absl::StrCat(NameOf(op.opcode), " ", shape);
  return Markup(
      "<g class='$0' transform='translate($1,$2)'><title>$3</title>"
      "<rect x='$4' width='$5' height='$6' rx='6'/>"
      "<text y='18'>$7</text><text y='34'>$8</text></g>\n",
      kind, x, y,
      absl::StrCat("%", op.name, " = ", what, "\n", op.metadata.op_name),
      -kBoxWidth / 2, kBoxWidth, kBoxHeight, Label(what), Label("%" + op.name));
}

}  // namespace

Markup Graph(const Computation& computation, std::string_view instruction) {
  const std::vector<Instruction>& all = computation.instructions();
  const InstructionId center =
      std::ranges::find(all, instruction, &Instruction::name) - all.begin();
  if (center == computation.size()) return {};
  const Rows rows = Neighbourhood(computation, center);
  std::vector<std::vector<Slot>> slots = SlotsOf(computation, rows);
  const int width = Place(slots);
  Markup drawing;
  for (size_t row = 0; row < slots.size(); ++row) {
    const int y = 2 + kRowHeight * static_cast<int>(slots.size() - 1 - row);
    for (const Slot& slot : slots[row]) {
      for (const size_t k : slot.targets) {
        const Slot& target = slots[row - 1][k];
        drawing.Add("<path d='M$0 $1V$2C$0 $3 $4 $3 $4 $5'/>", slot.x, y,
                    y + kBoxHeight, y + (kBoxHeight + kRowHeight) / 2, target.x,
                    y + kRowHeight);
        if (target.is_box) {
          drawing.Add("<path class='tip' d='M$0 $1l-3 -5h6z'/>", target.x,
                      y + kRowHeight);
        }
      }
      if (!slot.is_box) continue;
      const Instruction& op = computation.at(slot.id);
      const bool is_whole = std::ranges::all_of(
          op.operands, [&](InstructionId id) { return rows.contains(id); });
      drawing.Add("$0", Box(op,
                            slot.id == center ? "wrong"
                            : is_whole        ? ""
                                              : "cut",
                            slot.x, y));
    }
  }
  return Markup(
      "<p class='faint'>In %$0. A dashed box has operands that are not shown."
      "</p><div class='scroll'><svg role='img' aria-label='Graph' width='$1' "
      "height='$2'>\n$3</svg></div>",
      computation.name(), width,
      kRowHeight * (std::ssize(slots) - 1) + kBoxHeight + 4, drawing);
}

}  // namespace hlocheck
