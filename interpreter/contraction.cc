#include "interpreter/contraction.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <optional>
#include <vector>

#include "interpreter/arithmetic/lanes.h"
#include "interpreter/arithmetic/machine_floats.h"
#include "interpreter/arithmetic/matrix.h"
#include "interpreter/arithmetic/streamed_product.h"
#include "interpreter/arithmetic/vectorized.h"
#include "interpreter/dot_algorithm.h"
#include "interpreter/elementwise.h"
#include "interpreter/index_space.h"
#include "interpreter/movement.h"
#include "interpreter/packed_factors.h"
#include "interpreter/parallel.h"
#include "interpreter/products.h"

namespace hlocheck {
namespace {

using enum ElementType;

std::vector<Lane> LoadFactor(const Literal& x, const Factor& factor) {
  const size_t width = factor.terms.size() * LanesPer(x.type());
  std::vector<Lane> lanes(factor.lines.size() * width);
  for (size_t i = 0; i < factor.lines.size(); ++i) {
    GatherLanes(x, factor.base + factor.lines[i], factor.terms.data(),
                factor.terms.size(), &lanes[i * width]);
  }
  return lanes;
}

bool AreConsecutive(std::span<const int64_t> offsets) {
  return std::ranges::adjacent_find(offsets, [](int64_t a, int64_t b) {
           return b != a + 1;
         }) == offsets.end();
}

// Two rows for each, whose real products give the two parts of the result.
Matrix ExpandComplexRows(const Matrix& m) {
  Matrix expanded(2 * m.rows, m.columns);
  for (int64_t i = 0; i < m.rows; ++i) {
    for (int64_t k = 0; k < m.columns; k += 2) {
      expanded.at(2 * i, k) = expanded.at(2 * i + 1, k + 1) = m.at(i, k);
      expanded.at(2 * i, k + 1) = -m.at(i, k + 1);
      expanded.at(2 * i + 1, k) = m.at(i, k + 1);
    }
  }
  return expanded;
}

// Rows that follow each other in the result are stored at once.
void StoreRows(const Lane* rows, const Factor& where, int64_t first,
               int64_t count, Literal& result) {
  const int64_t width = std::ssize(where.terms);
  const bool are_whole = where.terms.back() - where.terms.front() == width - 1;
  const int lanes = LanesPer(result.type());
  for (int64_t i = 0, n = 0; i < count; i += n) {
    const int64_t line = where.lines[first + i];
    const Lane* row = rows + i * width * lanes;
    n = 1;
    if (are_whole) {
      while (i + n < count && where.lines[first + i + n] == line + n * width)
        ++n;
      StoreLanes(row, where.base + line + where.terms[0], n * width, result);
      continue;
    }
    for (int64_t j = 0; j < width; ++j)
      StoreLanes(row + j * lanes, where.base + line + where.terms[j], 1,
                 result);
  }
}

void MultiplyFloats(const MatrixProduct& product, const Literal& lhs,
                    const Literal& rhs, const DotAlgorithm& algorithm,
                    Literal& result) {
  auto multiply = [&](const StoredFactor& a, const StoredFactor& b) {
    StreamProduct(
        a, b,
        ComponentType(lhs.type()) != kF64 && ComponentType(rhs.type()) != kF64,
        FormatOf(ComponentType(result.type())),
        [&](int64_t first, int64_t count, const Lane* rows) {
          StoreRows(rows, product.result, first, count, result);
        });
  };
  if (!IsComplex(result.type()) && !algorithm.operand_format) {
    auto in_place = [](const Literal& x, const Factor& where) -> StoredFactor {
      return {x.type(), x.data() + where.base * ByteSize(x.type()), where.lines,
              where.terms};
    };
    return multiply(in_place(lhs, product.lhs), in_place(rhs, product.rhs));
  }
  const Matrix a = LoadMatrix(lhs, product.lhs, algorithm.operand_format);
  Matrix b = LoadMatrix(rhs, product.rhs, algorithm.operand_format);
  if (IsComplex(result.type())) b = ExpandComplexRows(b);
  const Dims lines = Offsets({{std::max(a.rows, b.rows)}}, {{a.columns}});
  const Dims terms = Offsets({{a.columns}}, {{1}});
  auto copied = [&](const Matrix& m) -> StoredFactor {
    return {kF64, std::as_bytes(std::span(m.values)).data(),
            std::span(lines).first(m.rows), terms};
  };
  multiply(copied(a), copied(b));
}

uint64_t WrappingDot(const Lane* a, const Lane* b, size_t count) {
  return Vectorized([=] {
    uint64_t sum = 0;
    for (size_t k = 0; k < count; ++k) sum += a[k].bits * b[k].bits;
    return sum;
  });
}

void MultiplyIntegers(const MatrixProduct& product, const Literal& lhs,
                      const Literal& rhs, Literal& result) {
  const std::vector<Lane> a = LoadFactor(lhs, product.lhs);
  const std::vector<Lane> b = LoadFactor(rhs, product.rhs);
  const size_t depth = product.lhs.terms.size();
  std::vector<Lane> row(product.rhs.lines.size());
  for (size_t i = 0; i < product.lhs.lines.size(); ++i) {
    for (size_t j = 0; j < row.size(); ++j) {
      const uint64_t sum = WrappingDot(&a[i * depth], &b[j * depth], depth);
      row[j].bits = result.type() == kPred ? std::min<uint64_t>(sum, 1) : sum;
    }
    StoreRows(row.data(), product.result, i, 1, result);
  }
}

}  // namespace

Matrix LoadMatrix(const Literal& x, const Factor& factor,
                  const std::optional<FloatFormat>& rounding) {
  Matrix m(factor.lines.size(), factor.terms.size() * LanesPer(x.type()));
  // Reading runs of neighbours beats gathering, even if it then transposes.
  const bool by_rows = AreConsecutive(factor.terms);
  const bool by_columns =
      !by_rows && !IsComplex(x.type()) && AreConsecutive(factor.lines);
  constexpr int64_t kColumnsAtOnce = 8;
  std::vector<Lane> lanes(by_columns ? kColumnsAtOnce * m.rows : m.columns);
  for (int64_t k = 0; by_columns && k < m.columns; k += kColumnsAtOnce) {
    const int64_t width = std::min(kColumnsAtOnce, m.columns - k);
    for (int64_t j = 0; j < width; ++j) {
      LoadLanes(x, factor.base + factor.lines[0] + factor.terms[k + j], m.rows,
                &lanes[j * m.rows]);
    }
    for (int64_t i = 0; i < m.rows; ++i) {
      for (int64_t j = 0; j < width; ++j)
        m.at(i, k + j) = lanes[j * m.rows + i].real();
    }
  }
  for (int64_t i = 0; !by_columns && i < m.rows; ++i) {
    const int64_t start = factor.base + factor.lines[i];
    by_rows ? LoadLanes(x, start + factor.terms[0], factor.terms.size(),
                        lanes.data())
            : GatherLanes(x, start, factor.terms.data(), factor.terms.size(),
                          lanes.data());
    std::memcpy(&m.at(i, 0), lanes.data(), m.columns * sizeof(double));
  }
  if (rounding) {
    for (double& value : m.values) value = rounding->Round(value);
  }
  return m;
}

ElementType FactorType(ElementType operand, ElementType result) {
  const bool same_kind = IsFloat(result) || IsComplex(result)
                             ? KindOf(operand) == KindOf(result)
                             : IsInteger(operand) && IsInteger(result);
  return same_kind ? operand : result;
}

void ShareProducts(const Instruction& op, const Literal& a, const Literal& b,
                   std::span<const Literal> operands, int threads,
                   absl::FunctionRef<void(const MatrixProduct&)> visit) {
  // Every thread walks all the products, and takes its share of them.
  const double work = static_cast<double>(op.shape.element_count()) *
                      std::sqrt(a.element_count());
  const int sharers = work > 0x1p25 ? threads : 1;
  ParallelFor(sharers, sharers, 1, [&](int64_t own, int64_t /*end*/) {
    int64_t turn = 0;
    auto take = [&](const MatrixProduct& product) {
      if (turn++ % sharers == own) visit(product);
    };
    op.opcode == Opcode::kRaggedDot
        ? ForEachRaggedProduct(op, a.dims(), b.dims(), operands[2], take)
        : ForEachProduct(op, a.dims(), b.dims(), take);
  });
}

Literal Contract(const Instruction& op, std::span<const Literal> operands,
                 int threads) {
  const ElementType type = op.shape.type();
  // In f8e8m0fnu a sum of nothing is not all zero bits.
  Literal result =
      BroadcastTo(op.shape.dims(), Literal::FromDoubles(type, {}, {0}));
  auto factor = [&](int i) {
    const Literal x = PlainFactor(op, operands, i);
    const Literal converted = ConvertTo(FactorType(x.type(), type), x);
    return IsFloat(type) && !IsMachineFloat(converted.type())
               ? ConvertTo(kF32, converted)
               : converted;
  };
  const Literal a = factor(0);
  const Literal b = factor(1);
  const DotAlgorithm algorithm = *DotAlgorithm::Of(op);
  ShareProducts(op, a, b, operands, threads, [&](const MatrixProduct& product) {
    if (IsFloat(ComponentType(type)))
      return MultiplyFloats(product, a, b, algorithm, result);
    MultiplyIntegers(product, a, b, result);
  });
  return result;
}

}  // namespace hlocheck
