//===- Code.h - A kernel's PTX, ready to interpret --------------*- C++ -*-===//
//
// Written kernels have no IR, so the emulator interprets their PTX. It has the
// instructions that sparse kernels use, but no calls, textures or tensor maps.
//
//===----------------------------------------------------------------------===//

#ifndef SPARSEDITTO_LIB_EMULATOR_PTX_CODE_H
#define SPARSEDITTO_LIB_EMULATOR_PTX_CODE_H

#include "../Memory.h"

#include "llvm/ADT/SmallVector.h"
#include "llvm/ADT/StringRef.h"
#include "llvm/Support/MathExtras.h"

namespace sparseditto::emulator::ptx {

struct Thread;
struct Lanes;

struct Type {
  enum Kind : uint8_t { Unsigned, Signed, Float, BFloat };

  bool isReal() const { return kind >= Float; }
  /// The low bits of a register, as a number of 64 bits.
  uint64_t extend(uint64_t word) const {
    return kind == Signed ? llvm::SignExtend64(word, bits)
                          : word & llvm::maskTrailingOnes<uint64_t>(bits);
  }
  double toReal(uint64_t word) const;
  uint64_t fromReal(double value) const;

  Kind kind = Unsigned;
  unsigned bits = 32;
  /// 2 for f16x2 and bf16x2.
  unsigned count = 1;
};

/// Any value, address or label is a register plus a constant.
struct Operand {
  uint32_t slot = 0;
  bool isNegated = false;
  uint64_t constant = 0;
};

/// The registers that every thread starts with. `Zero` stays 0.
enum Slot : uint8_t {
  Zero,
  One,
  Discarded,
  ThreadId,
  BlockSize,
  BlockX,
  BlockY,
  GridX,
  GridY,
  LaneId,
  WarpId,
  LanesBelow,
  LanesUpTo,
  LanesAbove,
  LanesFrom,
  ClusterRank,
  ClusterSize,
  ClusterId,
  DynamicShared,
  Clock,
  FirstDeclared
};

using Action = std::function<void(Thread &)>;

struct Instruction {
  /// Removes a modifier, and returns whether it was there.
  bool take(llvm::StringRef modifier);
  /// Removes the first of them that is there, and returns its number, or -1.
  int takeOneOf(std::initializer_list<llvm::StringRef> choices);

  /// With all modifiers.
  std::string text;
  llvm::StringRef name;
  llvm::SmallVector<Type, 2> types;
  /// Those that no decoder has taken. With any left, it is not supported.
  llvm::SmallVector<llvm::StringRef> modifiers;

  Operand guard{One};
  /// A list in braces, or `a|b`, is one operand.
  llvm::SmallVector<llvm::SmallVector<Operand, 1>, 4> operands;
  /// What the decoder reads of them.
  size_t leastOperands = 0;
  Action run;
  /// For an instruction at which lanes meet: what they then do together.
  std::function<void(const Lanes &)> together;
};

/// Windows of the generic address space. Addresses in each have 32 bits.
enum Space : uint8_t { Global, Shared, Local, Constant, Parameter };
constexpr DeviceAddress windowOf(Space space) {
  return space * Memory::kShared;
}

/// The launch's shared memory starts at 0, and variables end here. Above, an
/// address has one more than the rank of another block.
constexpr uint32_t kSharedEnd = 1 << 18, kRankShift = 24;

struct Code {
  std::vector<Instruction> instructions;
  size_t parameters = 0;
  uint32_t slots = FirstDeclared, localBytes = 0, sharedStart = kSharedEnd;
  std::string constants;
};

/// Fails on what the emulator does not have.
Result<Code> parse(llvm::StringRef ptx, llvm::StringRef kernel);

/// Each gives a null action for an instruction that it does not know.
Action decodeArithmetic(Instruction &op);
Action decodeAccess(Instruction &op);
Action decodeMeeting(Instruction &op);

/// Stops at the first fault.
Status run(const Code &code, Memory &memory, const LaunchShape &shape,
           std::span<void *> arguments, bool isBackward);

} // namespace sparseditto::emulator::ptx

#endif // SPARSEDITTO_LIB_EMULATOR_PTX_CODE_H
