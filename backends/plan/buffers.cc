#include "backends/plan/buffers.h"

#include <algorithm>
#include <map>
#include <optional>

namespace hlocheck {
namespace {

constexpr int64_t kAbsurdBytes = int64_t{1} << 56;
// Each buffer tries each of them.
constexpr size_t kMaxLendingResults = 64;

int64_t BytesOf(const Shape& shape) {
  return std::min(shape.element_count(), kAbsurdBytes / 16) *
         ByteSize(shape.type());
}

// The free stretches of a block of memory.
class Heap {
 public:
  explicit Heap(int64_t size) : size_(size) {
    if (size > 0) gaps_[0] = size;
  }

  int64_t size() const { return size_; }

  // From the smallest gap that fits.
  std::optional<int64_t> Take(int64_t bytes) {
    auto best = gaps_.end();
    for (auto gap = gaps_.begin(); gap != gaps_.end(); ++gap) {
      if (gap->second >= bytes &&
          (best == gaps_.end() || gap->second < best->second)) {
        best = gap;
      }
    }
    if (best == gaps_.end()) return std::nullopt;
    const auto [offset, length] = *best;
    gaps_.erase(best);
    if (length > bytes) gaps_[offset + bytes] = length - bytes;
    return offset;
  }

  int64_t TakeByGrowing(int64_t bytes) {
    int64_t offset = size_;
    if (!gaps_.empty() &&
        gaps_.rbegin()->first + gaps_.rbegin()->second == size_) {
      offset = gaps_.rbegin()->first;
      gaps_.erase(offset);
    }
    size_ = std::min(std::max(size_, offset + bytes), kAbsurdBytes);
    return offset;
  }

  void Release(int64_t offset, int64_t bytes) {
    if (const auto next = gaps_.find(offset + bytes); next != gaps_.end()) {
      bytes += next->second;
      gaps_.erase(next);
    }
    const auto gap = gaps_.emplace(offset, bytes).first;
    if (gap == gaps_.begin()) return;
    if (const auto before = std::prev(gap);
        before->first + before->second == offset) {
      before->second += bytes;
      gaps_.erase(gap);
    }
  }

 private:
  std::map<int64_t, int64_t> gaps_;  // From offset to length; never adjacent.
  int64_t size_;
};

}  // namespace

int64_t FootprintOf(int64_t bytes, int64_t guard_bytes) {
  constexpr int64_t kAlignment = 64;
  const int64_t lines =
      (std::max<int64_t>(bytes, 1) + kAlignment - 1) / kAlignment;
  return lines * kAlignment + 2 * guard_bytes;
}

BufferIds IdsOf(const PlannedArrays& arrays) {
  BufferIds ids;
  for (const PlannedArray& array : arrays) ids.push_back(array.id());
  return ids;
}

std::vector<Shape> ShapesOf(const PlannedArrays& arrays) {
  std::vector<Shape> shapes;
  for (const PlannedArray& array : arrays) shapes.push_back(array.shape);
  return shapes;
}

PlannedArray BufferAssigner::Allocate(const Shape& shape) {
  const BufferId id = plan_.buffers.size();
  plan_.buffers.push_back({.bytes = BytesOf(shape)});
  events_.push_back({id, /*is_birth=*/true});
  auto release = [this](const PlannedArray::Reference* reference) {
    events_.push_back({reference->id, /*is_birth=*/false});
    delete reference;
  };
  return {shape, {new PlannedArray::Reference{id, true}, release}};
}

PlannedArray BufferAssigner::Given(Buffer::Space space, int64_t index,
                                   const Shape& shape) {
  plan_.buffers.push_back({space, index, 0, BytesOf(shape)});
  return {shape, std::make_shared<PlannedArray::Reference>(
                     plan_.buffers.size() - 1, false)};
}

void BufferAssigner::DelayDeaths(const std::vector<BufferIds>& simultaneous) {
  std::vector<size_t> births(plan_.buffers.size());
  for (size_t time = 0; time < events_.size(); ++time) {
    if (events_[time].is_birth) births[events_[time].buffer] = time;
  }
  std::vector<size_t> earliest_deaths(plan_.buffers.size());
  for (const BufferIds& ids : simultaneous) {
    size_t last_birth = 0;
    for (BufferId id : ids) last_birth = std::max(last_birth, births[id]);
    for (BufferId id : ids)
      earliest_deaths[id] = std::max(earliest_deaths[id], last_birth);
  }
  std::multimap<size_t, Event> delayed;
  std::vector<Event> events;
  for (size_t time = 0; time < events_.size(); ++time) {
    const Event event = events_[time];
    if (!event.is_birth && time < earliest_deaths[event.buffer]) {
      delayed.emplace(earliest_deaths[event.buffer], event);
    } else {
      events.push_back(event);
    }
    while (const auto due = delayed.extract(time))
      events.push_back(due.mapped());
  }
  events_ = std::move(events);
}

void BufferAssigner::Finish(const std::vector<BufferIds>& simultaneous) {
  DelayDeaths(simultaneous);
  std::vector<Buffer>& buffers = plan_.buffers;
  const int64_t guard = plan_.guard_bytes;
  std::vector<size_t> births(buffers.size());
  std::vector<size_t> deaths(buffers.size(), events_.size());
  for (size_t time = 0; time < events_.size(); ++time)
    (events_[time].is_birth ? births : deaths)[events_[time].buffer] = time;

  std::vector<bool> is_result(buffers.size());
  std::vector<Heap> results;
  for (BufferId id : plan_.results) {
    is_result[id] = true;
    buffers[id] = {Buffer::Space::kResult, std::ssize(results), guard,
                   buffers[id].bytes};
    results.emplace_back(buffers[id].bytes + 2 * guard);
  }
  // The largest, in the order of their births: a short life goes where the
  // lease is shortest.
  Dims lenders = DimsExcept(results.size());
  std::ranges::stable_sort(lenders, std::greater(),
                           [&](int64_t k) { return results[k].size(); });
  lenders.resize(std::min(lenders.size(), kMaxLendingResults));
  std::ranges::sort(lenders, {},
                    [&](int64_t k) { return births[plan_.results[k]]; });

  Heap arena(0);
  for (const auto [id, is_birth] : events_) {
    Buffer& buffer = buffers[id];
    if (is_result[id] || buffer.space == Buffer::Space::kBlock) continue;
    const int64_t footprint = FootprintOf(buffer.bytes, guard);
    if (!is_birth) {
      (buffer.space == Buffer::Space::kArena ? arena : results[buffer.index])
          .Release(buffer.offset - guard, footprint);
      continue;
    }
    std::optional<int64_t> offset;
    for (int64_t k : lenders) {
      if (deaths[id] > births[plan_.results[k]]) continue;
      offset = results[k].Take(footprint);
      if (!offset) continue;
      buffer.space = Buffer::Space::kResult;
      buffer.index = k;
      break;
    }
    if (!offset) offset = arena.Take(footprint);
    buffer.offset = guard + (offset ? *offset : arena.TakeByGrowing(footprint));
  }
  plan_.arena_bytes = arena.size();
}

}  // namespace hlocheck
