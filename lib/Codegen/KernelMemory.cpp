//===- KernelMemory.cpp - A kernel's buffers and variables ----------------===//

#include "sparseditto/Codegen/KernelBuilder.h"
#include "sparseditto/Dialect/SparseDitto/KernelOps.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"

using namespace mlir;

namespace sparseditto {

/// Calls `write` with the offset and the values of each access.
template <typename T>
static void forEachAccess(ArrayRef<T> scalars, int elementBytes, auto write) {
  size_t piece = std::min<size_t>(scalars.size(), 16 / elementBytes);
  for (size_t i = 0; i < scalars.size(); i += piece)
    write(i,
          llvm::map_to_vector(scalars.slice(i, piece), std::mem_fn(&T::value)));
}

template <typename T>
Buffer<T> Buffer<T>::operator+(IntLike offset) const {
  if (!offset.value.exists() && offset.literal == 0)
    return *this;
  return stride(offset.value.exists() ? offset.value
                                      : k->integer(offset.literal, 64),
                elementBytes());
}

template <typename T>
Buffer<T> Buffer<T>::stride(Int index, IntLike strideBytes) const {
  // Addresses in shared memory have 32 bits.
  Int bytes = (isShared(address) ? narrow(index) : widen(index)) * strideBytes;
  return {*k,
          k->create<LLVM::GEPOp>(address.getType(),
                                 IntegerType::get(element.getContext(), 8),
                                 address, ValueRange(bytes.value)),
          element};
}

/// Device ops move numbers of 16 bits in words, two at a time.
static SmallVector<Value> packHalves(KernelBuilder *k, ArrayRef<Value> halves) {
  Type half = halves[0].getType();
  MLIRContext *context = half.getContext();
  if (halves.size() == 1)
    return {
        k->create<LLVM::BitcastOp>(IntegerType::get(context, 16), halves[0])};
  SmallVector<Value> words;
  for (size_t i = 0; i < halves.size(); i += 2) {
    Value pair = k->create<LLVM::PoisonOp>(VectorType::get(2, half));
    for (int lane : {0, 1})
      pair = k->create<LLVM::InsertElementOp>(pair, halves[i + lane],
                                              k->integer(lane).value);
    words.push_back(
        k->create<LLVM::BitcastOp>(IntegerType::get(context, 32), pair));
  }
  return words;
}

Int pairOf(Real low, Real high) {
  return {{low.k, packHalves(low.k, {low.value, high.value})[0]}};
}

template <typename T>
SmallVector<T, 4> Buffer<T>::loadBytes(int bytes,
                                       LoadOptions<T> options) const {
  if (elementBytes() == 2) {
    Real other{options.otherwise};
    SmallVector<T, 4> halves;
    for (Int word : asInts().loadBytes(
             bytes,
             {options.access, options.active,
              other.exists() ? pairOf(other, other) : Int(), options.keep})) {
      for (int shift = 0; shift < std::min(32, 8 * bytes); shift += 16) {
        Value bits = k->create<arith::TruncIOp>(
            IntegerType::get(element.getContext(), 16), (word >> shift).value);
        halves.push_back({{k, k->create<arith::BitcastOp>(element, bits)}});
      }
    }
    return halves;
  }
  Value otherwise;
  if (options.active.exists())
    otherwise = options.otherwise.exists()
                    ? options.otherwise.value
                    : k->create<LLVM::ZeroOp>(element).getResult();
  SmallVector<Type> types(std::max(1, bytes / elementBytes()), element);
  auto load = k->create<LoadOp>(types, address, bytes, options.access,
                                options.active.value, otherwise, options.keep);
  SmallVector<T, 4> results;
  for (Value value : load.getValues())
    results.push_back({{k, value}});
  return results;
}

template <typename T>
SmallVector<T, 4> Buffer<T>::loadMany(int count, LoadOptions<T> options) const {
  int piece = std::min(count, 16 / elementBytes());
  SmallVector<T, 4> results;
  for (int i = 0; i < count; i += piece)
    results.append((*this + i).loadBytes(piece * elementBytes(), options));
  return results;
}

template <typename T>
T Buffer<T>::loadNext(Int mask, int bit) {
  auto load = k->create<LoadNextOp>(element, address.getType(), address,
                                    mask.value, bit);
  address = load.getNext();
  return {{k, load.getValue()}};
}

template <typename T>
void Buffer<T>::store(ArrayRef<T> values, Access access) const {
  forEachAccess(values, elementBytes(), [&](int64_t i, auto words) {
    if (elementBytes() == 2)
      words = packHalves(k, words);
    k->create<StoreOp>((*this + i).address, words, access);
  });
}

template <typename T>
void Buffer<T>::storeShort(Int value) const {
  Value bits = k->create<arith::TruncIOp>(
      IntegerType::get(element.getContext(), 16), value.value);
  k->create<StoreOp>(address, ValueRange(bits), Access{});
}

template <typename T>
Buffer<Real> Buffer<T>::asReals(ElementType type) const {
  return {*k, address, k->typeOf(type)};
}

template <typename T>
void Buffer<T>::storeRemote(Int rank, ArrayRef<T> values, bool isPolled) const {
  forEachAccess(values, elementBytes(), [&](int64_t i, auto words) {
    k->create<StoreRemoteOp>((*this + i).address, rank.value, words, isPolled);
  });
}

template <typename T>
T Buffer<T>::loadRemote(Int rank) const {
  return {{k, k->create<LoadRemoteOp>(element, address, rank.value)}};
}

template <typename T>
T Buffer<T>::exchange(T value) const {
  return {{k, k->create<ExchangeOp>(element, address, value.value)}};
}

template <typename T>
void Buffer<T>::prefetch() const {
  k->create<PrefetchOp>(address);
}

template <typename T>
void Buffer<T>::addAtomically(ArrayRef<T> values) const {
  forEachAccess(values, elementBytes(), [&](int64_t i, auto words) {
    k->create<AtomicAddOp>((*this + i).address, words);
  });
}

template <typename T>
void Buffer<T>::raise(Int value) const {
  k->create<RaiseOp>(address, value.value);
}

template <typename T>
Int Buffer<T>::fetch(Reduction kind, Int value) const {
  return {{k, k->create<FetchOp>(value.value.getType(), kind, address,
                                 value.value)}};
}

template <typename T>
Int Buffer<T>::compareAndSwap(Int expected, Int value) const {
  return {{k, k->create<CompareAndSwapOp>(value.value.getType(), address,
                                          expected.value, value.value)}};
}

template <typename T>
Int Buffer<T>::ticket(Int last) const {
  return {{k, k->create<TicketOp>(last.value.getType(), address, last.value)}};
}

template <typename T>
void Buffer<T>::copyAsync(Buffer source, int count) const {
  // No asynchronous copy is that small.
  if (count * elementBytes() < 4)
    return store(source.loadMany(count));
  k->create<CopyAsyncOp>(address, source.address, count * elementBytes());
}

template <typename T>
Var<T>::Var(T initial)
    : k(initial.k), slot(k->allocateSlot(initial.value.getType())),
      type(initial.value.getType()) {
  set(initial);
}

template <typename T>
T Var<T>::get() const {
  return {{k, k->create<LLVM::LoadOp>(type, slot)}};
}

template <typename T>
void Var<T>::set(T value) const {
  k->create<LLVM::StoreOp>(value.value, slot);
}

LocalReals::LocalReals(KernelBuilder &k, int count)
    : k(&k), type(k.typeOf(k.elementType())),
      slot(k.allocateSlot(LLVM::LLVMArrayType::get(type, count))) {
  slot.getDefiningOp<LLVM::AllocaOp>().setAlignment(16);
}

Value LocalReals::addressOf(Int index) const {
  return k->create<LLVM::GEPOp>(slot.getType(), type, slot,
                                ValueRange(index.value));
}

Real LocalReals::get(Int index) const {
  return {{k, k->create<LLVM::LoadOp>(type, addressOf(index))}};
}

void LocalReals::set(Int index, Real value) const {
  k->create<LLVM::StoreOp>(value.value, addressOf(index));
}

template class Buffer<Int>;
template class Buffer<Real>;
template class Var<Int>;
template class Var<Real>;

} // namespace sparseditto
