//===- ReportPeers.cpp - The report on the scripts in bench/ --------------===//

#include "ReportPeers.h"
#include "ReportTable.h"
#include "sparseditto/Study/Escape.h"

#include "llvm/ADT/MapVector.h"

using namespace sparseditto;
using namespace sparseditto::report;

namespace {

/// One line of any of the three tables.
struct PeerRow {
  void visitColumns(auto visit) {
    visit("job", job, 0);
    visit("matrix", matrix, 0);
    visit("op", op, 0);
    visit("peer", peer, 0);
    visit("semiring", semiring, 0);
    visit(semiring.empty() ? "peer_us" : "plus_times_context_us", peerTime, 0);
    visit(semiring.empty() ? "ours_us" : "ours_context_us", oursTime, 0);
    visit("peer_s", peerTime, 0);
    visit("ours_s", oursTime, 0);
    visit("peer_bytes", peerBytes, 0);
    visit("ours_bytes", oursBytes, 0);
  }
  double speedUp() const { return peerTime / oursTime; }

  std::string job, matrix, op, peer = "plus-times", semiring;
  double peerTime = NAN, oursTime = NAN, peerBytes = NAN, oursBytes = NAN;
};

using PeerGroups = llvm::MapVector<std::string, std::vector<PeerRow>,
                                   std::map<std::string, unsigned>>;

} // namespace

bool report::hasPeers(const Tsv &table) {
  return llvm::any_of(table.columns(), [](const std::string &name) {
    return name == "peer_s" || name == "peer_us" || name == "plus_times_us";
  });
}

static Status finishPeerRow(PeerRow &row) {
  if (row.peer.empty() || (row.job.empty() && row.op.empty()))
    return fail("it does not name its task and its peer");
  return row.peerTime > 0 && row.oursTime > 0 ? ok()
                                              : fail("a time is 0 or missing");
}

static void printJobs(llvm::raw_ostream &out, llvm::ArrayRef<PeerRow> rows) {
  PeerGroups jobs;
  for (const PeerRow &row : rows)
    jobs[row.job].push_back(row);
  out << "| Job | Fastest peer | Its seconds | Ours | Speed-up |\n"
         "|---|---|---|---|---|\n";
  for (const auto &[job, own] : jobs) {
    PeerRow row = std::ranges::min(own, {}, &PeerRow::speedUp);
    out << "| " << escapeMarkdown(job) << " | " << escapeMarkdown(row.peer)
        << " | " << number(row.peerTime, 3) << " | " << number(row.oursTime, 3)
        << " | " << number(row.speedUp()) << " |\n";
  }
}

static void printMeans(llvm::raw_ostream &out, llvm::ArrayRef<PeerRow> rows) {
  PeerGroups groups;
  for (const PeerRow &row : rows) {
    // The scores of attention follow a hyphen.
    std::string task = row.semiring.empty()
                           ? llvm::StringRef(row.op).split('-').first.str()
                           : row.semiring;
    groups[concat(escapeMarkdown(task), " | ", escapeMarkdown(row.peer))]
        .push_back(row);
  }
  out << "| Task | Peer | Tasks | Speed-up | Worst | Peer's memory over ours "
         "|\n"
         "|---|---|---|---|---|---|\n";
  for (const auto &[names, own] : groups) {
    std::vector<double> speedUps, memory;
    for (const PeerRow &row : own) {
      speedUps.push_back(row.speedUp());
      if (row.peerBytes > 0 && row.oursBytes > 0)
        memory.push_back(row.peerBytes / row.oursBytes);
    }
    PeerRow worst = std::ranges::min(own, {}, &PeerRow::speedUp);
    out << "| " << names << " | " << own.size() << " | "
        << number(geometricMean(speedUps)) << " | " << number(worst.speedUp())
        << ", " << escapeMarkdown(concat(worst.matrix, " ", worst.op)) << " | "
        << number(geometricMean(memory)) << " |\n";
  }
}

Status report::printPeers(llvm::raw_ostream &out, const Tsv &table) {
  bool hasJobs = llvm::is_contained(table.columns(), "peer_s");
  if (hasJobs)
    SD_TRY(table.expectColumns("bench/jobs.py", {"job", "peer", "ours_s"}));
  else if (llvm::is_contained(table.columns(), "peer_us"))
    SD_TRY(table.expectColumns("bench/attention.py",
                               {"matrix", "op", "peer", "ours_us"}));
  else
    SD_TRY(table.expectColumns("bench/semirings.py",
                               {"matrix", "op", "semiring",
                                "plus_times_context_us", "ours_context_us"}));
  SD_ASSIGN(std::vector<PeerRow> rows, parseRows(table, finishPeerRow));
  (hasJobs ? printJobs : printMeans)(out, rows);
  return ok();
}
