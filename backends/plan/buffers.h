// Buffer assignment. While a plan is made, a buffer lives as long as the
// planner holds a reference to it. Afterwards each is given its place.

#ifndef BACKENDS_PLAN_BUFFERS_H_
#define BACKENDS_PLAN_BUFFERS_H_

#include <cstdint>
#include <memory>
#include <vector>

#include "backends/plan/plan.h"

namespace hlocheck {

struct PlannedArray {
  struct Reference {
    BufferId id;
    bool is_writable;
  };

  BufferId id() const { return reference->id; }
  ElementType type() const { return shape.type(); }
  const Dims& dims() const { return shape.dims(); }
  int64_t bytes() const { return shape.element_count() * ByteSize(type()); }
  // Whether an op may overwrite it: nothing else refers to it.
  bool is_expendable() const {
    return reference->is_writable && reference.use_count() == 1;
  }
  // The same memory, which this reference does not keep alive.
  PlannedArray Borrow(bool is_writable) const {
    return {shape, std::make_shared<Reference>(id(), is_writable)};
  }

  Shape shape;
  std::shared_ptr<const Reference> reference;
};

// The arrays of a value, depth-first.
using PlannedArrays = std::vector<PlannedArray>;

inline PlannedArray Viewed(PlannedArray x, Shape shape) {
  x.shape = std::move(shape);
  return x;
}
BufferIds IdsOf(const PlannedArrays& arrays);
std::vector<Shape> ShapesOf(const PlannedArrays& arrays);

// The room that so many bytes take with their guards, in whole cache lines.
int64_t FootprintOf(int64_t bytes, int64_t guard_bytes);

// Must outlive its arrays.
class BufferAssigner {
 public:
  explicit BufferAssigner(Plan& plan) : plan_(plan) {}

  PlannedArray Allocate(const Shape& shape);
  // Memory that the plan finds filled, and only reads.
  PlannedArray Given(Buffer::Space space, int64_t index, const Shape& shape);

  // Places all buffers, and sizes the arena. The plan's results must be
  // distinct buffers from Allocate. Sizes saturate, so that an absurd module
  // can be refused by them. The buffers of each list of `simultaneous` share no
  // memory, even if one died before another was born.
  void Finish(const std::vector<BufferIds>& simultaneous);

 private:
  struct Event {
    BufferId buffer;
    bool is_birth;
  };

  void DelayDeaths(const std::vector<BufferIds>& simultaneous);

  Plan& plan_;
  std::vector<Event> events_;
};

}  // namespace hlocheck

#endif  // BACKENDS_PLAN_BUFFERS_H_
