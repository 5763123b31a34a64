// The kernel of a loop fusion, a reduction or both: the dimensions that are
// kept go outside, and those that are reduced inside.
//
// If the last dimension is kept, each lane has a result of its own, and any
// combiner sees its elements in order. If it is reduced, the lanes are partial
// results, which only some combiners allow.

#include <algorithm>

#include "backends/cpu/codegen/kernel_body.h"
#include "backends/llvm/accumulator.h"
#include "backends/llvm/conversions.h"
#include "backends/plan/kernel_form.h"

namespace hlocheck {
namespace {

constexpr int64_t kKept = 0;
constexpr int64_t kReduced = 1;

class DomainLoops {
 public:
  explicit DomainLoops(const KernelBody& k) : k_(k), e_(k.e), roots_(k.body) {
    const Dims& dims = DomainOf(k.body);
    Dims kinds(dims.size(), kKept);
    if (const Instruction* reduce = FirstReduce(k.body)) {
      for (int64_t d : reduce->Get(attr::kDimensions)) kinds[d] = kReduced;
      result_axes_ = DimsExcept(dims.size(), reduce->Get(attr::kDimensions));
    }
    domain_.emplace(e_, dims, kinds,
                    [&](const Index& point) { Evaluate(point); });
    for (size_t d = 0; d < domain_->sizes().size(); ++d)
      (domain_->kinds()[d] == kKept ? kept_ : reduced_).push_back(d);
  }

  void Emit() {
    // Several registers hide the latency of a short chain of sums.
    constexpr InstructionId kShortBody = 12;
    const Dims& sizes = domain_->sizes();
    const int registers = roots_.reduces.empty()         ? 1
                          : k_.body.size() <= kShortBody ? 4
                                                         : 2;
    const int lanes = sizes.empty() ? 1 : k_.LanesFor(sizes.back(), registers);
    const bool is_by_rows =
        !sizes.empty() && domain_->kinds().back() == kReduced;
    const bool may_reorder =
        std::ranges::all_of(roots_.reduces, [&](const KernelRoot& r) {
          return ReorderableOpOf(*r.op->called[0]).has_value();
        });
    row_lanes_ = is_by_rows && may_reorder ? lanes : 1;
    auto emit_results = [&](const Share& share, const Affine& part) {
      ForEachVector(e_, Pick(sizes, kept_), is_by_rows ? 1 : lanes, share,
                    [&](const Index& index, int width) {
                      EmitResult(index, width, part);
                    });
    };
    if (k_.spec.parts == 1) return emit_results(k_.share, 0);
    ForShare(e_, k_.share, k_.spec.parts,
             [&](const Affine& part) { emit_results({}, part); });
  }

 private:
  // At one point of the domain.
  struct Values {
    std::vector<Element> stored;
    std::vector<std::vector<Element>> terms;
  };

  Values Evaluate(const Index& point) const {
    Values values;
    for (const KernelRoot& root : roots_.stores)
      values.stored.push_back(k_.values[root.id][0].ElementAt(point));
    for (const KernelRoot& root : roots_.reduces) {
      const Instruction& op = *root.op;
      values.terms.push_back(
          k_.ElementsAt(op, 0, op.operands.size() / 2, point));
    }
    return values;
  }

  void EmitResult(const Index& kept, int lanes, const Affine& part) {
    const bool is_in_parts = k_.spec.parts > 1;
    std::vector<Accumulator> totals;
    std::vector<Accumulator> by_lane;
    for (const KernelRoot& root : roots_.reduces) {
      const Instruction& op = *root.op;
      const size_t count = op.operands.size() / 2;
      totals.emplace_back(e_, *op.called[0], lanes,
                          k_.ElementsAt(op, count, count, {}));
      // The initial value counts once.
      if (is_in_parts)
        totals.back().ClearIf(e_.CreateIsNotNull(e_.ValueOf(part)));
      if (row_lanes_ > 1) by_lane.emplace_back(e_, *op.called[0], row_lanes_);
    }

    Index merged(domain_->sizes().size());
    PlaceIndex(kept, kept_, merged);
    const Index first = domain_->Expand(merged);
    const Share share =
        is_in_parts ? Share{e_.ValueOf(part), e_.Size(k_.spec.parts)} : Share{};
    ForEachVector(e_, Pick(domain_->sizes(), reduced_), row_lanes_, share,
                  [&](const Index& along, int width) {
                    PlaceIndex(along, reduced_, merged);
                    Visit(domain_->Expand(merged),
                          width > 1 ? by_lane : totals);
                  });

    for (size_t r = 0; r < roots_.reduces.size(); ++r) {
      if (row_lanes_ > 1) totals[r].AddLanesOf(by_lane[r]);
      size_t result = roots_.reduces[r].first_result;
      for (const Element& total : totals[r].Total()) {
        const ArrayInMemory& array = k_.results[result++];
        const Shape& shape = array.shape;
        e_.Store(array,
                 part * shape.element_count() +
                     Linearize(PickIndex(first, result_axes_), shape.dims()),
                 EmitConvert(e_, total.value, total.type, shape.type()));
      }
    }
  }

  // All reads come first, as a result may lie over an operand.
  void Visit(const Index& point, std::vector<Accumulator>& accumulators) const {
    const Values values = Evaluate(point);
    for (size_t s = 0; s < roots_.stores.size(); ++s)
      k_.Write(roots_.stores[s].first_result, point, values.stored[s]);
    for (size_t r = 0; r < roots_.reduces.size(); ++r)
      accumulators[r].Add(values.terms[r]);
  }

  const KernelBody& k_;
  Emitter& e_;
  KernelRoots roots_;
  Dims result_axes_;  // Of the original domain, those that a reduction keeps.
  std::optional<MergedDomain> domain_;
  Dims kept_;  // Dimensions of the merged domain.
  Dims reduced_;
  int row_lanes_ = 1;
};

}  // namespace

void EmitDomainLoops(const KernelBody& k) { DomainLoops(k).Emit(); }

}  // namespace hlocheck
