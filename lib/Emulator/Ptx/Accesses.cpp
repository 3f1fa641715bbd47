//===- Accesses.cpp - Instructions that use memory ------------------------===//

#include "Machine.h"

#include <cfloat>
#include <cmath>
#include <cstring>

using namespace sparseditto;
using namespace sparseditto::emulator;
using namespace sparseditto::emulator::ptx;

void Thread::fault(std::string message) {
  if (std::string &first = block->launch->fault; first.empty())
    first = concat("block (", registers[BlockX], ", ", registers[BlockY],
                   "): thread ", registers[ThreadId], ", at ", at->text, ": ",
                   message);
  state = State::Done;
}

char *Thread::find(Space space, uint64_t address, uint32_t bytes,
                   uint32_t alignment) {
  Launch &launch = *block->launch;
  const Code &code = launch.code;
  if (address % alignment) {
    fault("an access is not aligned to its size");
    return nullptr;
  }
  if (space == Global && address >= windowOf(Shared) &&
      address < windowOf(Parameter))
    space = Space(address / windowOf(Shared));
  uint64_t offset = uint32_t(address);
  auto within = [&](const void *start, size_t size) {
    return offset + bytes <= size
               ? const_cast<char *>(static_cast<const char *>(start)) + offset
               : nullptr;
  };
  char *host = nullptr;
  if (space == Global) {
    host = launch.memory.find(address, bytes);
  } else if (space == Local) {
    host = within(local, code.localBytes);
  } else if (space == Constant) {
    host = within(code.constants.data(), code.constants.size());
  } else if (space == Parameter) {
    host = within(launch.parameters.data(), 8 * launch.parameters.size());
  } else if (size_t rank = offset >> kRankShift;
             rank <= block->cluster.size()) {
    Block &owner = rank ? block->cluster[rank - 1] : *block;
    offset %= 1 << kRankShift;
    if (owner.running)
      host = within(owner.shared.data(), offset < code.sharedStart
                                             ? launch.shape.sharedBytes
                                             : kSharedEnd);
  }
  const char *names[] = {"", "shared", "local", "constant", "parameter"};
  if (!host)
    fault(space == Global
              ? launch.memory.describeMiss(address, bytes).message
              : concat("an access of ", bytes,
                       " bytes is out of bounds: offset ", int32_t(offset),
                       " of ", names[space], " memory"));
  return host;
}

void Thread::write(char *target, const void *source, size_t bytes) {
  block->launch->hasMoved |= std::memcmp(target, source, bytes) != 0;
  std::memmove(target, source, bytes);
}

static Space takeSpace(Instruction &op) {
  if (op.takeOneOf({"shared::cta", "shared::cluster"}) >= 0)
    return Shared;
  return Space(std::max(
      0, op.takeOneOf({"global", "shared", "local", "const", "param"})));
}

/// Whether another thread's store may be awaited with it. One thread runs at a
/// time, so no order needs more.
static bool takeOrder(Instruction &op) {
  op.takeOneOf({"cta", "cluster", "gpu", "sys"});
  return op.takeOneOf({"weak", "nc", "ca", "cs", "lu", "wb", "wt", "cg", "cv",
                       "volatile", "relaxed", "acquire", "release",
                       "acq_rel"}) > 6;
}

static Action decodeLoadOrStore(Instruction &op) {
  Space space = takeSpace(op);
  Type type = op.types[0];
  op.take("nc");
  op.takeOneOf({"v2", "v4"});
  bool polls = takeOrder(op), isLoad = op.name != "st";
  op.leastOperands = 2;
  return [=, size = type.bits * type.count / 8](Thread &t) {
    size_t count = t.items(!isLoad);
    char *host = t.find(space, t.get(isLoad), count * size, count * size);
    t.hasPolled |= polls && isLoad;
    for (size_t i = 0; host && i < count; ++i, host += size) {
      uint64_t word = isLoad ? 0 : t.get(1, i);
      if (!isLoad) {
        t.write(host, &word, size);
        continue;
      }
      std::memcpy(&word, host, size);
      t.set(0, type.kind == Type::Signed ? type.extend(word) : word, i);
    }
  };
}

/// In global memory a GPU takes subnormal f32 for zero.
static uint64_t addReals(Type type, uint64_t a, uint64_t b, bool isGlobal) {
  auto flush = [&](double value) {
    return isGlobal && type.bits == 32 && std::abs(value) < FLT_MIN
               ? std::copysign(0, value)
               : value;
  };
  uint64_t sums = 0;
  for (unsigned shift = 0; shift < 16 * type.count; shift += 16)
    sums |= type.fromReal(flush(flush(type.toReal(a >> shift)) +
                                flush(type.toReal(b >> shift))))
            << shift;
  return sums;
}

static Action decodeAtomic(Instruction &op) {
  enum { Add, And, Or, Xor, Min, Max, Increment, Exchange, Swap };
  Space space = takeSpace(op);
  Type type = op.types[0];
  takeOrder(op);
  op.take("noftz");
  op.takeOneOf({"v2", "v4"});
  int kind = op.takeOneOf(
      {"add", "and", "or", "xor", "min", "max", "inc", "exch", "cas"});
  if (kind < 0 || (type.isReal() && kind != Add))
    return nullptr;
  size_t place = op.name == "atom", size = type.bits * type.count / 8;
  op.leastOperands = place + 2 + (kind == Swap);
  return [=](Thread &t) {
    size_t count = t.items(place + 1);
    uint64_t address = t.get(place);
    char *host = t.find(space, address, count * size, count * size);
    t.hasPolled |= place;
    for (size_t i = 0; host && i < count; ++i, host += size) {
      uint64_t old = 0, given = t.get(place + 1, i);
      std::memcpy(&old, host, size);
      uint64_t a = type.extend(old), b = type.extend(given);
      bool isLess = type.kind == Type::Signed ? int64_t(a) < int64_t(b) : a < b;
      const uint64_t results[] = {
          type.isReal()
              ? addReals(type, old, given,
                         space == Global && !Memory::isShared(address))
              : a + b,
          a & b,
          a | b,
          a ^ b,
          isLess ? a : b,
          isLess ? b : a,
          isLess ? a + 1 : 0,
          b,
          kind == Swap && a == b ? t.get(3) : a};
      t.write(host, &results[kind], size);
      if (i < place * t.items(0))
        t.set(0, old, i);
    }
  };
}

namespace {
/// What this emulator keeps in the eight bytes of an mbarrier.
struct MemoryBarrier {
  int32_t bytes;
  int16_t pending;
  uint16_t expected : 15, phase : 1;
};
} // namespace

/// Returns the phase in which it has done so.
static bool arriveAt(Thread &t, Space space, uint64_t address, int arrivals,
                     int32_t bytes) {
  char *host = t.find(space, address, 8, 8);
  if (!host)
    return false;
  MemoryBarrier barrier;
  std::memcpy(&barrier, host, 8);
  bool phase = barrier.phase;
  barrier.bytes += bytes;
  barrier.pending = int16_t(barrier.pending - arrivals);
  if (!barrier.pending && !barrier.bytes && (arrivals || bytes)) {
    barrier.phase = !phase;
    barrier.pending = barrier.expected;
  }
  t.write(host, &barrier, 8);
  return phase;
}

static Action decodeMemoryBarrier(Instruction &op) {
  Space space = takeSpace(op);
  takeOrder(op);
  op.leastOperands = 2;
  if (op.take("init"))
    return [=](Thread &t) {
      MemoryBarrier fresh{0, int16_t(t.get(1)), uint16_t(t.get(1)), 0};
      if (char *host = t.find(space, t.get(0), 8, 8))
        t.write(host, &fresh, 8);
    };
  bool expects = op.take("expect_tx");
  if (op.take("arrive"))
    return [=](Thread &t) {
      int given = t.items(2) ? int(t.get(2)) : 1;
      t.set(0,
            arriveAt(t, space, t.get(1), expects ? 1 : given, expects * given));
    };
  if (expects)
    return [=](Thread &t) { arriveAt(t, space, t.get(0), 0, int(t.get(1))); };
  if (op.takeOneOf({"try_wait", "test_wait"}) < 0)
    return nullptr;
  op.take("parity");
  op.leastOperands = 3;
  return [=](Thread &t) {
    t.hasPolled = true;
    t.set(0, arriveAt(t, space, t.get(1), 0, 0) != (t.get(2) & 1));
  };
}

/// It is done at once.
static Action decodeBulkCopy(Instruction &op) {
  if (op.takeOneOf({"commit_group", "wait_group", "prefetch"}) >= 0) {
    op.modifiers.clear();
    return [](Thread &) {};
  }
  bool isIn = op.take("mbarrier::complete_tx::bytes"),
       isToMany = op.take("multicast::cluster");
  Space from = op.take("global") && isIn ? Global : Shared;
  op.take("bulk_group");
  takeSpace(op);
  takeSpace(op);
  op.leastOperands = 3 + isIn + isToMany;
  return [=](Thread &t) {
    auto bytes = uint32_t(t.get(2));
    for (uint32_t rank = 0, ranks = isToMany ? uint16_t(t.get(4)) : 1; ranks;
         ++rank, ranks /= 2) {
      if (ranks % 2 == 0)
        continue;
      uint32_t other = isToMany ? (rank + 1) << kRankShift : 0;
      char *source = t.find(from, t.get(1), bytes, 16),
           *target =
               t.find(isIn ? Shared : Global, t.get(0) + other, bytes, 16);
      if (bytes % 16)
        t.fault("a bulk copy is not of a multiple of 16 bytes");
      if (source && target)
        t.write(target, source, bytes);
      if (isIn)
        arriveAt(t, Shared, t.get(3) + other, 0, -int32_t(bytes));
    }
  };
}

/// A copy arrives only when it is waited for.
static Action decodeCopy(Instruction &op) {
  if (op.take("bulk"))
    return decodeBulkCopy(op);
  if (op.take("commit_group"))
    return [](Thread &t) { ++t.copyGroups; };
  if (op.takeOneOf({"wait_group", "wait_all"}) >= 0)
    return [](Thread &t) {
      std::erase_if(t.copies, [&](const Thread::Copy &copy) {
        bool isDue = !t.items(0) || copy.group + t.get(0) < t.copyGroups;
        if (isDue)
          t.write(copy.target, copy.source, copy.bytes);
        return isDue;
      });
    };
  op.takeOneOf({"ca", "cg"});
  op.take("global");
  takeSpace(op);
  op.leastOperands = 3;
  size_t hints = llvm::StringRef(op.text).contains("cache_hint");
  return [=](Thread &t) {
    static constexpr char kZeros[16] = {};
    uint32_t bytes = std::clamp<uint32_t>(t.get(2), 4, 16),
             given = t.items(3 + hints) ? std::min<uint32_t>(t.get(3), bytes)
                                        : bytes;
    char *target = t.find(Shared, t.get(0), bytes, bytes);
    const char *source =
        given ? t.find(Global, t.get(1), given, bytes) : kZeros;
    if (!target || !source)
      return;
    t.copies.push_back({target, source, given, t.copyGroups});
    t.copies.push_back({target + given, kZeros, bytes - given, t.copyGroups});
  };
}

Action ptx::decodeAccess(Instruction &op) {
  llvm::StringRef name = op.name;
  if (llvm::is_contained({"prefetch", "createpolicy", "fence", "membar",
                          "griddepcontrol", "setmaxnreg"},
                         name)) {
    op.modifiers.clear();
    return [](Thread &) {};
  }
  if (name == "cp" && op.take("async"))
    return decodeCopy(op);
  if (op.types.empty())
    return nullptr;
  if (name == "ld" || name == "ldu" || name == "st")
    return decodeLoadOrStore(op);
  if (name == "atom" || name == "red")
    return decodeAtomic(op);
  if (name == "mbarrier")
    return decodeMemoryBarrier(op);
  if (name == "cvta") {
    op.leastOperands = 2;
    return [window = windowOf(takeSpace(op)), isTo = op.take("to")](Thread &t) {
      t.set(0, !window ? t.get(1) : uint32_t(t.get(1)) + (isTo ? 0 : window));
    };
  }
  if (name != "mapa")
    return nullptr;
  takeSpace(op);
  op.leastOperands = 3;
  return [](Thread &t) {
    t.set(0, (t.get(1) & ~(uint64_t(0xff) << kRankShift)) |
                 uint64_t(uint8_t(t.get(2) + 1)) << kRankShift);
  };
}
