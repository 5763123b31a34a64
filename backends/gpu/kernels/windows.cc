// Kernels that visit windows: reduce-window, and the two ops that scatter.

#include "backends/gpu/kernels/grid.h"
#include "backends/llvm/accumulator.h"
#include "backends/llvm/conversions.h"
#include "backends/plan/kernel_form.h"

namespace hlocheck {
namespace {

// Visits the elements under the window, in order.
void ForEachTap(Emitter& e, const Window& window, const Index& position,
                const Dims& bounds,
                absl::FunctionRef<void(const Index& at)> visit) {
  if (Product(bounds) == 0) return;
  Dims sizes;
  for (const WindowDim& w : window) sizes.push_back(w.size);
  e.ForEach(sizes, [&](const Index& tap) {
    Index at;
    e.If(LocateTap(e, window, position, tap, bounds, at), [&] { visit(at); });
  });
}

// An atomic covers one word.
bool HasAtomics(const Instruction& root) {
  const std::vector<Shape> results = root.shape.Leaves();
  return results.size() == 1 && ByteSize(results[0].type()) <= 8;
}

GpuKernel ScatteringKernel(const KernelSpec& spec, GpuKernel::Body body) {
  if (!HasAtomics(spec.body->root())) return {1, 1, std::move(body)};
  return GpuKernel::Over(Product(DomainOf(*spec.body)), std::move(body));
}

// Folds `updates` into the results with the root's last computation.
void CombineInto(Grid& grid, const FusedBody& k, const Affine& target,
                 const std::vector<Element>& updates) {
  Emitter& e = k.e;
  const Computation& combiner = *k.root.called.back();
  auto combine = [&](std::vector<Element> arguments) {
    arguments.insert(arguments.end(), updates.begin(), updates.end());
    return EmitScalarCall(e, combiner, arguments);
  };
  const bool is_alone = !HasAtomics(k.root);
  if (is_alone) {
    std::vector<Element> old;
    for (const ArrayInMemory& result : k.results)
      old.push_back({e.Load(result, target), result.shape.type()});
    size_t result = 0;
    for (const Element& x : combine(old)) k.Write(result++, target, x);
    return;
  }
  const ArrayInMemory& result = k.results[0];
  const ElementType type = result.shape.type();
  const std::optional<Opcode> op = ReorderableOpOf(combiner);
  if (op && updates[0].type == type &&
      grid.CombineAtomically(*op, result, target, updates[0].value)) {
    return;
  }
  grid.UpdateAtomically(result, target, [&](Value* old) {
    const Element next = combine({{old, type}})[0];
    return EmitConvert(e, next.value, next.type, type);
  });
}

}  // namespace

GpuKernel ReduceWindowKernel(const KernelSpec& spec) {
  const Dims dims = DomainOf(*spec.body);
  return GpuKernel::Over(Product(dims), [=](Grid& grid) {
    const FusedBody k(grid, spec);
    const size_t count = k.results.size();
    grid.ForEachItem(Product(dims), [&](const Affine& item) {
      Accumulator total(k.e, *k.root.called[0], 1,
                        k.ElementsAt(k.root, count, count, {}));
      ForEachTap(k.e, k.root.Get(attr::kWindow), k.e.Delinearize(item, dims),
                 k.Operand(k.root, 0).shape.dims(), [&](const Index& at) {
                   total.Add(k.ElementsAt(k.root, 0, count, at));
                 });
      size_t result = 0;
      for (const Element& x : total.Total()) k.Write(result++, item, x);
    });
  });
}

GpuKernel ScatterKernel(const KernelSpec& spec) {
  return ScatteringKernel(spec, [=](Grid& grid) {
    const FusedBody k(grid, spec);
    const size_t count = k.results.size();
    const Dims& bounds = k.results[0].shape.dims();
    const Dims& updates = DomainOf(k.body);
    const IndexingDims dims = IndexingDims::Of(k.root);
    const Dims position_axes = DimsExcept(updates.size(), dims.window_dims);
    // Windows go one after another, which a thread that works alone keeps to.
    Dims order = position_axes;
    order.insert(order.end(), dims.window_dims.begin(), dims.window_dims.end());
    grid.ForEachItem(Product(updates), [&](const Affine& item) {
      Index from(updates.size());
      PlaceIndex(k.e.Delinearize(item, Pick(updates, order)), order, from);
      Value* fits = nullptr;
      const Index start = WindowStart(
          k.e, dims, bounds, dims.WindowSizes(bounds.size(), updates),
          k.Operand(k.root, count), PickIndex(from, position_axes), &fits);
      Index offset(bounds.size());
      PlaceIndex(PickIndex(from, dims.window_dims),
                 dims.OperandWindowDims(bounds.size()), offset);
      k.e.If(fits, [&] {
        CombineInto(grid, k,
                    Linearize(start, bounds) + Linearize(offset, bounds),
                    k.ElementsAt(k.root, count + 1, count, from));
      });
    });
  });
}

GpuKernel InitialValueKernel(const KernelSpec& spec) {
  const int64_t count = spec.body->root().shape.element_count();
  return GpuKernel::Over(count, [=](Grid& grid) {
    const FusedBody k(grid, spec);
    grid.ForEachItem(count, [&](const Affine& item) {
      k.Write(0, item, k.Operand(k.root, 2).ElementAt({}));
    });
  });
}

GpuKernel SelectAndScatterKernel(const KernelSpec& spec) {
  return ScatteringKernel(spec, [=](Grid& grid) {
    Emitter& e = grid.e;
    const FusedBody k(grid, spec);
    const Generator& operand = k.Operand(k.root, 0);
    const Generator& source = k.Operand(k.root, 1);
    const Dims& dims = operand.shape.dims();
    grid.ForEachItem(source.shape.element_count(), [&](const Affine& item) {
      const Index position = e.Delinearize(item, source.shape.dims());
      llvm::AllocaInst* best = e.Variable(e.Zero(operand.type()));
      llvm::AllocaInst* target = e.Variable(e.Size(-1));
      ForEachTap(
          e, k.root.Get(attr::kWindow), position, dims, [&](const Index& at) {
            const Element next = operand.ElementAt(at);
            const Element held{e.Read(best), operand.type()};
            Value* keeps =
                EmitScalarCall(e, *k.root.called[0], {held, next})[0].value;
            Value* is_first = e.CreateIsNeg(e.Read(target));
            e.If(e.CreateOr(is_first, e.CreateNot(keeps)), [&] {
              e.CreateStore(next.value, best);
              e.CreateStore(e.ValueOf(Linearize(at, dims)), target);
            });
          });
      Value* chosen = e.Read(target);
      e.If(e.CreateIsNotNeg(chosen), [&] {
        CombineInto(grid, k, e.Bounded(chosen, Product(dims) - 1),
                    {source.ElementAt(position)});
      });
    });
  });
}

}  // namespace hlocheck
