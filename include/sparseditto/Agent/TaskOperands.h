//===- TaskOperands.h - A matrix, and what its tasks share ------*- C++ -*-===//

#ifndef SPARSEDITTO_AGENT_TASKOPERANDS_H
#define SPARSEDITTO_AGENT_TASKOPERANDS_H

#include "sparseditto/Agent/Task.h"

namespace sparseditto {

class TaskOperands {
public:
  /// Refuses a right operand of the wrong shape.
  static Result<TaskOperands> read(const std::string &file,
                                   const std::string &rhsFile = "");

  /// SpGEMM's right operand: the one that was read, or else the matrix,
  /// transposed unless it is square.
  const std::shared_ptr<const CsrMatrix> &right();
  /// The multiplications of that product.
  double products();
  Problem problemOf(const Signature &task, const DeviceInfo &target);
  Result<Task> taskOf(const Signature &task, const DeviceInfo &target,
                      const TuneOptions &options) {
    return Task::of(problemOf(task, target), patternsOf(task), options);
  }
  Patterns patternsOf(const Signature &task) {
    return {matrix,
            operatorOf(task).operand == Operand::Sparse ? right() : nullptr};
  }

  std::shared_ptr<const CsrMatrix> matrix;

private:
  std::shared_ptr<const CsrMatrix> rhs;
  std::optional<int64_t> productCount;
  std::optional<Features> alone, ofProduct;
};

} // namespace sparseditto

#endif // SPARSEDITTO_AGENT_TASKOPERANDS_H
