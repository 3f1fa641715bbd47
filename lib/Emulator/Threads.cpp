//===- Threads.cpp - Running a kernel's threads as fibers -----------------===//
//
// A thread runs until it ends or must meet others. A warp runs until it ends or
// reaches a barrier, so no thread sees more of the others' work than it has
// waited for. A warp that polls memory also stops where it pauses.
//
//===----------------------------------------------------------------------===//

#include "Threads.h"

// Boost's fiber class needs exceptions, to unwind. Kernels have nothing to
// unwind, so the switch below it is enough.
#include <boost/context/detail/fcontext.hpp>

#include <algorithm>
#include <cstring>
#include <numeric>

using namespace sparseditto;
using namespace sparseditto::emulator;
namespace fiber = boost::context::detail;

static constexpr uint32_t kLanes = 32, kMaxThreads = 1024;
/// Not a power of two, or the tops of all stacks would share a few cache sets.
static constexpr size_t kStackBytes = (128 << 10) + 320;

static thread_local Scheduler *active;

struct Scheduler::Thread {
  enum class State : uint8_t {
    Ready,
    Paused,
    Exchanging,
    AtBarrier,
    AtClusterBarrier,
    Done,
    Faulted
  };
  struct Copy {
    void *target;
    const void *source;
    int32_t bytes;
  };

  static bool allAre(std::span<const Thread> threads, State state) {
    return std::ranges::all_of(
        threads, [&](const Thread &own) { return own.state == state; });
  }

  /// Returns to the scheduler until it resumes this thread.
  void suspend(State reason) {
    state = reason;
    other = fiber::jump_fcontext(other, nullptr).fctx;
  }
  void resume() { other = fiber::jump_fcontext(other, nullptr).fctx; }

  [[noreturn]] void stop(const std::string &why) {
    active->fault = why;
    suspend(State::Faulted);
    std::abort();
  }

  static void start(fiber::transfer_t from) {
    Thread &self = *active->current;
    self.other = from.fctx;
    active->function(active->arguments);
    if (!self.mayTouchOperands)
      self.stop("it ends without a grid_wait in an overlapping launch");
    self.suspend(State::Done);
  }

  /// The side that is not running: this thread or the scheduler.
  fiber::fcontext_t other;
  State state;
  bool mayTouchOperands, hasMetCluster;
  /// Its number in the block, and that block's among the resident ones.
  uint32_t id, rank;
  int32_t exchangeKind, offer;
  std::vector<Copy> copies;
  MmaUnits units;
};

int32_t Hooks::readRegister(int32_t which) {
  uint32_t values[] = {active->current->id,
                       active->firstBlock + active->current->rank,
                       active->blockY, active->shape.gridX};
  return int32_t(values[which]);
}

void *Hooks::address(DeviceAddress address, int32_t bytes, int32_t use) {
  Scheduler &scheduler = *active;
  Scheduler::Thread &thread = *scheduler.current;
  bool isShared = Memory::isShared(address);
  if (isShared)
    address = Memory::ofBlock(address, thread.rank);
  char *host = scheduler.memory.find(address, bytes);
  const char *mistake = nullptr;
  scheduler.hasWritten |= use == Write;
  if (address & (bytes - 1))
    mistake = "an access is not aligned to its size";
  if (!thread.mayTouchOperands && use != ReadConstant && !isShared)
    mistake = "it uses global memory before its grid_wait";
  if (host && !mistake)
    return host;
  scheduler.fault =
      host ? mistake : scheduler.memory.describeMiss(address, bytes).message;
  thread.stop(scheduler.fault);
}

void *Hooks::remoteAddress(DeviceAddress shared, int32_t bytes, int32_t rank) {
  address(shared, bytes, Write);
  using Thread = Scheduler::Thread;
  Thread &thread = *active->current;
  uint32_t cluster = active->shape.cluster,
           other = thread.rank - thread.rank % cluster + rank;
  if (uint32_t(rank) >= cluster || !thread.hasMetCluster ||
      Thread::allAre(active->blockAt(other), Thread::State::Done)) {
    active->fault =
        "it accesses a block that is not known to run in its cluster";
    thread.stop(active->fault);
  }
  return active->memory.find(Memory::ofBlock(shared, other), bytes);
}

void Hooks::clusterBarrier() {
  active->current->suspend(Scheduler::Thread::State::AtClusterBarrier);
  active->current->hasMetCluster = true;
}

void Hooks::pause() {
  active->current->suspend(Scheduler::Thread::State::Paused);
}

int32_t Hooks::exchange(int32_t kind, int32_t value, int32_t operand) {
  Scheduler::Thread &thread = *active->current;
  thread.exchangeKind = kind;
  thread.offer = value;
  thread.suspend(Scheduler::Thread::State::Exchanging);
  const int32_t *offers = active->exchanged;
  uint32_t lane = thread.id % kLanes, votes = 0;
  switch (kind) {
  case Xor:
    return offers[(lane ^ operand) % kLanes];
  case Up:
    return lane >= uint32_t(operand) ? offers[lane - operand] : value;
  case From:
    return offers[uint32_t(operand) % kLanes];
  case Meet:
    return 0;
  case Sum:
    return int32_t(std::accumulate(offers, offers + kLanes, 0U));
  case Union:
    return std::accumulate(offers, offers + kLanes, 0, std::bit_or());
  case Least:
    return *std::min_element(offers, offers + kLanes);
  case Most:
    return *std::max_element(offers, offers + kLanes);
  default:
    for (uint32_t i = 0; i < kLanes; ++i)
      votes |= uint32_t(offers[i] != 0) << i;
    return int32_t(votes);
  }
}

void *Hooks::mmaUnits() { return &active->current->units; }

void Hooks::mma(int32_t factors) {
  Scheduler::Thread &thread = *active->current;
  int lane = int(thread.id % kLanes);
  active->fragments[lane] = {MmaType(factors), thread.units};
  exchange(Meet, 0, 0);
  multiplyFragments(MmaType(factors), active->fragments, lane, thread.units);
  // No lane may offer its next fragment before all have read this one.
  exchange(Meet, 0, 0);
}

void Hooks::barrier() {
  active->current->suspend(Scheduler::Thread::State::AtBarrier);
}

void Hooks::copyAsync(DeviceAddress target, DeviceAddress source,
                      int32_t bytes) {
  active->current->copies.push_back(
      {address(target, bytes, Write), address(source, bytes, Read), bytes});
}

void Hooks::copyWait() {
  for (auto [target, source, bytes] : active->current->copies)
    std::memcpy(target, source, bytes);
  active->current->copies.clear();
}

void Hooks::gridWait() { active->current->mayTouchOperands = true; }

void Hooks::check(int32_t holds, const char *message) {
  if (holds)
    return;
  active->fault = message;
  active->current->stop(active->fault);
}

Scheduler::Scheduler(Memory &memory, uint64_t seed) : memory(memory) {
  if (seed)
    random.emplace(seed);
}

Scheduler::~Scheduler() = default;

void Scheduler::shuffleOrder(std::span<uint32_t> order) {
  std::iota(order.begin(), order.end(), 0);
  if (random)
    std::ranges::shuffle(order, *random);
}

Status Scheduler::runWarp(std::span<Thread> warp) {
  uint32_t order[kLanes];
  shuffleOrder(order);
  while (true) {
    for (uint32_t lane : order) {
      current = &warp[lane];
      current->resume();
      if (current->state == Thread::State::Faulted)
        return fail("thread ", current->id, ": ", fault);
    }
    bool exchanging = warp[0].state == Thread::State::Exchanging;
    for (const Thread &thread : warp) {
      if (thread.state != warp[0].state ||
          (exchanging && thread.exchangeKind != warp[0].exchangeKind))
        return fail("thread ", thread.id,
                    ": its warp diverges at a shuffle, vote or barrier");
      exchanged[thread.id % kLanes] = thread.offer;
    }
    if (!exchanging)
      return ok();
  }
}

/// Runs until the block ends or reaches a cluster barrier.
Status Scheduler::runBlock(std::span<Thread> block) {
  uint32_t storage[kMaxThreads / kLanes];
  std::span<uint32_t> warps(storage, shape.block / kLanes);
  do {
    shuffleOrder(warps);
    for (uint32_t warp : warps)
      SD_TRY(runWarp(block.subspan(size_t(warp) * kLanes, kLanes)));
    for (uint32_t id = 0; id < shape.block; id += kLanes)
      if (block[id].state != block[0].state)
        return fail("only some of its warps reach a barrier");
  } while (block[0].state == Thread::State::AtBarrier);
  return ok();
}

std::span<Scheduler::Thread> Scheduler::blockAt(uint32_t rank) {
  return std::span(threads).subspan(size_t(rank) * shape.block, shape.block);
}

std::span<Scheduler::Thread> Scheduler::clusterAt(uint32_t first) {
  return {blockAt(first).data(), size_t(shape.cluster) * shape.block};
}

void Scheduler::startBlock(uint32_t rank) {
  memory.renewShared(rank, shape.sharedBytes);
  char *stackTop = stacks.get() + size_t(rank) * shape.block * kStackBytes;
  for (uint32_t id = 0; Thread &thread : blockAt(rank)) {
    thread.id = id++;
    thread.rank = rank;
    thread.state = Thread::State::Ready;
    thread.mayTouchOperands = !shape.overlap;
    thread.hasMetCluster = false;
    thread.copies.clear();
    stackTop += kStackBytes;
    thread.other = fiber::make_fcontext(stackTop, kStackBytes, Thread::start);
  }
}

Result<bool> Scheduler::stepBlock(std::span<Thread> block) {
  using enum Thread::State;
  uint32_t storage[kMaxThreads / kLanes];
  std::span<uint32_t> warps(storage, shape.block / kLanes);
  shuffleOrder(warps);
  if (!random)
    std::ranges::reverse(warps);
  bool hasMoved = false;
  for (uint32_t number : warps) {
    std::span<Thread> warp = block.subspan(size_t(number) * kLanes, kLanes);
    if (Thread::State before = warp[0].state; before <= Paused) {
      SD_TRY(runWarp(warp));
      hasMoved |= warp[0].state != before;
    }
  }
  if (std::ranges::count(block, Paused, &Thread::state) ||
      Thread::allAre(block, Done) || Thread::allAre(block, AtClusterBarrier))
    return hasMoved;
  if (!Thread::allAre(block, AtBarrier))
    return fail("only some of its warps reach a barrier");
  for (Thread &thread : block)
    thread.state = Ready;
  return true;
}

Result<bool> Scheduler::stepCluster(uint32_t first) {
  using enum Thread::State;
  uint32_t storage[Memory::kMaxCluster];
  std::span<uint32_t> ranks(storage, shape.cluster);
  shuffleOrder(ranks);
  bool hasMoved = false;
  for (uint32_t rank : ranks) {
    // Blocks overtake each other.
    if (random && (*random)() % 3 == 0) {
      hasMoved = true;
      continue;
    }
    Result<bool> moved = stepBlock(blockAt(first + rank));
    if (!moved)
      return fail("block (", firstBlock + first + rank, ", ", blockY,
                  "): ", moved.message());
    hasMoved |= *moved;
  }
  if (!Thread::allAre(clusterAt(first), AtClusterBarrier))
    return hasMoved;
  for (Thread &thread : clusterAt(first))
    thread.state = Ready;
  return true;
}

Status Scheduler::runResidents(uint32_t count) {
  std::vector<uint32_t> waiting(shape.gridX / shape.cluster), places(count);
  shuffleOrder(waiting);
  std::vector<std::optional<uint32_t>> residents(count);
  // A warp may need one more turn to use what it has seen.
  for (int idleRounds = 0; idleRounds < 2;) {
    bool hasMoved = hasWritten = false, isEmpty = true;
    shuffleOrder(places);
    for (uint32_t place : places) {
      std::optional<uint32_t> &cluster = residents[place];
      uint32_t first = place * shape.cluster;
      if (!cluster && !waiting.empty()) {
        cluster = waiting.back();
        waiting.pop_back();
        for (uint32_t rank = 0; rank < shape.cluster; ++rank)
          startBlock(first + rank);
      }
      if (!cluster)
        continue;
      isEmpty = false;
      firstBlock = *cluster * shape.cluster - first;
      SD_ASSIGN(bool moved, stepCluster(first));
      hasMoved |= moved;
      if (Thread::allAre(clusterAt(first), Thread::State::Done))
        cluster.reset();
    }
    if (isEmpty)
      return ok();
    idleRounds = hasMoved || hasWritten ? 0 : idleRounds + 1;
  }
  return fail("deadlock: every resident block waits, and ",
              waiting.size() * shape.cluster, " blocks have not started");
}

Status Scheduler::runCluster() {
  for (uint32_t rank = 0; rank < shape.cluster; ++rank)
    startBlock(rank);
  uint32_t storage[Memory::kMaxCluster];
  std::span<uint32_t> ranks(storage, shape.cluster);
  do {
    shuffleOrder(ranks);
    for (uint32_t rank : ranks)
      if (Status status = runBlock(blockAt(rank)); !status)
        return fail("block (", firstBlock + rank, ", ", blockY,
                    "): ", status.message());
    for (uint32_t rank : ranks)
      if (blockAt(rank)[0].state != threads[0].state)
        return fail("only some blocks of a cluster reach its barrier");
  } while (threads[0].state != Thread::State::Done);
  return ok();
}

Status Scheduler::run(ThreadFunction kernel, const LaunchShape &launch,
                      void **kernelArguments, bool pauses) {
  if (!launch.block || launch.block % kLanes || launch.block > kMaxThreads)
    return fail("a block of ", launch.block,
                " threads is not 1 to 32 whole warps");
  if (!launch.cluster || launch.cluster > Memory::kMaxCluster ||
      launch.gridX % launch.cluster)
    return fail("the grid is not made of whole clusters");
  uint32_t residents = !pauses ? 1 : random ? 1 + (*random)() % 4 : 3;
  residents = std::min(residents, Memory::kMaxCluster / launch.cluster);
  if (size_t count = size_t(launch.block) * launch.cluster * residents;
      count > threads.size()) {
    threads.resize(count);
    stacks = std::make_unique_for_overwrite<char[]>(count * kStackBytes);
  }
  active = this;
  function = kernel;
  shape = launch;
  arguments = kernelArguments;
  std::vector<uint32_t> clusters(shape.gridX / shape.cluster);
  for (blockY = 0; blockY < shape.gridY; ++blockY) {
    if (pauses) {
      SD_TRY(runResidents(residents));
      continue;
    }
    shuffleOrder(clusters);
    for (uint32_t cluster : clusters) {
      firstBlock = cluster * shape.cluster;
      SD_TRY(runCluster());
    }
  }
  return ok();
}
