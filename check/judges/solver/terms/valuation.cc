#include "check/judges/solver/terms/valuation.h"

#include <algorithm>
#include <array>
#include <numeric>

#include "check/judges/solver/terms/folds.h"

namespace hlocheck::solver {
namespace {

// Computing a value costs about a third of making a term.
constexpr int64_t kValuesPerStep = 3;

Lane Otherwise(ElementType type, Lane value) {
  if (!IsFloat(type)) return LaneOfBits(type, ~value.bits);
  return Lane::Of(FormatOf(type).Round(value.real() == 1 ? 2 : 1));
}

}  // namespace

Valuation::Valuation(std::span<const Term> roots, World& world)
    : world_(world) {
  auto is_given = [&](Term x) {
    return x.Is(Kind::kVariable) || world.given.contains(x);
  };
  order_ = Subterms(
      roots, [&](Term x) { return !x.Is(Kind::kSeries) && !is_given(x); });
  values_.resize(order_.size());
  for (const Term x : order_) {
    slots_[x] = operands_.size();
    is_given_.push_back(is_given(x));
    auto& operands = operands_.emplace_back();
    if (x.Is(Kind::kSeries) || is_given(x)) continue;
    for (const Term operand : x->operands) operands.push_back(slots_[operand]);
  }
}

int64_t Valuation::StepsFor(size_t terms) {
  return 1 + static_cast<int64_t>(terms) / kValuesPerStep;
}

bool Valuation::Run() {
  if (!order_[0].terms().Spend(StepsFor(order_.size()))) return false;
  for (size_t slot = 0; slot < order_.size(); ++slot) {
    if (!Step(slot)) return false;
  }
  return true;
}

bool Valuation::Step(size_t slot) {
  const Term x = order_[slot];
  Lane& value = values_[slot];
  if (is_given_[slot]) {
    value = world_.given[x];
    return true;
  }
  absl::InlinedVector<Lane, 4> operands;
  for (const size_t operand : operands_[slot])
    operands.push_back(values_[operand]);
  switch (x->kind) {
    case Kind::kConstant:
      value = x.lane();
      return true;
    case Kind::kInput:
      value = world_.read(x, operands[0].integer());
      return true;
    case Kind::kChoice:
      value = world_.chooses_otherwise && x->numbers[kIsAny] != 0 &&
                      operands[0].bits != 0
                  ? Otherwise(x.type(), operands[1])
                  : operands[1];
      return true;
    case Kind::kFold: {
      Accumulator accumulator{x->kernel};
      if (IsFloat(x.type()) && x->kernel->opcode == Opcode::kAdd)
        accumulator.sum.emplace();
      for (const Term member : x->operands) {
        if (!Accumulate(member, accumulator)) return false;
      }
      if (accumulator.sum) {
        value = Lane::Of(accumulator.sum->Round(FormatOf(x.type())));
      } else {
        value = accumulator.total.value_or(
            Identity(x.terms(), x->kernel->opcode, x.type()).lane());
      }
      return true;
    }
    case Kind::kOrder: {
      const std::optional<int64_t> position = SortedPosition(x);
      value = {static_cast<uint64_t>(position.value_or(0))};
      return position.has_value();
    }
    default:
      if (IsComputable(x->kind)) value = Compute(*x, operands);
      return !x.Is(Kind::kCall);
  }
}

Valuation& Valuation::Inside(Term series) {
  std::unique_ptr<Valuation>& inside = insides_[series];
  if (inside == nullptr)
    inside = std::make_unique<Valuation>(TermList{series[1]}, world_);
  return *inside;
}

bool Valuation::Accumulate(Term member, Accumulator& accumulator) {
  if (member.Is(Kind::kGuarded))
    return ValueOf(member[0]).bits == 0 || Accumulate(member[1], accumulator);
  if (member.Is(Kind::kSeries)) {
    Valuation& inside = Inside(member);
    const Lane outer = world_.given[member[0]];
    for (uint64_t i = 0; i <= member[0]->hi; ++i) {
      world_.given[member[0]] = {i};
      if (!inside.Run() || !inside.Accumulate(member[1], accumulator))
        return false;
    }
    world_.given[member[0]] = outer;
  } else if (member.Is(Kind::kProduct)) {
    accumulator.sum->AddProduct(ValueOf(member[0]).real(),
                                ValueOf(member[1]).real());
  } else if (Lane value = ValueOf(member); accumulator.sum) {
    accumulator.sum->Add(value.real());
  } else {
    if (accumulator.total) {
      accumulator.kernel->Run(
          std::array<const Lane*, 2>{&*accumulator.total, &value}.data(),
          &value, 1);
    }
    accumulator.total = value;
  }
  return true;
}

// As the reference has it if the comparator is an order.
std::optional<int64_t> Valuation::SortedPosition(Term order) {
  const Term outer = order[1];
  const Term inner = outer[1];
  Valuation& less = Inside(inner);
  std::vector<uint64_t> sorted;
  for (uint64_t next = 0; next <= outer[0]->hi; ++next) {
    bool has_values = true;
    const auto place =
        std::ranges::partition_point(sorted, [&](uint64_t other) {
          world_.given[outer[0]] = {next};
          world_.given[inner[0]] = {other};
          has_values = has_values && less.Run();
          return !has_values || less.ValueOf(inner[1]).bits == 0;
        });
    if (!has_values) return std::nullopt;
    sorted.insert(place, next);
  }
  return sorted[std::min(ValueOf(order[0]).bits, sorted.size() - 1)];
}

}  // namespace hlocheck::solver
