//===- Written.h - From CUDA C++ to a plan ----------------------*- C++ -*-===//
//
// Written kernels are those that a model or a person supplies, in place of
// generated ones. prompts/contract.md says what such a source holds.
//
//===----------------------------------------------------------------------===//

#ifndef SPARSEDITTO_CODEGEN_WRITTEN_H
#define SPARSEDITTO_CODEGEN_WRITTEN_H

#include "sparseditto/Codegen/Signature.h"
#include "sparseditto/Runtime/PackerTable.h"

#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/StringRef.h"

namespace sparseditto {

struct CompiledCuda {
  std::string ptx, binary;
  /// Warnings, and the registers and spills of each kernel.
  std::string log;
};

/// The texts of <cstdint> and its like, by their names. NVRTC has none, and the
/// host's are not device code. Ours is among them.
const std::map<std::string, std::string> &standardHeaders();

/// The text of sparseditto.cuh, and its documented declarations alone.
llvm::StringRef deviceHeader();
std::string describeDeviceHeader();

/// A packer's parameters and results, in Markdown.
std::string describePacker(const PackerInfo &packer);
/// The code that describes the arrays of these packers.
std::string describeFormats(llvm::ArrayRef<const PackerInfo *> packers);

/// Fails if NVRTC is not installed.
Status findCudaCompiler();

/// Compiles device code for chip `sm`. The source can include no files but the
/// toolkit's headers, since errors would quote them to its author.
Result<CompiledCuda> compileCuda(const std::string &source, int sm);

using CudaCompiler =
    std::function<Result<CompiledCuda>(const std::string &source, int sm)>;

using Constants = std::map<std::string, int64_t>;

/// What a plan that says nothing passes to a packer.
Constants usualParameters(const PackerInfo &packer, ElementType type);

/// What an operator asks of a written source.
class Contract {
public:
  /// When steps run, and the names that the runtime gives them from then on.
  struct Section {
    llvm::StringRef name;
    std::vector<Step> Program::*steps;
    std::vector<llvm::StringRef> names;
    /// Whether its steps may allocate, wait and refuse.
    bool mayWait = false;
    bool mayLaunch = true;
  };

  virtual ~Contract() = default;
  /// What binds a written plan to these patterns. By default it is their hash.
  virtual std::string stamp(const Patterns &patterns) const;
  /// The names that have one value in all calls that the gate makes. Any other
  /// call gets the generic program.
  virtual Constants constants(const Signature &) const { return {}; }
  /// The names that the last section has only with some signatures.
  virtual std::vector<llvm::StringRef> moreNames(const Signature &) const {
    return {};
  }
  /// Refuses the source's steps, or adds to them and their kernels to `plan`.
  virtual Status complete(Program &written, Plan &plan) const { return ok(); }
  /// Makes a finished plan run its generic program on other patterns.
  virtual Status bind(Plan &plan, const std::string &stamp,
                      const DeviceInfo &target) const {
    plan.pattern = stamp;
    return ok();
  }

  std::vector<Section> sections;
  std::vector<llvm::StringRef> packers;
  /// The addresses that are multiples of 256 in all those calls.
  std::vector<llvm::StringRef> aligned;
  /// If not empty, a scalar that the last section but one must read from the
  /// device.
  llvm::StringRef counted;
  /// Its part of prompts/contract.md, and any right but slow source.
  std::string_view text, example;
};

/// The lines of the comment in `source` that starts with `/* plan`.
Result<llvm::StringRef> findScript(llvm::StringRef source);

/// Reads that comment. Its steps get only names that are valid when they run.
/// Names that start with `sd.` are ours.
Result<Program> parseScript(llvm::StringRef source, const Signature &signature,
                            const Contract &contract);

/// A plan's tuned program as a source that keeps `contract`, which is null if
/// there is none. It has the tensor cores of chip `sm`.
Result<std::string> printSource(const Plan &plan, const Contract *contract,
                                int sm);

std::vector<const LaunchStep *> launchesOf(const Program &program);

/// The name of a source in reports, where a design has its config.
std::string nameSource(const std::string &source);

/// `generic`, with `source` in place of its tuned program for the patterns with
/// that stamp. It has not been checked.
Result<Plan> replaceWithSource(Plan generic, const std::string &source,
                               const std::string &stamp,
                               const Contract &contract,
                               const DeviceInfo &target,
                               const CudaCompiler &compile);

} // namespace sparseditto

#endif // SPARSEDITTO_CODEGEN_WRITTEN_H
