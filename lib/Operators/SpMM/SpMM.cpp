//===- SpMM.cpp - y = alpha A x + beta y ----------------------------------===//

#include "SpMM.h"
#include "../Texts.h"

using namespace sparseditto;

SpMMOperator::SpMMOperator(OperatorInfo info)
    : Operator(std::move(info), makeSpMMHarness) {
  takesHalf = takesAlgebra = finishesResult = startsAtOnce = isTimedInContext =
      true;
}

std::string SpMMOperator::describe(const Signature &signature) const {
  if (operand == Operand::Vector)
    return "SpMV, y = alpha A x + beta y";
  return concat("SpMM, Y = alpha A X + beta Y with ", measuredWidth(signature),
                " row-major columns");
}

Result<OperatorOptions>
SpMMOperator::readOptions(const Signature &signature) const {
  const OperatorOptions &options = signature.dense.options;
  SD_TRY(takesOnly(options, {kHalfValues}));
  if (!options.empty() &&
      (!signature.dense.half || options.begin()->second != "yes"))
    return fail(kHalfValues, " is a flag for operands in f16 or bf16");
  return options;
}

namespace {

struct SpMMContract final : Contract {
  SpMMContract() {
    sections = {{"bind",
                 &Program::onBind,
                 {"rows", "cols", "entries", "valueCount"},
                 true},
                {"values", &Program::onValues, {"values"}},
                {"call", &Program::onCall, {"x", "y", "alpha", "beta"}}};
    packers = {"csr", "csc", "sell", "coo", "segments", "tiles"};
    aligned = {"x", "y"};
    text = operatorText("SpMM/contract.md");
    example = operatorText("SpMM/example.cu");
  }

  Status complete(Program &written, Plan &plan) const override {
    if (written.packers.empty())
      return fail("the plan packs no matrix; start it with 'bind:' and 'a = "
                  "pack(csr)'");
    if (plan.dense.epilogue)
      written.callGuards.emplace_back("bias % 256 == 0");
    bool narrows = llvm::any_of(written.packers, [](const PackerCall &call) {
      auto bytes = call.parameters.find("value_bytes");
      return bytes != call.parameters.end() && bytes->second == 2;
    });
    return addValueSteps(plan, written, narrows);
  }

  Constants constants(const Signature &signature) const override {
    int64_t width = signature.width;
    return {{"width", width}, {"ldx", width}, {"ldy", width}};
  }

  std::vector<llvm::StringRef>
  moreNames(const Signature &signature) const override {
    if (!signature.dense.epilogue)
      return {};
    return {"bias", "hasColumnBias", "hasRowBias", "relu"};
  }
};

} // namespace

const Contract *SpMMOperator::contract() const {
  static const SpMMContract contract;
  return &contract;
}

SD_DEFINE_OPERATOR(spmv, SpMMOperator({.name = "spmv",
                                       .operand = Operand::Vector,
                                       .benchWidths = {1}}))
SD_DEFINE_OPERATOR(spmm, SpMMOperator({.name = "spmm",
                                       .operand = Operand::Dense,
                                       .benchWidths = {8, 32, 128, 256}}))
