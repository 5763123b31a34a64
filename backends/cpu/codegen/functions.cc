#include "backends/cpu/codegen/functions.h"

#include <unordered_map>

#include "backends/cpu/codegen/kernel_body.h"
#include "backends/llvm/conversions.h"
#include "backends/llvm/functions.h"
#include "llvm/IR/Module.h"

namespace hlocheck {
namespace {

void SetUp(Emitter& e, int vector_bytes) {
  e.ShunCalls();
  // F16C is in every level that has wide vectors.
  if (vector_bytes >= 32)
    e.module().setModuleFlag(llvm::Module::Override, kConvertsF16Flag, 1U);
  if (vector_bytes >= 64)
    e.module().setModuleFlag(llvm::Module::Override, kHasLdexpFlag, 1U);
}

Value* BufferAt(Emitter& e, llvm::Function& function, size_t i) {
  return e.CreateLoad(
      e.getPtrTy(), e.CreateConstGEP1_64(e.getPtrTy(), function.getArg(0), i));
}

// Small buffers move to the stack, from where LLVM takes them to registers.
class WholeLoop {
 public:
  WholeLoop(Emitter& e, const Plan& plan, int vector_bytes)
      : e_(e), plan_(plan), vector_bytes_(vector_bytes) {}

  void EmitFunction(const WhileStep& loop, llvm::Function& function) {
    constexpr int64_t kMaxStackBytes = 256;
    const LoopSummary summary(plan_, loop);
    std::vector<std::pair<BufferId, Value*>> to_write_back;
    for (size_t i = 0; i < summary.uses.size(); ++i) {
      const auto [id, is_own, is_written] = summary.uses[i];
      const int64_t bytes = plan_.buffers[id].bytes;
      Value* given = places_[id] = BufferAt(e_, function, i);
      if (bytes > kMaxStackBytes) continue;
      llvm::AllocaInst* slot =
          e_.StackSlot(llvm::ArrayType::get(e_.getInt8Ty(), bytes));
      slot->setAlignment(llvm::Align(16));
      places_[id] = slot;
      if (is_own) continue;
      Copy(given, slot, bytes);
      if (is_written) to_write_back.emplace_back(id, given);
    }
    steps_left_ = e_.Variable(function.getArg(1));
    Emit(loop);
    for (const auto [id, given] : to_write_back)
      Copy(places_[id], given, plan_.buffers[id].bytes);
    e_.CreateRet(e_.Read(steps_left_));
  }

 private:
  void Copy(Value* from, Value* to, int64_t bytes) {
    e_.CreateMemCpy(to, llvm::Align(1), from, llvm::Align(1), bytes);
  }

  Value* Scalar(ElementType type, BufferId id) {
    return e_.Load({Shape(type), places_[id]}, 0);
  }

  void Emit(const Steps& steps) {
    for (const Step& step : steps)
      std::visit([this](const auto& kind) { Emit(kind); }, step);
  }

  void Emit(const LaunchStep& step) {
    std::vector<Value*> arrays;
    for (const BufferIds* ids :
         {&step.operands, &step.results, &step.scratch}) {
      for (BufferId id : *ids) arrays.push_back(places_[id]);
    }
    e_.InScope([&] {
      EmitKernelBody(KernelBody(e_, plan_.kernels[step.kernel], arrays,
                                vector_bytes_,
                                /*operands_are_invariant=*/false));
    });
  }

  void Emit(const CopyStep& step) {
    Copy(places_[step.from], places_[step.to], step.bytes);
  }

  void Emit(const WhileStep& step) {
    e_.While(
        [&] {
          Emit(step.condition);
          return Scalar(ElementType::kPred, step.goes_on);
        },
        [&] {
          Value* left = e_.CreateSub(e_.Read(steps_left_), e_.Size(1));
          e_.CreateStore(left, steps_left_);
          llvm::BasicBlock* gives_up = e_.NewBlock();
          llvm::BasicBlock* goes_on = e_.NewBlock();
          e_.CreateCondBr(e_.CreateIsNeg(left), gives_up, goes_on);
          e_.SetInsertPoint(gives_up);
          e_.CreateRet(e_.Size(-1));
          e_.SetInsertPoint(goes_on);
          Emit(step.body);
        });
  }

  void Emit(const SwitchStep& step) {
    Value* selector = Scalar(step.selector_type, step.selector);
    if (step.selector_type == ElementType::kPred)
      selector = e_.CreateZExt(e_.CreateNot(selector), e_.getInt32Ty());
    llvm::BasicBlock* after = e_.NewBlock();
    llvm::SwitchInst* choice = e_.CreateSwitch(selector, after);
    for (size_t i = 0; i < step.branches.size(); ++i) {
      llvm::BasicBlock* branch = e_.NewBlock();
      i + 1 < step.branches.size() ? choice->addCase(e_.getInt32(i), branch)
                                   : choice->setDefaultDest(branch);
      e_.SetInsertPoint(branch);
      Emit(step.branches[i]);
      e_.CreateBr(after);
    }
    e_.SetInsertPoint(after);
  }

  // Only the steps of a trace are left.
  template <typename Other>
  void Emit(const Other& /*step*/) {}

  Emitter& e_;
  const Plan& plan_;
  int vector_bytes_;
  std::unordered_map<BufferId, Value*> places_;
  llvm::AllocaInst* steps_left_ = nullptr;
};

}  // namespace

absl::Status EmitKernelFunction(const KernelSpec& kernel, int vector_bytes,
                                const std::string& name, llvm::Module& module) {
  Emitter e(module);
  SetUp(e, vector_bytes);
  llvm::Function* function = e.BeginFunction(
      name, e.getVoidTy(), {e.getPtrTy(), e.getInt64Ty(), e.getInt64Ty()});
  const bool has_scratch = kernel.body->root().opcode == Opcode::kSort;
  std::vector<Value*> arrays(kernel.body->parameters().size() +
                             kernel.overwritten.size() * (has_scratch ? 2 : 1));
  for (size_t i = 0; i < arrays.size(); ++i)
    arrays[i] = BufferAt(e, *function, i);
  KernelBody body(e, kernel, arrays, vector_bytes,
                  /*operands_are_invariant=*/true);
  if (kernel.is_divisible || kernel.blocks > 1)
    body.share = {function->getArg(1), function->getArg(2)};
  EmitKernelBody(body);
  e.CreateRetVoid();
  return e.status();
}

absl::Status EmitLoopFunction(const Plan& plan, const WhileStep& loop,
                              int vector_bytes, const std::string& name,
                              llvm::Module& module) {
  Emitter e(module);
  SetUp(e, vector_bytes);
  WholeLoop(e, plan, vector_bytes)
      .EmitFunction(loop, *e.BeginFunction(name, e.getInt64Ty(),
                                           {e.getPtrTy(), e.getInt64Ty()}));
  return e.status();
}

}  // namespace hlocheck
