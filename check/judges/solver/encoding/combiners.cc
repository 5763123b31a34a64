#include "check/judges/solver/encoding/combiners.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "check/judges/solver/terms/folds.h"

namespace hlocheck::solver {
namespace {

using Types = std::vector<ElementType>;

Types StateTypes(const ScalarProgram& combiner) {
  return {combiner.types.begin(),
          combiner.types.begin() + combiner.parameter_count / 2};
}

TermList Combine(const ScalarProgram& combiner, const Policy& policy,
                 TermList state, const TermList& member) {
  state.insert(state.end(), member.begin(), member.end());
  TermList next =
      RunProgram(combiner, policy, member[0].terms(), std::move(state));
  for (size_t k = 0; k < next.size(); ++k)
    next[k] = Convert(next[k], combiner.types[k]);
  return next;
}

// Names the function that the combiner is on values of these types, by its
// terms for inputs that are nothing else's. Nothing if its results leave the
// types.
std::optional<std::string> NameOn(const Types& types,
                                  const ScalarProgram& combiner,
                                  const Policy& policy, Terms& terms) {
  TermList sides[2];
  for (size_t i = 0; i < 2 * types.size(); ++i) {
    const Shape scalar(types[i % types.size()]);
    sides[i / types.size()].push_back(
        Array::Input(terms, scalar, -1 - static_cast<int64_t>(i)).At(Index()));
  }
  const TermList results = Combine(combiner, policy, sides[0], sides[1]);
  std::string name;
  for (size_t k = 0; k < types.size(); ++k) {
    const std::optional<Term> result = types[k] == combiner.types[k]
                                           ? results[k]
                                           : Exactly(results[k], types[k]);
    if (!result) return std::nullopt;
    absl::StrAppend(&name, " ", (*result)->id);
  }
  return name;
}

// For each input, the narrowest type that holds its initial value and members.
Types NarrowTypes(const ScalarProgram& combiner, const Sequence& sequence) {
  Types types = StateTypes(combiner);
  for (size_t k = 0; k < types.size(); ++k) {
    if (!IsFloat(types[k])) continue;
    TermList all = {sequence.initials[k]};
    for (const TermList& member : sequence.members) all.push_back(member[k]);
    if (NarrowTogether(absl::MakeSpan(all)) && Holds(types[k], all[0].type()))
      types[k] = all[0].type();
  }
  return types;
}

// With f32 for every narrow float, if that only adds precision.
std::optional<ScalarProgram> Widened(ScalarProgram program) {
  bool changed = false;
  auto widen = [&](ElementType& type) {
    if (!IsFloat(type) || BitWidth(type) >= 32) return;
    type = ElementType::kF32;
    changed = true;
  };
  std::ranges::for_each(program.types, widen);
  for (ScalarProgram::Step& step : program.steps) {
    Kernel& kernel = step.kernel;
    if (kernel.opcode == Opcode::kConvert ||
        HasTrait(kernel.opcode, trait::kSeesFormat) ||
        kernel.accuracy.is_tolerance())
      return std::nullopt;
    widen(kernel.type);
    widen(kernel.result_type);
  }
  return changed ? std::optional(std::move(program)) : std::nullopt;
}

}  // namespace

Term FoldInOrder(const ScalarProgram& combiner, const Policy& policy,
                 const Sequence& sequence, int k) {
  TermList state = sequence.initials;
  for (size_t i = 0; i < sequence.members.size() && state[0].terms().ok();
       ++i) {
    const TermList next = Combine(combiner, policy, state, sequence.members[i]);
    for (size_t j = 0; j < state.size(); ++j)
      state[j] = Select(sequence.exists[i], next[j], state[j]);
  }
  return state[k];
}

Term FoldInAnyOrder(const ScalarProgram& combiner, const Policy& policy,
                    const Sequence& sequence, int k) {
  const Term value = FoldInOrder(combiner, policy, sequence, k);
  Terms& terms = value.terms();
  auto tag_on = [&](const Types& types, const ScalarProgram& program) {
    const std::optional<std::string> name =
        NameOn(types, program, policy, terms);
    return name ? absl::StrCat("the order of a combiner\n", sequence.is_tree, k,
                               *name)
                : "";
  };
  Types types = NarrowTypes(combiner, sequence);
  std::string tag = tag_on(types, combiner);
  if (tag.empty() || (types[k] != value.type() && !Exactly(value, types[k]))) {
    types = StateTypes(combiner);
    tag = tag_on(types, combiner);
  }

  TermList keys;
  for (const Term x : sequence.initials) keys.push_back(AsAddend(x));
  for (size_t i = 0; i < sequence.members.size(); ++i) {
    keys.push_back(sequence.exists[i]);
    for (const Term x : sequence.members[i]) keys.push_back(AsAddend(x));
  }
  AlsoLegal also;
  if (const std::optional<ScalarProgram> wide = Widened(combiner);
      wide && policy.excess_precision)
    also.wider_tag = tag_on(StateTypes(*wide), *wide);
  // A lone member need not meet the initial value at all.
  also.last_key = sequence.is_tree && sequence.members.size() == 1 &&
                  IsTrue(sequence.exists[0]) && !IsComplex(value.type());
  if (also.last_key) keys.push_back(AsAddend(sequence.members[0][k]));
  return Convert(Choice(Legal::kSome, tag, terms.Bool(true),
                        Convert(value, types[k]), std::move(keys), also),
                 value.type());
}

}  // namespace hlocheck::solver
