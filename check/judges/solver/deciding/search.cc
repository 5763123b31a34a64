#include "check/judges/solver/deciding/search.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <random>

#include "check/judges/solver/terms/algebra.h"
#include "check/judges/solver/terms/valuation.h"

namespace hlocheck::solver {
namespace {

// The first of them have only ordinary values, which make the plainest reports.
constexpr int kSamples = 4096;
constexpr int kOrdinarySamples = 8;
// Once a slight difference is in hand, a glaring one is not sought for long.
constexpr int kSamplesAfterSlight = 128;
// Tens of milliseconds.
constexpr int64_t kMostSamplingSteps = 500'000;
// In roundings. More than any policy allows a function on a CPU or a GPU.
constexpr double kGlaringError = 64;

class Trial {
 public:
  Trial(const Claim& claim, const Policy& policy)
      : claim_(claim),
        policy_(policy),
        world_{.read = std::bind_front(&Trial::Read, this)},
        valuation_(TermList{claim.fails, claim.before, claim.after}, world_) {
    std::ranges::copy_if(
        Subterms(TermList{claim.fails, claim.before, claim.after},
                 [](Term x) { return x->has_variables; }),
        std::back_inserter(variables_),
        [](Term x) { return x.Is(Kind::kVariable); });
    has_choices_ = std::ranges::any_of(
        terms(), [](Term x) { return x.Is(Kind::kChoice); });
  }

  const std::vector<Term>& terms() const { return valuation_.terms(); }
  bool has_values() const { return has_values_; }

  // `draw` gives the variables, and each input that is read for the first time.
  std::optional<Witness> Run(absl::FunctionRef<Lane(Term)> draw,
                             std::span<const Term> read_first = {}) {
    draw_ = [&](Term x) { return draw(x); };
    cells_.clear();
    for (const Term x : variables_) world_.given[x] = draw(x);
    if (!read_first.empty()) Valuation(read_first, world_).Run();
    // The reference's own choices first, since it is sure to confirm those.
    if (!Fails(/*chooses_otherwise=*/false) &&
        !(has_choices_ && Fails(/*chooses_otherwise=*/true)))
      return std::nullopt;
    Witness witness{.clarity = HowClear(), .position = Position()};
    for (const auto& [place, bits] : cells_)
      witness.cells.push_back({place[0], place[1], place[2], bits});
    return witness;
  }

 private:
  bool Fails(bool chooses_otherwise) {
    world_.chooses_otherwise = chooses_otherwise;
    has_values_ = valuation_.Run();
    return has_values_ && valuation_.ValueOf(claim_.fails).bits != 0;
  }

  // An index that the claim does not depend on may be any.
  int64_t Position() {
    if (!claim_.position) return 0;
    for (const Term x : Subterms({&claim_.position, 1})) {
      if (x.Is(Kind::kVariable)) world_.given.try_emplace(x);
    }
    Valuation valuation({&claim_.position, 1}, world_);
    return valuation.Run() ? valuation.ValueOf(claim_.position).integer() : 0;
  }

  Lane Read(Term input, int64_t position) {
    input.terms().Spend(2);
    const auto [cell, is_new] =
        cells_.try_emplace({input->numbers[0], position, input->numbers[1]});
    if (is_new) cell->second = BitsOfLane(input.type(), draw_(input));
    return LaneOfBits(input.type(), cell->second);
  }

  Clarity HowClear() const {
    for (const Term x : terms()) {
      if (x.is_constant() || !MayFlush(x.type(), policy_)) continue;
      const double size = std::fabs(valuation_.ValueOf(x).real());
      if (size > 0 && size < FormatOf(x.type()).MinNormal())
        return Clarity::kDoubtful;
    }
    const ElementType type = claim_.before.type();
    if (!IsFloat(type) || policy_.exact) return Clarity::kGlaring;
    const double a = valuation_.ValueOf(claim_.before).real();
    const double b = valuation_.ValueOf(claim_.after).real();
    const double error =
        std::min(kGlaringError * FormatOf(type).UnitRoundoff(), 0.25);
    if (a == b) return Clarity::kDoubtful;
    return std::fabs(a - b) < error * std::fabs(a) ? Clarity::kSlight
                                                   : Clarity::kGlaring;
  }

  const Claim& claim_;
  const Policy& policy_;
  World world_;
  Valuation valuation_;
  std::vector<Term> variables_;
  std::function<Lane(Term)> draw_;
  absl::flat_hash_map<std::array<int64_t, 3>, uint64_t> cells_;
  bool has_choices_ = false;
  bool has_values_ = true;
};

Lane NearestTo(ElementType type, double x) {
  return IsFloat(type) ? Lane::Of(FormatOf(type).Round(x))
                       : LaneOfBits(type, static_cast<int64_t>(x));
}

class Sampler {
 public:
  explicit Sampler(std::span<const Term> terms) : engine_(terms.size()) {
    for (const Term x : terms) {
      if (x.is_constant()) constants_[x.type()].push_back(x);
    }
  }

  Lane Draw(Term x, int sample) {
    if (x.Is(Kind::kVariable)) {
      const auto last = static_cast<uint64_t>(x->hi);
      return {Below(4) == 0 ? Below(2) * last : Below(last + 1)};
    }
    const ElementType type = x.type();
    const std::vector<Term>& constants = constants_[type];
    // Logarithms and roots need a sample that is all between 0 and 1.
    if (sample % 4 == 1 && sample < 4 * kOrdinarySamples && IsFloat(type))
      return NearestTo(type, static_cast<double>(Below(15) + 1) / 16);
    auto near = [&](Lane lane) {
      return LaneOfBits(type, BitsOfLane(type, lane) + Below(3) - 1);
    };
    switch (sample < kOrdinarySamples ? 0 : Below(6)) {
      case 1:
        return Edge(type);
      case 2:
        return LaneOfBits(type, engine_());
      case 3:
        return near(PowerOfTwo(type));
      case 4:
        if (!constants.empty())
          return near(constants[Below(constants.size())].lane());
        [[fallthrough]];
      default:
        if (!IsFloat(type))
          return LaneOfBits(type, Below(12) - (IsSigned(type) ? 3 : 0));
        const double quarters = static_cast<double>(Below(15) + 1) / 4;
        return NearestTo(type, FormatOf(type).has_sign() && Below(3) == 0
                                   ? -quarters
                                   : quarters);
    }
  }

 private:
  uint64_t Below(uint64_t count) { return engine_() % count; }

  Lane PowerOfTwo(ElementType type) {
    const auto exponent = static_cast<int>(Below(BitWidth(type)));
    if (!IsFloat(type)) return {uint64_t{1} << exponent};
    return NearestTo(type, std::ldexp(Below(4) == 0 ? -1 : 1, exponent - 4));
  }

  Lane Edge(ElementType type) {
    if (!IsFloat(type)) {
      const uint64_t edges[] = {0, ~uint64_t{0}, MaxInteger(type),
                                MaxInteger(type) + 1};
      return LaneOfBits(type, edges[Below(std::size(edges))]);
    }
    const double edges[] = {0, INFINITY, NAN, FormatOf(type).MaxFinite()};
    return NearestTo(type,
                     edges[Below(std::size(edges))] * (Below(2) == 0 ? 1 : -1));
  }

  std::mt19937_64 engine_;
  std::map<ElementType, std::vector<Term>> constants_;
};

// Whether it has one legal value, which computing it gives.
bool IsSettled(Term x) {
  if (x.Is(Kind::kOp)) {
    return x->kernel->accuracy.mode == ResultAccuracy::Mode::kDefault &&
           !(x.Is(Opcode::kBitcastConvert) && IsFloat(x[0].type()) &&
             !x[0].Is(Kind::kInput));
  }
  return x->kind <= Kind::kSelect;
}

}  // namespace

bool KeepClearer(std::optional<Witness>& best, std::optional<Witness> other) {
  if (other && (!best || other->clarity > best->clarity))
    best = std::move(other);
  return best && best->clarity == Clarity::kGlaring;
}

bool MayFlush(ElementType type, const Policy& policy) {
  return policy.flushes_subnormals && IsFloat(type) && BitWidth(type) > 8 &&
         FormatOf(type).exponent_bits >= 8;
}

std::optional<Witness> Confirm(const Claim& claim, const Policy& policy,
                               const Model& model) {
  std::vector<Term> inputs;
  for (const auto& [x, value] : model) {
    if (x.Is(Kind::kInput)) inputs.push_back(x);
  }
  return Trial(claim, policy)
      .Run(
          [&](Term x) {
            const auto found = model.find(x);
            if (found != model.end()) return found->second;
            return NearestTo(x.type(), IsFloat(x.type()) ? 1 : 0);
          },
          inputs);
}

std::optional<Witness> Sample(const Claim& claim, const Policy& policy) {
  Terms& terms = claim.fails.terms();
  if (!terms.ok()) return std::nullopt;
  // One long sum must not use up the steps that a proof needs.
  const int64_t reserve =
      terms.steps_left() - std::min(terms.steps_left() / 8, kMostSamplingSteps);
  terms.Allow(terms.steps_left() - reserve);
  Trial trial(claim, policy);
  Sampler sampler(trial.terms());
  std::optional<Witness> best;
  for (int i = 0; i < kSamples && trial.has_values(); ++i) {
    if (KeepClearer(best,
                    trial.Run([&](Term x) { return sampler.Draw(x, i); })) ||
        (best && best->clarity == Clarity::kSlight && i >= kSamplesAfterSlight))
      break;
  }
  terms.Allow(reserve + terms.steps_left());
  return best;
}

Exhaustion Exhaust(const Claim& claim, const Policy& policy) {
  Terms& terms = claim.fails.terms();
  // Two reads are taken to be of two elements, which only adds cases.
  const std::vector<Term> all =
      Subterms({&claim.fails, 1}, [](Term x) { return !x.Is(Kind::kInput); });
  World world;
  std::vector<std::pair<Term, uint64_t>> digits;
  double cases = 1;
  for (const Term x : all) {
    if (!IsSettled(x)) return {};
    if (!x.Is(Kind::kInput) && !x.Is(Kind::kVariable)) continue;
    const double count = x.Is(Kind::kInput)
                             ? std::ldexp(1, BitWidth(x.type()))
                             : static_cast<double>(x->numbers[1]);
    cases *= count;
    if (cases * static_cast<double>(Valuation::StepsFor(all.size())) >
        static_cast<double>(terms.steps_left()) / 2)
      return {};
    digits.emplace_back(x, static_cast<uint64_t>(count));
    world.given[x] = {};
  }
  Valuation valuation({&claim.fails, 1}, world);
  // A failure that flushing may excuse is passed over, so many times.
  constexpr int kMostConfirmations = 512;
  int confirmations = 0;
  Exhaustion result{.holds = true};
  // From the top, where the subnormals are not.
  for (auto number = static_cast<uint64_t>(cases); number-- > 0;) {
    uint64_t rest = number;
    for (const auto& [x, count] : digits) {
      world.given[x] = LaneOfBits(x.type(), rest % count);
      rest /= count;
    }
    if (!valuation.Run()) return {.witness = result.witness};
    if (valuation.ValueOf(claim.fails).bits == 0) continue;
    result.holds = false;
    if (KeepClearer(result.witness, Confirm(claim, policy, world.given)) ||
        ++confirmations == kMostConfirmations)
      break;
  }
  return result;
}

}  // namespace hlocheck::solver
