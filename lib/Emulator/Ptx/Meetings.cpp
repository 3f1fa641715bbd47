//===- Meetings.cpp - Branches, and where threads meet --------------------===//

#include "../TensorCore.h"
#include "Machine.h"

#include <bit>
#include <cstring>

using namespace sparseditto;
using namespace sparseditto::emulator;
using namespace sparseditto::emulator::ptx;
using llvm::StringRef;
using State = Thread::State;

/// Its last operand says which lanes meet.
static Action meetMask(Instruction &op, size_t operands,
                       std::function<void(const Lanes &)> together) {
  op.take("sync");
  op.leastOperands = operands;
  op.together = std::move(together);
  return [=](Thread &t) {
    t.awaited = t.get(operands - 1);
    t.state = State::AtLanes;
    if (!(t.awaited >> t.lane() & 1))
      t.fault("it has a mask without its own lane");
  };
}

/// Each lane's first operand gets `function` of what all offer in their second.
template <typename Function>
static Action exchange(Instruction &op, size_t operands, Function function) {
  return meetMask(op, operands, [=](const Lanes &lanes) {
    // What an absent lane gives is undefined.
    std::array<uint64_t, kLanes> offers;
    offers.fill(~0ULL);
    lanes.forEach([&](Thread &t) { offers[t.lane()] = t.get(1); });
    lanes.forEach([&](Thread &t) { t.set(0, function(t, lanes, offers)); });
  });
}

static Action decodeShuffle(Instruction &op) {
  enum { Up, Down, Xor, From };
  int mode = op.takeOneOf({"up", "down", "bfly", "idx"});
  return exchange(op, 5, [=](Thread &t, const Lanes &, const auto &offers) {
    int lane = int(t.lane()), given = int(t.get(2) % kLanes),
        segment = int(t.get(3) >> 8) & 31,
        limit = (lane & segment) | (int(t.get(3)) & 31 & ~segment);
    int source = mode == Up     ? lane - given
                 : mode == Down ? lane + given
                 : mode == Xor  ? lane ^ given
                                : (lane & segment) | (given & ~segment);
    bool isInRange = mode == Up ? source >= limit : source <= limit;
    if (t.items(0) > 1)
      t.set(0, isInRange, 1);
    return offers[isInRange ? source : lane];
  });
}

static uint32_t lanesWhere(const Lanes &lanes, auto holds) {
  uint32_t mask = 0;
  lanes.forEach(
      [&](Thread &t) { mask |= uint32_t(holds(t.lane())) << t.lane(); });
  return mask;
}

static Action decodeVote(Instruction &op) {
  int mode = op.takeOneOf({"all", "any", "uni", "ballot"});
  return exchange(op, 3, [=](Thread &, const Lanes &lanes, const auto &offers) {
    uint32_t votes =
        lanesWhere(lanes, [&](int lane) { return offers[lane] & 1; });
    const uint32_t results[] = {votes == lanes.mask, votes != 0,
                                !votes || votes == lanes.mask, votes};
    return results[mode & 3];
  });
}

static Action decodeReduction(Instruction &op) {
  int kind = op.takeOneOf({"add", "and", "or", "xor", "min", "max"});
  if (kind < 0 || op.types.empty() || op.types[0].isReal())
    return nullptr;
  return exchange(op, 3,
                  [=, type = op.types[0]](Thread &, const Lanes &lanes,
                                          const auto &offers) {
                    std::optional<int64_t> total;
                    lanes.forEach([&](Thread &t) {
                      auto b = int64_t(type.extend(offers[t.lane()])),
                           a = total.value_or(0);
                      const int64_t results[] = {
                          a + b, a & b,          a | b,
                          a ^ b, std::min(a, b), std::max(a, b)};
                      total = total ? results[kind] : b;
                    });
                    return *total;
                  });
}

/// For an instruction that the whole warp executes together.
static Action meetWarp(Instruction &op,
                       std::function<void(Thread *)> together) {
  op.take("sync");
  op.take("aligned");
  op.together = [together = std::move(together)](const Lanes &lanes) {
    if (lanes.mask == ~0U)
      return together(lanes.warp);
    lanes.forEach([](Thread &t) { t.fault("it needs the whole warp"); });
  };
  return [](Thread &t) {
    t.awaited = ~0U;
    t.state = State::AtLanes;
  };
}

static uint64_t loadShared(Thread &t, uint64_t address, uint32_t bytes) {
  uint64_t word = 0;
  if (const char *host = t.find(Shared, address, bytes, bytes))
    std::memcpy(&word, host, bytes);
  return word;
}

static Action decodeMatrixLoad(Instruction &op) {
  op.take("m8n8");
  op.takeOneOf({"x1", "x2", "x4"});
  op.takeOneOf({"shared", "shared::cta"});
  op.leastOperands = 2;
  return meetWarp(op, [isTurned = op.take("trans")](Thread *warp) {
    uint64_t rows[kLanes];
    for (unsigned lane = 0; lane < kLanes; ++lane)
      rows[lane] = warp[lane].get(1);
    for (Thread &t : std::span(warp, kLanes))
      for (size_t matrix = 0; matrix < std::min<size_t>(t.items(0), 4);
           ++matrix) {
        auto element = [&](unsigned i) {
          unsigned row = t.lane() / 4, column = t.lane() % 4 * 2 + i;
          if (isTurned)
            std::swap(row, column);
          return loadShared(t, rows[8 * matrix + row] + 2 * uint64_t(column),
                            2);
        };
        t.set(0, element(0) | element(1) << 16, matrix);
      }
  });
}

/// `unitOf` gives a lane's units of a, b and c, and the sums go to its results
/// from `first` on.
static void multiplyUnits(Thread *warp, MmaType factors, size_t first,
                          auto unitOf) {
  std::array<MmaUnits, kLanes> units;
  std::array<Fragment, kLanes> fragments;
  for (unsigned lane = 0; lane < kLanes; ++lane) {
    for (size_t i = 0; i < units[lane].size(); ++i)
      units[lane][i] = unitOf(warp[lane], i);
    fragments[lane] = {factors, units[lane]};
  }
  for (unsigned lane = 0; lane < kLanes; ++lane) {
    multiplyFragments(factors, fragments, int(lane), units[lane]);
    for (size_t i = 0; i < 4; ++i)
      warp[lane].set(0, units[lane][6 + i], first + i);
  }
}

/// Nothing for sums in 16 bits, or for integers.
static std::optional<MmaType> takeFactors(Instruction &op) {
  if (op.types.empty() || !op.types[0].isReal() || op.types[0].bits < 32)
    return std::nullopt;
  if (op.take("tf32") && op.take("tf32"))
    return MmaType::TF32;
  return op.types.size() < 3 || !op.types[1].isReal() ? std::optional<MmaType>()
         : op.types[1].bits == 64                     ? MmaType::F64
         : op.types[1].kind == Type::Float            ? MmaType::F16
                                                      : MmaType::BF16;
}

static Action decodeMma(Instruction &op) {
  std::optional<MmaType> factors = takeFactors(op);
  op.take("row");
  op.take("col");
  if (!factors || !op.take(factors >= MmaType::F16 ? "m16n8k16" : "m16n8k8") ||
      !std::ranges::equal(op.operands, std::array{4U, 4U, 2U, 4U}, {},
                          [](auto &list) { return list.size(); }))
    return nullptr;
  return meetWarp(op, [=](Thread *warp) {
    multiplyUnits(warp, *factors, 0, [](Thread &t, size_t i) {
      return i < 4 ? t.get(1, i) : i < 6 ? t.get(2, i - 4) : t.get(3, i - 6);
    });
  });
}

/// A unit of the matrix that a descriptor of wgmma stands for. `line` is its
/// row of a or its column of b, and `depth` counts units.
static uint64_t describedUnit(Thread &t, uint64_t descriptor, bool isTurned,
                              uint64_t line, uint64_t depth) {
  auto field = [&](int shift) { return (descriptor >> shift & 0x3fff) * 16; };
  uint64_t swizzle = descriptor >> 62, width = swizzle ? 256 >> swizzle : 16,
           leading = field(16), other = field(32);
  auto load = [&](uint64_t offset, uint32_t bytes) {
    uint64_t address = field(0) + offset;
    return loadShared(t, address ^ (address >> 3 & (width - 16)), bytes);
  };
  if (!isTurned)
    return load(line / 8 * other + line % 8 * width + depth % 4 * 4 +
                    depth / 4 * (swizzle ? 16 : leading),
                4);
  if (swizzle)
    std::swap(leading, other);
  auto half = [&](uint64_t row) {
    return load(2 * line / width * other + 2 * line % width + row % 8 * width +
                    row / 8 * leading,
                2);
  };
  return half(2 * depth) | half(2 * depth + 1) << 16;
}

/// Each warp does its 16 rows, at once.
static Action decodeWarpgroupMma(Instruction &op) {
  if (!op.take("mma_async")) {
    op.modifiers.clear();
    return [](Thread &) {};
  }
  std::optional<MmaType> factors = takeFactors(op);
  bool hasPairs = factors >= MmaType::F16;
  if (!factors || op.operands.size() < 6)
    return nullptr;
  size_t sums = op.operands[0].size(), ofA = op.operands[1].size();
  if (!op.take(concat("m64n", 2 * sums, "k", hasPairs ? 16 : 8)) || sums % 4 ||
      (ofA != 1 && ofA != 4) || op.operands[4][0].constant != 1 ||
      op.operands[5][0].constant != 1)
    return nullptr;
  bool turnsB = hasPairs && op.operands.back()[0].constant,
       turnsA = hasPairs && op.operands.end()[-2][0].constant;
  return meetWarp(op, [=](Thread *warp) {
    for (size_t first = 0; first < sums; first += 4)
      multiplyUnits(warp, *factors, first, [&](Thread &t, size_t i) {
        uint64_t group = t.lane() / 4, depth = t.lane() % 4;
        if (i >= 6)
          return t.get(3) & 1 ? t.get(0, first + i - 6) : 0;
        if (i >= 4)
          return describedUnit(t, t.get(2), turnsB, 2 * first + group,
                               depth + i % 2 * 4);
        return ofA == 4 ? t.get(1, i)
                        : describedUnit(t, t.get(1), turnsA,
                                        t.registers[WarpId] % 4 * 16 + group +
                                            i % 2 * 8,
                                        depth + i / 2 * 4);
      });
  });
}

void ptx::leaveBarrier(Thread &t, const Block::Barrier &barrier) {
  StringRef text = t.at->text;
  if (text.contains(".red."))
    t.set(0, text.contains(".popc") ? barrier.votes
             : text.contains(".or") ? barrier.votes != 0
                                    : barrier.votes == barrier.arrived);
  t.state = State::Ready;
}

static Action decodeBarrier(Instruction &op) {
  if (op.take("warp"))
    return meetMask(op, 1, [](const Lanes &) {});
  op.take("aligned");
  if (op.take("cluster")) {
    op.takeOneOf({"release", "relaxed", "acquire"});
    if (op.takeOneOf({"arrive", "wait"}) == 0)
      return [](Thread &t) { ++t.clusterArrivals; };
    return [](Thread &t) { t.state = State::AtCluster; };
  }
  enum { Wait, Arrive, Vote };
  op.take("cta");
  int kind = op.takeOneOf({"sync", "arrive", "red"});
  op.takeOneOf({"popc", "and", "or"});
  size_t votes = kind == Vote;
  op.leastOperands = 1 + 2 * votes;
  return [=](Thread &t) {
    size_t count = t.at->operands.size();
    size_t number = t.get(votes) % t.block->barriers.size();
    Block::Barrier &barrier = t.block->barriers[number];
    barrier.expected = count > 1 + 2 * votes ? t.get(1 + votes) : 0;
    ++barrier.arrived;
    barrier.votes += votes & t.get(count - 1);
    t.awaited = number;
    // One that goes on must not arrive again before the barrier has opened.
    t.state = kind == Arrive ? State::Yielding : State::AtBarrier;
  };
}

static void branch(Thread &t) {
  t.next = t.block->launch->code.instructions.data() + t.get(0);
  if (t.next > t.at)
    return;
  // Any clock runs, by a millisecond in each turn of a loop.
  t.registers[Clock] += 1'000'000;
  if (std::exchange(t.hasPolled, false))
    t.state = State::Yielding;
}

Action ptx::decodeMeeting(Instruction &op) {
  StringRef name = op.name;
  if (name == "bra" || name == "ret")
    op.take("uni");
  if (name == "bra")
    return branch;
  if (name == "ret" || name == "exit")
    return [](Thread &t) { t.state = State::Done; };
  if (name == "trap")
    return [](Thread &t) { t.fault("it traps"); };
  if (name == "nanosleep")
    return [](Thread &t) { t.hasPolled = true; };
  if (name == "bar" || name == "barrier")
    return decodeBarrier(op);
  if (name == "shfl")
    return decodeShuffle(op);
  if (name == "vote")
    return decodeVote(op);
  if (name == "redux")
    return decodeReduction(op);
  if (name == "match" && op.take("any") && !op.types.empty())
    return exchange(op, 3,
                    [type = op.types[0]](Thread &t, const Lanes &lanes,
                                         const auto &offers) {
                      return lanesWhere(lanes, [&](int lane) {
                        return !type.extend(offers[lane] ^ offers[t.lane()]);
                      });
                    });
  if (name == "activemask") {
    op.leastOperands = 1;
    op.together = [](const Lanes &lanes) {
      lanes.forEach([&](Thread &t) { t.set(0, lanes.mask); });
    };
    // It waits for no lane, and so gets those that have come as far.
    return [](Thread &t) {
      t.awaited = 0;
      t.state = State::AtLanes;
    };
  }
  if (name == "ldmatrix")
    return decodeMatrixLoad(op);
  if (name == "mma")
    return decodeMma(op);
  return name == "wgmma" ? decodeWarpgroupMma(op) : nullptr;
}
