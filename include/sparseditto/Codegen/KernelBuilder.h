//===- KernelBuilder.h - Writing GPU kernels as IR --------------*- C++ -*-===//
//
// Operators on Int, Real and Bool build IR. `when` and `loop` run on the GPU;
// a C++ `if` or `for` runs while generating.
//
//===----------------------------------------------------------------------===//

#ifndef SPARSEDITTO_CODEGEN_KERNELBUILDER_H
#define SPARSEDITTO_CODEGEN_KERNELBUILDER_H

#include "sparseditto/Dialect/SparseDitto/Enums.h"
#include "sparseditto/Dialect/SparseDitto/Semiring.h"
#include "sparseditto/Runtime/Plan.h"

#include "mlir/IR/Builders.h"
#include "mlir/IR/BuiltinTypes.h"
#include "mlir/IR/OwningOpRef.h"

namespace sparseditto {

class KernelBuilder;

/// An SSA value, with the builder that operators on it use.
struct Scalar {
  KernelBuilder *k = nullptr;
  mlir::Value value;
  explicit operator bool() const = delete;
  bool exists() const { return k != nullptr; }
};

/// A default-constructed Bool is true, and known to be while generating.
struct Bool : Scalar {};
/// Has 32 bits, or 64 after `widen`. Comparisons are signed; division and right
/// shifts are not. An operation on both widths gives 64 bits.
struct Int : Scalar {};
/// f32 or f64. Nothing is contracted or reassociated: `fma` is explicit. An f16
/// or bf16 may only be loaded, stored and converted.
struct Real : Scalar {};

using Ints = llvm::SmallVector<Int, 4>;
using Reals = llvm::SmallVector<Real, 4>;

/// An Int, or a literal that takes the type of the other operand.
struct IntLike {
  IntLike(Int value) : value(value) {}
  IntLike(int64_t literal) : literal(literal) {}
  Int value;
  int64_t literal = 0;
};

Int operator+(Int a, IntLike b);
Int operator-(Int a, IntLike b);
Int operator*(Int a, IntLike b);
Int operator/(Int a, IntLike b);
Int operator%(Int a, IntLike b);
Int operator&(Int a, IntLike b);
Int operator|(Int a, IntLike b);
Int operator^(Int a, IntLike b);
Int operator<<(Int a, IntLike b);
Int operator>>(Int a, IntLike b);
Int min(Int a, IntLike b);
Int max(Int a, IntLike b);
Bool operator==(Int a, IntLike b);
Bool operator!=(Int a, IntLike b);
Bool operator<(Int a, IntLike b);
Bool operator<=(Int a, IntLike b);
Bool operator>(Int a, IntLike b);
Bool operator>=(Int a, IntLike b);
Int popCount(Int a);
Int leadingZeros(Int a);
/// Zero-extends to 64 bits.
Int widen(Int a);
Int narrow(Int a);

Bool operator&(Bool a, Bool b);
Bool operator|(Bool a, Bool b);
Bool operator!(Bool a);

Real operator+(Real a, Real b);
Real operator-(Real a, Real b);
Real operator*(Real a, Real b);
Real operator/(Real a, Real b);
Real fma(Real a, Real b, Real c);
Real abs(Real a);
/// Of an f32, within three units in the last place and one for each unit of a.
Real exp(Real a);
Real operator-(Real a);
Real min(Real a, Real b);
Real max(Real a, Real b);
/// As in C, only `!=` holds for a NaN.
Bool operator==(Real a, Real b);
Bool operator!=(Real a, Real b);
Bool operator<=(Real a, Real b);
Int bitsOf(Real a);
Real fromBits(Int a);
Real convert(Real a, ElementType type);
Real convert(Int a, ElementType type);
/// Two numbers of 16 bits in one word.
Int pairOf(Real low, Real high);

mlir::Value selectValue(Bool condition, mlir::Value a, mlir::Value b);
template <typename T>
T select(Bool condition, T a, T b) {
  return {{a.k, selectValue(condition, a.value, b.value)}};
}

/// How to load, and whether to.
template <typename T>
struct LoadOptions {
  Access access{};
  Bool active;
  /// The result where `active` is false. Zero by default.
  T otherwise;
  /// See sparseditto.load.
  int keep = 0;
};

/// An address in global or shared memory, and the type of what lies there.
template <typename T>
class Buffer {
public:
  Buffer() = default;
  Buffer(KernelBuilder &k, mlir::Value address, mlir::Type element)
      : k(&k), address(address), element(element) {}

  /// Offsets count elements, and are never negative.
  Buffer operator+(IntLike offset) const;
  /// The address `index * strideBytes` further on, computed in 64 bits.
  Buffer stride(Int index, IntLike strideBytes) const;
  /// This address, or `other` where `condition` holds.
  Buffer unless(Bool condition, Buffer other) const {
    return {*k, selectValue(condition, other.address, address), element};
  }

  T operator[](IntLike offset) const { return (*this + offset).load(); }
  T load(LoadOptions<T> options = {}) const { return loadMany(1, options)[0]; }
  /// `count` is a power of two. The address is aligned to so many elements, or
  /// to 16 bytes if that is less. The same holds for stores and additions.
  llvm::SmallVector<T, 4> loadMany(int count,
                                   LoadOptions<T> options = {}) const;
  /// See sparseditto.load_next. It moves this address on.
  T loadNext(Int mask, int bit);
  /// Loads 1 to 16 bytes into 32-bit words.
  llvm::SmallVector<T, 4> loadBytes(int bytes, LoadOptions<T> options) const;
  void store(llvm::ArrayRef<T> values, Access access = {}) const;
  /// A 64-bit integer in two words of a buffer of Ints, at an even offset.
  Int loadWide(LoadOptions<T> options = {}) const
    requires std::is_same_v<T, Int>
  {
    if (options.otherwise.exists())
      options.otherwise = widen(options.otherwise);
    return asWide().load(options);
  }
  void storeWide(Int value, Access access = {}) const
    requires std::is_same_v<T, Int>
  {
    asWide().store(widen(value), access);
  }
  /// The low 16 bits of `value`, at an address that is a multiple of two.
  void storeShort(Int value) const;
  /// See sparseditto.store_remote.
  void storeRemote(Int rank, llvm::ArrayRef<T> values,
                   bool isPolled = false) const;
  T loadRemote(Int rank) const;
  void prefetch() const;
  /// In global memory, subnormal f32 count as zero; see addToGlobal.
  void addAtomically(llvm::ArrayRef<T> values) const;
  /// Atomically makes an integer of 32 or 64 bits at least `value`.
  void raise(Int value) const;
  /// These are atomic, and return what was there.
  T exchange(T value) const;
  Int fetchAdd(Int value) const { return fetch(Reduction::Add, value); }
  Int fetchOr(Int value) const { return fetch(Reduction::Or, value); }
  Int compareAndSwap(Int expected, Int value) const;
  /// See sparseditto.ticket.
  Int ticket(Int last) const;
  /// Starts a copy of `count` elements from global memory to this shared one.
  void copyAsync(Buffer source, int count) const;

  /// The same memory as floating-point numbers.
  Buffer<Real> asReals(ElementType type) const;
  /// The same memory as 32-bit or 64-bit integers.
  Buffer<Int> asInts(unsigned bits = 32) const {
    return {*k, address, mlir::IntegerType::get(element.getContext(), bits)};
  }
  Buffer<Int> asWide() const { return asInts(64); }

  int elementBytes() const { return int(element.getIntOrFloatBitWidth()) / 8; }

private:
  friend class Cursor;
  friend class KernelBuilder;
  Int fetch(Reduction kind, Int value) const;

  KernelBuilder *k = nullptr;
  mlir::Value address;
  mlir::Type element;
};

/// A mutable local. Copies refer to the same variable.
template <typename T>
class Var {
public:
  explicit Var(T initial);
  T get() const;
  void set(T value) const;

private:
  KernelBuilder *k;
  mlir::Value slot;
  mlir::Type type;
};

/// A mutable address.
class Cursor {
public:
  explicit Cursor(Buffer<Real> initial)
      : first(initial), address(Int{{initial.k, initial.address}}) {}
  Buffer<Real> get() const {
    return {*first.k, address.get().value, first.element};
  }
  void set(Buffer<Real> place) const {
    address.set({{place.k, place.address}});
  }

private:
  Buffer<Real> first;
  Var<Int> address;
};

/// The `b` of sparseditto.mma_shared.
struct SharedFactor {
  Buffer<Int> start;
  llvm::SmallVector<int32_t> offsets;
  int line, columnStride, depthStride;
};

/// A thread's own array, which starts undefined. It lies in local memory, and
/// so takes no registers.
class LocalReals {
public:
  LocalReals(KernelBuilder &k, int count);
  Real get(Int index) const;
  void set(Int index, Real value) const;

private:
  mlir::Value addressOf(Int index) const;

  KernelBuilder *k;
  mlir::Type type;
  mlir::Value slot;
};

/// Builds one kernel and its launch. Every warp is full, and all of its lanes
/// must reach a shuffle, ballot or barrier together.
class KernelBuilder {
public:
  KernelBuilder(llvm::StringRef name, int block, ElementType type,
                const Algebra &algebra = {});

  /// Adds the kernel to `plan`, and returns a launch that lacks only its grid
  /// and shared memory.
  Result<LaunchStep> finish(Plan &plan);
  /// Caps the registers so that `blocks` fit on a multiprocessor.
  void setOccupancy(int blocks);

  // Each of the plan's names becomes a parameter when it is first asked for.
  Int scalar(const llvm::Twine &name);
  Int wideScalar(const llvm::Twine &name);
  Real realScalar(const llvm::Twine &name);
  Buffer<Int> ints(const llvm::Twine &name) { return reals(name).asInts(); }
  Buffer<Real> reals(const llvm::Twine &name);
  /// The start of the block's shared memory.
  Buffer<Real> sharedReals(std::optional<ElementType> elementType = {});
  Buffer<Int> sharedInts() { return sharedReals().asInts(); }

  Int integer(int64_t value, unsigned bits = 32);
  Real real(double value, std::optional<ElementType> elementType = {});

  // The algebra. Its integers travel as the bits of an f32, so only these may
  // compute with its numbers.
  bool isPlain() const { return !algebra; }
  /// There is none if it is plain.
  const Semiring &semiring() const { return *algebra; }
  bool addsReals() const {
    return !algebra ||
           (algebra->isReal() && algebra->reducesBy() == Formula::Add);
  }
  Real number(double value);
  Real neutral() { return number(algebra ? algebra->neutral : 0); }
  /// A caller's truth value may be any word.
  Real normalize(Real given);
  Real product(Real entry, Real operand);
  Real combine(Real left, Real right);
  /// `leaves` has a number for each from Formula::Entry on.
  Real evaluate(const Formula &formula, llvm::ArrayRef<Real> leaves);
  /// What a place without an entry holds; see SliceFormat.h. With i32 it is the
  /// word in the buffer `hole`, since any other may be a value.
  Real hole();
  Bool isEntry(Real value) { return bitsOf(value) != bitsOf(hole()); }
  /// The same number, in other bits than a hole's. Not for a sum of i32.
  Real withoutHole(Real value);

  Int threadId();
  Int lane() { return threadId() % 32; }
  /// Through a shuffle, from which ptxas learns that the warp's lanes agree on
  /// it and on all that follows from it, and drops its code for divergence.
  Int warpId() { return shuffle(Shuffle::From, threadId() / 32, 0); }
  Int blockId();
  Int blockIdY();
  Int blockCount();

  void when(Bool condition, llvm::function_ref<void()> then,
            llvm::function_ref<void()> otherwise = nullptr);
  void loop(Int begin, Int end, IntLike step,
            llvm::function_ref<void(Int)> body);
  void loopWhile(llvm::function_ref<Bool()> condition,
                 llvm::function_ref<void()> body);
  /// Ends the launch with a fault unless `holds`. A GPU prints `message`, and
  /// its context is lost.
  void check(Bool holds, llvm::StringRef message);
  /// Spreads 0..count over all threads of the grid. Indices have 64 bits.
  void gridLoop(Int count, llvm::function_ref<void(Int)> body);

  enum class Shuffle : uint8_t { Xor, Up, From };
  /// With `Up`, the lowest lanes get their own value.
  template <typename T>
  T shuffle(Shuffle mode, T value, int lanes) {
    return {{this, shuffleValue(mode, value.value, integer(lanes))}};
  }
  template <typename T>
  T shuffleFrom(T value, Int lane) {
    return {{this, shuffleValue(Shuffle::From, value.value, lane)}};
  }
  /// Over the warp, of 32-bit integers.
  Int reduce(Reduction kind, Int value);
  Int ballot(Bool vote);
  /// See sparseditto.mma.
  Reals mma(MmaType factors, llvm::ArrayRef<Real> a, llvm::ArrayRef<Real> b,
            llvm::ArrayRef<Real> c);
  /// See sparseditto.mma_shared. `c` has `sums` numbers, or none.
  Reals mmaShared(MmaType factors, llvm::ArrayRef<Real> a,
                  const SharedFactor &b, llvm::ArrayRef<Real> c, int sums);
  void mmaFence();
  void barrier();
  void clusterBarrier();
  void warpBarrier();
  /// See sparseditto.pause.
  void pause();
  void copyWait();
  void gridRelease();
  void gridWait();
  void gridDetach();

  ElementType elementType() const { return type; }
  mlir::Type typeOf(ElementType elementType);
  template <typename Op, typename... Arguments>
  Op create(Arguments &&...arguments) {
    return Op::create(builder, builder.getUnknownLoc(),
                      std::forward<Arguments>(arguments)...);
  }
  /// A stack slot, which LLVM later turns into registers.
  mlir::Value allocateSlot(mlir::Type slotType);

private:
  mlir::Value parameter(const llvm::Twine &name, mlir::Type parameterType);
  mlir::Value shuffleValue(Shuffle mode, mlir::Value value, Int lanes);
  Int fromIndex(mlir::Value index);

  mlir::MLIRContext context;
  mlir::OpBuilder builder;
  mlir::OwningOpRef<mlir::Operation *> module;
  mlir::Block *entry;
  ElementType type;
  LaunchStep launch;
  std::unique_ptr<Semiring> algebra;
  /// `finish` reports an algebra that cannot be read.
  Status algebraStatus = ok();
  Real loadedHole;
};

/// Parses Kernel::ir into a builtin module that holds the `gpu.module`, and
/// gives it to `use`. Diagnostics become the message if either fails.
Status withKernelModule(const Kernel &kernel,
                        const mlir::DialectRegistry &registry,
                        llvm::function_ref<Status(mlir::Operation *)> use);

} // namespace sparseditto

#endif // SPARSEDITTO_CODEGEN_KERNELBUILDER_H
