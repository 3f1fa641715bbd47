//===- Tasks.h - Many tasks on many matrices --------------------*- C++ -*-===//

#ifndef SPARSEDITTO_STUDY_TASKS_H
#define SPARSEDITTO_STUDY_TASKS_H

#include "sparseditto/Agent/TaskOperands.h"
#include "sparseditto/Study/Studies.h"

#include "sparseditto/Agent/Records.h"

namespace sparseditto {

/// The shard's part of findMatrixFiles.
Result<std::vector<MatrixFile>> findMatrices(const TaskSet &set);

/// The benchmark's rules leave out an SpGEMM with so many multiplications.
constexpr double kMostProducts = 0x1p31;

struct SuiteTask {
  bool hasSparseRhs() const {
    return operatorOf(signature).operand == Operand::Sparse;
  }

  MatrixFile file;
  Signature signature;
};

/// All of the set's tasks, by file.
std::vector<std::vector<SuiteTask>> listTasks(const TaskSet &set,
                                              llvm::ArrayRef<MatrixFile> files);
/// At most `sample` of those within kMostProducts, at random. A larger sample
/// with the same seed contains a smaller one.
std::vector<std::vector<SuiteTask>>
drawTasks(const TaskSet &set, llvm::ArrayRef<MatrixFile> files, size_t sample);

/// The row of the headline figures that has a design for `task`, if any.
const BenchRow *findWinner(std::span<const BenchRow> rows,
                           const SuiteTask &task);

/// A seed that depends on `name`, and on nothing of the machine.
uint64_t seedFor(uint64_t seed, llvm::StringRef name);

/// Calls `work` for the numbers below `count`, on `jobs` threads that have a
/// tuner each and take turns on the GPU. One failure stops no other.
Status forEachOnDevice(const std::string &device, unsigned jobs, size_t count,
                       llvm::function_ref<Status(Tuner &, size_t)> work);

/// Fails with a line for each different failure, if there is one.
Status joinFailures(std::span<const Status> results);

/// Writes a line to standard error, from any thread.
void sayProgress(const std::string &line);

} // namespace sparseditto

#endif // SPARSEDITTO_STUDY_TASKS_H
