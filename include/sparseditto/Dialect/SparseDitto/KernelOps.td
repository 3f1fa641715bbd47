//===- KernelOps.td - Device ops ---------------------------*- tablegen -*-===//

#ifndef SPARSEDITTO_DIALECT_SPARSEDITTO_KERNELOPS_TD
#define SPARSEDITTO_DIALECT_SPARSEDITTO_KERNELOPS_TD

include "mlir/IR/OpBase.td"
include "mlir/Dialect/LLVMIR/LLVMOpBase.td"
include "sparseditto/Dialect/SparseDitto/Dialect.td"
include "sparseditto/Dialect/SparseDitto/Enums.td"

def Word : AnyTypeOf<[I32, I64, F32, F64]>;

class KernelOp<string mnemonic, list<Trait> traits = []>
    : Op<SparseDitto_Dialect, mnemonic, traits> {
  let assemblyFormat = "attr-dict";
}

def LoadOp : KernelOp<"load", [AttrSizedOperandSegments]> {
  let summary = "Load neighbouring values in one access, under a predicate";
  let description = [{
    Reads `bytes` bytes (1, 2, 4, 8 or 16) from an address that is aligned to as
    many. One or two bytes are zero-extended to an `i32`. Where `active` is false
    nothing is read, and every result is `otherwise`.

    `keep` exempts so many eighths of the lines from `constant_stream`.
  }];
  let arguments = (ins LLVM_AnyPointer:$address, I32Attr:$bytes, Access:$access,
                       Optional<I1>:$active, Optional<Word>:$otherwise,
                       DefaultValuedAttr<I32Attr, "0">:$keep);
  let results = (outs Variadic<Word>:$values);
  let assemblyFormat = [{
    $access $address `,` $bytes
    (`if` $active^ `else` $otherwise `:` type($otherwise))?
    attr-dict `:` type($address) `->` type($values)
  }];
  let hasVerifier = 1;
}

def LoadNextOp : KernelOp<"load_next"> {
  let summary = "Take the next value of a list in shared memory, if a bit is set";
  let description = [{
    If `mask` has bit number `bit`, it gives the value at `address`, and the
    address after it. Otherwise it gives zero and `address`.
  }];
  let arguments = (ins LLVM_PointerInAddressSpace<3>:$address, I32:$mask,
                       ConfinedAttr<I32Attr, [IntMinValue<0>, IntMaxValue<31>]>:$bit);
  let results = (outs Word:$value, LLVM_PointerInAddressSpace<3>:$next);
  let assemblyFormat = "$address `if` $bit `of` $mask attr-dict `:` type($value)";
}

def StoreOp : KernelOp<"store"> {
  let summary = "Store neighbouring values in one aligned access";
  let arguments = (ins LLVM_AnyPointer:$address,
                       Variadic<AnyTypeOf<[I16, Word]>>:$values,
                       Access:$access);
  let assemblyFormat = [{
    $access $address `,` $values attr-dict `:` type($address) `,` type($values)
  }];
  let hasVerifier = 1;
}

def AtomicAddOp : KernelOp<"atomic_add"> {
  let summary = "Add atomically to neighbouring values";
  let description = [{
    Each value is added atomically, but not the group as a whole.
  }];
  let arguments = (ins LLVM_AnyPointer:$address, Variadic<Word>:$values);
  let assemblyFormat = [{
    $address `,` $values attr-dict `:` type($address) `,` type($values)
  }];
  let hasVerifier = 1;
}

def FetchOp : KernelOp<"fetch"> {
  let summary = "Combine atomically with an integer, and return its old value";
  let arguments = (ins Reduction:$kind, LLVM_AnyPointer:$address, I32:$value);
  let results = (outs I32:$old);
  let assemblyFormat = "$kind $address `,` $value attr-dict `:` type($address)";
}

def RaiseOp : KernelOp<"raise"> {
  let summary = "Atomically raise a signed integer to at least `value`";
  let arguments = (ins LLVM_AnyPointer:$address, AnyTypeOf<[I32, I64]>:$value);
  let assemblyFormat =
      "$address `,` $value attr-dict `:` type($address) `,` type($value)";
}

def ExchangeOp : KernelOp<"exchange", [AllTypesMatch<["value", "old"]>]> {
  let summary = "Replace a value atomically, and return the old one";
  let arguments = (ins LLVM_AnyPointer:$address, Word:$value);
  let results = (outs Word:$old);
  let assemblyFormat =
      "$address `,` $value attr-dict `:` type($address) `,` type($value)";
}

def CompareAndSwapOp : KernelOp<"compare_and_swap",
    [AllTypesMatch<["value", "expected", "old"]>]> {
  let summary = "Replace an integer if it is `expected`, and return its old value";
  let arguments = (ins LLVM_AnyPointer:$address, AnyTypeOf<[I32, I64]>:$expected,
                       AnyTypeOf<[I32, I64]>:$value);
  let results = (outs AnyTypeOf<[I32, I64]>:$old);
  let assemblyFormat = [{
    $address `,` $expected `,` $value attr-dict `:` type($address)
    `` custom<WordType>(type($value))
  }];
}

def TicketOp : KernelOp<"ticket"> {
  let summary = "Publish earlier stores and count one arrival";
  let description = [{
    Returns the number of earlier arrivals at a counter in global memory. The
    arrival that gets `last` resets the counter to 0, and may read what the other
    arrivals stored, with `coherent` loads.
  }];
  let arguments = (ins LLVM_AnyPointer:$address, I32:$last);
  let results = (outs I32:$ticket);
  let assemblyFormat = "$address `,` $last attr-dict `:` type($address)";
}

def CopyAsyncOp : KernelOp<"copy_async"> {
  let summary = "Start a copy of 4, 8 or 16 bytes from global to shared memory";
  let arguments = (ins LLVM_PointerInAddressSpace<3>:$target,
                       LLVM_PointerInAddressSpace<0>:$source, I32Attr:$bytes);
  let assemblyFormat = "$target `,` $source `,` $bytes attr-dict";
  let hasVerifier = 1;
}

def CopyWaitOp : KernelOp<"copy_wait"> {
  let summary = "Wait for this thread's asynchronous copies";
}

def SharedMemoryOp : KernelOp<"shared_memory"> {
  let summary = "The block's shared memory, which the launch sizes";
  let results = (outs LLVM_PointerInAddressSpace<3>:$address);
}

def StoreRemoteOp : KernelOp<"store_remote"> {
  let summary = "Store to the shared memory of block `rank` of the cluster";
  let description = [{
    `address` is the same place in this block's shared memory. One cluster
    barrier must come before, so that the other block has started, and another
    before that block reads the values. If they are `polled` by volatile loads,
    that second barrier need only come before the block ends.
  }];
  let arguments = (ins LLVM_PointerInAddressSpace<3>:$address, I32:$rank,
                       Variadic<Word>:$values, UnitAttr:$polled);
  let assemblyFormat = [{
    (`polled` $polled^)? $address `of` $rank `,` $values attr-dict `:` type($values)
  }];
  let hasVerifier = 1;
}

def LoadRemoteOp : KernelOp<"load_remote"> {
  let summary = "Load from the shared memory of block `rank` of the cluster";
  let description = [{
    One cluster barrier must come after that block's store, and another before
    that block ends.
  }];
  let arguments = (ins LLVM_PointerInAddressSpace<3>:$address, I32:$rank);
  let results = (outs Word:$value);
  let assemblyFormat = "$address `of` $rank attr-dict `:` type($value)";
}

def ClusterBarrierOp : KernelOp<"cluster_barrier"> {
  let summary = "Wait for all threads of the cluster, and see their stores";
}

def PrefetchOp : KernelOp<"prefetch"> {
  let summary = "Start to bring a line of constant data into L2";
  let arguments = (ins LLVM_PointerInAddressSpace<0>:$address);
  let assemblyFormat = "$address attr-dict";
}

def BallotOp : KernelOp<"ballot"> {
  let summary = "One bit from each of the 32 lanes of the warp";
  let arguments = (ins I1:$vote);
  let results = (outs I32:$votes);
  let assemblyFormat = "$vote attr-dict";
}

def WarpReduceOp : KernelOp<"warp_reduce"> {
  let summary = "Combine the signed integers of the 32 lanes of the warp";
  let arguments = (ins Reduction:$kind, I32:$value);
  let results = (outs I32:$result);
  let assemblyFormat = "$kind $value attr-dict";
}

def MmaOp : KernelOp<"mma"> {
  let summary = "Add a product of 16 x 8 and 8 x 8 units on the tensor cores";
  let description = [{
    The whole warp takes part. A unit is an `f32`, of which `tf32` ignores the
    low 13 bits, or an `f64`, or two numbers of 16 bits in an `f32`, which are
    multiplied with their like and summed. Lane 4g + t holds these units:

    - of `a`: (g, t), (g + 8, t), (g, t + 4) and (g + 8, t + 4);
    - of `b`: (t, g) and (t + 4, g);
    - of `c` and the result: (g, 2t), (g, 2t + 1), (g + 8, 2t) and (g + 8, 2t + 1).

    Products are exact. Sums in `f32` are cut off, not rounded; `mmaRoundings`
    bounds the error.
  }];
  let arguments = (ins MmaType:$factors, Variadic<AnyTypeOf<[F32, F64]>>:$units);
  let results = (outs Variadic<AnyTypeOf<[F32, F64]>>:$sums);
  let assemblyFormat =
      "$factors $units attr-dict `:` functional-type($units, $sums)";
  let hasVerifier = 1;
}

def MmaSharedOp : KernelOp<"mma_shared", [AttrSizedOperandSegments]> {
  let summary = "Many `mma`s whose `b` lies in shared memory";
  let description = [{
    There is a term for each of `offsets`, with the next four units of `a`. Its
    `b` starts so many bytes after `address`, and has eight columns for every
    four results. The terms are added in turn to `c`, or to zero without it.

    `b` is made of pieces of 8 lines of `line` bytes. The next one is
    `columnStride` bytes on for further columns, and `depthStride` for the second
    half of the depth. With `tf32` a line has 16 bytes, which are four rows of a
    column. With 16 bits it has up to 128, which are of one row. Such a piece is
    aligned to its size, and byte i of it lies at `i ^ (i / 128 * 16)`.

    Four warps in a row, from a multiple of four on, take part with the same
    address. All who stored `b` must have passed `mma_fence` and then a barrier.
    It is one instruction for each term only in machine code for sm_90.
  }];
  let arguments = (ins MmaType:$factors, LLVM_PointerInAddressSpace<3>:$address,
                       DenseI32ArrayAttr:$offsets, I32Attr:$line, I32Attr:$columnStride,
                       I32Attr:$depthStride, Variadic<F32>:$a, Variadic<F32>:$c);
  let results = (outs Variadic<F32>:$sums);
  let assemblyFormat = [{
    $factors $address $offsets `by` $line `,` $columnStride `,` $depthStride
    ` ` `(` $a `)` `(` $c `)` attr-dict `:` type($sums)
  }];
  let hasVerifier = 1;
}

def MmaFenceOp : KernelOp<"mma_fence"> {
  let summary = "Let `mma_shared` see this thread's stores and finished copies";
}

def WarpBarrierOp : KernelOp<"warp_barrier"> {
  let summary = "Order memory accesses among the 32 lanes of the warp";
}

def PauseOp : KernelOp<"pause"> {
  let summary = "Declare that the whole warp waits for another's store";
  let description = [{
    It belongs in a loop that polls memory, where a round has found nothing new.
    A GPU needs nothing for it. The emulator turns to other warps, and reports a
    deadlock if all of them pause.
  }];
}

def GridReleaseOp : KernelOp<"grid_release"> {
  let summary = "Let the next launch start, if it is an overlapping one";
}

def GridWaitOp : KernelOp<"grid_wait"> {
  let summary = "Wait until the launches before this one have finished";
  let description = [{
    In an overlapping launch every thread must pass this op, and before it may
    access global memory only with `constant` loads.
  }];
}

def GridDetachOp : KernelOp<"grid_detach"> {
  let summary = "Declare that this launch needs nothing of the one before it";
  let description = [{
    It stands in for `grid_wait`. One block must still wait before it ends, so
    that the launch after this one finds both finished.
  }];
}

#endif // SPARSEDITTO_DIALECT_SPARSEDITTO_KERNELOPS_TD
