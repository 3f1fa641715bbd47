//===- Threads.h - Running a kernel's threads as fibers ---------*- C++ -*-===//

#ifndef SPARSEDITTO_LIB_EMULATOR_THREADS_H
#define SPARSEDITTO_LIB_EMULATOR_THREADS_H

#include "Memory.h"
#include "TensorCore.h"

#include <random>

namespace sparseditto::emulator {

/// A compiled kernel: the code of one thread.
using ThreadFunction = void (*)(void **arguments);

/// What compiled kernels call. Only `address` differs from what a GPU does.
struct Hooks {
  enum Register : int32_t { ThreadX, BlockX, BlockY, GridX };
  enum Use : int32_t { ReadConstant, Read, Write };
  enum Exchange : int32_t {
    Xor,
    Up,
    From,
    Ballot,
    Meet,
    Sum,
    Union,
    Least,
    Most
  };

  static int32_t readRegister(int32_t which);
  /// Checks an access and returns where it goes on the host.
  static void *address(DeviceAddress address, int32_t bytes, int32_t use);
  static void *remoteAddress(DeviceAddress address, int32_t bytes,
                             int32_t rank);
  static int32_t exchange(int32_t kind, int32_t value, int32_t operand);
  /// The thread's MmaUnits, which `mma` works on.
  static void *mmaUnits();
  static void mma(int32_t factors);
  static void barrier();
  static void clusterBarrier();
  static void pause();
  static void copyAsync(DeviceAddress target, DeviceAddress source,
                        int32_t bytes);
  static void copyWait();
  static void gridWait();
  static void check(int32_t holds, const char *message);
};

class Scheduler {
public:
  /// With a seed other than 0, the order of blocks, warps and lanes is random.
  Scheduler(Memory &memory, uint64_t seed);
  ~Scheduler();

  /// Stops at the first fault. If the kernel `pauses`, only a few clusters are
  /// resident at once, and without a seed the last ones start first.
  Status run(ThreadFunction function, const LaunchShape &shape,
             void **arguments, bool pauses);

private:
  friend struct Hooks;
  struct Thread;

  std::span<Thread> blockAt(uint32_t rank);
  std::span<Thread> clusterAt(uint32_t first);
  void startBlock(uint32_t rank);
  Status runCluster();
  Status runResidents(uint32_t count);
  /// Runs each warp that can, and returns whether any got beyond its pause.
  Result<bool> stepBlock(std::span<Thread> block);
  /// The same for a resident cluster, whose ranks start at `first`.
  Result<bool> stepCluster(uint32_t first);
  Status runBlock(std::span<Thread> block);
  Status runWarp(std::span<Thread> warp);
  void shuffleOrder(std::span<uint32_t> order);

  Memory &memory;
  std::optional<std::mt19937_64> random;
  std::unique_ptr<char[]> stacks;
  std::vector<Thread> threads;

  // The launch in progress.
  ThreadFunction function = nullptr;
  void **arguments = nullptr;
  LaunchShape shape;
  uint32_t firstBlock = 0, blockY = 0;
  bool hasWritten = false;
  Thread *current = nullptr;
  /// What the lanes of the running warp offered at their last exchange.
  int32_t exchanged[32] = {};
  std::array<Fragment, 32> fragments;
  std::string fault;
};

} // namespace sparseditto::emulator

#endif // SPARSEDITTO_LIB_EMULATOR_THREADS_H
