#include "backends/cpu/runtime/gemm_kernels.h"

#include "backends/cpu/runtime/vectors.h"

#pragma clang fp contract(fast)

namespace hlocheck {
namespace {

// A tile's sums take three quarters of the registers.
constexpr int kPanelVectors = kVectorBytes == 64 ? 4 : 2;
constexpr int kPanelBytes = kPanelVectors * kVectorBytes;
constexpr int MostRows(int vectors) { return vectors == kPanelVectors ? 6 : 8; }

// Each kind of word names its lane, the bits of one number, and how a vector of
// sums takes in words.
template <typename T, typename Bits>
struct Numbers {
  using Lane = T;
  using Number = Bits;
  static Vector<T> Add(Vector<T> sum, Vector<T> a, Vector<T> b) {
    return sum + a * b;
  }
};

struct TwoS16 {
  using Lane = uint32_t;
  using Number = uint16_t;
  static Vector<Lane> Add(Vector<Lane> sum, Vector<Lane> a, Vector<Lane> b) {
#if defined(__AVX2__)
    asm("vpmaddwd %2, %1, %0" : "=v"(a) : "v"(a), "v"(b));
#else
    asm("pmaddwd %1, %0" : "+x"(a) : "x"(b));
#endif
    return sum + a;
  }
};

#if defined(__AVX512F__)
// These two instructions are not in x86-64-v4, so the compiler has no name for
// them here.
struct TwoBf16 {
  using Lane = uint32_t;
  using Number = uint16_t;
  static Vector<Lane> Add(Vector<Lane> sum, Vector<Lane> a, Vector<Lane> b) {
    asm("vdpbf16ps %2, %1, %0" : "+v"(sum) : "v"(a), "v"(b));
    return sum;
  }
};

struct FourS8 {
  using Lane = uint32_t;
  using Number = uint8_t;
  static Vector<Lane> Add(Vector<Lane> sum, Vector<Lane> a, Vector<Lane> b) {
    asm("vpdpbusd %1, %2, %0" : "+v"(sum) : "v"(a), "v"(b ^ 0x80808080));
    return sum;
  }
};

void UndoOffset(const GemmBlock& block) {
  for (int64_t i = 0; i < block.rows; ++i) {
    const auto* row = reinterpret_cast<const int8_t*>(
        block.lhs + block.lhs_rows[i] + block.runs->lhs_offset);
    uint32_t sum = 0;
    for (int64_t k = 0; k < 4 * block.runs->words; ++k) sum += row[k];
    const Vector<uint32_t> start = Vector<uint32_t>{} - 128 * sum;
    std::byte* to = block.result + block.result_rows[i];
    for (int64_t at = 0; at < 4 * block.columns; at += kVectorBytes)
      StoreFirst(start, to + at, 4 * block.columns - at);
  }
}

// From 2^-55 on, each product is a multiple of 2^-124.
bool HasTinyBf16(const std::byte* numbers, int64_t bytes) {
  constexpr uint16_t kLeast = (127 - 55) << 7;
  // Less 1, so that a zero wraps to the top.
  Vector<uint16_t> least = Vector<uint16_t>{} + kLeast;
  for (int64_t at = 0; at < bytes; at += kVectorBytes) {
    const auto x = LoadFirst<Vector<uint16_t>>(numbers + at, bytes - at);
    least = __builtin_elementwise_min(least, (x & 0x7fff) - 1);
  }
  return __builtin_reduce_min(least) < kLeast - 1;
}
#endif

// Rows past the block's last repeat it, and are not stored.
template <typename Word, int kRows, int kVectors>
void MultiplyTile(const GemmBlock& block, int64_t first_row, int64_t panel) {
  using Lane = Word::Lane;
  using V = Vector<Lane>;
  const int64_t rows = Least(kRows, block.rows - first_row);
  const int64_t bytes = block.columns * sizeof(Lane) - panel * kPanelBytes;
  auto result_at = [&](int i) {
    return block.result + block.result_rows[first_row + Least(i, rows - 1)] +
           panel * kPanelBytes;
  };
  auto bytes_of = [&](int j) {
    return j + 1 < kVectors ? kVectorBytes : bytes - j * kVectorBytes;
  };
  const std::byte* lhs[kRows];
  V sums[kRows][kVectors] = {};
#pragma unroll
  for (int i = 0; i < kRows; ++i) {
    lhs[i] = block.lhs + block.lhs_rows[first_row + Least(i, rows - 1)];
    if (!block.adds) continue;
#pragma unroll
    for (int j = 0; j < kVectors; ++j)
      sums[i][j] = LoadFirst<V>(result_at(i) + j * kVectorBytes, bytes_of(j));
  }
  const int64_t lhs_stride = block.lhs_word_stride;
  const int64_t rhs_stride = block.rhs.word_stride;
  for (int64_t r = 0; r < block.run_count; ++r) {
    const DepthRun& run = block.runs[r];
    const std::byte* rhs = block.rhs.data + panel * block.rhs.panel_stride +
                           run.first_word * rhs_stride;
    int64_t at = run.lhs_offset;
#pragma nounroll
    for (int64_t k = run.words; k > 0; --k) {
      V b[kVectors];
#pragma unroll
      for (int j = 0; j < kVectors; ++j) b[j] = Load<V>(rhs + j * kVectorBytes);
#pragma unroll
      for (int i = 0; i < kRows; ++i) {
        const V a = Load<Lane>(lhs[i] + at) - V{};
#pragma unroll
        for (int j = 0; j < kVectors; ++j)
          sums[i][j] = Word::Add(sums[i][j], a, b[j]);
      }
      at += lhs_stride;
      rhs += rhs_stride;
    }
  }
#pragma unroll
  for (int i = 0; i < kRows; ++i) {
    if (i >= rows) break;
    std::byte* to = result_at(i);
#pragma unroll
    for (int j = 0; j < kVectors; ++j)
      StoreFirst(sums[i][j], to + j * kVectorBytes, bytes_of(j));
  }
}

// With the smallest tile that is large enough.
template <typename Word, int kRows = 2, int kVectors = 1>
void MultiplyAnyTile(const GemmBlock& block, int64_t first_row, int64_t rows,
                     int64_t panel, int64_t bytes) {
  if constexpr (kRows == 2 && kVectors < kPanelVectors) {
    if (bytes > kVectors * kVectorBytes) {
      return MultiplyAnyTile<Word, kRows, kVectors + 1>(block, first_row, rows,
                                                        panel, bytes);
    }
  }
  if constexpr (kRows < MostRows(kVectors)) {
    if (rows > kRows) {
      return MultiplyAnyTile<Word, kRows + 2, kVectors>(block, first_row, rows,
                                                        panel, bytes);
    }
  }
  MultiplyTile<Word, kRows, kVectors>(block, first_row, panel);
}

// A strip of the lhs stays in the first cache while the panels go by.
template <typename Word>
void Multiply(const GemmBlock& block) {
  const int64_t bytes = block.columns * sizeof(typename Word::Lane);
  const int64_t most =
      MostRows(Least((bytes + kVectorBytes - 1) / kVectorBytes, kPanelVectors));
  for (int64_t row = 0; row < block.rows;) {
    const int64_t left = block.rows - row;
    // Two rows alone have too few sums to hide the latency.
    const int64_t rows = left > most && left <= 8 ? 4 : Least(most, left);
    for (int64_t panel = 0; panel * kPanelBytes < bytes; ++panel) {
      MultiplyAnyTile<Word>(block, row, rows, panel,
                            bytes - panel * kPanelBytes);
    }
    row += rows;
  }
}

template <typename T>
using HalfVector [[gnu::vector_size(kVectorBytes / 2)]] = T;

Vector<uint32_t> Widen(HalfVector<uint16_t> bf16) {
  return __builtin_convertvector(bf16, Vector<uint32_t>) << 16;
}

Vector<int16_t> Widen(HalfVector<int8_t> s8) {
  return __builtin_convertvector(s8, Vector<int16_t>);
}

// The source's numbers are of the type `Stored`.
template <typename Word, typename Stored = Word::Number>
class Packer {
 public:
  static GemmPanels Pack(const GemmSource& source, std::byte* to) {
    const Packer packer(source, to);
    source.line_stride == sizeof(Stored) ? packer.FromRows()
                                         : packer.FromColumns();
    return packer.panels_;
  }

 private:
  using V = Vector<typename Word::Lane>;
  using Numbers = Vector<typename Word::Number>;
  static constexpr int64_t kWordBytes = sizeof(typename Word::Lane);
  static constexpr int64_t kNumberBytes = sizeof(typename Word::Number);
  static constexpr int kGroup = kWordBytes / kNumberBytes;
  static constexpr int kCount = kLanes<typename Word::Lane>;

  Packer(const GemmSource& source, std::byte* to)
      : source_(source),
        to_(to),
        vectors_((source.lines + kCount - 1) / kCount) {
    const int64_t stride = Least(vectors_, kPanelVectors) * kVectorBytes;
    panels_ = {to, source.words * stride, stride};
  }

  std::byte* At(uint64_t vector, int64_t word) const {
    return to_ + vector / kPanelVectors * panels_.panel_stride +
           word * panels_.word_stride + vector % kPanelVectors * kVectorBytes;
  }

  // From a dense line. `at` and `bytes` count the packed numbers.
  template <typename T>
  [[gnu::always_inline]] static T Read(const std::byte* line, int64_t at,
                                       int64_t bytes) {
    if constexpr (sizeof(Stored) == kNumberBytes) {
      return LoadFirst<T>(line + at, bytes);
    } else {
      using Half = HalfVector<Stored>;
      if (bytes >= kVectorBytes)
        return __builtin_bit_cast(T, Widen(Load<Half>(line + at / 2)));
      const T first = LoadFirst<T>(line + at / 2, bytes / 2);
      return __builtin_bit_cast(T, Widen(Load<Half>(&first)));
    }
  }

  // The numbers of a word lie in neighbouring rows.
  void FromRows() const {
    const int64_t bytes = source_.lines * kNumberBytes;
    for (int64_t word = 0; word < source_.words; ++word) {
      const std::byte* from =
          source_.data + word * kGroup * source_.depth_stride;
      for (int64_t vector = 0; vector < vectors_; vector += kGroup) {
        const int64_t at = vector / kGroup * kVectorBytes;
        Numbers x[kGroup];
#pragma unroll
        for (int i = 0; i < kGroup; ++i) {
          x[i] = Read<Numbers>(from + i * source_.depth_stride, at, bytes - at);
        }
#pragma unroll
        for (int round = 1; round < kGroup; round *= 2) {
          Numbers next[kGroup];
#pragma unroll
          for (int i = 0; i < kGroup / 2; ++i) {
            next[2 * i] = Interleave<0>(x[i], x[i + kGroup / 2]);
            next[2 * i + 1] = Interleave<1>(x[i], x[i + kGroup / 2]);
          }
          __builtin_memcpy(x, next, sizeof x);
        }
#pragma unroll
        for (int i = 0; i < kGroup; ++i) {
          if (vector + i < vectors_) Store(x[i], At(vector + i, word));
        }
      }
    }
  }

  void FromColumns() const {
    for (int64_t vector = 0; vector < vectors_; ++vector) {
      const int64_t lines = source_.lines - vector * kCount;
      const std::byte* from =
          source_.data + vector * kCount * source_.line_stride;
      for (int64_t word = 0; word < source_.words; word += kCount) {
        const int64_t words = source_.words - word;
        V x[kCount];
#pragma unroll
        for (int i = 0; i < kCount; ++i) {
          x[i] = Read<V>(from + Least(i, lines - 1) * source_.line_stride,
                         word * kWordBytes, words * kWordBytes);
        }
        TransposeSquare(x);
#pragma unroll
        for (int i = 0; i < kCount; ++i) {
          if (i < words) Store(x[i], At(vector, word + i));
        }
      }
    }
  }

  GemmSource source_;
  std::byte* to_;
  int64_t vectors_;
  GemmPanels panels_;
};

template <typename Word>
GemmKernels KernelsOf() {
  return {sizeof(typename Word::Lane),
          kPanelBytes,
          Packer<Word>::Pack,
          nullptr,
          Multiply<Word>,
          nullptr,
          nullptr};
}

}  // namespace

GemmKernels GemmKernels::ISA_LEVEL(GemmWord word) {
  GemmKernels kernels{};
  if (word == GemmWord::kF64) return KernelsOf<Numbers<double, uint64_t>>();
  if (word == GemmWord::kS32) return KernelsOf<Numbers<uint32_t, uint32_t>>();
  if (word == GemmWord::kF32) {
    kernels = KernelsOf<Numbers<float, uint32_t>>();
    kernels.widen_and_pack = Packer<Numbers<float, uint32_t>, uint16_t>::Pack;
  }
  if (word == GemmWord::kTwoS16) {
    kernels = KernelsOf<TwoS16>();
    kernels.widen_and_pack = Packer<TwoS16, int8_t>::Pack;
  }
#if defined(__AVX512F__)
  if (word == GemmWord::kTwoBf16 && __builtin_cpu_supports("avx512bf16")) {
    kernels = KernelsOf<TwoBf16>();
    kernels.has_tiny = HasTinyBf16;
  }
  if (word == GemmWord::kFourS8 && __builtin_cpu_supports("avx512vnni")) {
    kernels = KernelsOf<FourS8>();
    kernels.prepare = UndoOffset;
  }
#endif
  return kernels;
}

}  // namespace hlocheck
