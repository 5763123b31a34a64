#include "backends/gpu/program.h"

#include <algorithm>
#include <bit>
#include <complex>
#include <numbers>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "backends/plan/kernel_form.h"
#include "hlo/status_macros.h"

namespace hlocheck {
namespace {

using enum DeviceArray::Use;
using DeviceArrays = std::vector<DeviceArray>;

constexpr int64_t kMaxBlocks = 1 << 16;
// Sizes saturate here, so that an absurd module can be refused by them.
constexpr int64_t kAbsurdBytes = int64_t{1} << 61;

// Gives the start of so many bytes at `end`, and moves that past them.
int64_t Reserve(int64_t& end, int64_t bytes) {
  return std::exchange(
      end, std::min(end + CeilDivide(bytes, kArrayAlignment) * kArrayAlignment,
                    kAbsurdBytes));
}

// PTX allows no punctuation in a name.
std::string KernelName(size_t number, std::string label) {
  std::ranges::replace_if(
      label, [](char c) { return !absl::ascii_isalnum(c); }, '_');
  return absl::StrCat("k", number, "_", label);
}

std::string Spell(const Dims& sizes) {
  return absl::StrCat("[", absl::StrJoin(sizes, ","), "]");
}

std::string KeyOf(const GemmStep& step) {
  std::string key = absl::StrCat("gemm", NameOf(step.type), Spell(step.batch),
                                 Spell({step.rows, step.depth, step.columns}));
  for (const GemmStep::Factor* f : {&step.lhs, &step.rhs}) {
    absl::StrAppend(&key, Spell(f->batch_strides),
                    Spell({f->line_stride, f->depth_stride}));
  }
  return key;
}

std::string KeyOf(const LibraryStep& step) {
  const RoutineOptions& o = step.options;
  std::string key = absl::StrCat(
      "routine", step.routine, Shape::Tuple(step.shapes).ToString(),
      Spell({o.lower, o.left_side, o.unit_diagonal, o.transpose, o.conjugate,
             o.attributes.Get(attr::kFeatureGroupCount)}));
  for (const WindowDim& w : o.attributes.Get(attr::kWindow)) {
    key += Spell({w.size, w.stride, w.pad_low, w.pad_high, w.base_dilation,
                  w.window_dilation, w.reversed});
  }
  return key;
}

Literal RootsOfUnity(int64_t count, bool is_inverse) {
  Literal powers(ElementType::kC128, {count});
  const long double step = 2 * std::numbers::pi_v<long double> / count;
  for (int64_t i = 0; i < count; ++i) {
    std::complex<double> z(std::polar(1.0L, step * i));
    if (4 * i % count == 0) z = {std::round(z.real()), std::round(z.imag())};
    powers.SetComplex(i, is_inverse ? z : std::conj(z));
  }
  return powers;
}

class Lowering {
 public:
  explicit Lowering(GpuProgram& program)
      : program_(program), plan_(program.plan) {}

  absl::Status Run() {
    PlaceBuffers();
    RETURN_IF_ERROR(Lower(plan_.steps));
    // Only now is it known where the workspace can start.
    const int64_t start = Reserve(program_.bytes, workspace_bytes_);
    for (auto& [step, launches] : program_.launches) {
      for (GpuLaunch& launch : launches) {
        for (DeviceArray& array : launch.arrays) {
          if (array.offset < 0) array.offset = start + ~array.offset;
        }
      }
    }
    return absl::OkStatus();
  }

 private:
  void PlaceBuffers() {
    const int64_t arena = Reserve(program_.bytes, plan_.arena_bytes);
    Dims results;
    for (BufferId id : plan_.results)
      results.push_back(Reserve(program_.bytes, plan_.buffers[id].bytes));
    for (const Buffer& buffer : plan_.buffers) {
      program_.offsets.push_back(buffer.offset +
                                 (buffer.space == Buffer::Space::kArena ? arena
                                  : buffer.space == Buffer::Space::kResult
                                      ? results[buffer.index]
                                      : Reserve(program_.bytes, buffer.bytes)));
    }
  }

  DeviceArray ArrayOf(BufferId id, DeviceArray::Use use = kRead,
                      ElementType type = ElementType::kU8) const {
    return {program_.offsets[id], plan_.buffers[id].bytes, use, ByteSize(type)};
  }

  DeviceArrays ArraysOf(const BufferIds& operands) const {
    DeviceArrays arrays;
    for (BufferId id : operands) arrays.push_back(ArrayOf(id));
    return arrays;
  }

  // Memory that lasts for this step. Its offset is complemented for now.
  DeviceArray Temporary(ElementType type, int64_t count) {
    const int64_t bytes = std::min(count, kAbsurdBytes / 16) * ByteSize(type);
    const int64_t offset = Reserve(workspace_used_, bytes);
    workspace_bytes_ = std::max(workspace_bytes_, workspace_used_);
    return {~offset, bytes, kFill, ByteSize(type)};
  }

  void Add(const std::string& name, const std::string& key, GpuKernel kernel,
           DeviceArrays arrays, Dims numbers = {}) {
    const auto [known, is_new] =
        kernels_by_key_.try_emplace(key, program_.kernels.size());
    if (is_new) {
      kernel.blocks = std::clamp<int64_t>(kernel.blocks, 1, kMaxBlocks);
      kernel.arrays = arrays.size();
      kernel.numbers = numbers.size();
      kernel.name = KernelName(known->second, name);
      kernel.key = key;
      program_.kernels.push_back(std::move(kernel));
    }
    program_.launches[step_].push_back(
        {name, known->second, std::move(arrays), std::move(numbers)});
  }

  absl::Status Lower(const Steps& steps) {
    for (const Step& step : steps) {
      step_ = &step;
      workspace_used_ = 0;
      RETURN_IF_ERROR(
          std::visit([this](const auto& kind) { return Lower(kind); }, step));
    }
    return absl::OkStatus();
  }

  absl::Status Lower(const LaunchStep& step) {
    const KernelSpec& spec = plan_.kernels[step.kernel];
    const Instruction& root = spec.body->root();
    DeviceArrays arrays = ArraysOf(step.operands);
    const std::vector<Shape> shapes = root.shape.Leaves();
    for (size_t k = 0; k < shapes.size(); ++k) {
      const bool is_fresh = spec.overwritten[k] == KernelSpec::kFresh;
      arrays.push_back(ArrayOf(step.results[k], is_fresh ? kFill : kUpdate,
                               shapes[k].type()));
    }
    if (root.opcode == Opcode::kSort) return LowerSort(step, spec, arrays);
    if (root.opcode == Opcode::kSelectAndScatter) {
      Add(step.name, "initial" + spec.key, InitialValueKernel(spec), arrays);
      arrays.back().use = kUpdate;
    }
    Add(step.name, "fused" + spec.key, KernelFor(spec), arrays);
    return absl::OkStatus();
  }

  static GpuKernel KernelFor(const KernelSpec& spec) {
    switch (spec.body->root().opcode) {
      case Opcode::kConvolution:
        return DirectConvolutionKernel(spec);
      case Opcode::kDynamicUpdateSlice:
        return UpdateSliceKernel(spec);
      case Opcode::kReduceWindow:
        return ReduceWindowKernel(spec);
      case Opcode::kScatter:
        return ScatterKernel(spec);
      case Opcode::kSelectAndScatter:
        return SelectAndScatterKernel(spec);
      case Opcode::kTranspose:
        return TransposeKernel(spec);
      default:
        return FirstReduce(*spec.body) != nullptr ? ReductionKernel(spec)
                                                  : LoopKernel(spec);
    }
  }

  absl::Status LowerSort(const LaunchStep& step, const KernelSpec& spec,
                         DeviceArrays arrays) {
    const Dims& dims = DomainOf(*spec.body);
    if (dims.back() > INT32_MAX)
      return absl::UnimplementedError("a sort of 2^31 elements or more");
    DeviceArrays keys = ArraysOf(step.operands);
    keys.push_back(Temporary(ElementType::kS32, Product(dims)));
    auto sort_tiles = [&](int64_t is_merge) {
      Add(step.name, "tiles" + spec.key, SortTilesKernel(spec), keys,
          {is_merge});
      keys.back().use = kUpdate;
    };
    sort_tiles(0);
    const int64_t tile = SortTileOf(spec);
    for (int64_t run = tile; run < dims.back(); run *= 2) {
      for (int64_t half = run; half >= tile; half /= 2) {
        Add(step.name, "step" + spec.key, SortStepKernel(spec), keys,
            {std::countr_zero<uint64_t>(half),
             half == run ? 2 * half - 1 : half});
      }
      sort_tiles(1);
    }
    arrays.push_back({keys.back().offset, keys.back().bytes});
    Add(step.name, "permute" + spec.key, PermuteKernel(spec), arrays);
    return absl::OkStatus();
  }

  absl::Status Lower(const GemmStep& step) {
    Add(step.name, KeyOf(step), GemmKernel(step),
        {ArrayOf(step.lhs.buffer), ArrayOf(step.rhs.buffer),
         ArrayOf(step.result, kFill, step.type)});
    return absl::OkStatus();
  }

  absl::Status Lower(const LibraryStep& step) {
    DeviceArrays arrays = ArraysOf(step.operands);
    for (BufferId id : step.results)
      arrays.push_back(ArrayOf(id, kFill, step.shapes[arrays.size()].type()));
    auto add = [&](GpuKernel kernel) {
      Add(step.name, KeyOf(step), std::move(kernel), arrays);
      return absl::OkStatus();
    };
    switch (step.routine) {
      case Routine::kConvolution:
        return add(TiledConvolutionKernel(step));
      case Routine::kCholesky:
        return add(CholeskyKernel(step));
      case Routine::kSolve:
        return add(SolveKernel(step));
      case Routine::kThreeFry:
        return add(ThreeFryKernel(step));
      case Routine::kPhilox:
        return add(PhiloxKernel(step));
      case Routine::kFft:
        LowerFft(step, arrays[0], arrays[1]);
        return absl::OkStatus();
      case Routine::kAdvanceRng:
      case Routine::kInfeed:
      case Routine::kOutfeed:
      case Routine::kCallback:
        return absl::OkStatus();
      case Routine::kLu:
        return absl::UnimplementedError("the custom-call for LU");
      case Routine::kQr:
      case Routine::kReflect:
        return absl::UnimplementedError("the custom-calls for QR");
      case Routine::kHessenberg:
        return absl::UnimplementedError("the custom-call for Hessenberg form");
      case Routine::kTridiagonalize:
      case Routine::kSolveTridiagonal:
        return absl::UnimplementedError(
            "the custom-calls for tridiagonal matrices");
      case Routine::kEigh:
        return absl::UnimplementedError("the custom-call for eigh");
      case Routine::kSvd:
        return absl::UnimplementedError("the custom-call for SVD");
    }
  }

  // The last dimension is cut first, and made whole last.
  void LowerFft(const LibraryStep& step, DeviceArray from,
                const DeviceArray& result) {
    const Attributes& attributes = step.options.attributes;
    const Dims& out = step.shapes[1].dims();
    const int64_t count = std::ssize(attributes.Get(attr::kFftLength));
    FourierPass pass{{},
                     step.shapes[0].dims(),
                     0,
                     0,
                     attributes.Get(attr::kFftType).word.starts_with("I")};
    for (int64_t i = 0; i < count && Product(out) > 0; ++i) {
      pass.axis = std::ssize(out) - (pass.is_inverse ? count - i : i + 1);
      pass.from = pass.to;
      pass.to[pass.axis] = out[pass.axis];
      pass.length = (pass.is_inverse ? pass.to : pass.from)[pass.axis];
      const DeviceArray to =
          i + 1 == count ? result
                         : Temporary(ElementType::kC128, Product(pass.to));
      Literal powers = RootsOfUnity(pass.length, pass.is_inverse);
      const DeviceArray table{Reserve(program_.bytes, powers.byte_size()),
                              powers.byte_size()};
      program_.tables.push_back({table.offset, std::move(powers)});
      Add(step.name,
          absl::StrCat("fft", Spell(pass.from), Spell(pass.to),
                       Spell({pass.axis, pass.is_inverse})),
          FourierKernel(pass), {from, table, to});
      from = {to.offset, to.bytes};
    }
  }

  absl::Status Lower(const WhileStep& step) {
    RETURN_IF_ERROR(Lower(step.condition));
    return Lower(step.body);
  }

  absl::Status Lower(const SwitchStep& step) {
    for (const Steps& branch : step.branches) RETURN_IF_ERROR(Lower(branch));
    return absl::OkStatus();
  }

  // The rest is for the host.
  template <typename Other>
  absl::Status Lower(const Other& /*step*/) {
    return std::is_same_v<Other, SendStep> || std::is_same_v<Other, ReceiveStep>
               ? absl::UnimplementedError("transfers between devices")
               : absl::OkStatus();
  }

  GpuProgram& program_;
  const Plan& plan_;
  const Step* step_ = nullptr;
  int64_t workspace_used_ = 0;
  int64_t workspace_bytes_ = 0;
  std::unordered_map<std::string, int> kernels_by_key_;
};

void Describe(const GpuProgram& program, const Steps& steps,
              const std::string& prefix, std::string& text) {
  auto place = [&](BufferId id) { return program.offsets[id]; };
  auto nest = [&](const std::string& title, const Steps& inner) {
    absl::StrAppend(&text, prefix, title, "\n");
    Describe(program, inner, prefix + "  ", text);
  };
  for (const Step& step : steps) {
    if (const auto found = program.launches.find(&step);
        found != program.launches.end()) {
      for (const GpuLaunch& launch : found->second) {
        const GpuKernel& kernel = program.kernels[launch.kernel];
        std::vector<std::string> arguments;
        for (const DeviceArray& array : launch.arrays)
          arguments.push_back(absl::StrCat("@", array.offset));
        for (int64_t number : launch.numbers)
          arguments.push_back(absl::StrCat(number));
        absl::StrAppend(&text, prefix, kernel.name, "<<<", kernel.blocks, ", ",
                        kernel.threads, ">>>(", absl::StrJoin(arguments, ", "),
                        ")\n");
      }
    } else if (const auto* copy = std::get_if<CopyStep>(&step)) {
      absl::StrAppend(&text, prefix, "copy ", copy->bytes, " bytes from @",
                      place(copy->from), " to @", place(copy->to), "\n");
    } else if (const auto* loop = std::get_if<WhileStep>(&step)) {
      nest("loop", loop->condition);
      nest(absl::StrCat("while @", place(loop->goes_on)), loop->body);
    } else if (const auto* choice = std::get_if<SwitchStep>(&step)) {
      for (size_t i = 0; i < choice->branches.size(); ++i) {
        nest(absl::StrCat("branch ", i, " of @", place(choice->selector)),
             choice->branches[i]);
      }
    }
  }
}

}  // namespace

absl::StatusOr<std::unique_ptr<GpuProgram>> MakeGpuProgram(Plan plan) {
  auto program = std::make_unique<GpuProgram>(std::move(plan));
  RETURN_IF_ERROR(Lowering(*program).Run());
  return program;
}

std::string DescribeLaunches(const GpuProgram& program,
                             const std::string& prefix) {
  std::string text = absl::StrCat(prefix, "Launches, with offsets into ",
                                  program.bytes, " bytes of device memory:\n");
  Describe(program, program.plan.steps, prefix + "  ", text);
  return text;
}

}  // namespace hlocheck
