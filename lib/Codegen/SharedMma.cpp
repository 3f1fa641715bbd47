//===- SharedMma.cpp - mma_shared for any device --------------------------===//

#include "sparseditto/Codegen/SharedMma.h"
#include "sparseditto/Dialect/SparseDitto/KernelOps.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"

using namespace mlir;
using namespace sparseditto;

static void expand(MmaSharedOp op) {
  ImplicitLocOpBuilder b(op.getLoc(), op);
  Type word = b.getI32Type(), real = b.getF32Type();
  auto constant = [&](int value) -> Value {
    return arith::ConstantIntOp::create(b, value, 32);
  };
  auto moved = [&](Value address, LLVM::GEPArg bytes) -> Value {
    return LLVM::GEPOp::create(b, address.getType(), b.getI8Type(), address,
                               bytes);
  };
  bool hasPairs = op.getFactors() != MmaType::TF32;
  Value thread = arith::IndexCastUIOp::create(
      b, word, gpu::ThreadIdOp::create(b, gpu::Dimension::x));
  auto times = [&](int mask, int factor) -> Value {
    return arith::MulIOp::create(
        b, arith::AndIOp::create(b, thread, constant(mask)), constant(factor));
  };
  int line = int(op.getLine());
  // The lane's unit among eight columns, which start at byte `first` of a line.
  auto unitAt = [&](int piece, int first) -> Value {
    auto load = [&](Value offset, int bytes) {
      return LoadOp::create(b, word,
                            moved(moved(op.getAddress(), offset), piece), bytes,
                            Access::Plain, Value(), Value())
          .getResult(0);
    };
    auto loadHalf = [&](int row) {
      Value at = arith::AddIOp::create(b, times(3, 2 * line),
                                       constant(row * line + first));
      Value turn = arith::ShRUIOp::create(b, at, constant(7));
      at = arith::XOrIOp::create(b, at,
                                 arith::ShLIOp::create(b, turn, constant(4)));
      Value column = arith::ShRUIOp::create(b, times(28, 1), constant(1));
      return load(arith::AddIOp::create(b, at, column), 2);
    };
    if (!hasPairs)
      return arith::BitcastOp::create(b, real, load(times(31, 4), 4));
    Value low = loadHalf(0),
          high = arith::ShLIOp::create(b, loadHalf(1), constant(16));
    return arith::BitcastOp::create(b, real,
                                    arith::OrIOp::create(b, low, high));
  };

  SmallVector<Value> sums(op.getC());
  sums.resize(op.getNumResults(), LLVM::ZeroOp::create(b, real));
  for (auto [term, offset] : llvm::enumerate(op.getOffsets()))
    for (size_t first = 0; first < sums.size(); first += 4) {
      SmallVector<Value> units(op.getA().slice(4 * term, 4));
      int bytes = int(first) * 4;
      for (int depth : {0, 1})
        units.push_back(
            unitAt(int(offset + bytes / line * op.getColumnStride() +
                       depth * op.getDepthStride()),
                   bytes % line));
      units.append(&sums[first], &sums[first] + 4);
      llvm::copy(
          MmaOp::create(b, SmallVector<Type>(4, real), op.getFactors(), units)
              .getSums(),
          &sums[first]);
    }
  op->replaceAllUsesWith(sums);
  op->erase();
}

void sparseditto::expandSharedMmas(Operation *root) {
  root->walk([](MmaSharedOp op) { expand(op); });
  root->walk([](MmaFenceOp op) { op->erase(); });
}
