//===- Grid.cpp - Running the threads of a PTX kernel ---------------------===//
//
// Unlike generated kernels, written ones may let lanes part and end early, and
// do not say where they poll. So their threads have a scheduler of their own.
//
//===----------------------------------------------------------------------===//

#include "Machine.h"

#include "llvm/ADT/STLExtras.h"

#include <cstring>
#include <list>

using namespace sparseditto;
using namespace sparseditto::emulator;
using namespace sparseditto::emulator::ptx;
using State = Thread::State;
using Cluster = std::vector<Block>;

/// Further blocks start only while all are polling, up to about as many threads
/// as a GPU holds.
static constexpr size_t kMostResidentThreads = 1 << 18;

static void startBlock(Block &block, uint64_t x, uint64_t y) {
  const Code &code = block.launch->code;
  const LaunchShape &shape = block.launch->shape;
  block.registers.resize(size_t(shape.block) * code.slots, ~0ULL);
  block.local.assign(size_t(shape.block) * code.localBytes, -1);
  block.shared.resize(kSharedEnd);
  std::fill_n(block.shared.begin(), shape.sharedBytes, -1);
  std::fill(block.shared.begin() + code.sharedStart, block.shared.end(), -1);
  block.threads.clear();
  block.barriers = {};
  block.running = shape.block;
  for (uint64_t id = 0; id < shape.block; ++id) {
    uint64_t *registers = &block.registers[id * code.slots],
             below = (1ULL << id % kLanes) - 1, upTo = 2 * below + 1;
    const uint64_t first[] = {0,
                              1,
                              0,
                              id,
                              shape.block,
                              x,
                              y,
                              shape.gridX,
                              shape.gridY,
                              id % kLanes,
                              id / kLanes,
                              below,
                              upTo,
                              ~upTo,
                              ~below,
                              x % shape.cluster,
                              shape.cluster,
                              x / shape.cluster,
                              shape.sharedBytes,
                              0};
    static_assert(std::size(first) == FirstDeclared);
    llvm::copy(first, registers);
    block.threads.push_back({&block, registers,
                             block.local.data() + id * code.localBytes, nullptr,
                             code.instructions.data()});
  }
}

static void runThread(Thread &t) {
  Launch &launch = *t.block->launch;
  const Instruction *end = std::to_address(launch.code.instructions.end());
  while (t.state == State::Ready) {
    if (t.next == end)
      t.state = State::Done;
    else if (t.at = t.next++; t.read(t.at->guard) & 1)
      t.at->run(t);
  }
  if (t.state == State::Done) {
    --t.block->running;
    launch.hasMoved = true;
  }
}

/// Lets lanes go on whose partners have all come or ended. Returns whether
/// there were any.
static bool joinLanes(std::span<Thread> warp) {
  bool hasJoined = false;
  for (Thread &t : warp) {
    if (t.state != State::AtLanes)
      continue;
    Lanes lanes{warp.data(), 0};
    bool isWhole = true;
    for (Thread &other : warp) {
      bool isHere =
          other.state == State::AtLanes && other.awaited == t.awaited &&
          (other.at == t.at || (t.awaited && other.at->text == t.at->text));
      lanes.mask |= uint32_t(isHere) << other.lane();
      isWhole &= isHere || other.state == State::Done ||
                 !(t.awaited >> other.lane() & 1);
    }
    if (!isWhole)
      continue;
    t.at->together(lanes);
    lanes.forEach([](Thread &own) {
      if (own.state == State::AtLanes)
        own.state = State::Ready;
    });
    hasJoined = true;
  }
  return hasJoined;
}

/// Each lane runs as far as it can alone, so it sees no more of the others'
/// work than it has waited for. Returns whether any ran.
static bool runLanes(std::span<Thread> warp, bool isBackward) {
  bool hasRun = false;
  for (Thread &t : warp)
    if (t.state == State::Yielding)
      t.state = State::Ready;
  do {
    for (size_t i = 0; i < warp.size(); ++i)
      if (Thread &t = warp[isBackward ? warp.size() - 1 - i : i];
          t.state == State::Ready) {
        runThread(t);
        hasRun = true;
      }
  } while (warp[0].block->launch->fault.empty() && joinLanes(warp));
  return hasRun;
}

static void openBarriers(Block &block) {
  for (auto [number, barrier] : llvm::enumerate(block.barriers)) {
    if (!barrier.arrived ||
        barrier.arrived < (barrier.expected ? barrier.expected : block.running))
      continue;
    for (Thread &t : block.threads)
      if (t.state == State::AtBarrier && t.awaited == number)
        leaveBarrier(t, barrier);
    barrier = {};
  }
}

/// Gives each warp a turn. Returns whether any thread ran.
static bool runRound(Cluster &cluster, bool isBackward) {
  bool hasRun = false;
  uint32_t leastArrivals = UINT32_MAX;
  for (Block &block : cluster) {
    std::span threads = block.threads;
    size_t warps = llvm::divideCeil(threads.size(), kLanes);
    for (size_t i = 0; i < warps; ++i) {
      size_t first = (isBackward ? warps - 1 - i : i) * kLanes;
      hasRun |=
          runLanes(threads.subspan(
                       first, std::min<size_t>(kLanes, threads.size() - first)),
                   isBackward);
      openBarriers(block);
    }
    for (const Thread &t : threads)
      if (t.state != State::Done)
        leastArrivals = std::min(leastArrivals, t.clusterArrivals);
  }
  for (Block &block : cluster)
    for (Thread &t : block.threads)
      if (t.state == State::AtCluster && t.clusterArrivals <= leastArrivals)
        t.state = State::Ready;
  return hasRun;
}

Status ptx::run(const Code &code, Memory &memory, const LaunchShape &shape,
                std::span<void *> arguments, bool isBackward) {
  if (!shape.cluster || shape.gridX % shape.cluster)
    return fail("the grid is not made of whole clusters");
  if (shape.sharedBytes > code.sharedStart)
    return fail("it has too much shared memory");
  Launch launch{code, memory, shape};
  // The plan's names all have 64 bits.
  for (void *argument : arguments)
    std::memcpy(&launch.parameters.emplace_back(), argument, 8);
  std::list<Cluster> residents, spare;
  uint64_t started = 0, all = uint64_t(shape.gridX) * shape.gridY;
  auto startCluster = [&] {
    if (spare.empty())
      spare.emplace_back(shape.cluster);
    residents.splice(residents.end(), spare, spare.begin());
    for (Block &block : residents.back()) {
      block.launch = &launch;
      block.cluster = residents.back();
      startBlock(block, started % shape.gridX, started / shape.gridX);
      ++started;
    }
  };
  // A thread may need some rounds to get from one store to the next.
  constexpr int kPatience = 16;
  for (int idle = 0; started < all || !residents.empty();) {
    if (residents.empty() || (idle > kPatience && started < all &&
                              residents.size() * shape.cluster * shape.block <
                                  kMostResidentThreads)) {
      startCluster();
      idle = 0;
    }
    launch.hasMoved = false;
    for (auto at = residents.begin(); at != residents.end();) {
      bool hasRun = runRound(*at, isBackward);
      if (!launch.fault.empty())
        return fail(launch.fault);
      if (!hasRun)
        return fail("block (", at->front().registers[BlockX], ", ",
                    at->front().registers[BlockY],
                    "): deadlock: its threads wait at different shuffles, "
                    "votes or barriers");
      bool isDone = llvm::none_of(*at, std::mem_fn(&Block::running));
      if (auto own = at++; isDone)
        spare.splice(spare.end(), residents, own);
    }
    idle = launch.hasMoved ? 0 : std::min(idle, kPatience) + 1;
  }
  return ok();
}
