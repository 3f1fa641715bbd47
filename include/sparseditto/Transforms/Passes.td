//===- Passes.td - All passes ------------------------------*- tablegen -*-===//

#ifndef SPARSEDITTO_TRANSFORMS_PASSES_TD
#define SPARSEDITTO_TRANSFORMS_PASSES_TD

include "mlir/Pass/PassBase.td"

def RecognizePass : Pass<"sparseditto-recognize", "::mlir::ModuleOp"> {
  let summary = "Replace linalg's sparse products with the dialect's";
  let description = [{
    Matches on indexing maps and the body, so named ops and `linalg.generic` in
    any loop and operand order are alike. Transposes, broadcasts and scalings of
    the matrix are seen through, and other sums of its products with dense factors
    are rearranged. A product in another algebra becomes a `contract`. Any other linalg op that reads a sparse tensor stays as it is,
    with a remark that says why.
    Elementwise ops that then scale a dense result, add a bias, apply a ReLU or
    round to 16 bits become part of the product.

    Before: `linalg.matvec ins(%a, %x : ...) outs(%y : ...)`

    After: `sparseditto.spmv %a, %x, %y beta %one : ...`
  }];
  let dependentDialects = ["::sparseditto::SparseDittoDialect",
                           "::mlir::arith::ArithDialect",
                           "::mlir::bufferization::BufferizationDialect",
                           "::mlir::func::FuncDialect",
                           "::mlir::LLVM::LLVMDialect",
                           "::mlir::memref::MemRefDialect",
                           "::mlir::scf::SCFDialect",
                           "::mlir::tensor::TensorDialect"];
}

def AnalyzePass : Pass<"sparseditto-analyze", "::mlir::ModuleOp"> {
  let summary = "Put the features of each op's sample on its matrix's encoding";
  let description = [{
    The sample is the first that exists of: the op's `sample` attribute; the
    constant, file or product that the matrix is made from; the
    `sparseditto.sample` attribute of the argument that it arrives in; and the
    `sample` option. For the right operand of `spgemm` they are `rhs_sample` and
    `rhs-sample`, and the last resort is the left sample, transposed unless it is
    square.

    Before: `sparseditto.spmv %a, %x, %y : tensor<8x6xf32, #CSR>, ...`

    After: `%b = sparseditto.annotate %a : ... to tensor<8x6xf32, #sparseditto.encoding<#CSR, <rows = 8, ...>>>`
  }];
  let options = [
    Option<"sample", "sample", "std::string", "",
           "A typical matrix file, for the ops whose matrix cannot be found">,
    Option<"rhsSample", "rhs-sample", "std::string", "",
           "Likewise, for the right operand of spgemm">,
    Option<"retune", "retune", "bool", "false",
           "Forget what earlier tuning chose">];
  let dependentDialects = ["::sparseditto::SparseDittoDialect"];
}

defvar deviceOptions = [
  Option<"device", "device", "std::string", [{"auto"}],
         "cuda, emulator, or auto for the GPU if there is one">,
  Option<"weights", "weights", "std::string", "",
         "A file from sd-run train, in place of the shipped weights">];

defvar rankOptions = [
  Option<"deterministic", "deterministic", "bool", "false",
         "Only designs that give the same bits in every run">,
  Option<"maxWorkspace", "max-workspace", "std::string", "",
         "The most device memory for spgemm beside its operands and its "
         "result, such as 256MB or 1GiB">];

defvar planOptions = [
  Option<"config", "config", "std::string", "",
         "The one #sparseditto.config to try, or an array of them">,
  Option<"search", "search", "std::string", [{"guided"}],
         "guided, or all to try every legal design whatever the budget">];

defvar selectOptions = [
  Option<"budget", "budget", "double", "-1",
         "Seconds of search for each op; if negative, chosen from its size; 0 "
         "takes the first right candidate unmeasured">,
  Option<"objective", "objective", "std::string", [{"time"}],
         "time, or energy for the fewest measured joules a call">,
  Option<"keep", "keep", "std::string", "",
         "A folder that receives every candidate's plan">,
  Option<"baseline", "baseline", "bool", "false", "Also time cuSPARSE">,
  Option<"verbose", "verbose", "bool", "false",
         "Print each trial to standard error">,
  Option<"cache", "cache", "bool", "true",
         "Read and write the tuning cache">,
  Option<"records", "records", "std::string", "",
         "A file that each search adds its times to, for sd-run train">];

defvar modelOptions = [
  Option<"llm", "llm", "std::string", "",
         "The URL of a language model's API, or replay:FILE for a transcript">,
  Option<"model", "model", "std::string", "", "The name of that model">,
  Option<"llmBranches", "llm-branches", "int", "3",
         "The designs that the model plans">,
  Option<"llmTokens", "llm-tokens", "int64_t", "1000000",
         "The most tokens for all requests together">,
  Option<"llmTimeout", "llm-timeout", "double", "600",
         "Seconds for one request">,
  Option<"transcript", "transcript", "std::string", "",
         "A file that records each request and its reply">,
  Option<"llmChanges", "llm-changes", "int", "24",
         "The most changes to a known design; small models need 1 or 2">,
  Option<"llmReplyTokens", "llm-reply-tokens", "int64_t", "32768",
         "The first cap on a reply's tokens, reasoning included">,
  Option<"llmEffort", "llm-effort", "std::string", "",
         "How hard the model reasons, such as low or high">];

defvar loopOptions = [
  Option<"llmSharePattern", "llm-share-pattern", "bool", "false",
         "Let the model ask for the pattern's own indices">,
  Option<"llmRounds", "llm-rounds", "int", "5",
         "The model's turns, for each branch and for two more">,
  Option<"trajectories", "trajectories", "std::string", "",
         "A file that each turn is added to, with its reward">];

class TuningPass<string name> : Pass<"sparseditto-" # name, "::mlir::ModuleOp"> {
  let dependentDialects = ["::sparseditto::SparseDittoDialect"];
}

def RankPass : TuningPass<"rank"> {
  let summary = "Rank the strategies for each analysed op";
  let description = [{
    Adds `ranking = [...]`: the names of the strategies that apply to the op's
    matrix, by rising energy. `sparseditto.energies` has each one's energy, counted
    from their mean, and `sparseditto.shares` what the bias and each feature add to
    it. It reads only the features, and fits those of the hardware to the device.
  }];
  let options = deviceOptions # rankOptions;
}

def PlanPass : TuningPass<"plan"> {
  let summary = "Plan candidate configs for each ranked op";
  let description = [{
    Adds `candidates = [#sparseditto.config<...>, ...]`, best predicted first.
    Candidates that an op already has are checked and kept. With `llm` it also does
    the work of `--sparseditto-llm-plan`.
  }];
  let options = deviceOptions # rankOptions # planOptions # modelOptions;
}

def LlmPlanPass : TuningPass<"llm-plan"> {
  let summary = "Let a language model add candidate configs";
  let description = [{
    Shows the model each ranked op's features, ranking and first candidates, and
    puts the legal designs that it proposes in front of `candidates`. Nothing is
    compiled or run, and no sample is read.
  }];
  let options = deviceOptions # modelOptions;
}

def SelectPass : TuningPass<"select"> {
  let summary = "Compile, check and time the candidates, and keep the winner";
  let description = [{
    Replaces `candidates` and `sparseditto.shares` with `config` and `tuning`. On the emulator, and with
    `budget=0`, the winner is checked, but chosen by prediction. An op without a sample gets the
    generic config and a remark. A task that was tuned before gets its result
    from the tuning cache. With `llm`, a language model then tries to beat that
    result, with designs and with CUDA C++.
  }];
  let options = deviceOptions # selectOptions # modelOptions # loopOptions;
}

def TunePass : TuningPass<"tune"> {
  let summary = "Recognize, analyze, rank, plan and select";
  let description = [{
    Runs the five passes, which share one reading of each sample and one worker
    process. An op that has a config keeps it, unless `retune` is set. A language
    model is asked only by `select`, where it can be shown measurements.

    Before: `linalg.matmul ins(%a, %b : ...) outs(%c : ...)`

    After: `sparseditto.spmm %a, %b, %c {config = #sparseditto.config<...>, tuning = ...}`
  }];
  let options = [
    Option<"sample", "sample", "std::string", "",
           "A typical matrix file, for the ops whose matrix cannot be found">,
    Option<"rhsSample", "rhs-sample", "std::string", "",
           "Likewise, for the right operand of spgemm">,
    Option<"retune", "retune", "bool", "false",
           "Forget what earlier tuning chose">
  ] # deviceOptions # rankOptions # planOptions # selectOptions
    # modelOptions # loopOptions;
}

defvar chipOption = Option<"chip", "chip", "std::string", "",
  "The GPU to compile for, such as sm_80; by default the one that "
  "each op was tuned for, or else sm_90">;

def GeneratePass : Pass<"sparseditto-generate", "::mlir::ModuleOp"> {
  let summary = "Show each op's kernels as a gpu.module";
  let description = [{
    Adds the kernels of each op's config, as they go to PTX and to the emulator.
    Ops with the same kernels share a module. An op without a config gets the
    generic one and a remark. The modules are for reading: `--sparseditto-lower`
    removes them, and generates its own from the configs.

    Before: `sparseditto.spmv %a, %x, %y {config = ...}`

    After: `sparseditto.spmv %a, %x, %y {config = ..., sparseditto.kernels = @spmv_kernels}`, `gpu.module @spmv_kernels { gpu.func ... }`
  }];
  let options = [chipOption];
  let dependentDialects = [
    "::mlir::arith::ArithDialect", "::mlir::gpu::GPUDialect",
    "::mlir::LLVM::LLVMDialect", "::mlir::scf::SCFDialect"];
}

def PackPass : Pass<"sparseditto-pack", "::mlir::ModuleOp"> {
  let summary = "Make packing explicit, shared, and outside of loops";
  let description = [{
    Gives each product with a dense operand a `sparseditto.pack` and a `release`, outside
    every sequential loop in which its matrix stays the same SSA value. Products
    with the same matrix, form and config share them. If the module may write into a
    sparse tensor's buffers, each product packs for itself.

    Before: `scf.for ... { sparseditto.spmv %a, %x, %y }`

    After: `%p = sparseditto.pack %a {once}`, `scf.for ... { sparseditto.spmv %p, %x, %y }`, `sparseditto.release %p`
  }];
}

def LowerPass : Pass<"sparseditto-lower", "::mlir::ModuleOp"> {
  let summary = "Generate the kernels, and call them through the runtime";
  let description = [{
    Runs `--sparseditto-pack`, embeds a plan with PTX for each config as a
    constant, and replaces the dialect's ops with calls into libsparseditto. It
    needs no GPU. What remains is input for upstream's sparsifier. An op without
    a config gets the generic one and a remark.

    `sparse_tensor.new` becomes a call too. A sparse tensor whose encoding cannot
    hold it is refused: here if its shape shows that, and else when it is built.

    Before: `sparseditto.spmv %a, %x, %y {config = ...}`

    After: `call @sparsedittoV2PackOnce(...)`, `call @sparsedittoV2Enqueue(...)`, `call @sparsedittoV2Release(...)`
  }];
  let options = [
    chipOption,
    Option<"onFailure", "on-failure", "std::string", "",
           "A function without arguments that the program calls when the "
           "runtime fails, before it would exit">];
  let dependentDialects = [
    "::mlir::arith::ArithDialect", "::mlir::bufferization::BufferizationDialect",
    "::mlir::complex::ComplexDialect", "::mlir::func::FuncDialect",
    "::mlir::LLVM::LLVMDialect", "::mlir::memref::MemRefDialect",
    "::mlir::scf::SCFDialect", "::mlir::sparse_tensor::SparseTensorDialect",
    "::mlir::tensor::TensorDialect"];
}

#endif // SPARSEDITTO_TRANSFORMS_PASSES_TD
