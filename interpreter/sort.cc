#include "interpreter/sort.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "interpreter/elementwise.h"
#include "interpreter/index_space.h"
#include "interpreter/movement.h"
#include "interpreter/sort_keys.h"

namespace hlocheck {
namespace {

bool Reads(const ScalarFunction& function, int parameter) {
  if (!function.program()) return true;
  const ScalarProgram& program = *function.program();
  return program.results[0] == parameter ||
         std::ranges::any_of(program.steps, [&](const auto& step) {
           return std::ranges::count(
                      std::span(step.operands).first(step.kernel.arity),
                      parameter) > 0;
         });
}

// A comparator applied to the elements of one row at a time.
class RowComparator {
 public:
  RowComparator(ScalarFunction& less, std::span<const Literal> operands);

  // Rearranges the positions of a row's elements. It is a merge sort, which
  // stays in bounds even if the comparator is no order.
  void Sort(std::span<int64_t> positions);

 private:
  struct Argument {
    Literal values;
    Lane* target;
    int side;
    int width;
    std::vector<Lane> row{};
  };

  void LoadRow(std::span<const int64_t> positions);
  // By position in the row.
  bool Less(int64_t a, int64_t b);

  ScalarFunction& less_;
  std::vector<Argument> arguments_;  // Only those that the comparator reads.
  int64_t row_size_ = 0;
};

RowComparator::RowComparator(ScalarFunction& less,
                             std::span<const Literal> operands)
    : less_(less) {
  for (int i = 0; i < 2 * std::ssize(operands); ++i) {
    if (!Reads(less, i)) continue;
    const ElementType type = less.parameter_type(i);
    arguments_.push_back({ConvertTo(type, operands[i / 2]), less.argument(i),
                          i % 2, LanesPer(type)});
  }
}

void RowComparator::LoadRow(std::span<const int64_t> positions) {
  row_size_ = std::ssize(positions);
  for (Argument& argument : arguments_) {
    argument.row.resize(row_size_ * argument.width);
    GatherLanes(argument.values, 0, positions.data(), row_size_,
                argument.row.data());
  }
}

bool RowComparator::Less(int64_t a, int64_t b) {
  for (const Argument& argument : arguments_) {
    const Lane* lanes =
        &argument.row[(argument.side == 0 ? a : b) * argument.width];
    argument.target[0] = lanes[0];
    argument.target[1] = lanes[argument.width - 1];
  }
  less_.Run(1);
  return less_.result(0)->bits != 0;
}

void RowComparator::Sort(std::span<int64_t> positions) {
  LoadRow(positions);
  Dims order(row_size_);
  std::iota(order.begin(), order.end(), 0);
  Dims merged(row_size_);
  for (int64_t run = 1; run < row_size_; run *= 2) {
    for (int64_t first = 0; first < row_size_; first += 2 * run) {
      const int64_t middle = std::min(first + run, row_size_);
      const int64_t end = std::min(first + 2 * run, row_size_);
      int64_t left = first;
      int64_t right = middle;
      for (int64_t out = first; out < end; ++out) {
        const bool take_right =
            right < end && (left == middle || Less(order[right], order[left]));
        merged[out] = order[take_right ? right++ : left++];
      }
    }
    order.swap(merged);
  }
  for (int64_t& place : order) place = positions[place];
  std::ranges::copy(order, positions.begin());
}

}  // namespace

Rows::Rows(const Dims& dims, int64_t dimension) {
  if (Product(dims) == 0) return;
  starts = OffsetsAlong(dims, DimsExcept(dims.size(), {{dimension}}));
  offsets = OffsetsAlong(dims, {{dimension}});
}

Dims SortOrder(std::span<const Literal> operands, int64_t dimension,
               ScalarFunction& less) {
  const Dims& dims = operands[0].dims();
  Dims sources(Product(dims));
  if (sources.empty()) return sources;
  const std::optional<std::vector<uint64_t>> keys =
      FindSortKeys(operands, less);
  RowComparator comparator(less, operands);
  const int64_t size = dims[dimension];
  const int64_t stride = RowMajorStrides(dims)[dimension];
  Dims apart(stride == 1 ? 0 : size);
  for (const int64_t start :
       OffsetsAlong(dims, DimsExcept(dims.size(), {{dimension}}))) {
    const std::span<int64_t> row(stride == 1 ? &sources[start] : apart.data(),
                                 size);
    for (int64_t i = 0; i < size; ++i) row[i] = start + i * stride;
    keys ? SortByKeys(*keys, row) : comparator.Sort(row);
    for (size_t i = 0; i < apart.size(); ++i)
      sources[start + i * stride] = apart[i];
  }
  return sources;
}

std::vector<Literal> SortArrays(std::span<const Literal> operands,
                                int64_t dimension, ScalarFunction& less) {
  const Dims sources = SortOrder(operands, dimension, less);
  std::vector<Literal> results;
  for (const Literal& operand : operands) {
    results.push_back(TakeElements(operand, sources, operand.dims()));
  }
  return results;
}

std::vector<Literal> TakeTopK(const Literal& x, int64_t k, bool largest,
                              Order order) {
  const int64_t size = x.dims().back();
  Dims dims = x.dims();
  dims.back() = k;
  Dims sources(Product(dims));
  Literal positions(ElementType::kS32, dims);
  std::vector<Lane> row(size);
  std::vector<std::pair<int64_t, int64_t>> keyed(size);
  for (int64_t r = 0; r * k < std::ssize(sources); ++r) {
    LoadLanes(x, r * size, size, row.data());
    for (int64_t i = 0; i < size; ++i) {
      if (IsFloat(x.type()) && order != Order::kTotal)
        row[i] = Lane::Of(std::isnan(row[i].real()) ? std::nan("")
                                                    : row[i].real() + 0.0);
      const int64_t key = IsFloat(x.type())    ? TotalOrderKey(row[i])
                          : IsSigned(x.type()) ? row[i].integer()
                                               : row[i].integer() ^ INT64_MIN;
      keyed[i] = {largest ? ~key : key, i};
    }
    std::ranges::partial_sort(keyed, keyed.begin() + k);
    for (int64_t i = 0; i < k; ++i) {
      sources[r * k + i] = r * size + keyed[i].second;
      positions.SetBits(r * k + i, keyed[i].second);
    }
  }
  return {TakeElements(x, sources, dims), positions};
}

}  // namespace hlocheck
