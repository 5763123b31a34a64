#include "interpreter/envelope/documented_accuracy.h"

#include <algorithm>
#include <array>

#include "interpreter/envelope/elements/function_error.h"

namespace hlocheck {
namespace {

using enum ElementType;

struct Row {
  const char* function;
  ElementType type;
  std::array<double, 6> ulps;  // By Platform; 0 where there is no figure.
};

// Where the page's revisions differ, the larger figure, since a user may have
// either release. Left out are
// - f16, which stays within what XLA's own tests allow (f16_function_error);
// - rows of bf16 that are correctly rounded, and of f64 below 8 ulps;
// - the first figures for asin, which only said that a tiny x gave 0;
// - those for exp2 but in f32 on TPUs: they are of exp(x * log(2)) as JAX once
//   emitted it, and JAX's tests hold the opcode to 2.5 ulps at most.
// The figures for divide are those of 1 / x.
// clang-format off
constexpr Row kRows[] = {
    //                               CPU   GPU  v2-v5e     v5p     v6e      7x
    {"acos",                  kF32, {1.5,  1.5,      5,      5,      4,      5}},
    {"acosh",                 kF32, {4.5,  2.5,   4031,   1003,    984,    984}},
    {"asin",                  kF32, {  2,  1.5,      5,      5,    4.5,    4.5}},
    {"asinh",                 kF32, {3.5,    2, 4034.5, 2082.5,   2049,   2049}},
    {"atan2",                 kF32, {5.5,    3,    3.5,    3.5,    3.5,    3.5}},
    {"atanh",                 kF32, {  3,  3.5, 2183.5, 1061.5, 1025.5, 1025.5}},
    {"cbrt",                  kF32, {0.5,  1.5,    4.5,    4.5,    1.5,    1.5}},
    {"cosh",                  kF32, { 25,  2.5,   93.5,     99,     59,   59.5}},
    {"cosine",                kF32, {0.5,    2,    3.5,    3.5,    3.5,      3}},
    {"divide",                kF32, {0.5,    1,    198,     40,    1.5,    1.5}},
    {"erf",                   kF32, {  7,  6.5,    7.5,    8.5,    1.5,    1.5}},
    {"exp2",                  kF32, {  0,    0,  141.5,    133,     90,     90}},
    {"exponential",           kF32, {1.5,    2,    116,  109.5,   64.5,     65}},
    {"exponential-minus-one", kF32, {6.5,  1.5,   1772, 1357.5,     64,   63.5}},
    {"log",                   kF32, {1.5,    1, 4030.5,     62,    2.5,    2.5}},
    {"log-plus-one",          kF32, {  3,    1,   4034, 2082.5,   2049,   2049}},
    {"log2",                  kF32, {2.5,    2,   5159,   57.5,    2.5,    2.5}},
    {"logistic",              kF32, {2.5,    4,    243,    124,   65.5,     64}},
    {"rsqrt",                 kF32, {  2,    2,    2.5,    2.5,    1.5,      1}},
    {"sine",                  kF32, {0.5,  1.5,    3.5,    3.5,    3.5,    3.5}},
    {"sinh",                  kF32, { 25,    3,   1794, 1332.5,     59,   59.5}},
    {"sqrt",                  kF32, {0.5,    1,      3,      3,      2,      2}},
    {"tan",                   kF32, {0.5,  3.5,    6.5,      7,    5.5,    5.5}},
    {"tanh",                  kF32, {  5,  5.5, 1365.5,     92,    1.5,    1.5}},

    {"acos",                 kBF16, {1.5,  0.5,    0.5,    0.5,    0.5,    0.5}},
    {"acosh",                kBF16, {  2,  0.5,      1,      1,      1,      1}},
    {"asin",                 kBF16, {1.5,  0.5,    0.5,    0.5,    0.5,    0.5}},
    {"asinh",                kBF16, {1.5,  0.5,      1,      1,      1,      1}},
    {"atan2",                kBF16, {  1,    1,      1,      1,      1,      1}},
    {"atanh",                kBF16, {1.5,  0.5,      1,    0.5,    0.5,    0.5}},
    {"cosh",                 kBF16, {0.5,  0.5,    0.5,      1,      1,      1}},
    {"divide",               kBF16, {0.5,  0.5,      1,      1,    0.5,    0.5}},
    {"exponential",          kBF16, {0.5,    1,      1,      1,      1,      1}},
    {"exponential-minus-one",kBF16, {0.5,  0.5,      1,      1,      1,      1}},
    {"log",                  kBF16, {0.5,  0.5,      1,    0.5,    0.5,    0.5}},
    {"log-plus-one",         kBF16, {0.5,  0.5,      1,    0.5,    0.5,    0.5}},
    {"log2",                 kBF16, {  2,    2,      1,      1,      1,      1}},
    {"logistic",             kBF16, {2.5,  2.5,      1,      1,    0.5,     63}},
    {"sine",                 kBF16, {0.5,  0.5,      1,      1,      1,      1}},
    {"sinh",                 kBF16, {0.5,  0.5,      1,      1,      1,      1}},

    {"cosh",                  kF64, {496,  2.5,      0,      0,      0,      0}},
    {"sinh",                  kF64, {496,  2.5,      0,      0,      0,      0}},
};

// With result_accuracy={mode=highest}.
constexpr Row kHighestRows[] = {
    {"exponential",           kF32, {1.5,    2,    1.5,    1.5,    1.5,    1.5}},
    {"exponential-minus-one", kF32, {6.5,  1.5,      2,      2,      2,      2}},
};
// clang-format on

}  // namespace

void AddDocumentedAccuracy(std::initializer_list<Platform> platforms,
                           Policy& policy) {
  auto worst = [&](const Row& row) {
    double ulps = 0;
    for (const Platform platform : platforms)
      ulps = std::max(ulps, row.ulps[static_cast<size_t>(platform)]);
    return ulps;
  };
  const Policy general = policy;
  for (const Row& row : kRows) {
    const double ulp = 2 * FormatOf(row.type).UnitRoundoff();
    const double allowed =
        FunctionError::Of(general, row.function, row.type).relative / ulp;
    if (worst(row) > std::max(allowed, 0.5))
      policy.function_ulps[row.function][row.type] = worst(row);
  }
  for (const Row& row : kHighestRows) {
    if (FindUlps(policy.function_ulps, row.function, row.type))
      policy.highest_function_ulps[row.function][row.type] = worst(row);
  }
}

}  // namespace hlocheck
