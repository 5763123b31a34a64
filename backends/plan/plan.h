// A module as kernels, the memory that they use, and the steps that launch
// them. Every array is dense and row-major, with a byte for a sub-byte element.
// All devices carry out the same plan, each in memory of its own.

#ifndef BACKENDS_PLAN_PLAN_H_
#define BACKENDS_PLAN_PLAN_H_

#include <cstdint>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "absl/status/statusor.h"
#include "hlo/literal.h"
#include "hlo/module.h"

namespace hlocheck {

using BufferId = int32_t;
using BufferIds = std::vector<BufferId>;

struct Buffer {
  enum class Space : uint8_t {
    kArena,
    kResult,  // Until a result is written, its memory may serve other buffers.
    kArgument,
    kConstant,
    kDeviceId,  // An s32.
    kBlock,     // Only one block of it exists at a time. See BlockwiseStep.
  };

  bool is_written() const {
    return space == Space::kArena || space == Space::kResult ||
           space == Space::kBlock;
  }

  Space space = Space::kArena;
  int64_t index = 0;  // Among the results, the arguments or the constants.
  int64_t offset = 0;
  int64_t bytes = 0;
};

// The code for a computation that IsOneKernel.
struct KernelSpec {
  static constexpr int kFresh = -1;

  ComputationPtr body;
  // For each array of the result, the operand whose memory it takes, or kFresh.
  std::vector<int> overwritten{};
  // Above 1, each reduction leaves so many partial results along a new leading
  // dimension.
  int64_t parts = 1;
  // Above 1, there are exactly so many tasks, and each has one of BlockDims.
  int64_t blocks = 1;
  bool is_divisible = false;  // Into tasks that may run at the same time.
  double work = 0;            // Roughly, the scalar operations of one launch.
  double launches = 0;        // A guess, for one run.
  std::string key{};          // Equal keys mean equal code.
};

struct Step;
using Steps = std::vector<Step>;

// The kernel gets the operands, the results and the scratch, in this order.
struct LaunchStep {
  std::string name;  // Of the instruction that it is for.
  int kernel;
  BufferIds operands;
  BufferIds results;
  BufferIds scratch{};
};

struct CopyStep {
  BufferId from;
  BufferId to;
  int64_t bytes;
};

// For each index of the batch, [rows, depth] times [depth, columns], in f32 or
// f64, or as LibraryExtras allows. Of each factor's two strides, one is 1.
struct GemmStep {
  struct Factor {
    BufferId buffer;
    Dims batch_strides;
    int64_t line_stride;  // Between rows of the lhs, or columns of the rhs.
    int64_t depth_stride;
  };

  std::string name;
  ElementType type;
  Dims batch;
  int64_t rows;
  int64_t depth;
  int64_t columns;
  Factor lhs;
  Factor rhs;
  BufferId result;
  // If tensor cores multiply, the factors have this type, and `type` is only
  // the result's: any float up to f32.
  std::optional<ElementType> tensor_core_type{};
  ElementType factor_type = type;
};

// What a backend's library does. Floats are f64 or c128 unless it says
// otherwise, integers s32, and matrices come in batches.
enum class Routine : uint8_t {
  // f32 or f64, with features last: [n, ..., in], [..., in, out] to
  // [n, ..., out]. No batch groups.
  kConvolution,
  kFft,         // c128 to c128, also where the op has reals.
  kCholesky,    // a to the factor over a copy of a, and LAPACK's info.
  kSolve,       // a, b to x, for a triangular a.
  kLu,          // a to the factors, row swaps from 0, the permutation and info.
  kQr,          // a to the factors, the taus, and the columns from 1.
  kReflect,     // The factors, the taus and c to Q c, or c Q.
  kHessenberg,  // a to the factors and the taus.
  // A Hermitian a to the factors, the diagonal, the one
  // beside it and the taus.
  kTridiagonalize,
  // b and the three diagonals, from the lowest, to those of U, x and info.
  kSolveTridiagonal,
  kEigh,  // c128 to the vectors and the ascending values.
  kSvd,   // c128 to the values, u and the adjoint of v.
  // Keys of u32 or u64, the weightiest first, and any arrays, to the start of
  // each row of those in the stable order of the keys, and where each came
  // from.
  kOrder,
  kThreeFry,    // A u64 state to the next state and unsigned bits.
  kPhilox,      // The same.
  kAdvanceRng,  // A u64 count to the device's counter before it was added.
  kInfeed,      // Gives the next array from the host, of any type.
  kOutfeed,
  kCallback,  // Any arrays to any, by a host callback.
};

struct RoutineOptions {
  bool lower = false;
  bool left_side = false;
  bool unit_diagonal = false;
  bool transpose = false;
  bool conjugate = false;
  bool pivots = false;
  bool skips_vectors = false;
  bool reflects_identity = false;
  // A key of 0 stands for NaN, which is neither above nor below any other.
  bool has_unordered_keys = false;
  Attributes attributes{};  // Those of a convolution or an fft.
  std::shared_ptr<const Instruction> callback{};
  bool uses_tensor_cores = false;  // With types as in such a GemmStep.
};

struct LibraryStep {
  std::string name;
  Routine routine;
  RoutineOptions options;
  std::vector<Shape> shapes;  // Of the operands and then the results.
  BufferIds operands;
  BufferIds results;
};

// Between two devices, the arrays of one channel arrive in order.
using Channel = std::pair<Opcode, int64_t>;

// Never waits.
struct SendStep {
  struct Parcel {
    int64_t to;
    BufferId buffer;
  };

  Channel channel;
  int64_t bytes;
  std::vector<std::vector<Parcel>> parcels;  // For each device.
};

struct ReceiveStep {
  static constexpr int64_t kZeros = -1;

  std::string name;
  Channel channel;
  BufferIds results;
  std::vector<Dims> senders;  // For each device, that of each result.
};

struct WhileStep {
  std::string name;
  Steps condition;
  BufferId goes_on = 0;
  Steps body;
  // Buffers from this one on that are written live only inside the loop.
  BufferId first_own = 0;
  double steps = 0;  // A guess, for one run.
};

struct SwitchStep {
  ElementType selector_type;
  BufferId selector;
  std::vector<Steps> branches;
};

// Launches, products and records that run on one block of rows after another,
// so that what one writes is still in the cache when the next reads it. Block i
// of a buffer is the i-th of so many equal runs of its bytes. No block depends
// on another.
struct BlockwiseStep {
  struct Written {
    BufferId buffer;
    int element_bytes;  // 0 if it holds a value already.
  };

  std::string name;
  int64_t blocks = 1;
  Steps steps;
  std::vector<Written> written;
  // What a thread needs for the buffers that are in Space::kBlock.
  int64_t scratch_bytes = 0;
};

// These do nothing unless the run is traced.
struct RecordStep {
  std::string name;
  Shape shape;
  BufferId value;
};
struct EnterStep {
  std::string caller;
};
struct LeaveStep {};

struct Step : std::variant<LaunchStep, CopyStep, GemmStep, LibraryStep,
                           SendStep, ReceiveStep, WhileStep, SwitchStep,
                           BlockwiseStep, RecordStep, EnterStep, LeaveStep> {
  using variant::variant;
};

// What a backend's library may do beyond what the steps say of themselves.
struct LibraryExtras {
  // Factorizations and kFft also take f32 and c64. kEigh and kSvd take reals,
  // and so does kFft where the op has them.
  bool keeps_types = false;
  // Products of s32. Also a GemmStep with factors of bf16 or s8, if its depth
  // is a multiple of 4 and dense in the lhs.
  bool has_more_products = false;
  bool orders_keys = false;  // It has kOrder.
};

struct Plan {
  std::vector<KernelSpec> kernels{};  // No two have the same key.
  std::vector<Literal> constants{};
  std::vector<Buffer> buffers{};
  int64_t arena_bytes = 0;
  // Before and after each buffer that is written, nothing else lies within so
  // many bytes. The memory of a result includes them.
  int64_t guard_bytes = 0;
  int64_t devices = 1;
  bool has_tensor_cores = false;
  LibraryExtras extras{};
  Steps steps{};
  Shape result_shape{};
  BufferIds results{};
};

struct PlanOptions {
  // Device ids count the partitions of replica 0, then of replica 1, and so on.
  int64_t replicas = 1;
  int64_t partitions = 1;
  int64_t guard_bytes = 0;  // A multiple of 64.
  bool has_tensor_cores = false;
  LibraryExtras extras{};
  // Above 0, the plan may have BlockwiseSteps, for so many threads.
  int blockwise_threads = 0;
};

absl::StatusOr<Plan> MakePlan(const Module& module, const PlanOptions& options);

}  // namespace hlocheck

#endif  // BACKENDS_PLAN_PLAN_H_
