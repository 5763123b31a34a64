// reduce, reduce-window, scatter and select-and-scatter: how their members
// combine, and what the policy leaves open about that.

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "check/judges/solver/encoding/combiners.h"
#include "check/judges/solver/encoding/members.h"
#include "check/judges/solver/terms/folds.h"
#include "interpreter/reduction.h"

namespace hlocheck::solver {
namespace {

using enum Opcode;

// Past this, a combiner that needs its members one by one is not encoded.
constexpr int64_t kMostMembersInOrder = 4096;

constexpr char kNoIdentity[] = "an initial value that is no identity";

Term SeveralExist(Terms& terms, std::span<const Member> members) {
  Term one = terms.Bool(false);
  Term several = one;
  for (size_t i = 0; i < members.size() && terms.ok(); ++i) {
    several = Or(several, And(one, members[i].exists));
    one = Or(one, members[i].exists);
  }
  return several;
}

class Reduction {
 public:
  Reduction(const OpToEncode& in, ScalarProgram combiner,
            std::optional<ScalarProgram> select)
      : in_(in),
        terms_(in.terms),
        combiner_(std::move(combiner)),
        select_(std::move(select)),
        is_tree_(HasTrait(in.op.opcode, trait::kFoldsAsTree)),
        reorders_(!in.policy.exact && in.policy.reorders_combiners) {
    const auto [n, first_input, first_initial] = ReductionOperands(in.op);
    for (int k = 0; k < n; ++k) {
      initials_.push_back(in.operands[first_initial + k].As(type(k)));
      inputs_.push_back(in.operands[first_input + k].As(type(n + k)));
      std::optional<Opcode> op = combiner_.CombiningOp(k);
      if (IsComplex(type(k)) && op != kAdd) op.reset();
      ops_.push_back(op);
    }
  }

  bool NeedsOrder(int k) const {
    return !ops_[k] || (in_.policy.exact && IsFloatProduct(k));
  }

  Term At(int k, const Index& index) {
    const std::vector<Member> members =
        MembersAt(index, in_.members == Members::kAsSeries && !NeedsOrder(k));
    if (members.empty()) return Initial(k, index);
    if (!is_tree_) return WithPromises(k, index, members);
    const bool has_members =
        in_.op.opcode == kReduce ||
        EveryWindowMeets(in_.op.Get(attr::kWindow), inputs_[0].dims());
    const Term any =
        has_members ? terms_.Bool(true) : AnyExists(terms_, members);
    return Select(any, ops_[k] ? Tree(k, members) : InOrder(k, index, members),
                  Initial(k, index));
  }

 private:
  ElementType type(int k) const { return combiner_.types[k]; }
  bool IsFloatSum(int k) const {
    return ops_[k] == kAdd && IsFloat(ComponentType(type(k)));
  }
  bool IsFloatProduct(int k) const {
    return ops_[k] == kMultiply && IsFloat(type(k));
  }
  Term Initial(int k, const Index& index) const {
    return initials_[k].At(in_.op.opcode == kScatter ? index : Index());
  }

  std::vector<Member> MembersAt(const Index& index, bool as_series) {
    switch (in_.op.opcode) {
      case kReduce:
        return ReducedMembers(in_, index, as_series);
      case kReduceWindow:
        return WindowMembers(in_, index, as_series);
      case kScatter:
        return ScatteredMembers(in_, index);
      default:
        if (!selections_) selections_ = Selections(in_, *select_);
        return SelectedMembers(in_, *selections_, index);
    }
  }

  Term Plain(int k, Term initial, std::span<const Member> members) const {
    return FromParts(type(k), [&](int part) {
      TermList xs = {PartOf(initial, part)};
      for (const Member& member : members) {
        xs.push_back(
            AsMember(member, PartOf(inputs_[k].At(member.index), part)));
      }
      return Fold({*ops_[k], ComponentType(type(k))}, std::move(xs), terms_);
    });
  }

  // An initial value may count any number of times.
  Term Tree(int k, std::span<const Member> members) const {
    const Term initial = Initial(k, {});
    const Opcode op = *ops_[k];
    const bool is_pred = type(k) == ElementType::kPred;
    const bool is_sum = op == kAdd && !is_pred;
    const Term identity = is_sum ? Term() : Identity(terms_, op, type(k));
    const Term is_open =
        !reorders_ ? terms_.Bool(false)
        : is_sum
            ? Not(And(IsZero(PartOf(initial, 0)), IsZero(PartOf(initial, 1))))
            : Not(Same(initial, identity));
    if (is_sum || IsFloatProduct(k)) {
      const Term value = Plain(k, initial, members);
      return Choice(Legal::kSome, kNoIdentity, is_open, value,
                    {initial, value});
    }
    if (op == kXor || (op == kMultiply && !is_pred)) {
      return Choice(Legal::kSome, absl::StrCat(kNoIdentity, " of ", NameOf(op)),
                    is_open, Plain(k, initial, members),
                    {initial, Plain(k, identity, members)});
    }
    return Idempotent(k, initial, members);
  }

  // Floats meet in the narrowest type that holds them, whose identity may not
  // be that of the combiner's type.
  Term Idempotent(int k, Term initial, std::span<const Member> members) const {
    const Opcode op = *ops_[k];
    TermList xs = {initial};
    for (const Member& member : members)
      xs.push_back(inputs_[k].At(member.index));
    if (IsFloat(type(k))) NarrowTogether(absl::MakeSpan(xs));
    const ElementType narrow = xs[0].type();
    const Term identity = Identity(terms_, op, narrow);
    const Term is_open =
        And(terms_.Bool(reorders_), Not(Same(xs[0], identity)));
    xs[0] = Select(Choice(Legal::kSome, kNoIdentity, is_open, terms_.Bool(true),
                          {AsAddend(initial)}),
                   xs[0], identity);
    for (size_t i = 0; i < members.size(); ++i)
      xs[i + 1] = AsMember(members[i], xs[i + 1]);
    const Term value = Fold({op, narrow}, std::move(xs), terms_);
    return Convert(MayDropNan(op, in_.policy, value,
                              value.Is(op) ? value->operands : TermList{value}),
                   type(k));
  }

  Term InOrder(int k, const Index& index,
               std::span<const Member> members) const {
    Sequence sequence{.is_tree = is_tree_};
    for (const Member& member : members) {
      sequence.exists.push_back(member.exists);
      TermList& values = sequence.members.emplace_back();
      for (const Array& input : inputs_)
        values.push_back(input.At(member.index));
    }
    for (int j = 0; j < std::ssize(inputs_); ++j)
      sequence.initials.push_back(Initial(j, index));
    const bool is_open =
        ops_[k] ? IsFloatProduct(k) && !in_.policy.exact : reorders_;
    return (is_open && (is_tree_ || members.size() > 1)
                ? FoldInAnyOrder
                : FoldInOrder)(combiner_, in_.policy, sequence, k);
  }

  Term WithPromises(int k, const Index& index,
                    std::span<const Member> members) const {
    const Term initial = Initial(k, index);
    Term value =
        IsFloatSum(k) ? Plain(k, initial, members) : InOrder(k, index, members);
    // An element that nothing reaches keeps even the bits of a NaN.
    if (IsFloatSum(k) && terms_.reads_nan_bits())
      value = Select(AnyExists(terms_, members), value, initial);
    if (in_.policy.exact) return value;
    const Dims& updates = inputs_[0].dims();
    if (in_.op.Get(attr::kIndicesAreSorted) &&
        Product(Pick(updates,
                     DimsExcept(std::ssize(updates),
                                in_.op.Get(attr::kUpdateWindowDims)))) > 1) {
      value = Choice(Legal::kSome, "a scatter whose indices may not be sorted",
                     terms_.Bool(true), value, {value});
    }
    if (!in_.op.Get(attr::kUniqueIndices)) return value;
    return Choice(reorders_ ? Legal::kAny : Legal::kSome,
                  "a scatter whose indices are not unique",
                  SeveralExist(terms_, members), value, {value});
  }

  OpToEncode in_;
  Terms& terms_;
  ScalarProgram combiner_;
  std::optional<ScalarProgram> select_;
  bool is_tree_;
  bool reorders_;
  std::vector<Array> initials_;
  std::vector<Array> inputs_;
  std::vector<std::optional<Opcode>> ops_;
  std::optional<std::vector<Selection>> selections_;
};

// How many members one result may have to go through.
int64_t MostMembers(const OpToEncode& in) {
  const Array& input = in.operands[ReductionOperands(in.op).first_input];
  if (in.op.opcode == kReduce)
    return Product(Pick(input.dims(), in.op.Get(attr::kDimensions)));
  if (in.op.opcode != kReduceWindow) {
    return Product(Pick(
        input.dims(),
        DimsExcept(input.shape().rank(), in.op.Get(attr::kUpdateWindowDims))));
  }
  int64_t taps = 1;
  for (const WindowDim& w : in.op.Get(attr::kWindow)) taps *= w.size;
  return taps;
}

}  // namespace

std::optional<Value> EncodeReduction(const OpToEncode& in) {
  std::optional<ScalarProgram> combiner =
      ScalarProgram::From(*in.op.called.back());
  std::optional<ScalarProgram> select =
      ScalarProgram::From(*in.op.called.front());
  if (!combiner || !select) return std::nullopt;
  const auto reduction =
      std::make_shared<Reduction>(in, *std::move(combiner), std::move(select));
  const bool is_tree = HasTrait(in.op.opcode, trait::kFoldsAsTree);
  Value results;
  for (const Shape& shape : in.op.shape.Leaves()) {
    const int k = static_cast<int>(results.size());
    if ((!is_tree || reduction->NeedsOrder(k)) &&
        MostMembers(in) > kMostMembersInOrder)
      return std::nullopt;
    results.emplace_back(in.terms, shape, in.operands,
                         [=, type = shape.type()](const Index& index) {
                           return Convert(reduction->At(k, index), type);
                         });
  }
  return results;
}

}  // namespace hlocheck::solver
