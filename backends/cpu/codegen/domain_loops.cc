// The kernel of a loop fusion, a reduction or both: the dimensions that are
// kept go outside, and those that are reduced inside.
//
// If the last dimension is kept, each lane has a result of its own, and any
// combiner sees its elements in order. If it is reduced, the lanes are partial
// results, which only some combiners allow. For the others each lane takes a
// row, from tiles that are transposed on the way.

#include <algorithm>
#include <bit>
#include <map>

#include "backends/cpu/codegen/kernel_body.h"
#include "backends/llvm/accumulator.h"
#include "backends/llvm/conversions.h"
#include "backends/plan/block_access.h"
#include "backends/plan/kernel_form.h"
#include "llvm/Analysis/VectorUtils.h"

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
    if (HasShortRows()) return EmitInterleaved();
    const Dims& sizes = domain_->sizes();
    const bool is_by_rows =
        !sizes.empty() && domain_->kinds().back() == kReduced;
    // The order of a row's sum must not depend on the blocks.
    const Width width =
        k_.WidthFor(is_by_rows ? sizes : BlockOf(sizes), Registers());
    const bool may_reorder =
        std::ranges::all_of(roots_.reduces, [&](const KernelRoot& r) {
          return ReorderableOpOf(*r.op->called[0]).has_value();
        });
    if (is_by_rows && may_reorder) row_width_ = width;
    if (is_by_rows && !may_reorder) tile_ = TileSize();
    auto emit_results = [&](const Share& share, const Affine& part) {
      ForEachVectorOfTask(Pick(sizes, kept_), is_by_rows ? tile_ : width, share,
                          [&](const Index& index, int lanes) {
                            EmitResult(index, lanes, part);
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

  // Several hide the latency of a chain of sums, or of a long formula, but the
  // code takes longer to compile.
  int Registers() const {
    constexpr InstructionId kShortReduction = 12;
    constexpr InstructionId kShortFormula = 60;
    constexpr double kMuchWork = 1 << 20;
    if (!roots_.reduces.empty())
      return k_.body.size() <= kShortReduction ? 4 : 2;
    // On AVX2, one would leave a loop's small arrays in memory.
    if (k_.spec.work < kMuchWork) return k_.vector_bytes == 32 ? 2 : 1;
    return k_.body.size() <= kShortFormula ? 4 : 2;
  }

  Dims BlockOf(const Dims& dims) const {
    return *BlockDims(dims, k_.spec.blocks);
  }

  void ForEachVectorOfTask(const Dims& dims, Width width, const Share& share,
                           absl::FunctionRef<void(const Index&, int)> body) {
    if (k_.spec.blocks == 1) return ForEachVector(e_, dims, width, share, body);
    const Dims block = BlockOf(dims);
    Dims grid = dims;
    for (size_t d = 0; d < dims.size(); ++d) grid[d] /= block[d];
    const Index place =
        e_.Delinearize(e_.Bounded(share.task, k_.spec.blocks - 1), grid);
    ForEachVector(e_, block, width, {}, [&](Index index, int lanes) {
      for (size_t d = 0; d < dims.size(); ++d)
        index[d] = index[d] + place[d] * block[d];
      body(index, lanes);
    });
  }

  bool HasShortRows() const {
    // The body is emitted once for each element of a row.
    constexpr InstructionId kLongestBody = 40;
    const Dims sizes = BlockOf(domain_->sizes());
    return roots_.reduces.empty() && sizes.size() >= 2 &&
           sizes.back() <= kMaxInterleaved && k_.body.size() <= kLongestBody &&
           k_.LanesFor(sizes.rbegin()[1]) > kMaxInterleaved &&
           std::ranges::none_of(k_.results, [](const ArrayInMemory& array) {
             return IsComplex(array.shape.type());
           });
  }

  void EmitInterleaved() {
    Dims rows = domain_->sizes();
    const int length = rows.back();
    rows.pop_back();
    auto emit = [&](Index index, int lanes) {
      index.emplace_back();
      std::vector<Values> columns;
      for (int64_t j = 0; j < length; ++j) {
        index.back() = j;
        columns.push_back(Evaluate(domain_->Expand(index)));
      }
      // The rows lie end to end, so one long vector has them all.
      index.rbegin()[1] = index.rbegin()[1] - e_.Lanes(lanes);
      index.back() = e_.Lanes(lanes * length);
      for (size_t s = 0; s < roots_.stores.size(); ++s) {
        std::vector<Value*> parts;
        for (const Values& column : columns) {
          Value* x = column.stored[s].value;
          parts.push_back(LanesOf(x) == 1 ? e_.CreateVectorSplat(lanes, x) : x);
        }
        k_.Write(
            roots_.stores[s].first_result, domain_->Expand(index),
            {e_.CreateShuffleVector(llvm::concatenateVectors(e_, parts),
                                    llvm::createInterleaveMask(lanes, length)),
             columns[0].stored[s].type});
      }
    };
    ForEachVectorOfTask(rows, k_.LanesFor(BlockOf(rows).back()), k_.share,
                        emit);
  }

  int TileSize() const {
    if (kept_.empty() || !roots_.stores.empty()) return 1;
    const Dims sizes = BlockOf(domain_->sizes());
    // Each step waits for the one before, so four rows leave the core idle.
    const int rows = k_.native_lanes == 4 ? 8 : k_.native_lanes;
    const int size = std::bit_floor<uint64_t>(
        std::min<int64_t>({rows, sizes[kept_.back()], sizes.back()}));
    return size < 4 ? 1 : size;
  }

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
      if (row_width_.lanes > 1)
        by_lane.emplace_back(e_, *op.called[0], row_width_.lanes);
    }

    Index merged(domain_->sizes().size());
    PlaceIndex(kept, kept_, merged);
    const Index first = domain_->Expand(merged);
    const Share share =
        is_in_parts ? Share{e_.ValueOf(part), e_.Size(k_.spec.parts)} : Share{};
    const bool is_tiled = tile_ > 1 && lanes > 1;
    ForEachVector(e_, Pick(domain_->sizes(), reduced_),
                  is_tiled ? tile_ : row_width_, share,
                  [&](const Index& along, int width) {
                    PlaceIndex(along, reduced_, merged);
                    if (width == 1) return Visit(merged, totals, nullptr);
                    if (is_tiled) return VisitTile(merged, totals);
                    Visit(merged, by_lane, e_.MaskOf(along.back()));
                  });

    for (size_t r = 0; r < roots_.reduces.size(); ++r) {
      if (row_width_.lanes > 1) totals[r].AddLanesOf(by_lane[r]);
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
  void Visit(const Index& merged, std::vector<Accumulator>& accumulators,
             Value* mask) const {
    const Index point = domain_->Expand(merged);
    const Values values = Evaluate(point);
    for (size_t s = 0; s < roots_.stores.size(); ++s)
      k_.Write(roots_.stores[s].first_result, point, values.stored[s]);
    for (size_t r = 0; r < roots_.reduces.size(); ++r)
      accumulators[r].Add(values.terms[r], mask);
  }

  // `merged` has lanes both along the rows and across them.
  void VisitTile(const Index& merged, std::vector<Accumulator>& totals) const {
    const Affine lanes = e_.Lanes(tile_);
    auto line = [&](int64_t across, const Affine& i) {
      Index index = merged;
      index[across] = index[across] - lanes + i;
      return domain_->Expand(index);
    };
    std::map<InstructionId, ArrayInMemory> tiles;
    for (const KernelRoot& root : roots_.reduces) {
      for (size_t a = 0; a < root.op->operands.size() / 2; ++a) {
        const InstructionId id = root.op->operands[a];
        if (k_.body.at(id).opcode == Opcode::kIota || tiles.contains(id))
          continue;
        const Generator& x = k_.values[id][0];
        llvm::AllocaInst* slot = e_.StackSlot(llvm::ArrayType::get(
            e_.getInt8Ty(), int64_t{tile_} * tile_ * ByteSize(x.type())));
        slot->setAlignment(llvm::Align(64));
        const ArrayInMemory tile = tiles[id] = {Shape(x.type()), slot};
        e_.ForEach({{tile_}}, [&](const Index& i) {
          e_.Store(tile, i[0] * tile_ + lanes, x.at(line(kept_.back(), i[0])));
        });
        std::vector<Value*> rows(tile_);
        for (int64_t i = 0; i < tile_; ++i)
          rows[i] = e_.Load(tile, lanes + i * tile_);
        rows = TransposeRegisters(e_, std::move(rows));
        for (int64_t i = 0; i < tile_; ++i)
          e_.Store(tile, lanes + i * tile_, rows[i]);
      }
    }
    e_.ForEach({{tile_}}, [&](const Index& j) {
      for (size_t r = 0; r < totals.size(); ++r) {
        const Instruction& op = *roots_.reduces[r].op;
        std::vector<Element> terms;
        for (size_t a = 0; a < op.operands.size() / 2; ++a) {
          const Generator& x = k_.Operand(op, a);
          const auto tile = tiles.find(op.operands[a]);
          terms.push_back({tile == tiles.end()
                               ? x.at(line(reduced_.back(), j[0]))
                               : e_.Load(tile->second, j[0] * tile_ + lanes),
                           x.type()});
        }
        totals[r].Add(terms);
      }
    });
  }

  const KernelBody& k_;
  Emitter& e_;
  KernelRoots roots_;
  Dims result_axes_;  // Of the original domain, those that a reduction keeps.
  std::optional<MergedDomain> domain_;
  Dims kept_;  // Dimensions of the merged domain.
  Dims reduced_;
  Width row_width_ = 1;
  int tile_ = 1;
};

}  // namespace

void EmitDomainLoops(const KernelBody& k) { DomainLoops(k).Emit(); }

}  // namespace hlocheck
