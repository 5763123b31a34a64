#include "interpreter/elementwise.h"

#include <algorithm>
#include <cstring>
#include <vector>

#include "interpreter/arithmetic/direct_kernels.h"
#include "interpreter/arithmetic/functions.h"
#include "interpreter/movement.h"
#include "interpreter/parallel.h"

namespace hlocheck {
namespace {

int BitsOfOperands(std::span<const Literal> operands) {
  int bits = 0;
  for (const Literal& x : operands) bits += 8 * ByteSize(x.type());
  return bits;
}

// With few bits in the operands, most of a long array repeats a few cases.
bool IsWorthATable(const Kernel& kernel, std::span<const Literal> operands,
                   int64_t count) {
  if (count < 1024 || !IsFloat(kernel.type)) return false;
  const int bits = BitsOfOperands(operands);
  return bits <= 16 && count >= int64_t{4} << bits &&
         (BitWidth(kernel.type) <= 8 || IsRealFunction(kernel.opcode)) &&
         std::ranges::all_of(operands, [&](const Literal& x) {
           return x.element_count() == count;
         });
}

Literal LookUp(const Kernel& kernel, std::span<const Literal> operands) {
  const int64_t size = int64_t{1} << BitsOfOperands(operands);
  std::vector<Literal> cases;
  for (const Literal& x : operands) {
    Literal& all = cases.emplace_back(x.type(), Dims{size});
    for (int64_t i = 0; i < size; ++i)
      all.SetBits(i, cases.size() == 1 ? i : i >> 8);
  }
  const Literal table = ApplyKernel(kernel, cases, {size});
  Literal result(table.type(), operands[0].dims());
  // The two bytes of a case, whether they are one operand or two.
  const int stride = ByteSize(operands[0].type());
  const std::byte* low = operands[0].data();
  const std::byte* high = operands.back().data() + stride - 1;
  for (int64_t first = 0; first < result.element_count(); first += kBlock) {
    const int64_t n = std::min(kBlock, result.element_count() - first);
    int64_t keys[kBlock];
    for (int64_t i = 0; i < n; ++i) {
      const int64_t at = (first + i) * stride;
      keys[i] = (std::to_integer<int>(high[at]) << 8 |
                 std::to_integer<int>(low[at])) &
                (size - 1);
    }
    CopyElements(table, {keys, keys + n}, result, first);
  }
  return result;
}

DirectLoop DirectLoopFor(const Kernel& kernel,
                         std::span<const Literal> operands, int64_t count) {
  const ElementType type = operands[0].type();
  const bool are_alike = std::ranges::all_of(operands, [&](const Literal& x) {
    return x.type() == type && x.element_count() == count;
  });
  return are_alike ? FindDirectLoop(kernel.opcode, type, kernel.result_type)
                   : nullptr;
}

bool TryDirectly(DirectLoop loop, std::span<const Literal> operands,
                 int64_t first, int64_t count, Literal& result) {
  alignas(64) std::byte block[kBlock * sizeof(double)];
  const int64_t offset = first * ByteSize(operands[0].type());
  const std::byte* a = operands.front().data() + offset;
  const std::byte* b = operands.back().data() + offset;
  const int64_t size = ByteSize(result.type());
  std::byte* out = result.mutable_data() + first * size;
  // Where the loop fails, the operands are needed again.
  if (out != a && out != b) return loop(a, b, out, count);
  if (!loop(a, b, block, count)) return false;
  std::memcpy(out, block, count * size);
  return true;
}

}  // namespace

std::optional<Kernel> KernelFor(const Computation& computation,
                                const Instruction& op) {
  std::vector<ElementType> types;
  types.reserve(op.operands.size());
  for (InstructionId id : op.operands) {
    types.push_back(computation.at(id).shape.type());
  }
  return Kernel::For(op, types);
}

Literal ApplyKernel(const Kernel& kernel, std::span<Literal> operands,
                    const Dims& dims, int threads) {
  constexpr int64_t kElementsPerThread = 256 * kBlock;
  const int64_t count = Product(dims);
  if (IsWorthATable(kernel, operands, count)) return LookUp(kernel, operands);
  // Each block is read before it is written, so an operand can hold the result.
  const auto spare = std::ranges::find_if(operands, [&](const Literal& x) {
    return x.type() == kernel.result_type && x.dims() == dims && !x.is_shared();
  });
  Literal fresh =
      spare == operands.end() ? Literal(kernel.result_type, dims) : Literal();
  Literal& result = spare == operands.end() ? fresh : *spare;
  const DirectLoop direct = DirectLoopFor(kernel, operands, count);
  ParallelFor(threads, count, kElementsPerThread,
              [&](int64_t begin, int64_t end) {
                Lane lanes[4][2 * kBlock];
                const Lane* const in[] = {lanes[0], lanes[1], lanes[2]};
                for (int64_t first = begin; first < end; first += kBlock) {
                  const int64_t n = std::min(kBlock, end - first);
                  if (direct != nullptr &&
                      TryDirectly(direct, operands, first, n, result))
                    continue;
                  for (size_t k = 0; k < operands.size(); ++k) {
                    if (operands[k].element_count() == count) {
                      LoadLanes(operands[k], first, n, lanes[k]);
                    } else if (first == begin) {
                      static constexpr int64_t kSameElement[kBlock] = {};
                      GatherLanes(operands[k], 0, kSameElement, n, lanes[k]);
                    }
                  }
                  kernel.Run(in, lanes[3], n);
                  StoreLanes(lanes[3], first, n, result);
                }
              });
  return std::move(result);
}

Literal WithTypesOf(const Shape& shape, Literal value) {
  if (shape.is_array()) return ConvertTo(shape.type(), std::move(value));
  for (size_t i = 0;
       i < std::min(shape.elements().size(), value.elements().size()); ++i) {
    Literal& element = value.mutable_elements()[i];
    element = WithTypesOf(shape.element(i), std::move(element));
  }
  return value;
}

Literal AsResultOf(const Instruction& op, std::vector<Literal> arrays) {
  return WithTypesOf(op.shape, op.shape.is_tuple()
                                   ? Literal::Tuple(std::move(arrays))
                                   : std::move(arrays[0]));
}

Literal ConvertTo(ElementType type, Literal x) {
  if (x.type() == type) return x;
  const Dims dims = x.dims();
  return ApplyKernel(Kernel::Convert(x.type(), type), {&x, 1}, dims);
}

Literal MakeIota(const Shape& shape, int64_t dimension) {
  if (shape.element_count() == 0) return Literal(shape);
  Literal line(shape.type(), {shape.dim(dimension)});
  const Kernel convert = Kernel::Convert(ElementType::kS64, shape.type());
  Lane positions[kBlock];
  Lane values[2 * kBlock];
  const Lane* in = positions;
  for (int64_t first = 0; first < line.element_count(); first += kBlock) {
    const int64_t n = std::min(kBlock, line.element_count() - first);
    for (int64_t i = 0; i < n; ++i) positions[i].bits = first + i;
    convert.Run(&in, values, n);
    StoreLanes(values, first, n, line);
  }
  return BroadcastTo(shape.dims(), line, {dimension});
}

}  // namespace hlocheck
