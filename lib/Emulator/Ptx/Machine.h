//===- Machine.h - The state of running PTX ---------------------*- C++ -*-===//

#ifndef SPARSEDITTO_LIB_EMULATOR_PTX_MACHINE_H
#define SPARSEDITTO_LIB_EMULATOR_PTX_MACHINE_H

#include "Code.h"

#include <array>

namespace sparseditto::emulator::ptx {

constexpr unsigned kLanes = 32;

struct Block;

struct Thread {
  enum class State : uint8_t {
    Ready,
    /// It may be polling, so others come first.
    Yielding,
    AtLanes,
    AtBarrier,
    AtCluster,
    Done
  };
  struct Copy {
    char *target;
    const char *source;
    uint32_t bytes, group;
  };

  uint64_t read(const Operand &operand) const {
    uint64_t word = registers[operand.slot] + operand.constant;
    return operand.isNegated ? ~word : word;
  }
  /// Item `j` of operand `i` of the current instruction.
  uint64_t get(size_t i, size_t j = 0) const {
    return read(at->operands[i][j]);
  }
  void set(size_t i, uint64_t word, size_t j = 0) {
    registers[at->operands[i][j].slot] = word;
  }
  size_t items(size_t i) const {
    return i < at->operands.size() ? at->operands[i].size() : 0;
  }
  unsigned lane() const { return registers[LaneId]; }

  /// Where the bytes are on the host. After a fault it is null.
  char *find(Space space, uint64_t address, uint32_t bytes, uint32_t alignment);
  /// Stores, and notes whether that has changed anything.
  void write(char *target, const void *source, size_t bytes);
  void fault(std::string message);

  Block *block;
  uint64_t *registers;
  char *local;
  const Instruction *at = nullptr, *next;
  State state = State::Ready;
  bool hasPolled = false;
  /// The lanes or the barrier that it waits for.
  uint32_t awaited = 0;
  uint32_t clusterArrivals = 0, copyGroups = 0;
  std::vector<Copy> copies;
};

/// The threads of a warp that have met.
struct Lanes {
  bool has(unsigned lane) const { return mask >> lane & 1; }
  void forEach(auto visit) const {
    for (unsigned lane = 0; lane < kLanes; ++lane)
      if (has(lane))
        visit(warp[lane]);
  }

  Thread *warp;
  uint32_t mask;
};

/// What all threads of a launch share.
struct Launch {
  const Code &code;
  Memory &memory;
  LaunchShape shape;
  std::vector<uint64_t> parameters;
  /// Whether memory has changed, or a thread has ended.
  bool hasMoved = false;
  std::string fault;
};

struct Block {
  struct Barrier {
    /// With 0 it waits for all threads that have not ended.
    uint32_t expected = 0;
    uint32_t arrived = 0, votes = 0;
  };

  Launch *launch;
  std::span<Block> cluster;
  std::vector<Thread> threads;
  uint32_t running = 0;
  std::array<Barrier, 16> barriers;
  std::vector<uint64_t> registers;
  std::vector<char> shared, local;
};

/// Gives a thread at a barrier the result of that barrier's vote, if it has
/// one.
void leaveBarrier(Thread &thread, const Block::Barrier &barrier);

} // namespace sparseditto::emulator::ptx

#endif // SPARSEDITTO_LIB_EMULATOR_PTX_MACHINE_H
