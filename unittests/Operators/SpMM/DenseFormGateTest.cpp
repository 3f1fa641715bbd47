//===- DenseFormGateTest.cpp - The gate on 16 bits and on epilogues -------===//

#include "Products.h"

#include "Operators/SpMM/Gate.h"
#include "Operators/SpMM/GateKernels.h"
#include "sparseditto/Codegen/KernelBuilder.h"

#include <gmock/gmock.h>

using namespace sparseditto;
using testing::HasSubstr;

namespace {

enum class Flaw : uint8_t {
  None,
  NarrowSums,
  NarrowValues,
  RoundsBeforeBeta,
  RoundsBeforeBias,
  IgnoresRowBias,
  IgnoresRelu,
  ReluDropsNan,
  StoresAWholeWord
};

/// An SpMV with one thread for each row, and one flaw.
void emitFlawed(KernelBuilder &k, ElementType half, Flaw flaw) {
  auto wide = [&](Real value) { return convert(value, k.elementType()); };
  auto roundIf = [&](Flaw own, Real value) {
    return flaw == own ? wide(convert(value, half)) : value;
  };
  Buffer<Real> x = k.reals("x").asReals(half), y = k.reals("y").asReals(half),
               bias = k.reals("bias").asReals(half);
  Int rows = k.scalar("rows");
  k.gridLoop(rows, [&](Int row) {
    Buffer<Int> bounds = k.ints("p0.rowPtr") + row;
    Real zero = k.real(0), beta = k.realScalar("beta");
    Var<Real> sum(zero);
    k.loop(bounds[0], bounds[1], 1, [&](Int p) {
      Real value = roundIf(Flaw::NarrowValues, k.reals("values")[p]);
      value = fma(value, wide(x[k.ints("p0.colIdx")[p]]), sum.get());
      sum.set(roundIf(Flaw::NarrowSums, value));
    });
    Real result =
        roundIf(Flaw::RoundsBeforeBeta, k.realScalar("alpha") * sum.get());
    result = fma(beta, wide((y + row).load({.active = beta != zero})), result);
    result = roundIf(Flaw::RoundsBeforeBias, result) +
             wide(bias.load({.active = k.scalar("hasColumnBias") != 0}));
    if (flaw != Flaw::IgnoresRowBias)
      result = result +
               wide((bias + row).load({.active = k.scalar("hasRowBias") != 0}));
    Bool isCut =
        flaw == Flaw::ReluDropsNan ? !(zero <= result) : result <= zero;
    if (flaw != Flaw::IgnoresRelu)
      result = select(isCut & (k.scalar("relu") != 0), zero, result);
    (y + row).store(convert(result, half));
    if (flaw == Flaw::StoresAWholeWord)
      k.when(row == 0, [&] { (y + rows).store(convert(k.real(2), half)); });
  });
}

Result<Finding> judge(ElementType half, Flaw flaw) {
  Signature signature = signatureOf(1, half);
  signature.dense.epilogue = true;
  Device &device = testDevice();
  SD_ASSIGN(Plan plan,
            generatePlan(genericDesign(signature), signature, device.info()));
  KernelBuilder k("flawed", 64, plan.type);
  emitFlawed(k, half, flaw);
  SD_ASSIGN(LaunchStep launch, k.finish(plan));
  launch.gridX = "2";
  plan.tuned.onCall = {launch};
  if (!device.info().emulated)
    SD_TRY(compilePlan(plan, device.info().sm));
  static const CsrMatrix a = bandedMatrix(2001, 2001);
  static std::map<ElementType, std::unique_ptr<Gate>> &gates =
      *new std::map<ElementType, std::unique_ptr<Gate>>;
  if (!gates[half]) {
    SD_ASSIGN(gates[half], Gate::create(device, a, plan.type, 1, plan.dense));
  }
  SD_ASSIGN(auto packed, packPattern(device, a, plan.tuned.packers));
  SD_ASSIGN(auto instance, Instance::create(device, plan, plan.tuned, packed));
  return gates[half]->admit(*instance);
}

TEST(DenseFormGate, AllowsOneRoundingAndNoOtherFlaw) {
  for (ElementType half : {ElementType::F16, ElementType::BF16}) {
    ASSERT_ASSIGN(Finding none, judge(half, Flaw::None));
    EXPECT_EQ(none, "");
    for (auto [flaw, text] : {std::pair(Flaw::NarrowSums, "of A x"),
                              {Flaw::NarrowValues, "of A x"},
                              {Flaw::RoundsBeforeBeta, "alpha and beta"},
                              {Flaw::RoundsBeforeBias, "a bias or a ReLU"},
                              {Flaw::IgnoresRowBias, "a bias or a ReLU"},
                              {Flaw::IgnoresRelu, "a bias or a ReLU"},
                              {Flaw::ReluDropsNan, "a bias or a ReLU"},
                              {Flaw::StoresAWholeWord, "outside the result"}}) {
      ASSERT_ASSIGN(Finding finding, judge(half, flaw));
      EXPECT_THAT(finding, HasSubstr(text)) << "flaw " << int(flaw);
    }
  }
}

TEST(DenseFormGate, ItsKernelsBuildForGpus) {
  for (ElementType half : {ElementType::F16, ElementType::BF16})
    ASSERT_OK(GateKernels::build(
        ElementType::F32, {.emulated = false, .sm = 80}, {half, true, true}));
}

} // namespace
