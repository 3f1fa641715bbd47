//===- Search.h - The third step, in another process ------------*- C++ -*-===//

#ifndef SPARSEDITTO_LIB_RUNTIME_LADDER_SEARCH_H
#define SPARSEDITTO_LIB_RUNTIME_LADDER_SEARCH_H

#include "SearchProcess.h"

namespace sparseditto::ladder {

/// A thread hands the pattern to a process, which tunes and packs it, and then
/// uploads the layout. The searches of one program take turns. To destroy one
/// ends it within moments, and so does the program's end.
class Search {
public:
  /// The indices must stay for as long as it lives.
  static Result<std::unique_ptr<Search>>
  start(Device &device, const CsrArrays &arrays, const SearchTask &task,
        SearchKind kind, double budget, bool usesCaches);
  /// Whether none is running, and all of them together stay within a tenth of
  /// the program's time if one more takes `seconds` of the GPU. The program is
  /// known to run for `promised` seconds at least.
  static bool isAffordable(double seconds, double promised);
  /// What it takes from a program whose calls take so long, and whose indices
  /// take so long to read.
  static double secondsOf(SearchKind kind, double callUs, double readUs);
  /// The share of a call's time that a search is expected to save.
  static constexpr double kGain = 0.2;
  /// The program's time counts from the first call of this.
  static void startClock();
  ~Search();

  /// Whether it has ended, after at most so long.
  bool wait(double seconds);
  /// Once it has.
  Result<Winner> take();

  const SearchKind kind;

  struct State;

private:
  explicit Search(SearchKind kind) : kind(kind) {}

  std::shared_ptr<State> state;
};

} // namespace sparseditto::ladder

#endif // SPARSEDITTO_LIB_RUNTIME_LADDER_SEARCH_H
