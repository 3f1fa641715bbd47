//===- Climb.h - The steps for one kind of operands -------------*- C++ -*-===//

#ifndef SPARSEDITTO_LIB_RUNTIME_LADDER_CLIMB_H
#define SPARSEDITTO_LIB_RUNTIME_LADDER_CLIMB_H

#include "BorrowedMatrix.h"
#include "Race.h"
#include "Search.h"

#include "sparseditto/Runtime/Choice.h"

namespace sparseditto::ladder {

/// What the climbs of one matrix share.
struct Ground {
  PrecompiledKernels &kernels;
  Ladder::Options options;
  BorrowedMatrix first;
  /// Without windows and with them. Each is taken when a climb first needs it.
  std::array<std::optional<PatternSample>, 2> samples;
  /// How often fixed values have been replaced.
  int64_t updates = 0;
  /// Whether a graph may replace them, which would miss any later rung.
  bool isFrozen = false;
  /// Rises whenever a climb turns to another kernel.
  int64_t changes = 0;
};

/// It takes a step once the products so far would have paid for it, had it been
/// taken at the start. A step that fails leaves it where it was.
class Climb {
public:
  Climb(Ground &ground, int64_t width, bool isAligned);

  /// Counts a product, and returns whether that should go through `advance`.
  bool count() { return ++calls >= nextReview; }
  /// Multiplies with the kernel that now serves.
  Status multiply(const Operands &operands, Stream stream) {
    return run(serving(), operands, stream);
  }
  /// The same, after all that is due.
  Status advance(const Operands &operands, Stream stream);

  /// For fixed values that have changed.
  Status setValues(Stream stream);
  /// See the functions of Ladder.
  Status search(double budget);
  Status adopt(std::unique_ptr<Rung> rung, Stream stream);
  Result<bool> wait(double seconds, Stream stream);
  int step() const { return serving() ? serving()->step : 1; }
  bool isPacked() const { return holder || challenger; }
  int64_t deviceBytes() const;

  /// Whether it may take memory for a step of its own accord.
  bool mayPack = true;

private:
  enum class Searched : uint8_t { Not, Cache, Fully };

  /// Null stands for the first step.
  Rung *serving() const {
    return challenger && challenger->step > (holder ? holder->step : 1)
               ? challenger.get()
               : holder.get();
  }
  Status run(Rung *rung, const Operands &operands, Stream stream);
  Status review(Stream stream);
  Status packNext(Stream stream);
  Status searchNext(Stream stream);
  /// Of the search that has ended. Null if it has failed.
  std::unique_ptr<Rung> takeWinner();
  Status challenge(std::unique_ptr<Rung> rung, Stream stream);
  /// Turns to it without a race, and is finished on return.
  Status promote(std::unique_ptr<Rung> rung, Stream stream);
  void judge(Stream stream);
  /// Ends the challenge.
  void settle(bool hasWon, Stream stream);
  void freeRetired();
  /// The calls from which on the next layout is worth trying.
  double callsForNextLayout() const;
  /// The same for a look into the cache, or after that for a search, and the
  /// seconds that it takes from the program.
  double callsForNextSearch() const;
  double nextSearchSeconds() const;
  /// Less those whose gain new values would have cost.
  double paidCalls() const;
  template <typename... Parts>
  void note(const Parts &...parts) const;

  Ground &ground;
  Device &device = ground.kernels.device;
  const int64_t width;
  const bool isAligned;
  int64_t calls = 0, nextReview = 0;
  /// Estimates, until a race has measured the first: of a product, of reading
  /// the matrix once, and of what packing saves in each product.
  double productUs, readUs, gainUs;

  /// It is filled before the first layout.
  std::vector<SliceChoice> untried;
  bool triesLayouts = true;
  int layouts = 0;
  Searched searched = Searched::Not;
  std::unique_ptr<Search> running;
  /// Of a search that was asked for, until `wait` has reported it.
  Status asked = ok();

  std::unique_ptr<Rung> holder, challenger;
  std::optional<Race> race;
  /// Each is freed once its stamp has passed. One without a stamp stays.
  struct Retired {
    std::unique_ptr<Rung> rung;
    std::unique_ptr<Stamp> stamp;
  };
  std::list<Retired> retired;
};

} // namespace sparseditto::ladder

#endif // SPARSEDITTO_LIB_RUNTIME_LADDER_CLIMB_H
