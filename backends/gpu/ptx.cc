#include "backends/gpu/ptx.h"

#include <unistd.h>

#include <cstdlib>
#include <filesystem>
#include <memory>

#include "absl/strings/str_cat.h"
#include "hlo/status_macros.h"
#include "llvm/IR/LegacyPassManager.h"
#include "llvm/IR/Module.h"
#include "llvm/IR/Verifier.h"
#include "llvm/IRReader/IRReader.h"
#include "llvm/Linker/Linker.h"
#include "llvm/MC/TargetRegistry.h"
#include "llvm/Passes/PassBuilder.h"
#include "llvm/Support/SourceMgr.h"
#include "llvm/Support/TargetSelect.h"
#include "llvm/Target/TargetMachine.h"

namespace hlocheck {
namespace {

llvm::TargetMachine* MakeMachine() {
  LLVMInitializeNVPTXTargetInfo();
  LLVMInitializeNVPTXTarget();
  LLVMInitializeNVPTXTargetMC();
  LLVMInitializeNVPTXAsmPrinter();
  const llvm::Triple triple("nvptx64-nvidia-cuda");
  std::string error;
  llvm::TargetOptions options;
  // Only llvm.fmuladd is fused, as in the simulator.
  options.AllowFPOpFusion = llvm::FPOpFusion::Standard;
  return llvm::TargetRegistry::lookupTarget(triple, error)
      ->createTargetMachine(triple,
                            absl::StrCat("sm_", kOldestComputeCapability),
                            "+ptx80", options, std::nullopt);
}

absl::Status LinkLibdevice(llvm::Module& module) {
  bool is_needed = false;
  for (llvm::Function& function : module) {
    if (!function.isDeclaration() || function.isIntrinsic()) continue;
    function.setName("__nv_" + function.getName().str());
    is_needed = true;
  }
  const absl::StatusOr<std::string> path = FindLibdevice();
  if (!is_needed || !path.ok()) return absl::OkStatus();
  llvm::SMDiagnostic error;
  std::unique_ptr<llvm::Module> library =
      llvm::getLazyIRFileModule(*path, error, module.getContext());
  if (library == nullptr) {
    return absl::InvalidArgumentError(
        absl::StrCat(*path, ": ", error.getMessage().str()));
  }
  library->setTargetTriple(module.getTargetTriple());
  library->setDataLayout(module.getDataLayout());
  if (llvm::Linker::linkModules(module, std::move(library),
                                llvm::Linker::LinkOnlyNeeded)) {
    return absl::InvalidArgumentError(*path + " cannot be linked");
  }
  for (llvm::Function& function : module) {
    if (!function.isDeclaration() &&
        function.getCallingConv() != llvm::CallingConv::PTX_Kernel) {
      function.setLinkage(llvm::GlobalValue::InternalLinkage);
    }
  }
  return absl::OkStatus();
}

void Optimize(llvm::Module& module, llvm::TargetMachine& machine) {
  llvm::LoopAnalysisManager loops;
  llvm::FunctionAnalysisManager functions;
  llvm::CGSCCAnalysisManager call_graph;
  llvm::ModuleAnalysisManager modules;
  llvm::PassBuilder builder(&machine);
  builder.registerModuleAnalyses(modules);
  builder.registerCGSCCAnalyses(call_graph);
  builder.registerFunctionAnalyses(functions);
  builder.registerLoopAnalyses(loops);
  builder.crossRegisterProxies(loops, functions, call_graph, modules);
  builder.buildPerModuleDefaultPipeline(llvm::OptimizationLevel::O2)
      .run(module, modules);
}

}  // namespace

absl::StatusOr<std::string> FindLibdevice() {
  constexpr char kInToolkit[] = "/nvvm/libdevice/libdevice.10.bc";
  std::vector<std::string> paths;
  if (const char* chosen = std::getenv("HLOCHECK_LIBDEVICE")) {
    paths.emplace_back(chosen);
  } else {
    // A package has it among its libraries.
    std::error_code error;
    paths.push_back(std::filesystem::read_symlink("/proc/self/exe", error)
                        .replace_filename("../lib/libdevice.10.bc"));
    for (const char* variable : {"CUDA_HOME", "CONDA_PREFIX"}) {
      if (const char* root = std::getenv(variable))
        paths.push_back(absl::StrCat(root, kInToolkit));
    }
    paths.push_back(absl::StrCat("/usr/local/cuda", kInToolkit));
  }
  for (const std::string& path : paths) {
    if (access(path.c_str(), R_OK) == 0) return path;
  }
  return absl::UnimplementedError(
      "libdevice.10.bc was not found; set CUDA_HOME or HLOCHECK_LIBDEVICE");
}

absl::StatusOr<std::string> CompileToPtx(std::span<const GpuKernel> kernels,
                                         bool stops_at_llvm) {
  static llvm::TargetMachine& machine = *MakeMachine();
  llvm::LLVMContext context;
  llvm::Module module("hlo", context);
  module.setTargetTriple(machine.getTargetTriple());
  module.setDataLayout(machine.createDataLayout());
  for (const GpuKernel& kernel : kernels)
    RETURN_IF_ERROR(EmitGpuKernel(kernel, kernel.name, module));
  llvm::SmallString<0> text;
  llvm::raw_svector_ostream stream(text);
  if (llvm::verifyModule(module, &stream))
    return absl::InternalError("invalid LLVM IR: " + std::string(text));
  RETURN_IF_ERROR(LinkLibdevice(module));
  Optimize(module, machine);
  llvm::legacy::PassManager passes;
  if (stops_at_llvm) {
    module.print(stream, nullptr);
  } else if (machine.addPassesToEmitFile(passes, stream, nullptr,
                                         llvm::CodeGenFileType::AssemblyFile)) {
    return absl::InternalError("LLVM cannot print PTX");
  }
  passes.run(module);
  return std::string(text);
}

}  // namespace hlocheck
