//===- BenchResults.h - The files of a running benchmark --------*- C++ -*-===//

#ifndef SPARSEDITTO_LIB_STUDY_BENCHRESULTS_H
#define SPARSEDITTO_LIB_STUDY_BENCHRESULTS_H

#include "sparseditto/Study/Studies.h"

#include "sparseditto/Support/Streams.h"

namespace sparseditto {

/// The tables of one benchmark run, which are whole whenever it ends. Those of
/// an earlier run stay until this one is finished.
class BenchResults {
public:
  /// Names a row among those of one matrix file.
  struct Key {
    std::string file, row;
  };

  BenchResults(const BenchRequest &request, llvm::ArrayRef<MatrixFile> files)
      : request(request), files(files), table{GrowingFile(request.resultFile)},
        trialTable{GrowingFile(request.trialFile)} {}

  /// Whether `file` has only some of the rows of its run.
  static bool isUnfinished(const std::string &file);

  /// Goes on from an unfinished run, if there is one, wherever its files were.
  /// Refuses one that measured otherwise, since its rows would be lost.
  Status start(const DeviceInfo &device);
  /// The finished row with that key, if any. It is valid until the next `add`.
  const BenchRow *find(const Key &key) const;
  /// Also saves.
  Status add(const Key &key, const BenchRow &row,
             std::span<const Candidate> candidates);
  /// After this, the same command starts afresh. A run that has nothing but
  /// failures replaces no earlier table.
  Status finish(bool hasFailures);
  void printSummary() const;
  /// A line for each row that failed, before or after the run was resumed.
  std::vector<std::string> failures() const;

private:
  struct Output {
    GrowingFile file;
    /// Whether an earlier run's file is still in its place.
    bool isHeld = false;
  };

  std::string resumeFile() const { return resumeFileOf(request.resultFile); }
  size_t numberOf(const Key &key) const;
  Status resume();
  Status saveTables();
  Status saveProgress() const;

  const BenchRequest &request;
  std::vector<MatrixFile> files;
  Output table, trialTable;
  /// Of the files' contents. Empty if the run cannot be resumed.
  std::vector<std::string> hashes;
  /// All else that rows depend on, by its name in messages.
  std::map<std::string, std::string> settings;
  std::vector<BenchRow> rows;
  /// By row: the number of its file, its key, and its lines of `--trials`.
  std::vector<uint64_t> sources;
  std::vector<std::string> keys, trials;
};

} // namespace sparseditto

#endif // SPARSEDITTO_LIB_STUDY_BENCHRESULTS_H
