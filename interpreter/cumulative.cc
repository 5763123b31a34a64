#include "interpreter/cumulative.h"

#include <algorithm>
#include <vector>

#include "interpreter/arithmetic/exact_sum.h"
#include "interpreter/indexing/groups.h"
#include "interpreter/sort.h"

namespace hlocheck {
namespace {

void RunningSums(const FloatFormat& format, double initial,
                 std::vector<Lane>& line) {
  const std::vector<Lane> terms = line;
  QuickSum quick(initial);
  // It catches up only when the quick sum is in doubt.
  ExactSum exact;
  exact.Add(initial);
  size_t added = 0;
  for (size_t i = 0; i < line.size(); ++i) {
    quick.Add(&terms[i], 1);
    const std::optional<double> rounded = quick.TryRound(format);
    while (!rounded && added <= i) exact.Add(terms[added++].real());
    line[i] = Lane::Of(rounded ? *rounded : exact.Round(format));
  }
}

}  // namespace

std::optional<Literal> FoldCumulative(const Window& window,
                                      const Kernel& kernel,
                                      const Literal& input,
                                      const Literal& initial) {
  const auto running = RunningWindow::Of(window, input.dims());
  if (IsComplex(input.type()) || !running) return std::nullopt;
  const int64_t size = input.dims()[running->axis];
  Rows rows(input.dims(), running->axis);
  if (!running->is_forward) std::ranges::reverse(rows.offsets);
  Lane first;
  LoadLanes(initial, 0, 1, &first);
  Literal result(input.type(), input.dims());
  std::vector<Lane> line(size);
  for (int64_t start : rows.starts) {
    GatherLanes(input, start, rows.offsets.data(), size, line.data());
    if (kernel.opcode == Opcode::kAdd && IsFloat(input.type())) {
      RunningSums(FormatOf(input.type()), first.real(), line);
    } else {
      for (int64_t i = 0; i < size; ++i) {
        const Lane* const operands[] = {i == 0 ? &first : &line[i - 1],
                                        &line[i]};
        kernel.Run(operands, &line[i], 1);
      }
    }
    for (int64_t i = 0; i < size; ++i)
      StoreLanes(&line[i], start + rows.offsets[i], 1, result);
  }
  return result;
}

}  // namespace hlocheck
