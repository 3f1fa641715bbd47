//===- GatePieces.cpp - What all gates share ------------------------------===//

#include "sparseditto/Measure/GatePieces.h"

#include "sparseditto/Codegen/Compile.h"
#include "sparseditto/Runtime/Accuracy.h"

using namespace sparseditto;

Int gate::hashOf(KernelBuilder &k, Int index) {
  return scramble(index, k.wideScalar("seed"));
}

static bool hasIntegers(const KernelBuilder &k) {
  return !k.isPlain() && !k.semiring().isReal();
}

Real gate::finiteAt(KernelBuilder &k, Int index) {
  Int hash = hashOf(k, index);
  if (hasIntegers(k)) {
    Int word = narrow(hash >> 32), dice = narrow(hash >> 28) & 15;
    if (k.semiring().numbers == Numbers::I1)
      return fromBits(word & 1);
    Int small = (word & 63) - 16;
    return fromBits(select(dice < 4, small,
                           select(dice == 4, (word & 1) + INT32_MAX, word)));
  }
  if (k.elementType() == kWide)
    return convert(hash, kWide) * k.real(0x1p-63);
  return convert(narrow(hash >> 32), ElementType::F32) * k.real(0x1p-31);
}

Real gate::randomAt(KernelBuilder &k, Int index) {
  if (hasIntegers(k)) {
    Real equal = k.realScalar("equal");
    Int poison = k.scalar("poison");
    Bool isRare = narrow(hashOf(k, index)) % (poison / 4 + 1) == 0;
    return select(bitsOf(equal) != 0, equal,
                  select(isRare, finiteAt(k, index), k.neutral()));
  }
  Real equal = k.realScalar("equal");
  Var<Real> value(select(equal != k.real(0), equal, finiteAt(k, index)));
  Int poison = k.scalar("poison");
  k.when(poison != 0, [&] {
    Int dice = narrow(hashOf(k, index));
    Real infinity = k.real(INFINITY), odd = k.real(NAN);
    odd = select((dice & 1) == 0,
                 select((dice & 2) == 0, infinity, k.real(-INFINITY)), odd);
    // The first element is what padding most likely reads.
    Bool chosen = (dice >> 2) % poison == 0;
    chosen = chosen | (index == k.wideScalar("origin"));
    value.set(select(chosen, odd, value.get()));
  });
  return value.get();
}

void gate::countFault(KernelBuilder &k, Bool isRight, int counter) {
  k.when(!isRight,
         [&] { (k.ints("faults") + counter).addAtomically(k.integer(1)); });
}

Real gate::slackOf(KernelBuilder &k, Real size) {
  return size * k.real(toleranceOf(k.elementType()), kWide);
}

Bool gate::isClose(KernelBuilder &k, Real got, Real want, Real size) {
  Real bound = slackOf(k, size);
  return abs(got - want) <= bound;
}

Bool gate::isSameOddity(Real got, Real want) {
  Bool bothNan = isNan(got);
  bothNan = bothNan & isNan(want);
  return bothNan | (got == want);
}

Status gate::buildKernels(llvm::ArrayRef<Recipe> recipes, int block,
                          ElementType type, const DeviceInfo &target,
                          Plan &plan, const Algebra &algebra) {
  for (const Recipe &recipe : recipes) {
    KernelBuilder k(recipe.name, block, type, algebra);
    recipe.emit(k);
    SD_ASSIGN(*recipe.launch, k.finish(plan));
  }
  return target.emulated ? ok() : compilePlan(plan, target.sm);
}

Result<std::string> sparseditto::findChange(Device &device,
                                            const DeviceBuffer &input,
                                            std::string_view given) {
  std::string bytes(given.size(), '\0');
  SD_TRY(device.download(bytes.data(), input.address(), std::ssize(bytes),
                         device.stream()));
  return bytes == given ? "" : "elements of the inputs were changed";
}
