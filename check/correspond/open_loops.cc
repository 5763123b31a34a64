#include "check/correspond/open_loops.h"

#include <algorithm>
#include <map>
#include <span>
#include <utility>

#include "absl/container/flat_hash_set.h"
#include "absl/strings/str_cat.h"
#include "check/correspond/counters.h"
#include "check/correspond/labels.h"
#include "hlo/annotations/meaning.h"
#include "hlo/io/text/annotation_text.h"
#include "interpreter/devices/sharding_parts.h"
#include "interpreter/devices/tiling.h"

namespace hlocheck {
namespace {

using enum Opcode;
using Ids = std::vector<InstructionId>;

// Nested calls can double the size at each level.
constexpr size_t kMostInstructions = 1 << 20;

bool CanBeOpened(const Instruction& op) {
  return !TalksToOthers(op) && !op.shape.is_dynamic() &&
         op.opcode != kAfterAll && !op.shape.is_token() && op.opcode != kRng &&
         op.opcode != kRngGetAndUpdateState && !EntersManualRegion(op);
}

// Of each array of its value. Empty where there is none.
std::vector<std::string> ShardingsOf(const Computation& computation,
                                     const Instruction& op) {
  std::vector<std::string> all;
  const size_t count = op.shape.Leaves().size();
  if (const std::string* text = FindAnnotation(op.annotations, "sharding")) {
    const std::vector<std::string_view> parts = PartsOfSharding(*text);
    for (size_t i = 0; i < count && !parts.empty(); ++i)
      all.emplace_back(parts[i % parts.size()]);
  } else if (op.opcode == kTuple || op.opcode == kWhile) {
    for (const InstructionId id : op.operands)
      std::ranges::move(ShardingsOf(computation, computation.at(id)),
                        std::back_inserter(all));
  }
  all.resize(count);
  return all;
}

void MakeACopy(InstructionId source, Instruction& op) {
  op.opcode = kCopy;
  op.operands = {source};
}

class Opener {
 public:
  // `counted` is by the loops' numbers.
  Opener(OpenLoops& open, const std::map<size_t, Counters>& counted)
      : open_(open), counted_(counted) {}

  Ids Enter(const Computation& entry) {
    std::vector<Ids> arguments;
    for (const InstructionId id : entry.parameters()) {
      open_.parameters.push_back(Append(entry.at(id)));
      Unpack(open_.parameters.back(), arguments.emplace_back());
    }
    return Call(entry, arguments);
  }

  bool is_too_large() const { return open_.body.size() > kMostInstructions; }

 private:
  InstructionId Append(Instruction op) {
    if (op.name.empty()) op.name = NameOf(op.opcode);
    while (!names_.insert(op.name).second)
      absl::StrAppend(&op.name, ".", open_.body.size());
    op.control_predecessors.clear();
    open_.body.push_back(std::move(op));
    return std::ssize(open_.body) - 1;
  }

  void Unpack(InstructionId id, Ids& arrays) {
    const Shape shape = open_.body[id].shape;
    if (shape.is_array()) arrays.push_back(id);
    for (int64_t i = 0; i < std::ssize(shape.elements()); ++i) {
      Instruction element{.opcode = kGetTupleElement,
                          .shape = shape.element(i),
                          .operands = {id}};
      element.attributes.Set(attr::kIndex, i);
      Unpack(Append(std::move(element)), arrays);
    }
  }

  // In the shape that its user was written for, since a bitcast reads layouts.
  InstructionId Pack(const Shape& shape, std::span<const InstructionId>& rest) {
    if (shape.is_array()) {
      const InstructionId id = std::exchange(rest, rest.subspan(1)).front();
      return open_.body[id].shape == shape
                 ? id
                 : Append({.opcode = kCopy, .shape = shape, .operands = {id}});
    }
    Instruction tuple{.opcode = kTuple, .shape = shape};
    for (const Shape& element : shape.elements())
      tuple.operands.push_back(Pack(element, rest));
    return Append(std::move(tuple));
  }

  Ids Call(const Computation& computation, const std::vector<Ids>& arguments) {
    const std::vector<bool> live = FindLive(computation);
    std::vector<Ids> values(computation.size());
    for (InstructionId id = 0; id < computation.size(); ++id) {
      const Instruction& op = computation.at(id);
      if (live[id]) {
        values[id] = op.opcode == kParameter ? arguments[op.parameter_number]
                                             : Open(computation, op, values);
      }
    }
    return values[computation.root_id()];
  }

  Ids Open(const Computation& parent, const Instruction& op,
           const std::vector<Ids>& values) {
    if (op.opcode == kGetTupleElement) {
      auto first = values[op.operands[0]].begin();
      for (const Shape& it : std::span(parent.operand(op, 0).shape.elements())
                                 .first(op.Get(attr::kIndex)))
        first += it.is_array() ? 1 : std::ssize(it.Leaves());
      return {first, first + std::ssize(op.shape.Leaves())};
    }
    std::vector<Ids> operands;
    for (const InstructionId id : op.operands) operands.push_back(values[id]);
    if (op.opcode == kCall && !is_too_large())
      return Call(*op.called[0], operands);
    if (op.opcode == kWhile && !is_too_large())
      return Loop(parent, op, operands[0]);
    Ids arrays;
    if (op.opcode == kTuple) {
      for (const Ids& it : operands)
        arrays.insert(arrays.end(), it.begin(), it.end());
      return arrays;
    }
    Instruction own = op;
    for (size_t i = 0; i < operands.size(); ++i) {
      std::span<const InstructionId> rest = operands[i];
      own.operands[i] = Pack(parent.operand(op, i).shape, rest);
    }
    Unpack(Append(std::move(own)), arrays);
    return arrays;
  }

  InstructionId Integer(uint64_t bits) {
    Literal value(ElementType::kS64, {});
    value.SetBits(0, bits);
    return Append(
        {.opcode = kConstant, .shape = value.shape(), .literal = value});
  }

  InstructionId OfIntegers(Opcode opcode, Ids operands) {
    return Append({.opcode = opcode,
                   .shape = Shape(ElementType::kS64),
                   .operands = std::move(operands)});
  }

  InstructionId ValueIn(InstructionId trip, Counters::Progression counter,
                        const Shape& shape) {
    if (counter.step != 1)
      trip = OfIntegers(kMultiply, {trip, Integer(counter.step)});
    if (counter.start != 0)
      trip = OfIntegers(kAdd, {trip, Integer(counter.start)});
    return Append({.opcode = kConvert, .shape = shape, .operands = {trip}});
  }

  InstructionId PastCopies(InstructionId id) const {
    while (open_.body[id].opcode == kCopy &&
           Compatible(open_.body[id].shape,
                      open_.body[open_.body[id].operands[0]].shape))
      id = open_.body[id].operands[0];
    return id;
  }

  Ids Loop(const Computation& parent, const Instruction& op, Ids state) {
    OpenLoops::Loop loop{.number = entered_++};
    const auto found = counted_.find(loop.number);
    const Counters* counters =
        found == counted_.end() ? nullptr : &found->second;
    loop.unproved_promise = KnownTripCount(op);
    std::map<size_t, Counters::Progression> progressions;
    InstructionId trip = 0;
    if (counters != nullptr) {
      if (loop.unproved_promise == counters->trips)
        loop.unproved_promise.reset();
      progressions = counters->progressions;
      loop.trip = OfIntegers(kParameter, {});
      trip = OfIntegers(kClamp,
                        {Integer(0), *loop.trip, Integer(counters->trips - 1)});
    }
    const bool is_short =
        counters != nullptr && counters->trips <= 1 && !loop.unproved_promise;

    const std::vector<Shape> shapes = op.shape.Leaves();
    Ids inputs;
    for (size_t i = 0; i < shapes.size(); ++i) {
      inputs.push_back(
          is_short ? state[i]
          : progressions.contains(i)
              ? ValueIn(trip, progressions[i], shapes[i])
              : Append({.name = absl::StrCat(op.name, ".state.", i),
                        .shape = shapes[i]}));
    }
    // Even where they go unused, so that the loops in them keep their numbers.
    loop.goes_on = Call(*op.called[0], {inputs})[0];
    const Ids next = Call(*op.called[1], {inputs});
    if (counters != nullptr) loop.goes_on = Integer(counters->trips);
    if (is_short) state = counters->trips == 1 ? next : state;

    const std::vector<std::string> shardings = ShardingsOf(parent, op);
    for (size_t i = 0; i < state.size() && !is_short; ++i) {
      if (progressions.contains(i)) {
        state[i] = ValueIn(loop.goes_on, progressions[i], shapes[i]);
      } else if (PastCopies(next[i]) == inputs[i]) {
        MakeACopy(state[i], open_.body[inputs[i]]);
      } else {
        const InstructionId last =
            Append({.name = absl::StrCat(op.name, ".", i), .shape = shapes[i]});
        loop.carried.push_back({i, std::exchange(state[i], last), inputs[i],
                                next[i], last, shardings[i]});
      }
    }
    open_.loops.push_back(std::move(loop));
    return state;
  }

  OpenLoops& open_;
  const std::map<size_t, Counters>& counted_;
  size_t entered_ = 0;
  absl::flat_hash_set<std::string> names_;
};

std::optional<OpenLoops> Opened(const Module& module,
                                const std::map<size_t, Counters>& counted) {
  OpenLoops open;
  Opener opener(open, counted);
  open.results = opener.Enter(*module.entry);
  open.shardings_of_results = ShardingsOf(*module.entry, module.entry->root());
  return opener.is_too_large() ? std::nullopt : std::optional(std::move(open));
}

void DropWhatIsNotNeeded(OpenLoops& open) {
  const std::vector<bool> is_needed = open.FindNeeded(open.results);
  for (OpenLoops::Loop& loop : open.loops) {
    for (const OpenLoops::Carried& it : loop.carried) {
      if (is_needed[it.input]) continue;
      MakeACopy(it.first, open.body[it.input]);
      MakeACopy(it.first, open.body[it.last]);
    }
    std::erase_if(loop.carried,
                  [&](const auto& it) { return !is_needed[it.input]; });
    if (!loop.carried.empty()) continue;
    open.has_dropped_a_doubtful_loop |= !loop.trip || loop.unproved_promise;
    if (!loop.trip) continue;
    Instruction& trip = open.body[*loop.trip];
    trip.opcode = kConstant;
    trip.literal = Literal(trip.shape);
  }
  std::erase_if(open.loops,
                [](const OpenLoops::Loop& it) { return it.carried.empty(); });
}

}  // namespace

std::vector<bool> OpenLoops::FindNeeded(Ids roots) const {
  std::vector<Ids> behind(body.size());
  for (const Loop& loop : loops) {
    for (const Carried& it : loop.carried) {
      behind[it.last] = {it.input, loop.goes_on};
      behind[it.input] = {it.first, it.next};
    }
  }
  std::vector<bool> is_needed(body.size());
  while (!roots.empty()) {
    const InstructionId id = roots.back();
    roots.pop_back();
    if (is_needed[id]) continue;
    is_needed[id] = true;
    roots.insert(roots.end(), behind[id].begin(), behind[id].end());
    roots.insert(roots.end(), body[id].operands.begin(),
                 body[id].operands.end());
  }
  return is_needed;
}

std::optional<OpenLoops> OpenLoops::Of(const Module& module) {
  for (const ComputationPtr& computation : module.Computations()) {
    if (!std::ranges::all_of(computation->instructions(), CanBeOpened))
      return std::nullopt;
  }
  const std::optional<OpenLoops> uncounted = Opened(module, {});
  if (!uncounted) return std::nullopt;
  std::map<size_t, Counters> counted;
  for (const Loop& loop : uncounted->loops) {
    if (std::optional<Counters> counters = Counters::Of(*uncounted, loop))
      counted[loop.number] = *std::move(counters);
  }
  std::optional<OpenLoops> open = Opened(module, counted);
  if (open) DropWhatIsNotNeeded(*open);
  return open;
}

}  // namespace hlocheck
