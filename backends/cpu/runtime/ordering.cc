// Puts rows in the stable order of their keys. A row is sorted by one 32-bit
// word of the keys after another, from the least weighty.

#include <algorithm>
#include <bit>
#include <cstring>
#include <numeric>
#include <span>
#include <utility>
#include <vector>

#include "backends/cpu/runtime/library.h"

namespace hlocheck {
namespace {

// A word of the keys above a position, so that items order stably.
using Item = uint64_t;

Item MakeItem(uint32_t word, uint32_t position) {
  return Item{word} << 32 | position;
}
uint32_t WordOf(Item item) { return item >> 32; }
uint32_t PositionOf(Item item) { return static_cast<uint32_t>(item); }

constexpr double kWorkOfItem = 8;
constexpr int64_t kLongRow = 1 << 17;

// Quadratic, but in vectors and with no branch to guess.
constexpr int64_t kMaxCountedLength = 64;

void SortByCounting(std::span<const Item> from, Item* to) {
  int32_t words[kMaxCountedLength];
  int32_t places[kMaxCountedLength] = {};
  const int count = from.size();
  for (int i = 0; i < count; ++i) words[i] = WordOf(from[i]) ^ 0x80000000;
  for (int j = 0; j < count; ++j) {
    const int32_t word = words[j];
    for (int i = 0; i < count; ++i)
      places[i] += (word < words[i]) | ((word == words[i]) & (j < i));
  }
  for (int i = 0; i < count; ++i) to[places[i]] = from[i];
}

// Leaves the result in `items`, by swapping the two as needed.
template <int kBits, int kDigits>
void SortByDigits(Item*& items, Item*& spare, int64_t count) {
  auto digit = [](Item item, int d) {
    return item >> (32 + d * kBits) & ((1 << kBits) - 1);
  };
  uint32_t starts[kDigits][1 << kBits] = {};
  for (const Item item : std::span(items, count)) {
    for (int d = 0; d < kDigits; ++d) ++starts[d][digit(item, d)];
  }
  for (int d = 0; d < kDigits; ++d) {
    uint32_t* next = starts[d];
    if (next[digit(items[0], d)] == count) continue;
    std::exclusive_scan(next, next + (1 << kBits), next, 0U);
    Item* to = spare;
    for (const Item item : std::span(items, count))
      to[next[digit(item, d)]++] = item;
    std::swap(items, spare);
  }
}

// For words that differ only in their low `kBits`.
template <int kBits>
void SortItems(Item*& items, Item*& spare, int64_t count) {
  constexpr int64_t kManyItems = 4096;
  if (count <= kMaxCountedLength) {
    SortByCounting({items, items + count}, spare);
    std::swap(items, spare);
  } else if (count < kManyItems) {
    SortByDigits<8, (kBits + 7) / 8>(items, spare, count);
  } else {
    SortByDigits<11, (kBits + 10) / 11>(items, spare, count);
  }
}

// First splits the row by the highest bits that differ, into buckets that fit
// the cache, and that threads can share.
void SortLongRow(Item*& items, Item*& spare, int64_t count, Workers& workers) {
  constexpr int kBuckets = 1 << 10;
  constexpr int kLowBits = 22;
  Item differing = 0;
  for (int64_t i = 0; i < count; ++i) differing |= items[i] ^ items[0];
  const int shift =
      32 + std::max<int>(std::bit_width(WordOf(differing)) - 10, 0);
  auto bucket_of = [shift](Item item) { return (item >> shift) % kBuckets; };
  const double work = kWorkOfItem * static_cast<double>(count);
  const Blocks parts(count, workers.ThreadsFor(work), 1);
  auto part = [&](int64_t i) {
    return std::span(items + parts.start(i), parts.size(i));
  };
  std::vector<std::array<uint32_t, kBuckets>> next(parts.count());
  workers.Run(parts.count(), work, [&](int64_t i, Scratch&) {
    for (const Item item : part(i)) ++next[i][bucket_of(item)];
  });
  uint32_t starts[kBuckets + 1] = {};
  for (int b = 0; b < kBuckets; ++b) {
    starts[b + 1] = starts[b];
    for (auto& own : next)
      starts[b + 1] += std::exchange(own[b], starts[b + 1]);
  }
  workers.Run(parts.count(), work, [&, to = spare](int64_t i, Scratch&) {
    for (const Item item : part(i)) to[next[i][bucket_of(item)]++] = item;
  });
  std::swap(items, spare);
  if (shift == 32) return;
  workers.Run(kBuckets, work, [&](int64_t b, Scratch& own) {
    const int64_t size = starts[b + 1] - starts[b];
    if (size < 2) return;
    Item* sorted = items + starts[b];
    Item* other = own[2].Hold<Item>(size);
    SortItems<kLowBits>(sorted, other, size);
    if (sorted != items + starts[b]) std::copy_n(sorted, size, other);
  });
}

// The `kept` least, in order. Few keys get under the bar that the best so far
// have set, so most blocks are only looked at.
void SelectLeast(std::span<const uint32_t> keys, int64_t kept, Item* items) {
  constexpr int64_t kBlock = 32;
  const int64_t length = std::ssize(keys);
  int64_t held = 0;
  for (; held < kept; ++held) items[held] = MakeItem(keys[held], held);
  uint32_t bar = WordOf(*std::max_element(items, items + kept));
  for (int64_t first = kept; first < length; first += kBlock) {
    const int64_t end = std::min(first + kBlock, length);
    if (end - first == kBlock) {
      int32_t under = 0;
      for (int i = 0; i < kBlock; ++i) under |= keys[first + i] < bar ? -1 : 0;
      if (under == 0) continue;
    }
    for (int64_t i = first; i < end; ++i) {
      items[held] = MakeItem(keys[i], i);
      held += keys[i] < bar ? 1 : 0;
    }
    if (held < 2 * kept) continue;
    std::nth_element(items, items + kept - 1, items + held);
    held = kept;
    bar = WordOf(items[kept - 1]);
  }
  std::partial_sort(items, items + kept, items + held);
}

bool KeepsFew(const LibraryStep& step) {
  constexpr int64_t kFewKept = 16;
  const Shape& keys = step.shapes[0];
  // One array of keys among the operands, and the positions among the results.
  return step.operands.size() == step.results.size() &&
         keys.type() == ElementType::kU32 && !step.options.has_unordered_keys &&
         step.shapes.back().dims().back() * kFewKept <= keys.dims().back();
}

class RowOrder {
 public:
  // Only a long row uses `workers`.
  RowOrder(const LibraryStep& step, std::byte* const* buffers, Scratch& scratch,
           Workers& workers)
      : step_(step),
        buffers_(buffers),
        workers_(workers),
        arrays_(step.results.size() - 1),
        keys_(step.operands.size() - arrays_),
        length_(step.shapes[0].dims().back()),
        kept_(step.shapes.back().dims().back()),
        items_(scratch[0].Hold<Item>(length_)),
        spare_(scratch[1].Hold<Item>(length_)) {}

  void Run(int64_t row) {
    if (KeepsFew(step_)) {
      SelectLeast(RowOf<uint32_t>(0, row), kept_, items_);
    } else {
      for (size_t k = keys_; k-- > 0;) {
        step_.shapes[k].type() == ElementType::kU32
            ? SortBy(RowOf<uint32_t>(k, row), k + 1 == keys_)
            : SortBy(RowOf<uint64_t>(k, row), k + 1 == keys_);
      }
    }
    for (size_t a = 0; a < arrays_; ++a) Move<1>(a, row);
    std::transform(items_, items_ + kept_,
                   reinterpret_cast<uint32_t*>(buffers_[keys_ + 2 * arrays_]) +
                       row * kept_,
                   PositionOf);
  }

 private:
  template <typename Key>
  std::span<const Key> RowOf(size_t k, int64_t row) const {
    return {reinterpret_cast<const Key*>(buffers_[k]) + row * length_,
            static_cast<size_t>(length_)};
  }

  template <typename Key>
  void SortBy(std::span<const Key> keys, bool is_first) {
    // A row with NaN has an order only if its numbers are all equal, and then
    // nothing moves.
    Key unordered = 0;
    if (step_.options.has_unordered_keys && std::ranges::count(keys, 0) > 0)
      unordered = std::ranges::max(keys);
    for (size_t shift = 0; shift < 8 * sizeof(Key); shift += 32) {
      auto item_at = [=](uint32_t position) {
        const Key key = keys[position];
        return MakeItem((key == 0 ? unordered : key) >> shift, position);
      };
      if (is_first && shift == 0) {
        Item* items = items_;
        for (size_t i = 0; i < keys.size(); ++i) items[i] = item_at(i);
      } else {
        for (Item& item : std::span(items_, length_))
          item = item_at(PositionOf(item));
      }
      length_ >= kLongRow ? SortLongRow(items_, spare_, length_, workers_)
                          : SortItems<32>(items_, spare_, length_);
    }
  }

  template <int kBytes>
  void Move(size_t array, int64_t row) const {
    if constexpr (kBytes < 16) {
      if (ByteSize(step_.shapes[keys_ + array].type()) > kBytes)
        return Move<2 * kBytes>(array, row);
    }
    const std::byte* from = buffers_[keys_ + array] + row * length_ * kBytes;
    std::byte* to = buffers_[keys_ + arrays_ + array] + row * kept_ * kBytes;
    auto move = [&](int64_t first, int64_t count) {
      std::byte* next = to + first * kBytes;
      for (const Item item : std::span(items_ + first, count)) {
        std::memcpy(next, from + int64_t{PositionOf(item)} * kBytes, kBytes);
        next += kBytes;
      }
    };
    if (kept_ < kLongRow || KeepsFew(step_)) return move(0, kept_);
    const Blocks parts = Blocks::OfAtMost(kept_, kLongRow / 2, 64);
    workers_.Run(
        parts.count(), kWorkOfItem * static_cast<double>(kept_),
        [&](int64_t i, Scratch&) { move(parts.start(i), parts.size(i)); });
  }

  const LibraryStep& step_;
  std::byte* const* buffers_;
  Workers& workers_;
  size_t arrays_;
  size_t keys_;
  int64_t length_;
  int64_t kept_;
  Item* items_;
  Item* spare_;
};

}  // namespace

void RunOrder(const LibraryStep& step, std::byte* const* buffers,
              Workers& workers) {
  if (step.shapes.back().element_count() == 0) return;
  const Shape& keys = step.shapes[0];
  const int64_t count = keys.element_count() / keys.dims().back();
  if (keys.dims().back() >= kLongRow && !KeepsFew(step)) {
    RowOrder order(step, buffers, workers.shared(), workers);
    for (int64_t row = 0; row < count; ++row) order.Run(row);
    return;
  }
  const double work = kWorkOfItem * static_cast<double>(keys.element_count());
  const Blocks rows(count, 4 * workers.ThreadsFor(work), 1);
  workers.Run(rows.count(), work, [&](int64_t task, Scratch& own) {
    RowOrder order(step, buffers, own, workers);
    for (int64_t i = 0; i < rows.size(task); ++i)
      order.Run(rows.start(task) + i);
  });
}

}  // namespace hlocheck
