//===- TuningCache.h - Results of earlier searches, on disk -----*- C++ -*-===//
//
// An entry is one file, written whole and named after its task and its budget.
// Nothing is updated in place, so writers need no lock.
//
//===----------------------------------------------------------------------===//

#ifndef SPARSEDITTO_AGENT_TUNINGCACHE_H
#define SPARSEDITTO_AGENT_TUNINGCACHE_H

#include "sparseditto/Agent/Tuner.h"

namespace sparseditto {

/// What a search is asked, but for its budget.
struct CacheKey {
  CacheKey(const Problem &problem, const Patterns &patterns,
           std::span<const Design> candidates);
  /// For what has beaten the built-in search. That is checked again whenever it
  /// is used, so its key is the same in every version.
  static CacheKey ofContest(const Problem &problem, const Patterns &patterns);

  Signature signature;
  DeviceInfo target;
  /// A BLAKE3 hash of all that the result depends on, in hexadecimal.
  std::string key;
  /// For people.
  std::string description;

private:
  CacheKey(const Problem &problem, const Patterns &patterns,
           const std::string &versions, std::span<const Design> candidates);
};

struct CacheEntry {
  std::string key, description;
  /// Negative for the default.
  double budget = -1;
  /// A hash of the winner's program and kernels, as they passed the gate.
  std::string fingerprint;
  TuneReport report;
};

/// Raise it when an entry or a key changes its meaning.
constexpr int kCacheFormatVersion = 1;

/// The folder that `variable` names, or else that subfolder of SparseDitto's
/// cache. Fails, and says why, if it is turned off.
Result<std::string> findCacheFolder(const char *variable,
                                    const char *subfolder);

/// BLAKE3, in hexadecimal.
std::string hashOf(llvm::StringRef bytes);

std::string serializeEntry(const CacheEntry &entry);
/// Leaves the candidates' designs empty: only their configs are stored.
Result<CacheEntry> parseEntry(llvm::StringRef bytes);

class TuningCache {
public:
  /// The cache that the environment names. Fails, and says why, if it is off.
  static Result<TuningCache> open();
  TuningCache(std::string folder, int64_t maxBytes)
      : root(std::move(folder)), maxBytes(maxBytes) {}

  /// The result of the longest search that had at least `budget`, if any.
  std::optional<TuneReport> find(const CacheKey &task, double budget) const;
  Status store(const CacheKey &task, double budget,
               const TuneReport &report) const;
  Status add(const CacheEntry &entry) const;

  /// The readable entries, or those of one key, the most recently used first.
  std::vector<CacheEntry> list(llvm::StringRef key = "") const;
  /// Returns the number of files that it removed.
  Result<int64_t> clear() const;

  struct Merged {
    int64_t added = 0, present = 0, unreadable = 0;
    /// The paths of all that was not copied, but for what is present.
    std::vector<std::string> skipped;
  };
  /// Copies the entries in `folder`, or in its subfolder `tuning`. It skips
  /// those that hold code.
  Result<Merged> merge(const std::string &folder) const;

  const std::string &folder() const { return root; }

private:
  Status write(const CacheEntry &entry) const;
  void prune() const;

  std::string root;
  int64_t maxBytes;
};

} // namespace sparseditto

#endif // SPARSEDITTO_AGENT_TUNINGCACHE_H
