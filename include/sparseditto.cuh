//===- sparseditto.cuh - Device code for written kernels --------*- C++ -*-===//
//
// The loads, sums and scans that generated kernels use, as CUDA C++20. Each
// comment that starts with three slashes goes into a language model's brief,
// with the declaration below it.
//
//===----------------------------------------------------------------------===//

#ifndef SPARSEDITTO_INCLUDE_SPARSEDITTO_CUH
#define SPARSEDITTO_INCLUDE_SPARSEDITTO_CUH

// nvcc also reads device code for the host, where it has no chip.
#ifdef __CUDA_ARCH__
#define SD_CHIP (__CUDA_ARCH__ / 10)
#else
#define SD_CHIP 0
#endif

namespace sd {

/// u8, u16, u32 and u64 are likewise.
using i64 = long long;
using u8 = unsigned char;
using u16 = unsigned short;
using u32 = unsigned;
using u64 = unsigned long long;

#define SD_DEVICE __device__ __forceinline__
/// Before a loop: unrolls it whole.
#define SD_UNROLL _Pragma("unroll")
/// Before a loop that must stay one.
#define SD_ROLLED _Pragma("unroll 1")

/// N values in registers.
template <typename T, int N>
struct Vec {
  SD_DEVICE T &operator[](int i) { return items[i]; }
  T items[N];
};

/// The same bits as another type of that size.
template <typename To, typename From>
SD_DEVICE To bitCast(From from) {
  static_assert(sizeof(To) == sizeof(From));
  To to;
  memcpy(&to, &from, sizeof(To));
  return to;
}

/// A number of 16 bits, which converts from and to float.
template <bool IsBrain>
struct Half {
  Half() = default;
  SD_DEVICE explicit Half(float value) {
    if constexpr (IsBrain)
      asm("cvt.rn.bf16.f32 %0, %1;" : "=h"(bits) : "f"(value));
    else
      asm("cvt.rn.f16.f32 %0, %1;" : "=h"(bits) : "f"(value));
  }
  SD_DEVICE operator float() const {
    float value = __uint_as_float(u32(bits) << 16);
    if constexpr (!IsBrain)
      asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"(bits));
    return value;
  }
  u16 bits;
};
/// Half precision.
using f16 = Half<false>;
/// Brain floating point.
using bf16 = Half<true>;

/// Two numbers of 16 bits in one word.
template <bool IsBrain>
SD_DEVICE int pairOf(Half<IsBrain> low, Half<IsBrain> high) {
  return low.bits | u32(high.bits) << 16;
}
/// Rounds both to f16 or bf16, in one instruction.
template <typename T>
SD_DEVICE int roundPair(float low, float high);
template <>
SD_DEVICE int roundPair<f16>(float low, float high) {
  int pair;
  asm("cvt.rn.f16x2.f32 %0, %1, %2;" : "=r"(pair) : "f"(high), "f"(low));
  return pair;
}
template <>
SD_DEVICE int roundPair<bf16>(float low, float high) {
  int pair;
  asm("cvt.rn.bf16x2.f32 %0, %1, %2;" : "=r"(pair) : "f"(high), "f"(low));
  return pair;
}

/// An index as 64 bits. To scale it and add it to an address is one
/// instruction.
SD_DEVICE i64 wide(u32 value) {
  // Or the compiler would fold the scale into whatever has made the index.
  asm("" : "+r"(value));
  return value;
}
/// The same address for another type.
template <typename To>
SD_DEVICE To *as(const void *address) {
  return (To *)address;
}
/// A global address that the compiler keeps, instead of computing it anew in a
/// loop.
template <typename T>
SD_DEVICE T *pin(T *address) {
  asm("" : "+l"(address));
  return address;
}
/// So many bytes further on.
template <typename T>
SD_DEVICE T *advance(T *address, i64 bytes) {
  return (T *)((char *)address + bytes);
}

/// A product that is never fused with an addition.
SD_DEVICE float mul(float a, float b) { return __fmul_rn(a, b); }
SD_DEVICE double mul(double a, double b) { return __dmul_rn(a, b); }
/// Unlike fmin, it gives NaN if either is one.
SD_DEVICE float minimum(float a, float b) {
  asm("min.NaN.f32 %0, %0, %1;" : "+f"(a) : "f"(b));
  return a;
}
SD_DEVICE double minimum(double a, double b) {
  return a != a || b != b ? a + b : fmin(a, b);
}
/// Likewise.
SD_DEVICE float maximum(float a, float b) {
  asm("max.NaN.f32 %0, %0, %1;" : "+f"(a) : "f"(b));
  return a;
}
SD_DEVICE double maximum(double a, double b) { return -minimum(-a, -b); }
/// Two to a power, in one instruction.
SD_DEVICE float quickExp2(float a) {
  asm("ex2.approx.f32 %0, %0;" : "+f"(a));
  return a;
}

/// How to access memory. At most one of the first seven, joined by | with any
/// of the others.
enum Hint {
  Plain,
  Shared,    // The address is in shared memory.
  Coherent,  // Past L1: it sees what other blocks have published with a ticket.
  Streaming, // Not needed again soon.
  Ahead,     // For the matrix: L2 also fetches the next sectors.
  Bypass,    // Ahead, and kept out of L1.
  Evict, // Bypass, and the first to leave L2. Add n * Keep to spare n eighths.
  Volatile = 8,  // For polling. It goes with Plain or Shared.
  ReadOnly = 16, // As __ldg. Never in a launch with overlap.
  Keep = 32
};

namespace detail {

SD_DEVICE u32 sharedAddress(const void *address) {
  return u32(__cvta_generic_to_shared(address));
}

template <typename T>
struct Loaded {
  using Type = T;
};
template <typename T>
struct Loaded<const T> : Loaded<T> {};
template <>
struct Loaded<u8> : Loaded<int> {};
template <>
struct Loaded<u16> : Loaded<int> {};

// Each of these uses the `Bytes`, `w`, `place` and `active` around it.
#define SD_LOAD_WORDS(opcode, hint, list, at, on, policy, ...)                 \
  if constexpr (IsGuarded)                                                     \
    asm volatile("{ .reg .pred p; setp.ne.b32 p, " on ", 0; @p " opcode        \
                 " " list ", [" at "]" hint(policy) "; }"                      \
                 : __VA_ARGS__                                                 \
                 : "l"(place), "r"(active), "l"(cache)                         \
                 : "memory");                                                  \
  else                                                                         \
    asm volatile(opcode " " list ", [" at "]" hint(policy) ";"                 \
                 : __VA_ARGS__                                                 \
                 : "l"(place), "r"(active), "l"(cache)                         \
                 : "memory");
#define SD_LOAD(opcode, hint)                                                  \
  {                                                                            \
    if constexpr (Bytes == 1) {                                                \
      SD_LOAD_WORDS(opcode ".u8", hint, "%0", "%1", "%2", "%3", "+r"(w[0]))    \
    } else if constexpr (Bytes == 2) {                                         \
      SD_LOAD_WORDS(opcode ".u16", hint, "%0", "%1", "%2", "%3", "+r"(w[0]))   \
    } else if constexpr (Bytes == 4) {                                         \
      SD_LOAD_WORDS(opcode ".b32", hint, "%0", "%1", "%2", "%3", "+r"(w[0]))   \
    } else if constexpr (Bytes == 8) {                                         \
      SD_LOAD_WORDS(opcode ".v2.b32", hint, "{%0, %1}", "%2", "%3", "%4",      \
                    "+r"(w[0]), "+r"(w[1]))                                    \
    } else {                                                                   \
      SD_LOAD_WORDS(opcode ".v4.b32", hint, "{%0, %1, %2, %3}", "%4", "%5",    \
                    "%6", "+r"(w[0]), "+r"(w[1]), "+r"(w[2]), "+r"(w[3]))      \
    }                                                                          \
  }
#define SD_NO_POLICY(policy)
#define SD_POLICY(policy) ", " policy
#define SD_LOAD_GLOBAL(nc)                                                     \
  {                                                                            \
    if constexpr (kKind == Plain)                                              \
      SD_LOAD("ld.global" nc, SD_NO_POLICY)                                    \
    else if constexpr (kKind == Coherent)                                      \
      SD_LOAD("ld.global.cg" nc, SD_NO_POLICY)                                 \
    else if constexpr (kKind == Streaming)                                     \
      SD_LOAD("ld.global.cs" nc, SD_NO_POLICY)                                 \
    else if constexpr (kKind == Ahead)                                         \
      SD_LOAD("ld.global" nc ".L2::256B", SD_NO_POLICY)                        \
    else if constexpr (kKind == Bypass)                                        \
      SD_LOAD("ld.global" nc ".L1::no_allocate.L2::256B", SD_NO_POLICY)        \
    else                                                                       \
      SD_LOAD("ld.global" nc ".L1::no_allocate.L2::cache_hint.L2::256B",       \
              SD_POLICY)                                                       \
  }

template <int Bytes, int H, bool IsGuarded>
SD_DEVICE void loadWords(u32 *w, const void *address, int active) {
  static_assert(Bytes <= 16 && (Bytes & (Bytes - 1)) == 0,
                "an access has 1, 2, 4, 8 or 16 bytes");
  constexpr int kKind = H & 7;
  u64 cache = 0, place = kKind == Shared ? __cvta_generic_to_shared(address)
                                         : u64(address);
  if constexpr (kKind == Evict)
    asm("createpolicy.fractional.L2::evict_first.b64 %0, %1;"
        : "=l"(cache)
        : "f"(1 - (H / Keep) * 0.125f));
  if constexpr (H == (Shared | Volatile))
    SD_LOAD("ld.volatile.shared", SD_NO_POLICY)
  else if constexpr (H == Shared)
    SD_LOAD("ld.shared", SD_NO_POLICY)
  else if constexpr (H == Volatile)
    SD_LOAD("ld.volatile.global", SD_NO_POLICY)
  else if constexpr (H & ReadOnly)
    SD_LOAD_GLOBAL(".nc")
  else
    SD_LOAD_GLOBAL("")
}

#define SD_STORE(opcode)                                                       \
  {                                                                            \
    if constexpr (Bytes == 2)                                                  \
      asm volatile(opcode ".b16 [%0], %1;" ::"l"(place), "h"(u16(w[0]))        \
                   : "memory");                                                \
    else if constexpr (Bytes == 4)                                             \
      asm volatile(opcode ".b32 [%0], %1;" ::"l"(place), "r"(w[0])             \
                   : "memory");                                                \
    else if constexpr (Bytes == 8 && IsWhole)                                  \
      asm volatile(opcode ".b64 [%0], %1;" ::"l"(place),                       \
                   "l"(u64(w[1]) << 32 | w[0])                                 \
                   : "memory");                                                \
    else if constexpr (Bytes == 8)                                             \
      asm volatile(opcode ".v2.b32 [%0], {%1, %2};" ::"l"(place), "r"(w[0]),   \
                   "r"(w[1])                                                   \
                   : "memory");                                                \
    else                                                                       \
      asm volatile(opcode ".v4.b32 [%0], {%1, %2, %3, %4};" ::"l"(place),      \
                   "r"(w[0]), "r"(w[1]), "r"(w[2]), "r"(w[3])                  \
                   : "memory");                                                \
  }

enum { Remote = 64 };

template <int H, typename T, int N>
SD_DEVICE void storeWords(u64 place, Vec<T, N> values) {
  constexpr int Bytes = sizeof(values);
  constexpr bool IsWhole = N == 1;
  static_assert(Bytes >= 2 && Bytes <= 16 && (Bytes & (Bytes - 1)) == 0,
                "a store has 2, 4, 8 or 16 bytes");
  u32 w[4] = {};
  memcpy(w, &values, Bytes);
  if constexpr (H == (Remote | Volatile))
    SD_STORE("st.relaxed.cluster.shared::cluster")
  else if constexpr (H == Remote)
    SD_STORE("st.shared::cluster")
  else if constexpr (H == (Shared | Volatile))
    SD_STORE("st.volatile.shared")
  else if constexpr (H == Shared)
    SD_STORE("st.shared")
  else if constexpr (H == Volatile)
    SD_STORE("st.volatile.global")
  else if constexpr (H == Coherent)
    SD_STORE("st.global.cg")
  else if constexpr (H == Streaming)
    SD_STORE("st.global.cs")
  else
    SD_STORE("st.global")
}

SD_DEVICE u32 remoteAddress(const void *address, int rank) {
  u32 place;
  asm("mapa.shared::cluster.u32 %0, %1, %2;"
      : "=r"(place)
      : "r"(sharedAddress(address)), "r"(rank));
  return place;
}

template <int N, int H, bool IsGuarded, typename T, typename R>
SD_DEVICE Vec<R, N> loadValues(const T *address, bool active, R otherwise) {
  static_assert(N == 1 || sizeof(R) == sizeof(T), "load whole words");
  Vec<R, N> values;
  u32 w[4];
  if constexpr (IsGuarded) {
    SD_UNROLL for (int i = 0; i < N; ++i) values[i] = otherwise;
    memcpy(w, &values, sizeof(values));
  }
  loadWords<sizeof(T) * N, H, IsGuarded>(w, address, active);
  memcpy(&values, w, sizeof(values));
  return values;
}

} // namespace detail

/// What a load gives: T, but int for u8 and u16.
template <typename T>
using Value = typename detail::Loaded<T>::Type;

/// N neighbours in one aligned access of at most 16 bytes. All accesses of this
/// header stay in the order in which they are written.
template <int N, int H = Plain, typename T>
SD_DEVICE Vec<Value<T>, N> loadMany(T *address) {
  return detail::loadValues<N, H, false>(address, true, Value<T>());
}
/// Where `active` is false it reads nothing, with no branch.
template <int N, int H = Plain, typename T>
SD_DEVICE Vec<Value<T>, N> loadMany(T *address, bool active,
                                    Value<T> otherwise = {}) {
  return detail::loadValues<N, H, true>(address, active, otherwise);
}
/// One value.
template <int H = Plain, typename T>
SD_DEVICE Value<T> load(T *address) {
  return loadMany<1, H>(address)[0];
}
/// One value, or `otherwise`.
template <int H = Plain, typename T>
SD_DEVICE Value<T> load(T *address, bool active, Value<T> otherwise = {}) {
  return loadMany<1, H>(address, active, otherwise)[0];
}
/// If `mask` has that bit, it takes the value at a shared address, which it
/// moves on. Otherwise it gives 0.
template <typename T>
SD_DEVICE T loadNext(T *&address, int mask, int bit) {
  bool has = mask & 1u << bit;
  T value = load<Shared>(address, has);
  address += has;
  return value;
}
/// Neighbours in one aligned access of 2 to 16 bytes.
template <int H = Plain, typename T, typename... Values>
SD_DEVICE void store(T *address, Values... values) {
  detail::storeWords<H>((H & 7) == Shared ? __cvta_generic_to_shared(address)
                                          : u64(address),
                        Vec<T, sizeof...(values)>{T(values)...});
}
/// Starts to bring a line into L2.
SD_DEVICE void prefetch(const void *address) {
  asm volatile("prefetch.global.L2 [%0];" ::"l"(address));
}
/// Starts a copy of 4, 8 or 16 bytes from global to shared memory.
template <int Bytes>
SD_DEVICE void copyAsync(void *to, const void *from) {
  if constexpr (Bytes == 16)
    asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" ::"r"(
                     detail::sharedAddress(to)),
                 "l"(from)
                 : "memory");
  else
    asm volatile("cp.async.ca.shared.global [%0], [%1], %2;" ::"r"(
                     detail::sharedAddress(to)),
                 "l"(from), "n"(Bytes)
                 : "memory");
}
/// Waits for this thread's copies.
SD_DEVICE void copyWait() { asm volatile("cp.async.wait_all;" ::: "memory"); }

/// Adds atomically to neighbours, and waits for nothing. On sm_90 two or four
/// floats in global memory take one instruction.
template <int H = Plain, typename T, typename... Values>
SD_DEVICE void addAtomically(T *address, Values... given) {
  constexpr int N = sizeof...(given);
  Vec<T, N> values{T(given)...};
  if constexpr (SD_CHIP >= 90 && H == Plain && N > 1 && sizeof(T) == 4 &&
                T(0.5) > 0) {
    if constexpr (N == 2)
      asm volatile("red.global.add.v2.f32 [%0], {%1, %2};" ::"l"(address),
                   "f"(values[0]), "f"(values[1])
                   : "memory");
    else
      asm volatile(
          "red.global.add.v4.f32 [%0], {%1, %2, %3, %4};" ::"l"(address),
          "f"(values[0]), "f"(values[1]), "f"(values[2]), "f"(values[3])
          : "memory");
  } else {
    SD_UNROLL for (int i = 0; i < N;
                   ++i) if constexpr (sizeof(T) == 8 && T(0.5) == 0)
        atomicAdd((u64 *)address + i, values[i]);
    else atomicAdd(address + i, values[i]);
  }
}
/// Publishes this thread's stores, and counts an arrival. It returns the number
/// of earlier ones, and the arrival that gets `last` resets the counter.
SD_DEVICE int ticket(int *counter, int last) {
  asm volatile("atom.release.gpu.global.inc.u32 %0, [%1], %0;"
               : "+r"(last)
               : "l"(counter)
               : "memory");
  return last;
}

/// The value of lane `lane`. As in all that follows, the whole warp takes part.
template <typename T>
SD_DEVICE T shuffle(T value, int lane) {
  return __shfl_sync(~0u, value, lane);
}
/// That of the lane whose number differs in these bits.
template <typename T>
SD_DEVICE T shuffleXor(T value, int bits) {
  return __shfl_xor_sync(~0u, value, bits);
}
/// That of the lane so far below, or its own.
template <typename T>
SD_DEVICE T shuffleUp(T value, int distance) {
  return __shfl_up_sync(~0u, value, distance);
}
/// A bit from each lane.
SD_DEVICE int votes(bool vote) { return __ballot_sync(~0u, vote); }
/// The sum over each `Lanes` neighbouring lanes, in all of them.
template <int Lanes = 32, typename T>
SD_DEVICE T warpSum(T value) {
  SD_UNROLL for (int bit = Lanes / 2; bit; bit /= 2) value +=
      shuffleXor(value, bit);
  return value;
}
/// The sum of the lanes up to this one, from the last that `starts` a segment.
template <typename T>
SD_DEVICE T warpScan(T value, bool starts = false) {
  int lane = threadIdx.x % 32,
      first = 31 - __clz((votes(starts) | 1) & ~0u >> (31 - lane));
  SD_UNROLL for (int distance = 1; distance < 32;
                 distance *= 2) if (T other = shuffleUp(value, distance);
                                    lane - distance >= first) value += other;
  return value;
}
/// The sum of the block's threads up to this one. `scratch` has room for 32 in
/// shared memory.
template <typename T>
SD_DEVICE T blockScan(T value, T *scratch) {
  int lane = threadIdx.x % 32, warp = threadIdx.x / 32;
  value = warpScan(value);
  if (lane == 31)
    scratch[warp] = value;
  __syncthreads();
  value += warpSum(lane < warp ? scratch[lane] : T());
  __syncthreads();
  return value;
}

/// Waits for all threads of the cluster, and sees their stores.
SD_DEVICE void clusterBarrier() {
  asm volatile("barrier.cluster.arrive; barrier.cluster.wait;" ::: "memory");
}
/// Stores to that place of the shared memory of block `rank` of the cluster.
template <int H = Plain, typename T, typename... Values>
SD_DEVICE void storeRemote(T *address, int rank, Values... values) {
  detail::storeWords<H | detail::Remote>(
      detail::remoteAddress(address, rank),
      Vec<T, sizeof...(values)>{T(values)...});
}
/// Loads 4 or 8 bytes from there.
template <typename T>
SD_DEVICE T loadRemote(T *address, int rank) {
  u32 place = detail::remoteAddress(address, rank);
  Vec<u32, sizeof(T) / 4> w;
  if constexpr (sizeof(T) == 4)
    asm volatile("ld.shared::cluster.b32 %0, [%1];"
                 : "=r"(w[0])
                 : "r"(place)
                 : "memory");
  else
    asm volatile("ld.shared::cluster.v2.b32 {%0, %1}, [%2];"
                 : "=r"(w[0]), "=r"(w[1])
                 : "r"(place)
                 : "memory");
  return bitCast<T>(w);
}
/// Lets the next launch start, if that has overlap.
SD_DEVICE void releaseGrid() {
  if constexpr (SD_CHIP >= 90)
    asm volatile("griddepcontrol.launch_dependents;");
}
/// Waits for the launches before this one.
SD_DEVICE void waitForGrid() {
  if constexpr (SD_CHIP >= 90)
    asm volatile("griddepcontrol.wait;" ::: "memory");
}

/// What tensor cores multiply. A unit is one number, or two of 16 bits in a
/// float.
enum Factors { TF32, F64, F16, BF16 };

#define SD_MMA(shape, sum, factor, in)                                         \
  asm volatile("mma.sync.aligned." shape ".row.col" factor                     \
               " {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, "               \
               "{%0, %1, %2, %3};"                                             \
               : sum(c0), sum(c1), sum(c2), sum(c3)                            \
               : in(a0), in(a1), in(a2), in(a3), in(b0), in(b1))
#define SD_WORD(unit) "r"(__float_as_int(unit))
#define SD_PAIR(first, second, a, b)                                           \
  asm volatile("mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 {%0, %1}, "    \
               "{%2}, {%3}, {%0, %1};"                                         \
               : "+d"(first), "+d"(second)                                     \
               : "d"(a), "d"(b))

/// c += a b, for 16 x 8 and 8 x 8 units. Lane 4g + t has of c (g, 2t),
/// (g, 2t + 1), (g + 8, 2t) and (g + 8, 2t + 1); of a (g, t), (g + 8, t),
/// (g, t + 4) and (g + 8, t + 4); and of b (t, g) and (t + 4, g).
template <Factors F, typename T>
SD_DEVICE void mma(T &c0, T &c1, T &c2, T &c3, T a0, T a1, T a2, T a3, T b0,
                   T b1) {
  if constexpr (F == TF32) {
    SD_MMA("m16n8k8", "+f", ".f32.tf32.tf32.f32", SD_WORD);
  } else if constexpr (F == F16) {
    SD_MMA("m16n8k16", "+f", ".f32.f16.f16.f32", SD_WORD);
  } else if constexpr (F == BF16) {
    SD_MMA("m16n8k16", "+f", ".f32.bf16.bf16.f32", SD_WORD);
  } else if constexpr (SD_CHIP >= 90) {
    SD_MMA("m16n8k8", "+d", ".f64.f64.f64.f64", "d");
  } else {
    SD_PAIR(c0, c1, a0, b0);
    SD_PAIR(c0, c1, a2, b1);
    SD_PAIR(c2, c3, a1, b0);
    SD_PAIR(c2, c3, a3, b1);
  }
}

// The sums are operands 6 and later.
#define SD_LIST4 "%6,%7,%8,%9"
#define SD_LIST8 SD_LIST4 ",%10,%11,%12,%13"
#define SD_TENS(t) ",%" #t "4,%" #t "5,%" #t "6,%" #t "7,%" #t "8,%" #t "9"
#define SD_TEN(t) ",%" #t "0,%" #t "1,%" #t "2,%" #t "3" SD_TENS(t)
#define SD_LIST16 SD_LIST8 SD_TENS(1) ",%20,%21"
#define SD_LIST32                                                              \
  SD_LIST16 ",%22,%23" SD_TENS(2) ",%30,%31,%32,%33,%34,%35,%36,%37"
#define SD_LIST64 SD_LIST32 ",%38,%39" SD_TEN(4) SD_TEN(5) SD_TEN(6)
#define SD_LIST128                                                             \
  SD_LIST64 SD_TEN(7) SD_TEN(8) SD_TEN(9) SD_TEN(10) SD_TEN(11)                \
      SD_TEN(12) ",%130,%131,%132,%133"
#define SD_SUMS4(i) "+f"(c[i]), "+f"(c[i + 1]), "+f"(c[i + 2]), "+f"(c[i + 3])
#define SD_SUMS8(i) SD_SUMS4(i), SD_SUMS4(i + 4)
#define SD_SUMS16(i) SD_SUMS8(i), SD_SUMS8(i + 8)
#define SD_SUMS32(i) SD_SUMS16(i), SD_SUMS16(i + 16)
#define SD_SUMS64(i) SD_SUMS32(i), SD_SUMS32(i + 32)
#define SD_SUMS128(i) SD_SUMS64(i), SD_SUMS64(i + 64)
#define SD_WGMMA(sums, columns, factor, turns)                                 \
  if constexpr (N == sums)                                                     \
    asm volatile("{ .reg .pred p; setp.ne.b32 p, %5, 0; "                      \
                 "wgmma.mma_async.sync.aligned.m64n" #columns factor           \
                 " {" SD_LIST##sums "}, {%0, %1, %2, %3}, %4, p, 1, 1" turns   \
                                    "; }"                                      \
                 : "+r"(a[0]), "+r"(a[1]), "+r"(a[2]), "+r"(a[3]), "+l"(b),    \
                   "+r"(adds), SD_SUMS##sums(0));
#define SD_WGMMAS(factor, turns)                                               \
  SD_WGMMA(4, 8, factor, turns)                                                \
  SD_WGMMA(8, 16, factor, turns)                                               \
  SD_WGMMA(16, 32, factor, turns)                                              \
  SD_WGMMA(32, 64, factor, turns)                                              \
  SD_WGMMA(64, 128, factor, turns)                                             \
  SD_WGMMA(128, 256, factor, turns)

/// For sm_90: the b of warpgroupMma, in shared memory. It has pieces of 8 lines
/// of `line` bytes, `columnStride` bytes apart along its columns and
/// `depthStride` along its depth. With TF32 a line has 16 bytes, which are four
/// rows of a column. With 16 bits it has up to 128, of one row, and byte i of a
/// piece lies at i ^ (i / 128 * 16).
SD_DEVICE u64 describe(const void *start, int line, int columnStride,
                       int depthStride) {
  u32 swizzle = line == 16 ? 0 : line == 32 ? 3 : line == 64 ? 2 : 1;
  u32 low = (detail::sharedAddress(start) >> 4 & 0x3fff) +
            ((swizzle ? columnStride : depthStride) << 12);
  return u64((swizzle ? depthStride : columnStride) / 16 + (swizzle << 30))
             << 32 |
         low;
}
/// All who have stored such a b call this, and then meet at a barrier.
SD_DEVICE void warpgroupPublish() {
  asm volatile("fence.proxy.async.shared::cta;" ::: "memory");
}
/// Comes before some warpgroupMmas, once their a and c are computed.
template <int N>
SD_DEVICE void warpgroupBegin(Vec<float, N> &c) {
  SD_UNROLL for (int i = 0; i < N; ++i) asm volatile("" : "+f"(c[i]));
  asm volatile("wgmma.fence.sync.aligned;" ::: "memory");
}
/// Four warps each start N / 4 mmas, on the same b. N is a power of two. Unless
/// it `adds`, c starts as zero.
template <Factors F, int N>
SD_DEVICE void warpgroupMma(Vec<float, N> &c, float a0, float a1, float a2,
                            float a3, u64 b, int adds) {
  static_assert(F != F64 && N >= 4 && N <= 128 && (N & (N - 1)) == 0);
  auto a = bitCast<Vec<int, 4>>(Vec<float, 4>{a0, a1, a2, a3});
  if constexpr (F == TF32) {
    SD_WGMMAS("k8.f32.tf32.tf32", "")
  } else if constexpr (F == F16) {
    SD_WGMMAS("k16.f32.f16.f16", ", 1")
  } else {
    SD_WGMMAS("k16.f32.bf16.bf16", ", 1")
  }
}
/// Waits for them.
template <int N>
SD_DEVICE void warpgroupEnd(Vec<float, N> &c) {
  asm volatile(
      "wgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned 0;" ::
          : "memory");
  SD_UNROLL for (int i = 0; i < N; ++i) asm volatile("" : "+f"(c[i]));
}

} // namespace sd

#endif // SPARSEDITTO_INCLUDE_SPARSEDITTO_CUH
